use super::Dense;

/// Balancing converges in a few sweeps; this only bounds the work on a reducible matrix.
const MOST_SWEEPS: usize = 64;

/// A change of the states' units, x = D x̃. D holds powers of two, so nothing is rounded.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scaling {
    /// The diagonal of D and then that of its inverse, or nothing for the identity.
    units: Vec<f64>,
}

impl Scaling {
    /// Units in which the rows and columns of `a` have like sizes, or with `coupling` = (G, Q)
    /// those of the Hamiltonian \[A, G; Q, −Aᵀ\].
    ///
    /// This is Osborne's iteration. The diagonal counts on both sides, which stops it from
    /// shrinking entries that are already negligible.
    pub fn balancing(a: &Dense, coupling: Option<(&Dense, &Dense)>) -> Self {
        let size = a.rows;
        let mut scales = vec![1.0; 2 * size];
        let (units, reciprocals) = scales.split_at_mut(size);
        let mut balanced_already = true;
        for _ in 0..MOST_SWEEPS {
            let mut settled = true;
            for state in 0..size {
                let (mut column, mut row) = (0.0, 0.0);
                for other in 0..size {
                    column += a[(other, state)].abs() * reciprocals[other];
                    row += a[(state, other)].abs() * units[other];
                    if let Some((g, q)) = coupling {
                        column += q[(other, state)].abs() * units[other];
                        row += g[(other, state)].abs() * reciprocals[other];
                    }
                }
                let ratio = row * reciprocals[state] / (column * units[state]);
                if ratio.is_normal() && !(1.0 / 16.0..=16.0).contains(&ratio) {
                    // A fourth root, since the diagonals of G and Q go with the unit's square.
                    let unit = units[state] * (0.25 * ratio.log2()).round().exp2();
                    if (1e-50..1e50).contains(&unit) {
                        (units[state], reciprocals[state]) = (unit, 1.0 / unit);
                        (settled, balanced_already) = (false, false);
                    }
                }
            }
            if settled {
                break;
            }
        }
        if balanced_already {
            scales.clear();
        }
        Self { units: scales }
    }

    pub fn is_identity(&self) -> bool {
        self.units.is_empty()
    }

    /// D^`left` `matrix` D^`right`, for powers of −1, 0 and 1.
    pub fn apply(&self, left: i32, mut matrix: Dense, right: i32) -> Dense {
        if self.is_identity() {
            return matrix;
        }
        let (units, reciprocals) = self.units.split_at(self.units.len() / 2);
        let diagonal = |power: i32| if power > 0 { units } else { reciprocals };
        if left != 0 {
            let factors = &diagonal(left)[..matrix.rows];
            matrix.update(|row, _, entry| entry * factors[row]);
        }
        if right != 0 {
            let factors = diagonal(right);
            matrix.update(|_, column, entry| entry * factors[column]);
        }
        matrix
    }
}

impl Dense {
    /// A similar matrix whose rows and columns have like sizes.
    pub fn balanced(self) -> Self {
        Scaling::balancing(&self, None).apply(-1, self, 1)
    }
}
