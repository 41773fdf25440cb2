use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::{Dense, Heap, Lane, Storage, load};

/// Balancing converges in a few sweeps; this only bounds the work on a reducible matrix.
const MOST_SWEEPS: usize = 64;

/// A change of the states' units, x = D x̃. D holds powers of two, so nothing is rounded.
pub(crate) struct Scaling<S = Heap> {
    /// Two columns: the diagonals of D and of its inverse.
    units: Dense<S>,
    is_identity: bool,
}

impl<S: Storage> Scaling<S> {
    /// Units in which the rows and columns of `a` have like sizes, or with `coupling` = (G, Q)
    /// those of the Hamiltonian \[A, G; Q, −Aᵀ\].
    ///
    /// This is Osborne's iteration. The diagonal counts on both sides, which stops it from
    /// shrinking entries that are already negligible.
    pub fn balancing(a: &Dense<S>, coupling: Option<(&Dense<S>, &Dense<S>)>) -> Self {
        let a_t = a.transpose();
        dispatch!(Level::new(), simd => {
            let mut scaling = Self { units: Dense::zeros(a.rows, 2), is_identity: true };
            scaling.units.lanes_mut().fill([1.0; _]);
            for _ in 0..MOST_SWEEPS {
                let mut settled = true;
                for state in 0..a.rows {
                    let (units, reciprocals) = (scaling.units.column(0), scaling.units.column(1));
                    let mut column = weighted_sizes(simd, a.column(state), reciprocals);
                    let mut row = weighted_sizes(simd, a_t.column(state), units);
                    if let Some((g, q)) = coupling {
                        column += weighted_sizes(simd, q.column(state), units);
                        row += weighted_sizes(simd, g.column(state), reciprocals);
                    }
                    let row = row.reduce_sum() * scaling.units[(state, 1)];
                    let column = column.reduce_sum() * scaling.units[(state, 0)];
                    if row > 16.0 * column || column > 16.0 * row {
                        settled &= !scaling.adjust(state, row / column);
                    }
                }
                if settled {
                    break;
                }
            }
            scaling
        })
    }

    /// Changes the unit of a state whose row is `ratio` times its column, if it can.
    fn adjust(&mut self, state: usize, ratio: f64) -> bool {
        // A fourth root, since the diagonals of G and Q go with the unit's square.
        let unit = self.units[(state, 0)] * (0.25 * ratio.log2()).round().exp2();
        let usable = ratio.is_normal() && (1e-50..1e50).contains(&unit);
        if usable {
            (self.units[(state, 0)], self.units[(state, 1)]) = (unit, 1.0 / unit);
            self.is_identity = false;
        }
        usable
    }

    pub fn is_identity(&self) -> bool {
        self.is_identity
    }

    /// Changes `matrix` to D^`left` `matrix` D^`right`, for powers of −1, 0 and 1.
    pub fn apply(&self, left: i32, matrix: &mut Dense<S>, right: i32) {
        if self.is_identity {
            return;
        }
        let diagonal = |power: i32| (power != 0).then(|| self.units.column(usize::from(power < 0)));
        let (left, right) = (diagonal(left), diagonal(right));
        for column in 0..matrix.columns {
            let factor = right.map_or(1.0, |factors| factors.as_flattened()[column]);
            for (at, lane) in matrix.column_mut(column).iter_mut().enumerate() {
                let factors = left.map_or([1.0; _], |factors| factors[at]);
                *lane = std::array::from_fn(|row| lane[row] * factors[row] * factor);
            }
        }
    }

    /// D^`left` `matrix` D^`right`.
    pub fn applied(&self, left: i32, matrix: &Dense<S>, right: i32) -> Dense<S> {
        let mut changed = matrix.clone();
        self.apply(left, &mut changed, right);
        changed
    }
}

#[inline(always)]
fn weighted_sizes<V: Simd>(simd: V, entries: &[Lane], weights: &[Lane]) -> f64x8<V> {
    let mut sum = f64x8::splat(simd, 0.0);
    for (entries, weights) in entries.iter().zip(weights) {
        sum = load(simd, entries).abs().mul_add(load(simd, weights), sum);
    }
    sum
}

impl Dense {
    /// A similar matrix whose rows and columns have like sizes.
    pub fn balanced(mut self) -> Self {
        Scaling::balancing(&self, None).apply(-1, &mut self, 1);
        self
    }
}
