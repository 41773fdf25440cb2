//! The interacting multiple model filter.

mod settings;
mod state;

use arrayvec::ArrayVec;
pub use settings::{CustomMotion, ImmSettings, Mode, Switching};
pub use state::ImmState;
use state::{Belief, ModeState};

use crate::error::{check_count, check_not_negative, check_within, variances};
use crate::{
    ConstantAcceleration, ConstantVelocity, CoordinatedTurn, Error, Gaussian, Hover, MotionModel,
};

const MAX_MODES: usize = 8;
type PerMode<T> = ArrayVec<T, MAX_MODES>;

/// The interacting multiple model filter (IMM): a Kalman filter for each way of moving, weighed by
/// how well it predicts. One `Imm` serves any number of targets, each with its own [`ImmState`].
///
/// Modes share position and velocity. A mode's further states are its own: the probability that
/// flows in from other modes brings them at zero, with the mode's onset deviation. No step
/// allocates.
///
/// ```
/// use cphy_track::{Gaussian, Imm, ImmSettings, PositionSensor};
///
/// let imm = Imm::new(&ImmSettings::default())?;
/// let gps = PositionSensor::new([1.0; 3])?;
/// let mut state = imm.start(&Gaussian::from_deviations([0.0; 6], [10.0; 6])?);
/// for _ in 0..20 {
///     imm.predict(&mut state, 1.0)?;
///     state.update(&gps, &[3.0, 4.0, 0.0].into())?;
/// }
/// assert!(state.probabilities().next() > Some(0.5), "it hovers");
/// # Ok::<(), cphy_track::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Imm {
    models: Vec<Model>,
    start_probabilities: Vec<f64>,
    switching: Switching,
}

/// A checked [`Mode`], with the onset variances of its further states.
#[derive(Debug, Clone)]
enum Model {
    Hover(Hover),
    Straight(ConstantVelocity),
    Accelerating(ConstantAcceleration, [f64; 3]),
    Turning(CoordinatedTurn, [f64; 1]),
    Custom(CustomMotion),
}

impl Model {
    fn new(mode: &Mode) -> Result<Self, Error> {
        Ok(match *mode {
            Mode::Hover { density, speed_m_s } => Self::Hover(Hover::new(density, speed_m_s)?),
            Mode::ConstantVelocity { density } => Self::Straight(ConstantVelocity::new(density)?),
            Mode::ConstantAcceleration { density, onset_m_s2 } => Self::Accelerating(
                ConstantAcceleration::new(density)?,
                variances(onset_m_s2)?.diagonal().into(),
            ),
            Mode::CoordinatedTurn { density, turn_density, onset_rad_s } => Self::Turning(
                CoordinatedTurn::new(density, turn_density)?,
                variances([onset_rad_s])?.diagonal().into(),
            ),
            Mode::Custom(ref motion) => Self::Custom(motion.clone()),
        })
    }

    fn size(&self) -> usize {
        match self {
            Self::Accelerating(..) => 9,
            Self::Turning(..) => 7,
            _ => 6,
        }
    }

    /// The belief of a target that begins this mode in the state `shared`.
    fn begin(&self, shared: &Gaussian<6>) -> Belief {
        match self {
            Self::Accelerating(_, onset) => Belief::Nine(shared.extended(onset)),
            Self::Turning(_, onset) => Belief::Seven(shared.extended(onset)),
            _ => Belief::Six(*shared),
        }
    }

    /// The prediction from `mixed`, in which the mode's `own` belief has the weight `stay`.
    #[inline(always)]
    fn predict(
        &self,
        mixed: &Gaussian<6>,
        own: &Belief,
        stay: f64,
        step_s: f64,
    ) -> Result<Belief, Error> {
        #[inline(always)]
        fn step<const N: usize>(
            motion: &(impl MotionModel<N> + ?Sized),
            state: &Gaussian<N>,
            step_s: f64,
        ) -> Result<Gaussian<N>, Error> {
            motion.propagate(state, step_s).finite("predicted state")
        }
        Ok(match (self, own) {
            (Self::Hover(motion), _) => Belief::Six(step(motion, mixed, step_s)?),
            (Self::Straight(motion), _) => Belief::Six(step(motion, mixed, step_s)?),
            (Self::Custom(motion), _) => Belief::Six(step(&*motion.0, mixed, step_s)?),
            (Self::Accelerating(motion, onset), Belief::Nine(own)) => {
                Belief::Nine(step(motion, &widen(mixed, own, stay, onset), step_s)?)
            }
            (Self::Turning(motion, onset), Belief::Seven(own)) => {
                Belief::Seven(step(motion, &widen(mixed, own, stay, onset), step_s)?)
            }
            _ => unreachable!("the sizes were checked"),
        })
    }
}

/// Completes the mixture `mixed` with a mode's further states. They are those of `own` with the
/// probability `stay`, and otherwise zero with the variances `onset`.
#[inline(always)]
fn widen<const N: usize>(
    mixed: &Gaussian<6>,
    own: &Gaussian<N>,
    stay: f64,
    onset: &[f64],
) -> Gaussian<N> {
    let mut wide: Gaussian<N> = mixed.extended(&[]);
    let mut offset = own.mean;
    for row in 0..N {
        if row < 6 {
            offset[row] -= mixed.mean[row];
        } else {
            offset[row] *= 1.0 - stay;
            wide.mean[row] = stay * own.mean[row];
        }
    }
    for column in 6..N {
        for row in 0..=column {
            let value = stay * (own.covariance[(row, column)] + offset[row] * own.mean[column]);
            (wide.covariance[(row, column)], wide.covariance[(column, row)]) = (value, value);
        }
        wide.covariance[(column, column)] += (1.0 - stay) * onset[column - 6];
    }
    wide
}

#[inline(always)]
#[allow(unsafe_code, unused_variables, reason = "the standard library has no safe prefetch")]
fn prefetch(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch is a hint that accesses nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
}

fn check_distribution(probabilities: impl Iterator<Item = f64>) -> Result<(), Error> {
    let checked = probabilities.map(|value| check_not_negative("a probability", value));
    let total = checked.sum::<Result<f64, Error>>()?;
    check_within("the sum of the modes' probabilities", total, 1.0 - 1e-6..=1.0 + 1e-6, "one")?;
    Ok(())
}

impl Imm {
    /// A filter with these modes.
    ///
    /// # Errors
    /// [`Error::TooMany`] for more than eight modes. [`Error::Invalid`] if a list's length is not
    /// the number of modes, probabilities do not add up to one, or a value is negative or NaN.
    pub fn new(settings: &ImmSettings) -> Result<Self, Error> {
        let ImmSettings { modes, start_probabilities, switching } = settings.clone();
        let one_each = |what, found| cphy_core::Error::check_length(what, modes.len(), found);
        check_count("modes", modes.len(), MAX_MODES)?;
        one_each("start probabilities", start_probabilities.len())?;
        check_distribution(start_probabilities.iter().copied())?;
        let (Switching::PerStep(rows) | Switching::PerSecond(rows)) = &switching;
        one_each("rows of the switching matrix", rows.len())?;
        for row in rows {
            one_each("columns of the switching matrix", row.len())?;
            if matches!(switching, Switching::PerStep(_)) {
                check_distribution(row.iter().copied())?;
            }
            for &rate in row {
                check_not_negative("a switching rate", rate)?;
            }
        }
        let models = modes.iter().map(Model::new).collect::<Result<_, _>>()?;
        Ok(Self { models, start_probabilities, switching })
    }

    /// A target's state, with every mode at this position and velocity.
    pub fn start(&self, state: &Gaussian<6>) -> ImmState {
        let modes = self.models.iter().zip(&self.start_probabilities);
        let begin = |(model, &probability): (&Model, _)| ModeState {
            probability,
            belief: model.begin(state),
        };
        ImmState { modes: modes.map(begin).collect() }
    }

    /// Mixes the modes and moves each on by `step_s` seconds. A step of zero changes nothing.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a step that is negative or NaN, or a state from a filter with other
    /// modes; [`Error::NotFinite`] if a model's result is. The state is then as it was.
    pub fn predict(&self, state: &mut ImmState, step_s: f64) -> Result<(), Error> {
        self.check(state)?;
        if check_not_negative("the time step", step_s)? == 0.0 {
            return Ok(());
        }
        if let ([model], [only]) = (self.models.as_slice(), state.modes.as_mut_slice()) {
            let next = model.predict(&only.belief.marginal(), &only.belief, 1.0, step_s)?;
            only.belief.copy_from(&next);
            return Ok(());
        }
        let flows = self.flows(state, step_s);
        let mut shared = PerMode::<Gaussian<6>>::new();
        for mode in &state.modes {
            shared.push(mode.belief.marginal());
        }
        let mut next = PerMode::new();
        for (to, (model, own)) in self.models.iter().zip(&state.modes).enumerate() {
            let probability: f64 = flows[to].iter().sum();
            // A mode that nothing flows into keeps its own belief.
            let weights = if probability.is_normal() {
                flows[to].map(|flow| flow / probability)
            } else {
                std::array::from_fn(|from| f64::from(from == to))
            };
            let mixed = Gaussian::mixture(
                &weights[..shared.len()],
                #[inline(always)]
                |from| shared[from],
            );
            let belief = model.predict(&mixed, &own.belief, weights[to], step_s)?;
            next.push(ModeState { probability, belief });
        }
        state.copy_modes(&next);
        Ok(())
    }

    /// At `[to][from]`, the probability of being in `from` before the step and in `to` after it.
    fn flows(&self, state: &ImmState, step_s: f64) -> [[f64; MAX_MODES]; MAX_MODES] {
        let mut flows = [[0.0; MAX_MODES]; MAX_MODES];
        let (Switching::PerStep(rows) | Switching::PerSecond(rows)) = &self.switching;
        for (from, (row, mode)) in rows.iter().zip(&state.modes).enumerate() {
            let odds = |to: usize| match self.switching {
                Switching::PerStep(_) => row[to],
                Switching::PerSecond(_) if to == from => 1.0,
                Switching::PerSecond(_) => row[to] * step_s,
            };
            let scale = mode.probability / (0..row.len()).map(odds).sum::<f64>();
            (0..row.len()).for_each(|to| flows[to][from] = scale * odds(to));
        }
        flows
    }

    /// Starts loading `state` into the cache. Thousands of states do not fit there, and waiting
    /// for each would take almost as long as filtering it.
    #[inline]
    pub(crate) fn prefetch(&self, state: &ImmState) {
        for (mode, size) in state.modes.iter().zip(self.models.iter().map(Model::size)) {
            let used_bytes = size_of::<f64>() * (size * size + size + 2);
            let start = std::ptr::from_ref(mode).cast::<i8>();
            (0..used_bytes).step_by(64).for_each(|offset| prefetch(start.wrapping_add(offset)));
        }
    }

    /// Checks that `state` has this filter's modes.
    #[inline]
    pub(crate) fn check(&self, state: &ImmState) -> Result<(), Error> {
        cphy_core::Error::check_length("modes", self.models.len(), state.modes.len())?;
        for (model, mode) in self.models.iter().zip(&state.modes) {
            cphy_core::Error::check_length("states in a mode", model.size(), mode.belief.size())?;
        }
        Ok(())
    }
}
