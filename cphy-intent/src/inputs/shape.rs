//! Figures of a path's shape that do not change when it is moved, turned or mirrored.

use std::f64::consts::PI;

use cphy_core::Sample;
use cphy_core::nalgebra::Complex;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};

use super::Cue;
use super::polyline::{Flat, corners};

/// How many figures [`Shape::describe`] gives.
pub(super) const FIGURES: usize = 37;
/// Keeps ratios of lengths quiet for a track that has hardly moved.
const FLOOR_M: f64 = 3.0;
/// At how many places the path is compared with its earlier parts.
const PROBES: usize = 12;

/// In the order in which [`Shape::describe`] gives the figures.
pub(super) fn cues() -> Vec<Cue> {
    use Cue::*;
    let closure = [&[Size, Straightness, Speed, Noise][..], &[Straightness; 4]].concat();
    let turning = [&[Straightness, ParallelLines][..], &[Turns; 7]].concat();
    let spread = [&[EnclosedArea, ParallelLines, ParallelLines][..], &[EnclosedArea; 4]].concat();
    let stops = [&[Stops; 5][..], &[Speed]].concat();
    [closure, turning, spread, vec![Repetition; 2], stops, vec![Height; 5]].concat()
}

pub(super) struct Shape<'a> {
    path: &'a [Sample],
    /// The path without its wobbles.
    pub corners: Vec<Flat>,
    /// The farthest that the path gets from its start or its end, plus the floor.
    pub size_m: f64,
    /// The horizontal distances between the path's points.
    pub steps_m: Vec<f64>,
    /// The farthest that it gets from its start.
    reach_m: f64,
    length_m: f64,
    legs: Vec<Leg>,
}

struct Leg {
    middle: Flat,
    /// The unit vector along it, as a complex number whose powers multiply its angle.
    course: Complex<f64>,
    length_m: f64,
}

struct Probe {
    leg: usize,
    place: Flat,
    direction: Flat,
}

impl Leg {
    fn direction(&self) -> Flat {
        Flat::new(self.course.re, self.course.im)
    }
}

impl<'a> Shape<'a> {
    /// `path` has at least two points.
    pub fn of(path: &'a [Sample]) -> Self {
        let [reach_m, back_m] = [&path[0], &path[path.len() - 1]].map(|end| reach_m(path, end));
        let size_m = reach_m.max(back_m) + FLOOR_M;
        let steps_m = path.windows(2).map(|leg| (leg[1].position - leg[0].position).xy().norm());
        let corners = corners(path, 1.0 + 0.02 * size_m);
        let legs = corners.windows(2).map(|ends| {
            let (step, length_m) = (ends[1] - ends[0], (ends[1] - ends[0]).norm());
            let course = Complex::new(step.x, step.y) / (length_m + 1e-3);
            Leg { middle: (ends[0] + ends[1]) / 2.0, course, length_m }
        });
        let legs: Vec<Leg> = legs.collect();
        let length_m = legs.iter().map(|leg| leg.length_m).sum::<f64>() + FLOOR_M;
        Self { path, corners, size_m, steps_m: steps_m.collect(), reach_m, length_m, legs }
    }

    pub fn describe(&self, figures: &mut Vec<f64>) {
        figures.extend(self.closure());
        figures.extend(self.turning());
        figures.extend(self.spread());
        figures.extend(dispatch!(Level::new(), simd => self.retracing(simd)));
        figures.extend(self.stops());
        figures.extend(self.heights());
    }

    /// The mean over the legs, weighted by their length.
    fn mean(&self, figure: impl Fn(&Leg) -> f64) -> f64 {
        self.legs.iter().map(|leg| figure(leg) * leg.length_m).sum::<f64>() / self.length_m
    }

    /// The mean of e^(i n course): large for n = 1 on a transit, 2 on a grid and 4 on a rectangle.
    fn moment(&self, n: u32) -> Complex<f64> {
        self.legs.iter().map(|leg| leg.course.powu(n) * leg.length_m).sum::<Complex<f64>>()
            / self.length_m
    }

    /// How far it has flown, and how far that has taken it.
    fn closure(&self) -> [f64; 8] {
        let (first, last) = (&self.path[0], &self.path[self.path.len() - 1]);

        let longest_leg_m = self.legs.iter().map(|leg| leg.length_m).fold(0.0, f64::max);
        let from_start_m = (last.position - first.position).xy().norm();
        [
            self.size_m.ln(),
            (self.length_m / self.size_m).ln(),
            (self.length_m / (last.time_s - first.time_s)).ln_1p(),
            ((self.steps_m.iter().sum::<f64>() + FLOOR_M) / self.length_m).ln(),
            (from_start_m + FLOOR_M) / (self.reach_m + FLOOR_M),
            ((from_start_m + FLOOR_M) / self.length_m).ln(),
            longest_leg_m / self.length_m,
            longest_leg_m / self.size_m,
        ]
    }

    fn turning(&self) -> [f64; 9] {
        let (mut net, mut total, mut sharpest) = (0.0, 0.0, 0.0_f64);
        for pair in self.legs.windows(2) {
            let turn = (pair[1].course * pair[0].course.conj()).arg();
            // Which way a reversal turns is down to noise, so its sign fades out.
            net += turn * ((PI - turn.abs()) / 0.2).min(1.0);
            total += turn.abs();
            sharpest = sharpest.max(turn.abs());
        }
        let [straight, parallel, three_way, square] =
            [1, 2, 3, 4].map(|n| self.moment(n).norm_sqr().sqrt());
        let (net, total) = (net.abs() / PI, total / PI);
        let legs = (self.legs.len() as f64).ln();
        [
            straight,
            parallel,
            three_way,
            square,
            net.ln_1p(),
            total.ln_1p(),
            net / (total + 0.2),
            sharpest,
            legs,
        ]
    }

    /// How the path fills its area: a ring stays at one radius, and a grid advances across its lines.
    fn spread(&self) -> [f64; 7] {
        let centre = Flat::new(self.mean(|leg| leg.middle.x), self.mean(|leg| leg.middle.y));
        let axis = self.moment(2).sqrt();
        let along = Flat::new(axis.re, axis.im).try_normalize(1e-9).unwrap_or_else(Flat::x);
        let across = Flat::new(-along.y, along.x);
        let step = |leg: &Leg| leg.direction() * leg.length_m;
        let floor = (0.02 * self.size_m).powi(2);
        let variance = |axis: Flat| {
            floor
                + self.mean(|leg| {
                    axis.dot(&(leg.middle - centre)).powi(2) + axis.dot(&step(leg)).powi(2) / 12.0
                })
        };
        let advance = |axis: Flat| {
            let mut flown_m = 0.0;
            let with_distance = self.legs.iter().map(|leg| {
                let share = (flown_m + leg.length_m / 2.0) / self.length_m - 0.5;
                flown_m += leg.length_m;
                let within = axis.dot(&step(leg)) * leg.length_m / self.length_m / 12.0;
                (share * axis.dot(&(leg.middle - centre)) + within) * leg.length_m / self.length_m
            });
            with_distance.sum::<f64>().abs() * (12.0 / variance(axis)).sqrt()
        };
        let (long, wide) = (variance(along).sqrt(), variance(across).sqrt());
        let radius = |leg: &Leg| {
            let offset = leg.middle - centre;
            Flat::new(along.dot(&offset) / long, across.dot(&offset) / wide).norm()
        };
        let swept = self.legs.iter().map(|leg| (leg.middle - centre).perp(&step(leg)));
        let (net_area, all_area) =
            swept.fold((0.0, 0.0), |(net, all), area| (net + area, all + area.abs()));
        [
            (wide / long).ln(),
            advance(along),
            advance(across),
            self.mean(radius),
            net_area.abs() / (all_area + 4.0 * floor),
            (net_area.abs() / (4.0 * PI * long * wide)).ln_1p(),
            (net_area.abs() / self.length_m / self.size_m).sqrt(),
        ]
    }

    /// How much of the path runs over an earlier part, the same way as on laps and the other way
    /// as on a return.
    #[inline(always)]
    fn retracing<S: Simd>(&self, simd: S) -> [f64; 2] {
        let near_squared = (0.02 * self.size_m + 1.0).powi(2);
        let zero = f64x4::splat(simd, 0.0);
        let mut shares = [0.0; 2];
        for probes in self.probes().as_chunks::<4>().0 {
            let lanes = |part: fn(&Probe) -> f64| probes.each_ref().map(part).simd_into(simd);
            let [x, y]: [f64x4<S>; 2] = [lanes(|at| at.place.x), lanes(|at| at.place.y)];
            let [ahead_x, ahead_y] = [lanes(|at| at.direction.x), lanes(|at| at.direction.y)];
            let own_legs = lanes(|at| at.leg as f64);
            let (mut along, mut against) = (zero, zero);
            for (index, earlier) in self.legs[..probes[3].leg].iter().enumerate() {
                let (x, y) = (x - earlier.middle.x, y - earlier.middle.y);
                let Complex { re, im } = earlier.course;
                let beyond_m = ((x * re + y * im).abs() - earlier.length_m / 2.0).max(zero);
                let aside_m = x * im - y * re;
                let nearness = (zero + near_squared)
                    / (beyond_m * beyond_m + near_squared + aside_m * aside_m);
                let cosine = ahead_x * re + ahead_y * im;
                let agreement = cosine * cosine * cosine * nearness;
                let agreement = own_legs.simd_gt(index as f64).select(agreement, zero);
                (along, against) = (along.max(agreement), against.max(-agreement));
            }
            for lane in 0..4 {
                shares[0] += along[lane] / PROBES as f64;
                shares[1] += against[lane] / PROBES as f64;
            }
        }
        shares
    }

    /// Places at equal distances along the legs.
    fn probes(&self) -> [Probe; PROBES] {
        let (mut leg, mut flown_m) = (0, 0.0);
        std::array::from_fn(|probe| {
            let wanted_m = (probe as f64 + 0.5) / PROBES as f64 * (self.length_m - FLOOR_M);
            while leg + 1 < self.legs.len() && flown_m + self.legs[leg].length_m < wanted_m {
                flown_m += self.legs[leg].length_m;
                leg += 1;
            }
            let direction = self.legs[leg].direction();
            Probe { leg, place: self.corners[leg] + direction * (wanted_m - flown_m), direction }
        })
    }

    /// Time spent nearly still: in all, at the start, now, and in the longest stop that it has
    /// left again, with how far out that was.
    fn stops(&self) -> [f64; 6] {
        let duration_s = self.path[self.path.len() - 1].time_s - self.path[0].time_s;
        let spans_s = self.path.windows(2).map(|leg| leg[1].time_s - leg[0].time_s);
        let paces = spans_s.zip(&self.steps_m).map(|(span_s, step_m)| (step_m / span_s, span_s));
        let paces = Vec::from_iter(paces);
        let (squares, metres) =
            paces.iter().fold((0.0, FLOOR_M), |(squares, metres), (speed, span_s)| {
                (squares + speed * speed * span_s, metres + speed * span_s)
            });
        let slow_m_s = 0.3 + 0.2 * squares / metres;

        let (mut all_s, mut first_s, mut now_s, mut longest) = (0.0, None, 0.0, (0.0, 0.0));
        for (point, &(speed, span_s)) in self.path.iter().zip(&paces) {
            if speed < slow_m_s {
                now_s += span_s;
                continue;
            }
            first_s.get_or_insert(now_s);
            if now_s > longest.0 {
                let from_start = (point.position - self.path[0].position).xy().norm() / self.size_m;
                longest = if from_start > 0.15 { (now_s, from_start) } else { longest };
            }
            all_s += std::mem::take(&mut now_s);
        }
        let first_s = first_s.unwrap_or(now_s);
        [
            (all_s + now_s) / duration_s,
            first_s.ln_1p(),
            now_s.ln_1p(),
            longest.0.ln_1p(),
            longest.1,
            slow_m_s.ln(),
        ]
    }

    /// Climb since the start, descent from the top, and the deepest dip that it has climbed out of.
    fn heights(&self) -> [f64; 5] {
        let heights = || self.path.iter().map(|point| point.position.z);
        let (first, last) = (self.path[0].position.z, self.path[self.path.len() - 1].position.z);
        let (mut top, mut valley, mut dip) = (first, first, 0.0_f64);
        for height in heights() {
            dip = dip.max(height.min(top) - valley);
            (top, valley) = if height > top { (height, height) } else { (top, valley.min(height)) };
        }
        let range = top - heights().fold(top, f64::min);
        let [climb, descent, dip] =
            [top - first, top - last, dip].map(|metres| (metres / FLOOR_M).ln_1p());
        [
            climb,
            descent,
            dip,
            (range / self.size_m).sqrt().min(3.0),
            (top - last) / (range + FLOOR_M),
        ]
    }
}

fn reach_m(path: &[Sample], from: &Sample) -> f64 {
    let squares = path.iter().map(|point| (point.position - from.position).xy().norm_squared());
    // Squares are never negative, so their bits sort as they do, and integers compare faster.
    f64::from_bits(squares.map(f64::to_bits).fold(0, u64::max)).sqrt()
}
