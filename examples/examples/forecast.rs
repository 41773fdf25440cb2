//! Follows a simulated drone live, and forecasts it 5 and 20 s ahead.
//!
//! The forecast is kinematic at first. Once the reservoirs have seen a lap they take over, and the
//! error and the interval shrink.

use cphy_core::Enu;
use cphy_reservoir::{Forecaster, ForecasterSettings, TimeSeries};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

fn patrol(time_s: f64) -> Enu {
    Enu::new(80.0 * (0.1 * time_s).sin(), 40.0 * (0.2 * time_s).sin(), 50.0)
}

fn main() -> anyhow::Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut measure = |time_s| patrol(time_s).map(|metres| metres + random.random_range(-1.0..1.0));

    let first = TimeSeries::new(&[0.0], &[measure(0.0).as_slice()])?;
    let mut forecaster = Forecaster::fit(&first, &[5.0, 20.0], &ForecasterSettings::default())?;

    for second in 1..=180 {
        let time_s = f64::from(second);
        forecaster.observe(time_s, measure(time_s).as_slice())?;
        if second % 20 != 0 {
            continue;
        }
        for prediction in forecaster.predictions() {
            let error = Enu::from_column_slice(prediction.values) - patrol(prediction.time_s);
            println!(
                "at {time_s:3} s for {:3} s: off by {:5.1} m, east ± {:5.1} m, reservoirs {:3.0}%",
                prediction.time_s,
                error.norm(),
                prediction.half_widths[0],
                100.0 * prediction.reservoir_share,
            );
        }
    }
    Ok(())
}
