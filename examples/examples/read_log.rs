//! Reads a flight log of any format, and says what is in it.
//!
//! `cargo run --release -p cphy-examples --example read_log -- FILE...`

use anyhow::{Context, Result, ensure};

fn main() -> Result<()> {
    ensure!(std::env::args_os().len() > 1, "name one or more flight logs");
    for path in std::env::args_os().skip(1) {
        let log = cphy_io::read_flights(&path).with_context(|| format!("{path:?}"))?;
        for flight in &log.flights {
            println!("{}", flight.summary());
            match flight.flown_track() {
                Ok(track) => println!("  ends at {:.2?} m", track.last().position.as_slice()),
                Err(reason) => println!("  {reason}"),
            }
            for (channel, signal) in flight.telemetry.iter() {
                let mean = signal.values().iter().sum::<f64>() / signal.values().len() as f64;
                println!("  {channel:?}: mean {mean:.3}");
            }
        }
        for warning in &log.warnings {
            eprintln!("warning: {warning}");
        }
    }
    Ok(())
}
