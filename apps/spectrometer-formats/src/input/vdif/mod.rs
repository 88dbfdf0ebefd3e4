//! VDIF files go in; each chosen thread or channel comes out as a band, in blocks of one frame's samples.
//!
//! A frame that is invalid or missing becomes a lost heap.

mod decode;
mod frame;
mod order;
mod survey;
mod track;

use super::banded::{MADE_CHUNK, side_word};
use super::{CHUNK, Chunk, Reader, Source};
use crate::{Error, Heaps, Observation, Overrides, Result, refuse};
use decode::Decoder;
use order::{Order, Step};
use track::Track;

pub(super) struct Threads {
    observation: Observation,
    heaps: Heaps,
    order: Order,
    decoder: Decoder,
    /// The steps that the bands are taking turns with, and the band whose turn is next.
    steps: Vec<Step>,
    band: usize,
    chunk: Vec<u8>,
    /// What ended `steps`, to be told after them.
    failure: Option<Error>,
}

impl Threads {
    pub fn open(readers: Vec<Reader>, flags: &Overrides) -> Result<Threads> {
        let mut notices = Vec::new();
        let tracks = readers.into_iter().map(|reader| Track::open(reader, &mut notices));
        let mut tracks = tracks.collect::<Result<Vec<_>>>()?;
        let place = |track: &Track| (track.first.second(), track.first.number(), track.first.thread());
        tracks.sort_by_key(place);
        for (track, next) in tracks.iter().zip(&tracks[1..]) {
            let (name, other) = (&track.reader.name, &next.reader.name);
            if track.layout != next.layout {
                refuse!("{name} has frames of {}, but {other} of {}", track.layout, next.layout);
            }
            if let (Some(own), Some(others)) = (track.first.station(), next.first.station())
                && own != others
            {
                refuse!("{name} is from station {own}, but {other} from {others}");
            }
            if place(track) == place(next) {
                refuse!("{name} and {other} start with the same frame: one of them repeats the other");
            }
        }
        let surveyed = survey::survey(&mut tracks, flags);
        let (plan, mut observation) = surveyed.map_err(|error| error.at(&tracks[0].reader.name))?;
        observation.notices.extend(notices);
        Ok(Threads {
            heaps: observation.stream.heaps.expect("VDIF is given side words"),
            observation,
            decoder: Decoder::new(plan.layout),
            order: Order::new(plan, tracks),
            steps: Vec::new(),
            band: 0,
            chunk: Vec::new(),
            failure: None,
        })
    }

    fn gather(&mut self) -> Result<()> {
        let held = self.order.plan.threads.len() * (self.order.plan.layout.frame_bytes + 128);
        let most = (MADE_CHUNK / self.heaps.block_bytes).min(CHUNK / held).max(1);
        self.steps.clear();
        while self.steps.len() < most && self.failure.is_none() {
            match self.order.next(self.steps.is_empty()) {
                Ok(Some(step)) => self.steps.push(step),
                Ok(None) => break,
                Err(error) => self.failure = Some(error),
            }
        }
        self.failure.clone().filter(|_| self.steps.is_empty()).map_or(Ok(()), Err)
    }
}

impl Source for Threads {
    fn observation(&self) -> &Observation {
        &self.observation
    }

    fn next(&mut self) -> Result<Option<Chunk<'_>>> {
        let band = self.band;
        if band == 0 {
            self.gather()?;
        }
        if self.steps.is_empty() {
            return Ok(None);
        }
        let (Heaps { block_bytes, heap_bytes, .. }, polarisations) =
            (self.heaps, self.observation.stream.polarisations);
        let feeds = &self.order.plan.feeds[band * polarisations..][..polarisations];
        self.chunk.resize(self.steps.len() * block_bytes, 0);
        for (step, block) in self.steps.iter().zip(self.chunk.chunks_exact_mut(block_bytes)) {
            let (heaps, words) = block.split_at_mut(polarisations * heap_bytes);
            for ((feed, heap), word) in
                feeds.iter().zip(heaps.chunks_exact_mut(heap_bytes)).zip(words.as_chunks_mut().0)
            {
                let frame =
                    step.get(feed.lane).and_then(Option::as_ref).filter(|(frame, _)| frame.has(feed.channel));
                match frame {
                    Some((_, payload)) => self.decoder.decode(payload, feed.channel, heap),
                    None => heap.fill(0),
                }
                *word = side_word(&self.heaps, frame.is_none());
            }
        }
        self.band = (band + 1) % self.observation.bands.len();
        Ok(Some(Chunk { band, bytes: &self.chunk }))
    }

    fn would_wait(&mut self) -> bool {
        self.band == 0 && self.order.lacks(2)
    }

    fn notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.order.notices)
    }
}
