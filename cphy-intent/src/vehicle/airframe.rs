//! Multirotor or fixed wing, from the track alone.

mod bands;
mod motion;
mod views;

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use cphy_core::Trajectory;
use cphy_nn::{ModelFile, Observer, TrainSettings, Weights};
use serde::{Deserialize, Serialize};

use super::network::{Network, Row, Scaling};
use crate::{Airframe, Error};

const KIND: &str = "airframe";
const UNITS: usize = 48;
/// In the order of the network's outputs.
const AIRFRAMES: [Airframe; 2] = [Airframe::Multirotor, Airframe::FixedWing];

/// A flight whose airframe is known.
#[derive(Debug, Clone)]
pub struct AirframeFlight {
    /// Where it flew.
    pub trajectory: Trajectory,
    /// What flew it.
    pub airframe: Airframe,
    /// Its site or recording campaign. A source with n flights of an airframe gets a share of the
    /// training in proportion to √n, so that a large one does not drown the others.
    pub source: String,
}

/// How [`AirframeModel::fit`] trains. The defaults are the embedded model's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AirframeSettings {
    /// How many flights of each airframe are drawn, from 10 to 100,000. Each gives four examples:
    /// parts of it, through different sensors. Default 4,000.
    pub draws: usize,
    /// The share of them that are generated missions. An airframe with no flights gets only
    /// those. Default 0.5.
    pub simulated_share: f64,
    /// The training loop's settings. Its seed also fixes the draws and the first weights.
    pub training: TrainSettings,
}

impl Default for AirframeSettings {
    fn default() -> Self {
        let training = TrainSettings {
            epochs: 12,
            patience: 12,
            learning_rate: 4e-3,
            weight_decay: 0.1,
            ..TrainSettings::default()
        };
        Self { draws: 4000, simulated_share: 0.5, training }
    }
}

/// What flew a track. It displays as `fixed wing (97%)`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AirframeEstimate {
    /// The likelier airframe.
    pub airframe: Airframe,
    /// Its probability, from 0.5 to 1, if both were equally likely beforehand.
    pub probability: f64,
}

impl fmt::Display for AirframeEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.airframe {
            Airframe::Multirotor => "multirotor",
            Airframe::FixedWing => "fixed wing",
        };
        write!(f, "{name} ({:.0}%)", 100.0 * self.probability)
    }
}

/// Tells a multirotor from a fixed wing by how a track speeds up, turns and climbs.
///
/// It reads no heading, position or absolute height, and resamples every track to 1 Hz. An
/// aircraft that takes off vertically and cruises on its wing counts as a fixed wing.
#[derive(Debug, Clone)]
pub struct AirframeModel {
    scaling: Scaling,
    network: Network,
}

impl AirframeModel {
    /// The model that ships with this crate.
    pub fn embedded() -> &'static Self {
        static MODEL: LazyLock<AirframeModel> = LazyLock::new(|| {
            AirframeModel::from_bytes(include_bytes!("../../models/airframe.safetensors"))
                .expect("a test loads it")
        });
        &MODEL
    }

    /// Trains on `flights`, which may be empty, and on generated missions. Flights too short to
    /// judge are left out.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a bad setting, [`Error::TooLong`], and those of [`cphy_nn::train`].
    pub fn fit(
        flights: &[AirframeFlight],
        settings: &AirframeSettings,
        observer: Observer,
    ) -> Result<Self, Error> {
        let AirframeSettings { draws, simulated_share: share, ref training } = *settings;
        let enough = (10..=100_000).contains(&draws);
        cphy_core::Error::check("draws", draws as f64, enough, "from 10 to 100,000")?;
        cphy_core::Error::check_share("simulated_share", share)?;

        let examples = views::examples(flights, settings)?;
        let scaling = Scaling::fit(examples.iter().map(|(row, _)| &row[..]), motion::FIGURES);
        let rows =
            examples.iter().map(|(row, class)| Row { values: scaling.apply(row), class: *class });
        let network = untrained(training.seed).fit(&Vec::from_iter(rows), training, observer)?;
        Ok(Self { scaling, network })
    }

    /// What flew `track`, judged on the whole of it. Time on the ground counts for little.
    ///
    /// # Errors
    /// [`Error::TooShort`] without 8 s free of gaps, [`Error::TooLong`] past a week of samples,
    /// and [`Error::Overflow`].
    pub fn classify(&self, track: &Trajectory) -> Result<AirframeEstimate, Error> {
        let probabilities =
            self.network.probabilities(&self.scaling.apply(&motion::read(track)?))?;
        let class = usize::from(probabilities[1] > probabilities[0]);
        Ok(AirframeEstimate { airframe: AIRFRAMES[class], probability: probabilities[class] })
    }

    /// Writes the model file. A failure leaves an earlier file whole.
    ///
    /// # Errors
    /// [`Error::Network`] if it cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let file = ModelFile { description: &self.scaling, weights: Weights::of(&self.network) };
        Ok(file.save(KIND, path.as_ref())?)
    }

    /// Reads a model file.
    ///
    /// # Errors
    /// [`Error::Network`] for a file that is missing, cut, damaged, newer or of another kind, and
    /// [`Error::Invalid`] for one whose scaling is out of range.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(ModelFile::load(KIND, path.as_ref())?)
    }

    /// Reads a model file that is in memory.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::from_file(ModelFile::from_bytes(KIND, bytes)?)
    }

    fn from_file(file: ModelFile<Scaling>) -> Result<Self, Error> {
        file.description.check(motion::FIGURES)?;
        Ok(Self { scaling: file.description, network: file.weights.apply(untrained(0))? })
    }
}

fn untrained(seed: u64) -> Network {
    Network::dense(motion::FIGURES, UNITS, AIRFRAMES.len(), seed)
}
