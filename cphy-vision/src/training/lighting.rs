//! Focus, colour, haze, dusk and noise: the last step from a canvas to bytes.

use std::f64::consts::TAU;

use cphy_core::nalgebra::{Matrix3, Rotation3, Vector3};
use rand::{Rng, RngExt};

use super::canvas::{Canvas, Colour, mix, within};
use super::{AugmentationSettings, Random};

pub(super) fn expose(
    canvas: &mut Canvas,
    settings: &AugmentationSettings,
    random: &mut Random,
) -> Vec<u8> {
    if random.random_bool(settings.blur) {
        let spread = random.random_range(-0.35..0.6);
        for step in [1, canvas.side] {
            blur(&mut canvas.pixels, step, spread * random.random_range(0.7..1.1));
        }
    }

    // Hue, saturation, brightness, haze and dusk are all linear, so one matrix applies them.
    let grey_axis = Vector3::repeat(3_f64.sqrt().recip());
    let hue = Rotation3::new(grey_axis * TAU * within(settings.hue, random));
    let to_grey = Matrix3::from_rows(&[Vector3::new(0.3, 0.59, 0.11).transpose(); 3]);
    let saturation = 1.0 + within(settings.saturation, random);
    let mut matrix = (to_grey + (Matrix3::identity() - to_grey) * saturation) * hue;
    matrix *= 1.0 + within(settings.value, random);
    let (mut offset, mut noise) = (0.0, 0.0);
    if random.random_bool(settings.haze) {
        let transmission = random.random_range(0.35..0.9);
        matrix *= transmission;
        offset = (1.0 - transmission) * random.random_range(150.0..230.0);
        noise = random.random_range(0.0..1.2);
    } else if random.random_bool(settings.dusk) {
        let (light, warmth) = (random.random_range(0.2..0.7), random.random_range(-0.1..0.3));
        let tint = Vector3::new(1.0 + warmth, 1.0, 1.0 - warmth) * light;
        matrix = Matrix3::from_diagonal(&tint) * matrix;
        noise = random.random_range(0.0..3.5);
    }

    let columns: [Colour; 3] =
        [0, 1, 2].map(|from| [0, 1, 2, 2].map(|to| matrix[(to, from)] as f32));
    let mut rgb = vec![0; 3 * canvas.pixels.len()];
    for (bytes, pixel) in rgb.as_chunks_mut::<3>().0.iter_mut().zip(&canvas.pixels) {
        // The difference of two bytes has a standard deviation of 104.5.
        let draws = if noise > 0.0 { random.next_u64().to_le_bytes() } else { [0; 8] };
        *bytes = std::array::from_fn(|i| {
            let grain = (f32::from(draws[i]) - f32::from(draws[i + 4])) * (noise / 104.5);
            let lit =
                columns[0][i] * pixel[0] + columns[1][i] * pixel[1] + columns[2][i] * pixel[2];
            (lit + grain + (offset as f32 + 0.5)) as u8
        });
    }
    rgb
}

/// Moves each pixel by `spread` towards the mean of the two that lie `step` from it. A negative
/// spread sharpens.
fn blur(pixels: &mut [Colour], step: usize, spread: f32) {
    let old = pixels.to_vec();
    for ((pixel, &before), &after) in pixels[step..].iter_mut().zip(&old).zip(&old[2 * step..]) {
        *pixel = mix(*pixel, mix(before, after, 0.5), spread);
    }
}
