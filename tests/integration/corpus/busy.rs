// SPDX-License-Identifier: MIT
// Computes in a method for half a second, on a thread that main waits for.
use std::time::{Duration, Instant};

struct Grinder(u64);

impl Grinder {
    #[inline(never)]
    fn grind(&mut self) {
        for i in 0..100_000 {
            unsafe { std::ptr::write_volatile(&mut self.0, i) };
        }
    }
}

fn main() {
    let worker = std::thread::spawn(|| {
        let (mut grinder, began) = (Grinder(0), Instant::now());
        while began.elapsed() < Duration::from_millis(500) {
            grinder.grind();
        }
    });
    worker.join().unwrap();
}
