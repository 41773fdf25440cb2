use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::{MAX_MODES, PerMode, check_distribution};
use crate::error::check_count;
use crate::filter::{check_measurement, corrected, innovation};
use crate::linalg::corner;
use crate::{Error, Gaussian, PositionSensor, SensorModel, Vector};

/// A mode's belief, which starts with position and velocity.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a box would allocate in every step")]
pub(super) enum Belief {
    Six(Gaussian<6>),
    Seven(Gaussian<7>),
    Nine(Gaussian<9>),
}

/// Evaluates `$body` with `$state` bound to the Gaussian within `$belief`, whatever its size.
macro_rules! any_size {
    ($belief:expr, $state:ident => $body:expr) => {
        match $belief {
            Belief::Six($state) => $body,
            Belief::Seven($state) => $body,
            Belief::Nine($state) => $body,
        }
    };
}

/// The same for two beliefs of one mode.
macro_rules! any_pair {
    ($first:expr, $second:expr, ($a:ident, $b:ident) => $body:expr) => {
        match ($first, $second) {
            (Belief::Six($a), Belief::Six($b)) => $body,
            (Belief::Seven($a), Belief::Seven($b)) => $body,
            (Belief::Nine($a), Belief::Nine($b)) => $body,
            _ => unreachable!("both beliefs come from one mode"),
        }
    };
}

impl Belief {
    #[inline(always)]
    pub(super) fn marginal<const K: usize>(&self) -> Gaussian<K> {
        any_size!(self, state => state.marginal())
    }

    pub(super) fn size(&self) -> usize {
        any_size!(self, state => state.mean.len())
    }

    /// Position and velocity `offset_s` later, along a straight line.
    #[inline(always)]
    fn mean_after(&self, offset_s: f64) -> Vector<6> {
        let mut mean = self.marginal::<6>().mean;
        (0..3).for_each(|axis| mean[axis] += offset_s * mean[axis + 3]);
        mean
    }

    /// Becomes `other`, of the same size, without copying the room left for a larger one.
    #[inline(always)]
    pub(super) fn copy_from(&mut self, other: &Self) {
        any_pair!(self, other, (a, b) => *a = *b);
    }

    /// Mixes in `other`, of the same size, with the weight `share`.
    fn blend(&mut self, other: &Self, share: f64) {
        any_pair!(self, other, (a, b) => {
            *a = Gaussian::mixture(&[1.0 - share, share], |part| if part == 0 { *a } else { *b });
        });
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct ModeState {
    pub(super) probability: f64,
    pub(super) belief: Belief,
}

/// One target's belief and probability for each mode of an [`Imm`](crate::Imm).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct ImmState {
    pub(super) modes: Vec<ModeState>,
}

#[derive(Deserialize)]
struct Unchecked {
    modes: Vec<ModeState>,
}

impl TryFrom<Unchecked> for ImmState {
    type Error = Error;

    fn try_from(Unchecked { modes }: Unchecked) -> Result<Self, Error> {
        check_count("modes", modes.len(), MAX_MODES)?;
        check_distribution(modes.iter().map(|mode| mode.probability))?;
        Ok(Self { modes })
    }
}

impl ImmState {
    /// Position and velocity over all modes.
    pub fn estimate(&self) -> Gaussian<6> {
        if let [only] = self.modes.as_slice() {
            return only.belief.marginal();
        }
        let weights: PerMode<f64> = self.probabilities().collect();
        Gaussian::mixture(
            &weights,
            #[inline(always)]
            |mode| self.modes[mode].belief.marginal(),
        )
    }

    /// The probability of each mode, in the order of the settings.
    pub fn probabilities(&self) -> impl Iterator<Item = f64> {
        self.modes.iter().map(|mode| mode.probability)
    }

    /// Corrects each mode with a measurement, as [`Kalman`](crate::Kalman) does, and weighs the modes by how well
    /// they predicted it. Returns the measurement's log-likelihood. The weighing is done in
    /// logarithms, so a wild measurement cannot make it underflow.
    ///
    /// # Errors
    /// Those of [`Filter::update`](crate::Filter::update). The state is then as it was.
    pub fn update<const K: usize, const M: usize>(
        &mut self,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
    ) -> Result<f64, Error> {
        check_measurement(measurement)?;
        let (mut innovations, mut weights) = (PerMode::new(), PerMode::new());
        for mode in &self.modes {
            let (innovation, jacobian) = innovation(&mode.belief.marginal(), sensor, measurement)?;
            weights.push(mode.probability.ln() + innovation.log_likelihood());
            innovations.push((innovation, jacobian));
            if !innovation.nis().is_finite() {
                return Err(Error::NotFinite { what: "likelihood" });
            }
        }
        let best = weights.iter().copied().fold(f64::MIN, f64::max);
        weights.iter_mut().for_each(|weight| *weight = (*weight - best).exp());
        let total: f64 = weights.iter().sum();
        // A finite NIS bounds the correction, so nothing can fail from here on.
        for ((mode, weight), (innovation, jacobian)) in
            self.modes.iter_mut().zip(weights).zip(&innovations)
        {
            mode.probability = weight / total;
            any_size!(&mut mode.belief, state => *state = corrected(state, sensor, innovation, jacobian));
        }
        Ok(best + total.ln())
    }

    /// [`update`](Self::update) with a position and its covariance, such as
    /// [`Radar::locate`](crate::Radar::locate) gives. Unlike a linearised radar, this stays sound
    /// when the target passes close to the sensor.
    ///
    /// # Errors
    /// Those of [`Filter::update`](crate::Filter::update).
    pub fn update_position(&mut self, position: &Gaussian<3>) -> Result<f64, Error> {
        self.update(&PositionSensor::with_covariance(position.covariance)?, &position.mean)
    }

    /// The density of a measurement made a moment later, by `offset_s`, over the modes whose NIS
    /// is within `gate`.
    #[inline]
    pub(crate) fn likelihood<const K: usize, const M: usize>(
        &self,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
        offset_s: f64,
        gate: f64,
    ) -> f64 {
        let mut likelihood = 0.0;
        for mode in &self.modes {
            let mean = corner(&mode.belief.mean_after(offset_s));
            let state = Gaussian { mean, ..mode.belief.marginal() };
            let Ok((innovation, _)) = innovation(&state, sensor, measurement) else { continue };
            let nis = innovation.nis();
            if nis <= gate {
                let peak = innovation.factors.inverse_volume() / TAU.sqrt().powi(M as i32);
                likelihood += mode.probability * peak * (-0.5 * nis).exp();
            }
        }
        likelihood
    }

    /// Becomes `other`, a state of the same filter, without allocating.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.copy_modes(&other.modes);
    }

    #[inline]
    pub(super) fn copy_modes(&mut self, modes: &[ModeState]) {
        for (mode, other) in self.modes.iter_mut().zip(modes) {
            mode.probability = other.probability;
            mode.belief.copy_from(&other.belief);
        }
    }

    /// Moves the means along their velocities, which serves for a moment either way.
    pub(crate) fn drift(&mut self, offset_s: f64) {
        if offset_s != 0.0 {
            for mode in &mut self.modes {
                let mean = mode.belief.mean_after(offset_s);
                any_size!(&mut mode.belief, state => state.mean.fixed_rows_mut::<6>(0).copy_from(&mean));
            }
        }
    }

    /// Mixes in `other`, a state of the same filter, with the weight `share`.
    pub(crate) fn blend(&mut self, other: &Self, share: f64) {
        for (mode, other) in self.modes.iter_mut().zip(&other.modes) {
            let added = share * other.probability;
            mode.probability = (1.0 - share) * mode.probability + added;
            if added > 0.0 {
                mode.belief.blend(&other.belief, added / mode.probability);
            }
        }
    }
}
