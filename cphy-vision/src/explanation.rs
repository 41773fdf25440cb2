//! Attributions drawn over the pixels that they belong to.

use std::cmp::Ordering;

use cphy_core::PixelBox;
use cphy_nn::Attribution;
use image::imageops::{self, FilterType};
use image::{Pixel, Rgb, RgbImage};

use crate::Picture;

const RED: Rgb<u8> = Rgb([220, 0, 0]);
const BLUE: Rgb<u8> = Rgb([0, 70, 255]);
/// Panels are magnified by a whole factor until they are about this wide or high.
const PANEL_PX: u32 = 512;
const GAP_PX: u32 = 8;

/// Which pixels drove one of a network's decisions.
#[derive(Debug, Clone, PartialEq)]
pub struct Explanation {
    pub(crate) picture: Picture,
    pub(crate) region: PixelBox,
    pub(crate) attribution: Attribution,
}

impl Explanation {
    /// The explained pixels, at the scale at which the network saw them.
    pub fn picture(&self) -> &Picture {
        &self.picture
    }

    /// Where [`picture`](Self::picture) lies in the whole image.
    pub fn region(&self) -> PixelBox {
        self.region
    }

    /// One value for each pixel of [`picture`](Self::picture), row by row.
    pub fn attribution(&self) -> &Attribution {
        &self.attribution
    }

    /// The share of the absolute attribution that falls on `bounds`, a box in the whole image.
    pub fn share_within(&self, bounds: PixelBox) -> f64 {
        let (size, Self { region, .. }) = (self.picture.size(), self);
        let (mut inside, mut total) = (0.0, 0.0);
        for (place, value) in self.attribution.absolute().into_iter().map(f64::from).enumerate() {
            let pixel = [place % size[0], place / size[0]];
            let centre = [0, 1].map(|axis| {
                let share = (pixel[axis] as f64 + 0.5) / size[axis] as f64;
                region.min[axis] + share * region.size()[axis]
            });
            inside += if bounds.contains(centre) { value } else { 0.0 };
            total += value;
        }
        if total > 0.0 { inside / total } else { 0.0 }
    }

    /// The picture in pale grey, under red whose opacity is √(|value| / the largest |value|).
    pub fn draw_absolute(&self) -> Picture {
        let values = self.attribution.absolute();
        let largest = values.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        self.tinted(values.iter().map(|value| (RED, (value / largest).sqrt())))
    }

    /// The picture in pale grey, with the values above mean + `deviations` × σ in red and those
    /// below mean − `deviations` × σ in blue. The paper uses 3 or 5.
    pub fn draw_beyond(&self, deviations: f64) -> Picture {
        self.tinted(self.attribution.beyond(deviations).into_iter().map(|side| match side {
            Ordering::Greater => (RED, 1.0),
            Ordering::Less => (BLUE, 1.0),
            Ordering::Equal => (RED, 0.0),
        }))
    }

    /// The picture, [`draw_absolute`](Self::draw_absolute) and [`draw_beyond`](Self::draw_beyond)
    /// side by side, magnified if they are small.
    pub fn draw(&self, deviations: f64) -> Picture {
        let (width, height) = self.picture.0.dimensions();
        let zoom = (PANEL_PX / width.max(height)).max(1);
        let (width, height) = (zoom * width, zoom * height);
        let mut sheet = RgbImage::new(3 * width + 2 * GAP_PX, height);
        let panels = [&self.picture, &self.draw_absolute(), &self.draw_beyond(deviations)];
        for (left, panel) in (0..).step_by((width + GAP_PX) as usize).zip(panels) {
            let panel = imageops::resize(&panel.0, width, height, FilterType::Nearest);
            imageops::replace(&mut sheet, &panel, left, 0);
        }
        Picture(sheet)
    }

    /// Lays a colour with an opacity over each pixel.
    fn tinted(&self, tints: impl Iterator<Item = (Rgb<u8>, f32)>) -> Picture {
        let mut image = self.picture.0.clone();
        for (pixel, (colour, opacity)) in image.pixels_mut().zip(tints) {
            let pale = 160.0 + f32::from(pixel.to_luma()[0]) * (95.0 / 255.0);
            *pixel = colour.map(|value| (pale + opacity * (f32::from(value) - pale)).round() as u8);
        }
        Picture(image)
    }
}
