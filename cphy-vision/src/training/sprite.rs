//! Objects lifted off a plain sky, to be pasted on other backgrounds.
//!
//! A pasted rectangle would be found by its edges. So the sky behind an object is estimated from
//! the rim of its box, and only what differs from that sky is kept.

mod pasting;

use cphy_core::PixelBox;

use super::canvas::{Colour, distance, tint_of};
use super::crop::colour_at;
use crate::{Label, Picture};

/// A rim that strays further from a smooth sky, in levels of brightness, is no plain sky.
const ROUGHEST_RIM: f32 = 3.0;
/// An object is taken as opaque where it differs this much from the sky.
const OPAQUE_CONTRAST: f32 = 70.0;
/// Larger objects would fill the memory.
const LARGEST_PX: usize = 256;
/// An object's extent takes in the pixels with this share of its highest contrast.
const EXTENT_CONTRAST: f32 = 0.25;
/// An object at least this long keeps a shape at half the size.
const LEAST_TO_HALVE_PX: f64 = 14.0;

pub(super) struct Sprite {
    /// In the picture's pixels, as are `extent` and `corner`.
    pub label: Label,
    /// The box around what can be seen of the object.
    pub extent: PixelBox,
    corner: [f64; 2],
    size: [usize; 2],
    /// The sky's colour less its brightness.
    tint: Colour,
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
        let least = EXTENT_CONTRAST * contrast.iter().copied().fold(0.0, f32::max);
        let visible = (0..seen.len()).filter(|&at| contrast[at] >= least);
        let places = visible.map(|at| [left + at % width, top + at / width].map(|at| at as f64));
        let extent = places.fold([f64::MAX, f64::MAX, 0.0, 0.0], |[x0, y0, x1, y1], [x, y]| {
            [x0.min(x), y0.min(y), x1.max(x + 1.0), y1.max(y + 1.0)]
        });
        let (corner, tint) = ([left as f64, top as f64], tint_of(sky[sky.len() / 2]));
        Some(Self { label: *label, extent: extent.into(), corner, size, tint, pixels })
    }

    /// Makes the extent its label's box, and gives it.
    pub fn tighten(&mut self) -> PixelBox {
        self.label.bounds = self.extent;
        self.extent
    }

    /// The object at half its size, unless it would be a speck.
    pub fn twice_as_far(&self) -> Option<Self> {
        self.extent.size().iter().any(|&side| side >= LEAST_TO_HALVE_PX).then(|| {
            let size @ [width, height] = self.size.map(|side| side / 2);
            let mean = |at: usize| {
                let first = 2 * (at / width * self.size[0] + at % width);
                let square =
                    [0, 1, self.size[0], self.size[0] + 1].map(|at| self.pixels[first + at]);
                std::array::from_fn(|i| square.iter().map(|colour| colour[i]).sum::<f32>() / 4.0)
            };
            let halved = |bounds: PixelBox| <[f64; 4]>::from(bounds).map(|at| at / 2.0).into();
            Self {
                label: Label { bounds: halved(self.label.bounds), ..self.label },
                extent: halved(self.extent),
                corner: self.corner.map(|at| at / 2.0),
                size,
                tint: self.tint,
                pixels: (0..width * height).map(mean).collect(),
            }
        })
    }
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
    use crate::training::Random;
    use crate::training::canvas::{Canvas, Warp};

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
        assert_eq!(sprite.extent, PixelBox::from([29.0, 29.0, 36.0, 36.0]));

        let (mut canvas, random) = (Canvas::grey(512), &mut Random::seed_from_u64(1));
        let rigid = AugmentationSettings { scale: 0.0, ..AugmentationSettings::paper() };
        sprite.paste(&mut canvas, Warp::random(&rigid, random), random);
        let changed = (0..512 * 512).filter(|&at| distance(canvas.pixels[at], [128.0; 4]) > 0.5);
        let inner = PixelBox::around(canvas.labels[0].bounds.centre(), [7.0; 2]);
        let places = changed.map(|at| [(at % 512) as f64 + 0.5, (at / 512) as f64 + 0.5]);
        assert_eq!(places.inspect(|&place| assert!(inner.contains(place))).count(), 49);
    }
}
