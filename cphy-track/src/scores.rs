//! How far a set of tracks is from the truth.

use std::collections::{BTreeMap, BTreeSet};

use cphy_core::Enu;
use serde::Serialize;

use crate::assignment::{Pair, assign, sort_key};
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
        // A row that must go without a column costs a search of its whole cluster.
        let is_swapped = estimates.len() < truth.len();
        let (rows, columns) = if is_swapped { (estimates, truth) } else { (truth, estimates) };
        let near = near_pairs(rows, columns, cutoff, order);
        let chosen =
            assign(&near, columns.len(), miss).into_iter().flatten().map(|index| near[index]);
        let localisation = chosen.clone().fold(0.0, |sum, pair| sum + pair.cost);
        let indices =
            |pair: Pair| if is_swapped { (pair.column, pair.row) } else { (pair.row, pair.column) };
        let mut pairs: Vec<_> = chosen.map(indices).collect();
        pairs.sort_unstable();

        let unpaired = |size: usize| miss * (size - pairs.len()) as f64;
        let (missed, false_estimates) =
            (unpaired(truth.len()) / 2.0, unpaired(estimates.len()) / 2.0);
        let larger = truth.len().max(estimates.len());
        Ok(Self {
            gospa: (localisation + missed + false_estimates).powf(order.recip()),
            ospa: ((localisation + unpaired(larger)) / larger.max(1) as f64).powf(order.recip()),
            localisation,
            missed,
            false_estimates,
            pairs,
        })
    }
}

/// The pairs that are closer than `cutoff`, with that distance to the power `order` as their cost.
fn near_pairs<const D: usize>(
    rows: &[Vector<D>],
    columns: &[Vector<D>],
    cutoff: f64,
    order: f64,
) -> Vec<Pair> {
    // In order along the first axis, the points that may be near another lie together.
    let first = |point: &Vector<D>| point.as_slice().first().copied().unwrap_or(0.0);
    let mut sorted: Vec<(Vector<D>, usize)> = columns.iter().copied().zip(0..).collect();
    sorted.sort_unstable_by_key(|(point, _)| sort_key(first(point)));
    let mut near = Vec::new();
    for (row, point) in rows.iter().enumerate() {
        let from = sorted.partition_point(|(other, _)| first(other) < first(point) - cutoff);
        let to = sorted.partition_point(|(other, _)| first(other) <= first(point) + cutoff);
        for &(other, column) in &sorted[from..to] {
            let cost = (point - other).norm_squared();
            if cost < cutoff * cutoff {
                near.push(Pair { row, column, cost });
            }
        }
    }
    if order != 2.0 {
        near.iter_mut().for_each(|pair| pair.cost = pair.cost.powf(order / 2.0));
    }
    near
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
        let positions: BTreeMap<_, _> =
            tracks.iter().map(|track| track.id).zip(estimates).collect();
        for &(target, track) in &distance.pairs {
            let (id, (number, place)) = (tracks[track].id, truth[target]);
            let last = self.last_track.entry(number).or_insert(id);
            let is_near = |position: &Enu| (position - place).norm() < self.cutoff_m;
            if *last != id && !positions.get(last).is_some_and(is_near) {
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
