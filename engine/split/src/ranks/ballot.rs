//! What some neighbouring ranks have to say goes in; it is merged with what the next ones say, and sent as words.

use super::{Blame, Fault, Transport};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The words of a message's first frame. Most messages fit it, and so need no second.
const FRAME: usize = 64;

/// Joins the words of some ranks to those of the ranks just before them.
pub(super) type Merge<'a> = &'a mut dyn FnMut(Vec<u64>, &[u64]) -> Result<Vec<u64>, Fault>;

/// The topic of a rank that has no more to do.
pub(super) const LEAVING: &str = "leaving";

pub(super) enum Ballot {
    Words {
        topic: u64,
        words: Vec<u64>,
    },
    /// The lowest rank that has failed, and how many have with that same message.
    Failed {
        rank: usize,
        count: usize,
        fault: Fault,
    },
}

/// A hash that is the same in every process of one build.
pub fn digest(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(super) fn text_words(text: &str) -> Vec<u64> {
    let mut words = vec![0; 1 + text.len().div_ceil(8)];
    words[0] = text.len() as u64;
    bytemuck::cast_slice_mut(&mut words[1..])[..text.len()].copy_from_slice(text.as_bytes());
    words
}

pub(super) fn words_text(words: &[u64]) -> String {
    String::from_utf8_lossy(&bytemuck::cast_slice(&words[1..])[..words[0] as usize]).into()
}

impl Ballot {
    /// `ranks` are the first of this ballot and the first of the later one.
    pub fn merge(self, later: Ballot, ranks: [usize; 2], size: usize, merge: Merge) -> Ballot {
        let for_all = |fault| Ballot::Failed { rank: ranks[0], count: size, fault };
        match (self, later) {
            (Ballot::Failed { rank, count, fault }, Ballot::Failed { count: more, fault: other, .. }) => {
                Ballot::Failed { rank, count: count + if fault == other { more } else { 0 }, fault }
            }
            (failed @ Ballot::Failed { .. }, _) | (_, failed @ Ballot::Failed { .. }) => failed,
            (Ballot::Words { topic, words }, Ballot::Words { topic: other, words: more })
                if topic == other =>
            {
                merge(words, &more).map_or_else(for_all, |words| Ballot::Words { topic, words })
            }
            (Ballot::Words { topic, .. }, Ballot::Words { topic: other, .. }) => {
                let [first, second] = ranks;
                for_all(Fault::input(
                    match [topic, other].iter().position(|&topic| topic == digest(LEAVING)) {
                        Some(which) => format!(
                            "rank {} has ended, while rank {} has more to do",
                            ranks[which],
                            ranks[1 - which]
                        ),
                        None => format!(
                            "rank {first} and rank {second} are in different calls; every rank must make the same ones, in \
                         the same order"
                        ),
                    },
                ))
            }
        }
    }

    /// A fault names its rank, unless it is that of them all.
    pub fn outcome(self, size: usize) -> Result<Vec<u64>, Fault> {
        let (rank, count, Fault { blame, message }) = match self {
            Ballot::Words { words, .. } => return Ok(words),
            Ballot::Failed { rank, count, fault } => (rank, count, fault),
        };
        let message = match count {
            _ if count >= size => message,
            1 => format!("rank {rank}: {message}"),
            _ => format!("rank {rank} and {} more: {message}", count - 1),
        };
        Err(Fault { blame, message })
    }

    pub fn send(&self, transport: &dyn Transport, peers: impl Iterator<Item = usize>) {
        let mut message = match self {
            Ballot::Words { topic, words } => [&[0, 0, *topic], &words[..]].concat(),
            Ballot::Failed { rank, count, fault } => {
                [&[0, *count as u64, *rank as u64, fault.blame as u64], &text_words(&fault.message)[..]]
                    .concat()
            }
        };
        message[0] = message.len() as u64;
        message.resize(message.len().max(FRAME), 0);
        let (frame, rest) = message.split_at(FRAME);
        let parts = peers.flat_map(|peer| [frame, rest].map(|words| (peer, bytemuck::cast_slice(words))));
        transport.exchange(&parts.filter(|(_, bytes)| !bytes.is_empty()).collect::<Vec<_>>(), &mut []);
    }

    pub fn receive(transport: &dyn Transport, peer: usize) -> Ballot {
        let mut message = vec![0u64; FRAME];
        transport.exchange(&[], &mut [(peer, bytemuck::cast_slice_mut(&mut message))]);
        message.resize(message[0] as usize, 0);
        if message.len() > FRAME {
            transport.exchange(&[], &mut [(peer, bytemuck::cast_slice_mut(&mut message[FRAME..]))]);
        }
        match message[1] {
            0 => Ballot::Words { topic: message[2], words: message.split_off(3) },
            count => {
                let blame =
                    [Blame::Input, Blame::Device, Blame::Stopped, Blame::Unsupported][message[3] as usize];
                let fault = Fault { blame, message: words_text(&message[4..]) };
                Ballot::Failed { rank: message[2] as usize, count: count as usize, fault }
            }
        }
    }
}
