//! Turns the numbers in a report into something that a filter can use.

use std::f64::consts::{PI, TAU};

use cphy_core::{Measurement, Sample, wrap_angle};

use crate::error::{check_within, variances};
use crate::sensor::{Mount, RangeRate};
use crate::{
    Camera, DirectionFinder, Error, Gaussian, ImmState, Matrix, PositionSensor, Radar, Sensor,
    SensorKind, SensorModel, Vector, WithRangeRate,
};

/// The least density assumed of false positions, 20 in a km³, which also covers new targets.
pub(super) const MIN_CLUTTER_PER_M3: f64 = 2e-8;
/// False reports assumed in each resolution cell. For positions it caps the density above, so that
/// a distant radar, whose cells are huge, can still confirm a track.
const POSITION_CLUTTER: f64 = 1e-3;
const CAMERA_CLUTTER: f64 = 1e-3;
const BEARING_CLUTTER: f64 = 3e-2;
/// The range rates of clutter are taken to spread evenly over this width.
const RATE_SPREAD_M_S: f64 = 60.0;

/// A checked [`Sensor`].
#[derive(Debug, Clone)]
pub(crate) struct Device {
    pub(crate) model: Model,
    pub(crate) period_s: f64,
    /// Kept below one, so that a miss never rules a track out.
    pub(super) detection_probability: f64,
    /// The logarithm of the chance of a miss.
    pub(super) log_miss: f64,
}

#[derive(Debug, Clone)]
pub(crate) enum Model {
    Position(PositionSensor),
    Radar(Radar, Option<RangeRate>),
    Camera(Camera),
    DirectionFinder(DirectionFinder),
}

impl Device {
    pub(crate) fn new(sensor: &Sensor) -> Result<Self, Error> {
        let model = match sensor.kind {
            SensorKind::Position { deviations_m } => {
                Model::Position(PositionSensor::new(check_deviations(deviations_m)?)?)
            }
            SensorKind::Radar { pose, noise, range_rate_m_s } => {
                let radar = Radar::new(pose, noise)?;
                let doppler = range_rate_m_s.map(|deviation| radar.with_range_rate(deviation));
                Model::Radar(radar, doppler.transpose()?.map(|doppler| doppler.rate))
            }
            SensorKind::Camera { pose, deviation_rad } => {
                Model::Camera(Camera::new(pose, deviation_rad)?)
            }
            SensorKind::DirectionFinder { pose, deviation_rad } => {
                Model::DirectionFinder(DirectionFinder::new(pose, deviation_rad)?)
            }
        };
        let detection = sensor.detection_probability;
        check_within("detection_probability", detection, 0.01..=1.0, "from 0.01 to 1")?;
        let detection_probability = detection.min(0.99);
        Ok(Self {
            model,
            period_s: check_within("period_s", sensor.period_s, 1e-3..=600.0, "from 0.001 to 600")?,
            detection_probability,
            log_miss: (1.0 - detection_probability).ln(),
        })
    }

    /// Where the sensor stands, if it measures only directions.
    pub(super) fn viewpoint(&self) -> Option<&Mount> {
        match &self.model {
            Model::Camera(Camera { mount, .. })
            | Model::DirectionFinder(DirectionFinder { mount, .. }) => Some(mount),
            Model::Position(_) | Model::Radar(..) => None,
        }
    }

    /// Checks that `measurement` is of this sensor's kind, and within limits.
    pub(super) fn check(&self, name: &str, measurement: &Measurement) -> Result<(), Error> {
        let (bearing, elevation) = match (&self.model, *measurement) {
            (Model::Position(_), Measurement::Position { position, deviations_m }) => {
                deviations_m.map(check_deviations).transpose()?;
                return Ok(Sample::new(0.0, position).check_after(None)?);
            }
            (
                Model::Radar(..),
                Measurement::Radar { range_m, bearing_rad, elevation_rad, range_rate_m_s },
            ) => {
                check_within("range_m", range_m, 0.0..=1e6, "from 0 to 1,000,000")?;
                let rate = range_rate_m_s.unwrap_or(0.0);
                check_within("range_rate_m_s", rate, -1e4..=1e4, "within ±10,000")?;
                (bearing_rad, elevation_rad)
            }
            (Model::Camera(_), Measurement::Direction { bearing_rad, elevation_rad: Some(up) }) => {
                (bearing_rad, up)
            }
            (Model::DirectionFinder(_), Measurement::Direction { bearing_rad, .. }) => {
                (bearing_rad, 0.0)
            }
            (model, _) => {
                let expected = match model {
                    Model::Position(_) => "`position`",
                    Model::Radar(..) => "`range_m`, `bearing_rad` and `elevation_rad`",
                    Model::Camera(_) => "just `bearing_rad` and `elevation_rad`",
                    Model::DirectionFinder(_) => "just `bearing_rad`",
                };
                return Err(Error::WrongMeasurement { sensor: name.to_owned(), expected });
            }
        };
        // Wide enough for any convention and for noise, but not for degrees.
        check_within("bearing_rad", bearing, -TAU..=TAU, "within ±2π")?;
        check_within("elevation_rad", elevation, -PI..=PI, "within ±π")?;
        Ok(())
    }

    /// `None` only for a measurement that [`check`](Self::check) refuses.
    #[inline]
    pub(super) fn observe(&self, measurement: &Measurement) -> Option<Observation<'_>> {
        Some(match (&self.model, *measurement) {
            (Model::Position(usual), Measurement::Position { position, deviations_m }) => {
                let covariance = deviations_m.map_or(Ok(usual.noise), variances).ok()?;
                Observation::Position(Gaussian { mean: position, covariance }, None)
            }
            (
                Model::Radar(radar, rate),
                Measurement::Radar { range_m, bearing_rad, elevation_rad, range_rate_m_s },
            ) => Observation::Position(
                radar.locate(&[elevation_rad, bearing_rad, range_m].into()),
                rate.as_ref().zip(range_rate_m_s),
            ),
            (Model::Camera(camera), Measurement::Direction { bearing_rad, elevation_rad }) => {
                Observation::Sight(camera, [elevation_rad?, wrap_angle(bearing_rad)].into())
            }
            (Model::DirectionFinder(finder), Measurement::Direction { bearing_rad, .. }) => {
                Observation::Bearing(finder, [wrap_angle(bearing_rad)].into())
            }
            _ => return None,
        })
    }

    /// The density of false reports around `observation`, in the units of its likelihood.
    /// `seen_per_m3` is the density of false positions that the sensor has lately shown.
    #[inline]
    pub(super) fn clutter_density(&self, observation: &Observation<'_>, seen_per_m3: f64) -> f64 {
        match observation {
            Observation::Position(fix, rate) => {
                let cell = (TAU.powi(3) * fix.covariance.determinant().abs()).sqrt();
                let density = MIN_CLUTTER_PER_M3.min(POSITION_CLUTTER / cell).max(seen_per_m3);
                if rate.is_some() { density / RATE_SPREAD_M_S } else { density }
            }
            Observation::Sight(camera, _) => CAMERA_CLUTTER / (TAU * camera.noise()[0]),
            Observation::Bearing(finder, _) => BEARING_CLUTTER / (TAU * finder.noise()[0]).sqrt(),
        }
    }
}

fn check_deviations(deviations_m: [f64; 3]) -> Result<[f64; 3], Error> {
    for deviation in deviations_m {
        check_within("deviations_m", deviation, 1e-3..=1e5, "from 0.001 to 100,000")?;
    }
    Ok(deviations_m)
}

/// A measurement with its sensor's model. A radar's is turned into a position, so that nothing is
/// linearised about a prediction that may lie on the other side of the radar.
pub(super) enum Observation<'a> {
    Position(Gaussian<3>, Option<(&'a RangeRate, f64)>),
    Sight(&'a Camera, Vector<2>),
    Bearing(&'a DirectionFinder, Vector<1>),
}

/// Evaluates `$body` with the observation's sensor model and measurement, whatever their sizes.
macro_rules! any_sensor {
    ($observation:expr, ($sensor:ident, $measured:ident) => $body:expr) => {
        match *$observation {
            Observation::Position(ref fix, None) => {
                let ($sensor, $measured) = (&PositionSensor { noise: fix.covariance }, fix.mean);
                $body
            }
            Observation::Position(ref fix, Some((&rate, measured))) => {
                let sensor = PositionSensor { noise: fix.covariance };
                let ($sensor, $measured) =
                    (&WithRangeRate { sensor, rate }, fix.mean.push(measured));
                $body
            }
            Observation::Sight($sensor, $measured) => $body,
            Observation::Bearing($sensor, $measured) => $body,
        }
    };
}

impl Observation<'_> {
    /// See [`ImmState::likelihood`].
    pub(super) fn likelihood(&self, state: &ImmState, offset_s: f64, gate: f64) -> f64 {
        any_sensor!(self, (sensor, measured) => state.likelihood(sensor, &measured, offset_s, gate))
    }

    /// Updates `state` with this observation, made a moment after it by `offset_s`.
    pub(super) fn update(&self, state: &mut ImmState, offset_s: f64) -> Result<(), Error> {
        any_sensor!(self, (sensor, measured) => state.update_after(sensor, &measured, offset_s))
            .map(drop)
    }

    /// The centre and the standard deviations of the observation on its sensor's map: east and
    /// north for a position, and elevation and bearing for a direction.
    #[inline]
    pub(super) fn footprint(&self) -> (Vector<2>, Vector<2>) {
        let deviations = |noise: Matrix<2>| noise.diagonal().map(f64::sqrt);
        match self {
            Self::Position(fix, _) => (fix.mean.xy(), deviations(fix.marginal().covariance)),
            Self::Sight(camera, angles) => (*angles, deviations(camera.noise())),
            Self::Bearing(finder, bearing) => {
                ([0.0, bearing[0]].into(), [PI, finder.noise()[0].sqrt()].into())
            }
        }
    }
}
