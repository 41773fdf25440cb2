use cphy_control::{Manoeuvre, Quadrotor};
use serde::{Deserialize, Serialize};

use crate::{Demonstration, Error, RewardWeights};

/// The settings of a [`RewardMonitor`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RewardMonitorSettings {
    /// How many standard deviations the threshold lies above the normal flights, on a logarithmic
    /// scale. Default 2.
    pub deviations: f64,
    /// The threshold is at least this many times the highest normal score. Default 1.5.
    pub margin: f64,
    /// The roll or pitch, in radians, past which the hover model fails. Default 15°, where the
    /// sine is 1% off.
    pub small_angle_rad: f64,
    /// The share of samples that may pass the small angle, as in a start from rest. Default 0.02.
    pub tolerated_share: f64,
}

impl Default for RewardMonitorSettings {
    fn default() -> Self {
        Self {
            deviations: 2.0,
            margin: 1.5,
            small_angle_rad: 15f64.to_radians(),
            tolerated_share: 0.02,
        }
    }
}

/// Whether a flight is like the normal ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Its reward is under the threshold and its angles are small.
    Normal,
    /// Its reward is over the threshold, or its angles are too often large.
    Anomalous,
}

/// The reward of a flight and the verdict on it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlightScore {
    /// The verdict.
    pub verdict: Verdict,
    /// The mean of the reward ξ (Table 8).
    pub mean_reward: f64,
    /// The mean reward above which a flight is anomalous.
    pub threshold: f64,
    /// The largest roll or pitch, in radians.
    pub peak_tilt: f64,
    /// The share of samples with a roll or pitch past the small angle.
    pub large_angle_share: f64,
    /// Whether that share is tolerated.
    pub small_angles: bool,
}

/// Scores flights by their mean reward, against a threshold fitted on normal flights.
///
/// A flight's first two inputs are its roll and pitch, as in the hover model. With serde a
/// monitor is saved under a format version, and checked when it is read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "SavedMonitor", try_from = "SavedMonitor")]
pub struct RewardMonitor {
    weights: RewardWeights,
    threshold: f64,
    settings: RewardMonitorSettings,
}

impl RewardMonitor {
    /// Fits the threshold: an upper prediction bound of a log-normal distribution of the mean
    /// rewards of the `normal` flights, and no less than the margin above the highest.
    ///
    /// # Errors
    /// Those of [`with_threshold`](Self::with_threshold) and [`RewardWeights::rewards`], and
    /// [`Error::Invalid`] if no flight has a reward above zero.
    pub fn fit(
        weights: RewardWeights,
        normal: &[Demonstration],
        settings: &RewardMonitorSettings,
    ) -> Result<Self, Error> {
        let unfitted = Self::with_threshold(weights, 1.0, settings)?;
        let means = normal
            .iter()
            .map(|flight| unfitted.weights.mean_reward(flight))
            .collect::<Result<Vec<_>, _>>()?;
        let logs: Vec<f64> =
            means.iter().filter(|&&mean| mean > 0.0).map(|mean| mean.ln()).collect();
        let highest = logs.iter().copied().reduce(f64::max);
        let highest = highest
            .ok_or(cphy_core::Error::Empty { what: "normal flights with a reward above zero" })?;
        let count = logs.len() as f64;
        let centre = logs.iter().sum::<f64>() / count;
        let variance =
            logs.iter().map(|log| (log - centre).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        let bound = centre + settings.deviations * (variance * (1.0 + 1.0 / count)).sqrt();
        Self::with_threshold(
            unfitted.weights,
            bound.exp().max(settings.margin * highest.exp()),
            settings,
        )
    }

    /// Fits the threshold on simulations of the paper's four normal manoeuvres, flown by `drone`
    /// under the regulator of `weights`. Real normal flights, through [`fit`](Self::fit), are better.
    ///
    /// # Errors
    /// Those of [`fit`](Self::fit), [`RewardWeights::regulator`] and [`Manoeuvre::fly`].
    pub fn simulated(
        drone: &Quadrotor,
        weights: RewardWeights,
        settings: &RewardMonitorSettings,
    ) -> Result<Self, Error> {
        let gain = weights.regulator(&drone.hover_model()?)?.gain;
        let fly =
            |manoeuvre: Manoeuvre| Demonstration::from_simulation(&manoeuvre.fly(drone, &gain)?);
        let normal: Vec<_> = Manoeuvre::NORMAL.into_iter().map(fly).collect::<Result<_, _>>()?;
        Self::fit(weights, &normal, settings)
    }

    /// A monitor whose threshold is already known.
    ///
    /// # Errors
    /// [`Error::Control`] unless the weights are symmetric and semi-definite, and
    /// [`Error::Invalid`] for a bad threshold or setting, or fewer than two inputs.
    pub fn with_threshold(
        weights: RewardWeights,
        threshold: f64,
        settings: &RewardMonitorSettings,
    ) -> Result<Self, Error> {
        use cphy_core::Error as Range;
        let RewardMonitorSettings { deviations, margin, small_angle_rad, tolerated_share } =
            *settings;
        weights.cost()?.check_semidefinite()?;
        let inputs = weights.r.nrows();
        Range::check(
            "the number of inputs",
            inputs as f64,
            inputs >= 2,
            "at least two: roll and pitch",
        )?;
        Range::check_not_negative("the number of deviations", deviations)?;
        Range::check("the margin", margin, margin >= 1.0, "finite and at least one")?;
        Range::check_positive("the small angle", small_angle_rad)?;
        Range::check_share("the tolerated share", tolerated_share)?;
        Ok(Self {
            weights,
            threshold: Range::check_positive("the threshold", threshold)?,
            settings: *settings,
        })
    }

    /// The mean reward above which a flight is anomalous.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// Scores `flight`.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the flight has the sizes of the weights.
    pub fn score(&self, flight: &Demonstration) -> Result<FlightScore, Error> {
        let mean_reward = self.weights.mean_reward(flight)?;
        let (mut peak_tilt, mut large) = (0.0, 0);
        for input in flight.inputs().as_slice().chunks_exact(flight.inputs().nrows()) {
            // Nothing is NaN, so comparing is enough, and quicker than `max`.
            let larger = |a: f64, b: f64| if a > b { a } else { b };
            let tilt = larger(input[0].abs(), input[1].abs());
            peak_tilt = larger(peak_tilt, tilt);
            large += usize::from(tilt > self.settings.small_angle_rad);
        }
        let large_angle_share = large as f64 / flight.samples() as f64;
        let small_angles = large_angle_share <= self.settings.tolerated_share;
        Ok(FlightScore {
            verdict: if small_angles && mean_reward <= self.threshold {
                Verdict::Normal
            } else {
                Verdict::Anomalous
            },
            mean_reward,
            threshold: self.threshold,
            peak_tilt,
            large_angle_share,
            small_angles,
        })
    }
}

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct SavedMonitor {
    format_version: u32,
    weights: RewardWeights,
    threshold: f64,
    settings: RewardMonitorSettings,
}

impl From<RewardMonitor> for SavedMonitor {
    fn from(RewardMonitor { weights, threshold, settings }: RewardMonitor) -> Self {
        Self { format_version: FORMAT_VERSION, weights, threshold, settings }
    }
}

impl TryFrom<SavedMonitor> for RewardMonitor {
    type Error = Error;

    fn try_from(saved: SavedMonitor) -> Result<Self, Error> {
        let found = saved.format_version;
        if found > FORMAT_VERSION {
            return Err(Error::NewerFormat { found, supported: FORMAT_VERSION });
        }
        Self::with_threshold(saved.weights, saved.threshold, &saved.settings)
    }
}
