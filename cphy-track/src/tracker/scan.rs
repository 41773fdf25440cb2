//! One sensor's reports at one moment, and the tracks to which each might belong.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use cphy_core::Enu;

use super::device::{Device, Observation};
use super::entry::Entry;
use super::footprints::Footprints;
use super::hypothesis::{Hypothesis, Kinship};
use super::settings::Rules;
use crate::Vector;
use crate::assignment::Pair;

/// How much wider the gate is for a report with the track's own identity.
const IDENTITY_WIDENING: f64 = 2.5;
/// The log-odds that such a report gains, which outweighs any nearness.
const IDENTITY_PREFERENCE: f64 = 40.0;
/// Directions alone do not prolong a track that is less certain than this.
const MAX_DIRECTION_DEVIATION_M: f64 = 500.0;
/// Bounds the memory that a crowd of reports can take.
const MAX_CANDIDATES: usize = 32;

pub(super) struct Scan<'a> {
    pub(super) entries: &'a [&'a Entry],
    /// One for each entry.
    pub(super) observations: Vec<Observation<'a>>,
    pub(super) device: &'a Device,
    /// The middle of the entries' times, and how far they lie from it.
    pub(super) time_s: f64,
    slack_s: f64,
    pub(super) has_identities: bool,
    footprints: Footprints,
}

/// The pairs of a track (row) and a report (column) that pass the gate, sorted by track.
pub(super) struct Candidates {
    pub(super) pairs: Vec<Pair>,
    /// For each pair, the logarithm of how much likelier the report is from the track than false.
    pub(super) evidence: Vec<f64>,
}

impl<'a> Scan<'a> {
    /// `None` if there are no entries.
    pub(super) fn new(entries: &'a [&'a Entry], rules: &'a Rules) -> Option<Self> {
        let device = &rules.devices[entries.first()?.sensor];
        let mut observations = Vec::with_capacity(entries.len());
        let (mut from_s, mut to_s) = (f64::MAX, f64::MIN);
        for entry in entries {
            observations.push(device.observe(&entry.measurement)?);
            (from_s, to_s) = (from_s.min(entry.time_s), to_s.max(entry.time_s));
        }
        let gates = observations.iter().zip(entries).map(|(observation, entry)| {
            let (centre, deviations) = observation.footprint();
            let widening = if entry.identity.is_some() { IDENTITY_WIDENING } else { 1.0 };
            (centre, deviations * (widening * rules.settings.gate_deviations))
        });
        let footprints = Footprints::new(gates)?;
        Some(Self {
            entries,
            observations,
            device,
            time_s: from_s.midpoint(to_s),
            slack_s: (to_s - from_s) / 2.0,
            has_identities: entries.iter().any(|entry| entry.identity.is_some()),
            footprints,
        })
    }

    /// Gates every track, and predicts those with a report nearby to the time of the scan.
    pub(super) fn gate(
        &self,
        tracks: &mut [Hypothesis],
        clutter_per_m3: f64,
        rules: &Rules,
    ) -> Candidates {
        let room = self.entries.len() * 2;
        let mut candidates =
            Candidates { pairs: Vec::with_capacity(room), evidence: Vec::with_capacity(room) };
        let (mut near, mut stack, mut passed) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..tracks.len() {
            let (track, later) = tracks[row..].split_first_mut().expect("the row is in range");
            if !self.may_feed(track) {
                continue;
            }
            let (place, radius_m) =
                track.reach(self.time_s, self.slack_s, rules.settings.gate_deviations);
            near.clear();
            self.search(&place, radius_m, &mut near, &mut stack);
            if near.is_empty() {
                continue;
            }
            later.get(1).inspect(|soon| soon.filter.prefetch());
            if track.predict(self.time_s, rules).is_err() {
                continue;
            }
            passed.extend(near.iter().filter_map(|&column| {
                let (preference, evidence) = self.weigh(track, column, clutter_per_m3, rules)?;
                Some((Pair { row, column, cost: -preference }, evidence))
            }));
            if passed.len() > MAX_CANDIDATES {
                passed.select_nth_unstable_by(MAX_CANDIDATES, |a, b| a.0.cost.total_cmp(&b.0.cost));
            }
            for (pair, evidence) in passed.drain(..).take(MAX_CANDIDATES) {
                candidates.pairs.push(pair);
                candidates.evidence.push(evidence);
            }
        }
        candidates
    }

    fn may_feed(&self, track: &Hypothesis) -> bool {
        let certain = track.deviation_m() <= MAX_DIRECTION_DEVIATION_M;
        match self.observations[0] {
            Observation::Position(..) => true,
            Observation::Sight(..) => certain,
            // A bearing's wedge is so wide that it would confirm clutter.
            Observation::Bearing(..) => certain && track.confirmed,
        }
    }

    /// Adds to `near` the reports whose gates come within `radius_m` of `place` on the map.
    #[inline]
    fn search(&self, place: &Enu, radius_m: f64, near: &mut Vec<usize>, stack: &mut Vec<usize>) {
        let mut query = |centre, half| self.footprints.search((centre, half), near, stack);
        let Some(mount) = self.device.viewpoint() else {
            return query(place.xy(), Vector::repeat(radius_m));
        };
        let [[elevation, bearing, range_m]] = mount.spherical(place).0.data.0;
        let half_angle = |distance_m: f64| {
            if 2.0 * radius_m < distance_m { FRAC_PI_2 * radius_m / distance_m } else { PI }
        };
        let half = Vector::from([half_angle(range_m), half_angle(range_m * elevation.cos())]);
        // The second look is on the other side of the cut at ±π.
        query([elevation, bearing].into(), half);
        query([elevation, bearing - TAU.copysign(bearing)].into(), half);
        near.sort_unstable();
        near.dedup();
    }

    /// The track's preference for a report, and the report's evidence; `None` outside the gate.
    #[inline]
    fn weigh(
        &self,
        track: &Hypothesis,
        column: usize,
        clutter_per_m3: f64,
        rules: &Rules,
    ) -> Option<(f64, f64)> {
        let (entry, observation) = (self.entries[column], &self.observations[column]);
        let kinship = track.kinship(entry, rules);
        let gate = match kinship {
            Kinship::Same => rules.gate() * IDENTITY_WIDENING.powi(2),
            Kinship::Unknown => rules.gate(),
            Kinship::Other => return None,
        };
        let likelihood = observation.likelihood(&track.filter, entry.time_s - track.time_s, gate);
        if likelihood <= 0.0 {
            return None;
        }
        let detected = self.device.detection_probability * likelihood;
        let evidence = (detected / self.device.clutter_density(observation, clutter_per_m3)).ln();
        let preference = track.preference(evidence, entry.time_s, self.device);
        let named = kinship == Kinship::Same;
        Some((if named { IDENTITY_PREFERENCE + preference.max(0.0) } else { preference }, evidence))
    }
}
