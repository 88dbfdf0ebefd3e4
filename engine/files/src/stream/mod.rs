//! A folder of images or a Y4M video goes in; its frames come out in order, and results go back the same way.
//!
//! The work is cut so that a pipeline's two ordered ends do little. [`Frames`] only finds a frame, and
//! [`FrameWriter`] only puts it in place. [`Frame::planes`] and [`FrameEncoder::encode`] run on any thread, and
//! their failure concerns that frame alone.

mod folder;
mod video;
mod writer;
mod y4m;

#[cfg(feature = "datasets")]
pub(crate) use folder::sort_naturally;
pub(crate) use video::MAGIC as Y4M_MAGIC;
pub use video::Video;
pub use writer::{Encoded, FrameEncoder, FrameWriter, VideoWriter};

use crate::error::{Error, Result, refuse};
use crate::memory::Block;
use crate::{Options, Source, Stored};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What a path holds. Opening it this way reads a pipe only once.
#[derive(Debug)]
pub enum Input {
    /// A file of arrays, a table, an image, or a folder of Parquet files.
    Arrays(Source),
    /// A folder of images, or a video.
    Frames(Frames),
}

impl Input {
    /// Opens a folder, a file or a pipe; `-` is standard input. The content decides the format.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Input> {
        let path = path.as_ref();
        if path.is_dir() {
            return match Frames::open(path) {
                Ok(frames) => Ok(Input::Frames(frames)),
                Err(no_frames) => Source::of_folder(path, options)?.map(Input::Arrays).ok_or(no_frames),
            };
        }
        let mut bytes = Bytes::open(path)?;
        let mut start = Vec::new();
        let peeked = bytes.reader.by_ref().take(Y4M_MAGIC.len() as u64).read_to_end(&mut start);
        peeked.map_err(|error| Error::on_path(error).at(&bytes.label))?;
        let is_video = start == Y4M_MAGIC;
        let bytes = Bytes { reader: Box::new(Cursor::new(start).chain(bytes.reader)), ..bytes };
        match bytes.len {
            _ if is_video => Frames::from_bytes(bytes).map(Input::Frames),
            Some(_) => Source::open(path, options).map(Input::Arrays),
            None => Source::from_pipe(&bytes.label, bytes.reader, options).map(Input::Arrays),
        }
    }
}

/// A file or a pipe, from its start.
struct Bytes {
    label: String,
    reader: Box<dyn Read + Send>,
    /// The length of a regular file.
    len: Option<u64>,
}

impl Bytes {
    fn open(path: &Path) -> Result<Bytes> {
        if path == Path::new("-") {
            return Ok(Bytes { label: "standard input".into(), reader: Box::new(io::stdin()), len: None });
        }
        let label = path.display().to_string();
        match File::open(path).and_then(|file| Ok((file.metadata()?, file))) {
            Ok((about, file)) => {
                Ok(Bytes { label, reader: Box::new(file), len: about.is_file().then_some(about.len()) })
            }
            Err(error) => Err(Error::on_path(error).at(label)),
        }
    }
}

/// The frames of a folder or a video, in order. An error is the last item, since nothing after it can be found.
///
/// ```
/// use isofold_files::{FrameWriter, Frames, Plane};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("negative.y4m");
/// let frames = Frames::from_reader("clip", &b"YUV4MPEG2 W2 H1 C422\nFRAME\n\x00\x0auv"[..])?;
/// let mut writer = FrameWriter::create(&path, &frames)?;
/// let encoder = writer.encoder();
/// for frame in frames {
///     let frame = frame?;
///     let luma = frame.planes()?.remove(0);
///     let bytes: Vec<u8> = luma.bytes().iter().map(|value| 255 - value).collect();
///     let plane = Plane { dtype: luma.layout().dtype, shape: &luma.layout().shape, bytes: &bytes };
///     writer.write(encoder.encode(&frame, &[plane])?)?;
/// }
/// writer.commit()?;
/// assert_eq!(std::fs::read(&path).unwrap(), b"YUV4MPEG2 W2 H1 C422\nFRAME\n\xff\xf5uv");
/// # Ok::<(), isofold_files::Error>(())
/// ```
pub struct Frames {
    origin: Origin,
    total: Option<u64>,
    next: u64,
}

enum Origin {
    Folder(Vec<PathBuf>),
    Video(y4m::Reader),
}

impl Frames {
    /// Opens a folder of images and npy files, or a Y4M file or pipe; `-` is standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Frames> {
        let path = path.as_ref();
        if !path.is_dir() {
            return Frames::from_bytes(Bytes::open(path)?);
        }
        let paths = folder::list(path).map_err(|error| error.at(path.display()))?;
        Ok(Frames { total: Some(paths.len() as u64), origin: Origin::Folder(paths), next: 0 })
    }

    /// Reads a Y4M stream, one frame at a time. Messages call it `label`.
    pub fn from_reader(label: &str, reader: impl Read + Send + 'static) -> Result<Frames> {
        Frames::from_bytes(Bytes { label: label.to_owned(), reader: Box::new(reader), len: None })
    }

    fn from_bytes(Bytes { label, reader, len }: Bytes) -> Result<Frames> {
        let reader = y4m::Reader::new(label, reader)?;
        Ok(Frames {
            total: len.and_then(|len| reader.video().frames_in(len)),
            origin: Origin::Video(reader),
            next: 0,
        })
    }

    /// How many frames to expect, where that is known. For a video file it follows from the size.
    pub fn total(&self) -> Option<u64> {
        self.total
    }

    /// The video's header, unless this is a folder.
    pub fn video(&self) -> Option<&Video> {
        match &self.origin {
            Origin::Folder(_) => None,
            Origin::Video(reader) => Some(reader.video()),
        }
    }
}

impl Iterator for Frames {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        let index = self.next;
        let frame = match &mut self.origin {
            Origin::Folder(paths) => {
                let path = paths.get(index as usize)?;
                Ok(Frame { index, label: path.display().to_string(), content: Content::File(path.clone()) })
            }
            Origin::Video(reader) => reader.read(index)?,
        };
        self.next += 1;
        Some(frame)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.origin {
            Origin::Folder(paths) => paths[self.next as usize..].iter().size_hint(),
            Origin::Video(_) => (0, None),
        }
    }
}

impl std::fmt::Debug for Frames {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Frames")
            .field("video", &self.video())
            .field("total", &self.total)
            .finish_non_exhaustive()
    }
}

/// One frame, not yet decoded. A clone shares its bytes.
#[derive(Clone)]
pub struct Frame {
    index: u64,
    label: String,
    content: Content,
}

#[derive(Clone)]
enum Content {
    File(PathBuf),
    /// `line` is the frame's own header, with its line end.
    Video {
        video: Arc<Video>,
        line: Vec<u8>,
        samples: Block,
    },
}

impl Frame {
    /// Its position in the stream, from 0.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// What messages call it: `in/a.png`, or `clip.y4m, frame 1` for a video's first.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Decodes it. A file gives one array. A video gives Y, and then Cb, Cr and opacity if it has them, each of
    /// (rows, columns) uint8 or uint16; those are not copied.
    pub fn planes(&self) -> Result<Vec<Stored>> {
        match &self.content {
            // Opening a pipe could wait for ever.
            Content::File(path) if path.exists() && !path.is_file() => {
                refuse!("{}: this is not a file", self.label)
            }
            Content::File(path) => Ok(vec![Source::open(path, &Options::default())?.read_only()?]),
            Content::Video { video, samples, .. } => Ok(video.split(samples)),
        }
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Frame({})", self.label)
    }
}
