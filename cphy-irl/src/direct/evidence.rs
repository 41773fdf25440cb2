use cphy_control::{ContinuousSystem, LeastSquares, Rank, Regression, continuous_lyapunov};
use nalgebra::{DMatrix, DVector};

use crate::symmetric::{pack, sandwich, upper};
use crate::triangular::Triangular;
use crate::{Demonstration, Entry, Error, RewardWeights, Structure};

/// No data is taken to be more precise than this, so that rounding is not read as information.
const FINEST_PRECISION: f64 = 1e-10;

/// What a demonstration says about the unknown weights, as linear equations in them.
pub(crate) struct Evidence {
    pub gain: Regression,
    pub entries: Vec<Entry>,
    pub samples: f64,
    /// The scales that no gain can show: one for each decoupled part of the problem.
    pub blind_scales: usize,
    /// BᵀP − RK for each unknown set to one.
    optimality: Vec<DMatrix<f64>>,
    /// F times the transpose of each of those, one below the other.
    seen_optimality: DMatrix<f64>,
    /// F with ‖F Kᵀ‖ the root mean square of K e.
    error_root: DMatrix<f64>,
    rewards: Option<RewardEvidence>,
}

/// ‖`root` pack(M) − `values`‖ is how far, in root mean square, the reward values under M are from
/// those under the best M.
struct RewardEvidence {
    root: DMatrix<f64>,
    values: DVector<f64>,
    /// `root` pack(M) for each unknown set to one, side by side.
    responses: DMatrix<f64>,
    /// The root mean square error under the best M.
    noise: f64,
}

/// The observed gain and the problem that it solves, if the data shows all of it and a regulator
/// could have it.
pub(crate) fn stabilising_gain(
    system: &ContinuousSystem,
    demonstration: &Demonstration,
) -> Result<(Regression, LeastSquares), Error> {
    demonstration.check_sizes(system.states(), system.inputs())?;
    // With no samples to spare the residual is zero, and noise would pass for signal.
    let (needed, found) = (2 * system.states(), demonstration.samples());
    if found < needed {
        return Err(cphy_control::Error::TooFewSamples { needed, found }.into());
    }
    let problem = demonstration.gain_problem()?;
    let gain = problem.solve(Rank::default())?;
    if !gain.richness.is_rich() {
        return Err(Error::GainUndetermined {
            directions: [gain.richness.unexcited, gain.richness.weak].concat(),
        });
    }
    if !system.with_feedback(&gain.coefficients)?.is_stable()? {
        return Err(Error::NotStabilising);
    }
    Ok((gain, problem))
}

impl Evidence {
    pub fn new(
        system: &ContinuousSystem,
        demonstration: &Demonstration,
        structure: Structure,
    ) -> Result<Self, Error> {
        let (gain, gain_problem) = stabilising_gain(system, demonstration)?;
        let samples = demonstration.samples() as f64;
        let unknown =
            |&(row, column): &(usize, usize)| row == column || structure == Structure::Full;
        let of_q =
            upper(system.states()).filter(unknown).map(|(row, column)| Entry::Q(row, column));
        let of_r =
            upper(system.inputs()).filter(unknown).map(|(row, column)| Entry::R(row, column));
        let rewards = demonstration.form_problem()?.map(|problem| -> Result<_, Error> {
            let reduced = Triangular::new(&problem);
            let (rank, residual_rms) = if reduced.is_well_conditioned() {
                (reduced.values.len(), reduced.unexplained / samples.sqrt())
            } else {
                let fit = problem.solve(Rank::default())?;
                (fit.richness.rank, fit.residual_rms[0])
            };
            let spare = (samples - rank as f64).max(0.0);
            // Too few values to show their own noise are taken to be as noisy as the inputs.
            let noise = if spare < 5.0 { 0.0 } else { residual_rms * (samples / spare).sqrt() };
            Ok(RewardEvidence {
                root: reduced.factor / samples.sqrt(),
                values: reduced.values / samples.sqrt(),
                responses: DMatrix::zeros(0, 0),
                noise,
            })
        });
        let mut evidence = Self {
            entries: of_q.chain(of_r).collect(),
            samples,
            blind_scales: match (&rewards, structure) {
                (Some(_), _) => 0,
                (None, Structure::Full) => 1,
                (None, Structure::Diagonal) => decoupled_parts(system),
            },
            optimality: Vec::new(),
            seen_optimality: DMatrix::zeros(0, 0),
            error_root: gain_problem.compressed().0.remove_rows(system.states(), system.inputs())
                / samples.sqrt(),
            rewards: rewards.transpose()?,
            gain,
        };
        evidence.find_responses(system)?;
        Ok(evidence)
    }

    /// Finds what each unknown adds to the equations.
    fn find_responses(&mut self, system: &ContinuousSystem) -> Result<(), Error> {
        let k = &self.gain.coefficients;
        let (closed_loop_t, b_t) =
            (system.with_feedback(k)?.a().transpose(), system.b().transpose());
        let (mut optimality, mut forms) = (Vec::new(), Vec::new());
        for unit in self.units() {
            let form = unit.under(k);
            optimality.push(&b_t * continuous_lyapunov(&closed_loop_t, &form)? - unit.r * k);
            forms.extend(pack(&form));
        }
        let (states, count) = (system.states(), optimality.len());
        self.seen_optimality = DMatrix::zeros(count * states, system.inputs());
        for (unknown, shortfall) in optimality.iter().enumerate() {
            let mut seen = self.seen_optimality.rows_mut(unknown * states, states);
            self.error_root.mul_to(&shortfall.transpose(), &mut seen);
        }
        self.optimality = optimality;
        if let Some(RewardEvidence { root, responses, .. }) = &mut self.rewards {
            *responses = &*root * DMatrix::from_vec(root.ncols(), count, forms);
        }
        Ok(())
    }

    /// The weights whose unknowns have `values`.
    pub fn weights(&self, values: &[f64]) -> RewardWeights {
        let (inputs, states) = self.gain.coefficients.shape();
        let mut weights =
            RewardWeights { q: DMatrix::zeros(states, states), r: DMatrix::zeros(inputs, inputs) };
        for (entry, &value) in self.entries.iter().zip(values) {
            let (matrix, i, j) = match *entry {
                Entry::Q(i, j) => (&mut weights.q, i, j),
                Entry::R(i, j) => (&mut weights.r, i, j),
            };
            (matrix[(i, j)], matrix[(j, i)]) = (value, value);
        }
        weights
    }

    /// The weights with each unknown in turn set to one.
    pub fn units(&self) -> impl Iterator<Item = RewardWeights> {
        let count = self.entries.len();
        (0..count).map(move |one| {
            self.weights(DVector::from_fn(count, |at, _| f64::from(at == one)).as_slice())
        })
    }

    /// Diagonal weights of a plausible size, with R a multiple of the identity.
    pub fn first_guess(&self) -> RewardWeights {
        let k = &self.gain.coefficients;
        let shared =
            |rewards: &RewardEvidence| rewards.values.norm() / (2.0 * self.input_rms(k).powi(2));
        let size = self.rewards.as_ref().map(shared).filter(|size| size.is_normal()).unwrap_or(1.0);
        let r = DMatrix::from_diagonal_element(k.nrows(), k.nrows(), size);
        RewardWeights { q: DMatrix::from_diagonal(&sandwich(k, &r).diagonal()), r }
    }

    /// The equations `matrix` θ = `constants` in the unknowns θ, scaled so that a residual of one
    /// is the noise of one sample. `r` is the present estimate of R.
    pub fn equations(&self, r: &DMatrix<f64>) -> Result<(DMatrix<f64>, DVector<f64>), Error> {
        let k = &self.gain.coefficients;
        let r_inverse = r.clone().cholesky().ok_or(Error::NotPositiveDefinite)?.inverse();
        let input_noise = self.input_noise().max(FINEST_PRECISION * self.input_rms(k)).max(1e-150);
        // R⁻¹ (BᵀP − RK) is, to first order, the optimal gain less the observed one.
        let for_inputs = &self.seen_optimality * (r_inverse / input_noise);
        let of_rewards = self.rewards.as_ref().map_or(0, |rewards| rewards.values.len());
        let mut matrix = DMatrix::zeros(k.len() + of_rewards, self.entries.len());
        let mut constants = DVector::zeros(matrix.nrows());
        for (input, responses) in for_inputs.column_iter().enumerate() {
            matrix.rows_mut(input * k.ncols(), k.ncols()).copy_from_slice(responses.as_slice());
        }
        if let Some(RewardEvidence { values, responses, noise, .. }) = &self.rewards {
            // An error in the gain reaches these equations through KᵀRK.
            let inherited =
                2.0 * self.input_rms(&(r * k)) * input_noise / (k.nrows() as f64).sqrt();
            let noise = noise.hypot(inherited).max(FINEST_PRECISION * values.norm()).max(1e-150);
            matrix.rows_mut(k.len(), of_rewards).copy_from(&(responses / noise));
            constants.rows_mut(k.len(), of_rewards).copy_from(&(values / noise));
        }
        Ok((matrix, constants))
    }

    /// The relative error of `weights`, whose optimal gain is `gain`, beyond the data's noise.
    pub fn misfit(&self, weights: &RewardWeights, gain: &DMatrix<f64>) -> f64 {
        let k = &self.gain.coefficients;
        let beyond =
            |error: f64, noise: f64, size: f64| (error - noise).max(0.0) / size.max(1e-150);
        let of_inputs = beyond(self.input_rms(&(gain - k)), self.input_noise(), self.input_rms(k));
        let of_rewards =
            self.rewards.as_ref().map_or(0.0, |RewardEvidence { root, values, noise, .. }| {
                let error = root * DVector::from(pack(&weights.under(k))) - values;
                beyond(error.norm(), *noise, values.norm())
            });
        of_inputs.max(of_rewards)
    }

    /// How many directions of Q the gain leaves free when R is known.
    pub fn free_directions_of_q(&self) -> Result<usize, Error> {
        let of_q = self.entries.iter().filter(|entry| matches!(entry, Entry::Q(..))).count();
        let equations = self.optimality[0].len();
        let responses =
            DMatrix::from_fn(of_q, equations, |unknown, at| self.optimality[unknown][at]);
        let fit = LeastSquares::from_samples(&responses, &DMatrix::zeros(1, equations))?
            .solve(Rank::default())?;
        Ok(fit.richness.unexcited.len())
    }

    fn input_rms(&self, gain: &DMatrix<f64>) -> f64 {
        (&self.error_root * gain.transpose()).norm()
    }

    fn input_noise(&self) -> f64 {
        self.gain.residual_rms.iter().map(|rms| rms * rms).sum::<f64>().sqrt()
    }
}

/// The number of groups of states and inputs that neither A nor B links.
fn decoupled_parts(system: &ContinuousSystem) -> usize {
    let states = system.states();
    let mut part: Vec<usize> = (0..states + system.inputs()).collect();
    for row in 0..states {
        let links = system
            .a()
            .row(row)
            .iter()
            .chain(&system.b().row(row))
            .map(|&entry| entry != 0.0)
            .collect::<Vec<_>>();
        for column in (0..links.len()).filter(|&column| links[column]) {
            let (kept, merged) = (part[row], part[column]);
            part.iter_mut().filter(|part| **part == merged).for_each(|part| *part = kept);
        }
    }
    part.iter().enumerate().filter(|(at, part)| at == *part).count()
}
