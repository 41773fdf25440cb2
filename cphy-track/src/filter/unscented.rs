use super::check_measurement;
use crate::error::check_not_negative;
use crate::linalg::{Factors, add_times_transposed, congruence, corner, mirror_lower};
use crate::sensor::residual;
use crate::{Error, Filter, Gaussian, Innovation, Matrix, MotionModel, SensorModel, Vector};

/// The unscented Kalman filter (UKF), for additive noise. It needs no Jacobians.
///
/// Each step draws `2N + 1` points at `x` and `x ± √(N + λ) Lᵢ`, where `L` is the lower Cholesky
/// factor of `P` and `λ = α² (N + κ) - N`. Angles are averaged on the circle. The default,
/// `α = 1, β = 2, κ = 0`, has no negative weight and so keeps `P` positive definite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unscented {
    /// The spread of the points, `α`.
    pub alpha: f64,
    /// The centre's extra weight in covariances, `β`; 2 suits a Gaussian.
    pub beta: f64,
    /// The second scale, `κ`, which must exceed `-N`.
    pub kappa: f64,
}

impl Default for Unscented {
    fn default() -> Self {
        Self { alpha: 1.0, beta: 2.0, kappa: 0.0 }
    }
}

/// A value at the centre, and at the points on either side of it along each of `N` directions.
struct Points<const M: usize, const N: usize> {
    centre: Vector<M>,
    sides: [Matrix<M, N>; 2],
}

impl<const M: usize, const N: usize> Points<M, N> {
    fn map<const L: usize>(&self, f: impl Fn(&Vector<M>) -> Vector<L>) -> Points<L, N> {
        let side = |side: Matrix<M, N>| Matrix::from(side.data.0.map(|x| f(&x.into()).data.0[0]));
        Points { centre: f(&self.centre), sides: self.sides.map(side) }
    }
}

struct Weights {
    side: f64,
    centre_in_covariance: f64,
}

impl Weights {
    /// The weighted mean, taken about the centre so that large coordinates do not cancel.
    fn mean<const M: usize, const N: usize>(&self, points: &Points<M, N>) -> Vector<M> {
        let [plus, minus] = points.map(|point| point - points.centre).sides;
        points.centre + (plus + minus).column_sum() * self.side
    }

    fn circular_mean<const M: usize, const N: usize>(
        &self,
        points: &Points<M, N>,
        angles: [bool; M],
    ) -> Vector<M> {
        let mut mean = self.mean(points);
        for row in (0..M).filter(|&row| angles[row]) {
            let unit =
                self.mean(&points.map(|point| <[f64; 2]>::from(point[row].sin_cos()).into()));
            mean[row] = unit[0].atan2(unit[1]);
        }
        mean
    }

    /// `Σ wᵢ aᵢ bᵢᵀ`.
    fn moment<const A: usize, const B: usize, const N: usize>(
        &self,
        a: &Points<A, N>,
        b: &Points<B, N>,
    ) -> Matrix<A, B> {
        let mut sum = Matrix::zeros();
        add_times_transposed(&mut sum, self.centre_in_covariance, &a.centre, &b.centre);
        for (a, b) in a.sides.iter().zip(&b.sides) {
            add_times_transposed(&mut sum, self.side, a, b);
        }
        sum
    }
}

impl Unscented {
    /// The points, as offsets from the mean.
    fn offsets<const N: usize>(
        &self,
        state: &Gaussian<N>,
    ) -> Result<(Points<N, N>, Weights), Error> {
        let (size, square) = (N as f64, self.alpha * self.alpha);
        let scale = cphy_core::Error::check_positive("α² (N + κ)", square * (size + self.kappa))?;
        let side = Factors::new(&state.covariance, "state covariance")?.cholesky() * scale.sqrt();
        let centre_in_covariance = 1.0 - size / scale + 1.0 - square + self.beta;
        let weights = Weights { side: 0.5 / scale, centre_in_covariance };
        Ok((Points { centre: Vector::zeros(), sides: [side, -side] }, weights))
    }
}

/// Stores `next` if it is usable; negative weights can make it indefinite.
fn commit<const N: usize>(state: &mut Gaussian<N>, mut next: Gaussian<N>) -> Result<(), Error> {
    mirror_lower(&mut next.covariance);
    *state = Gaussian::new(next.mean, next.covariance)?;
    Ok(())
}

impl Filter for Unscented {
    fn predict<const N: usize>(
        &self,
        state: &mut Gaussian<N>,
        motion: &impl MotionModel<N>,
        step_s: f64,
    ) -> Result<(), Error> {
        check_not_negative("the time step", step_s)?;
        let (offsets, weights) = self.offsets(state)?;
        let moved = offsets.map(|offset| motion.advance(&(state.mean + offset), step_s));
        let mean = weights.mean(&moved);
        let spread = moved.map(|point| point - mean);
        let covariance = weights.moment(&spread, &spread) + motion.noise(step_s);
        commit(state, Gaussian { mean, covariance })
    }

    fn update<const N: usize, const K: usize, const M: usize>(
        &self,
        state: &mut Gaussian<N>,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
    ) -> Result<Innovation<M>, Error> {
        const { assert!(K <= N, "the sensor reads more states than there are") };
        check_measurement(measurement)?;
        let angles = angles_of(sensor);
        let (mut offsets, weights) = self.offsets(state)?;
        let seen = offsets.map(|offset| sensor.measure(&corner(&(state.mean + offset))));
        let expected = weights.circular_mean(&seen, angles);
        let spread = seen.map(|point| residual(angles, point, &expected));
        let innovation = Innovation::new(
            residual(angles, measurement, &expected),
            weights.moment(&spread, &spread) + sensor.noise(),
        )?;
        let gain = innovation.factors.divide(&weights.moment(&offsets, &spread));

        // P - G S Gᵀ as a sum of squares, which is Joseph's form for sigma points.
        add_times_transposed(&mut offsets.centre, -1.0, &gain, &spread.centre.transpose());
        for (side, seen) in offsets.sides.iter_mut().zip(&spread.sides) {
            add_times_transposed(side, -1.0, &gain, &seen.transpose());
        }
        let covariance = weights.moment(&offsets, &offsets) + congruence(&gain, &sensor.noise());
        commit(state, Gaussian { mean: state.mean + gain * innovation.residual, covariance })?;
        Ok(innovation)
    }
}

fn angles_of<const K: usize, const M: usize, S: SensorModel<K, M>>(_: &S) -> [bool; M] {
    S::ANGLES
}
