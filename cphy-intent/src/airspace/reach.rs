//! A future path as how far it reaches in each direction.
//!
//! Boxes have sides along east and north, but a network that sees a track from its heading does
//! not know where those are. So it predicts the reach in several directions around the heading,
//! then up and down, for each horizon. The box is that of the polygon which these describe.

use std::f64::consts::TAU;

use cphy_core::{BoundingBox, BoxForecast, Enu};

use super::HORIZONS_S;
use crate::inputs::Frame;

/// How many reaches there are, over all horizons.
pub(super) fn count(directions: usize) -> usize {
    HORIZONS_S.len() * (directions + 2)
}

/// The unit vectors of the reaches, in the drone's frame.
pub(super) fn axes(directions: usize) -> Vec<Enu> {
    let angles = (0..directions).map(|index| TAU * index as f64 / directions as f64);
    angles
        .map(|angle| Enu::new(angle.cos(), angle.sin(), 0.0))
        .chain([Enu::z(), -Enu::z()])
        .collect()
}

/// Appends the true reaches of `future`, in the units of the outputs.
pub(super) fn append_truth(future: &[Enu], frame: &Frame, axes: &[Enu], reaches: &mut Vec<f32>) {
    let scaled: Vec<Enu> =
        future.iter().map(|offset| frame.scaled(frame.origin + offset)).collect();
    for horizon_s in HORIZONS_S {
        reaches.extend(axes.iter().map(|axis| farthest(&scaled[..=horizon_s], axis) as f32));
    }
}

fn farthest(points: &[Enu], axis: &Enu) -> f64 {
    points.iter().map(|point| point.dot(axis)).fold(0.0, f64::max)
}

fn faces() -> [Enu; 6] {
    [Enu::x(), Enu::y(), Enu::z(), -Enu::x(), -Enu::y(), -Enu::z()]
}

/// A prediction in metres to each of the [`faces`], for each horizon.
pub(super) struct Reach {
    origin: Enu,
    best_m: [[f64; 6]; 2],
    margin_m: [[f64; 6]; 2],
}

impl Reach {
    /// `outputs` holds the reaches, and then their margins.
    pub fn new(outputs: &[f32], frame: &Frame) -> Self {
        let per_horizon = outputs.len() / (2 * HORIZONS_S.len());
        let directions = per_horizon - 2;
        let spacing = TAU / directions as f64;
        // Each face is a weighted sum of two neighbouring reaches, which is exact for a corner.
        let blends = faces().map(|face| {
            if face.z != 0.0 {
                return [(directions + usize::from(face.z < 0.0), frame.vertical_m), (0, 0.0)];
            }
            let local = frame.turn_in(face);
            let place = local.y.atan2(local.x).rem_euclid(TAU) / spacing;
            let weight = |share: f64| (share * spacing).sin() / spacing.sin() * frame.horizontal_m;
            let (index, share) = (place as usize, place.fract());
            [(index % directions, weight(1.0 - share)), ((index + 1) % directions, weight(share))]
        });
        let to_faces = |block: usize, least: f32| {
            let reach = |index: usize| f64::from(outputs[block * per_horizon + index].max(least));
            blends.map(|blend| blend.iter().map(|&(index, weight)| reach(index) * weight).sum())
        };
        let (best_m, margin_m) =
            ([0, 1].map(|block| to_faces(block, 0.0)), [2, 3].map(|block| to_faces(block, 0.01)));
        Self { origin: frame.origin, best_m, margin_m }
    }

    /// Each box holds the present position and the nearer box, and each bound its box.
    pub fn forecasts(&self, margin_factors: [f64; 2], coverage: f64) -> Vec<BoxForecast> {
        let mut nearer = [BoundingBox::between(self.origin, self.origin); 2];
        let forecasts = HORIZONS_S.into_iter().enumerate().map(|(index, horizon_s)| {
            for (bounds, factor) in nearer.iter_mut().zip([0.0, margin_factors[index]]) {
                for (face, axis) in faces().into_iter().enumerate() {
                    let reach_m = self.best_m[index][face] + factor * self.margin_m[index][face];
                    *bounds = bounds.including(self.origin + axis * reach_m);
                }
            }
            BoxForecast { horizon_s: horizon_s as f64, best: nearer[0], bound: nearer[1], coverage }
        });
        forecasts.collect()
    }

    /// For each horizon, the smallest margin factor whose bound holds `future`.
    pub fn factors_needed(&self, future: &[Enu]) -> [f64; 2] {
        std::array::from_fn(|index| {
            let shortfalls = faces().into_iter().enumerate().map(|(face, axis)| {
                let true_m = farthest(&future[..=HORIZONS_S[index]], &axis);
                (true_m - self.best_m[index][face]) / self.margin_m[index][face]
            });
            shortfalls.fold(f64::MIN, f64::max)
        })
    }
}

#[cfg(test)]
mod tests {
    use cphy_core::nalgebra::Vector2;

    use super::*;

    #[test]
    fn true_reaches_of_a_straight_flight_give_its_box_at_any_heading() {
        for heading in (0..40).map(|step| f64::from(step) * 0.157) {
            let ahead = Vector2::new(heading.cos(), heading.sin());
            let frame = Frame {
                origin: Enu::new(5.0, 6.0, 7.0),
                ahead,
                horizontal_m: 90.0,
                vertical_m: 4.0,
            };
            let future: Vec<Enu> =
                (0..=30).map(|t| (ahead * 8.0).push(-0.5) * f64::from(t)).collect();
            let mut outputs = Vec::new();
            append_truth(&future, &frame, &axes(16), &mut outputs);
            outputs.resize(2 * count(16), 0.0);
            for (forecast, horizon_s) in
                Reach::new(&outputs, &frame).forecasts([1.0; 2], 0.9).iter().zip(HORIZONS_S)
            {
                let expected = BoundingBox::between(frame.origin, frame.origin + future[horizon_s]);
                assert!((forecast.best.min() - expected.min()).norm() < 1e-3);
                assert!((forecast.best.max() - expected.max()).norm() < 1e-3);
                assert!(forecast.bound.encloses(&forecast.best));
            }
        }
    }
}
