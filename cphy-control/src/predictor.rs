use cphy_core::{Enu, Sample, Trajectory};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::saved::SavedDmdLqr;
use crate::{Cost, Dmdc, DmdcSettings, Error, Estimator, RiccatiSolution, Rollout, Run};

/// The settings of a [`DmdLqr`].
///
/// The default has an unbiased fit and a tight loop, so that the model's errors barely reach the
/// path. A higher input weight gives gentler inputs and more lag.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DmdLqrSettings {
    /// How the model is fitted. By default with [`Estimator::PastInstruments`].
    pub dmdc: DmdcSettings,
    /// The weight in Q of each position. Default 1.
    pub position_weight: f64,
    /// The weight in Q of each velocity. Default 0.001.
    pub velocity_weight: f64,
    /// The weight in R of each input. Default 1e-7.
    pub input_weight: f64,
}

impl Default for DmdLqrSettings {
    fn default() -> Self {
        let dmdc =
            DmdcSettings { estimator: Estimator::PastInstruments, ..DmdcSettings::default() };
        Self { dmdc, input_weight: 1e-7, ..Self::paper() }
    }
}

impl DmdLqrSettings {
    /// The paper's settings: plain DMDc and an input weight of 0.001. On noisy data the biased model
    /// leaks, and for some draws of the noise this loop is then metres off.
    pub fn paper() -> Self {
        Self {
            dmdc: DmdcSettings::default(),
            position_weight: 1.0,
            velocity_weight: 1e-3,
            input_weight: 1e-3,
        }
    }
}

/// The DMD-LQR predictor (Eq. 13 to 15): a fitted model of a drone, steered along a reference by
/// its own regulator. It turns a path into the states and inputs with which the drone would fly it.
///
/// With serde it is saved under a format version. Its regulator is designed again when it is read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "SavedDmdLqr", try_from = "SavedDmdLqr")]
pub struct DmdLqr {
    pub(crate) model: Dmdc,
    pub(crate) step_s: f64,
    pub(crate) settings: DmdLqrSettings,
    regulator: RiccatiSolution,
}

impl DmdLqr {
    /// Fits the model to `runs` and designs its regulator. The runs' states are
    /// (x, y, z, vx, vy, vz), sampled every `step_s` seconds.
    ///
    /// # Errors
    /// Those of [`Dmdc::fit`] and of [`lqr`](crate::LinearSystem::lqr), and [`Error::Invalid`]
    /// unless there are six states and the step is above zero.
    pub fn fit(runs: &[Run], step_s: f64, settings: &DmdLqrSettings) -> Result<Self, Error> {
        Self::design(Dmdc::fit(runs, &settings.dmdc)?, step_s, settings)
    }

    pub(crate) fn design(
        model: Dmdc,
        step_s: f64,
        settings: &DmdLqrSettings,
    ) -> Result<Self, Error> {
        cphy_core::Error::check_positive("the step", step_s)?;
        cphy_core::Error::check_length("states", 6, model.system.states())?;
        let q = [[settings.position_weight; 3], [settings.velocity_weight; 3]];
        let r = vec![settings.input_weight; model.system.inputs()];
        let regulator = model.system.lqr(&Cost::diagonal(q.as_flattened(), &r)?)?;
        Ok(Self { model, step_s, settings: *settings, regulator })
    }

    /// The fitted model, with what its data left undetermined.
    pub fn model(&self) -> &Dmdc {
        &self.model
    }

    /// The regulator (Eq. 14).
    pub fn regulator(&self) -> &RiccatiSolution {
        &self.regulator
    }

    /// The states and inputs with which the model follows `references` from the state `start`.
    /// `references` has a state in each column, at the step of the fit.
    ///
    /// # Errors
    /// [`Error::Shape`] and [`Error::NonFinite`].
    pub fn follow(&self, start: &[f64; 6], references: &DMatrix<f64>) -> Result<Rollout, Error> {
        self.model.system.track(
            &self.regulator.gain,
            &DVector::from_column_slice(start),
            references,
        )
    }

    /// The path on which the model follows `reference`, such as a forecaster's output, at the step
    /// of the fit. The drone starts at the reference's first sample with `velocity`, in m/s, so put
    /// its last known position first.
    ///
    /// The reference is interpolated linearly and differenced for its velocity. The loop runs
    /// relative to the start, so the result does not depend on the frame's origin.
    ///
    /// # Errors
    /// [`Error::ReferenceGap`], [`Error::NonFinite`], and those of [`Trajectory::resample`].
    pub fn follow_trajectory(
        &self,
        reference: &Trajectory,
        velocity: Enu,
    ) -> Result<Trajectory, Error> {
        if let [before, _, ..] = reference.segments().take(2).collect::<Vec<_>>()[..] {
            return Err(Error::ReferenceGap { time_s: before[before.len() - 1].time_s });
        }
        let path = reference.resample(self.step_s)?;
        let (samples, origin) = (path.samples(), path.first().position);
        let references = DMatrix::from_fn(6, samples.len(), |row, step| {
            let (before, after) = (step.saturating_sub(1), (step + 1).min(samples.len() - 1));
            let span_s = (after - before).max(1) as f64 * self.step_s;
            match row {
                0..3 => samples[step].position[row] - origin[row],
                _ => {
                    (samples[after].position[row - 3] - samples[before].position[row - 3]) / span_s
                }
            }
        });
        let flown =
            self.follow(&[0.0, 0.0, 0.0, velocity.x, velocity.y, velocity.z], &references)?;
        let flown = samples.iter().zip(flown.states.column_iter());
        let flown = flown
            .map(|(sample, state)| Sample::new(sample.time_s, origin + state.fixed_rows::<3>(0)));
        Ok(Trajectory::new(flown.collect())?.with_max_gap(path.max_gap_s())?)
    }
}
