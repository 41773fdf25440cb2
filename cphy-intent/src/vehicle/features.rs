//! Which features enough logs have, and which subsets of them to try.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::random::Random;

/// How many logs hold each topic and each feature.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// How many logs there are.
    pub logs: usize,
    /// By the part of a feature's name before its first dot.
    pub topics: BTreeMap<String, usize>,
    /// By the feature's whole name.
    pub features: BTreeMap<String, usize>,
}

impl Coverage {
    /// Counts the feature names of each log, which may come from
    /// [`VehicleLog::features`](super::VehicleLog::features) or from a listing of a file's fields.
    pub fn new<Names>(logs: impl IntoIterator<Item = Names>) -> Self
    where
        Names: IntoIterator<Item: Into<String>>,
    {
        let mut coverage = Self::default();
        for names in logs {
            let names: BTreeSet<String> = names.into_iter().map(Into::into).collect();
            let topics = names.iter().filter_map(|name| name.split('.').next().map(String::from));
            let topics: BTreeSet<String> = topics.collect();
            for (counts, names) in [(&mut coverage.topics, topics), (&mut coverage.features, names)]
            {
                names.into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
            }
            coverage.logs += 1;
        }
        coverage
    }

    /// The features that at least `share` of the logs hold, in alphabetical order. Their topics
    /// are then that common too.
    pub fn common(&self, share: f64) -> impl Iterator<Item = &str> {
        let is_common = move |count: usize| count as f64 / self.logs as f64 >= share;
        self.features.iter().filter(move |(_, count)| is_common(**count)).map(|(name, _)| &**name)
    }
}

/// Which features a model reads.
///
/// The *candidates* are the common features that are neither excluded nor in the base. Without a
/// search the model reads the base, or all candidates if the base is empty. A search tries the
/// base with some candidates added at random, and keeps the best subset.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FeatureSettings {
    /// Features that are read however few logs have them. Default none.
    pub base: Vec<String>,
    /// The share of the logs that makes a feature common. Default 0.6.
    pub min_coverage: f64,
    /// A feature whose name holds one of these is no candidate. Default: words for clocks,
    /// identifiers and receiver status, and `_type`, which would give the label away.
    pub excluded: Vec<String>,
    /// How many subsets to try, at most 1,000. Default 0, which is no search.
    pub subsets: usize,
    /// How many candidates each subset adds to the base. Default 3.
    pub added: usize,
}

impl Default for FeatureSettings {
    fn default() -> Self {
        let excluded = ["timestamp", "time_utc", "_id", "_type", "satellites", "jamming"];
        let excluded = excluded.map(String::from).into();
        Self { base: Vec::new(), min_coverage: 0.6, excluded, subsets: 0, added: 3 }
    }
}

impl FeatureSettings {
    /// The sets of features to choose among: one without a search, and otherwise those that
    /// `seed` draws, less repeats.
    ///
    /// # Errors
    /// [`Error::UnknownFeature`] for a base feature that no log has, and [`Error::Invalid`] for a
    /// bad setting or if no feature is left.
    pub fn choices(&self, coverage: &Coverage, seed: u64) -> Result<Vec<Vec<String>>, Error> {
        if let Some(name) = self.base.iter().find(|name| !coverage.features.contains_key(*name)) {
            return Err(Error::UnknownFeature { name: name.clone() });
        }
        self.draw(coverage, seed)
    }

    /// The same, but a base feature may be absent, as a rare one can be from a training fold.
    pub(super) fn draw(&self, coverage: &Coverage, seed: u64) -> Result<Vec<Vec<String>>, Error> {
        let Self { min_coverage: share, subsets, added, .. } = *self;

        cphy_core::Error::check_share("min_coverage", share)?;
        cphy_core::Error::check("subsets", subsets as f64, subsets <= 1000, "at most 1,000")?;

        let candidates: Vec<&str> = (coverage.common(share))
            .filter(|name| !self.excluded.iter().any(|word| name.contains(word)))
            .filter(|name| !self.base.iter().any(|base| base == name))
            .collect();
        let added = match (subsets, self.base.is_empty()) {
            (0, true) => candidates.len(),
            (0, false) => 0,
            _ => added.min(candidates.len()),
        };
        if self.base.len() + added == 0 {
            return Err(cphy_core::Error::Empty { what: "features that enough logs share" }.into());
        }
        let random = &mut Random::new(seed, 0);
        let choices = (0..subsets.max(1)).map(|_| {
            let drawn = candidates.sample(&mut random.0, added).map(|name| name.to_string());
            Vec::from_iter(BTreeSet::from_iter(drawn.chain(self.base.iter().cloned())))
        });
        Ok(BTreeSet::from_iter(choices).into_iter().collect())
    }
}

/// How one subset did in a search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SubsetScore {
    /// The subset.
    pub features: Vec<String>,
    /// On a third of the training logs, for a model of the rest. The best is flattered by having
    /// been picked: judge the search by [`cross_validate`](super::cross_validate).
    pub macro_f1: f64,
}
