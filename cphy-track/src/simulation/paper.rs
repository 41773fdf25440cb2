use cphy_core::{Enu, Estimate, Sample, Trajectory};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::measure_noisily;
use crate::{
    ConstantVelocity, Error, Filter, Gaussian, Imm, ImmState, Kalman, Pose, Radar, RadarNoise,
    Vector,
};

/// The radar simulation of Perrusquía et al. (2024, Eq. 1): a radar with the default
/// [`RadarNoise`] watches a flight, and a constant-velocity extended Kalman filter follows it.
///
/// ```
/// use cphy_core::{Sample, Trajectory};
/// use cphy_track::RadarSimulation;
///
/// let east = (0..60).map(f64::from).map(|t| Sample::new(t, [5.0 * t, 0.0, 40.0]));
/// let flight = Trajectory::new(east.collect())?;
/// let radar = RadarSimulation { flight_offset_m: [250.0, 250.0], ..Default::default() };
/// let track = radar.track(&flight, 7)?;
/// assert!((track.last().position - flight.last().position).norm() < 15.0);
/// # Ok::<(), cphy_track::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RadarSimulation {
    /// How far east and north of the radar the flight's origin lies. The default is 250 m each.
    pub flight_offset_m: [f64; 2],
    /// Multiplies the variances of the simulated noise. The filter always assumes 1, the default.
    pub noise_factor: f64,
    /// The filter's `q` east, north and up, in m²/s³. The default is the paper's 0.1, 0.1, 0.02.
    pub process_noise: [f64; 3],
}

impl Default for RadarSimulation {
    fn default() -> Self {
        Self { flight_offset_m: [250.0; 2], noise_factor: 1.0, process_noise: [0.1, 0.1, 0.02] }
    }
}

impl RadarSimulation {
    /// The paper's seven values of [`flight_offset_m`](Self::flight_offset_m).
    pub const PAPER_OFFSETS_M: [[f64; 2]; 7] = [
        [0.0, 0.0],
        [250.0, 250.0],
        [500.0, 0.0],
        [0.0, 500.0],
        [150.0, 50.0],
        [50.0, 150.0],
        [750.0, 750.0],
    ];
    /// The paper's two values of [`noise_factor`](Self::noise_factor).
    pub const PAPER_NOISE_FACTORS: [f64; 2] = [1.0, 3.0];
    /// The standard deviation of each velocity when the filter starts.
    const START_SPEED_M_S: f64 = 10.0;

    /// The filtered positions at the flight's own times and in its own coordinates. The filter
    /// starts at rest at the first measurement, and again after each gap.
    ///
    /// # Errors
    /// [`Error::Invalid`] if a setting is NaN, or a noise is negative.
    pub fn track(&self, flight: &Trajectory, seed: u64) -> Result<Trajectory, Error> {
        let radar = self.radar()?;
        let motion = ConstantVelocity::new(self.process_noise)?;
        let step = |state: &mut Gaussian<6>, step_s, measurement: &_| {
            Kalman.predict(state, &motion, step_s)?;
            Kalman.update(state, &radar, measurement).map(drop)
        };
        let track = self.follow(
            flight,
            seed,
            |start| start,
            step,
            |time_s, state| Sample::new(time_s, state.mean.xyz()),
        )?;
        Ok(flight.with_samples(track)?)
    }

    /// What `imm` makes of the measurements that [`track`](Self::track) filters, one estimate for
    /// each sample. It too starts again after each gap, and assumes a noise factor of 1.
    ///
    /// # Errors
    /// Those of [`track`](Self::track).
    pub fn estimates(
        &self,
        imm: &Imm,
        flight: &Trajectory,
        seed: u64,
    ) -> Result<Vec<Estimate>, Error> {
        let radar = self.radar()?;
        let step = |state: &mut ImmState, step_s, measurement: &_| {
            imm.predict(state, step_s)?;
            state.update_position(&radar.locate(measurement)).map(drop)
        };
        self.follow(
            flight,
            seed,
            |start| imm.start(&start),
            step,
            |time_s, state| state.estimate().at(time_s),
        )
    }

    /// The radar, placed in the flight's coordinates.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the offset is NaN.
    pub fn radar(&self) -> Result<Radar, Error> {
        let [east, north] = self.flight_offset_m;
        Radar::new(Pose::at(Enu::new(-east, -north, 0.0)), RadarNoise::default())
    }

    /// The noisy elevation, bearing and range of each sample: what [`track`](Self::track) filters
    /// when given the same seed.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the offset is NaN or the noise factor is negative.
    pub fn measurements(&self, flight: &Trajectory, seed: u64) -> Result<Vec<Vector<3>>, Error> {
        let factor = cphy_core::Error::check_not_negative("the noise factor", self.noise_factor)?;
        let (radar, mut rng) = (self.radar()?, Xoshiro256PlusPlus::seed_from_u64(seed));
        let measure = |sample: &Sample| measure_noisily(&radar, &sample.position, factor, &mut rng);
        Ok(flight.samples().iter().map(measure).collect())
    }

    /// Runs a filter over each segment of the flight, and reads it at each sample.
    fn follow<State, Output>(
        &self,
        flight: &Trajectory,
        seed: u64,
        start: impl Fn(Gaussian<6>) -> State,
        step: impl Fn(&mut State, f64, &Vector<3>) -> Result<(), Error>,
        read: impl Fn(f64, &State) -> Output,
    ) -> Result<Vec<Output>, Error> {
        let (radar, measurements) = (self.radar()?, self.measurements(flight, seed)?);
        let mut outputs = Vec::with_capacity(measurements.len());
        for segment in flight.segments() {
            let measurements = &measurements[outputs.len()..];
            let position = radar.locate(&measurements[0]);
            let mut state = start(position.extended(&[Self::START_SPEED_M_S.powi(2)]));
            outputs.push(read(segment[0].time_s, &state));
            for (pair, measurement) in segment.windows(2).zip(&measurements[1..]) {
                step(&mut state, pair[1].time_s - pair[0].time_s, measurement)?;
                outputs.push(read(pair[1].time_s, &state));
            }
        }
        Ok(outputs)
    }
}
