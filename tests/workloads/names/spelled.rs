// SPDX-License-Identifier: MIT
//! Calls a function of each kind that Rust has a spelling for, 20 times.

mod shop {
    pub struct Till(pub u32);

    pub trait Ring {
        fn ring(&self) -> u32;
    }

    impl Till {
        pub fn open(&self) -> u32 {
            let add = |more: u32| self.0 + more;
            add(1)
        }
    }

    impl Ring for Till {
        fn ring(&self) -> u32 {
            self.0
        }
    }

    pub fn weigh<T>(_: T) -> usize {
        std::mem::size_of::<T>()
    }
}

impl Drop for shop::Till {
    fn drop(&mut self) {}
}

fn main() {
    use shop::Ring;

    for turn in 0..20 {
        let till = shop::Till(turn);
        shop::weigh(till.open());
        shop::weigh([till.ring(); 3]);
    }
}
