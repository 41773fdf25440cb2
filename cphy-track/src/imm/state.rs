use std::f64::consts::TAU;
use std::mem::offset_of;

use arrayvec::ArrayVec;
use fearless_simd::prelude::*;
use serde::Deserialize;

use super::bank::{Bank, LANES, Lanes, at, in_use, load, mixture, splat};
use super::elementary::exp;
use super::update::Surprise;
use super::{MAX_BANKS, Sizes};
use crate::filter::check_measurement;
use crate::simd::with_simd;
use crate::{Error, Gaussian, PositionSensor, SensorModel, Vector};

/// One target's belief and probability for each mode of an [`Imm`](crate::Imm).
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "super::saved::Saved")]
pub struct ImmState {
    pub(super) banks: Box<[Bank]>,
    pub(super) sizes: Sizes,
}

impl ImmState {
    /// Position and velocity over all modes.
    pub fn estimate(&self) -> Gaussian<6> {
        with_simd!(simd => mixture::<true>(simd, &self.banks, self.sizes.len()))
    }

    /// The mean and the variances of [`estimate`](Self::estimate).
    pub(crate) fn summary(&self) -> (Vector<6>, Vector<6>) {
        with_simd!(simd => {
            let mixed = mixture::<false>(simd, &self.banks, self.sizes.len());
            (mixed.mean, Vector::from(std::array::from_fn(|row| mixed.covariance.data.0[row][row])))
        })
    }

    /// The probability of each mode, in the order of the settings.
    pub fn probabilities(&self) -> impl Iterator<Item = f64> {
        self.banks.iter().flat_map(|bank| bank.probability).take(self.sizes.len())
    }

    /// Corrects each mode with a measurement, as [`Kalman`](crate::Kalman) does, and weighs the
    /// modes by how well they predicted it. Returns the measurement's log-likelihood. The weighing
    /// is done in logarithms, so a wild measurement cannot make it underflow.
    ///
    /// # Errors
    /// Those of [`Filter::update`](crate::Filter::update). The state is then as it was.
    pub fn update<const K: usize, const M: usize>(
        &mut self,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
    ) -> Result<f64, Error> {
        check_measurement(measurement)?;
        let (best, total) = self.update_after(sensor, measurement, 0.0)?;
        Ok(best + total.ln() - 0.5 * M as f64 * TAU.ln())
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

    /// [`update`](Self::update) with a measurement made a moment later, by `offset_s`. Returns the sum
    /// of the modes' weights, as the logarithm of one factor and another factor.
    pub(crate) fn update_after<const K: usize, const M: usize>(
        &mut self,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
        offset_s: f64,
    ) -> Result<(f64, f64), Error> {
        with_simd!(simd => self.update_with(simd, sensor, measurement, offset_s))
    }

    #[inline(always)]
    pub(super) fn update_with<const K: usize, const M: usize>(
        &mut self,
        simd: impl Simd,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
        offset_s: f64,
    ) -> Result<(f64, f64), Error> {
        let mut surprises = ArrayVec::<_, MAX_BANKS>::new();
        let mut weights = [(splat(simd, 0.0), splat(simd, 0.0)); MAX_BANKS];
        let (mut best, mut total) = (f64::MIN, 0.0);
        for (bank, weights) in self.banks.iter().zip(&mut weights) {
            let surprise = Surprise::new(simd, bank, sensor, measurement, offset_s);
            if !surprise.is_definite.all_true() {
                return Err(Error::NotCovariance { what: "innovation covariance" });
            } else if !surprise.nis.is_finite().all_true() {
                return Err(Error::NotFinite { what: "likelihood" });
            }
            *weights = surprise.weights(load(simd, &bank.probability));
            best = best.max(weights.1.reduce_max());
            surprises.push(surprise);
        }
        for (index, (weight, logarithm)) in weights.iter_mut().enumerate().take(self.banks.len()) {
            *weight *= exp(*logarithm - best);
            total += (*weight * in_use(simd, index, self.sizes.len())).reduce_sum();
        }
        // A finite NIS bounds the correction, so nothing can fail from here on.
        for ((bank, surprise), (weight, _)) in self.banks.iter_mut().zip(&surprises).zip(&weights) {
            surprise.correct(bank, offset_s);
            bank.probability = (*weight / total).into();
        }
        Ok((best, total))
    }

    /// The density of a measurement made a moment later, by `offset_s`, over the modes whose NIS
    /// is within `gate`.
    pub(crate) fn likelihood<const K: usize, const M: usize>(
        &self,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
        offset_s: f64,
        gate: f64,
    ) -> f64 {
        let mut sum = 0.0;
        with_simd!(simd => for (index, bank) in self.banks.iter().enumerate() {
            let surprise = Surprise::new(simd, bank, sensor, measurement, offset_s);
            let is_used = in_use(simd, index, self.sizes.len()).simd_gt(0.0);
            let passed = is_used & surprise.is_definite & surprise.nis.simd_le(gate);
            if passed.any_true() {
                let peak = load(simd, &bank.probability) * surprise.inverse_volume();
                sum += passed.select(peak * exp(surprise.nis * -0.5), splat(simd, 0.0)).reduce_sum();
            }
        });
        sum / TAU.sqrt().powi(M as i32)
    }

    /// Becomes `other`, a state of the same filter, without allocating.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.banks.copy_from_slice(&other.banks);
    }

    /// Moves the means along their velocities, which serves for a moment either way.
    pub(crate) fn drift(&mut self, offset_s: f64) {
        for Bank { mean, .. } in &mut self.banks {
            for (axis, lane) in (0..3 * LANES).map(|index| (index / LANES, index % LANES)) {
                mean[axis][lane] += offset_s * mean[axis + 3][lane];
            }
        }
    }

    /// Mixes in `other`, a state of the same filter, with the weight `share`.
    pub(crate) fn blend(&mut self, other: &Self, share: f64) {
        with_simd!(simd => for (bank, other) in self.banks.iter_mut().zip(&other.banks) {
            bank.blend(simd, other, share);
        });
    }

    /// Starts loading the state into the cache. Thousands of states do not fit there, and waiting
    /// for each would take almost as long as filtering it.
    #[inline]
    pub(crate) fn prefetch(&self) {
        self.prefetch_bytes(size_of::<Bank>());
    }

    /// The same for only what [`estimate`](Self::estimate) reads.
    #[inline]
    pub(crate) fn prefetch_estimate(&self) {
        self.prefetch_bytes(offset_of!(Bank, covariance) + size_of::<Lanes>() * at(6, 0));
    }

    #[inline]
    #[allow(unsafe_code, unused_variables, reason = "the standard library has no safe prefetch")]
    fn prefetch_bytes(&self, bytes: usize) {
        #[cfg(target_arch = "x86_64")]
        for offset in (0..bytes).step_by(64) {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            let address = self.banks.as_ptr().cast::<i8>().wrapping_add(offset);
            // SAFETY: every x86-64 has SSE, and a prefetch is a hint that accesses nothing.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
        }
    }
}
