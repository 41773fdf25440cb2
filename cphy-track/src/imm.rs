//! The interacting multiple model filter.

mod bank;
mod elementary;
mod predict;
mod saved;
mod settings;
mod state;
mod update;

use arrayvec::ArrayVec;
use bank::{Bank, LANES, at, modes_by_lane};
use fearless_simd::Simd;
use predict::Models;
pub use settings::{CustomMotion, ImmSettings, Mode, Switching};
pub use state::ImmState;

use crate::error::{check_count, check_within};
use crate::simd::with_simd;
use crate::{Error, Gaussian};

const MAX_MODES: usize = 8;
const MAX_BANKS: usize = MAX_MODES / LANES;
/// The number of states of each mode.
type Sizes = ArrayVec<u8, MAX_MODES>;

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
    /// One for each bank.
    models: Vec<Models>,
    /// A new target, but for its position and velocity.
    start: ImmState,
}

fn check_distribution(probabilities: impl Iterator<Item = f64>) -> Result<(), Error> {
    let checked =
        probabilities.map(|value| cphy_core::Error::check_not_negative("a probability", value));
    let total = checked.sum::<Result<f64, _>>()?;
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
        let ImmSettings { modes, start_probabilities, switching } = settings;
        let one_each = |what, found| cphy_core::Error::check_length(what, modes.len(), found);
        check_count("modes", modes.len(), MAX_MODES)?;
        one_each("start probabilities", start_probabilities.len())?;
        check_distribution(start_probabilities.iter().copied())?;
        let (Switching::PerStep(rows) | Switching::PerSecond(rows)) = switching;
        one_each("rows of the switching matrix", rows.len())?;
        for row in rows {
            one_each("columns of the switching matrix", row.len())?;
            if matches!(switching, Switching::PerStep(_)) {
                check_distribution(row.iter().copied())?;
            }
            for &rate in row {
                cphy_core::Error::check_not_negative("a switching rate", rate)?;
            }
        }
        let (mut models, mut banks) = (Vec::new(), Vec::new());
        for indices in modes_by_lane(modes.len()) {
            let (own, mut bank) =
                (Models::new(modes, indices, switching)?, Bank::filled([0.0; LANES]));
            bank.probability = indices.map(|mode| start_probabilities[mode]);
            (6..).zip(own.onset).for_each(|(row, onset)| bank.covariance[at(row, row)] = onset);
            models.push(own);
            banks.push(bank);
        }
        let sizes = modes.iter().map(|mode| match mode {
            Mode::ConstantAcceleration { .. } => 9,
            Mode::CoordinatedTurn { .. } => 7,
            _ => 6,
        });
        Ok(Self { models, start: ImmState { banks: banks.into(), sizes: sizes.collect() } })
    }

    /// A target's state, with every mode at this position and velocity.
    pub fn start(&self, state: &Gaussian<6>) -> ImmState {
        let mut started = self.start.clone();
        for bank in &mut started.banks {
            (0..LANES).for_each(|lane| bank.set(lane, state));
        }
        started
    }

    /// Mixes the modes and moves each on by `step_s` seconds. A step of zero changes nothing.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a step that is negative or NaN, or a state from a filter with other
    /// modes; [`Error::NotFinite`] if a model's result is. The state is then as it was.
    pub fn predict(&self, state: &mut ImmState, step_s: f64) -> Result<(), Error> {
        self.check(state)?;
        if cphy_core::Error::check_not_negative("the time step", step_s)? == 0.0 {
            return Ok(());
        }
        with_simd!(simd => self.predict_with(simd, state, step_s))
    }

    #[inline(always)]
    fn predict_with(
        &self,
        simd: impl Simd,
        state: &mut ImmState,
        step_s: f64,
    ) -> Result<(), Error> {
        let mut shares = [[0.0; LANES]; MAX_BANKS];
        for ((shares, models), bank) in shares.iter_mut().zip(&self.models).zip(&state.banks) {
            *shares = models.share(simd, bank, step_s);
        }
        let mut before = ArrayVec::<Bank, MAX_BANKS>::new();
        before.try_extend_from_slice(&state.banks).expect("the modes are counted");
        let shares = &shares.as_flattened()[..state.sizes.len()];
        for (index, models) in self.models.iter().enumerate() {
            if !models.predict(simd, (&before, index), shares, step_s, &mut state.banks[index]) {
                state.banks.copy_from_slice(&before);
                return Err(Error::NotFinite { what: "predicted state" });
            }
        }
        Ok(())
    }

    /// Checks that `state` has this filter's modes.
    #[inline]
    pub(crate) fn check(&self, state: &ImmState) -> Result<(), Error> {
        let (expected, found) = (&self.start.sizes, &state.sizes);
        cphy_core::Error::check_length("modes", expected.len(), found.len())?;
        for (&expected, &found) in expected.iter().zip(found) {
            cphy_core::Error::check_length("states in a mode", expected.into(), found.into())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::*;

    fn start() -> Gaussian<6> {
        Gaussian::from_deviations(
            [300.0, 200.0, 80.0, 4.0, -3.0, 1.0],
            [9.0, 8.0, 7.0, 3.0, 2.0, 1.0],
        )
        .unwrap()
    }

    /// Follows a turning target with `mode` alone and with the Kalman filter of its model. The first
    /// of its two sensors gets the instructions that every processor has.
    fn agrees<const N: usize>(mode: Mode, motion: impl MotionModel<N>, onset: &[f64]) {
        let imm = Imm::new(&ImmSettings::single(mode)).unwrap();
        let radar = Radar::new(Pose::default(), RadarNoise::default()).unwrap();
        let (gps, doppler) =
            (PositionSensor::new([2.0; 3]).unwrap(), radar.with_range_rate(1.0).unwrap());
        let (mut state, mut plain) = (imm.start(&start()), start().extended::<N>(onset));
        for (time_s, step_s) in (1..20).map(|k| (f64::from(k), 0.3 + 0.1 * f64::from(k % 4))) {
            let (sin, cos) = (0.2 * time_s).sin_cos();
            let truth = Vector::from([
                300.0 + 20.0 * sin,
                180.0 + 20.0 * cos,
                80.0,
                4.0 * cos,
                -4.0 * sin,
                0.0,
            ]);
            dispatch!(Level::baseline(), simd => {
                imm.predict_with(simd, &mut state, step_s).unwrap();
                state.update_with(simd, &gps, &truth.xyz(), 0.0).unwrap();
            });
            Kalman.predict(&mut plain, &motion, step_s).unwrap();
            Kalman.update(&mut plain, &gps, &truth.xyz()).unwrap();

            imm.predict(&mut state, step_s).unwrap();
            Kalman.predict(&mut plain, &motion, step_s).unwrap();
            let echo = doppler.measure(&truth);
            let expected = Kalman.update(&mut plain, &doppler, &echo).unwrap().log_likelihood();
            assert_relative_eq!(state.update(&doppler, &echo).unwrap(), expected, epsilon = 1e-8);
        }
        let found = state.banks[0].get::<N>(0);
        assert_relative_eq!(found.mean, plain.mean, epsilon = 1e-9);
        assert_relative_eq!(found.covariance, plain.covariance, epsilon = 1e-9);
    }

    #[test]
    fn each_mode_alone_is_the_kalman_filter_of_its_model() {
        let density = [0.5, 0.3, 0.1];
        let turn = Mode::CoordinatedTurn { density, turn_density: 0.01, onset_rad_s: 0.5 };
        let speeding = Mode::ConstantAcceleration { density, onset_m_s2: [1.0, 2.0, 3.0] };
        let straight = ConstantVelocity::new(density).unwrap();
        agrees(Mode::Hover { density, speed_m_s: 0.3 }, Hover::new(density, 0.3).unwrap(), &[]);
        agrees(Mode::ConstantVelocity { density }, straight, &[]);
        agrees(Mode::custom(straight), straight, &[]);
        agrees(speeding, ConstantAcceleration::new(density).unwrap(), &[1.0, 4.0, 9.0]);
        agrees(turn, CoordinatedTurn::new(density, 0.01).unwrap(), &[0.25]);
    }

    #[test]
    fn the_order_of_six_modes_changes_nothing() {
        let mut modes = ImmSettings::default().modes;
        modes.extend([1.0, 9.0].map(|density| Mode::ConstantVelocity { density: [density; 3] }));
        let [forward, backward] =
            [[0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0]].map(|order: [usize; 6]| {
                let rates =
                    order.map(|from| order.map(|to| 0.01 * (1 + from + 3 * to) as f64).into());
                let imm = Imm::new(&ImmSettings {
                    modes: order.map(|mode| modes[mode].clone()).into(),
                    start_probabilities: order.map(|mode| (1 + mode) as f64 / 21.0).into(),
                    switching: Switching::PerSecond(rates.into()),
                });
                let (imm, gps) = (imm.unwrap(), PositionSensor::new([2.0; 3]).unwrap());
                let mut state = imm.start(&start());
                for time_s in (1..20).map(f64::from) {
                    imm.predict(&mut state, 0.7).unwrap();
                    state.update(&gps, &[300.0 + time_s * time_s, 200.0, 80.0].into()).unwrap();
                }
                let json = serde_json::to_string(&state).unwrap();
                assert_eq!(serde_json::from_str::<ImmState>(&json).unwrap(), state);
                assert_relative_eq!(state.probabilities().sum::<f64>(), 1.0, epsilon = 1e-12);
                state.estimate()
            });
        assert_relative_eq!(forward.mean, backward.mean, epsilon = 1e-9);
        assert_relative_eq!(forward.covariance, backward.covariance, epsilon = 1e-9);
    }
}
