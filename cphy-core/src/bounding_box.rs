use serde::{Deserialize, Serialize};

use crate::Enu;

/// A box whose edges run east, north and up, in metres. Its minimum never exceeds its maximum.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "Corners")]
pub struct BoundingBox {
    min: Enu,
    max: Enu,
}

#[derive(Deserialize)]
struct Corners {
    min: Enu,
    max: Enu,
}

impl From<Corners> for BoundingBox {
    fn from(corners: Corners) -> Self {
        Self::between(corners.min, corners.max)
    }
}

impl BoundingBox {
    /// The box with two opposite corners, given in any order.
    pub fn between(a: Enu, b: Enu) -> Self {
        Self { min: a.inf(&b), max: a.sup(&b) }
    }

    /// The smallest box that holds all of `points`, or `None` if there are none.
    pub fn around(points: impl IntoIterator<Item = Enu>) -> Option<Self> {
        let mut points = points.into_iter();
        let first = points.next()?;
        Some(points.fold(Self::between(first, first), Self::including))
    }

    /// The smallest box that holds this one and `point`.
    #[must_use]
    #[inline]
    pub fn including(self, point: Enu) -> Self {
        Self { min: self.min.inf(&point), max: self.max.sup(&point) }
    }

    /// The west, south, bottom corner.
    pub fn min(&self) -> Enu {
        self.min
    }

    /// The east, north, top corner.
    pub fn max(&self) -> Enu {
        self.max
    }

    /// The lengths of the edges.
    pub fn size(&self) -> Enu {
        self.max - self.min
    }

    /// Whether `point` is inside or on the surface.
    pub fn contains(&self, point: Enu) -> bool {
        self.min <= point && point <= self.max
    }

    /// Whether all of `other` is inside or on the surface.
    pub fn encloses(&self, other: &Self) -> bool {
        self.contains(other.min) && self.contains(other.max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_holds_its_points_and_nothing_beyond_any_face() {
        let points = [Enu::new(1.0, 5.0, 0.0), Enu::new(3.0, -1.0, 2.0)];
        let bounds = BoundingBox::around(points).unwrap();
        assert_eq!(bounds.min(), Enu::new(1.0, -1.0, 0.0));
        assert_eq!(bounds.size(), Enu::new(2.0, 6.0, 2.0));
        assert!(points.iter().all(|&point| bounds.contains(point)));
        assert!(!bounds.contains(Enu::new(2.0, 0.0, 2.1)));
        assert!(!bounds.contains(Enu::new(2.0, f64::NAN, 1.0)));
    }
}
