//! The Rust side of the peer benchmarks.
//!
//! A suite's binary is a worker for its `peers.py`: it reads one JSON request a line, and replies
//! with the answer and the time that it took. `peers.py` checks the answer against the peer's.

use std::hint::black_box;
use std::time::{Duration, Instant};

pub use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// These two match `harness.py`, so that both sides are timed alike.
const TURN: Duration = Duration::from_millis(200);
const SHORTEST_BATCH: Duration = Duration::from_millis(1);

/// An answer, the seconds that one computation of it took, and the process's peak memory.
#[derive(Serialize)]
pub struct Timed<Answer = serde_json::Value> {
    answer: Answer,
    seconds: f64,
    peak_bytes: Option<u64>,
}

impl<Answer> Timed<Answer> {
    /// Turns the answer into JSON through `convert`, which is not timed.
    ///
    /// # Errors
    /// Those of `convert`.
    pub fn reply<T: Serialize>(self, convert: impl FnOnce(Answer) -> Result<T>) -> Result<Timed> {
        let answer = serde_json::to_value(convert(self.answer)?)?;
        Ok(Timed { answer, seconds: self.seconds, peak_bytes: self.peak_bytes })
    }
}

/// Repeats `work` for one turn, in batches long enough to time, and keeps the fastest batch's mean.
pub fn time<Answer>(mut work: impl FnMut() -> Answer) -> Timed<Answer> {
    let measures_memory = forget_peak_memory();
    let turn = Instant::now();
    let answer = work();
    let mut seconds = turn.elapsed().as_secs_f64();
    let peak_bytes = peak_memory_bytes().filter(|_| measures_memory);
    let mut repeats = 1_u32;
    while turn.elapsed() < TURN {
        let batch = Instant::now();
        for _ in 0..repeats {
            black_box(work());
        }
        let elapsed = batch.elapsed();
        if elapsed < SHORTEST_BATCH {
            repeats *= 2;
        } else {
            seconds = seconds.min(elapsed.as_secs_f64() / f64::from(repeats));
        }
    }
    Timed { answer, seconds, peak_bytes }
}

/// Resets the peak to the present resident size, as proc(5) describes. Only Linux can.
fn forget_peak_memory() -> bool {
    std::fs::write("/proc/self/clear_refs", "5").is_ok()
}

fn peak_memory_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * peak.split_whitespace().next()?.parse::<u64>().ok()?)
}

/// Answers the requests on standard input until it closes.
///
/// # Errors
/// A request that does not parse, or the first error of `answer`.
pub fn serve<Request: DeserializeOwned>(
    mut answer: impl FnMut(Request) -> Result<Timed>,
) -> Result<()> {
    for line in std::io::stdin().lines() {
        println!("{}", serde_json::to_string(&answer(serde_json::from_str(&line?)?)?)?);
    }
    Ok(())
}
