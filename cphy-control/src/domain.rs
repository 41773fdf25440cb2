use crate::dense::{Dense, Storage, View, distance_to_mode, in_fitting_storage};
use crate::smith::Decay;
use crate::{Error, Pole};

/// A margin below this share of the matrix's norm calls for a closer look.
pub(crate) const NEAR_BOUNDARY: f64 = 1e-4;

/// Marks a system as ẋ = A x + B u.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Continuous {}

/// Marks a system as x⁺ = A x + B u.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Discrete {}

/// [`Continuous`] or [`Discrete`].
pub trait TimeDomain: Sealed {}

impl TimeDomain for Continuous {}
impl TimeDomain for Discrete {}

pub trait Sealed {
    const DOMAIN: Domain;
}

impl Sealed for Continuous {
    const DOMAIN: Domain = Domain::Continuous;
}

impl Sealed for Discrete {
    const DOMAIN: Domain = Domain::Discrete;
}

/// The time domain as a value, so that each solver compiles once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    Continuous,
    Discrete,
}

impl Domain {
    /// How far `pole` is inside the stability boundary; negative outside.
    pub(crate) fn margin(self, pole: Pole) -> f64 {
        match self {
            Self::Continuous => -pole.re,
            Self::Discrete => 1.0 - pole.norm_sqr().sqrt(),
        }
    }

    /// The margin of the least stable of `poles`.
    pub(crate) fn least_margin(self, poles: &[Pole]) -> f64 {
        poles.iter().map(|&pole| self.margin(pole)).fold(f64::INFINITY, f64::min)
    }

    /// Orders `poles` from the least stable to the most.
    pub(crate) fn sort(self, poles: &mut [Pole]) {
        poles.sort_by(|&a, &b| self.margin(a).total_cmp(&self.margin(b)));
    }

    /// The eigenvalues of `a`, the least stable first.
    pub(crate) fn poles(self, a: View) -> Result<Vec<Pole>, Error> {
        let mut poles = Dense::from_view(a).balanced().eigenvalues()?;
        self.sort(&mut poles);
        Ok(poles)
    }

    /// Whether `a` is stable by more than rounding explains.
    pub(crate) fn is_stable(self, a: View) -> Result<bool, Error> {
        fn decays<S: Storage>(domain: Domain, a: View) -> bool {
            let a = Dense::<S>::from_view(a);
            Decay::of(domain, &a).is_some_and(|decay| decay.is_clear_of(a.norm()))
        }
        if in_fitting_storage!(a.rows, decays(self, a)) {
            return Ok(true);
        }
        let balanced = Dense::from_view(a).balanced();
        self.is_clearly_stable(&balanced, &self.poles(a)?, balanced.norm())
    }

    /// Whether the balanced matrix `a` stays stable under the rounding errors of entries of size
    /// `scale`. Its `poles` are sorted.
    pub(crate) fn is_clearly_stable(
        self,
        a: &Dense,
        poles: &[Pole],
        scale: f64,
    ) -> Result<bool, Error> {
        let margin = self.margin(poles[0]);
        if margin <= 0.0 || margin > NEAR_BOUNDARY * scale {
            return Ok(margin > 0.0);
        }
        // The margin alone would pass a sensitive pole that rounding has moved off the boundary.
        let on_boundary = match self {
            Self::Continuous => Pole::new(0.0, poles[0].im),
            Self::Discrete => Pole::from_polar(1.0, poles[0].arg()),
        };
        Ok(distance_to_mode(&a.to_dynamic(), on_boundary)? > 2.0 * f64::EPSILON * scale)
    }
}
