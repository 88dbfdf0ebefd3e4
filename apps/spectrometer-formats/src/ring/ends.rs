//! A ring goes in; one observation's [`Source`] or [`Sink`] comes out.

use super::{Reader, Transfer, Writer};
use crate::input::unit;
use crate::output::{Description, Layout, Native, Sink};
use crate::{Chunk, Error, Header, Observation, Overrides, Record, Result, Source, Time, refuse};

/// One observation's voltages, from a ring.
pub struct Incoming<'a> {
    reader: &'a mut Reader,
    observation: Observation,
    /// The bytes before the first whole sample.
    skip: usize,
}

impl Incoming<'_> {
    /// Describes the observation that `reader` has just begun. After a refusal, the reader can go on to the next.
    pub fn new<'a>(reader: &'a mut Reader, transfer: &Transfer, flags: &Overrides) -> Result<Incoming<'a>> {
        let flags = Overrides { ring_bytes: Some(reader.buffer_bytes()), ..flags.clone() };
        let mut observation = Observation::from_header(&Header::parse(&transfer.header), &flags)?;
        let (bytes, steps) = unit(observation.stream);
        let units = transfer.bytes_before.div_ceil(bytes);
        if units > 0 {
            advance(&mut observation, units.saturating_mul(bytes), units.saturating_mul(steps))?;
        }
        let skip = (bytes - transfer.bytes_before % bytes) % bytes;
        Ok(Incoming { reader, observation, skip: skip as usize })
    }
}

/// Makes an observation and its header start later.
fn advance(observation: &mut Observation, bytes: u64, steps: u64) -> Result<()> {
    let Observation { header, sample_rate, start, notices, .. } = observation;
    let later =
        |time: Option<Time>| time.zip(*sample_rate).map(|(time, rate)| time.after(steps.into(), rate));
    *start = later(*start);
    // Those who count from the digitiser's clock may not look at the offset.
    match header.integer("SAMPLE_CLOCK_START")?.filter(|_| header.get("SYNC_TIME").is_some()) {
        Some(ticks) => {
            header.set("SAMPLE_CLOCK_START", ticks.saturating_add(steps));
            if let Some(time) = later(header.get("UTC_START").and_then(|text| Time::parse(&text))) {
                header.set("UTC_START", time.dada());
            }
        }
        None => header.set("OBS_OFFSET", header.integer("OBS_OFFSET")?.unwrap_or(0).saturating_add(bytes)),
    }
    notices.push(format!(
        "an earlier reader took this observation's first {bytes} bytes; carrying on from there"
    ));
    Ok(())
}

impl Source for Incoming<'_> {
    fn observation(&self) -> &Observation {
        &self.observation
    }

    fn next(&mut self) -> Result<Option<Chunk<'_>>> {
        while self.skip >= self.reader.buffer_bytes() && self.reader.next_buffer()?.is_some() {
            self.skip -= self.reader.buffer_bytes();
        }
        let skip = std::mem::take(&mut self.skip);
        let bytes = self.reader.next_buffer()?.and_then(|bytes| bytes.get(skip..));
        Ok(bytes.filter(|bytes| !bytes.is_empty()).map(|bytes| Chunk { band: 0, bytes }))
    }

    fn would_wait(&mut self) -> bool {
        // A ring that has failed says so at the next buffer.
        self.reader.release().is_err() || self.reader.gauge().full() == 0
    }
}

/// One observation's native records, to a ring.
pub struct Outgoing<'a> {
    writer: &'a mut Writer,
    native: Native,
    /// Until it is sent.
    header: Option<Vec<u8>>,
    notices: Vec<String>,
}

impl Outgoing<'_> {
    /// Fails unless a buffer holds whole records. The header is sent with the first call of the sink.
    pub fn new<'a>(
        writer: &'a mut Writer,
        observation: &Observation,
        description: &Description,
    ) -> Result<Outgoing<'a>> {
        let (native, key, size) =
            (Native::new(observation, description), writer.key(), writer.buffer_bytes());
        let (record, usual) = (native.record_bytes(), records_per_block(observation, description));
        if !size.is_multiple_of(record) {
            let older = Description { layout: Layout::Of2020, ..description.clone() };
            let hint = match size.is_multiple_of(Native::new(observation, &older).record_bytes()) {
                true => ", or give --layout 2020, which fits",
                false => "",
            };
            let wanted = usual.unwrap_or(1).saturating_mul(record);
            refuse!(
                "the buffers of ring {key} have {size} bytes, which is not whole records of {record}; make it with \
                 buffers of {wanted} bytes{hint}"
            );
        }
        let (header, mut notices) = native.header(Some(writer.header_bytes()))?;
        if let Some(usual) = usual.filter(|&usual| usual != size / record) {
            let held = size / record;
            notices.push(format!(
                "a buffer of ring {key} holds {held} records, where {usual} would match the input"
            ));
        }
        Ok(Outgoing { writer, native, header: Some(header), notices })
    }
}

/// The records that `gated_spectrometer` puts in a buffer, for the sizes that it takes.
fn records_per_block(observation: &Observation, description: &Description) -> Option<usize> {
    let block = observation.stream.heaps.map(|_| unit(observation.stream).1)?;
    let record = description.frames_per_record.checked_mul(description.fft_length as u64)?;
    (block.is_multiple_of(record) || record.is_multiple_of(block)).then(|| block.div_ceil(record) as usize)
}

impl Sink for Outgoing<'_> {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        self.flush()?;
        self.native.pieces::<Error>(records, |bytes| self.writer.write(bytes))
    }

    fn flush(&mut self) -> Result<()> {
        self.header.take().map_or(Ok(()), |header| self.writer.begin(&header))
    }

    fn finish(&mut self, _: &[Vec<u64>]) -> Result<()> {
        self.flush()?;
        self.writer.end()
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }
}
