use serde::{Deserialize, Serialize};

use super::device::Device;
use super::hypothesis::REMEMBERED_HITS;
use crate::error::{check_count, check_within, variances};
use crate::{Error, Imm, ImmSettings, Pose, RadarNoise};

const MAX_SENSORS: usize = 4096;

/// A [`Tracker`](crate::Tracker)'s sensors and rules. Only `sensors` usually needs setting.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrackerSettings {
    /// The sensors that reports may name, at most 4,096. The default is one [`Sensor::position`]
    /// named `remote-id`, with a period of 1 s.
    pub sensors: Vec<Sensor>,
    /// How far behind the clock a report may be, from 0 to 600 s. The default is 2 s. A new track
    /// is shown once its first report is older than this.
    pub lag_s: f64,
    /// How targets move.
    pub motion: ImmSettings,
    /// The standard deviations of a new track's velocity east, north and up. The default of 15,
    /// 15 and 4 m/s suits drones; raise it to follow faster aircraft.
    pub start_speed_m_s: [f64; 3],
    /// How reports are shared among tracks.
    pub association: Association,
    /// How many standard deviations a report may lie from a mode's prediction, from 1 to 10. The
    /// default is 4.5. A report with the track's own identity may lie 2.5 times as far.
    pub gate_deviations: f64,
    /// The M of "M of N": the reports that confirm a track, from 1 to 8. The default is 3. They
    /// must also be likelier from a target than from clutter. Two with one identity are enough.
    pub confirm_hits: usize,
    /// The N of "M of N": the sensor periods within which they must come. The default is 4.
    pub confirm_periods: usize,
    /// How long a confirmed track lasts without a report. The default is 5.5 s. It is raised to
    /// 3.5 periods of the track's sensor. A track that is weakly supported ends sooner.
    pub coast_s: f64,
    /// The most tracks, confirmed or not. The default is 100,000.
    pub max_tracks: usize,
    /// The most reports held, which are those within the lag. The default is 1,000,000.
    pub max_pending_reports: usize,
}

impl Default for TrackerSettings {
    fn default() -> Self {
        Self::with_sensors([Sensor::position("remote-id", 1.0)])
    }
}

impl TrackerSettings {
    /// The default rules with these sensors.
    pub fn with_sensors(sensors: impl IntoIterator<Item = Sensor>) -> Self {
        Self {
            sensors: sensors.into_iter().collect(),
            lag_s: 2.0,
            motion: ImmSettings::default(),
            start_speed_m_s: [15.0, 15.0, 4.0],
            association: Association::default(),
            gate_deviations: 4.5,
            confirm_hits: 3,
            confirm_periods: 4,
            coast_s: 5.5,
            max_tracks: 100_000,
            max_pending_reports: 1_000_000,
        }
    }
}

/// How the reports of one scan are shared among tracks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Association {
    /// Each track takes at most one report, by the likeliest assignment (global nearest neighbour).
    #[default]
    Optimal,
    /// Each confirmed track takes all reports in its gate, weighed by their probabilities over all
    /// assignments (JPDA). Confirmation and identities still follow the likeliest assignment.
    Probabilistic,
}

/// A source of reports.
///
/// ```json
/// {"name": "north", "period_s": 1, "kind": {"radar": {"pose": {"position": [0, 400, 12]}}}}
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sensor {
    /// The name in its reports.
    pub name: String,
    /// The usual time between its reports of one target, from 1 ms to 600 s.
    pub period_s: f64,
    /// What it measures, and how well.
    pub kind: SensorKind,
    /// The chance that it reports a target in one period. The default is 0.9.
    #[serde(default = "usual_detection_probability")]
    pub detection_probability: f64,
}

fn usual_detection_probability() -> f64 {
    0.9
}

impl Sensor {
    /// A sensor with the default detection probability.
    pub fn new(name: impl Into<String>, period_s: f64, kind: SensorKind) -> Self {
        Self {
            name: name.into(),
            period_s,
            kind,
            detection_probability: usual_detection_probability(),
        }
    }

    /// Remote ID or telemetry, good to 3 m across and 5 m in height.
    pub fn position(name: impl Into<String>, period_s: f64) -> Self {
        Self::new(name, period_s, SensorKind::Position { deviations_m: [3.0, 3.0, 5.0] })
    }

    /// A radar without range rate.
    pub fn radar(name: impl Into<String>, period_s: f64, pose: Pose, noise: RadarNoise) -> Self {
        Self::new(name, period_s, SensorKind::Radar { pose, noise, range_rate_m_s: None })
    }
}

/// What a [`Sensor`] measures. Accuracies are standard deviations.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum SensorKind {
    /// Positions, as from Remote ID or telemetry.
    Position {
        /// East, north and up, for reports that give none of their own.
        deviations_m: [f64; 3],
    },
    /// A [`Radar`](crate::Radar).
    Radar {
        /// Where it stands and faces.
        pose: Pose,
        /// Its accuracy.
        #[serde(default)]
        noise: RadarNoise,
        /// The accuracy of its range rates. Without it they are not used.
        range_rate_m_s: Option<f64>,
    },
    /// A [`Camera`](crate::Camera). One refines tracks; two whose sight lines cross start them.
    Camera {
        /// Where it stands and faces.
        pose: Pose,
        /// The accuracy of each angle.
        deviation_rad: f64,
    },
    /// A [`DirectionFinder`](crate::DirectionFinder). It refines confirmed tracks, but has no
    /// height with which to start one.
    DirectionFinder {
        /// Where it stands and faces.
        pose: Pose,
        /// The accuracy of the bearing.
        deviation_rad: f64,
    },
}

/// Checked settings, with the models that they describe.
#[derive(Debug, Clone)]
pub(super) struct Rules {
    pub(super) settings: TrackerSettings,
    pub(super) imm: Imm,
    /// One for each of the settings' sensors.
    pub(super) devices: Vec<Device>,
    pub(super) start_variances: [f64; 3],
    pub(super) longest_period_s: f64,
}

impl Rules {
    pub(super) fn new(settings: TrackerSettings) -> Result<Self, Error> {
        let sensors = &settings.sensors;
        let longest_period_s = sensors.iter().map(|sensor| sensor.period_s).reduce(f64::max);
        let longest_period_s =
            longest_period_s.ok_or(cphy_core::Error::Empty { what: "sensors" })?;
        check_count("sensors", sensors.len(), MAX_SENSORS)?;
        for (index, Sensor { name, .. }) in sensors.iter().enumerate() {
            if sensors[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(Error::RepeatedSensor { name: name.clone() });
            }
        }
        let (hits, periods) = (settings.confirm_hits as f64, settings.confirm_periods as f64);
        check_within("confirm_hits", hits, 1.0..=REMEMBERED_HITS as f64, "from 1 to 8")?;
        check_within("confirm_periods", periods, hits..=100.0, "from confirm_hits to 100")?;
        check_within("lag_s", settings.lag_s, 0.0..=600.0, "from 0 to 600")?;
        check_within("coast_s", settings.coast_s, 0.0..=3600.0, "from 0 to 3600")?;
        check_within("gate_deviations", settings.gate_deviations, 1.0..=10.0, "from 1 to 10")?;
        cphy_core::Error::check_positive("max_tracks", settings.max_tracks as f64)?;
        cphy_core::Error::check_positive(
            "max_pending_reports",
            settings.max_pending_reports as f64,
        )?;
        Ok(Self {
            imm: Imm::new(&settings.motion)?,
            devices: sensors.iter().map(Device::new).collect::<Result<_, _>>()?,
            start_variances: variances(settings.start_speed_m_s)?.diagonal().into(),
            longest_period_s,
            settings,
        })
    }

    /// The largest NIS of a report that may belong to a track.
    pub(super) fn gate(&self) -> f64 {
        self.settings.gate_deviations.powi(2)
    }
}
