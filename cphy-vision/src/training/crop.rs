//! Makes one training crop: views of images, then clutter, pasted objects and lighting.

use cphy_core::PixelBox;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::canvas::{Canvas, Colour, Warp, brightness, within};
use super::corpus::Corpus;
use super::{AugmentationSettings, Random, clutter, lighting};
use crate::{Label, Picture};

/// The bytes and labels of a crop that starts from the image at `index`.
pub(super) fn make(
    corpus: &Corpus,
    index: usize,
    side_px: usize,
    settings: &AugmentationSettings,
    random: &mut Random,
) -> (Vec<u8>, Vec<Label>) {
    let mut canvas = Canvas { margin_px: corpus.margin_px, ..Canvas::grey(side_px) };
    let side = side_px as f64;
    let mut panels = vec![canvas.bounds()];
    if random.random_bool(settings.mosaic) {
        let [x, y] = [(); 2].map(|()| (side * random.random_range(0.3..0.7)).round());
        let corners = [[0.0, 0.0, x, y], [x, 0.0, side, y], [0.0, y, x, side], [x, y, side, side]];
        panels = corners.map(PixelBox::from).to_vec();
    }
    let mut index = index;
    for panel in &panels {
        if let Some((picture, labels)) = corpus.image(index) {
            let warp = choose_view(&picture, labels, panel, settings, random);
            show(&mut canvas, panel, &picture, labels, &warp);
        }
        index = random.random_range(0..corpus.len());
    }

    let mut decoys = 0;
    if random.random_bool(settings.clutter) {
        clutter::add(&mut canvas, random);
        decoys = random.random_range(0..=settings.pasted.div_ceil(3));
    }
    for count in 0..decoys + random.random_range(0..=settings.pasted) {
        let Some(sprite) = corpus.sprite(random) else { break };
        let warp = object_warp(&sprite.label, side, settings, random);
        if count < decoys {
            sprite.mount(&mut canvas, warp, random);
        } else {
            sprite.paste(&mut canvas, warp, random);
        }
    }
    (lighting::expose(&mut canvas, settings, random), canvas.labels)
}

/// A random warp that keeps `label` within `side`, and now and then shows it as from close by.
fn object_warp(
    label: &Label,
    side: f64,
    settings: &AugmentationSettings,
    random: &mut Random,
) -> Warp {
    let warp = Warp::random(settings, random);
    let [width, height] = warp.carry(&label.bounds).size();
    let room = 0.9 * side / width.max(height);
    let has_detail = width.max(height) > 28.0;
    let is_close_up = has_detail && random.random_bool(0.15);
    let zoom = if is_close_up { 1.0 + random.random::<f64>() * 4.0 * settings.scale } else { 1.0 };
    warp.scaled(zoom.min(room))
}

fn choose_view(
    picture: &Picture,
    labels: &[Label],
    panel: &PixelBox,
    settings: &AugmentationSettings,
    random: &mut Random,
) -> Warp {
    let (size, reach) = (picture.size().map(|side| side as f64), panel.size());
    let subject = labels.choose(random).filter(|_| !random.random_bool(settings.background));
    let mut warp = match subject {
        Some(label) => object_warp(label, reach[0].max(reach[1]), settings, random),
        None => Warp::random(settings, random),
    };
    let view = reach.map(|side| side / warp.scale());
    let centre = match subject {
        Some(label) => {
            [0, 1].map(|i| label.bounds.centre()[i] + within(settings.translate, random) * view[i])
        }
        None => busy_place(picture, random),
    };
    // Most views stay inside the picture. The others show padding, as a frame's edge does.
    let slack = if random.random_bool(0.15) { 32.0 } else { 0.0 };
    let centre = [0, 1].map(|i| {
        let play = (size[i] - view[i]).abs() / 2.0 + slack;
        centre[i].clamp(size[i] / 2.0 - play, size[i] / 2.0 + play)
    });

    // Scenery is still scenery at any size and on its side, and few data sets have enough of it.
    let around = PixelBox::around(centre, [view[0].max(view[1]) * 1.5; 2]);
    let is_empty = labels.iter().all(|label| label.bounds.intersection(&around).area() == 0.0);
    if is_empty && subject.is_none() && random.random_bool(0.4) {
        warp = warp.scaled(random.random_range(0.8..2.0));
        warp = (0..random.random_range(0..4)).fold(warp, |warp, _| warp.quarter_turned());
    }
    warp.placing(centre, panel.centre())
}

/// The most varied of a few random places, since plain sky teaches little.
fn busy_place(picture: &Picture, random: &mut Random) -> [f64; 2] {
    let [width, height] = picture.size();
    let place = |_| {
        let [x, y] = [width, height].map(|side| random.random_range(0..side));
        let row = (x.saturating_sub(48)..width.min(x + 48)).step_by(6);
        let row: Vec<f32> = row.map(|x| brightness(colour_at(picture, y * width + x))).collect();
        ([x as f64, y as f64], row.array_windows().map(|[a, b]| (a - b).abs()).sum::<f32>())
    };
    (0..3).map(place).max_by(|a, b| a.1.total_cmp(&b.1)).map_or([0.0; 2], |(place, _)| place)
}

#[inline(always)]
pub(super) fn colour_at(picture: &Picture, index: usize) -> Colour {
    let [red, green, blue] = picture.0.as_raw().as_chunks().0[index];
    [red.into(), green.into(), blue.into(), 0.0]
}

/// Fills `panel` from `picture`, and keeps the labels whose centres land in it.
fn show(canvas: &mut Canvas, panel: &PixelBox, picture: &Picture, labels: &[Label], warp: &Warp) {
    let [columns, rows] = canvas.cover(panel);
    for y in rows {
        let colours = warp.sample(columns.clone(), y, picture.size(), |at| colour_at(picture, at));
        for (pixel, colour) in
            canvas.pixels[y * canvas.side..][columns.clone()].iter_mut().zip(colours)
        {
            *pixel = colour.unwrap_or(*pixel);
        }
    }
    for &Label { class, bounds } in labels {
        let bounds = warp.carry(&bounds);
        if panel.contains(bounds.centre()) {
            canvas.label(class, &bounds, panel);
        }
    }
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn a_label_follows_its_object_through_every_warp() {
        let bounds = PixelBox::from([200.0, 90.0, 230.0, 110.0]);
        let is_lit = |x: u32, y: u32| bounds.contains([f64::from(x) + 0.5, f64::from(y) + 0.5]);
        let picture =
            Picture(RgbImage::from_fn(400, 300, |x, y| Rgb([255 * u8::from(is_lit(x, y)); 3])));
        let labels = [Label { class: 0, bounds }];
        let changes = AugmentationSettings {
            rotation_deg: 30.0,
            shear_deg: 10.0,
            ..AugmentationSettings::paper()
        };
        for seed in 0..40 {
            let (mut canvas, random) = (Canvas::grey(128), &mut Random::seed_from_u64(seed));
            let panel = canvas.bounds();
            let warp = choose_view(&picture, &labels, &panel, &changes, random);
            show(&mut canvas, &panel, &picture, &labels, &warp);
            let lit: Vec<_> = (0..128 * 128).filter(|&at| canvas.pixels[at][0] > 130.0).collect();
            let mean = |of: fn(&usize) -> usize| {
                lit.iter().map(of).sum::<usize>() as f64 / lit.len() as f64
            };
            let [x, y] = canvas.labels[0].bounds.centre();
            assert!((mean(|at| at % 128) + 0.5 - x).hypot(mean(|at| at / 128) + 0.5 - y) < 0.7);
            assert!((lit.len() as f64 / canvas.labels[0].bounds.area() - 1.0).abs() < 0.15);
        }
    }
}
