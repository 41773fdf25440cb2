//! The paper's Algorithm 1 and its two baselines.

use cphy_control::{ContinuousSystem, LeastSquares, Rank, continuous_lyapunov, rows};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::direct::{Evidence, stabilising_gain};
use crate::symmetric::{sandwich, unpack, upper};
use crate::triangular::Triangular;
use crate::{Demonstration, Error, RewardWeights, Structure, spectral_distance};

/// Every iterate is kept.
const MOST_ITERATIONS: usize = 1_000_000;

/// An iterative method of reward inference.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    /// Algorithm 1 (Eq. 19 to 21), which finds Q and R from the gain and the reward values.
    #[default]
    RewardShaping,
    /// Steps the value matrix down the gradient of the gain's error, and reads Q off the Riccati
    /// equation. R stays at its initial value.
    Gradient {
        /// The step's size. The paper's is 0.1.
        learning_rate: f64,
    },
    /// Eq. 19 with the gain's error as a penalty, and Q from the Riccati equation. R stays at its
    /// initial value, and K₀ is the observed gain. The value matrix only grows, so start from a
    /// small Q. Even then it can overshoot and diverge.
    ModelBased,
}

/// The settings of [`IteratedReward::fit`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IteratedRewardSettings {
    /// The method. Default Algorithm 1.
    pub algorithm: Algorithm,
    /// The most iterations, up to a million. Default 5,000.
    pub iterations: usize,
    /// ε_k: the run stops once ‖K_(i+1) − K_i‖₂ is below this. Default 1e-10.
    pub gain_tolerance: f64,
}

impl Default for IteratedRewardSettings {
    fn default() -> Self {
        Self { algorithm: Algorithm::default(), iterations: 5000, gain_tolerance: 1e-10 }
    }
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Convergence {
    /// The gain changed by less than the tolerance.
    Converged,
    /// The iterations ran out.
    IterationLimit,
    /// The next gain would not stabilise the system or has run away, or the next R would not be
    /// positive definite.
    Diverged,
}

/// The estimates after one iteration.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Iterate {
    /// The gain K.
    #[serde(with = "rows")]
    pub gain: DMatrix<f64>,
    /// The value matrix P.
    #[serde(with = "rows")]
    pub value: DMatrix<f64>,
    /// Q and R. As published, nothing keeps Q semi-definite.
    pub weights: RewardWeights,
}

/// Weights found by one of the paper's iterative methods, with the course that led to them.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IteratedReward {
    /// The start, and then each iteration.
    pub iterates: Vec<Iterate>,
    /// Why the run ended.
    pub convergence: Convergence,
    /// The number of directions that the method's data leaves free: of the reward's form M for
    /// Algorithm 1, and of Q for the baselines. Unless it is zero, the weights found are one
    /// explanation among many. [`InferredReward`](crate::InferredReward) names the entries.
    pub undetermined_directions: usize,
}

impl IteratedReward {
    /// Runs a method from the weights `initial`. The paper starts Algorithm 1 at Q = 10 I, R = I.
    ///
    /// # Errors
    /// [`Error::GainUndetermined`], [`Error::NotStabilising`], [`Error::MissingRewards`] for
    /// Algorithm 1, [`Error::Invalid`] for a bad setting or size, and those of
    /// [`RewardWeights::regulator`] for the initial weights.
    pub fn fit(
        system: &ContinuousSystem,
        demonstration: &Demonstration,
        initial: &RewardWeights,
        settings: &IteratedRewardSettings,
    ) -> Result<Self, Error> {
        let IteratedRewardSettings { algorithm, iterations, gain_tolerance } = *settings;
        cphy_core::Error::check(
            "the number of iterations",
            iterations as f64,
            iterations <= MOST_ITERATIONS,
            "at most a million",
        )?;
        cphy_core::Error::check_not_negative("the gain tolerance", gain_tolerance)?;
        let observed = stabilising_gain(system, demonstration)?.0.coefficients;
        let start = initial.regulator(system)?;
        let (rule, undetermined_directions) = Rule::new(algorithm, system, demonstration)?;
        let method = Method { system, observed, rule };

        let gain =
            if algorithm == Algorithm::ModelBased { method.observed.clone() } else { start.gain };
        let mut iterates = vec![Iterate { gain, value: start.x, weights: initial.clone() }];
        let mut convergence = Convergence::IterationLimit;
        for count in 0..iterations {
            let next =
                method.step(&iterates[count]).filter(|next| !method.has_overshot(next, &iterates));
            let Some(next) = next else {
                convergence = Convergence::Diverged;
                break;
            };
            // The Frobenius norm bounds the spectral one, and is far cheaper.
            let (gain, before) = (&next.gain, &iterates[count].gain);
            let settled = (gain - before).norm() < gain_tolerance * (gain.nrows() as f64).sqrt()
                && spectral_distance(gain, before)? < gain_tolerance;
            iterates.push(next);
            if settled {
                convergence = Convergence::Converged;
                break;
            }
        }
        Ok(Self { iterates, convergence, undetermined_directions })
    }
}

/// An algorithm with what it takes from the data.
enum Rule {
    RewardShaping { form: DMatrix<f64> },
    Gradient { learning_rate: f64 },
    ModelBased,
}

impl Rule {
    /// The rule, and the number of directions that its data leaves free.
    fn new(
        algorithm: Algorithm,
        system: &ContinuousSystem,
        demonstration: &Demonstration,
    ) -> Result<(Self, usize), Error> {
        let baseline = match algorithm {
            Algorithm::RewardShaping => {
                let problem = demonstration.form_problem()?.ok_or(Error::MissingRewards)?;
                let fit = problem.solve(Rank::default())?;
                let form = unpack(system.states(), fit.coefficients.as_slice());
                let free = fit.richness.unexcited.len() + fit.richness.weak.len();
                return Ok((Self::RewardShaping { form }, free));
            }
            Algorithm::Gradient { learning_rate } => Self::Gradient {
                learning_rate: cphy_core::Error::check_positive(
                    "the learning rate",
                    learning_rate,
                )?,
            },
            Algorithm::ModelBased => Self::ModelBased,
        };
        Ok((
            baseline,
            Evidence::new(system, demonstration, Structure::Full)?.free_directions_of_q()?,
        ))
    }
}

struct Method<'a> {
    system: &'a ContinuousSystem,
    observed: DMatrix<f64>,
    rule: Rule,
}

impl Method<'_> {
    /// Whether the model-based method is twice as far from the observed gain as after its first
    /// iteration. Its penalty then feeds on itself.
    fn has_overshot(&self, next: &Iterate, earlier: &[Iterate]) -> bool {
        let error = |iterate: &Iterate| (&iterate.gain - &self.observed).norm();
        matches!(self.rule, Rule::ModelBased)
            && earlier.get(1).is_some_and(|first| error(next) > 2.0 * error(first))
    }

    /// One iteration, or `None` if it diverges.
    fn step(&self, Iterate { gain, value, weights }: &Iterate) -> Option<Iterate> {
        let (a, b) = (self.system.a(), self.system.b());
        let r_factor = weights.r.clone().cholesky()?;
        let gain_error = gain - &self.observed;
        let evaluate = |penalty: f64| {
            let cost = weights.under(gain) + sandwich(&gain_error, &weights.r) * penalty;
            continuous_lyapunov(&(a - b * gain).transpose(), &cost).ok()
        };
        let value = match self.rule {
            Rule::RewardShaping { .. } => evaluate(-1.0)?,
            Rule::ModelBased => evaluate(1.0)?,
            Rule::Gradient { learning_rate } => {
                value - (b * r_factor.solve(&gain_error)).symmetric_part() * (2.0 * learning_rate)
            }
        };
        let gain = r_factor.solve(&b.tr_mul(&value));
        self.system.with_feedback(&gain).ok()?.is_stable().ok()?.then_some(())?;

        let drift = (&value * a).symmetric_part() * 2.0;
        let weights = match &self.rule {
            Rule::RewardShaping { form } => self.improve_weights(&gain, &drift, form)?,
            _ => RewardWeights { q: sandwich(&gain, &weights.r) - drift, r: weights.r.clone() },
        };
        Some(Iterate { gain, value, weights })
    }

    /// Eq. 21 in least squares: Q − KᵀRK = −`drift` and Q + K_pᵀRK_p = `form`. Their difference
    /// gives R and their mean Q, so the Kronecker products are never formed.
    fn improve_weights(
        &self,
        gain: &DMatrix<f64>,
        drift: &DMatrix<f64>,
        form: &DMatrix<f64>,
    ) -> Option<RewardWeights> {
        let (inputs, states) = gain.shape();
        let (unknowns, equations): (Vec<_>, Vec<_>) =
            (upper(inputs).collect(), upper(states).collect());
        // Each equation above the diagonal stands for its mirror image too.
        let weight = |row, column| if row == column { 1.0 } else { std::f64::consts::SQRT_2 };
        let responses = DMatrix::from_fn(unknowns.len(), equations.len(), |unknown, equation| {
            let ((i, j), (row, column)) = (unknowns[unknown], equations[equation]);
            let of = |k: &DMatrix<f64>| k[(i, row)] * k[(j, column)] + k[(j, row)] * k[(i, column)];
            (of(gain) + of(&self.observed)) * weight(row, column) * if i == j { 0.5 } else { 1.0 }
        });
        let sums = equations.iter().map(|&at| (form[at] + drift[at]) * weight(at.0, at.1));
        let sums = DMatrix::from_iterator(1, equations.len(), sums);
        let problem = LeastSquares::from_samples(&responses, &sums).ok()?;
        let r = match Triangular::new(&problem) {
            plain if plain.is_well_conditioned() => unpack(inputs, plain.solve()?.as_slice()),
            _ => unpack(inputs, problem.solve(Rank::default()).ok()?.coefficients.as_slice()),
        };
        r.clone().cholesky()?;
        let q = (sandwich(gain, &r) - drift + form - sandwich(&self.observed, &r)) / 2.0;
        Some(RewardWeights { q, r })
    }
}
