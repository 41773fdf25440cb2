//! A flight log as named time series.

use std::collections::{BTreeMap, BTreeSet};

use cphy_core::Trajectory;

/// Larger numbers are markers for "unknown" or damage, and their squares could overflow.
const LARGEST: f64 = 1e30;

/// The values of one quantity, each at its own time.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LogSeries {
    pub(super) points: Vec<(f64, f64)>,
    pub(super) is_angle: bool,
}

impl LogSeries {
    /// From pairs of seconds and value, in any order. A pair with NaN, or with a number beyond
    /// ±10³⁰, is a missing value and is left out.
    pub fn new(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let is_known =
            |&(time_s, value): &(f64, f64)| time_s.abs() <= LARGEST && value.abs() <= LARGEST;
        let mut points: Vec<_> = points.into_iter().filter(is_known).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { points, is_angle: false }
    }

    /// The same for angles in radians. They are averaged as directions, so that headings on
    /// either side of south do not give north.
    pub fn of_angles(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { is_angle: true, ..Self::new(points) }
    }
}

/// What one flight recorded.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct VehicleLog {
    /// Its file's name. Logs with the same name stay on one side of every split.
    pub name: String,
    /// The type of vehicle, if it is known.
    pub label: Option<String>,
    /// Its features by name, on one clock. In `topic.field`, the part before the dot is the topic.
    pub series: BTreeMap<String, LogSeries>,
}

impl VehicleLog {
    /// Adds `position.east`, `position.north` and `position.up`, in metres from the start of
    /// `track`.
    pub fn add_track(&mut self, track: &Trajectory) {
        let start = track.first().position;
        for (axis, name) in ["position.east", "position.north", "position.up"].iter().enumerate() {
            let points = track.samples().iter().map(|at| (at.time_s, (at.position - start)[axis]));
            self.series.insert((*name).into(), LogSeries::new(points));
        }
    }

    /// The names of the series that hold a value.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.series.iter().filter(|(_, series)| !series.points.is_empty()).map(|(name, _)| &**name)
    }
}

/// The labels of `logs` in alphabetical order, each with the names of its logs.
pub(super) fn names_by_label<'a>(logs: &[&'a VehicleLog]) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut classes = BTreeMap::<_, BTreeSet<_>>::new();
    for log in logs {
        if let Some(label) = &log.label {
            classes.entry(&**label).or_default().insert(&*log.name);
        }
    }
    classes
}

/// Those of `logs` that have a label.
pub(super) fn labelled(logs: &[VehicleLog]) -> Vec<&VehicleLog> {
    logs.iter().filter(|log| log.label.is_some()).collect()
}
