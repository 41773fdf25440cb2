//! Cuts a frame into the squares that the network searches.
//!
//! Tiles at full resolution find small objects. Objects too large for a tile's overlap are found
//! in the frame shrunk by four, and so on down.

use cphy_core::{Frame, PixelBox};
use cphy_nn::Images;

use crate::Picture;
use crate::architecture::STRIDE_PX;
use crate::picture::GREY;

/// Neighbouring tiles share this much, so an object up to this size is whole in one of them.
pub(super) const OVERLAP_PX: usize = 192;
const SHRINK: usize = 4;
/// A shrunk frame leaves objects below this size in it to the finer one.
const SMALLEST_WHEN_SHRUNK_PX: f64 = 40.0;

/// A part of a frame, padded to the network's stride.
pub(super) struct Tile {
    rgb: Vec<u8>,
    /// Width and height, with the padding.
    pub size: [usize; 2],
    pub spans: [Span; 2],
    pub level: Level,
}

/// How a scaled copy relates to the frame.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// Pixels of the frame for each of the copy.
    pub scale: [f64; 2],
    smallest_px: f64,
    whole: PixelBox,
}

/// A tile's extent along one axis.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: usize,
    pub len: usize,
    /// It answers for objects centred in this range.
    owned: [f64; 2],
}

pub(super) fn for_each(
    frame: Frame,
    letterbox_px: Option<usize>,
    tile_px: usize,
    visit: &mut dyn FnMut(&Tile),
) {
    let size = frame.size().map(|side| side as f64);
    let whole = PixelBox { min: [0.0; 2], max: size };
    let level = Level { scale: [1.0; 2], smallest_px: 0.0, whole };
    let Some(side_px) = letterbox_px else { return search(frame, level, tile_px, visit) };
    let fitted = Picture::fitted(frame, side_px);
    let scale = [0, 1].map(|axis| size[axis] / fitted.size()[axis] as f64);
    let spans = fitted.size().map(|side| spans(side, side)[0]);
    visit(&Tile::cut(fitted.frame(), spans, Level { scale, ..level }));
}

fn search(frame: Frame, level: Level, tile_px: usize, visit: &mut dyn FnMut(&Tile)) {
    let [across, down] = frame.size().map(|side| spans(side, tile_px));
    for row in down {
        across.iter().for_each(|&column| visit(&Tile::cut(frame, [column, row], level)));
    }
    let size = frame.size().map(|side| side / SHRINK);
    if size.iter().all(|&side| side as f64 >= SMALLEST_WHEN_SHRUNK_PX) {
        let rgb = shrunk(frame, size);
        let scale = level.scale.map(|scale| scale * SHRINK as f64);
        let level = Level { scale, smallest_px: SMALLEST_WHEN_SHRUNK_PX, ..level };
        search(Frame::new(size, &rgb).expect("the sizes fit"), level, tile_px, visit);
    }
}

/// The fewest equal spans of at most `tile_px` that cover `side` with their overlaps.
fn spans(side: usize, tile_px: usize) -> Vec<Span> {
    let advance = side.saturating_sub(OVERLAP_PX);
    let count = if side <= tile_px { 1 } else { advance.div_ceil(tile_px - OVERLAP_PX) };
    let len = (advance.div_ceil(count) + OVERLAP_PX).next_multiple_of(STRIDE_PX).min(side);
    // Both neighbours answer near the middle of their overlap, so that nothing falls between.
    let margin = OVERLAP_PX as f64 / 2.0 - 16.0;
    let span = |index: usize| {
        let start = index * (side - len) / (count - 1).max(1);
        let from = if index == 0 { f64::MIN } else { margin };
        let to = if index + 1 == count { f64::MAX } else { len as f64 - margin };
        Span { start, len, owned: [from, to] }
    };
    (0..count).map(span).collect()
}

/// The mean of each square of pixels.
fn shrunk(frame: Frame, [width, height]: [usize; 2]) -> Vec<u8> {
    let (mut rgb, row_len) = (Vec::with_capacity(3 * width * height), 3 * frame.size()[0]);
    for rows in frame.rgb().chunks_exact(SHRINK * row_len) {
        let mut sums = vec![0_u16; row_len];
        for row in rows.chunks_exact(row_len) {
            sums.iter_mut().zip(row).for_each(|(sum, &byte)| *sum += u16::from(byte));
        }
        for square in sums.as_chunks::<{ 3 * SHRINK }>().0 {
            let sum = |colour: usize| square[colour..].iter().step_by(3).sum::<u16>();
            rgb.extend([0, 1, 2].map(|colour| (sum(colour) / SHRINK.pow(2) as u16) as u8));
        }
    }
    rgb
}

impl Tile {
    fn cut(frame: Frame, spans @ [across, down]: [Span; 2], level: Level) -> Self {
        let size = spans.map(|span| span.len.next_multiple_of(STRIDE_PX));
        let mut rgb = vec![GREY; 3 * size[0] * size[1]];
        let rows = frame.rgb().chunks_exact(3 * frame.size()[0]).skip(down.start).take(down.len);
        for (target, row) in rgb.chunks_exact_mut(3 * size[0]).zip(rows) {
            target[..3 * across.len].copy_from_slice(&row[3 * across.start..][..3 * across.len]);
        }
        Self { rgb, size, spans, level }
    }

    pub fn images(&self) -> Images<'_> {
        Images { bytes: &self.rgb, size: [self.size[1], self.size[0]] }
    }

    /// Where a box of this tile lies in the frame, unless another tile answers for it.
    pub fn claim(&self, bounds: PixelBox) -> Option<PixelBox> {
        let Level { scale, smallest_px, whole } = self.level;
        let corner = |end: usize| self.spans.map(|span| span.owned[end]);
        let is_owned = PixelBox { min: corner(0), max: corner(1) }.contains(bounds.centre());
        let is_large = bounds.size().iter().any(|&side| side >= smallest_px);
        let in_frame = |point: [f64; 2]| {
            [0, 1].map(|axis| (point[axis] + self.spans[axis].start as f64) * scale[axis])
        };
        let placed = PixelBox { min: in_frame(bounds.min), max: in_frame(bounds.max) };
        (is_owned && is_large && whole.contains(placed.centre()) && placed.area() > 0.0)
            .then(|| placed.intersection(&whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_point_belongs_to_a_span_within_the_limit() {
        for (side, tile_px) in (1..5000).step_by(7).flat_map(|side| [(side, 384), (side, 1280)]) {
            let spans = spans(side, tile_px);
            assert!(spans.iter().all(|span| span.len <= tile_px && span.start + span.len <= side));
            assert_eq!(spans.last().map(|span| span.start + span.len), Some(side));
            for pair in spans.windows(2) {
                assert!(pair[0].start + pair[0].len >= pair[1].start + OVERLAP_PX);
                let edge = |span: Span, end: usize| span.start as f64 + span.owned[end];
                assert!(edge(pair[0], 1) > edge(pair[1], 0));
            }
        }
    }
}
