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

/// An answer and the seconds that one computation of it took.
#[derive(Serialize)]
pub struct Timed<Answer = serde_json::Value> {
    answer: Answer,
    seconds: f64,
}

impl<Answer> Timed<Answer> {
    /// Turns the answer into JSON through `convert`, which is not timed.
    ///
    /// # Errors
    /// Those of `convert`.
    pub fn reply<T: Serialize>(self, convert: impl FnOnce(Answer) -> Result<T>) -> Result<Timed> {
        Ok(Timed { answer: serde_json::to_value(convert(self.answer)?)?, seconds: self.seconds })
    }
}

/// Repeats `work` for one turn, in batches long enough to time, and keeps the fastest batch's mean.
pub fn time<Answer>(mut work: impl FnMut() -> Answer) -> Timed<Answer> {
    let turn = Instant::now();
    let answer = work();
    let mut seconds = turn.elapsed().as_secs_f64();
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
    Timed { answer, seconds }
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
