//! How far a set of tracks is from the truth.

use std::collections::{BTreeMap, BTreeSet};

use cphy_core::Enu;
use serde::Serialize;

use crate::assignment::{Pair, assign};
use crate::error::check_within;
use crate::{Error, Gaussian, Track, TrackId, Vector};

/// The distances between a set of true points and a set of estimates, at one time.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SetDistance {
    /// GOSPA with `α = 2`: `(localisation + missed + false_estimates)^(1/p)`.
    pub gospa: f64,
    /// OSPA: `((localisation + cᵖ (n - pairs)) / n)^(1/p)`, where `n` is the larger set's size.
    pub ospa: f64,
    /// `Σ dᵖ` over the pairs.
    pub localisation: f64,
    /// `cᵖ / 2` for each true point without a pair.
    pub missed: f64,
    /// `cᵖ / 2` for each estimate without a pair.
    pub false_estimates: f64,
    /// The best pairs closer than `c`, as indices of truth and estimate, in the truth's order.
    pub pairs: Vec<(usize, usize)>,
}

impl SetDistance {
    /// Compares the sets by Euclidean distance `d`, with the cut-off `c` and the order `p`.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a point that is not finite, an order below one, or a `cᵖ` that is
    /// not finite and above zero.
    pub fn between<const D: usize>(
        truth: &[Vector<D>],
        estimates: &[Vector<D>],
        cutoff: f64,
        order: f64,
    ) -> Result<Self, Error> {
        check_within("the order", order, 1.0..=f64::MAX, "at least one")?;
        cphy_core::Error::check_positive("the cut-off", cutoff)?;
        let miss = cphy_core::Error::check_positive("the cut-off's power", cutoff.powf(order))?;
        for &value in truth.iter().chain(estimates).flatten() {
            cphy_core::Error::check_finite("a coordinate", value)?;
        }
        let mut near = Vec::new();
        for (row, point) in truth.iter().enumerate() {
            let distances = estimates.iter().map(|estimate| (point - estimate).norm()).enumerate();
            let close = distances.filter(|&(_, distance)| distance < cutoff);
            near.extend(close.map(|(column, d)| Pair { row, column, cost: d.powf(order) }));
        }
        let mut chosen: Vec<usize> =
            assign(&near, estimates.len(), miss).into_iter().flatten().collect();
        chosen.sort_unstable();

        let localisation = chosen.iter().fold(0.0, |sum, &i| sum + near[i].cost);
        let unpaired = |size: usize| miss * (size - chosen.len()) as f64;
        let (missed, false_estimates) =
            (unpaired(truth.len()) / 2.0, unpaired(estimates.len()) / 2.0);
        let larger = truth.len().max(estimates.len());
        Ok(Self {
            gospa: (localisation + missed + false_estimates).powf(order.recip()),
            ospa: ((localisation + unpaired(larger)) / larger.max(1) as f64).powf(order.recip()),
            localisation,
            missed,
            false_estimates,
            pairs: chosen.iter().map(|&i| (near[i].row, near[i].column)).collect(),
        })
    }
}

/// A tracker's scores over a run. Distances have the order 2.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct TrackingScores {
    /// The mean of [`SetDistance::gospa`].
    pub gospa_m: f64,
    /// The mean of [`SetDistance::ospa`].
    pub ospa_m: f64,
    /// The mean number of targets without a track.
    pub missed_targets: f64,
    /// The mean number of tracks without a target.
    pub false_tracks: f64,
    /// The root mean square distance from a target to its track.
    pub rmse_m: f64,
    /// The mean [NEES](Gaussian::nees) of position, which is 3 for an honest tracker.
    pub nees: f64,
    /// The share of targets within their track's 95% region.
    pub coverage: f64,
    /// How often a target passed to another track. It keeps its track while that is within the
    /// cut-off, so two close targets whose errors overlap do not count as swapping.
    pub identity_switches: usize,
    /// The number of different tracks seen.
    pub tracks: usize,
}

/// Gathers [`TrackingScores`], one time after another.
#[derive(Debug, Clone)]
pub struct Scorer {
    cutoff_m: f64,
    /// Sums, over times or over pairs.
    sums: TrackingScores,
    times: usize,
    pairs: usize,
    last_track: BTreeMap<usize, TrackId>,
    seen: BTreeSet<TrackId>,
}

impl Scorer {
    /// The NEES of a position that bounds its 95% region: chi-squared with three degrees of freedom.
    pub const NEES_95: f64 = 7.814_727_903_251_179;

    /// A scorer for which a track further than `cutoff_m` from a target is not that target's.
    pub fn new(cutoff_m: f64) -> Self {
        let (last_track, seen) = Default::default();
        Self { cutoff_m, sums: TrackingScores::default(), times: 0, pairs: 0, last_track, seen }
    }

    /// Scores one time. `truth` holds each present target's own number and its position.
    ///
    /// # Errors
    /// Those of [`SetDistance::between`] and [`Gaussian::nees`]. Nothing is then added.
    pub fn add(&mut self, truth: &[(usize, Enu)], tracks: &[Track]) -> Result<(), Error> {
        let places: Vec<Enu> = truth.iter().map(|&(_, position)| position).collect();
        let estimates: Vec<Enu> = tracks.iter().map(|track| track.estimate.position).collect();
        let distance = SetDistance::between(&places, &estimates, self.cutoff_m, 2.0)?;
        let mut sums = self.sums;
        for &(target, track) in &distance.pairs {
            let position = Gaussian::from(tracks[track].estimate).marginal();
            let nees = position.nees(&places[target])?;
            sums.nees += nees;
            sums.coverage += f64::from(nees <= Self::NEES_95);
        }
        for &(target, track) in &distance.pairs {
            let (id, (number, place)) = (tracks[track].id, truth[target]);
            let last = self.last_track.entry(number).or_insert(id);
            let near = |track: &Track| (track.estimate.position - place).norm() < self.cutoff_m;
            if *last != id && !tracks.iter().any(|track| track.id == *last && near(track)) {
                sums.identity_switches += 1;
                *last = id;
            }
        }
        sums.gospa_m += distance.gospa;
        sums.ospa_m += distance.ospa;
        sums.missed_targets += (truth.len() - distance.pairs.len()) as f64;
        sums.false_tracks += (tracks.len() - distance.pairs.len()) as f64;
        sums.rmse_m += distance.localisation;
        self.seen.extend(tracks.iter().map(|track| track.id));
        (self.sums, self.times, self.pairs) =
            (sums, self.times + 1, self.pairs + distance.pairs.len());
        Ok(())
    }

    /// The scores so far. A mean over nothing is NaN.
    pub fn scores(&self) -> TrackingScores {
        let (sums, times, pairs) = (self.sums, self.times as f64, self.pairs as f64);
        TrackingScores {
            gospa_m: sums.gospa_m / times,
            ospa_m: sums.ospa_m / times,
            missed_targets: sums.missed_targets / times,
            false_tracks: sums.false_tracks / times,
            rmse_m: (sums.rmse_m / pairs).sqrt(),
            nees: sums.nees / pairs,
            coverage: sums.coverage / pairs,
            identity_switches: sums.identity_switches,
            tracks: self.seen.len(),
        }
    }
}
