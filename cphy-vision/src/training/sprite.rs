//! Objects lifted off a plain sky, to be pasted on other backgrounds.
//!
//! A pasted rectangle would be found by its edges. So the sky behind an object is estimated from
//! the rim of its box, and only what differs from that sky is kept.

use cphy_core::PixelBox;
use rand::RngExt;

use super::Random;
use super::canvas::{Canvas, Colour, ROUGHEST_SKY, Warp, brightness, distance, within};
use super::crop::colour_at;
use crate::{Label, Picture};

/// A rim that strays further from a smooth sky, in levels of brightness, is no plain sky.
const ROUGHEST_RIM: f32 = 3.0;
/// An object is taken as opaque where it differs this much from the sky.
const OPAQUE_CONTRAST: f32 = 70.0;
/// A pasted object must change the canvas by at least this (the root of the summed squares), and
/// by this multiple of the background's own roughness. Otherwise nobody could see it.
const LEAST_CHANGE: f32 = 35.0;
const LEAST_CHANGE_OVER_ROUGHNESS: f32 = 22.0;
/// Against scenery, an object is pasted only if it changes the canvas this much. Smaller ones there
/// would teach the detector to report every stone.
const LEAST_CHANGE_ON_SCENERY: f32 = 450.0;
/// A smooth place that is darker than this is taken for ground.
const DARKEST_SKY: f32 = 85.0;
/// Larger objects would fill the memory.
const LARGEST_PX: usize = 256;

pub(super) struct Sprite {
    /// In the sprite's own pixels.
    pub label: Label,
    size: [usize; 2],
    /// Colours multiplied by their opacity, which is the fourth lane.
    pixels: Vec<Colour>,
}

impl Sprite {
    /// The object of `label`, if it stands alone on a plain sky inside the picture.
    pub fn cut(picture: &Picture, label: &Label, all: &[Label]) -> Option<Self> {
        let area =
            PixelBox::around(label.bounds.centre(), label.bounds.size().map(|side| side + 6.0));
        let [left, top] = area.min.map(|value| value as usize);
        let size @ [width, height] = area.size().map(|side| side as usize);
        let is_inside =
            (0..2).all(|i| area.min[i] >= 0.0 && area.max[i] <= picture.size()[i] as f64);
        let touching = all.iter().filter(|other| other.bounds.intersection(&area).area() > 0.0);
        if !is_inside || touching.count() > 1 || width.max(height) > LARGEST_PX {
            return None;
        }
        let place = |at: usize| (top + at / width) * picture.size()[0] + left + at % width;
        let seen: Vec<Colour> =
            (0..width * height).map(|at| colour_at(picture, place(at))).collect();
        let (sky, roughness) = fit_sky(&seen, size);
        if roughness > ROUGHEST_RIM {
            return None;
        }

        let contrast: Vec<f32> =
            seen.iter().zip(&sky).map(|(&seen, &sky)| distance(seen, sky)).collect();
        let mut pixels = vec![[0.0; 4]; seen.len()];
        for at in (1..height - 1).flat_map(|y| y * width + 1..(y + 1) * width - 1) {
            // Judging by the neighbours too keeps an object's faint edge and drops lone noise.
            let rows = [at - width, at, at + width];
            let nearby = rows.iter().flat_map(|at| &contrast[at - 1..=at + 1]).sum::<f32>() / 9.0;
            let presence = (nearby / (1.5 * roughness + 1.0) - 1.0).clamp(0.0, 1.0);
            let opacity = (contrast[at] / OPAQUE_CONTRAST).min(1.0);
            pixels[at] =
                std::array::from_fn(|i| presence * (seen[at][i] - (1.0 - opacity) * sky[at][i]));
            pixels[at][3] = presence * opacity;
        }
        let [x, y] = label.bounds.centre();
        let bounds = PixelBox::around([x - left as f64, y - top as f64], label.bounds.size());
        Some(Self { label: Label { bounds, ..*label }, size, pixels })
    }

    /// Pastes it at a free place where it can be seen, if a few tries find one.
    pub fn paste(&self, canvas: &mut Canvas, warp: Warp, random: &mut Random) {
        let (opacity, gain) = (random.random_range(0.7..1.0), random.random_range(0.8..1.15));
        let may_hide = random.random_bool(0.25);
        for _ in 0..4 {
            let target = warp.carry(&self.label.bounds).size().map(|side| {
                let play = (canvas.side as f64 - 0.6 * side).max(0.0);
                (canvas.side as f64 + within(play, random)) / 2.0
            });
            let warp = warp.placing(self.label.bounds.centre(), target);
            let bounds = warp.carry(&self.label.bounds);
            if canvas.labels.iter().any(|other| covers(&other.bounds, &bounds)) {
                continue;
            }
            let [columns, rows] =
                canvas.cover(&PixelBox::around(target, bounds.size().map(|side| side * 1.2)));
            let (mut painted, mut change, mut behind) = (Vec::new(), 0.0, 0.0);
            for y in rows {
                let colours = warp.sample(columns.clone(), y, self.size, |at| self.pixels[at]);
                for (x, colour) in columns.clone().zip(colours) {
                    let (at, colour) = (y * canvas.side + x, colour.unwrap_or_default());
                    let old = canvas.pixels[at];
                    let new = std::array::from_fn(|i| {
                        old[i] + opacity * (gain * colour[i] - colour[3] * old[i])
                    });
                    change += distance(old, new).powi(2);
                    behind += brightness(old);
                    painted.push((at, new));
                }
            }
            let roughness =
                canvas.roughness(&PixelBox::around(target, bounds.size().map(|side| side * 1.2)));
            let is_sky = roughness <= ROUGHEST_SKY && behind > DARKEST_SKY * painted.len() as f32;
            let least = if is_sky { LEAST_CHANGE } else { LEAST_CHANGE_ON_SCENERY };
            if (is_sky || may_hide)
                && change.sqrt() > least.max(LEAST_CHANGE_OVER_ROUGHNESS * roughness)
            {
                painted.into_iter().for_each(|(at, new)| canvas.pixels[at] = new);
                let bounds = bounds.intersection(&canvas.bounds());
                return canvas.labels.push(Label { bounds, ..self.label });
            }
        }
    }
}

/// Whether two boxes share much of the smaller one. Neighbours in a flock may share a little.
fn covers(a: &PixelBox, b: &PixelBox) -> bool {
    a.intersection(b).area() > 0.3 * a.area().min(b.area())
}

/// The plane of colour that best fits the rim of a patch, and the rim's typical distance from it.
fn fit_sky(seen: &[Colour], [width, height]: [usize; 2]) -> (Vec<Colour>, f32) {
    let is_rim = |at: &usize| {
        !(2..width - 2).contains(&(at % width)) || !(2..height - 2).contains(&(at / width))
    };
    let rim: Vec<usize> = (0..seen.len()).filter(is_rim).collect();
    // The rim is symmetric, so these three terms are orthogonal on it.
    let centred = |at: usize, side: usize| at as f32 - (side - 1) as f32 / 2.0;
    let terms = |at: usize| [1.0, centred(at % width, width), centred(at / width, height)];
    let factors = [0, 1, 2].map(|term| -> Colour {
        let norm: f32 = rim.iter().map(|&at| terms(at)[term].powi(2)).sum();
        std::array::from_fn(|i| {
            rim.iter().map(|&at| terms(at)[term] * seen[at][i]).sum::<f32>() / norm
        })
    });
    let plane =
        |at| std::array::from_fn(|i| (0..3).map(|term| terms(at)[term] * factors[term][i]).sum());
    let sky: Vec<Colour> = (0..seen.len()).map(plane).collect();
    let squares: f32 = rim.iter().map(|&at| distance(seen[at], sky[at]).powi(2)).sum();
    (sky, (squares / rim.len() as f32).sqrt())
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};
    use rand::SeedableRng;

    use super::*;
    use crate::AugmentationSettings;

    #[test]
    fn only_the_object_travels_and_not_its_sky() {
        let is_object = |x: u32, y: u32| x.abs_diff(32) < 4 && y.abs_diff(32) < 4;
        let scene = |sky: fn(u32) -> u8| {
            let colour = |x, y| Rgb(if is_object(x, y) { [20; 3] } else { [90, 130, sky(x + y)] });
            Picture(RgbImage::from_fn(64, 64, colour))
        };
        let label = Label { class: 2, bounds: PixelBox::around([32.5; 2], [25.0; 2]) };
        assert!(Sprite::cut(&scene(|at| (at % 2 * 200) as u8), &label, &[label]).is_none());
        let sprite = Sprite::cut(&scene(|at| 120 + at as u8), &label, &[label]).unwrap();

        let (mut canvas, random) = (Canvas::grey(512), &mut Random::seed_from_u64(1));
        let rigid = AugmentationSettings { scale: 0.0, ..AugmentationSettings::paper() };
        sprite.paste(&mut canvas, Warp::random(&rigid, random), random);
        let changed = (0..512 * 512).filter(|&at| distance(canvas.pixels[at], [128.0; 4]) > 0.5);
        let inner = PixelBox::around(canvas.labels[0].bounds.centre(), [7.0; 2]);
        let places = changed.map(|at| [(at % 512) as f64 + 0.5, (at / 512) as f64 + 0.5]);
        assert_eq!(places.inspect(|&place| assert!(inner.contains(place))).count(), 49);
    }
}
