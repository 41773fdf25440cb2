mod triangle;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

pub(crate) use self::triangle::{BLOCK, Channels, Triangle};
use crate::dense::Svd;
use crate::{Error, check, rows};

/// A direction is weak unless it moves the targets by this many times the residual. Noise in the
/// regressors then biases its coefficients by less than about a tenth.
const CLEAR_OF_NOISE: f64 = 3.0;
/// The factor's memory goes with the square of this.
const MOST_VARIABLES: usize = 10_000;

/// How many directions of the regressors a fit uses.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    /// Those with a singular value above this share of the largest, either as given or with every
    /// regressor scaled to one size. The default share is 1e-11.
    Tolerance(f64),
    /// The strongest ones, as in Eq. 12, but no more than the default tolerance finds.
    AtMost(usize),
}

impl Rank {
    const DEFAULT_TOLERANCE: f64 = 1e-11;
}

impl Default for Rank {
    fn default() -> Self {
        Self::Tolerance(Self::DEFAULT_TOLERANCE)
    }
}

/// What the data did and did not excite. A direction is a unit vector over the regressors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Richness {
    /// The singular values of the regressors, the largest first.
    pub singular_values: Vec<f64>,
    /// The number of directions that the fit used.
    pub rank: usize,
    /// Directions in which the data never moved. Nothing is known of the coefficients along them,
    /// and they are set to zero.
    pub unexcited: Vec<Vec<f64>>,
    /// Directions in which the data moved too little to stand clear of the residual. The
    /// coefficients along them may be mostly noise.
    pub weak: Vec<Vec<f64>>,
    /// For each regressor, the most that an error as large as the residual could move its
    /// coefficients. Unlike a standard error this holds when the model is wrong, not only noisy.
    pub sensitivities: Vec<f64>,
}

impl Richness {
    /// Whether the data excited every direction well.
    pub fn is_rich(&self) -> bool {
        self.unexcited.is_empty() && self.weak.is_empty()
    }

    /// The largest singular value over the smallest; infinite if that is zero.
    pub fn condition(&self) -> f64 {
        match self.singular_values[..] {
            [first, .., last] if last > 0.0 => first / last,
            [only] if only > 0.0 => 1.0,
            _ => f64::INFINITY,
        }
    }

    /// The regressors that have a tenth or more of their length in the unexcited or weak
    /// directions, and whose coefficients therefore cannot be trusted.
    pub fn undetermined_regressors(&self) -> Vec<usize> {
        let share = |at: usize| {
            self.unexcited
                .iter()
                .chain(&self.weak)
                .flat_map(|v| v.get(at))
                .map(|v| v * v)
                .sum::<f64>()
        };
        (0..self.singular_values.len()).filter(|&at| share(at) >= 0.01).collect()
    }
}

/// A fitted linear map from regressors to targets.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Regression {
    /// The map, with a row for each target and a column for each regressor.
    #[serde(with = "rows")]
    pub coefficients: DMatrix<f64>,
    /// The root mean square residual of each target, in its own unit.
    pub residual_rms: Vec<f64>,
    /// What the data excited.
    pub richness: Richness,
}

/// A linear least-squares problem that takes its samples as they come, in constant memory.
#[derive(Debug, Clone)]
pub struct LeastSquares {
    triangle: Triangle,
    regressors: usize,
    targets: usize,
}

impl LeastSquares {
    /// A problem with no samples yet.
    ///
    /// # Errors
    /// [`Error::Invalid`] without regressors, or with more than 10,000 variables in all.
    pub fn new(regressors: usize, targets: usize) -> Result<Self, Error> {
        let variables = check::some("regressors", regressors)?.saturating_add(targets);
        Ok(Self { triangle: checked_triangle(variables)?, regressors, targets })
    }

    /// The problem of the given samples.
    ///
    /// # Errors
    /// Those of [`new`](Self::new) and [`add`](Self::add).
    pub fn from_samples(regressors: &DMatrix<f64>, targets: &DMatrix<f64>) -> Result<Self, Error> {
        let mut problem = Self::new(regressors.nrows(), targets.nrows())?;
        problem.add(regressors, targets)?;
        Ok(problem)
    }

    /// Adds samples, one in each column.
    ///
    /// # Errors
    /// [`Error::Shape`] and [`Error::NonFinite`]. Nothing is added then.
    pub fn add(&mut self, regressors: &DMatrix<f64>, targets: &DMatrix<f64>) -> Result<(), Error> {
        let samples = regressors.ncols();
        check::finite("the regressors", regressors, (self.regressors, samples))?;
        check::finite("the targets", targets, (self.targets, samples))?;
        self.triangle
            .add(&[regressors, targets].map(|part| Channels::from_column(part, 0)), samples);
        Ok(())
    }

    /// An equivalent small problem (F, Z), in which F is upper triangular. For any coefficients G, column j of F Gᵀ − Z has the
    /// norm of target j's residuals over all samples.
    pub fn compressed(&self) -> (DMatrix<f64>, DMatrix<f64>) {
        (
            self.triangle.columns(0, self.regressors),
            self.triangle.columns(self.regressors, self.targets),
        )
    }

    /// The singular values of the regressors, the largest first, and their directions as columns.
    ///
    /// # Errors
    /// [`Error::NoConvergence`].
    pub fn principal_directions(&self) -> Result<(Vec<f64>, DMatrix<f64>), Error> {
        let design = self.triangle.columns(0, self.regressors);
        Svd::new(&design.resize_vertically(self.regressors, 0.0)).map(|svd| (svd.values, svd.v))
    }

    /// The coefficients of least squared residual and, among those, of least norm.
    ///
    /// # Errors
    /// [`Error::TooFewSamples`] if there are none, [`Error::Invalid`] for a bad `rank`, and
    /// [`Error::NoConvergence`].
    pub fn solve(&self, rank: Rank) -> Result<Regression, Error> {
        let (design, targets) = self.compressed();
        Compressed { design, targets, fitted_rows: self.regressors, samples: self.triangle.samples }
            .solve(rank)
    }
}

pub(crate) fn checked_triangle(variables: usize) -> Result<Triangle, Error> {
    let few = variables <= MOST_VARIABLES;
    cphy_core::Error::check("the number of variables", variables as f64, few, "at most 10,000")?;
    Ok(Triangle::new(variables))
}

/// Columns of a [`Triangle`].
pub(crate) struct Compressed {
    pub design: DMatrix<f64>,
    pub targets: DMatrix<f64>,
    /// Only these leading rows are fitted. They are the projection on the triangle's first
    /// variables: the regressors themselves, or their instruments.
    pub fitted_rows: usize,
    pub samples: f64,
}

impl Compressed {
    pub fn solve(&self, rank: Rank) -> Result<Regression, Error> {
        let (tolerance, most) = match rank {
            Rank::Tolerance(share) => (share, usize::MAX),
            Rank::AtMost(rank) => {
                (Rank::DEFAULT_TOLERANCE, check::some("directions to keep", rank)?)
            }
        };
        cphy_core::Error::check(
            "the rank tolerance",
            tolerance,
            (0.0..1.0).contains(&tolerance),
            "in [0, 1)",
        )?;
        if self.samples == 0.0 {
            return Err(Error::TooFewSamples { needed: 1, found: 0 });
        }
        let design = self.design.rows(0, self.fitted_rows).into_owned();
        let targets = self.targets.rows(0, self.fitted_rows).into_owned();
        let svd = Svd::new(&design)?;
        let size = design.ncols();
        let mut excited = svd.rank_above(tolerance * svd.values[0]);
        let mut unexcited = svd.v.columns(excited, size - excited).into_owned();
        let mut solution = pseudo_solve(&svd, &targets, excited.min(most));
        // A regressor in small units is not an unexcited one, and should cost no digits.
        let uneven = svd.values[size - 1] < 1e-4 * svd.values[0];
        if (uneven || excited < size) && most >= size.min(excited + 1) {
            let (rescaled, null) = solve_equilibrated(design, &targets, tolerance)?;
            if null.is_empty() || null.ncols() < unexcited.ncols() {
                excited = size - null.ncols();
                solution =
                    if most < excited { pseudo_solve(&svd, &targets, most) } else { rescaled };
                unexcited = null;
            }
        }
        if !solution.iter().all(|value| value.is_finite()) {
            return Err(Error::Overflow { what: "a coefficient" });
        }

        let residuals = &self.design * &solution - &self.targets;
        let rank = excited.min(most);
        let residual = residuals.norm();
        let clear = clear_directions(&svd, &solution, rank, residual);
        let sensitivity = |regressor| {
            let moves =
                (0..rank).map(|at| residual * svd.v[(regressor, at)] / svd.values[at].max(1e-300));
            moves.map(|distance| distance * distance).sum::<f64>().sqrt()
        };
        let richness = Richness {
            rank,
            unexcited: unexcited.column_iter().map(|v| v.iter().copied().collect()).collect(),
            weak: (clear..excited).map(|at| svd.v.column(at).iter().copied().collect()).collect(),
            sensitivities: (0..size).map(sensitivity).collect(),
            singular_values: svd.values,
        };
        let residual_rms =
            residuals.column_iter().map(|r| r.norm() / self.samples.sqrt()).collect();
        Ok(Regression { coefficients: solution.transpose(), residual_rms, richness })
    }
}

fn pseudo_solve(svd: &Svd, targets: &DMatrix<f64>, rank: usize) -> DMatrix<f64> {
    let mut along = svd.u.columns(0, rank).transpose() * targets;
    along.row_iter_mut().zip(&svd.values).for_each(|(mut row, &value)| row /= value);
    svd.v.columns(0, rank) * along
}

/// Solves with every column scaled to one size. Gives the solution of least norm in the original
/// units, and an orthonormal basis of the unexcited directions.
fn solve_equilibrated(
    mut design: DMatrix<f64>,
    targets: &DMatrix<f64>,
    tolerance: f64,
) -> Result<(DMatrix<f64>, DMatrix<f64>), Error> {
    // A column this far below the others is their rounding error, whatever its unit.
    let dust = tolerance.powi(2).max(4.0 * f64::EPSILON) * design.norm();
    let sizes: Vec<f64> = design.column_iter().map(|column| column.norm()).collect();
    for (mut column, &size) in design.column_iter_mut().zip(&sizes) {
        column *= if size > dust { 1.0 / size } else { 0.0 };
    }
    let unscale = |mut matrix: DMatrix<f64>| {
        for (mut row, &size) in matrix.row_iter_mut().zip(&sizes) {
            row /= if size > dust { size } else { sizes.iter().copied().fold(1e-150, f64::max) };
        }
        matrix
    };
    let svd = Svd::new(&design)?;
    let rank = svd.rank_above(tolerance * svd.values[0]);
    let solution = unscale(pseudo_solve(&svd, targets, rank));
    let mut null = unscale(svd.v.columns(rank, sizes.len() - rank).into_owned());
    if !null.is_empty() {
        null = null.qr().q();
    }
    Ok((&solution - &null * null.tr_mul(&solution), null))
}

/// How many of the strongest `rank` directions stand clear of the `residual`.
fn clear_directions(svd: &Svd, solution: &DMatrix<f64>, rank: usize, residual: f64) -> usize {
    let along = svd.v.transpose() * solution;
    let (mut squared_gain, mut clear) = (0.0, 0);
    for at in 0..rank {
        squared_gain += along.row(at).norm_squared();
        if svd.values[at] * squared_gain.sqrt() >= CLEAR_OF_NOISE * residual {
            clear = at + 1;
        }
    }
    clear
}
