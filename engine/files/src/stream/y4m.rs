//! The bytes of a Y4M stream go in; its header, and then one frame at a time, come out.

use super::video::{MAGIC, Video};
use super::{Content, Frame};
use crate::error::{Error, Result, refuse};
use crate::memory::Scratch;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

/// The longest header of a stream or a frame, in bytes.
const MAX_LINE: usize = 4096;

pub(super) struct Reader {
    label: String,
    video: Arc<Video>,
    /// None after the end or an error.
    input: Option<BufReader<Box<dyn Read + Send>>>,
}

impl Reader {
    pub(super) fn new(label: String, input: Box<dyn Read + Send>) -> Result<Reader> {
        let mut input = BufReader::new(input);
        let video = header(&mut input).map_err(|error| error.at(&label))?;
        Ok(Reader { label, video: Arc::new(video), input: Some(input) })
    }

    pub(super) fn video(&self) -> &Video {
        &self.video
    }

    pub(super) fn read(&mut self, index: u64) -> Option<Result<Frame>> {
        let mut input = self.input.take()?;
        let label = format!("{}, frame {}", self.label, index + 1);
        match frame(&mut input, &self.video).transpose()? {
            Ok(content) => {
                self.input = Some(input);
                Some(Ok(Frame { index, label, content }))
            }
            Err(error) => Some(Err(error.at(label))),
        }
    }
}

fn line(input: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MAX_LINE as u64).read_until(b'\n', &mut line).map_err(Error::on_path)?;
    Ok(line)
}

fn starts_with_word(line: &[u8], word: &[u8]) -> bool {
    line.strip_prefix(word).is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
}

fn header(input: &mut impl BufRead) -> Result<Video> {
    let line = line(input)?;
    if line.is_empty() {
        refuse!("the file is empty");
    } else if !starts_with_word(&line, MAGIC) {
        refuse!("this is not a Y4M video or a folder; ffmpeg converts a video with `-f yuv4mpegpipe`");
    } else if !line.ends_with(b"\n") {
        refuse!("the Y4M header is cut short, or longer than {MAX_LINE} bytes");
    }
    Video::parse(line)
}

fn frame(input: &mut impl BufRead, video: &Arc<Video>) -> Result<Option<Content>> {
    let (line, bytes) = (line(input)?, video.frame_bytes());
    if line.is_empty() {
        return Ok(None);
    } else if starts_with_word(&line, MAGIC) {
        refuse!("another video starts here; join videos with ffmpeg, and not with cat");
    } else if !starts_with_word(&line, b"FRAME") && !b"FRAME".starts_with(&line) {
        let hint = match video.bits() > 8 && !video.width().is_multiple_of(2) && video.planes().len() > 1 {
            true => {
                ". Some versions of ffmpeg write an odd width wrongly above 8 bits; crop it to an even one"
            }
            false => "",
        };
        refuse!(
            "it does not start with FRAME; the file is damaged, or its frames are not the {bytes} bytes of \
             {} x {} {} that its header says{hint}",
            video.width(),
            video.height(),
            video.colour()
        );
    } else if line.len() == MAX_LINE && !line.ends_with(b"\n") {
        refuse!("its header is longer than {MAX_LINE} bytes");
    }
    let mut samples = Scratch::on_heap(bytes);
    let missing = bytes - fill(input, &mut samples).map_err(Error::on_path)?;
    if missing > 0 {
        refuse!("the frame is truncated: {missing} of its {bytes} bytes are missing");
    }
    Ok(Some(Content::Video { video: video.clone(), line, samples: samples.freeze() }))
}

/// Reads until the buffer is full or the input ends, and returns how much was read.
fn fill(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(len) => filled += len,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
