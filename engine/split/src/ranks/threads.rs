//! Ranks that are threads of one process, so that tests need no MPI.
//!
//! It is as strict as MPI may be: a send is not done until it has been received.

use super::Transport;
use crate::lock;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// One rank's end.
pub struct Threads {
    rank: usize,
    size: usize,
    post: Arc<(Mutex<Post>, Condvar)>,
    sent: Arc<AtomicU64>,
}

#[derive(Default)]
struct Post {
    /// By sender and receiver.
    waiting: BTreeMap<(usize, usize), VecDeque<Vec<u8>>>,
    /// The ranks that have ended or panicked.
    gone: Vec<usize>,
}

impl Threads {
    /// An end for each rank, and the count of the bytes that they send each other.
    pub fn new(size: usize) -> (Vec<Threads>, Arc<AtomicU64>) {
        let (post, sent) = (Arc::default(), Arc::<AtomicU64>::default());
        (
            (0..size)
                .map(|rank| Threads { rank, size, post: Arc::clone(&post), sent: sent.clone() })
                .collect(),
            sent,
        )
    }
}

impl Transport for Threads {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn exchange(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]) {
        let (mut post, changed) = (lock(&self.post.0), &self.post.1);
        for &(peer, bytes) in sends {
            self.sent.fetch_add(if peer == self.rank { 0 } else { bytes.len() as u64 }, Relaxed);
            post.waiting.entry((self.rank, peer)).or_default().push_back(bytes.to_vec());
        }
        changed.notify_all();
        let mut pending: Vec<_> = receives.iter_mut().collect();
        loop {
            let before = pending.len();
            pending.retain_mut(|(peer, room)| {
                let message = post.waiting.entry((*peer, self.rank)).or_default().pop_front();
                message.map(|bytes| room.copy_from_slice(&bytes)).is_none()
            });
            if pending.len() < before {
                changed.notify_all();
            }
            let unread =
                sends.iter().map(|send| send.0).filter(|&peer| !post.waiting[&(self.rank, peer)].is_empty());
            let awaited: Vec<usize> = unread.chain(pending.iter().map(|receive| receive.0)).collect();
            if awaited.is_empty() {
                return;
            }
            let gone = awaited.iter().find(|peer| post.gone.contains(peer));
            assert!(gone.is_none(), "rank {} waits for {gone:?}, which has ended", self.rank);
            post = changed.wait(post).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn abandon(&self) {
        lock(&self.post.0).gone.push(self.rank);
        self.post.1.notify_all();
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.abandon();
    }
}
