//! `Sink::Scatter` from several threads. Blocks of places and weights go in, and are added to one set of bins.
//!
//! Few bins are copied for each thread and summed at the end. Many are cut into shards, each with a lock, and a
//! thread saves up its additions to a shard. Either way a thread's memory is bounded.

use crate::pool::lock;
use crate::tuning::Tuning;
use std::sync::Mutex;

/// The most shards. Threads seldom meet at a lock, and one thread's queues stay in its cache.
const SHARDS: usize = 64;

#[derive(Clone, Copy)]
enum Method {
    Direct,
    Private,
    /// With queues of this length.
    Queued(usize),
}

/// The bins that all threads add to.
pub(crate) struct Bins<'a> {
    method: Method,
    len: usize,
    /// A place's shard is its bits from this one up.
    shift: u32,
    shards: Vec<Mutex<&'a mut [i64]>>,
}

impl<'a> Bins<'a> {
    /// Clears the bins, for `threads` threads that make `additions` in all.
    pub fn new(bins: &'a mut [i64], threads: usize, additions: usize, tuning: &Tuning) -> Bins<'a> {
        bins.fill(0);
        let (len, copies) = (bins.len(), bins.len().saturating_mul(threads));
        let (method, shard) = if threads == 1 {
            (Method::Direct, len)
        } else if copies <= additions.min(tuning.private_bytes / 8) {
            (Method::Private, len.div_ceil(SHARDS).max(4096))
        } else {
            (Method::Queued(tuning.queue_len), len.div_ceil(SHARDS))
        };
        let shard = shard.next_power_of_two();
        Bins { method, len, shift: shard.ilog2(), shards: bins.chunks_mut(shard).map(Mutex::new).collect() }
    }
}

/// What one thread has yet to add.
pub(crate) struct Tally<'a, 'b> {
    bins: &'a Bins<'b>,
    private: Vec<i64>,
    /// For each shard, places within it and their weights.
    queues: Vec<Vec<(usize, i64)>>,
}

impl<'a, 'b> Tally<'a, 'b> {
    pub fn new(bins: &'a Bins<'b>) -> Self {
        Tally { bins, private: Vec::new(), queues: Vec::new() }
    }

    pub fn add(&mut self, places: &[i64], weights: &[i64]) {
        let bins = self.bins;
        match bins.method {
            Method::Direct => isofold_simd::scatter(places, weights, &mut lock(&bins.shards[0])),
            Method::Private => {
                self.private.resize(bins.len, 0);
                isofold_simd::scatter(places, weights, &mut self.private);
            }
            Method::Queued(most) => {
                self.queues.resize_with(bins.shards.len(), || Vec::with_capacity(most));
                for (&place, &weight) in places.iter().zip(weights).filter(|(place, _)| **place >= 0) {
                    let shard = place as usize >> bins.shift;
                    let queue = &mut self.queues[shard];
                    queue.push((place as usize - (shard << bins.shift), weight));
                    if queue.len() == most {
                        empty(queue, &mut lock(&bins.shards[shard]));
                    }
                }
            }
        }
    }

    /// Adds all that is left.
    pub fn flush(mut self) {
        for (own, shard) in self.private.chunks(1 << self.bins.shift).zip(&self.bins.shards) {
            lock(shard).iter_mut().zip(own).for_each(|(bin, &more)| *bin = bin.wrapping_add(more));
        }
        for (queue, shard) in self.queues.iter_mut().zip(&self.bins.shards) {
            empty(queue, &mut lock(shard));
        }
    }
}

fn empty(queue: &mut Vec<(usize, i64)>, shard: &mut [i64]) {
    for (place, weight) in queue.drain(..) {
        shard[place] = shard[place].wrapping_add(weight);
    }
}
