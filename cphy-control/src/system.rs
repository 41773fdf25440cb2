use std::marker::PhantomData;

use nalgebra::allocator::Allocator;
use nalgebra::{DMatrix, DefaultAllocator, Dim, Dyn, OMatrix};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Continuous, Discrete, Error, Pole, TimeDomain, check, rows};

/// The one bound that code generic over `N` states and `M` inputs needs:
/// `where DefaultAllocator: Sizes<N, M>`. Every fixed or dynamic size meets it.
pub trait Sizes<N: Dim, M: Dim>:
    Allocator<N, N> + Allocator<N, M> + Allocator<M, N> + Allocator<M, M> + Allocator<N> + Allocator<M>
{
}

impl<N: Dim, M: Dim, T> Sizes<N, M> for T where
    T: Allocator<N, N>
        + Allocator<N, M>
        + Allocator<M, N>
        + Allocator<M, M>
        + Allocator<N>
        + Allocator<M>
{
}

/// ẋ = A x + B u, with time in seconds.
pub type ContinuousSystem<N = Dyn, M = Dyn> = LinearSystem<Continuous, N, M>;

/// x⁺ = A x + B u, from one step to the next.
pub type DiscreteSystem<N = Dyn, M = Dyn> = LinearSystem<Discrete, N, M>;

/// A linear system of `N` states and `M` inputs: a [`ContinuousSystem`] or a [`DiscreteSystem`].
///
/// The sizes are those of its matrices, fixed or dynamic, and results have the same kind. One time
/// domain is never taken for the other:
///
/// ```compile_fail
/// # use cphy_control::{DiscreteSystem, nalgebra::Matrix1};
/// let sampled = DiscreteSystem::new(Matrix1::new(0.5), Matrix1::new(1.0)).unwrap();
/// sampled.discretise(0.1);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(bound = "")]
pub struct LinearSystem<Time: TimeDomain, N: Dim = Dyn, M: Dim = Dyn>
where
    DefaultAllocator: Sizes<N, M>,
{
    #[serde(serialize_with = "rows::serialize")]
    a: OMatrix<f64, N, N>,
    #[serde(serialize_with = "rows::serialize")]
    b: OMatrix<f64, N, M>,
    #[serde(skip)]
    time: PhantomData<Time>,
}

impl<Time: TimeDomain, N: Dim, M: Dim> LinearSystem<Time, N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The system with the state matrix `a` and the input matrix `b`.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::NonFinite`], and [`Error::Invalid`] if there is no state.
    pub fn new(a: OMatrix<f64, N, N>, b: OMatrix<f64, N, M>) -> Result<Self, Error> {
        let states = check::some("states", a.nrows())?;
        check::finite("A", &a, (states, states))?;
        check::finite("B", &b, (states, b.ncols()))?;
        Ok(Self { a, b, time: PhantomData })
    }

    /// The state matrix.
    pub fn a(&self) -> &OMatrix<f64, N, N> {
        &self.a
    }

    /// The input matrix.
    pub fn b(&self) -> &OMatrix<f64, N, M> {
        &self.b
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.b.nrows()
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.b.ncols()
    }

    /// The same system in dynamic matrices.
    pub fn to_dynamic(&self) -> LinearSystem<Time> {
        let (a, b) = (check::dynamic(&self.a), check::dynamic(&self.b));
        LinearSystem::<Time, Dyn, Dyn> { a, b, time: PhantomData }
    }

    /// The eigenvalues of A, the least stable first.
    ///
    /// # Errors
    /// [`Error::NoConvergence`].
    pub fn poles(&self) -> Result<Vec<Pole>, Error> {
        Time::DOMAIN.poles(check::view(&self.a))
    }

    /// Whether every pole is inside the stability boundary by more than rounding explains.
    ///
    /// # Errors
    /// [`Error::NoConvergence`].
    pub fn is_stable(&self) -> Result<bool, Error> {
        Time::DOMAIN.is_stable(check::view(&self.a))
    }

    /// The system under the feedback u = −K x + v, whose input is v: (A − B K, B).
    ///
    /// # Errors
    /// [`Error::Shape`] and [`Error::NonFinite`].
    pub fn with_feedback(&self, gain: &OMatrix<f64, M, N>) -> Result<Self, Error> {
        check::finite("the gain", gain, (self.inputs(), self.states()))?;
        Self::new(&self.a - &self.b * gain, self.b.clone())
    }
}

impl<'de, Time: TimeDomain> Deserialize<'de> for LinearSystem<Time> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Unchecked {
            #[serde(with = "rows")]
            a: DMatrix<f64>,
            #[serde(with = "rows")]
            b: DMatrix<f64>,
        }
        let Unchecked { a, b } = Unchecked::deserialize(deserializer)?;
        Self::new(a, b).map_err(serde::de::Error::custom)
    }
}
