use nalgebra::{DefaultAllocator, Dim};

use crate::dense::{Dense, LANE, Lane, Reflection, Scaling, distance_to_mode};
use crate::domain::Domain;
use crate::{Error, LinearSystem, Pole, Sizes, TimeDomain, check};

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
        let pair = Pair::new(
            Dense::from_view(check::view(self.a())),
            Dense::from_view(check::view(self.b())),
        );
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
        let (a, b) =
            (Dense::from_view(check::view(self.a())), Dense::from_view(check::view(self.b())));
        Ok(unstabilisable_mode(Time::DOMAIN, &a, &b)?.is_none())
    }
}

/// The least stable of the modes that no input reaches, unless it is clearly stable.
pub(crate) fn unstabilisable_mode(
    domain: Domain,
    a: &Dense,
    b: &Dense,
) -> Result<Option<Pole>, Error> {
    let pair = Pair::new(a.clone(), b.clone());
    let mut modes = pair.uncontrollable_modes()?;
    domain.sort(&mut modes);
    Ok(modes.first().copied().filter(|&mode| domain.margin(mode) <= pair.rounding()))
}

/// A balanced A, and a B whose columns are as large as A.
struct Pair {
    a: Dense,
    b: Dense,
    scale: f64,
}

impl Pair {
    fn new(mut a: Dense, mut b: Dense) -> Self {
        let own_units = Scaling::balancing(&a, None);
        own_units.apply(-1, &mut a, 1);
        own_units.apply(-1, &mut b, 0);
        let scale = Some(a.norm()).filter(|&norm| norm > 0.0).unwrap_or(1.0);
        for column in 0..b.columns() {
            let factor = scale / squared_length(&b, column, 0).sqrt().max(1e-150);
            b.column_mut(column).as_flattened_mut().iter_mut().for_each(|entry| *entry *= factor);
        }
        Self { a, b, scale }
    }

    fn rounding(&self) -> f64 {
        32.0 * self.a.rows() as f64 * f64::EPSILON * self.scale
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
        let (states, inputs) = (self.b.rows(), self.b.columns());
        let mut both = self.a.to_dynamic().resize_horizontally(states + inputs, 0.0);
        both.columns_mut(states, inputs).copy_from(&self.b.to_dynamic());
        let mut poles = self.a.clone().eigenvalues()?;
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
        let (size, mut a, mut inputs) = (self.a.rows(), self.a.clone(), self.b.clone());
        let mut reflection = Reflection::new(size);
        // The states that were reached last lead on to the next ones. At first the inputs do.
        let (mut leading, mut reached) = (0..inputs.columns(), 0);
        while !leading.is_empty() {
            let first = reached;
            while reached < size {
                let coupling = if first == 0 { &mut inputs } else { &mut a };
                let lengths = leading.clone().map(|at| (squared_length(coupling, at, reached), at));
                let longest = lengths.max_by(|a, b| a.0.total_cmp(&b.0));
                let Some((_, pivot)) = longest.filter(|longest| longest.0.sqrt() > threshold)
                else {
                    break;
                };
                coupling.swap_columns(leading.start, pivot);
                leading.start += 1;
                if reflection.gather(coupling.column_mut(leading.start - 1), reached) {
                    reflection.reflect_columns(coupling, leading.clone());
                    reflection.reflect_columns(&mut a, first..size);
                    reflection.reflect_rows(&mut a, reached);
                }
                reached += 1;
            }
            leading = first..reached;
        }
        if reached == size {
            return Ok(Vec::new());
        }
        let rest = size - reached;
        Dense::from_fn(rest, rest, |row, column| a[(reached + row, reached + column)]).eigenvalues()
    }
}

/// Of one column, from the row `first` on.
fn squared_length(matrix: &Dense, column: usize, first: usize) -> f64 {
    let (lanes, (lane, place)) = (matrix.column(column), (first / LANE, first % LANE));
    let mut sums: Lane =
        std::array::from_fn(|at| if at < place { 0.0 } else { lanes[lane][at].powi(2) });
    for entries in &lanes[lane + 1..] {
        sums.iter_mut().zip(entries).for_each(|(sum, entry)| *sum += entry * entry);
    }
    sums.iter().sum()
}
