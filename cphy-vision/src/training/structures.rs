//! Drawn things that stand on the ground: buildings, fences, and the poles that hold up decoys.

use cphy_core::PixelBox;
use rand::RngExt;

use super::Random;
use super::canvas::{Canvas, Colour, distance, grown, mix, within};
use super::clutter::paint;

/// A pole passes behind what differs this much from the sky at its top.
const SCENERY_CONTRAST: f32 = 35.0;

/// How much of the pixel at `at` lies within `reach` of `middle`, seen through a soft lens.
fn cover(at: usize, middle: f64, reach: f64) -> f32 {
    let edge =
        |side: f64| (0.5 + (reach + side * (at as f64 + 0.5 - middle)) / 1.8).clamp(0.0, 1.0);
    (edge(1.0) + edge(-1.0) - 1.0) as f32
}

/// A block with rows of windows, or a fence with gaps in their place, that rises from the bottom.
pub(super) fn add_building(canvas: &mut Canvas, random: &mut Random) {
    let side = canvas.side as f64;
    let size = [random.random_range(2.3_f64..5.3).exp(), random.random_range(1.8_f64..4.5).exp()];
    let centre = [random.random_range(0.0..side), side];
    let block = PixelBox::around(centre, [size[0], 2.0 * size[1]]);
    if !canvas.is_free(&block) {
        return;
    }
    let wall = paint(0.4, 20.0, random);
    let window = random.random_bool(0.7).then(|| paint(0.8, 12.0, random));
    let pitch = [(); 2].map(|()| random.random_range(1.0_f64..3.0).exp());
    let openness = [(); 2].map(|()| random.random_range(0.1..0.45));
    let presence = random.random_range(0.4..1.0);
    let [columns, rows] = canvas.cover(&grown(&block, [2.0; 2]));
    for (x, y) in rows.flat_map(|y| columns.clone().map(move |x| (x, y))) {
        let (mut inside, mut open) = (presence, 1.0);
        for (axis, at) in [x, y].into_iter().enumerate() {
            let (first, pitch) = (block.min[axis], pitch[axis]);
            let nearest = first + pitch * (((at as f64 - first) / pitch).floor().max(0.0) + 0.6);
            inside *= cover(at, centre[axis], block.size()[axis] / 2.0);
            open *= cover(at, nearest, pitch * openness[axis]);
        }
        match window {
            Some(window) => canvas.dab([x, y], mix(wall, window, open), inside),
            None => canvas.dab([x, y], wall, inside * (1.0 - open)),
        }
    }
    canvas.decoys.push(block);
}

/// The strip from `head` down to the bottom, where its pole would stand.
pub(super) fn below(canvas: &Canvas, head: &PixelBox) -> PixelBox {
    PixelBox { max: [head.max[0], head.max[1].max(canvas.side as f64)], ..*head }
}

/// A pole from the bottom up to `head`, such as a lamp's. It is often barely visible.
pub(super) fn add_pole(canvas: &mut Canvas, head: &PixelBox, random: &mut Random) {
    let ([width, height], [x, y]) = (head.size(), head.centre());
    let x = x + within(0.45 * width, random);
    let is_mast = random.random_bool(0.2);
    let top = y - if is_mast { random.random_range(0.0..40.0) + height } else { 0.0 };
    let reach = random.random_range(0.4..1.0 + 0.06 * width);
    let (lean, is_behind) = (within(0.05, random), random.random_bool(0.5));
    let shade = random.random_range(1.2_f32..4.2).exp() + 0.03 * width.max(height).powi(2) as f32;
    let shade = if random.random_bool(0.6) { -shade } else { shade };

    let last = canvas.side - 1;
    let sky: Colour = canvas.pixels[(y as usize).min(last) * canvas.side + (x as usize).min(last)];
    let mut grain = 1.0;
    for row in top as usize..canvas.side {
        // Video compression makes a faint line come and go.
        if row % 4 == 0 {
            grain = random.random_range(0.6..1.2);
        }
        let middle = x + lean * (row as f64 - y);
        let [columns, _] = canvas.cover(&PixelBox::around([middle, y], [2.0 * reach + 3.0, 0.0]));
        for column in columns {
            let pixel = &mut canvas.pixels[row * canvas.side + column];
            if !is_behind || distance(*pixel, sky) < SCENERY_CONTRAST {
                *pixel = pixel.map(|level| level + shade * grain * cover(column, middle, reach));
            }
        }
    }
}
