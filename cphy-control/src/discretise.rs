//! The zero-order hold, by Taylor series over a short step and then doubling, all in twice the
//! working precision. No step inverts A or takes exp(−A), so singular and stiff systems are safe.

use nalgebra::{DefaultAllocator, Dim, OMatrix};

use crate::dense::{Dense, Precise};
use crate::{ContinuousSystem, DiscreteSystem, Error, Sizes, check};

/// The largest ‖A‖ h for the series, and enough terms to leave an error below 1e-24.
const SERIES_REACH: f64 = 0.125;
const SERIES_TERMS: u8 = 16;

impl<N: Dim, M: Dim> ContinuousSystem<N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The exact sampled system for an input that is held for `step_s` seconds:
    /// A_d = exp(A Δt) and B_d = ∫₀^Δt exp(A s) B ds.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a negative step, and [`Error::Overflow`].
    pub fn discretise(&self, step_s: f64) -> Result<DiscreteSystem<N, M>, Error> {
        let [a, b] =
            Hold::new(Dense::from_matrix(self.a()), step_s)?.input(Dense::from_matrix(self.b()));
        let (a, b) = (a.to_matrix(self.a().shape_generic()), b.to_matrix(self.b().shape_generic()));
        DiscreteSystem::new(a, b).map_err(|_| Error::Overflow { what: "the sampled system" })
    }

    /// The covariance that white noise of spectral `density` Q_c adds to the state in `step_s`
    /// seconds: ∫₀^Δt exp(A s) Q_c exp(Aᵀ s) ds.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::NonFinite`], [`Error::NotSymmetric`],
    /// [`Error::NotPositiveSemidefinite`], [`Error::Invalid`] for a negative step, and
    /// [`Error::Overflow`].
    pub fn process_noise(
        &self,
        density: &OMatrix<f64, N, N>,
        step_s: f64,
    ) -> Result<OMatrix<f64, N, N>, Error> {
        check::symmetric("the noise density", density, self.states())?;
        check::semidefinite("the noise density", check::view(density).into_owned())?;
        let noise =
            Hold::new(Dense::from_matrix(self.a()), step_s)?.noise(Dense::from_matrix(density));
        if !noise.is_finite() {
            return Err(Error::Overflow { what: "the process noise" });
        }
        Ok(noise.to_matrix(density.shape_generic()))
    }
}

/// A step, cut into 2^`doublings` short ones.
struct Hold {
    a: Precise,
    short_s: f64,
    doublings: u32,
}

impl Hold {
    fn new(a: Dense, step_s: f64) -> Result<Self, Error> {
        cphy_core::Error::check("the step", step_s, step_s >= 0.0, "finite and not negative")?;
        let (norm, mut short_s, mut doublings) = (a.norm(), step_s, 0);
        while norm * short_s > SERIES_REACH {
            short_s /= 2.0;
            doublings += 1;
        }
        Ok(Self { a: Precise::new(a), short_s, doublings })
    }

    fn input(&self, b: Dense) -> [Dense; 2] {
        self.integrate(b, |b| self.a.times(b), |transition, b| transition.times(b))
    }

    fn noise(&self, density: Dense) -> Dense {
        let [_, noise] = self.integrate(
            density.symmetrised(),
            |q| self.a.times(q).plus_transpose(),
            |transition, q| transition.times(q).times(&transition.transpose()),
        );
        noise.symmetrised()
    }

    /// exp(A Δt), and the integral over the step of a quantity that starts at `start`, changes at
    /// `rate` and is moved on by a transition matrix through `advance`.
    fn integrate(
        &self,
        start: Dense,
        rate: impl Fn(&Precise) -> Precise,
        advance: impl Fn(&Precise, &Precise) -> Precise,
    ) -> [Dense; 2] {
        let mut power = Precise::new(Dense::diagonal(start.rows(), 1.0));
        let mut term = Precise::new(start).scaled(self.short_s, 1.0);
        let (mut transition, mut integral) = (power.clone(), term.clone());
        for order in (1..=SERIES_TERMS).map(f64::from) {
            power = self.a.times(&power).scaled(self.short_s, order);
            term = rate(&term).scaled(self.short_s, order + 1.0);
            transition.add(&power);
            integral.add(&term);
        }
        for _ in 0..self.doublings {
            integral.add(&advance(&transition, &integral));
            transition = transition.times(&transition);
        }
        [transition.into_rounded(), integral.into_rounded()]
    }
}
