//! The pool: concurrent and nested callers, panics, and `fork`.

use crate::{best, generate};
use isofold_cpu::Cpu;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// A tuning under which there are this many threads, however few cores.
fn crowd(threads: usize) -> Cpu {
    best(threads).with_tuning(1)
}

#[test]
fn concurrent_and_nested_callers_run_each_task_once() {
    let counts: Vec<AtomicUsize> = (0..35).map(|_| AtomicUsize::new(0)).collect();
    let count = |task: usize| _ = counts[task].fetch_add(1, Ordering::Relaxed);
    let caller =
        || (0..50).for_each(|_| crowd(3).for_each(5, &|i| crowd(4).for_each(7, &|j| count(7 * i + j))));
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(caller)));
    assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) == 200));
}

#[test]
fn one_prepared_plan_serves_concurrent_callers() {
    for seed in 0..10 {
        let case = generate::case(seed);
        let (expected, prepared) = (case.expected(), case.prepare(&crowd(2)));
        let caller = || (0..5).for_each(|_| assert_eq!(case.run(&prepared, &()).unwrap(), expected));
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(caller)));
    }
}

#[test]
fn a_panic_on_any_thread_reaches_the_caller() {
    let caller = thread::current().id();
    for on_caller in [true, false, false] {
        // The barrier puts the two tasks on two threads.
        let both = Barrier::new(2);
        let task = |_| {
            both.wait();
            assert!((thread::current().id() == caller) != on_caller, "on purpose");
        };
        let payload = panic::catch_unwind(AssertUnwindSafe(|| crowd(2).for_each(2, &task))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"on purpose"));
    }
}

#[cfg(target_os = "linux")]
#[test]
#[allow(unsafe_code)]
fn a_child_of_fork_starts_threads_of_its_own() {
    let meet = || {
        let both = Barrier::new(2);
        crowd(2).for_each(2, &|_| _ = both.wait());
    };
    meet();
    let mut status = -1;
    // SAFETY: the child uses only the pool and the allocator, which allow for `fork`, and leaves by `_exit`.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                meet();
                libc::_exit(0);
            }
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    assert_eq!(status, 0);
}
