// Counts words in threads, one of which panics.
use std::collections::BTreeMap;
use std::{panic, thread};

#[inline(never)]
fn count_endings(limit: u32) -> BTreeMap<String, u32> {
    let mut counts = BTreeMap::new();
    for number in 0..limit {
        *counts.entry(format!("{:x}", number * number % 64)).or_insert(0) += 1;
    }
    assert!(limit != 200, "as planned");
    counts
}

fn main() {
    panic::set_hook(Box::new(|_| ()));
    for limit in [100, 200, 300] {
        println!("{:?}", thread::spawn(move || count_endings(limit)).join().ok());
    }
}
