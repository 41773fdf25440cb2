//! Simulated flights of every class, across sizes, speeds, airframes and winds.

mod airframe;
mod known;
mod route;
mod sensor;
mod unrelated;

use cphy_core::Trajectory;
use serde::{Deserialize, Serialize};

use self::airframe::Aircraft;
pub use self::airframe::Airframe;
use self::route::Route;
pub use self::sensor::SensorPreset;
pub(crate) use self::sensor::turned;
use crate::random::Random;

/// A kind of flight that can be simulated.
///
/// ```
/// use cphy_intent::{Mission, SensorPreset};
///
/// let survey = Mission::Mapping.fly(1);
/// let log = SensorPreset::Gps.observe(&survey.trajectory, 2)?;
/// assert!(log.path_length_m() > 100.0);
/// # Ok::<(), cphy_intent::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mission {
    /// Out to a stop or a descent, and then on or back.
    Delivery,
    /// A grid of parallel lines over an area.
    Mapping,
    /// Laps of an orbit, a polygon or a beat.
    Perimeter,
    /// A transit, straight or with a few bends.
    PointToPoint,
    /// Figures of eight.
    FigureEight,
    /// A smooth, aimless course.
    Wander,
    /// Holding one spot in the air, with small corrections.
    Hover,
    /// A helix up or down, as around a mast.
    Spiral,
    /// A vertical grid, as along a wall.
    FacadeScan,
    /// A course that swings from side to side.
    Weave,
    /// Short dashes in any direction, with sudden stops.
    Dashes,
    /// Repeated passes over one point from different sides.
    Star,
    /// A flat spiral outwards or inwards, as in a search.
    Search,
    /// Climbing and sinking again and again, in place or on the move.
    Bobbing,
    /// Swinging along all three axes at unrelated rates.
    Lissajous,
}

/// The true path of a simulated flight, four times a second.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MissionFlight {
    /// Where it flew. The ground at its start is at height zero.
    pub trajectory: Trajectory,
    /// What flew it.
    pub airframe: Airframe,
}

impl Mission {
    /// The classes of the embedded model.
    pub const KNOWN: [Self; 4] =
        [Self::Delivery, Self::Mapping, Self::Perimeter, Self::PointToPoint];

    /// The behaviours that belong to none of those classes.
    pub const UNRELATED: [Self; 11] = [
        Self::FigureEight,
        Self::Wander,
        Self::Hover,
        Self::Spiral,
        Self::FacadeScan,
        Self::Weave,
        Self::Dashes,
        Self::Star,
        Self::Search,
        Self::Bobbing,
        Self::Lissajous,
    ];

    /// The name in snake case, which for a known mission is its class.
    pub fn name(self) -> &'static str {
        match self {
            Self::Delivery => "delivery",
            Self::Mapping => "mapping",
            Self::Perimeter => "perimeter",
            Self::PointToPoint => "point_to_point",
            Self::FigureEight => "figure_eight",
            Self::Wander => "wander",
            Self::Hover => "hover",
            Self::Spiral => "spiral",
            Self::FacadeScan => "facade_scan",
            Self::Weave => "weave",
            Self::Dashes => "dashes",
            Self::Star => "star",
            Self::Search => "search",
            Self::Bobbing => "bobbing",
            Self::Lissajous => "lissajous",
        }
    }

    /// One flight of this kind. The seed picks its size, heading, airframe, speed and wind.
    pub fn fly(self, seed: u64) -> MissionFlight {
        let random = &mut Random::new(seed, self as u64);
        let must_hover =
            matches!(self, Self::Hover | Self::FacadeScan | Self::Dashes | Self::Bobbing);
        let airframe = if must_hover || random.chance(0.68) {
            Airframe::Multirotor
        } else {
            Airframe::FixedWing
        };
        let aircraft = Aircraft::draw(airframe, random);
        let mut route = Route::new(&aircraft, random);
        let plan = match self {
            Self::Delivery => known::delivery,
            Self::Mapping => known::survey,
            Self::Perimeter => known::perimeter,
            Self::PointToPoint => known::transit,
            Self::FigureEight => unrelated::figure_eight,
            Self::Wander => unrelated::wander,
            Self::Hover => unrelated::hover,
            Self::Spiral => unrelated::spiral,
            Self::FacadeScan => unrelated::facade_scan,
            Self::Weave => unrelated::weave,
            Self::Dashes => unrelated::dashes,
            Self::Star => unrelated::star,
            Self::Search => unrelated::search,
            Self::Bobbing => unrelated::bobbing,
            Self::Lissajous => unrelated::lissajous,
        };
        plan(&mut route, random);
        MissionFlight { trajectory: aircraft.fly(&route.finish(random), random), airframe }
    }
}
