use nalgebra::{DMatrix, DefaultAllocator, Dim};

use crate::dense::{Dense, Scaling, Svd, distance_to_mode};
use crate::domain::Domain;
use crate::{Error, LinearSystem, Pole, Sizes, TimeDomain};

impl<Time: TimeDomain, N: Dim, M: Dim> LinearSystem<Time, N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The eigenvalues of A that no input reaches, to within rounding, the least stable first.
    ///
    /// They come from the orthogonal staircase form of the balanced system, not from the rank of
    /// \[B, AB, …\], which fails beyond a few states. For unobservable modes, ask (Aᵀ, Cᵀ).
    ///
    /// # Errors
    /// [`Error::NoConvergence`].
    pub fn uncontrollable_modes(&self) -> Result<Vec<Pole>, Error> {
        let pair = Pair::new(Dense::from_matrix(self.a()), Dense::from_matrix(self.b()));
        let mut modes = pair.uncontrollable_modes()?;
        Time::DOMAIN.sort(&mut modes);
        Ok(modes)
    }

    /// Whether the inputs reach every mode.
    ///
    /// # Errors
    /// [`Error::NoConvergence`].
    pub fn is_controllable(&self) -> Result<bool, Error> {
        Ok(self.uncontrollable_modes()?.is_empty())
    }

    /// Whether the inputs reach every mode that is not stable.
    ///
    /// # Errors
    /// [`Error::NoConvergence`].
    pub fn is_stabilisable(&self) -> Result<bool, Error> {
        let (a, b) = (Dense::from_matrix(self.a()), Dense::from_matrix(self.b()));
        Ok(unstabilisable_mode(Time::DOMAIN, a, b)?.is_none())
    }
}

/// The least stable of the modes that no input reaches, unless it is clearly stable.
pub(crate) fn unstabilisable_mode(
    domain: Domain,
    a: Dense,
    b: Dense,
) -> Result<Option<Pole>, Error> {
    let pair = Pair::new(a, b);
    let mut modes = pair.uncontrollable_modes()?;
    domain.sort(&mut modes);
    Ok(modes.first().copied().filter(|&mode| domain.margin(mode) <= pair.rounding()))
}

/// A balanced A, and a B whose columns are as large as A.
struct Pair {
    a: DMatrix<f64>,
    b: DMatrix<f64>,
    scale: f64,
}

impl Pair {
    fn new(a: Dense, b: Dense) -> Self {
        let size_of = |a: &Dense| Some(a.norm()).filter(|&norm| norm > 0.0).unwrap_or(1.0);
        let own_units = Scaling::balancing(&a, None);
        let (a, b) = (own_units.apply(-1, a, 1), own_units.apply(-1, b, 0));
        let scale = size_of(&a);
        let mut b = b.to_dynamic();
        for mut column in b.column_iter_mut() {
            column *= scale / column.norm().max(1e-150);
        }
        Self { a: a.to_dynamic(), b, scale }
    }

    fn rounding(&self) -> f64 {
        32.0 * self.a.nrows() as f64 * f64::EPSILON * self.scale
    }

    fn uncontrollable_modes(&self) -> Result<Vec<Pole>, Error> {
        // The staircase can magnify rounding errors until a hidden mode looks reachable. So a loose
        // threshold finds suspects, and Hautus's test tries those that the strict one lets go.
        let suspects = self.staircase(1e-6 * self.scale)?;
        if suspects.is_empty() {
            return Ok(suspects);
        }
        let certain = self.staircase(self.rounding())?;
        if certain.len() >= suspects.len() {
            return Ok(certain);
        }
        let (states, inputs) = self.b.shape();
        let mut both = self.a.clone().resize_horizontally(states + inputs, 0.0);
        both.columns_mut(states, inputs).copy_from(&self.b);
        let mut poles = Dense::from_matrix(&self.a).eigenvalues()?;
        let mut confirmed = Vec::new();
        for suspect in suspects {
            poles.sort_by(|a, b| (b - suspect).norm_sqr().total_cmp(&(a - suspect).norm_sqr()));
            if let Some(nearest) = poles.pop()
                && distance_to_mode(&both, nearest)? <= self.rounding()
            {
                confirmed.push(nearest);
            }
        }
        Ok(if confirmed.len() > certain.len() { confirmed } else { certain })
    }

    /// The modes left once no coupling above `threshold` leads on from the states reached so far.
    fn staircase(&self, threshold: f64) -> Result<Vec<Pole>, Error> {
        let (mut unreached, mut coupling) = (self.a.clone(), self.b.clone());
        while !coupling.is_empty() {
            let svd = Svd::new(&coupling)?;
            let reached = svd.rank_above(threshold);
            if reached == 0 {
                break;
            }
            let rotation = Dense::from_matrix(&svd.u);
            let rotated = &(&rotation.transpose() * &Dense::from_matrix(&unreached)) * &rotation;
            let rest = rotated.to_dynamic().remove_rows(0, reached);
            coupling = rest.columns(0, reached).into_owned();
            unreached = rest.remove_columns(0, reached);
        }
        Dense::from_matrix(&unreached).eigenvalues()
    }
}
