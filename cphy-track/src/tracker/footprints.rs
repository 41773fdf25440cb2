//! Finds the reports of a scan whose gates overlap a box on the map.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use static_aabb2d_index::{StaticAABB2DIndex, StaticAABB2DIndexBuilder};

use crate::Vector;
use crate::simd::with_simd;

/// Up to this many boxes, trying them all is faster than building a tree and walking it.
const FEW: usize = 256;
const BOXES_PER_NODE: usize = 8;
const GROUP: usize = 16;

/// A box, as its centre and half its size.
pub(super) type Footprint = (Vector<2>, Vector<2>);

pub(super) enum Footprints {
    /// The sides of each group of boxes, side by side.
    Few(Vec<[[f32; GROUP]; 4]>),
    /// A packed R-tree.
    Many(StaticAABB2DIndex<f32>),
}

/// West, south, east and north, rounded outwards.
#[inline]
fn sides((centre, half): Footprint) -> [f32; 4] {
    let half = half + (half + centre.abs()) * f64::from(f32::EPSILON);
    let (low, high) = (centre - half, centre + half);
    [low.x as f32, low.y as f32, high.x as f32, high.y as f32]
}

impl Footprints {
    pub fn new(boxes: impl ExactSizeIterator<Item = Footprint>) -> Option<Self> {
        if boxes.len() <= FEW {
            // NaN overlaps nothing.
            let mut groups = vec![[[f32::NAN; GROUP]; 4]; boxes.len().div_ceil(GROUP)];
            for (index, own) in boxes.map(sides).enumerate() {
                (0..4).for_each(|side| groups[index / GROUP][side][index % GROUP] = own[side]);
            }
            return Some(Self::Few(groups));
        }
        let mut tree = StaticAABB2DIndexBuilder::new_with_node_size(boxes.len(), BOXES_PER_NODE);
        for [west, south, east, north] in boxes.map(sides) {
            tree.add(west, south, east, north);
        }
        tree.build().ok().map(Self::Many)
    }

    /// Adds to `found` the index of each box that overlaps `wanted`. `stack` saves an allocation.
    #[inline]
    pub fn search(&self, wanted: Footprint, found: &mut Vec<usize>, stack: &mut Vec<usize>) {
        let [west, south, east, north] = sides(wanted);
        match self {
            Self::Many(tree) => {
                let mut visit = |index| found.push(index);
                tree.visit_query_with_stack(west, south, east, north, &mut visit, stack);
            }
            Self::Few(groups) => with_simd!(simd => {
                for (first, four) in (0..).step_by(4 * GROUP).zip(groups.chunks(4)) {
                    let mut bits = 0;
                    for (index, [wests, souths, easts, norths]) in four.iter().enumerate() {
                        let overlap = f32x16::load_array_ref(simd, wests).simd_le(east)
                            & f32x16::load_array_ref(simd, souths).simd_le(north)
                            & f32x16::load_array_ref(simd, easts).simd_ge(west)
                            & f32x16::load_array_ref(simd, norths).simd_ge(south);
                        bits |= overlap.to_bitmask() << (GROUP * index);
                    }
                    while bits != 0 {
                        found.push(first + bits.trailing_zeros() as usize);
                        bits &= bits - 1;
                    }
                }
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_or_many_boxes_are_found_even_where_they_only_touch() {
        for count in [1, 70, FEW, FEW + 1] {
            let at = |index: usize| Vector::from([4e5 + index as f64 / 3.0, -0.1]);
            let boxes = Footprints::new((0..count).map(|index| (at(index), Vector::repeat(0.125))));
            for index in 0..count {
                let mut found = Vec::new();
                let corner = (at(index) + Vector::repeat(0.125), Vector::zeros());
                boxes.as_ref().unwrap().search(corner, &mut found, &mut Vec::new());
                assert!(found.contains(&index) && found.len() <= 2, "{index}: {found:?}");
            }
        }
    }
}
