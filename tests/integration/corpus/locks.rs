// SPDX-License-Identifier: MIT
// locks contended|pool|deadlock|signalled: as the modes of stall.c and waits.c in tests/workloads,
// with Rust's own locks.
use std::sync::{mpsc, Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

fn nap(us: u64) {
    thread::sleep(Duration::from_micros(us));
}

/// A thread waits for a second: for a mutex that it holds, or on a condition variable that is at 2.
fn wait_once(shared: Arc<(Mutex<i32>, Condvar)>, deadlock: bool) {
    shared.1.notify_one();
    shared.1.notify_one();
    thread::spawn(move || {
        let held = shared.0.lock().unwrap();
        if deadlock {
            drop(shared.0.lock());
        } else {
            drop(shared.1.wait(held));
        }
    });
    nap(1_000_000);
}

fn main() {
    let mode = std::env::args().nth(1).unwrap();
    let contended = mode == "contended";
    let shared = Arc::new((Mutex::new(0), Condvar::new()));
    if mode == "deadlock" || mode == "signalled" {
        return wait_once(shared, mode == "deadlock");
    }
    let (jobs, queue) = mpsc::channel::<()>();

    thread::spawn(move || while queue.recv().is_ok() {});
    for _ in 0..4 {
        let own = Arc::clone(&shared);
        thread::spawn(move || loop {
            let held = own.0.lock().unwrap();
            if contended {
                nap(2000);
                drop(held);
                nap(100);
            } else {
                drop(own.1.wait(held));
            }
        });
    }
    for _ in 0..40 {
        nap(20000);
        jobs.send(()).unwrap();
        shared.1.notify_one();
    }
}
