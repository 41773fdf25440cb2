//! All hypotheses, and what one scan does to them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::clutter::Clutter;
use super::device::{MIN_CLUTTER_PER_M3, Observation};
use super::entry::{Entry, for_each_scan};
use super::hypothesis::{Hypothesis, Kinship};
use super::scan::{Candidates, Scan};
use super::settings::Rules;
use super::triangulation::SightLines;
use crate::assignment::{Pair, assign, marginals};
use crate::error::check_count;
use crate::{Association, Error, Filter, Kalman, TrackId};

/// The density of new targets in a period, one in a km³, against which that of clutter is weighed.
const NEW_TARGETS_PER_M3: f64 = 1e-9;
/// In probabilistic association, a report less likely than this is not worth an update.
const MIN_PROBABILITY: f64 = 0.005;

/// What is believed after some frames of reports, taken in order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Picture {
    pub(super) tracks: Vec<Hypothesis>,
    /// The number of tracks ever started, which is the newest one's id.
    pub(super) started: u64,
    /// The tracks not started for lack of room.
    pub(super) crowded_out: u64,
    sight_lines: SightLines,
    /// One for each sensor.
    clutter: Vec<Clutter>,
}

impl Picture {
    pub(super) fn new(sensor_count: usize) -> Self {
        Self { clutter: vec![Clutter::default(); sensor_count], ..Self::default() }
    }

    pub(super) fn add_frame(&mut self, frame: &[Entry], rules: &Rules) {
        for_each_scan(frame, rules, |entries| {
            if let Some(scan) = Scan::new(entries, rules) {
                self.add_scan(&scan, rules);
            }
        });
    }

    fn add_scan(&mut self, scan: &Scan<'_>, rules: &Rules) {
        self.tracks.retain(|track| track.expires_s >= scan.time_s);
        let clutter = &mut self.clutter[scan.entries[0].sensor];
        clutter.age(scan.time_s, scan.device.period_s);
        let clutter_per_m3 = clutter.density_per_m3();
        let start_score = (NEW_TARGETS_PER_M3 / clutter_per_m3.max(MIN_CLUTTER_PER_M3)).ln();
        let candidates = scan.gate(&mut self.tracks, clutter_per_m3, rules);
        let holders = assign(&candidates.pairs, scan.entries.len(), 0.0);
        let claims = self.update(scan, &candidates, &holders, rules);
        self.merge_duplicates(&candidates.pairs, &holders, rules);
        self.settle_claims(&claims, rules);
        for (column, _) in holders.iter().enumerate().filter(|(_, holder)| holder.is_none()) {
            self.start(scan.entries[column], &scan.observations[column], start_score, rules);
        }
    }

    /// Gives the tracks their reports. `holders` has each report's pair in the best assignment.
    /// Returns the tracks that have just become confirmed holders of an identity.
    fn update(
        &mut self,
        scan: &Scan<'_>,
        Candidates { pairs, evidence }: &Candidates,
        holders: &[Option<usize>],
        rules: &Rules,
    ) -> Vec<usize> {
        let soft = rules.settings.association == Association::Probabilistic && !scan.has_identities;
        let probabilities = if soft { marginals(pairs, holders.len()) } else { Vec::new() };
        let (mut claims, mut start) = (Vec::new(), 0);
        for group in pairs.chunk_by(|a, b| a.row == b.row) {
            let indices = start..start + group.len();
            start = indices.end;
            pairs.get(start + 1).inspect(|soon| self.tracks[soon.row].filter.prefetch());
            let track = &mut self.tracks[group[0].row];
            let blended = soft && track.confirmed;
            if blended {
                update_with_all(track, scan, group, &probabilities[indices.clone()]);
            }
            let Some(won) = indices.into_iter().find(|&i| holders[pairs[i].column] == Some(i))
            else {
                continue;
            };
            let Pair { row, column, .. } = pairs[won];
            let (entry, observation) = (scan.entries[column], &scan.observations[column]);
            if blended || observation.update(&mut track.filter, entry.time_s - track.time_s).is_ok()
            {
                let known = track.confirmed && track.kinship(entry, rules) == Kinship::Same;
                track.hit(entry, evidence[won], rules);
                if entry.identity.is_some() && track.confirmed && !known {
                    claims.push(row);
                }
            }
        }
        claims
    }

    /// Merges each track into the one that beat it to a report, if both follow one target.
    fn merge_duplicates(&mut self, pairs: &[Pair], holders: &[Option<usize>], rules: &Rules) {
        for pair in pairs {
            let Some(winner) = holders[pair.column].map(|won| pairs[won].row) else { continue };
            if let Ok([winner, loser]) = self.tracks.get_disjoint_mut([winner, pair.row])
                && winner.is_alive()
                && loser.is_alive()
                && winner.duplicates(loser, rules)
            {
                winner.absorb(loser, rules);
            }
        }
    }

    /// Takes each claimed identity from any other track that has stopped hearing it. A track that
    /// has had no other reports either was the same target before a jump, and passes on its id.
    /// One that still hears it keeps it, so that a copied serial number hides no drone.
    fn settle_claims(&mut self, claims: &[usize], rules: &Rules) {
        let name_of = |track: &Hypothesis| Some(track.identity.as_ref()?.name.clone());
        let named = claims.iter().filter_map(|&row| Some((name_of(&self.tracks[row])?, row)));
        let claimants: HashMap<Arc<str>, usize> = named.collect();
        if claimants.is_empty() {
            return;
        }
        for row in 0..self.tracks.len() {
            let Some(identity) = &self.tracks[row].identity else { continue };
            let Some(&claimant) = claimants.get(&identity.name) else { continue };
            let heard_s = identity.heard_s;
            if let Ok([claimant, other]) = self.tracks.get_disjoint_mut([claimant, row])
                && claimant.is_alive()
                && other.is_alive()
                && heard_s < claimant.previous_hit_s()
            {
                if other.last_hit_s() < claimant.previous_hit_s() {
                    claimant.absorb(other, rules);
                }
                other.identity = None;
            }
        }
    }

    /// Starts a track from a report that none took, if it gives a position. `score` is the
    /// log-odds that it is a target.
    fn start(&mut self, entry: &Entry, observation: &Observation<'_>, score: f64, rules: &Rules) {
        let position = match observation {
            Observation::Position(position, _) => Some(*position),
            Observation::Sight(camera, angles) => {
                self.sight_lines.cross(entry, camera, angles, rules)
            }
            Observation::Bearing(..) => None,
        };
        let Some(mut state) =
            position.map(|position| position.extended::<6>(&rules.start_variances))
        else {
            return;
        };
        if let Observation::Position(_, Some((sensor, rate))) = *observation
            && Kalman.update(&mut state, sensor, &[rate].into()).is_err()
        {
            return;
        }
        if entry.identity.is_none() && matches!(observation, Observation::Position(..)) {
            self.clutter[entry.sensor].add(&state.mean.xyz());
        }
        if self.tracks.len() < rules.settings.max_tracks {
            self.started += 1;
            self.tracks.push(Hypothesis::new(TrackId(self.started), &state, score, entry, rules));
        } else {
            self.crowded_out += 1;
        }
    }

    /// Checks a restored picture.
    pub(super) fn check(&self, rules: &Rules) -> Result<(), Error> {
        check_count("tracks", self.tracks.len(), rules.settings.max_tracks)?;
        let ids = self.tracks.iter().map(|track| track.id.0).filter(|&id| id <= self.started);
        let distinct = ids.collect::<HashSet<_>>().len();
        cphy_core::Error::check_length("distinct track ids in use", self.tracks.len(), distinct)?;
        self.tracks.iter().try_for_each(|track| track.check(rules))?;
        cphy_core::Error::check_length(
            "clutter estimates",
            rules.devices.len(),
            self.clutter.len(),
        )?;
        self.clutter.iter().try_for_each(Clutter::check)?;
        self.sight_lines.check(rules)
    }
}

/// Makes the track the mixture of its update with each report in `pairs` and with none.
fn update_with_all(track: &mut Hypothesis, scan: &Scan<'_>, pairs: &[Pair], probabilities: &[f64]) {
    let (predicted, mut updated) = (track.filter.clone(), track.filter.clone());
    let mut total = (1.0 - probabilities.iter().sum::<f64>()).max(0.0);
    for (pair, &probability) in pairs.iter().zip(probabilities) {
        let offset_s = scan.entries[pair.column].time_s - track.time_s;
        updated.copy_from(&predicted);
        if probability >= MIN_PROBABILITY
            && scan.observations[pair.column].update(&mut updated, offset_s).is_ok()
        {
            total += probability;
            track.filter.blend(&updated, probability / total);
        }
    }
}
