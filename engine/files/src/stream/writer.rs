//! Each frame's results go in, on any thread; a folder of files or a Y4M stream comes out, in order.

use super::folder::is_frame;
use super::video::{BARE_FRAME, Video};
use super::{Content, Frame, Frames, Origin};
use crate::Plane;
use crate::error::{Error, Result, refuse};
use crate::memory::Block;
use crate::output::{Finished, Staged, write_plane};
use crate::source::extension;
use isofold_types::{DType, Shape};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where a stream's results go. Give it the frames in order, and leave out any that failed.
#[derive(Debug)]
pub struct FrameWriter {
    label: String,
    encoder: FrameEncoder,
    /// None for a folder.
    sink: Option<Sink>,
    /// The header that has been written.
    started: Option<Arc<Video>>,
    /// The input's header, which is all that a video of no frames has.
    input: Option<Video>,
}

#[derive(Debug)]
enum Sink {
    File(Staged),
    Pipe(File),
    Stdout,
}

/// Turns a frame's results into what its [`FrameWriter`] takes.
#[derive(Clone, Debug)]
pub struct FrameEncoder {
    /// None for a video.
    folder: Option<Arc<Folder>>,
}

#[derive(Debug)]
struct Folder {
    path: PathBuf,
    /// That of every file, if the user chose one.
    extension: Option<String>,
}

/// A frame that is ready to be put in place. Dropping it discards it.
#[must_use = "the frame is discarded unless it is written"]
pub struct Encoded(Ready);

enum Ready {
    File(Finished),
    /// `head` is the frame's line and the new planes, and `tail` the planes that are carried through.
    Video {
        label: String,
        video: Arc<Video>,
        head: Vec<u8>,
        tail: Option<Block>,
    },
}

impl FrameWriter {
    /// Prepares to write the results of `frames`.
    ///
    /// `-` (standard output) or a name that ends in `.y4m` is a video, with the input's header. Any other path is a
    /// folder, which is made now. Its files take the inputs' names; `folder/*.tif` gives them another format.
    pub fn create(path: impl AsRef<Path>, frames: &Frames) -> Result<FrameWriter> {
        let path = path.as_ref();
        let label = label_of(path);
        let (sink, folder) = match Sink::open(path).map_err(|error| error.at(&label))? {
            Some(sink) => (Some(sink), None),
            None => (None, Some(Arc::new(Folder::create(path, frames).map_err(|error| error.at(&label))?))),
        };
        Ok(FrameWriter {
            label,
            encoder: FrameEncoder { folder },
            sink,
            started: None,
            input: frames.video().cloned(),
        })
    }

    /// Whether the frames go to standard output, so that nothing else may.
    pub fn is_stdout(&self) -> bool {
        matches!(self.sink, Some(Sink::Stdout))
    }

    /// An encoder for the workers to share.
    pub fn encoder(&self) -> FrameEncoder {
        self.encoder.clone()
    }

    /// Puts a folder's file in place in one step, or appends a video's frame.
    ///
    /// After an [`Error::Input`] the next frame may be written. After an [`Error::System`], drop the writer.
    pub fn write(&mut self, frame: Encoded) -> Result<()> {
        let (label, video, head, tail) = match frame.0 {
            Ready::File(file) => return file.commit(),
            Ready::Video { label, video, head, tail } => (label, video, head, tail),
        };
        let header = match &self.started {
            None => video.line(),
            Some(first) if *first == video => &[],
            Some(first) => {
                let size = |video: &Video| {
                    format!("{} x {} with {} bits", video.width(), video.height(), video.bits())
                };
                refuse!(
                    "{label}: this frame is {}, but those of {} are {}",
                    size(&video),
                    self.label,
                    size(first)
                )
            }
        };
        self.append(&[header, &head, tail.as_deref().unwrap_or_default()])?;
        self.started = Some(video);
        Ok(())
    }

    fn append(&mut self, parts: &[&[u8]]) -> Result<()> {
        let all = |out: &mut dyn Write| {
            parts.iter().try_for_each(|part| out.write_all(part)).and_then(|()| out.flush())
        };
        let written = match &mut self.sink {
            Some(Sink::File(Staged { file, .. }) | Sink::Pipe(file)) => all(file),
            Some(Sink::Stdout) => all(&mut io::stdout().lock()),
            None => refuse!("{}: a video's frame cannot be written to this folder", self.label),
        };
        written.map_err(|error| Error::system(error).at(&self.label))
    }

    /// Puts a video file in place. Until then its path keeps whatever it held.
    pub fn commit(mut self) -> Result<()> {
        if self.sink.is_some() && self.started.is_none() {
            let Some(video) = self.input.take() else {
                refuse!("{}: there is no frame to write", self.label)
            };
            self.append(&[video.line()])?;
        }
        match self.sink {
            Some(Sink::File(staged)) => Finished::new(self.label, staged)?.commit(),
            _ => Ok(()),
        }
    }
}

/// A grey video that is made from no stream. Its first frame gives it its size.
#[derive(Debug)]
pub struct VideoWriter(FrameWriter);

impl VideoWriter {
    /// Prepares to write a `.y4m` file, a pipe, or standard output for `-`.
    pub fn create(path: impl AsRef<Path>) -> Result<VideoWriter> {
        let (label, encoder) = (label_of(path.as_ref()), FrameEncoder { folder: None });
        match Sink::open(path.as_ref()).map_err(|error| error.at(&label))? {
            None => refuse!("{label}: a video is written to a .y4m file, or to - for standard output"),
            sink => Ok(VideoWriter(FrameWriter { label, encoder, sink, started: None, input: None })),
        }
    }

    /// Appends an image of (rows, columns).
    pub fn write(&mut self, plane: Plane) -> Result<()> {
        let image = Frame { index: 0, label: self.0.label.clone(), content: Content::File(PathBuf::new()) };
        self.0.write(self.0.encoder.encode(&image, &[plane])?)
    }

    /// Puts a file in place. Until then its path keeps whatever it held.
    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }
}

fn label_of(path: &Path) -> String {
    if path == Path::new("-") { "standard output".into() } else { path.display().to_string() }
}

impl Sink {
    /// None if the path is not that of a video.
    fn open(path: &Path) -> Result<Option<Sink>> {
        if path == Path::new("-") {
            if io::stdout().is_terminal() {
                refuse!("a terminal cannot show a Y4M video; pipe it to a program, or name a .y4m file");
            }
            return Ok(Some(Sink::Stdout));
        }
        Ok(match path.metadata() {
            Ok(about) if about.is_dir() => None,
            Ok(about) if !about.is_file() => {
                Some(Sink::Pipe(File::options().write(true).open(path).map_err(Error::on_path)?))
            }
            _ if extension(path) == "y4m" && !is_pattern(path) => Some(Sink::File(Staged::new(path)?)),
            _ => None,
        })
    }
}

fn is_pattern(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem == "*")
}

impl Folder {
    fn create(path: &Path, frames: &Frames) -> Result<Folder> {
        let (extension, text) = (extension(path), path.to_string_lossy());
        // `out.mp4` is a slip, but `run-0.5` and `out.d/` are folders.
        let is_file_name = (3..=4).contains(&extension.len())
            && extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && !text.ends_with(std::path::is_separator);
        let folder = match path.parent() {
            Some(parent) if is_pattern(path) && is_frame(&extension) => {
                Folder { path: parent.to_owned(), extension: Some(extension) }
            }
            _ if is_pattern(path) => {
                refuse!("the files of a folder can be *.png, *.tif, *.pgm, *.ppm or *.npy")
            }
            _ if !path.is_dir() && (is_file_name || path.exists() || text.is_empty()) => refuse!(
                "a stream is written to a .y4m file, to - for standard output, or to a folder, as in out/ or \
                 'out/*.png'"
            ),
            _ => Folder { path: path.to_owned(), extension: None },
        };
        if let Origin::Folder(inputs) = &frames.origin {
            let mut taken = HashMap::new();
            for input in inputs {
                if let Some(other) = taken.insert(folder.target(input), input) {
                    let target = folder.target(input);
                    refuse!(
                        "{} and {} would both become {}",
                        other.display(),
                        input.display(),
                        target.display()
                    );
                }
            }
        }
        std::fs::create_dir_all(&folder.path).map_err(Error::on_path)?;
        Ok(folder)
    }

    fn target(&self, input: &Path) -> PathBuf {
        let path = self.path.join(input.file_name().unwrap_or_default());
        self.extension.as_ref().map(|extension| path.with_extension(extension)).unwrap_or(path)
    }
}

impl FrameEncoder {
    /// Encodes the results of `frame`.
    ///
    /// A file takes one plane; a video's frames become `000001.png` and so on. In a video, `planes` replace the
    /// frame's first ones and the rest are carried through. Images become a grey video of 25 frames a second.
    pub fn encode(&self, frame: &Frame, planes: &[Plane]) -> Result<Encoded> {
        planes.iter().try_for_each(|plane| plane.check_length()).map_err(|error| error.at(&frame.label))?;
        let Some(folder) = &self.folder else {
            return encode_video(frame, planes).map(Encoded).map_err(|error| error.at(&frame.label));
        };
        let &[plane] = planes else {
            refuse!("{}: a file takes one array, not {}", frame.label, planes.len())
        };
        let path = match &frame.content {
            Content::File(input) => folder.target(input),
            Content::Video { .. } => folder.target(Path::new(&format!("{:06}.png", frame.index + 1))),
        };
        Ok(Encoded(Ready::File(write_plane(&path, plane)?)))
    }
}

fn encode_video(frame: &Frame, planes: &[Plane]) -> Result<Ready> {
    let (video, line, samples) = match (&frame.content, planes) {
        (Content::Video { video, line, samples }, _) => (video.clone(), &line[..], Some(samples)),
        (Content::File(_), &[Plane { dtype, shape: &[rows, columns], .. }]) => {
            (Arc::new(Video::grey([rows, columns], dtype == DType::U16)?), BARE_FRAME, None)
        }
        (Content::File(_), _) => {
            refuse!("only one grey image, of (rows, columns), can become a frame of a video")
        }
    };
    if planes.len() > video.planes().len() {
        refuse!("{} planes are too many for a {} video", planes.len(), video.colour());
    }
    let mut head = line.to_vec();
    head.reserve(
        planes.iter().map(|plane| plane.bytes.len() / plane.dtype.size()).sum::<usize>()
            * video.bits().div_ceil(8),
    );
    for (plane, shape) in planes.iter().zip(video.planes()) {
        if plane.shape != shape {
            refuse!("the result is {}, but the video's plane is {}", Shape(plane.shape), Shape(shape));
        }
        plane.used_bits(video.bits(), &format!("a video of {} bits", video.bits()))?;
        plane.write_samples(&mut head, video.bits(), false)?;
    }
    let tail = samples.map(|samples| samples.slice(head.len() - line.len()..samples.len()));
    Ok(Ready::Video { label: frame.label.clone(), video, head, tail })
}

impl std::fmt::Debug for Encoded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Encoded").finish_non_exhaustive()
    }
}
