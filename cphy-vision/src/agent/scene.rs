//! What stands where. Positions are east and north of the fenced square's middle, in metres.

use std::f64::consts::TAU;

use cphy_core::nalgebra::Vector2;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub(super) type Point = Vector2<f64>;

/// The height of both drones.
pub(super) const HEIGHT_M: f64 = 4.0;
/// The fence is this far from the middle on each side.
pub(super) const FENCE_M: f64 = 7.0;
/// The agent crashes if its centre comes this near to an obstacle.
const CLEARANCE_M: f64 = 0.3;
const START_DISTANCE_M: f64 = 8.0;
const TREES: usize = 4;
/// No tree stands nearer to the start, the target or another tree.
const SPACING_M: f64 = 2.5;

/// An upright cylinder, of which everything is made.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cylinder {
    pub centre: Point,
    pub radius_m: f64,
    /// Of its bottom and its top.
    pub heights_m: [f64; 2],
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Pose {
    pub position: Point,
    /// Anticlockwise from east.
    pub heading_rad: f64,
}

impl Pose {
    pub fn ahead(&self) -> Point {
        direction(self.heading_rad)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Scene {
    pub start: Pose,
    pub target: Point,
    /// The trees' trunks, which reach above the drones.
    pub trunks: Vec<Cylinder>,
}

impl Scene {
    /// A random start and heading, with the target 8 m away in any direction. One tree stands in
    /// the way between them without hiding the target's middle, and the others stand anywhere.
    pub fn new(seed: u64) -> Self {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let (start, towards) = loop {
            let (start, towards) = (inside(0.3, random), direction(random.random_range(0.0..TAU)));
            if (start + START_DISTANCE_M * towards).amax() < FENCE_M - 1.5 {
                break (start, towards);
            }
        };
        let target = start + START_DISTANCE_M * towards;

        let mut in_the_way = trunk(start, random);
        let along_m = random.random_range(SPACING_M..START_DISTANCE_M - SPACING_M);
        let aside_m = in_the_way.radius_m + random.random_range(0.0..CLEARANCE_M);
        let side = if random.random() { 1.0 } else { -1.0 };
        in_the_way.centre += along_m * towards + side * aside_m * left_of(towards);

        let mut trunks = vec![in_the_way];
        while trunks.len() < TREES {
            let new = trunk(inside(0.0, random), random);
            let mut others = trunks.iter().map(|trunk| trunk.centre).chain([start, target]);
            let is_apart = others.all(|other| (other - new.centre).norm() > SPACING_M);
            if is_apart && distance_to_path(new.centre, [start, target]) > new.radius_m + 1.0 {
                trunks.push(new);
            }
        }
        let start = Pose { position: start, heading_rad: random.random_range(0.0..TAU) };
        Self { start, target, trunks }
    }

    /// Whether a straight flight along `path` touches a tree.
    pub fn blocks(&self, path: [Point; 2]) -> bool {
        let gap_m = |trunk: &Cylinder| distance_to_path(trunk.centre, path) - trunk.radius_m;
        self.trunks.iter().any(|trunk| gap_m(trunk) < CLEARANCE_M)
    }

    /// All that the camera can see above the ground: the trees, and a quadcopter 1 m across.
    pub fn solids(&self) -> impl Iterator<Item = Cylinder> {
        let trees = self.trunks.iter().flat_map(|&trunk| {
            let top_m = trunk.heights_m[1];
            let heights_m = [top_m, top_m + 2.5];
            [trunk, Cylinder { radius_m: 4.0 * trunk.radius_m, heights_m, ..trunk }]
        });
        let part = |offset: [f64; 2], radius_m, heights_m: [f64; 2]| Cylinder {
            centre: self.target + Point::from(offset),
            radius_m,
            heights_m: heights_m.map(|height| HEIGHT_M + height),
        };
        let rotors = [[0.3, 0.3], [0.3, -0.3], [-0.3, 0.3], [-0.3, -0.3]];
        let rotors = rotors.map(|offset| part(offset, 0.2, [0.08, 0.2]));
        trees.chain(rotors).chain([part([0.0; 2], 0.28, [-0.25, 0.1])])
    }
}

/// The least distance from `point` to the segment `path`.
pub(super) fn distance_to_path(point: Point, [from, to]: [Point; 2]) -> f64 {
    let share =
        (point - from).dot(&(to - from)) / (to - from).norm_squared().max(f64::MIN_POSITIVE);
    (from.lerp(&to, share.clamp(0.0, 1.0)) - point).norm()
}

pub(super) fn left_of(direction: Point) -> Point {
    Point::new(-direction.y, direction.x)
}

fn direction(angle_rad: f64) -> Point {
    Point::new(angle_rad.cos(), angle_rad.sin())
}

fn inside(margin_m: f64, random: &mut Xoshiro256PlusPlus) -> Point {
    Point::from_fn(|_, _| random.random_range(margin_m - FENCE_M..FENCE_M - margin_m))
}

fn trunk(centre: Point, random: &mut Xoshiro256PlusPlus) -> Cylinder {
    let (radius_m, top_m) = (random.random_range(0.15..0.35), random.random_range(5.0..6.5));
    Cylinder { centre, radius_m, heights_m: [0.0, top_m] }
}
