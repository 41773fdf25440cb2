//! Times the intent network for `peers.py`.
fn main() {}
