//! The processes of an MPI job. A communicator goes in; devices come out on which they share kernels and stencils.
//!
//! `seat` finds a rank's GPU and cores, `sharing` has the ranks agree on their arguments, `results` says which
//! come in parts, and `ranked` gives `isofold_split` this rank's back end.

mod ranked;
mod results;
mod seat;
mod sharing;

pub(crate) use ranked::Ranked;
pub(crate) use sharing::{Copies, Sharing};

use crate::error::{Error, ErrorKind, Result};
use crate::{Communicator, Device};
use bytemuck::Pod;
use isofold_split::{Blame, Delivery, Fault, Group, Threads, Transport};
use seat::Seat;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// The processes of an MPI job, as one of them sees them. Any number of them gives the bits of one process.
///
/// On a device from [`open`](Self::open), every rank makes the same calls in the same order. An array argument is this
/// rank's *part*: the whole is all the parts, one after another along the first axis, in the ranks' order. Parts may be
/// of any lengths, or empty. [`Arg::whole`](crate::Arg::whole) marks an array that each rank has all of.
///
/// A result whose first axis is that of the parts comes in parts too, as do a stencil's grids. Every rank gets the whole
/// of any other. A failure on one rank is an error on all, with its message.
///
/// ```no_run
/// use isofold::{Kernel, Ranks};
///
/// let ranks = Ranks::world()?;
/// let device = ranks.open("auto")?;
/// let own = vec![ranks.rank() as f64; 1000];
///
/// let centre = Kernel::trace(|[x]| (x - x.mean(), x.mean()));
/// let (centred, mean): (Vec<f64>, f64) = centre.run(&device, &own)?;
/// assert_eq!((centred.len(), mean), (1000, (ranks.size() - 1) as f64 / 2.0));
/// # Ok::<(), isofold::Error>(())
/// ```
#[derive(Clone)]
pub struct Ranks(Arc<Inner>);

pub(crate) struct Inner {
    pub group: Group,
    seat: Seat,
    /// Whether its end is that of MPI, which waits for every rank.
    leaves: bool,
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.leaves {
            self.group.leave();
        }
    }
}

impl Ranks {
    /// All the ranks of the job; without a launcher, this process alone. The MPI library is found and opened now.
    ///
    /// If the program has not started MPI, this does, and MPI ends for good when the last clone and its devices are
    /// dropped. Ranks that still wait for this one then get an error.
    pub fn world() -> Result<Ranks> {
        static WORLD: Mutex<Weak<Inner>> = Mutex::new(Weak::new());
        let mut world = WORLD.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(inner) = world.upgrade() {
            return Ok(Ranks(inner));
        }
        Ranks::new(Communicator::world()?).inspect(|ranks| *world = Arc::downgrade(&ranks.0))
    }

    /// The ranks of a communicator, all of which must make this call.
    pub fn new(communicator: Communicator) -> Result<Ranks> {
        let (node, leaves) = (communicator.node().to_owned(), communicator.ends_mpi());
        Ranks::over(Box::new(Mpi(communicator)), &node, leaves)
    }

    fn over(transport: Box<dyn Transport>, node: &str, leaves: bool) -> Result<Ranks> {
        let group = Group::new(transport);
        Ok(Ranks(Arc::new(Inner { seat: Seat::find(&group, node)?, group, leaves })))
    }

    /// For tests: what `work` gives on each of some ranks that are threads, and the bytes that they have sent.
    #[doc(hidden)]
    pub fn on_threads<T: Send>(size: usize, work: impl Fn(Ranks) -> T + Sync) -> (Vec<T>, u64) {
        let (ends, sent) = Threads::new(size);
        let rank = |end: Threads| work(Ranks::over(Box::new(end), "here", true).expect("threads can meet"));
        let outcomes = std::thread::scope(|scope| {
            let threads: Vec<_> = ends.into_iter().map(|end| scope.spawn(|| rank(end))).collect();
            let join = |thread: std::thread::ScopedJoinHandle<T>| thread.join().expect("no rank panics");
            threads.into_iter().map(join).collect()
        });
        (outcomes, sent.load(std::sync::atomic::Ordering::Relaxed))
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.group.rank()
    }

    /// How many there are.
    pub fn size(&self) -> usize {
        self.0.group.size()
    }

    /// Opens a device on every rank, as [`Device::open`] does; the names may differ.
    ///
    /// Under `cuda`, `opencl` and `auto`, the ranks of one machine take its GPUs in turn. Ranks that may run on the
    /// same cores divide them.
    pub fn open(&self, name: &str) -> Result<Device> {
        self.together(|| self.open_here(name))
    }

    /// [`open`](Self::open), without waiting to hear how the others have fared.
    #[doc(hidden)]
    pub fn open_here(&self, name: &str) -> Result<Device> {
        let mut device = self.0.seat.open(name)?;
        device.team = Some(Team { ranks: self.clone(), delivery: Delivery::Natural });
        Ok(device)
    }

    /// Runs your own work on every rank. If it fails on any, it fails on all with that message, and no rank is left
    /// waiting in a kernel or a stencil within it. Once one of those has failed, the rest of them there fail too.
    ///
    /// ```no_run
    /// # let ranks = isofold::Ranks::world()?;
    /// let path = format!("counts.{}.bin", ranks.rank());
    /// let own = ranks.together(|| std::fs::read(&path).map_err(isofold::Error::input))?;
    /// # Ok::<(), isofold::Error>(())
    /// ```
    pub fn together<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let group = &self.0.group;
        Ok(group.within(|| group.agree(work().map_err(Fault::from)))?)
    }

    /// Every rank's values, in the ranks' order. It is for a few of them: each rank gets them all.
    pub fn gather<T: Pod>(&self, own: &[T]) -> Result<Vec<Vec<T>>> {
        let group = &self.0.group;
        let all = group.within(|| group.gather("gather", &to_words(bytemuck::cast_slice(own))))?;
        Ok(all.iter().map(|words| bytemuck::pod_collect_to_vec(to_bytes(words))).collect())
    }

    /// The ranks' bytes, merged in their order by an associative function.
    #[doc(hidden)]
    pub fn merge(&self, own: &[u8], merge: impl Fn(&[u8], &[u8]) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let (group, merge) =
            (&self.0.group, |a: Vec<u64>, b: &[u64]| Ok(to_words(&merge(to_bytes(&a), to_bytes(b))?)));
        Ok(to_bytes(&group.within(|| group.merge("merge", to_words(own), merge))?).to_vec())
    }

    /// Fails unless every rank has these lines.
    #[doc(hidden)]
    pub fn compare(&self, lines: &[String]) -> Result<()> {
        Ok(self.0.group.within(|| self.0.group.compare("compare", lines))?)
    }
}

fn to_words(bytes: &[u8]) -> Vec<u64> {
    [vec![bytes.len() as u64], bytemuck::pod_collect_to_vec(bytes)].concat()
}

fn to_bytes(words: &[u64]) -> &[u8] {
    &bytemuck::cast_slice(&words[1..])[..words[0] as usize]
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.size())
    }
}

/// The ranks that share a device's work, and which of them get its results.
#[derive(Clone, Debug)]
pub(crate) struct Team {
    pub ranks: Ranks,
    pub delivery: Delivery,
}

impl Team {
    pub fn group(&self) -> &Group {
        &self.ranks.0.group
    }
}

impl Device {
    /// The same device, with array results going to other ranks than usual.
    #[doc(hidden)]
    #[must_use]
    pub fn delivering(&self, delivery: Delivery) -> Device {
        let mut device = self.clone();
        device.team = device.team.map(|team| Team { delivery, ..team });
        device
    }

    /// Runs work; if this is a device of ranks, so that they all hear of a failure.
    #[inline]
    pub(crate) fn within<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match &self.team {
            Some(team) => Ok(team.group().within(|| Ok(work()?))?),
            None => work(),
        }
    }

    pub(crate) fn rank_and_size(&self) -> Option<(usize, usize)> {
        self.team.as_ref().map(|team| (team.ranks.rank(), team.ranks.size()))
    }
}

struct Mpi(Communicator);

impl Transport for Mpi {
    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn obstacle(&self) -> Option<String> {
        self.0.check().err().map(|error| error.to_string())
    }

    fn exchange(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]) {
        self.0.exchange(sends, receives);
    }

    fn abandon(&self) {
        self.0.abort("it has panicked, so the job ends");
    }
}

#[doc(hidden)]
impl From<Fault> for Error {
    fn from(Fault { blame, message }: Fault) -> Error {
        match blame {
            Blame::Input => Error::input(message),
            Blame::Device => Error::device(message),
            Blame::Stopped => Error::stopped(message),
            Blame::Unsupported => Error::unsupported(message),
        }
    }
}

#[doc(hidden)]
impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        let blame = match error.kind() {
            ErrorKind::Input => Blame::Input,
            ErrorKind::Device => Blame::Device,
            ErrorKind::Stopped => Blame::Stopped,
            ErrorKind::Unsupported => Blame::Unsupported,
        };
        Fault { blame, message: error.to_string() }
    }
}
