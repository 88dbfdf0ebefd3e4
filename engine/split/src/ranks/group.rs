//! Each rank's words or failure go in; the same merged words, or the same failure, come out on all of them.
//!
//! There is one collective operation, so a rank that fails need not know what the others are about to do: its
//! failure meets them in whichever merge they come to next.

use super::ballot::{Ballot, LEAVING, Merge, digest, text_words, words_text};
use super::{Fault, Transport};
use crate::lock;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

/// Ranks that work together. Each must make the same calls, in the same order.
pub struct Group {
    transport: Box<dyn Transport>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The thread that is within a piece of shared work.
    worker: Option<ThreadId>,
    /// The failure that every rank has heard of. Nothing more is sent until that work has ended.
    failure: Option<Fault>,
}

/// Ends a piece of shared work, even by a panic.
struct Exit<'a>(&'a Group);

impl Drop for Exit<'_> {
    fn drop(&mut self) {
        *lock(&self.0.state) = State::default();
        if thread::panicking() {
            self.0.transport.abandon();
        }
    }
}

impl Group {
    /// The ranks that a transport joins.
    pub fn new(transport: Box<dyn Transport>) -> Group {
        Group { transport, state: Mutex::default() }
    }

    /// This rank's number.
    pub fn rank(&self) -> usize {
        self.transport.rank()
    }

    /// How many there are.
    pub fn size(&self) -> usize {
        self.transport.size()
    }

    /// Runs work that may use the group. If it fails on any rank, the outermost such call fails on all.
    pub fn within<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        let (thread, mut state) = (thread::current().id(), lock(&self.state));
        let exit = match (state.worker, &state.failure) {
            (Some(other), _) if other != thread => {
                return Err(Fault::input("another thread is using these ranks".into()));
            }
            (_, Some(failure)) => return Err(failure.clone()),
            (Some(_), None) => None,
            (None, None) => {
                self.transport.obstacle().map_or(Ok(()), |obstacle| Err(Fault::input(obstacle)))?;
                state.worker = Some(thread);
                Some(Exit(self))
            }
        };
        drop(state);
        match work() {
            Ok(value) if exit.is_none() => Ok(value),
            outcome => self.agree(outcome),
        }
    }

    /// Waits for every rank, and fails if any has. This and all that follow are for use [`within`](Self::within).
    pub fn agree<T>(&self, outcome: Result<T, Fault>) -> Result<T, Fault> {
        self.poll("agree", outcome.as_ref().map(|_| vec![]).map_err(Fault::clone), &mut |words, _| {
            Ok(words)
        })?;
        outcome
    }

    /// Merges the ranks' words in their order, in a tree. Ranks that name different topics fail.
    pub fn merge(
        &self,
        topic: &str,
        own: Vec<u64>,
        mut merge: impl FnMut(Vec<u64>, &[u64]) -> Result<Vec<u64>, Fault>,
    ) -> Result<Vec<u64>, Fault> {
        self.poll(topic, Ok(own), &mut merge)
    }

    /// Each rank's words.
    pub fn gather(&self, topic: &str, own: &[u64]) -> Result<Vec<Vec<u64>>, Fault> {
        let all = self.merge(topic, [&[own.len() as u64], own].concat(), |mut words, later| {
            words.extend(later);
            Ok(words)
        })?;
        let mut rest = &all[..];
        let next = || {
            let len = *rest.split_off_first()?;
            rest.split_off(..len as usize).map(<[u64]>::to_vec)
        };
        Ok(std::iter::from_fn(next).collect())
    }

    /// The greatest of the ranks' numbers.
    pub fn greatest(&self, topic: &str, own: u64) -> Result<u64, Fault> {
        Ok(self.merge(topic, vec![own], |words, later| Ok(vec![words[0].max(later[0])]))?[0])
    }

    /// Fails unless every rank has these same lines. The failure quotes the first that differs.
    pub fn compare(&self, topic: &str, lines: &[String]) -> Result<(), Fault> {
        let own = [vec![self.rank() as u64], text_words(&lines.join("\0"))].concat();
        let check = |words: Vec<u64>, later: &[u64]| {
            if words[1..] == later[1..] {
                return Ok(words);
            }
            let texts = [&words[..], later].map(|words| words_text(&words[1..]));
            let [ours, theirs] = texts.each_ref().map(|text| text.split('\0').chain(["nothing more"]));
            let (ours, theirs) = ours.zip(theirs).find(|(ours, theirs)| ours != theirs).unwrap_or_default();
            let (first, second) = (words[0], later[0]);
            Err(Fault::input(format!(
                "the ranks disagree: rank {first} has {ours}, but rank {second} has {theirs}"
            )))
        };
        self.merge(topic, own, check).map(drop)
    }

    /// Waits until every rank has come to leave. Until then, whatever the others try fails.
    pub fn leave(&self) {
        if thread::panicking() {
            return self.transport.abandon();
        }
        while self.transport.obstacle().is_none()
            && self.poll(LEAVING, Ok(vec![]), &mut |words, _| Ok(words)).is_err()
        {
            lock(&self.state).failure = None;
        }
    }

    /// Messages between pairs of ranks. Every rank must get here, so nothing may fail since they last agreed.
    pub(crate) fn exchange(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]) {
        self.transport.exchange(sends, receives);
    }

    /// Up a binomial tree to rank 0, and down again. A rank's subtree is the run of ranks that it starts.
    fn poll(&self, topic: &str, own: Result<Vec<u64>, Fault>, merge: Merge) -> Result<Vec<u64>, Fault> {
        lock(&self.state).failure.clone().map_or(Ok(()), Err)?;
        let (transport, rank, size) = (&*self.transport, self.rank(), self.size());
        let mut ballot = match own {
            Ok(words) => Ballot::Words { topic: digest(topic), words },
            Err(fault) => Ballot::Failed { rank, count: 1, fault },
        };
        let steps = (0..rank.trailing_zeros()).map(|level| rank + (1 << level));
        let children: Vec<usize> = steps.take_while(|&child| child < size).collect();
        for &child in &children {
            ballot = ballot.merge(Ballot::receive(transport, child), [rank, child], size, merge);
        }
        if rank > 0 {
            let parent = rank & (rank - 1);
            ballot.send(transport, [parent].into_iter());
            ballot = Ballot::receive(transport, parent);
        }
        ballot.send(transport, children.into_iter().rev());
        ballot.outcome(size).inspect_err(|failure| lock(&self.state).failure = Some(failure.clone()))
    }
}
