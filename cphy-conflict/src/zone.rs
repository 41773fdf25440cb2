//! Zones in a local frame.

use std::ops::RangeInclusive;
use std::sync::Arc;

use cphy_core::{BoundingBox, Enu, Sample, Schedule, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::footprint::Footprint;
use crate::sweep::{Bundle, Prism, overlaps};

const EARTH_RADIUS_M: f64 = 6_371_000.0;

/// Something unknown, which was taken to be whatever warns most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Assumption {
    /// The ground's height is unknown, so limits above ground were dropped.
    UnknownGround,
    /// The height of sea level is unknown, so limits above it were dropped.
    UnknownSeaLevel,
    /// The height of the ellipsoid is unknown, so limits above it were dropped.
    UnknownEllipsoid,
    /// The date and time are unknown, so the zone was taken to be active.
    UnknownTime,
}

impl std::fmt::Display for Assumption {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(match self {
            Self::UnknownGround => "the ground's height is unknown, so height limits were dropped",
            Self::UnknownSeaLevel => "sea level is unknown, so height limits were dropped",
            Self::UnknownEllipsoid => "GNSS height is unknown, so height limits were dropped",
            Self::UnknownTime => "the time is unknown, so the zone was taken to be active",
        })
    }
}

/// An upright volume in metres east, north and up. It starts out with no floor or ceiling, and
/// always active. Volumes that share an id count as one zone, which is how layers are built.
///
/// ```
/// use cphy_conflict::LocalZone;
///
/// let stadium = LocalZone::circle("stadium", [400.0, 0.0], 150.0)?.between_heights(0.0, 120.0)?;
/// assert!(stadium.contains([300.0, 0.0, 60.0].into(), 0.0));
/// assert!(!stadium.contains([300.0, 0.0, 130.0].into(), 0.0));
/// # Ok::<(), cphy_conflict::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct LocalZone {
    pub(crate) id: Arc<str>,
    pub(crate) footprint: Footprint,
    pub(crate) bounds: BoundingBox,
    pub(crate) heights_m: [f64; 2],
    /// Whether the heights are those at the origin, and sink with the earth away from it.
    pub(crate) follows_earth: bool,
    pub(crate) is_restricted: bool,
    pub(crate) activity: Activity,
    pub(crate) assumptions: Vec<Assumption>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Activity {
    Between([f64; 2]),
    Scheduled { schedule: Arc<Schedule>, epoch: Timestamp },
}

impl Activity {
    pub const ALWAYS: Self = Self::Between([f64::NEG_INFINITY, f64::INFINITY]);

    /// Two times between which lies all the activity from `start_s` to `end_s`, if there is any.
    fn span(&self, start_s: f64, end_s: f64) -> Option<[f64; 2]> {
        let (schedule, epoch) = match self {
            Self::Between(span) => {
                return (span[0] <= end_s && span[1] >= start_s).then_some(*span);
            }
            Self::Scheduled { schedule, epoch } => (schedule, epoch),
        };
        let is_active = |a: f64, b: f64| match [a.min(b), a.max(b)].map(|s| epoch.plus_seconds(s)) {
            [Ok(from), Ok(to)] => schedule.is_active_between(from, to),
            _ => true,
        };
        // Bisects for the end of the quiet that stretches from `outer` towards `inner`.
        let edge = |mut outer: f64, mut inner: f64| {
            for _ in 0..if is_active(outer, outer) { 0 } else { 16 } {
                let middle = outer.midpoint(inner);
                *(if is_active(outer, middle) { &mut inner } else { &mut outer }) = middle;
            }
            outer
        };
        is_active(start_s, end_s).then(|| [edge(start_s, end_s), edge(end_s, start_s)])
    }
}

impl LocalZone {
    /// A circle around `[east, north]`.
    ///
    /// # Errors
    /// [`Error::Zone`] for NaN, a number past 1e9 m, or a radius that is not above zero.
    pub fn circle(id: &str, centre: [f64; 2], radius_m: f64) -> Result<Self, Error> {
        Self::new(id, Footprint::circle(centre, radius_m))
    }

    /// A polygon of `[east, north]` corners: its outline, then any holes. A ring may run either
    /// way round, and need not repeat its first corner.
    ///
    /// # Errors
    /// [`Error::Zone`] for NaN, a number past 1e9 m, no ring, or one of under three corners.
    pub fn polygon(id: &str, rings: &[impl AsRef<[[f64; 2]]>]) -> Result<Self, Error> {
        Self::new(id, Footprint::polygon(rings.iter().map(AsRef::as_ref)))
    }

    /// The same footprint between two values of "up". Either may be infinite.
    ///
    /// # Errors
    /// [`Error::Zone`] for NaN, or a ceiling below the floor.
    pub fn between_heights(self, floor_m: f64, ceiling_m: f64) -> Result<Self, Error> {
        let heights_m = self.ordered("the ceiling", [floor_m, ceiling_m], "at least the floor")?;
        Ok(Self { heights_m, follows_earth: false, ..self })
    }

    /// The same volume, active only between two times on the tracks' clock. Either may be infinite.
    ///
    /// # Errors
    /// [`Error::Zone`] for NaN, or an end before the start.
    pub fn active_between(self, start_s: f64, end_s: f64) -> Result<Self, Error> {
        let times_s = self.ordered("the end", [start_s, end_s], "no earlier than the start")?;
        Ok(Self { activity: Activity::Between(times_s), ..self })
    }

    /// The name that its alerts carry.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its floor and ceiling, which may be infinite.
    pub fn heights_m(&self) -> RangeInclusive<f64> {
        self.heights_m[0]..=self.heights_m[1]
    }

    /// What was unknown when it was placed.
    pub fn assumptions(&self) -> &[Assumption] {
        &self.assumptions
    }

    /// Its outline and holes for drawing, each without its first corner repeated. A circle has 64.
    pub fn rings(&self) -> Vec<Vec<[f64; 2]>> {
        self.footprint.rings()
    }

    /// Whether it is active at `time_s` and holds `position`.
    pub fn contains(&self, position: Enu, time_s: f64) -> bool {
        let at = Sample::new(time_s, position);
        self.entry_on_leg(at, at).is_some()
    }

    /// The first time at which a straight flight between two samples is in the zone while it is
    /// active, on the samples' clock.
    pub fn entry_on_leg(&self, from: Sample, to: Sample) -> Option<f64> {
        if !overlaps(self.bounds, BoundingBox::between(from.position, to.position)) {
            return None;
        }
        let bundle = Bundle::leg(from, to);
        let mut times_s = [f32::INFINITY];
        bundle.enter(&self.prism(&bundle)?, &mut times_s);
        times_s[0].is_finite().then(|| from.time_s + f64::from(times_s[0]))
    }

    /// The zone as `bundle` meets it, unless it is inactive throughout.
    pub(crate) fn prism<const N: usize>(&self, bundle: &Bundle<N>) -> Option<Prism<'_>> {
        let Sample { time_s, position } = bundle.start;
        let sunk_m = position.xy().norm_squared() / (2.0 * EARTH_RADIUS_M);
        Some(Prism {
            footprint: &self.footprint,
            bounds: self.bounds,
            heights_m: self
                .heights_m
                .map(|up_m| if self.follows_earth { up_m - sunk_m } else { up_m }),
            active_s: self.activity.span(time_s, time_s + bundle.duration_s)?,
        })
    }

    pub(crate) fn new(
        id: &str,
        footprint: Result<Footprint, cphy_core::Error>,
    ) -> Result<Self, Error> {
        let footprint = footprint.map_err(|fault| Error::Zone { id: id.to_owned(), fault })?;
        Ok(Self {
            id: id.into(),
            bounds: footprint.bounds(),
            footprint,
            heights_m: [f64::NEG_INFINITY, f64::INFINITY],
            follows_earth: false,
            is_restricted: true,
            activity: Activity::ALWAYS,
            assumptions: Vec::new(),
        })
    }

    fn ordered(
        &self,
        name: &'static str,
        [low, high]: [f64; 2],
        expected: &'static str,
    ) -> Result<[f64; 2], Error> {
        if low <= high {
            return Ok([low, high]);
        }
        let fault = cphy_core::Error::OutOfRange { name, value: high, expected };
        Err(Error::Zone { id: self.id.to_string(), fault })
    }
}
