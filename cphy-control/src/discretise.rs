//! The zero-order hold, by Taylor series over a short step and then doubling. No step inverts A or
//! takes exp(−A), so singular and stiff systems are safe. A long step, whose many doublings would
//! magnify rounding errors, is done in twice the working precision.

mod arithmetic;

use nalgebra::{DefaultAllocator, Dim, OMatrix};

use self::arithmetic::Arithmetic;
use crate::dense::{Dense, Precise, Storage, View, in_fitting_storage};
use crate::{ContinuousSystem, DiscreteSystem, Error, Sizes, check};

/// The series is summed in at most this many blocks of four terms.
const BLOCKS: usize = 4;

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
        let (mut a, mut b) = (self.a().clone(), self.b().clone());
        let input = Integrand::Input(check::view(self.b()));
        hold(check::view(self.a()), input, step_s, [a.as_mut_slice(), b.as_mut_slice()])?;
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
        check::semidefinite("the noise density", check::dynamic(density))?;
        let (integrand, mut noise) = (Integrand::Noise(check::view(density)), density.clone());
        hold(check::view(self.a()), integrand, step_s, [&mut [], noise.as_mut_slice()])?;
        if !noise.as_slice().iter().all(|entry| entry.is_finite()) {
            return Err(Error::Overflow { what: "the process noise" });
        }
        Ok(noise)
    }
}

/// What is integrated over the step.
#[derive(Clone, Copy)]
enum Integrand<'a> {
    /// exp(A s) B.
    Input(View<'a>),
    /// exp(A s) Q_c exp(Aᵀ s).
    Noise(View<'a>),
}

/// Writes exp(A Δt), which the noise leaves out, and the integral.
fn hold(a: View, integrand: Integrand, step_s: f64, out: [&mut [f64]; 2]) -> Result<(), Error> {
    fn within<S: Storage>(a: View, integrand: Integrand, step_s: f64, out: [&mut [f64]; 2]) {
        let a = Dense::<S>::from_view(a);
        if a.norm() * step_s <= 4.0 + 2.0 * (a.rows() as f64).sqrt() {
            integrate::<Dense<S>>(a, integrand, step_s, out);
        } else {
            integrate::<Precise<S>>(a, integrand, step_s, out);
        }
    }
    cphy_core::Error::check_not_negative("the step", step_s)?;
    let (Integrand::Input(start) | Integrand::Noise(start)) = integrand;
    in_fitting_storage!(a.rows.max(start.columns), within(a, integrand, step_s, out));
    Ok(())
}

fn integrate<M: Arithmetic>(
    a: Dense<M::Storage>,
    integrand: Integrand,
    step_s: f64,
    [transition_out, integral_out]: [&mut [f64]; 2],
) {
    let step = ShortStep::<M>::new(a, step_s);
    let (transition, integral) = match integrand {
        Integrand::Input(b) => {
            let mean = step.mean_transition();
            let mut integral = mean.times(&M::exact(Dense::from_view(b)));
            integral.scale(step.length_s, 1.0);
            let mut transition = step.transition(&mean);
            for _ in 0..step.doublings {
                integral.add(&transition.times(&integral), 1.0);
                transition = transition.times(&transition);
            }
            (Some(transition), integral)
        }
        Integrand::Noise(density) => {
            let mut integral = step.noise(M::exact(Dense::from_view(density)));
            let mut transition = None::<M>;
            for _ in 0..step.doublings {
                let next = match transition {
                    None => step.transition(&step.mean_transition()),
                    Some(half) => half.times(&half),
                };
                integral.add(&next.times(&integral).times(&next.transpose()), 1.0);
                transition = Some(next);
            }
            integral.mirror(2.0);
            (None, integral)
        }
    };
    transition.inspect(|transition| transition.rounded().write_to(transition_out));
    integral.rounded().write_to(integral_out);
}

/// The step over 2^`doublings`, short enough for the series.
struct ShortStep<M> {
    /// Z to Z⁴, where Z is A times the length.
    powers: [M; 4],
    length_s: f64,
    doublings: u32,
}

impl<M: Arithmetic> ShortStep<M> {
    fn new(a: Dense<M::Storage>, step_s: f64) -> Self {
        // The norm keeps the powers finite, and the last of them then tells how fast they shrink.
        let (mut length_s, mut doublings, norm) = (step_s, 0, a.norm());
        while norm * length_s > M::LARGEST_NORM {
            (length_s, doublings) = (length_s / 2.0, doublings + 1);
        }
        let mut z = M::exact(a);
        z.scale(length_s, 1.0);
        let square = z.times(&z);
        let (cube, fourth) = (square.times(&z), square.times(&square));
        let mut powers = [z, square, cube, fourth];
        while Self::left_out(&powers, BLOCKS) > M::PRECISION {
            (length_s, doublings) = (length_s / 2.0, doublings + 1);
            powers
                .iter_mut()
                .zip([2.0, 4.0, 8.0, 16.0])
                .for_each(|(power, by)| power.scale(1.0, by));
        }
        Self { powers, length_s, doublings }
    }

    /// The size of the first term that `blocks` blocks leave out.
    fn left_out(powers: &[M; 4], blocks: usize) -> f64 {
        powers[3].rounded().norm().powi(blocks as i32) / FACTORIALS[4 * blocks + 1]
    }

    /// The mean of exp(A s) over the step, Σ Zᵏ / (k + 1)!, by Paterson and Stockmeyer's scheme.
    fn mean_transition(&self) -> M {
        let enough = |&blocks: &usize| Self::left_out(&self.powers, blocks) <= M::PRECISION;
        let blocks = (1..BLOCKS).find(enough).unwrap_or(BLOCKS);
        let size = self.powers[0].rounded().rows();
        let (identity, mut sum) =
            (M::exact(Dense::diagonal(size, 1.0)), M::exact(Dense::zeros(size, size)));
        for block in (0..blocks).rev() {
            for (order, power) in self.powers[..3].iter().enumerate().rev() {
                sum.add(power, FACTORIALS[4 * block + order + 2]);
            }
            sum.add(&identity, FACTORIALS[4 * block + 1]);
            if block > 0 {
                sum = self.powers[3].times(&sum);
            }
        }
        sum
    }

    /// exp(Z), from its mean.
    fn transition(&self, mean: &M) -> M {
        let mut transition = self.powers[0].times(mean);
        transition.add(&M::exact(Dense::diagonal(mean.rounded().rows(), 1.0)), 1.0);
        transition
    }

    /// The noise over the step. Each term of its series is Z T + T Zᵀ for the term T before it,
    /// over its order.
    fn noise(&self, mut term: M) -> M {
        const MOST_TERMS: u8 = 60;
        term.mirror(2.0);
        term.scale(self.length_s, 1.0);
        let (negligible, mut sum) = (M::PRECISION * term.rounded().norm(), term.clone());
        for order in 2..MOST_TERMS {
            term = self.powers[0].times(&term);
            term.mirror(order.into());
            sum.add(&term, 1.0);
            if term.rounded().norm() <= negligible && negligible.is_normal() {
                break;
            }
        }
        sum
    }
}

/// Each is exact.
const FACTORIALS: [f64; 4 * BLOCKS + 2] = {
    let mut factorials = [1.0; _];
    let mut index = 1;
    while index < factorials.len() {
        factorials[index] = factorials[index - 1] * index as f64;
        index += 1;
    }
    factorials
};
