//! Each band's records go in, at its own pace; they come out side by side, to sinks on another thread.

use crate::Record;
use isofold_spectrometer_formats::output::Sink;
use isofold_spectrometer_formats::{Error, Result};
use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::{Duration, Instant};

/// Small records travel together, up to about this many bytes.
const PARCEL_BYTES: usize = 1 << 20;
/// A source that never waits still has its records written this often.
const FLUSH_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
struct Parcel {
    /// By integration, then band.
    records: Vec<Record>,
    bytes: usize,
    flushes: bool,
}

pub(super) struct Courier {
    /// The records of each band that wait for those of another, and how many bands have none.
    early: Vec<VecDeque<Record>>,
    lagging: usize,
    parcel: Parcel,
    /// `None` once a sink has failed.
    sender: Option<SyncSender<Parcel>>,
    /// The last record of each parcel that has been written.
    spent: Receiver<Record>,
    /// Since when the sinks have had something to flush.
    unflushed: Option<Instant>,
}

/// Runs `work`, and gives its result and that of the sinks. At most three parcels exist at a time.
pub(super) fn with_courier(
    sinks: &mut [&mut dyn Sink],
    bands: usize,
    work: impl FnOnce(&mut Courier) -> Result<()>,
) -> (Result<()>, Result<()>) {
    let ((sender, receiver), (returns, spent)) = (mpsc::sync_channel(1), mpsc::channel());
    std::thread::scope(|scope| {
        let write = || deliver(receiver, returns, sinks, bands);
        let writer = match std::thread::Builder::new().spawn_scoped(scope, write) {
            Ok(writer) => writer,
            Err(error) => return (Err(Error::System(format!("cannot start a thread: {error}"))), Ok(())),
        };
        let mut courier = Courier {
            early: vec![VecDeque::new(); bands],
            lagging: bands,
            parcel: Parcel::default(),
            sender: Some(sender),
            spent,
            // A ring sends its header at the first flush.
            unflushed: Some(Instant::now()),
        };
        let worked = work(&mut courier);
        courier.send();
        drop(courier);
        (worked, writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn deliver(
    parcels: Receiver<Parcel>,
    returns: Sender<Record>,
    sinks: &mut [&mut dyn Sink],
    bands: usize,
) -> Result<()> {
    for Parcel { mut records, flushes, .. } in parcels {
        for records in records.chunks(bands) {
            sinks.iter_mut().try_for_each(|sink| sink.write(records))?;
        }
        records.pop().and_then(|record| returns.send(record).ok());
        if flushes {
            sinks.iter_mut().try_for_each(|sink| sink.flush())?;
        }
    }
    Ok(())
}

impl Courier {
    /// False once a sink is known to have failed.
    pub fn is_wanted(&self) -> bool {
        self.sender.is_some()
    }

    /// Records whose memory may be used again.
    pub fn spent(&self) -> impl Iterator<Item = Record> {
        self.spent.try_iter()
    }

    pub fn add(&mut self, band: usize, record: Record) {
        self.lagging -= usize::from(self.early[band].is_empty());
        self.early[band].push_back(record);
        if self.lagging > 0 {
            return;
        }
        for record in self.early.iter_mut().filter_map(VecDeque::pop_front) {
            self.parcel.bytes += size_of::<Record>() + 4 * (record.spectra.len() + record.kurtosis.len());
            self.parcel.records.push(record);
        }
        self.lagging = self.early.iter().filter(|records| records.is_empty()).count();
        self.unflushed.get_or_insert_with(Instant::now);
        if self.parcel.bytes >= PARCEL_BYTES {
            self.send();
        }
    }

    /// Has the records so far written out, without waiting for that.
    pub fn flush(&mut self) {
        if self.unflushed.take().is_some() {
            self.parcel.flushes = true;
            self.send();
        }
    }

    pub fn flush_now_and_then(&mut self) {
        if self.unflushed.is_some_and(|since| since.elapsed() > FLUSH_EVERY) {
            self.flush();
        }
    }

    fn send(&mut self) {
        let parcel = std::mem::take(&mut self.parcel);
        self.sender.take_if(|sender| sender.send(parcel).is_err());
    }
}
