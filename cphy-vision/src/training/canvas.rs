//! A crop in the making, and the warps that bring pictures onto it.

use std::ops::Range;

use cphy_core::PixelBox;
use cphy_core::nalgebra::{Matrix2, Rotation2, Vector2};
use rand::RngExt;

use super::{AugmentationSettings, Random};
use crate::Label;
use crate::picture::GREY;

/// Red, green and blue from 0 to 255, and a fourth lane that makes a pixel one vector.
pub(super) type Colour = [f32; 4];

/// Beyond this [`Canvas::roughness`], a place is scenery and not sky.
pub(super) const ROUGHEST_SKY: f32 = 5.0;

pub(super) fn brightness(colour: Colour) -> f32 {
    0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2]
}

/// Mostly the difference in brightness, since cameras keep little detail in colour.
pub(super) fn distance(a: Colour, b: Colour) -> f32 {
    brightness(std::array::from_fn(|lane| (a[lane] - b[lane]).abs()))
}

/// A colour less its brightness.
pub(super) fn tint_of(colour: Colour) -> Colour {
    colour.map(|level| level - brightness(colour))
}

pub(super) fn mix(from: Colour, to: Colour, share: f32) -> Colour {
    std::array::from_fn(|lane| from[lane] + (to[lane] - from[lane]) * share)
}

/// A draw from −`limit` to `limit`.
pub(super) fn within(limit: f64, random: &mut Random) -> f64 {
    limit * random.random_range(-1.0..1.0)
}

/// `bounds` with `extra` added to its width and height.
pub(super) fn grown(bounds: &PixelBox, extra: [f64; 2]) -> PixelBox {
    PixelBox::around(bounds.centre(), [0, 1].map(|axis| bounds.size()[axis] + extra[axis]))
}

/// A square of pixels and the objects in it.
pub(super) struct Canvas {
    pub side: usize,
    pub pixels: Vec<Colour>,
    pub labels: Vec<Label>,
    /// Where things stand that are no objects, and would hide or mimic one.
    pub decoys: Vec<PixelBox>,
    /// What a label adds to its object's width and height.
    pub margin_px: [f64; 2],
    /// The share of the tint behind it that drawn scenery takes on, as fine things do in video.
    pub bleed: f32,
}

impl Canvas {
    pub fn grey(side: usize) -> Self {
        let pixels = vec![[GREY.into(); 4]; side * side];
        Self {
            side,
            pixels,
            labels: Vec::new(),
            decoys: Vec::new(),
            margin_px: [0.0; 2],
            bleed: 0.0,
        }
    }

    /// Labels the part of an object at `bounds` that lies in `panel`.
    pub fn label(&mut self, class: usize, bounds: &PixelBox, panel: &PixelBox) {
        self.labels
            .push(Label { class, bounds: grown(bounds, self.margin_px).intersection(panel) });
    }

    /// Lays `colour` over the share `cover` of the pixel at `[x, y]`.
    pub fn dab(&mut self, [x, y]: [usize; 2], colour: Colour, cover: f32) {
        let pixel = &mut self.pixels[y * self.side + x];
        let tint = tint_of(*pixel);
        *pixel = mix(*pixel, std::array::from_fn(|i| colour[i] + self.bleed * tint[i]), cover);
    }

    /// Whether no label reaches into `area`.
    pub fn is_free(&self, area: &PixelBox) -> bool {
        self.labels.iter().all(|label| label.bounds.intersection(area).area() == 0.0)
    }

    pub fn bounds(&self) -> PixelBox {
        PixelBox { min: [0.0; 2], max: [self.side as f64; 2] }
    }

    /// The typical difference between nearby pixels in `area`: about 1 in a clear sky, and over 10
    /// among trees.
    pub fn roughness(&self, area: &PixelBox) -> f32 {
        let [columns, rows] = self.cover(area);
        let (mut squares, mut count) = (0.0, 0.0);
        for (x, y) in rows.step_by(2).flat_map(|y| columns.clone().step_by(2).map(move |x| (x, y)))
        {
            let neighbour = self.pixels[y.abs_diff(3) * self.side + x.abs_diff(3)];
            squares += distance(self.pixels[y * self.side + x], neighbour).powi(2);
            count += 1.0;
        }
        (squares / f32::max(count, 1.0)).sqrt()
    }

    /// The columns and rows that `area` touches.
    pub fn cover(&self, area: &PixelBox) -> [Range<usize>; 2] {
        [0, 1].map(|axis| area.min[axis] as usize..(area.max[axis].ceil() as usize).min(self.side))
    }
}

/// An affine map from a picture to the canvas.
#[derive(Clone, Copy)]
pub(super) struct Warp {
    linear: Matrix2<f64>,
    inverse: Matrix2<f64>,
    shift: Vector2<f64>,
}

impl Warp {
    /// A random flip, and often a change of size and angle. Resampling blurs, so the other warps
    /// keep the camera's own pixels.
    pub fn random(settings: &AugmentationSettings, random: &mut Random) -> Self {
        let sign =
            |chance, random: &mut Random| if random.random_bool(chance) { -1.0 } else { 1.0 };
        let flips = [settings.flip_horizontal, settings.flip_vertical].map(|p| sign(p, random));
        let mut linear = Matrix2::from_diagonal(&flips.into());
        if random.random_bool(0.65) {
            // The mean of two draws favours small changes.
            let mut gentle = |limit| within(limit, random).midpoint(within(limit, random));
            let scale = gentle(settings.scale.ln_1p()).exp();
            let turn = Rotation2::new(gentle(settings.rotation_deg).to_radians());
            let shear = Matrix2::new(1.0, gentle(settings.shear_deg).to_radians().tan(), 0.0, 1.0);
            linear = turn * shear * linear * scale;
        }
        Self::new(linear)
    }

    fn new(linear: Matrix2<f64>) -> Self {
        let inverse = linear.try_inverse().expect("flips, turns, shears and scales can be undone");
        Self { linear, inverse, shift: Vector2::zeros() }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self::new(self.linear * factor)
    }

    pub fn quarter_turned(self) -> Self {
        Self::new(Matrix2::new(0.0, -1.0, 1.0, 0.0) * self.linear)
    }

    pub fn scale(&self) -> f64 {
        self.linear.determinant().abs().sqrt()
    }

    /// Shifted by whole pixels so that `source` lands on `target`.
    pub fn placing(self, source: [f64; 2], target: [f64; 2]) -> Self {
        let shift = Vector2::from(target) - self.linear * Vector2::from(source);
        Self { shift: shift.map(f64::round), ..self }
    }

    /// The box around the ellipse within `bounds`, which unlike its corners does not swell on turning.
    pub fn carry(&self, bounds: &PixelBox) -> PixelBox {
        let centre = self.linear * Vector2::from(bounds.centre()) + self.shift;
        let axes = self.linear * Matrix2::from_diagonal(&bounds.size().into());
        PixelBox::around(centre.into(), [0, 1].map(|axis| axes.row(axis).norm()))
    }

    /// The colours along `columns` of the canvas's row `y`, interpolated from a picture of `size`
    /// whose pixels `pixel` gives by index. They are `None` outside it.
    #[inline(always)]
    pub fn sample(
        &self,
        columns: Range<usize>,
        y: usize,
        [width, height]: [usize; 2],
        pixel: impl Fn(usize) -> Colour,
    ) -> impl Iterator<Item = Option<Colour>> {
        let start = self.inverse * (Vector2::new(0.5, y as f64 + 0.5) - self.shift);
        let [start_x, start_y] = [start.x - 0.5, start.y - 0.5].map(|value| value as f32);
        let [step_x, step_y] = [self.inverse.m11 as f32, self.inverse.m21 as f32];
        let [last_x, last_y] = [width as f32 - 1.0, height as f32 - 1.0];
        columns.map(move |column| {
            let along = column as i32 as f32;
            let [x, y] = [start_x + step_x * along, start_y + step_y * along];
            (x >= 0.0 && y >= 0.0 && x <= last_x && y <= last_y).then(|| {
                let [left, top] = [x as i32, y as i32];
                let first = top as usize * width + left as usize;
                let [right, down] = [usize::from(x < last_x), usize::from(y < last_y) * width];
                let across = |at: usize| mix(pixel(at), pixel(at + right), x - left as f32);
                mix(across(first), across(first + down), y - top as f32)
            })
        })
    }
}
