//! Sensor reports and track estimates.

use nalgebra::Matrix6;
use serde::{Deserialize, Serialize};

use crate::Enu;

/// What one sensor saw of one target at one time.
///
/// It is written as one flat object, whose fields tell the kind of [`Measurement`]. Other fields
/// are ignored.
///
/// ```json
/// {"time_s": 12.0, "sensor": "remote-id", "position": [410, 95, 60], "identity": "1596F3A"}
/// {"time_s": 12.0, "sensor": "radar", "range_m": 425, "bearing_rad": 0.23, "elevation_rad": 0.14}
/// {"time_s": 12.1, "sensor": "camera", "bearing_rad": -0.41, "elevation_rad": 0.09}
/// {"time_s": 12.4, "sensor": "antenna", "bearing_rad": 1.9}
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "FlatReport", into = "FlatReport")]
pub struct Report {
    /// When the measurement was made, not when it arrived, in seconds on the caller's clock.
    pub time_s: f64,
    /// The name of the sensor.
    pub sensor: String,
    /// What it measured.
    pub measurement: Measurement,
    /// The name that the target gave, such as a Remote ID serial number.
    pub identity: Option<String>,
}

impl Report {
    /// A report without an identity. It is checked by the tracker that receives it.
    pub fn new(time_s: f64, sensor: impl Into<String>, measurement: Measurement) -> Self {
        Self { time_s, sensor: sensor.into(), measurement, identity: None }
    }

    /// The same report, from a target that calls itself `identity`.
    #[must_use]
    pub fn with_identity(self, identity: impl Into<String>) -> Self {
        Self { identity: Some(identity.into()), ..self }
    }
}

/// The numbers in a [`Report`]. Angles are along the sensor's own axes: bearing runs anticlockwise
/// from its forward axis, which is east unless it is turned, and elevation runs upward.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measurement {
    /// From Remote ID or telemetry.
    Position {
        /// Metres east, north and up.
        position: Enu,
        /// The standard deviations of this position, where they differ from the sensor's usual.
        deviations_m: Option<[f64; 3]>,
    },
    /// From a radar.
    Radar {
        /// The slant distance.
        range_m: f64,
        /// The bearing.
        bearing_rad: f64,
        /// The elevation.
        elevation_rad: f64,
        /// How fast the range grows.
        range_rate_m_s: Option<f64>,
    },
    /// From a camera, or without an elevation from a direction finder.
    Direction {
        /// The bearing.
        bearing_rad: f64,
        /// The elevation.
        elevation_rad: Option<f64>,
    },
}

impl Measurement {
    /// A position with the sensor's usual accuracy.
    pub fn position(position: impl Into<Enu>) -> Self {
        Self::Position { position: position.into(), deviations_m: None }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct FlatReport {
    time_s: f64,
    sensor: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<Enu>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deviations_m: Option<[f64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range_m: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bearing_rad: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elevation_rad: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range_rate_m_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<String>,
}

impl TryFrom<FlatReport> for Report {
    type Error = &'static str;

    fn try_from(flat: FlatReport) -> Result<Self, Self::Error> {
        let FlatReport { time_s, sensor, identity, deviations_m, range_rate_m_s, .. } = flat;
        let measured = (flat.position, flat.range_m, flat.bearing_rad, flat.elevation_rad);
        let measurement = match measured {
            (Some(position), None, None, None) => Measurement::Position { position, deviations_m },
            (None, Some(range_m), Some(bearing_rad), Some(elevation_rad)) => {
                Measurement::Radar { range_m, bearing_rad, elevation_rad, range_rate_m_s }
            }
            (None, None, Some(bearing_rad), elevation_rad) => {
                Measurement::Direction { bearing_rad, elevation_rad }
            }
            (Some(_), ..) => return Err("a report with `position` can have no range or angles"),
            (None, Some(_), ..) => return Err("`range_m` needs `bearing_rad` and `elevation_rad`"),
            (None, None, None, _) => return Err("a report needs `position` or `bearing_rad`"),
        };
        Ok(Self { time_s, sensor, measurement, identity })
    }
}

impl From<Report> for FlatReport {
    fn from(Report { time_s, sensor, measurement, identity }: Report) -> Self {
        let flat = Self { time_s, sensor, identity, ..Self::default() };
        match measurement {
            Measurement::Position { position, deviations_m } => {
                Self { position: Some(position), deviations_m, ..flat }
            }
            Measurement::Radar { range_m, bearing_rad, elevation_rad, range_rate_m_s } => Self {
                range_m: Some(range_m),
                bearing_rad: Some(bearing_rad),
                elevation_rad: Some(elevation_rad),
                range_rate_m_s,
                ..flat
            },
            Measurement::Direction { bearing_rad, elevation_rad } => {
                Self { bearing_rad: Some(bearing_rad), elevation_rad, ..flat }
            }
        }
    }
}

/// Where a target is thought to be and how it moves, with the uncertainty of both.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// Seconds on the caller's clock.
    pub time_s: f64,
    /// Metres east, north and up.
    pub position: Enu,
    /// Metres a second east, north and up.
    pub velocity: Enu,
    /// The covariance of the three positions followed by the three velocities.
    pub covariance: Matrix6<f64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_report_is_one_flat_object() {
        for fields in [
            r#""position":[1.0,2.0,3.0],"deviations_m":[1.0,1.0,2.0],"identity":"a""#,
            r#""range_m":9.0,"bearing_rad":0.5,"elevation_rad":0.1,"range_rate_m_s":-2.0"#,
            r#""bearing_rad":0.5,"elevation_rad":0.1"#,
            r#""bearing_rad":0.5"#,
        ] {
            let line = format!(r#"{{"time_s":1.5,"sensor":"s",{fields}}}"#);
            let report: Report = serde_json::from_str(&line).unwrap();
            assert_eq!(serde_json::to_string(&report).unwrap(), line);
        }
    }

    #[test]
    fn an_incomplete_report_names_what_it_lacks() {
        let line = r#"{"time_s":1,"sensor":"s","range_m":9,"bearing_rad":0.5}"#;
        let error = serde_json::from_str::<Report>(line).unwrap_err();
        assert!(error.to_string().contains("elevation_rad"), "{error}");
    }
}
