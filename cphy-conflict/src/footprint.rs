//! A zone's outline on the ground.

use std::f64::consts::TAU;

use cphy_core::{BoundingBox, Enu, Error, Sample};

/// Neighbouring edges share a box in runs of this many, and so do neighbouring boxes, so that far
/// ones are passed over together.
const RUN: usize = 16;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Footprint {
    Circle { centre: [f64; 2], radius_m: f64 },
    Polygon(Edges),
}

/// The edges of all rings. A point is inside if a ray from it crosses an odd number.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Edges {
    edges: Vec<Edge>,
    ring_sizes: Vec<usize>,
    /// The boxes of the runs of edges, then of the runs of those, and so on up to a single one.
    levels: Vec<Vec<BoundingBox>>,
}

pub(crate) type Edge = [[f64; 2]; 2];

impl Edges {
    /// The runs of edges whose box, and every box above it, is `wanted`.
    #[inline(always)]
    pub fn runs(&self, wanted: impl Fn(&BoundingBox) -> bool) -> impl Iterator<Item = &[Edge]> {
        let (mut level, mut index) = (self.levels.len() - 1, 0);
        std::iter::from_fn(move || {
            loop {
                let (is_wanted, run) = (wanted(self.levels[level].get(index)?), index);
                if is_wanted && level > 0 {
                    (level, index) = (level - 1, index * RUN);
                    continue;
                }
                index += 1;
                while index % RUN == 0 && level + 1 < self.levels.len() {
                    (level, index) = (level + 1, index / RUN);
                }
                if is_wanted {
                    return self.edges.chunks(RUN).nth(run);
                }
            }
        })
    }
}

impl Footprint {
    pub fn circle(centre: [f64; 2], radius_m: f64) -> Result<Self, Error> {
        check_point(centre)?;
        let fits = radius_m > 0.0 && radius_m <= Sample::MAX_COORDINATE_M;
        Error::check("the radius", radius_m, fits, "above 0, up to 1e9 m")?;
        Ok(Self::Circle { centre, radius_m })
    }

    pub fn polygon<'a>(rings: impl IntoIterator<Item = &'a [[f64; 2]]>) -> Result<Self, Error> {
        let (mut edges, mut ring_sizes) = (Vec::<Edge>::new(), Vec::new());
        for ring in rings {
            ring.iter().copied().try_for_each(check_point)?;
            let (before, sides) = (edges.len(), ring.iter().zip(ring.iter().cycle().skip(1)));
            edges.reserve(ring.len());
            edges.extend(sides.filter(|(a, b)| a != b).map(|(&a, &b)| [a, b]));
            let corners = edges.len() - before;
            Error::check("a ring's number of corners", corners as f64, corners >= 3, "at least 3")?;
            ring_sizes.push(corners);
        }
        edges.first().ok_or(Error::Empty { what: "rings" })?;
        let around =
            |run: &[Edge]| BoundingBox::around(run.as_flattened().iter().copied().map(flat));
        let lowest = Vec::from_iter(edges.chunks(RUN).filter_map(around));
        let levels = std::iter::successors(Some(lowest), |boxes| {
            let joined = boxes.chunks(RUN).filter_map(|run| run.iter().copied().reduce(union));
            (boxes.len() > 1).then(|| joined.collect())
        });
        Ok(Self::Polygon(Edges { edges, ring_sizes, levels: levels.collect() }))
    }

    pub fn rings(&self) -> Vec<Vec<[f64; 2]>> {
        match self {
            Self::Circle { centre: [east, north], radius_m } => {
                let angles = (0..64).map(|k| (TAU * f64::from(k) / 64.0).sin_cos());
                vec![
                    angles
                        .map(|(sin, cos)| [east + radius_m * cos, north + radius_m * sin])
                        .collect(),
                ]
            }
            Self::Polygon(Edges { edges, ring_sizes, .. }) => {
                let mut corners = edges.iter().map(|edge| edge[0]);
                ring_sizes.iter().map(|&size| corners.by_ref().take(size).collect()).collect()
            }
        }
    }

    /// The box around it, at height zero.
    pub fn bounds(&self) -> BoundingBox {
        match self {
            Self::Circle { centre, radius_m } => {
                let reach = flat([*radius_m; 2]);
                BoundingBox::between(flat(*centre) - reach, flat(*centre) + reach)
            }
            Self::Polygon(Edges { levels, .. }) => levels[levels.len() - 1][0],
        }
    }
}

#[inline(always)]
pub(crate) fn union(a: BoundingBox, b: BoundingBox) -> BoundingBox {
    a.including(b.min()).including(b.max())
}

fn flat([east, north]: [f64; 2]) -> Enu {
    Enu::new(east, north, 0.0)
}

fn check_point(point: [f64; 2]) -> Result<(), Error> {
    Sample::new(0.0, flat(point)).check_after(None)
}
