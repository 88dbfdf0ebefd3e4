//! Split equals whole, bit for bit, with the reference interpreters as members.

mod plans;
mod stencils;

use isofold_split::{Crew, Member};

/// Gives each task a thread.
struct Threads;

impl Crew for Threads {
    fn for_each(&self, tasks: usize, work: &(dyn Fn(usize) + Sync)) {
        std::thread::scope(|scope| (0..tasks).for_each(|task| _ = scope.spawn(move || work(task))));
    }
}

/// Remote members with these weights.
fn members(weights: &[usize]) -> Vec<Member> {
    let member = |(number, &weight)| Member { name: format!("m{number}"), weight, remote: true };
    weights.iter().enumerate().map(member).collect()
}
