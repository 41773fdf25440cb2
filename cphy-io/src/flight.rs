use std::fmt;

use cphy_core::{Geodetic, LocalFrame, Timestamp, Trajectory};
use serde::{Deserialize, Serialize};

use crate::{Channel, Channels, Format, Warning};

/// What a file holds.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlightLog {
    /// The file's format.
    pub format: Format,
    /// One flight for each track and each run of its clock, in file order. There is at least one.
    pub flights: Vec<Flight>,
    /// What was left out or put right.
    pub warnings: Vec<Warning>,
}

/// The record of one vehicle on one run of its clock.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Flight {
    /// The track's identifier or name, if the file gives one.
    pub name: Option<String>,
    /// Metres east, north and up, against seconds from the first sample.
    ///
    /// A file with x, y and z keeps those coordinates. Otherwise east and north count from the
    /// file's first fix. Up counts from that fix too if the file gives altitudes above sea level,
    /// and is otherwise the file's own height.
    pub trajectory: Trajectory,
    /// When the first sample was taken, if the file has a calendar. A time with no offset is read
    /// as UTC, unless its header calls it local.
    pub start: Option<Timestamp>,
    /// Where on earth the coordinates lie, if the file says. Its heights are the file's own,
    /// seldom ellipsoidal: see [`origin_altitude_m`](Self::origin_altitude_m).
    pub frame: Option<LocalFrame>,
    /// Metres from mean sea level up to the origin of the coordinates, if the file says.
    pub origin_altitude_m: Option<f64>,
    /// The up coordinate of the ground at take-off, if the file says.
    pub ground_up_m: Option<f64>,
    /// The airframe that the file names.
    pub declared_vehicle: Option<Vehicle>,
    /// Whether the vehicle left the ground, by its own account where it gives one, and by how far
    /// it moved.
    pub flew: bool,
    /// Whether east and north are known. If not, both are zero throughout.
    pub has_position: bool,
    /// Attitude, throttle, battery and GPS altitude.
    pub telemetry: Channels,
}

/// Why a [`Flight`] has no track from which to judge an intent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoTrack {
    /// There is a single sample.
    #[error("the flight is too short to judge: it has a single sample")]
    SingleSample,
    /// The vehicle stayed on the ground.
    #[error("there is no flight in this log: the vehicle stayed on the ground")]
    NeverFlew,
    /// The vehicle flew without knowing where it was.
    #[error("the log has no valid horizontal position")]
    NoPosition,
}

impl Flight {
    /// The trajectory, if it is that of a vehicle which flew and knew where it was.
    ///
    /// # Errors
    /// The reason why it is not.
    pub fn flown_track(&self) -> Result<&Trajectory, NoTrack> {
        match (self.flew, self.has_position) {
            (_, true) if self.trajectory.samples().len() == 1 => Err(NoTrack::SingleSample),
            (false, _) => Err(NoTrack::NeverFlew),
            (true, false) => Err(NoTrack::NoPosition),
            (true, true) => Ok(&self.trajectory),
        }
    }

    /// The flight in a few figures.
    pub fn summary(&self) -> FlightSummary {
        FlightSummary {
            name: self.name.clone(),
            samples: self.trajectory.samples().len(),
            duration_s: self.trajectory.duration_s(),
            path_length_m: self.trajectory.path_length_m(),
            declared_vehicle: self.declared_vehicle,
            flew: self.flew,
            has_position: self.has_position,
            start: self.start.map(crate::calendar::to_rfc3339),
            origin: self.frame.map(|frame| frame.origin()),
            channels: self.telemetry.iter().map(|(channel, _)| channel).collect(),
        }
    }
}

impl FlightLog {
    /// The file in a few figures, to print or serialise.
    pub fn summary(&self) -> LogSummary {
        LogSummary {
            format: self.format,
            flights: self.flights.iter().map(Flight::summary).collect(),
            warnings: self.warnings.iter().map(Warning::to_string).collect(),
        }
    }
}

/// A [`FlightLog`] without its samples.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LogSummary {
    /// The file's format.
    pub format: Format,
    /// Its flights.
    pub flights: Vec<FlightSummary>,
    /// Its warnings, in words.
    pub warnings: Vec<String>,
}

/// A [`Flight`] without its samples. It displays as one line.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlightSummary {
    /// See [`Flight::name`].
    pub name: Option<String>,
    /// The number of positions.
    pub samples: usize,
    /// Seconds from the first to the last.
    pub duration_s: f64,
    /// Metres along them, leaving out gaps.
    pub path_length_m: f64,
    /// See [`Flight::declared_vehicle`].
    pub declared_vehicle: Option<Vehicle>,
    /// See [`Flight::flew`].
    pub flew: bool,
    /// See [`Flight::has_position`].
    pub has_position: bool,
    /// [`Flight::start`] in RFC 3339.
    pub start: Option<String>,
    /// The origin of [`Flight::frame`].
    pub origin: Option<Geodetic>,
    /// The telemetry that the flight has.
    pub channels: Vec<Channel>,
}

impl fmt::Display for FlightSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { samples, duration_s, path_length_m, .. } = self;
        if let Some(name) = &self.name {
            write!(f, "track {name}: ")?;
        }
        write!(f, "{samples} sample(s), {duration_s:.1} s, {path_length_m:.1} m")?;
        if let Some(vehicle) = self.declared_vehicle {
            write!(f, ", {vehicle}")?;
        }
        if let Some(start) = &self.start {
            write!(f, ", from {start}")?;
        }
        Ok(())
    }
}

/// A kind of airframe. It displays and serialises as its name in snake case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Vehicle {
    /// Three rotors.
    Tricopter,
    /// Four rotors.
    Quadrotor,
    /// Six rotors.
    Hexarotor,
    /// Eight rotors.
    Octorotor,
    /// Several rotors, in another or an unstated number.
    Multirotor,
    /// One main rotor, or two on one axis.
    Helicopter,
    /// An aeroplane.
    FixedWing,
    /// An aeroplane that takes off vertically.
    Vtol,
    /// An airship or balloon.
    Airship,
    /// A ground vehicle.
    Rover,
    /// A boat.
    Boat,
    /// A submarine.
    Submarine,
}

impl fmt::Display for Vehicle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Vehicle {
    /// The airframe of a MAVLink `MAV_TYPE`. Gimbals, ground stations and the like have none.
    pub(crate) fn from_mav_type(mav_type: i32) -> Option<Self> {
        Some(match mav_type {
            1 => Self::FixedWing,
            2 => Self::Quadrotor,
            3 | 4 => Self::Helicopter,
            7 | 8 => Self::Airship,
            10 => Self::Rover,
            11 => Self::Boat,
            12 => Self::Submarine,
            13 => Self::Hexarotor,
            14 => Self::Octorotor,
            15 => Self::Tricopter,
            19..=25 => Self::Vtol,
            29 | 35 | 43 => Self::Multirotor,
            _ => return None,
        })
    }

    /// The airframe that a label such as `Fixed-Wing` or `HEXA/X` names.
    pub(crate) fn from_label(label: &[u8]) -> Option<Self> {
        const WORDS: &[(&str, Vehicle)] = &[
            ("vtol", Vehicle::Vtol),
            ("quadplane", Vehicle::Vtol),
            ("dodeca", Vehicle::Multirotor),
            ("deca", Vehicle::Multirotor),
            ("oct", Vehicle::Octorotor),
            ("hex", Vehicle::Hexarotor),
            ("y6", Vehicle::Hexarotor),
            ("quad", Vehicle::Quadrotor),
            ("tri", Vehicle::Tricopter),
            ("heli", Vehicle::Helicopter),
            ("multi", Vehicle::Multirotor),
            // "Low, slow, small", the class that radar data sets give multirotors.
            ("lss", Vehicle::Multirotor),
            ("fixed", Vehicle::FixedWing),
            ("plane", Vehicle::FixedWing),
        ];
        let start = |length| label.trim_ascii().get(..length).unwrap_or_default();
        let found =
            WORDS.iter().find(|(word, _)| start(word.len()).eq_ignore_ascii_case(word.as_bytes()));
        found.map(|&(_, kind)| kind)
    }
}
