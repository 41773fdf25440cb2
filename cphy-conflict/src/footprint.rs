//! A zone's outline on the ground.

use std::f64::consts::TAU;

use cphy_core::{BoundingBox, Enu, Error, Sample};

/// Neighbouring edges share a box in runs of this many, so far ones are passed over together.
const RUN: usize = 16;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Footprint {
    Circle {
        centre: [f64; 2],
        radius_m: f64,
    },
    /// The edges of all rings. A point is inside if a ray from it crosses an odd number.
    Polygon(Vec<Run>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Run {
    ring: usize,
    pub edges: Vec<[[f64; 2]; 2]>,
    pub bounds: BoundingBox,
}

impl Footprint {
    pub fn circle(centre: [f64; 2], radius_m: f64) -> Result<Self, Error> {
        check_point(centre)?;
        let fits = radius_m > 0.0 && radius_m <= Sample::MAX_COORDINATE_M;
        Error::check("the radius", radius_m, fits, "above 0, up to 1e9 m")?;
        Ok(Self::Circle { centre, radius_m })
    }

    pub fn polygon<'a>(rings: impl IntoIterator<Item = &'a [[f64; 2]]>) -> Result<Self, Error> {
        let mut runs = Vec::new();
        for (index, ring) in rings.into_iter().enumerate() {
            ring.iter().copied().try_for_each(check_point)?;
            let edges = ring.iter().zip(ring.iter().cycle().skip(1)).filter(|(a, b)| a != b);
            let edges: Vec<_> = edges.map(|(&a, &b)| [a, b]).collect();
            let corners = edges.len();
            Error::check("a ring's number of corners", corners as f64, corners >= 3, "at least 3")?;
            runs.extend(edges.chunks(RUN).filter_map(|edges| {
                let bounds = BoundingBox::around(edges.as_flattened().iter().copied().map(flat))?;
                Some(Run { ring: index, edges: edges.to_vec(), bounds })
            }));
        }
        if runs.is_empty() { Err(Error::Empty { what: "rings" }) } else { Ok(Self::Polygon(runs)) }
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
            Self::Polygon(runs) => {
                let corners = |ring: &[Run]| {
                    ring.iter().flat_map(|run| &run.edges).map(|edge| edge[0]).collect()
                };
                runs.chunk_by(|a, b| a.ring == b.ring).map(corners).collect()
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
            Self::Polygon(runs) => runs.iter().fold(runs[0].bounds, |all, Run { bounds, .. }| {
                all.including(bounds.min()).including(bounds.max())
            }),
        }
    }
}

fn flat([east, north]: [f64; 2]) -> Enu {
    Enu::new(east, north, 0.0)
}

fn check_point(point: [f64; 2]) -> Result<(), Error> {
    Sample::new(0.0, flat(point)).check_after(None)
}
