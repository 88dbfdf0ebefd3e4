//! Choices of points go in; jobs whose data is on the device come out. Small choices share a job.

use crate::Result;
use crate::launch::Launcher;
use crate::lists::List;
use isofold_curves_core::Selection;
use isofold_drivers::Buffer;
use isofold_gpu::Engine;

/// Bytes on the host, or at the start of a buffer of the table's device.
#[derive(Clone, Copy, Debug)]
pub enum Data<'a> {
    /// On the host.
    Host(&'a [u8]),
    /// On the device.
    Resident(&'a Buffer),
}

/// Which points a sum takes. The caller has checked all lengths, and the indices that are on the host.
#[derive(Clone, Copy, Debug)]
pub enum Choice<'a> {
    /// All its data is on the host.
    Host(Selection<'a>),
    /// A bitmap, and perhaps one to subtract.
    Bitmap(Data<'a>, Option<Data<'a>>),
    /// Signed indices on the device.
    Indices {
        /// The list.
        indices: &'a Buffer,
        /// Its length.
        room: usize,
        /// How many are in use, as a number of so many `u32`.
        count: Option<(&'a Buffer, usize)>,
    },
}

pub(crate) enum Work {
    /// None for all the points, one, or two for a difference.
    Bitmaps(Vec<Buffer>),
    List(List),
}

pub(crate) struct Job {
    pub work: Work,
    /// The number of the choice that each key stands for.
    pub choices: Vec<usize>,
}

impl Data<'_> {
    /// A buffer that starts with the first `len` bytes.
    pub(crate) fn on_device(self, engine: &Engine, len: usize) -> Result<Buffer> {
        match self {
            Data::Host(bytes) => Ok(engine.upload(&bytes[..len])?),
            Data::Resident(buffer) => Ok(buffer.clone()),
        }
    }
}

/// Lists on the host, end to end.
#[derive(Default)]
struct Batch {
    entries: Vec<u32>,
    starts: Vec<u32>,
    choices: Vec<usize>,
}

impl Batch {
    fn upload(mut self, engine: &Engine) -> Result<Job> {
        self.starts.push(self.entries.len() as u32);
        Ok(Job {
            work: Work::List(List::upload(engine, &self.entries, &self.starts)?),
            choices: self.choices,
        })
    }
}

pub(crate) fn jobs(
    engine: &Engine,
    launcher: &mut Launcher,
    choices: &[Choice],
    points: usize,
) -> Result<Vec<Job>> {
    let (tuning, mut jobs, mut batch) = (launcher.tuning, Vec::new(), Batch::default());
    let bitmaps = |given: &[Option<Data>]| -> Result<Work> {
        let buffers = given.iter().flatten().map(|bits| bits.on_device(engine, points.div_ceil(8)));
        Ok(Work::Bitmaps(buffers.collect::<Result<_>>()?))
    };
    for (number, &choice) in choices.iter().enumerate() {
        let large = points > tuning.small_table;
        let work = match choice {
            Choice::Host(Selection::All) if large => Work::Bitmaps(Vec::new()),
            Choice::Host(Selection::Bitmap { bits, reference }) if large => {
                bitmaps(&[Some(Data::Host(bits)), (!reference.is_empty()).then_some(Data::Host(reference))])?
            }
            Choice::Host(Selection::Indices(indices)) if choices.len() == 1 => {
                Work::List(List::upload(engine, indices, &[0, indices.len() as u32])?)
            }
            Choice::Host(selection) => {
                batch.starts.push(batch.entries.len() as u32);
                batch.choices.push(number);
                selection.for_each(0..selection.places(points), |index| batch.entries.push(index));
                if batch.entries.len() + batch.choices.len() >= tuning.list_entries {
                    jobs.push(std::mem::take(&mut batch).upload(engine)?);
                }
                continue;
            }
            Choice::Bitmap(bits, reference) => bitmaps(&[Some(bits), reference])?,
            Choice::Indices { indices, room, count } => {
                Work::List(launcher.admit(number, indices, room, count, points)?)
            }
        };
        jobs.push(Job { work, choices: vec![number] });
    }
    if !batch.choices.is_empty() {
        jobs.push(batch.upload(engine)?);
    }
    Ok(jobs)
}
