//! Times the echo-state network for `peers.py`.

use cphy_bench_harness::{Result, serve, time};
use cphy_reservoir::{EchoState, EchoStateSettings, Series};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// Fits, and answers with the fitted network's predictions.
    Fit(Case),
    Run(Case),
    /// The weights, so that the peer runs the same network.
    Weights(Case),
}

#[derive(Deserialize)]
struct Case {
    rows: Vec<[f64; 3]>,
    settings: EchoStateSettings,
}

fn main() -> Result<()> {
    serve(|request| {
        let (Request::Fit(case) | Request::Run(case) | Request::Weights(case)) = &request;
        let series = Series::even(1.0, &case.rows)?;
        let fit = || EchoState::fit(&series, &case.settings);
        match request {
            Request::Fit(_) => time(fit).reply(|network| Ok(network?.predict(&series)?)),
            Request::Run(_) => {
                let network = fit()?;
                time(|| network.predict(&series)).reply(|predicted| Ok(predicted?))
            }
            Request::Weights(_) => {
                time(fit).reply(|network| Ok(network?.weights().collect::<Vec<_>>()))
            }
        }
    })
}
