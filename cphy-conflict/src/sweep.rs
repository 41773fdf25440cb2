//! When each of many paths first enters a zone.
//!
//! Every leg is cut exactly against the zone, so no zone is too thin. The loops over paths have no
//! branches and compile to vector instructions; that is also why all is inlined into the dispatch.

use std::array::from_fn;

use cphy_core::{BoundingBox, Enu, Sample};
use fearless_simd::{Level, dispatch};

use crate::footprint::{Edge, Edges, Footprint, union};

/// A shorter leg is lengthened to this, in metres, so that it has a direction.
const SHORTEST_M: f32 = 1e-4;
/// Edges overlap by this share of their length, so that no path slips through a corner.
const OVERLAP: f32 = 1e-6;

/// Metres east, north and up from a bundle's start, for each of its paths.
pub(crate) type Points<const N: usize> = [[f32; N]; 3];

/// Paths that run straight between points at the same, evenly spaced times.
pub(crate) struct Bundle<const N: usize> {
    pub start: Sample,
    pub duration_s: f64,
    points: Vec<Points<N>>,
    /// The box around each leg of all paths, in the local frame.
    legs: Vec<BoundingBox>,
}

/// A footprint between two heights and two times.
pub(crate) struct Prism<'a> {
    pub footprint: &'a Footprint,
    pub bounds: BoundingBox,
    pub heights_m: [f64; 2],
    pub active_s: [f64; 2],
}

/// One leg of every path. Only the part from `first` to `last` of each, as shares of the leg, is
/// at the zone's heights while it is active.
struct Legs<'a, const N: usize> {
    origin: Enu,
    bounds: BoundingBox,
    from: &'a Points<N>,
    to: &'a Points<N>,
    first: [f32; N],
    last: [f32; N],
}

impl Bundle<1> {
    pub fn leg(from: Sample, to: Sample) -> Self {
        let change: [f32; 3] = (to.position - from.position).cast().into();
        Self::new(from, to.time_s - from.time_s, vec![[[0.0]; 3], change.map(|metres| [metres])])
    }
}

impl<const N: usize> Bundle<N> {
    /// It takes at least two `points`.
    #[inline(always)]
    pub fn new(start: Sample, duration_s: f64, points: Vec<Points<N>>) -> Self {
        let mut legs = Vec::with_capacity(points.len());
        for [east, north, up] in &points {
            let extents = [extent(east), extent(north), extent(up)];
            let corner = |end: usize| Enu::from(extents.map(|ends| f64::from(ends[end])));
            legs.push(BoundingBox::between(start.position + corner(0), start.position + corner(1)));
        }
        for index in 1..legs.len() {
            legs[index - 1] = union(legs[index - 1], legs[index]);
        }
        legs.pop();
        Self { start, duration_s, points, legs }
    }

    pub fn bounds(&self) -> BoundingBox {
        self.legs.iter().copied().fold(self.legs[0], union)
    }

    /// Lowers each path's time, in seconds from the start, to that of its entry into `prism`.
    pub fn enter(&self, prism: &Prism, times_s: &mut [f32; N]) {
        dispatch!(Level::new(), _ => self.enter_inlined(prism, times_s));
    }

    #[inline(always)]
    fn enter_inlined(&self, prism: &Prism, times_s: &mut [f32; N]) {
        let step_s = self.duration_s / self.legs.len() as f64;
        let origin = self.start.position;
        let [floor_m, ceiling_m] = prism.heights_m;
        for (index, &bounds) in self.legs.iter().enumerate() {
            let leg_start_s = index as f64 * step_s;
            // An instant gives NaN here, which `max` and `min` pass over.
            let [opens, closes] =
                prism.active_s.map(|time_s| (time_s - self.start.time_s - leg_start_s) / step_s);
            let (first, last) = (opens.max(0.0) as f32, closes.min(1.0) as f32);
            let (low_m, high_m) = (bounds.min().z, bounds.max().z);
            let is_near = overlaps(bounds, prism.bounds) && low_m <= ceiling_m && high_m >= floor_m;
            if first > last || !is_near {
                continue;
            }
            let (from, to) = (&self.points[index], &self.points[index + 1]);
            let mut legs = Legs { origin, bounds, from, to, first: [first; N], last: [last; N] };
            if low_m < floor_m || high_m > ceiling_m {
                legs.keep_between(prism.heights_m.map(|height_m| (height_m - origin.z) as f32));
            }
            let shares = match prism.footprint {
                Footprint::Circle { centre, radius_m } => {
                    legs.enter_circle(*centre, *radius_m as f32)
                }
                Footprint::Polygon(edges) => legs.enter_polygon(edges),
            };
            for (time_s, share) in times_s.iter_mut().zip(shares) {
                *time_s = lesser(leg_start_s as f32 + share * step_s as f32, *time_s);
            }
        }
    }
}

impl<const N: usize> Legs<'_, N> {
    #[inline(always)]
    fn relative(&self, [east, north]: [f64; 2]) -> [f32; 2] {
        [(east - self.origin.x) as f32, (north - self.origin.y) as f32]
    }

    #[inline(always)]
    fn change(&self, path: usize) -> [f32; 2] {
        [self.to[0][path] - self.from[0][path], self.to[1][path] - self.from[1][path]]
    }

    #[inline(always)]
    fn keep_between(&mut self, [floor, ceiling]: [f32; 2]) {
        for path in 0..N {
            let (up, climb) = (self.from[2][path], self.to[2][path] - self.from[2][path]);
            // Level flight along a limit gives NaN, which leaves that end as it is.
            let (at_floor, at_ceiling) = ((floor - up) / climb, (ceiling - up) / climb);
            let (enters, leaves) =
                if climb >= 0.0 { (at_floor, at_ceiling) } else { (at_ceiling, at_floor) };
            self.first[path] = greater(enters, self.first[path]);
            self.last[path] = lesser(leaves, self.last[path]);
        }
    }

    /// The share of each leg that is flown before entry, or infinity.
    #[inline(always)]
    fn enter_circle(&self, centre: [f64; 2], radius: f32) -> [f32; N] {
        let centre = self.relative(centre);
        let mut shares = [0.0; N];
        for (path, share) in shares.iter_mut().enumerate() {
            let (x, y) = (centre[0] - self.from[0][path], centre[1] - self.from[1][path]);
            let [dx, dy] = self.change(path);
            let dx = if dx.abs() + dy.abs() < SHORTEST_M { SHORTEST_M } else { dx };
            let (squared, along, across) = (dx * dx + dy * dy, x * dx + y * dy, x * dy - y * dx);
            let discriminant = squared * radius * radius - across * across;
            let (half_chord, scale) = (discriminant.abs().sqrt(), 1.0 / squared);
            let enters = greater((along - half_chord) * scale, self.first[path]);
            let leaves = lesser((along + half_chord) * scale, self.last[path]);
            *share =
                if (discriminant >= 0.0) & (enters <= leaves) { enters } else { f32::INFINITY };
        }
        shares
    }

    /// A leg starts inside, by the parity of a ray to the east, or else enters at its first edge.
    #[inline(always)]
    fn enter_polygon(&self, edges: &Edges) -> [f32; N] {
        let (mut shares, mut parity) = ([f32::INFINITY; N], [0_u32; N]);
        let (low, high) = (self.bounds.min(), self.bounds.max());
        let is_in_line =
            |south: f64, north: f64, east: f64| south <= high.y && north >= low.y && east >= low.x;
        // A ray crosses a chain of edges that is all to its east as it does the chain's chord.
        let mut chord: Option<Edge> = None;
        for run in edges.runs(|all| is_in_line(all.min().y, all.max().y, all.max().x)) {
            for &[a, b] in run {
                if !is_in_line(a[1].min(b[1]), a[1].max(b[1]), a[0].max(b[0])) {
                    continue;
                }
                if a[0].min(b[0]) <= high.x {
                    self.count_ray_crossings([a, b], &mut parity);
                    self.cut([a, b], &mut shares);
                } else if let Some([_, end]) = chord.as_mut().filter(|chord| chord[1] == a) {
                    *end = b;
                } else if let Some(ended) = chord.replace([a, b]) {
                    self.count_ray_crossings(ended, &mut parity);
                }
            }
        }
        if let Some(last) = chord {
            self.count_ray_crossings(last, &mut parity);
        }
        for (path, share) in shares.iter_mut().enumerate() {
            let starts_inside = (parity[path] == 1) & (self.first[path] <= self.last[path]);
            *share = if starts_inside { self.first[path] } else { *share };
        }
        shares
    }

    #[inline(always)]
    fn count_ray_crossings(&self, [a, b]: Edge, parity: &mut [u32; N]) {
        let (a, b) = (self.relative(a), self.relative(b));
        let [south, north] = if a[1] < b[1] { [a, b] } else { [b, a] };
        for (path, parity) in parity.iter_mut().enumerate() {
            let [dx, dy] = self.change(path);
            let x = self.from[0][path] + self.first[path] * dx;
            let y = self.from[1][path] + self.first[path] * dy;
            let is_west =
                (north[0] - south[0]) * (y - south[1]) > (north[1] - south[1]) * (x - south[0]);
            *parity ^= u32::from((south[1] <= y) & (y < north[1]) & is_west);
        }
    }

    #[inline(always)]
    fn cut(&self, [a, b]: Edge, shares: &mut [f32; N]) {
        let (a, b) = (self.relative(a), self.relative(b));
        let (ex, ey) = (b[0] - a[0], b[1] - a[1]);
        for (path, share) in shares.iter_mut().enumerate() {
            let (x, y) = (a[0] - self.from[0][path], a[1] - self.from[1][path]);
            let [dx, dy] = self.change(path);
            let scale = 1.0 / (dx * ey - dy * ex);
            let (on_leg, on_edge) = ((x * ey - y * ex) * scale, (x * dy - y * dx) * scale);
            let meets = (self.first[path] <= on_leg)
                & (on_leg <= self.last[path])
                & ((on_edge - 0.5).abs() <= 0.5 + OVERLAP);
            *share = if meets { lesser(on_leg, *share) } else { *share };
        }
    }
}

/// One instruction, unlike `f32::min`. It gives `b` if `a` is NaN.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The least and the greatest value. Their bits are compared as integers that sort alike, since
/// only an integer reduction is vectorised.
#[inline(always)]
fn extent<const N: usize>(values: &[f32; N]) -> [f32; 2] {
    let sortable = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let (mut least, mut greatest) = (i32::MAX, i32::MIN);
    for value in values {
        let key = sortable(value.to_bits().cast_signed());
        (least, greatest) = (least.min(key), greatest.max(key));
    }
    from_fn(|end| f32::from_bits(sortable([least, greatest][end]).cast_unsigned()))
}

/// Whether they meet when seen from above.
#[inline(always)]
pub(crate) fn overlaps(a: BoundingBox, b: BoundingBox) -> bool {
    (0..2).all(|axis| a.min()[axis] <= b.max()[axis] && b.min()[axis] <= a.max()[axis])
}
