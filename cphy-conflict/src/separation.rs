//! Closest approach and loss of separation between tracks.

use cphy_core::nalgebra::{Matrix6, Vector3};
use cphy_core::{BoundingBox, Estimate};
use rstar::RTreeObject;
use serde::{Deserialize, Serialize};

use crate::alert::Alert;
use crate::futures::Sampler;
use crate::track::check_estimate;
use crate::watch::{index, weigh};
use crate::{AlertLevel, AlertReason, AlertSettings, Error, LocalZone, WatchedTrack};

/// Pairs that miss by this many standard deviations more than the minima are passed over.
const SIGMAS: f64 = 3.0;

/// How close is too close. Separation is lost when both minima are broken at once.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SeparationSettings {
    /// The least horizontal distance. Default 50.
    pub horizontal_m: f64,
    /// The least difference in height. Default 15.
    pub vertical_m: f64,
    /// How far to look ahead, up to 600 s. Default 30.
    pub horizon_s: f64,
    /// When alerts rise and fall.
    pub alerts: AlertSettings,
}

impl Default for SeparationSettings {
    fn default() -> Self {
        let alerts = AlertSettings::default();
        Self { horizontal_m: 50.0, vertical_m: 15.0, horizon_s: 30.0, alerts }
    }
}

/// The moment at which two drones that keep their velocities are nearest, seen from above.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClosestApproach {
    /// Seconds from the later estimate: t = −p·v / v·v for the relative position p and velocity v,
    /// kept between zero and the horizon.
    pub in_s: f64,
    /// The horizontal distance then.
    pub horizontal_m: f64,
    /// The difference in height then, never negative.
    pub vertical_m: f64,
}

impl ClosestApproach {
    /// The closest approach within `horizon_s`, which may be infinite.
    ///
    /// # Errors
    /// [`Error::Invalid`] or [`Error::Covariance`] for an estimate with NaN or a number past 1e9.
    pub fn between(a: &Estimate, b: &Estimate, horizon_s: f64) -> Result<Self, Error> {
        [a, b].into_iter().try_for_each(check_estimate)?;
        let time_s = a.time_s.max(b.time_s);
        Ok(Self::of(&carried(a, time_s), &carried(b, time_s), horizon_s))
    }

    /// Both estimates are of one time.
    fn of(a: &Estimate, b: &Estimate, horizon_s: f64) -> Self {
        let (offset, drift) = (b.position - a.position, b.velocity - a.velocity);
        let (position, velocity) = (offset.xy(), drift.xy());
        let closing = -position.dot(&velocity);
        let in_s = if closing > 0.0 { closing / velocity.norm_squared() } else { 0.0 };
        let in_s = in_s.min(horizon_s.max(0.0));
        let apart = offset + drift * in_s;
        Self { in_s, horizontal_m: apart.xy().norm(), vertical_m: apart.z.abs() }
    }
}

/// How two tracks stand to each other.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Encounter {
    /// Their numbers, the lower first.
    pub tracks: [u64; 2],
    /// The probability that they lose separation within the horizon if they keep their velocities.
    pub probability: f64,
    /// The median time to the loss if there is one; zero if it is lost already.
    pub time_to_loss_s: Option<f64>,
    /// Their closest approach within the horizon.
    pub closest: ClosestApproach,
    /// The alert.
    pub level: AlertLevel,
    /// Why it has that level.
    pub reason: AlertReason,
}

/// The standing alerts between all tracks. Keep one, starting from `default()`. It forgets a track
/// that an update leaves out. Saved and restored, it continues exactly.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SeparationAlerts {
    standing: Vec<([u64; 2], Alert)>,
}

/// Finds the pairs of tracks that may lose separation, without trying every pair.
#[derive(Debug, Clone)]
pub struct SeparationWatch {
    settings: SeparationSettings,
    sampler: Sampler,
    /// The minima around one drone, which the other's relative path may enter.
    cylinder: LocalZone,
}

impl SeparationWatch {
    /// Checks the settings.
    ///
    /// # Errors
    /// [`Error::Invalid`] for one out of range.
    pub fn new(settings: SeparationSettings) -> Result<Self, Error> {
        let SeparationSettings { horizontal_m, vertical_m, horizon_s, alerts } = settings;
        alerts.check()?;
        for (name, metres) in [("horizontal_m", horizontal_m), ("vertical_m", vertical_m)] {
            cphy_core::Error::check(name, metres, metres > 0.0 && metres <= 1e6, "0 to 1,000 km")?;
        }
        let cylinder = LocalZone::circle("", [0.0; 2], horizontal_m)?;
        let cylinder = cylinder.between_heights(-vertical_m, vertical_m)?;
        Ok(Self { settings, sampler: Sampler::straight(horizon_s)?, cylinder })
    }

    /// Carries each numbered track to `time_s` and moves the alerts on. It returns, in order of
    /// number, each pair that has an alert or a probability above zero.
    ///
    /// # Errors
    /// [`Error::Invalid`] for NaN or a number past 1e9, [`Error::Covariance`] and
    /// [`Error::DuplicateTrack`]. The alerts are then unchanged.
    pub fn update<'a>(
        &self,
        time_s: f64,
        tracks: impl IntoIterator<Item = (u64, &'a Estimate)>,
        alerts: &mut SeparationAlerts,
    ) -> Result<Vec<Encounter>, Error> {
        let mut tracks: Vec<_> = tracks.into_iter().collect();
        tracks.sort_by_key(|track| track.0);
        if let Some(pair) = tracks.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::DuplicateTrack { id: pair[0].0 });
        }
        let estimates: Vec<_> = tracks.iter().map(|track| carried(track.1, time_s)).collect();
        estimates.iter().try_for_each(check_estimate)?;

        let held = alerts.standing.iter().filter_map(|(ids, alert)| {
            let [a, b] = ids.map(|id| tracks.binary_search_by_key(&id, |track| track.0).ok());
            Some(([a?, b?], Some(*alert))).filter(|([a, b], _)| a < b)
        });
        let near = self.near_pairs(&estimates).into_iter().map(|pair| (pair, None));
        let mut pairs = Vec::from_iter(held.chain(near));
        // The sort is stable, so a pair that is listed twice keeps its alert.
        pairs.sort_by_key(|(pair, _)| *pair);
        pairs.dedup_by_key(|(pair, _)| *pair);
        let (mut encounters, mut standing) = (Vec::new(), Vec::new());
        for ([a, b], previous) in pairs {
            let relative = relative(&estimates[a], &estimates[b]);
            let futures = self.sampler.futures(&WatchedTrack::new(relative))?;
            let evidence = weigh([&self.cylinder].into_iter(), &futures, None);
            let (alert, reason) = self.settings.alerts.next(previous, &evidence, time_s);
            let ids = [tracks[a].0, tracks[b].0];
            let is_up = alert.level > AlertLevel::Clear;
            standing.extend(is_up.then_some((ids, alert)));
            if is_up || evidence.probability > 0.0 {
                encounters.push(Encounter {
                    tracks: ids,
                    probability: evidence.probability,
                    time_to_loss_s: evidence.time_left_s,
                    closest: ClosestApproach::of(
                        &estimates[a],
                        &estimates[b],
                        self.settings.horizon_s,
                    ),
                    level: alert.level,
                    reason,
                });
            }
        }
        alerts.standing = standing;
        Ok(encounters)
    }

    /// The pairs whose swept boxes meet and whose closest approach is within their uncertainty.
    fn near_pairs(&self, estimates: &[Estimate]) -> Vec<[usize; 2]> {
        let SeparationSettings { horizontal_m, vertical_m, horizon_s, .. } = self.settings;
        let sigmas: Vec<_> = estimates.iter().map(|at| largest_sigmas(at, horizon_s)).collect();
        let half_minima = Vector3::new(horizontal_m, horizontal_m, vertical_m) / 2.0;
        let boxes = estimates.iter().zip(&sigmas).map(|(at, sigmas)| {
            let swept = BoundingBox::between(at.position, at.position + at.velocity * horizon_s);
            let margin = half_minima + SIGMAS * sigmas;
            BoundingBox::between(swept.min() - margin, swept.max() + margin)
        });
        let boxes: Vec<_> = boxes.collect();
        let tree = index(boxes.iter().copied());
        let may_meet = |&[a, b]: &[usize; 2]| {
            a < b
                && boxes[a].min().z <= boxes[b].max().z
                && boxes[b].min().z <= boxes[a].max().z
                && {
                    let closest = ClosestApproach::of(&estimates[a], &estimates[b], horizon_s);
                    let variance = sigmas[a].xy().max().powi(2) + sigmas[b].xy().max().powi(2);
                    closest.horizontal_m <= horizontal_m + SIGMAS * variance.sqrt()
                }
        };
        let pairs = tree.iter().flat_map(|one| {
            tree.locate_in_envelope_intersecting(one.envelope()).map(|other| [one.data, other.data])
        });
        pairs.filter(may_meet).collect()
    }
}

/// The estimate at `time_s`, at constant velocity.
fn carried(estimate: &Estimate, time_s: f64) -> Estimate {
    let step_s = time_s - estimate.time_s;
    if step_s == 0.0 {
        return *estimate;
    }
    let mut motion = Matrix6::identity();
    motion.fixed_view_mut::<3, 3>(0, 3).fill_diagonal(step_s);
    Estimate {
        time_s,
        position: estimate.position + estimate.velocity * step_s,
        velocity: estimate.velocity,
        covariance: motion * estimate.covariance * motion.transpose(),
    }
}

/// `b` as seen from `a`. Their errors are taken to be independent.
fn relative(a: &Estimate, b: &Estimate) -> Estimate {
    Estimate {
        time_s: a.time_s,
        position: b.position - a.position,
        velocity: b.velocity - a.velocity,
        covariance: a.covariance + b.covariance,
    }
}

/// A bound on the standard deviation of each coordinate over the horizon.
fn largest_sigmas(estimate: &Estimate, horizon_s: f64) -> Vector3<f64> {
    let sigmas = estimate.covariance.diagonal().map(f64::sqrt);
    sigmas.fixed_rows::<3>(0) + sigmas.fixed_rows::<3>(3) * horizon_s
}
