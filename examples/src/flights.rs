use anyhow::Result;
use cphy_intent::LabelledFlight;

use crate::flight_manifest;

/// The labelled flights of the outside data, each with its fold.
#[derive(Debug, Clone)]
pub struct Folds(Vec<(usize, LabelledFlight)>);

impl Folds {
    /// The class that is only for testing novelty.
    pub const OTHER: &str = "other";

    /// Reads every flight in the manifest.
    ///
    /// # Errors
    /// If a file cannot be read.
    pub fn read() -> Result<Self> {
        let mut flights = Vec::new();
        for row in flight_manifest()? {
            flights.extend(cphy_io::read_flights(&row.file)?.flights.into_iter().map(|flight| {
                let labelled = LabelledFlight {
                    name: row.file.display().to_string(),
                    trajectory: flight.trajectory,
                    class: row.intent.clone(),
                    group: row.group.clone(),
                    source: row.source.clone(),
                };
                (row.fold, labelled)
            }));
        }
        Ok(Self(flights))
    }

    /// The flights that `wanted` selects, given each one's fold.
    pub fn select(&self, wanted: impl Fn(usize, &LabelledFlight) -> bool) -> Vec<LabelledFlight> {
        let chosen = self.0.iter().filter(|(fold, flight)| wanted(*fold, flight));
        chosen.map(|(_, flight)| flight.clone()).collect()
    }

    /// The flights of the four classes to train on, and those that `is_test` keeps for testing.
    pub fn split(
        &self,
        is_test: impl Fn(usize, &LabelledFlight) -> bool,
    ) -> [Vec<LabelledFlight>; 2] {
        [false, true].map(|side| {
            self.select(|fold, flight| flight.class != Self::OTHER && is_test(fold, flight) == side)
        })
    }
}
