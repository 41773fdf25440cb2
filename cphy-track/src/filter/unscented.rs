use super::check_measurement;
use crate::linalg::{
    Factors, add_times_transposed, congruence, corner, mirror_lower, times_transposed,
};
use crate::sensor::residual;
use crate::simd::with_simd;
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

/// What a function of `N` states makes of the points. Their covariance is `A Aᵀ + B`.
struct Image<const M: usize, const N: usize> {
    mean: Vector<M>,
    /// `A`, from the differences of opposite points. For a linear function `H` it is `H L`.
    slopes: Matrix<M, N>,
    /// `B`, from their sums and the centre. For a linear function it is zero.
    bending: Matrix<M>,
}

/// The points of one step.
struct Points<const N: usize> {
    centre: Vector<N>,
    /// The lower Cholesky factor `L`.
    root: Matrix<N>,
    /// `N + λ`. A pair of opposite points weighs one over this.
    scale: f64,
    centre_in_covariance: f64,
}

impl<const N: usize> Points<N> {
    #[inline(always)]
    fn new(
        &Unscented { alpha, beta, kappa }: &Unscented,
        state: &Gaussian<N>,
    ) -> Result<Self, Error> {
        let (size, square) = (N as f64, alpha * alpha);
        let scale = cphy_core::Error::check_positive("α² (N + κ)", square * (size + kappa))?;
        let root = Factors::new(&state.covariance, "state covariance")?.cholesky();
        let centre_in_covariance = 1.0 - size / scale + 1.0 - square + beta;
        Ok(Self { centre: state.mean, root, scale, centre_in_covariance })
    }

    /// Their image under `f`, whose `angles` are averaged on the circle.
    #[inline(always)]
    fn image<const M: usize>(
        &self,
        angles: [bool; M],
        f: impl Fn(&Vector<N>) -> Vector<M>,
    ) -> Image<M, N> {
        let (reach, centre) = (self.scale.sqrt(), f(&self.centre));
        let mut pairs = [[centre; 2]; N];
        // The mean is taken about the centre, so that large coordinates do not cancel.
        let mut shift = Vector::<M>::zeros();
        for (pair, column) in pairs.iter_mut().zip(self.root.data.0) {
            let offset = Vector::from(column) * reach;
            *pair = [f(&(self.centre + offset)), f(&(self.centre - offset))];
            shift += (pair[0] - centre) + (pair[1] - centre);
        }
        let mut mean = centre + shift * (0.5 / self.scale);
        for row in (0..M).filter(|&row| angles[row]) {
            let turns =
                pairs.as_flattened().iter().map(|point| (point[row] - centre[row]).sin_cos());
            let (sin, cos) =
                turns.fold((0.0, 0.0), |sum, own| (sum.0 + own.0, sum.1 + own.1 - 1.0));
            mean[row] = centre[row] + sin.atan2(2.0 * self.scale + cos);
        }

        let (mut slopes, mut bends) = (Matrix::<M, N>::zeros(), Matrix::<M, N>::zeros());
        for (column, [plus, minus]) in pairs.iter().enumerate() {
            let (plus, minus) = (residual(angles, plus, &mean), residual(angles, minus, &mean));
            slopes.data.0[column] = ((plus - minus) * (0.5 / reach)).into();
            bends.data.0[column] = ((plus + minus) * (0.5 / reach)).into();
        }
        let (mut bending, centre) =
            (times_transposed(&bends, &bends), residual(angles, &centre, &mean));
        add_times_transposed(&mut bending, self.centre_in_covariance, &centre, &centre);
        Image { mean, slopes, bending }
    }

    /// `next`, if it is usable. It is a sum of squares, unless the centre's weight is negative.
    #[inline(always)]
    fn check(&self, mut next: Gaussian<N>) -> Result<Gaussian<N>, Error> {
        mirror_lower(&mut next.covariance);
        if self.centre_in_covariance < 0.0 {
            Gaussian::new(next.mean, next.covariance)
        } else {
            next.finite("state")
        }
    }
}

impl Filter for Unscented {
    fn predict<const N: usize>(
        &self,
        state: &mut Gaussian<N>,
        motion: &impl MotionModel<N>,
        step_s: f64,
    ) -> Result<(), Error> {
        cphy_core::Error::check_not_negative("the time step", step_s)?;
        with_simd!(_simd => {
            let points = Points::new(self, state)?;
            let moved = points.image([false; N], #[inline(always)] |point| motion.advance(point, step_s));
            let mut covariance = moved.bending + motion.noise(step_s);
            add_times_transposed(&mut covariance, 1.0, &moved.slopes, &moved.slopes);
            *state = points.check(Gaussian { mean: moved.mean, covariance })?;
            Ok(())
        })
    }

    fn update<const N: usize, const K: usize, const M: usize>(
        &self,
        state: &mut Gaussian<N>,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
    ) -> Result<Innovation<M>, Error> {
        const { assert!(K <= N, "the sensor reads more states than there are") };
        check_measurement(measurement)?;
        with_simd!(_simd => {
            let (points, angles) = (Points::new(self, state)?, angles_of(sensor));
            let seen = points.image(angles, #[inline(always)] |point| sensor.measure(&corner(point)));
            let unexplained = seen.bending + sensor.noise();
            let spread = times_transposed(&seen.slopes, &seen.slopes) + unexplained;
            let innovation = Innovation::new(residual(angles, measurement, &seen.mean), spread)?;
            let gain = innovation.factors.divide(&times_transposed(&points.root, &seen.slopes));

            // P - G S Gᵀ as a sum of squares, which is Joseph's form for sigma points.
            let (mut kept, mut mean) = (points.root, state.mean);
            add_times_transposed(&mut kept, -1.0, &gain, &seen.slopes.transpose());
            add_times_transposed(&mut mean, 1.0, &gain, &innovation.residual.transpose());
            let covariance = times_transposed(&kept, &kept) + congruence(&gain, &unexplained);
            *state = points.check(Gaussian { mean, covariance })?;
            Ok(innovation)
        })
    }
}

fn angles_of<const K: usize, const M: usize, S: SensorModel<K, M>>(_: &S) -> [bool; M] {
    S::ANGLES
}
