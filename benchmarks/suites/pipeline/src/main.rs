//! Times intent, conflicts and the monitor for `peers.py`.

mod conflict;
mod intent;
mod monitor;

use cphy_bench_harness::{Result, serve};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Intent { work: intent::Work },
    Conflict { work: conflict::Work },
    Monitor { fleet: monitor::Fleet, work: monitor::Work },
}

fn main() -> Result<()> {
    // Warming a monitor up takes far longer than a turn, so a case's turns share one.
    let mut warm: Option<(monitor::Fleet, monitor::Running)> = None;
    serve(|request| match request {
        Request::Intent { work } => work.time(),
        Request::Conflict { work } => work.time(),
        Request::Monitor { fleet, work } => match &mut warm {
            Some((old, running)) if *old == fleet => work.time(running),
            stale => {
                let running = monitor::Running::new(&fleet)?;
                work.time(&mut stale.insert((fleet, running)).1)
            }
        },
    })
}
