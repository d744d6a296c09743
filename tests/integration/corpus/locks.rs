// SPDX-License-Identifier: MIT
// locks contended|pool: as the modes of tests/workloads/stall.c, with Rust's own locks.
use std::sync::{mpsc, Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

fn nap(us: u64) {
    thread::sleep(Duration::from_micros(us));
}

fn main() {
    let contended = std::env::args().nth(1).unwrap() == "contended";
    let shared = Arc::new((Mutex::new(0), Condvar::new()));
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
