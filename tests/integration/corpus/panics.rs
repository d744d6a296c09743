// SPDX-License-Identifier: MIT
// Unwinds through its functions, with destructors to run, on two threads. Exits with 3.
use std::collections::BTreeMap;
use std::{panic, process, thread};

struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

#[inline(never)]
fn descend(depth: u32, fail: bool) -> u32 {
    let _noisy = Noisy(depth);
    match (depth, fail) {
        (0, true) => panic!("at the bottom"),
        (0, false) => 1,
        _ => descend(depth - 1, fail) + depth,
    }
}

fn main() {
    panic::set_hook(Box::new(|_| println!("panicked")));
    let mut results = BTreeMap::new();
    for turn in 0..6 {
        results.insert(turn, panic::catch_unwind(|| descend(3, turn % 2 == 1)).ok());
    }
    let failed = thread::spawn(|| descend(2, true)).join().is_err();
    println!("{:?} {}", results, failed);
    process::exit(3);
}
