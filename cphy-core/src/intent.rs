use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::{History, StageError};

/// What a drone seems to be doing.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Intent {
    /// The most likely class, or [`UNKNOWN`](Self::UNKNOWN) if the track is novel.
    pub label: Arc<str>,
    /// Each class and its probability, given that the flight is of one of them. They sum to 1.
    #[serde(serialize_with = "as_map")]
    pub probabilities: Vec<(Arc<str>, f64)>,
    /// How unlike the training flights the track is. Above 1, it is novel.
    pub novelty: f64,
}

impl Intent {
    /// The label of a track that fits no class, or of which too little is known.
    pub const UNKNOWN: &str = "unknown";

    /// The intent whose label follows from `probabilities` and `novelty`.
    pub fn new(probabilities: Vec<(Arc<str>, f64)>, novelty: f64) -> Self {
        let likeliest = most_likely(&probabilities).filter(|_| novelty <= 1.0);
        let label = likeliest.map_or_else(|| Self::UNKNOWN.into(), |(class, _)| class.clone());
        Self { label, probabilities, novelty }
    }

    /// Whether the label is [`UNKNOWN`](Self::UNKNOWN).
    pub fn is_unknown(&self) -> bool {
        &*self.label == Self::UNKNOWN
    }

    /// The most likely class and its probability, even if the track is novel.
    pub fn most_likely(&self) -> Option<(&str, f64)> {
        most_likely(&self.probabilities).map(|(class, probability)| (&**class, *probability))
    }

    /// The probability of `class`; zero if there is no such class.
    pub fn probability(&self, class: &str) -> f64 {
        self.probabilities.iter().find(|(name, _)| &**name == class).map_or(0.0, |found| found.1)
    }
}

/// The first of the likeliest, so that equal probabilities give a stable label.
fn most_likely(probabilities: &[(Arc<str>, f64)]) -> Option<&(Arc<str>, f64)> {
    probabilities.iter().min_by(|a, b| b.1.total_cmp(&a.1))
}

fn as_map<S: Serializer>(pairs: &[(Arc<str>, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(class, probability)| (&**class, probability)))
}

/// The stage that tells what drones are doing.
pub trait IntentClassifier: Send + Sync {
    /// The intent of each track, in order; `None` for one that is too short to judge.
    ///
    /// # Errors
    /// The implementation's own.
    fn classify(&self, tracks: &[&History]) -> Result<Vec<Option<Intent>>, StageError>;
}
