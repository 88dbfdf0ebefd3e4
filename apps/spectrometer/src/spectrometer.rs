//! The public face: a stream's bytes go in, cut anywhere; records come out.

use crate::backend::{Backend, Job};
use crate::driver::{Driver, Emit};
use crate::unfused::{Unfused, fourier};
use crate::{Heaps, Record, Settings};
use isofold::{Device, Error, Result};
use isofold_cpu::{Cpu, FloatMode, Isa};
use std::fmt;

/// What has gone through a spectrometer since it was made or reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The samples, lost or not, summed over the polarisations. A block counts once it is whole.
    pub samples: u64,
    /// The heaps of all polarisations. A plain recording has none.
    pub heaps: u64,
    /// Those whose own side word marks them as lost.
    pub lost_heaps: u64,
    /// The saturated samples of the heaps that a gate has kept, as their side words report them.
    pub saturated: u64,
    /// The records handed over.
    pub records: u64,
}

/// What was left over at the end of a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The bytes of an unfinished block; or, in a plain recording, those after the last whole sample.
    pub dropped_bytes: u64,
    /// The samples of one polarisation that came before those bytes, and that no record has read.
    pub dropped_samples: u64,
}

/// Turns one band's voltages into records, with the same bits on every device and however the stream is cut.
pub struct Spectrometer {
    job: Job,
    heaps: Option<Heaps>,
    driver: Driver,
    /// The start of a block that has come in pieces.
    partial: Vec<u8>,
    /// The bytes pushed.
    pushed: u64,
    kept: Vec<u8>,
    /// Why it takes no more bytes.
    stopped: Option<Error>,
}

/// The back end that suits a device and a length.
fn open(device: &Device, job: &Job) -> Result<Box<dyn Backend>> {
    let (cpu, engine) = device.parts("a spectrometer")?;
    match (&job.shape, engine) {
        (Some(shape), Some(engine)) => crate::gpu::open(job, shape, engine),
        (Some(shape), None) => crate::cpu::open(job, shape, cpu),
        (None, _) => Ok(Box::new(Unfused::new(job, cpu, 1 << 24, fourier::on_device(device, job)?))),
    }
}

impl Spectrometer {
    /// Checks the settings, and prepares the device. Settle `auto` with [`Device::suited_to`] and
    /// [`Settings::operations`] first, or it is the CPU.
    pub fn new(device: &Device, settings: &Settings) -> Result<Spectrometer> {
        Spectrometer::on(settings, device.parts("a spectrometer")?.0, |job| open(device, job))
    }

    /// The slow definition of every bit, working on about so many bytes at a time. For tests.
    #[doc(hidden)]
    pub fn scalar(settings: &Settings, batch_bytes: usize) -> Result<Spectrometer> {
        let cpu = Cpu::new(Isa::Scalar, 1).expect("every processor runs scalar code");
        Spectrometer::on(settings, cpu.clone(), |job| {
            Ok(Box::new(Unfused::new(job, cpu, batch_bytes, fourier::by_definition(job))))
        })
    }

    fn on(
        settings: &Settings,
        cpu: Cpu,
        open: impl FnOnce(&Job) -> Result<Box<dyn Backend>>,
    ) -> Result<Spectrometer> {
        let (_mode, job) = (FloatMode::standard(), Job::new(settings)?);
        let driver = Driver::new(job.clone(), cpu, open(&job)?);
        let heaps = settings.stream.heaps;
        Ok(Spectrometer {
            job,
            heaps,
            driver,
            partial: Vec::new(),
            pushed: 0,
            kept: Vec::new(),
            stopped: None,
        })
    }

    /// Takes the next bytes of the stream, without its header, and hands over the records that are ready, in order.
    ///
    /// Any cut will do, but whole blocks and large pieces are fastest, since they are not copied. A GPU may still be
    /// at work when this returns, so [`flush`](Self::flush) before waiting for more bytes.
    pub fn push(&mut self, bytes: &[u8], emit: &mut dyn FnMut(Record)) -> Result<()> {
        self.guarded(|this| this.take(bytes, false, emit))
    }

    /// Waits for the device, and hands over every record whose bytes have all been pushed. It changes no result.
    pub fn flush(&mut self, emit: &mut dyn FnMut(Record)) -> Result<()> {
        self.guarded(|this| this.driver.flush(emit))
    }

    /// Flushes, and ends the stream. The totals and the histogram remain until [`reset`](Self::reset).
    pub fn finish(&mut self, emit: &mut dyn FnMut(Record)) -> Result<Summary> {
        self.flush(emit)?;
        self.stopped = Some(Error::input("the spectrometer has finished its stream; reset it for the next"));
        let dropped_bytes = match self.heaps {
            Some(_) => self.partial.len() as u64,
            None => self.pushed - self.job.bytes_of(self.job.samples_in(self.pushed)),
        };
        Ok(Summary { dropped_bytes, dropped_samples: self.driver.unused_samples() })
    }

    /// Forgets the stream, with any records not yet handed over, and is then as good as new.
    pub fn reset(&mut self) -> Result<()> {
        self.stopped.take_if(|error| error.kind() == isofold::ErrorKind::Input);
        self.partial.clear();
        self.pushed = 0;
        self.guarded(|this| this.driver.reset())
    }

    /// Takes back a record that has been used, to write a later one into its memory. This changes no result, but for a
    /// million channels and more it saves much of the host's time.
    pub fn recycle(&mut self, record: Record) {
        self.driver.recycle(record);
    }

    /// The counts so far.
    pub fn totals(&self) -> Totals {
        self.driver.totals()
    }

    /// For each polarisation, how often each value has occurred in samples that were not lost; or nothing, unless the
    /// settings ask for it. Call it straight after [`flush`](Self::flush) or [`finish`](Self::finish).
    ///
    /// The value v is counted at `v + len / 2`. Both parts of a complex sample count. Floats are rounded, and clamped to
    /// the range of a byte.
    pub fn histogram(&mut self) -> Result<Vec<Vec<u64>>> {
        if !self.job.histogram {
            return Ok(Vec::new());
        }
        if !self.driver.is_flushed() {
            return Err(Error::input("flush the spectrometer before asking for its histogram"));
        }
        Ok(self.driver.backend().histogram()?.chunks(self.job.bins()).map(<[u64]>::to_vec).collect())
    }

    /// Leaves a copy of one block, or of a piece of a plain recording, in the device's memory. For benchmarks.
    #[doc(hidden)]
    pub fn keep(&mut self, block: Vec<u8>) -> Result<()> {
        if let Some(Heaps { block_bytes, .. }) = self.heaps.filter(|heaps| heaps.block_bytes != block.len()) {
            return Err(Error::input(format!("a block has {block_bytes} bytes, not {}", block.len())));
        }
        self.kept = block;
        self.guarded(|this| this.driver.backend().keep(&this.kept))
    }

    /// Pushes that block. The host reads only its side words, and any frame that straddles its ends.
    #[doc(hidden)]
    pub fn push_kept(&mut self, emit: &mut dyn FnMut(Record)) -> Result<()> {
        let block = std::mem::take(&mut self.kept);
        let result = self.guarded(|this| this.take(&block, this.partial.is_empty(), emit));
        self.kept = block;
        result
    }

    /// Does the work in the standard floating-point mode. After a failure, or a panic of the caller's, the books may be
    /// half written, so nothing more is done.
    fn guarded(&mut self, work: impl FnOnce(&mut Spectrometer) -> Result<()>) -> Result<()> {
        if let Some(error) = &self.stopped {
            return Err(error.clone());
        }
        let _mode = FloatMode::standard();
        self.stopped = Some(Error::device("the spectrometer was interrupted by a panic"));
        let result = work(self);
        self.stopped = result.clone().err().map(Error::device);
        result
    }

    fn take(&mut self, mut bytes: &[u8], kept: bool, emit: Emit<'_>) -> Result<()> {
        self.pushed += bytes.len() as u64;
        let Some(heaps) = self.heaps else {
            self.driver.samples_in(bytes, kept, emit)?;
            return self.driver.poll(emit);
        };
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(heaps.block_bytes - self.partial.len()));
            bytes = later;
            if now.len() == heaps.block_bytes {
                self.driver.block(&heaps, now, kept, emit)?;
                continue;
            }
            self.partial.try_reserve_exact(heaps.block_bytes - self.partial.len()).map_err(|_| {
                Error::device(format!("cannot allocate {} bytes for a block", heaps.block_bytes))
            })?;
            self.partial.extend_from_slice(now);
            if self.partial.len() == heaps.block_bytes {
                self.driver.block(&heaps, &self.partial, false, emit)?;
                self.partial.clear();
            }
        }
        self.driver.poll(emit)
    }
}

impl fmt::Debug for Spectrometer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spectrometer").field("totals", &self.totals()).finish_non_exhaustive()
    }
}
