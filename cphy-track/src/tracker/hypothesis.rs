//! One possible target: its filter, its evidence and its life.

use std::sync::Arc;

use arrayvec::ArrayVec;
use cphy_core::Enu;
use serde::{Deserialize, Serialize};

use super::device::Device;
use super::entry::Entry;
use super::settings::Rules;
use crate::error::variances;
use crate::{Error, Gaussian, ImmState, Track, TrackId, Vector};

pub(super) const REMEMBERED_HITS: usize = 8;

/// A hypothesis's score is the log-odds that it is a target and not clutter. The cap lets one
/// that has lost its target, and lives on clutter, soon fall to its floor and end.
const CONFIRM_SCORE: f64 = 3.0;
const MAX_SCORE: f64 = 12.0;
const CONFIRMED_FLOOR: f64 = -2.0;
const TENTATIVE_FLOOR: f64 = -12.0;
/// The expiry of a hypothesis that is to be removed.
const ENDED_S: f64 = f64::MIN;
/// Bounds the search for reports, beyond the filter's own uncertainty.
const MAX_ACCELERATION_M_S2: f64 = 10.0;

/// A report that the hypothesis took.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Hit {
    time_s: f64,
    sensor: usize,
}

/// The estimate at the last hit, in brief, from which to search for reports.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Anchor {
    time_s: f64,
    position: Enu,
    velocity: Enu,
    /// The largest standard deviations along an axis.
    deviation_m: f64,
    deviation_m_s: f64,
}

impl Anchor {
    #[inline]
    fn new(time_s: f64, (mean, variances): (Vector<6>, Vector<6>)) -> Self {
        let [[east, north, up, eastward, northward, upward]] = variances.data.0;
        Self {
            time_s,
            position: mean.xyz(),
            velocity: mean.fixed_rows::<3>(3).into(),
            deviation_m: east.max(north).max(up).sqrt(),
            deviation_m_s: eastward.max(northward).max(upward).sqrt(),
        }
    }
}

/// A name that the target gave, and when it last gave it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) name: Arc<str>,
    pub(super) heard_s: f64,
}

/// How a report's identity bears on a hypothesis.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kinship {
    Same,
    Unknown,
    Other,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Hypothesis {
    pub(super) id: TrackId,
    pub(super) confirmed: bool,
    pub(super) expires_s: f64,
    anchor: Anchor,
    pub(super) identity: Option<Identity>,
    /// The time of `filter`.
    pub(super) time_s: f64,
    pub(super) filter: ImmState,
    score: f64,
    /// In the order taken. There is at least one.
    hits: ArrayVec<Hit, REMEMBERED_HITS>,
}

impl Hypothesis {
    pub(super) fn new(
        id: TrackId,
        state: &Gaussian<6>,
        score: f64,
        entry: &Entry,
        rules: &Rules,
    ) -> Self {
        let confirmed = rules.settings.confirm_hits == 1;
        let mut hypothesis = Self {
            id,
            confirmed,
            expires_s: entry.time_s,
            anchor: Anchor::new(entry.time_s, (state.mean, state.covariance.diagonal())),
            identity: None,
            time_s: entry.time_s,
            filter: rules.imm.start(state),
            score: if confirmed { CONFIRM_SCORE } else { score.max(TENTATIVE_FLOOR) },
            hits: ArrayVec::new(),
        };
        hypothesis.remember(entry, rules);
        hypothesis
    }

    /// Where the target is expected at `time_s`, and how far from there along any axis it may be.
    #[inline]
    pub(super) fn reach(&self, time_s: f64, slack_s: f64, deviations: f64) -> (Enu, f64) {
        let Anchor { position, velocity, deviation_m, deviation_m_s, .. } = self.anchor;
        let step_s = time_s - self.anchor.time_s;
        let longest_s = step_s.abs() + slack_s;
        let radius_m = deviations * (deviation_m + deviation_m_s * longest_s)
            + 0.5 * MAX_ACCELERATION_M_S2 * longest_s * longest_s
            + velocity.abs().sum() * slack_s;
        (position + velocity * step_s, radius_m)
    }

    pub(super) fn deviation_m(&self) -> f64 {
        self.anchor.deviation_m
    }

    #[inline]
    pub(super) fn kinship(&self, entry: &Entry, rules: &Rules) -> Kinship {
        let (Some(own), Some(given)) = (&self.identity, &entry.identity) else {
            return Kinship::Unknown;
        };
        let period_s = rules.devices[entry.sensor].period_s;
        if *own.name == **given {
            Kinship::Same
        } else if entry.time_s - own.heard_s > coast_s(period_s, rules) {
            // A name that is no longer heard may have been changed.
            Kinship::Unknown
        } else {
            Kinship::Other
        }
    }

    /// Moves the filter on to `time_s`, if that is later.
    #[inline]
    pub(super) fn predict(&mut self, time_s: f64, rules: &Rules) -> Result<(), Error> {
        if time_s > self.time_s {
            rules.imm.predict(&mut self.filter, time_s - self.time_s)?;
            self.time_s = time_s;
        }
        Ok(())
    }

    /// The score after the periods of `device` that passed without a report before `time_s`.
    #[inline]
    fn score_at(&self, time_s: f64, device: &Device) -> f64 {
        let misses = ((time_s - self.last_hit_s()) / device.period_s - 0.5) as u32;
        self.score + f64::from(misses) * device.log_miss
    }

    /// The log-odds of taking a report against taking none. `evidence` is the logarithm of the
    /// report's likelihood, times the chance of detection, over the density of clutter.
    #[inline]
    pub(super) fn preference(&self, evidence: f64, time_s: f64, device: &Device) -> f64 {
        if self.confirmed {
            return evidence - device.log_miss;
        }
        // Always above zero, since a tentative track loses nothing by trying a free report.
        let doubt = (-self.score_at(time_s, device)).exp() + 1.0 - device.detection_probability;
        (evidence.exp() / doubt).ln_1p()
    }

    /// Notes that the filter has taken `entry`, with this evidence, and confirms or ends the
    /// hypothesis if that decides it.
    pub(super) fn hit(&mut self, entry: &Entry, evidence: f64, rules: &Rules) {
        let device = &rules.devices[entry.sensor];
        if self.kinship(entry, rules) == Kinship::Same {
            (self.score, self.confirmed) = (MAX_SCORE, true);
        } else {
            self.score = (self.score_at(entry.time_s, device) + evidence).min(MAX_SCORE);
        }
        self.anchor = Anchor::new(self.time_s, self.filter.summary());
        self.remember(entry, rules);
    }

    fn remember(&mut self, entry: &Entry, rules: &Rules) {
        let Entry { time_s, sensor, .. } = *entry;
        match (&mut self.identity, entry.identity.as_deref()) {
            (Some(own), Some(name)) if *own.name == *name => own.heard_s = time_s,
            (own, Some(name)) => *own = Some(Identity { name: name.into(), heard_s: time_s }),
            (_, None) => {}
        }
        if self.hits.is_full() {
            self.hits.remove(0);
        }
        self.hits.push(Hit { time_s, sensor });

        let periods = self.hits.iter().map(|hit| rules.devices[hit.sensor].period_s);
        let period_s = periods.fold(0.0, f64::max);
        let (needed, allowed) = (rules.settings.confirm_hits, rules.settings.confirm_periods);
        let window_s = (allowed as f64 - 0.5) * period_s;
        let first = self.hits.iter().nth_back(needed - 1);
        let enough = first.is_some_and(|first| time_s - first.time_s <= window_s);
        self.confirmed |= enough && self.score >= CONFIRM_SCORE;
        let floor = if self.confirmed { CONFIRMED_FLOOR } else { TENTATIVE_FLOOR };
        let patience_s = if self.identity.is_some() {
            coast_s(period_s, rules)
        } else if self.confirmed {
            let trust = (self.score - floor) / (MAX_SCORE - floor);
            (trust * coast_s(period_s, rules)).max(2.5 * period_s)
        } else {
            ((allowed - needed) as f64 + 1.5) * period_s
        };
        self.expires_s = if self.score < floor { ENDED_S } else { time_s + patience_s };
    }

    /// Whether it has been neither merged away nor outweighed by the chance of clutter.
    pub(super) fn is_alive(&self) -> bool {
        self.expires_s > ENDED_S
    }

    pub(super) fn last_hit_s(&self) -> f64 {
        self.hits[self.hits.len() - 1].time_s
    }

    /// The time of the hit before the last, or of the only one.
    pub(super) fn previous_hit_s(&self) -> f64 {
        self.hits[self.hits.len().saturating_sub(2)].time_s
    }

    /// Whether both follow one target: no sensor has lately seen the two at once, their names do
    /// not differ, and their states agree.
    pub(super) fn duplicates(&self, other: &Self, rules: &Rules) -> bool {
        let at_once = |a: &Hit, b: &Hit| {
            a.sensor == b.sensor
                && (a.time_s - b.time_s).abs() < rules.devices[a.sensor].period_s / 2.0
        };
        let resolved = self.hits.iter().any(|a| other.hits.iter().any(|b| at_once(a, b)));
        let names = self.identity.as_ref().zip(other.identity.as_ref());
        if resolved || names.is_some_and(|(a, b)| a.name != b.name) {
            return false;
        }
        let (mut ours, theirs) = (self.filter.estimate(), other.filter.estimate());
        ours.covariance += theirs.covariance;
        ours.nees(&theirs.mean).is_ok_and(|distance| distance <= rules.gate())
    }

    /// Takes the place of `other`, and its id if users have known that one for longer.
    pub(super) fn absorb(&mut self, other: &mut Self, rules: &Rules) {
        if (!other.confirmed, other.id) < (!self.confirmed, self.id) {
            std::mem::swap(&mut self.id, &mut other.id);
        }
        if other.confirmed && !self.confirmed {
            self.confirmed = true;
            self.expires_s = self.expires_s.max(self.last_hit_s() + rules.settings.coast_s);
        }
        self.score = self.score.max(other.score);
        self.identity = self.identity.take().or(other.identity.take());
        other.expires_s = ENDED_S;
    }

    /// What users see at `time_s`. `scratch` saves an allocation.
    pub(super) fn track(
        &self,
        time_s: f64,
        scratch: &mut ImmState,
        rules: &Rules,
    ) -> Option<Track> {
        let step_s = time_s - self.time_s;
        let state = if step_s == 0.0 {
            self.filter.estimate()
        } else {
            scratch.copy_from(&self.filter);
            rules.imm.predict(scratch, step_s.max(0.0)).ok()?;
            scratch.drift(step_s.min(0.0));
            scratch.estimate()
        };
        Some(Track {
            id: self.id,
            identity: self.identity.as_ref().map(|identity| identity.name.clone()),
            last_report_s: self.last_hit_s(),
            estimate: state.at(time_s),
        })
    }

    /// Checks a restored hypothesis.
    pub(super) fn check(&self, rules: &Rules) -> Result<(), Error> {
        rules.imm.check(&self.filter)?;
        self.hits.first().ok_or(cphy_core::Error::Empty { what: "reports in a track" })?;
        for hit in &self.hits {
            Entry::check_origin(hit.time_s, hit.sensor, rules)?;
        }
        let Anchor { time_s, position, velocity, deviation_m, deviation_m_s } = self.anchor;
        let heard_s = self.identity.as_ref().map_or(0.0, |identity| identity.heard_s);
        let numbers = [time_s, heard_s, self.time_s, self.expires_s, self.score];
        for &number in numbers.iter().chain(&position).chain(&velocity) {
            cphy_core::Error::check_finite("a number in a track", number)?;
        }
        variances([deviation_m, deviation_m_s]).map(drop)
    }
}

fn coast_s(period_s: f64, rules: &Rules) -> f64 {
    rules.settings.coast_s.max(3.5 * period_s)
}
