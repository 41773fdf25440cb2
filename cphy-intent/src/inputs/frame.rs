use cphy_core::Enu;
use cphy_core::nalgebra::Vector2;

/// Axes that ride with the drone: ahead, to its left and up, from its present position.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Frame {
    pub origin: Enu,
    /// The unit vector ahead, east and north.
    pub ahead: Vector2<f64>,
    /// The horizontal distance that a network's output of 1 stands for.
    pub horizontal_m: f64,
    /// The same for heights.
    pub vertical_m: f64,
}

impl Frame {
    /// The direction of travel at the end of `path`, which runs from the present backwards: from
    /// the latest point that is `clear_m` away, or else from the farthest.
    pub fn heading(path: impl Iterator<Item = Enu>, origin: Enu, clear_m: f64) -> Vector2<f64> {
        let mut longest = Vector2::zeros();
        for offset in path.map(|point| (origin - point).xy()) {
            if offset.norm_squared() > longest.norm_squared() {
                longest = offset;
            }
            if longest.norm_squared() >= clear_m * clear_m {
                break;
            }
        }
        longest.try_normalize(1e-6).unwrap_or_else(Vector2::x)
    }

    /// Metres ahead, left and up to `position`.
    pub fn local(&self, position: Enu) -> Enu {
        self.turn_in(position - self.origin)
    }

    /// `direction` as ahead, left and up.
    pub fn turn_in(&self, direction: Enu) -> Enu {
        let flat = direction.xy();
        Enu::new(self.ahead.dot(&flat), self.ahead.perp(&flat), direction.z)
    }

    /// `position` in the units of a network's outputs.
    pub fn scaled(&self, position: Enu) -> Enu {
        self.local(position).component_div(&self.units())
    }

    /// The position that a network's outputs stand for.
    pub fn unscaled(&self, outputs: Enu) -> Enu {
        let local = outputs.component_mul(&self.units());
        let left = Vector2::new(-self.ahead.y, self.ahead.x);
        self.origin + (self.ahead * local.x + left * local.y).push(local.z)
    }

    fn units(&self) -> Enu {
        Enu::new(self.horizontal_m, self.horizontal_m, self.vertical_m)
    }
}
