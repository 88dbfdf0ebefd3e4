//! The ranks' machines and cores go in; the GPU and the threads that fall to this one come out.

use crate::Device;
use crate::error::Result;
use isofold_drivers::Api;
use isofold_split::{Group, digest};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Seat {
    /// Its number among the ranks of its machine.
    number: usize,
    /// The ranks that may run on just the same cores, itself too.
    sharers: usize,
}

impl Seat {
    pub fn find(group: &Group, node: &str) -> Result<Seat> {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let cores = status.lines().find(|line| line.starts_with("Cpus_allowed:"));
        let all = group.within(|| group.gather("seat", &[digest(node), digest(&cores)]))?;
        Ok(Seat::among(&all, group.rank()))
    }

    /// Each rank has a word for its machine, and one for its cores.
    fn among(all: &[Vec<u64>], rank: usize) -> Seat {
        Seat {
            number: all[..rank].iter().filter(|other| other[0] == all[rank][0]).count(),
            sharers: all.iter().filter(|other| **other == all[rank]).count(),
        }
    }

    pub fn open(&self, name: &str) -> Result<Device> {
        let api = Api::ALL.into_iter().find(|api| name.trim().eq_ignore_ascii_case(&api.to_string()));
        let found = api.and_then(|api| isofold_drivers::list(api).ok()).unwrap_or_default();
        let has_gpu = found.iter().any(|info| info.is_gpu);
        let ids: Vec<String> =
            found.iter().filter(|info| info.is_gpu == has_gpu).map(|info| info.id()).collect();
        let mut device = Device::open(self.number.checked_rem(ids.len()).map_or(name, |turn| &ids[turn]))?;
        device.seat = self.number;
        let threads = device.threads() / self.sharers;
        Ok(device.with_threads(threads))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_counted_on_their_own_machine() {
        // Dealt round two machines; the first binds its ranks to two sockets, and the second does not bind them.
        let all = [[1, 10], [2, 30], [1, 20], [2, 30], [1, 10], [2, 30]].map(Vec::from);
        let seats: Vec<_> =
            (0..6).map(|rank| Seat::among(&all, rank)).map(|seat| (seat.number, seat.sharers)).collect();
        assert_eq!(seats, [(0, 2), (0, 3), (1, 1), (1, 3), (2, 2), (2, 3)]);
    }
}
