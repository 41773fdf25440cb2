//! Drawn clouds, skylines, masts, wires and litter, which stand in for the scenery that a small data set lacks.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::LazyLock;

use cphy_core::PixelBox;
use cphy_core::nalgebra::Vector2;
use rand::{RngExt, SeedableRng};

use super::canvas::{Canvas, Colour, ROUGHEST_SKY, brightness, mix, within};
use super::{Random, structures};

type Point = Vector2<f64>;

const CLOUD_SIDE: usize = 1024;

/// Fractal noise of about unit spread, which repeats at its edges.
static CLOUDS: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let (mut field, random) = (vec![0.0; CLOUD_SIDE.pow(2)], &mut Random::seed_from_u64(0));
    for cell in [128, 64, 32, 16, 8, 4] {
        let (count, strength) = (CLOUD_SIDE / cell, 1.8 * (cell as f32 / 128.0).powf(0.8));
        let knots: Vec<f32> = (0..count * count).map(|_| random.random_range(-1.0..1.0)).collect();
        let blend = |at: usize, value: &dyn Fn(usize) -> f32| {
            let share = (at % cell) as f32 / cell as f32;
            let (from, to) = (value(at / cell), value((at / cell + 1) % count));
            from + (to - from) * share * share * (3.0 - 2.0 * share)
        };
        for (at, value) in field.iter_mut().enumerate() {
            let row = |y: usize| blend(at % CLOUD_SIDE, &|x| knots[y * count + x]);
            *value += strength * blend(at / CLOUD_SIDE, &row);
        }
    }
    field
});

pub(super) fn add(canvas: &mut Canvas, random: &mut Random) {
    canvas.bleed = random.random_range(-0.3_f32..1.2).clamp(0.0, 0.9);
    if random.random_bool(0.5) {
        add_clouds(canvas, random);
    }
    (0..random.random_range(0..4)).for_each(|_| add_wisp(canvas, random));
    while random.random_bool(0.35) {
        structures::add_building(canvas, random);
    }
    if random.random_bool(0.3) {
        add_skyline(canvas, random);
    }
    (0..random.random_range(0..24)).for_each(|_| add_litter(canvas, random));
    let side = canvas.side as f64;
    for _ in 0..random.random_range(0..3) {
        let colour = paint(0.65, 12.0, random);
        let mut strokes = Vec::new();
        if random.random_bool(0.2) {
            let mut ends = [0.0, side].map(|x| Point::new(x, random.random_range(0.0..side)));
            if random.random_bool(0.4) {
                ends = ends.map(|end| end.yx());
            }
            strokes.push(Stroke { ends, radius: random.random_range(0.2..0.9) });
        } else {
            let foot = Point::new(random.random_range(0.0..side), side);
            let size = [side * random.random_range(0.1..0.9), random.random_range(0.6..3.0)];
            grow(&mut strokes, foot, -FRAC_PI_2 + within(0.06, random), size, 2, random);
        }
        let hides = |stroke: &Stroke| {
            canvas.labels.iter().any(|label| stroke.distance(label.bounds.centre().into()) < 8.0)
        };
        if !strokes.iter().any(hides) {
            strokes.iter().for_each(|stroke| stroke.draw(canvas, colour));
        }
    }
}

pub(super) fn paint(chance_of_dark: f64, tint: f32, random: &mut Random) -> Colour {
    let shades = if random.random_bool(chance_of_dark) { 10.0..100.0 } else { 100.0..240.0 };
    let shade = random.random_range(shades);
    [(); 4].map(|()| shade + random.random_range(-tint..tint))
}

/// A ragged, dark band of trees along the bottom, below every object.
fn add_skyline(canvas: &mut Canvas, random: &mut Random) {
    let side = canvas.side as f64;
    let lowest = canvas.labels.iter().map(|label| label.bounds.max[1]).fold(0.0, f64::max);
    let top = random.random_range(0.4 * side..0.9 * side).max(lowest) as usize;
    let (depth, colour) = (random.random_range(15.0..70.0), paint(1.0, 12.0, random));
    let ([left, first], steps) = (
        [(); 2].map(|()| random.random_range(0..CLOUD_SIDE)),
        [4..14, 2..8].map(|r| random.random_range(r)),
    );
    let texture = random.random_range(2.0..14.0);
    for (y, row) in canvas.pixels.chunks_exact_mut(canvas.side).enumerate().skip(top) {
        let field = &CLOUDS[(first + y * steps[1]) % CLOUD_SIDE * CLOUD_SIDE..][..CLOUD_SIDE];
        let height = 3.0 * ((y - top) as f32 / depth + 0.01).ln();
        for (x, pixel) in row.iter_mut().enumerate() {
            let noise = field[(left + x * steps[0]) % CLOUD_SIDE];
            let cover = (3.0 * (noise + height + 1.5)).clamp(0.0, 1.0);
            *pixel = mix(*pixel, colour.map(|level| level + texture * noise), cover);
        }
    }
}

/// A small heap of strokes on scenery, like a stone, a sign or a distant roof.
fn add_litter(canvas: &mut Canvas, random: &mut Random) {
    let place = [(); 2].map(|()| random.random_range(0.0..canvas.side as f64));
    let around = PixelBox::around(place, [16.0; 2]);
    let is_dark =
        brightness(canvas.pixels[place[1] as usize * canvas.side + place[0] as usize]) < 70.0;
    if !canvas.is_free(&around) || !is_dark && canvas.roughness(&around) < 2.0 * ROUGHEST_SKY {
        return;
    }
    let (size, mut from) = (random.random_range(0.0_f64..2.5).exp(), Point::from(place));
    for _ in 0..random.random_range(1..4) {
        let to = from + Point::new(within(size, random), within(size / 2.0, random));
        let radius = 0.4 + random.random_range(0.0..0.4) * size;
        Stroke { ends: [from, to], radius }.draw(canvas, paint(0.3, 30.0, random));
        from = to;
    }
}

/// Brightens or darkens in patches, which leaves objects their contrast.
fn add_clouds(canvas: &mut Canvas, random: &mut Random) {
    let [left, top] = [(); 2].map(|()| random.random_range(0..CLOUD_SIDE));
    let (flatness, threshold) = (random.random_range(1..4), random.random_range(-1.0..1.0));
    let (edge, strength) = (random.random_range(0.3..2.5), random.random_range(-0.5..1.0));
    let tint: Colour = [75.0, 55.0, 35.0, 0.0].map(|level| level * strength);
    for (y, row) in canvas.pixels.chunks_exact_mut(canvas.side).enumerate() {
        let field = &CLOUDS[(top + y * flatness) % CLOUD_SIDE * CLOUD_SIDE..][..CLOUD_SIDE];
        for (x, pixel) in row.iter_mut().enumerate() {
            let depth = ((field[(left + x) % CLOUD_SIDE] - threshold) * edge).max(0.0);
            *pixel = std::array::from_fn(|lane| pixel[lane] + tint[lane] * depth / (1.0 + depth));
        }
    }
}

/// A small, soft cloud, or a smudge on the lens. The smaller it is, the fainter.
fn add_wisp(canvas: &mut Canvas, random: &mut Random) {
    let place = [(); 2].map(|()| random.random_range(0.0..canvas.side as f64));
    let radius = random.random_range(0.5_f64..3.0).exp();
    let radii = [radius * random.random_range(1.0..2.5), radius];
    let area = PixelBox::around(place, radii.map(|radius| 5.0 * radius));
    if !canvas.is_free(&area) {
        return;
    }
    let sign = if random.random_bool(0.6) { 1.0 } else { -0.6 };
    let strength = sign * random.random_range(0.3..1.0) * (5.0 + 4.0 * radius);
    let ([columns, rows], slant) = (canvas.cover(&area), within(0.6, random));
    let first = random.random_range(0..CLOUDS.len());
    for (x, y) in rows.flat_map(|y| columns.clone().map(move |x| (x, y))) {
        let [across, down] = [(x as f64 - place[0]) / radii[0], (y as f64 - place[1]) / radii[1]];
        let noise = CLOUDS[(first + 5 * (y * CLOUD_SIDE + x)) % CLOUDS.len()];
        let bell = strength * (-across.powi(2) - (down + slant * across).powi(2)).exp();
        let pixel = &mut canvas.pixels[y * canvas.side + x];
        *pixel = pixel.map(|level| level + bell as f32 * (1.0 + 0.5 * noise).max(0.0));
    }
}

/// A pole with arms, lamps and twigs on it.
fn grow(
    strokes: &mut Vec<Stroke>,
    foot: Point,
    angle: f64,
    [length, radius]: [f64; 2],
    generations: usize,
    random: &mut Random,
) {
    let along = Point::new(angle.cos(), angle.sin());
    let tip = foot + along * length;
    strokes.push(Stroke { ends: [foot, tip], radius });
    if random.random_bool(0.3) {
        let half = Point::new(random.random_range(0.0..7.0), 0.0);
        let radius = radius + random.random_range(0.5..3.5);
        strokes.push(Stroke { ends: [tip - half, tip + half], radius });
    }
    let children = if generations == 0 { 0 } else { random.random_range(0..2 * generations + 1) };
    for _ in 0..children {
        let joint = tip - along * length * random.random::<f64>().powi(3);
        let turn = if random.random_bool(0.6) { FRAC_PI_2 } else { within(FRAC_PI_2, random) };
        let size =
            [random.random_range(4.0..30.0), (radius * random.random_range(0.4..1.0)).max(0.5)];
        for side in 0..random.random_range(1..3) {
            let angle = angle + turn + PI * f64::from(side);
            grow(strokes, joint, angle, size, generations - 1, random);
        }
    }
}

/// A line with round ends.
struct Stroke {
    ends: [Point; 2],
    radius: f64,
}

impl Stroke {
    /// From `point` to the stroke's edge; negative inside.
    fn distance(&self, point: Point) -> f64 {
        let (along, offset) = (self.ends[1] - self.ends[0], point - self.ends[0]);
        let share = (offset.dot(&along) / along.norm_squared().max(1e-9)).clamp(0.0, 1.0);
        (offset - along * share).norm() - self.radius
    }

    fn draw(&self, canvas: &mut Canvas, colour: Colour) {
        let ([from, to], margin) = (self.ends, self.radius + 1.0);
        let (min, max) = (from.inf(&to).add_scalar(-margin), from.sup(&to).add_scalar(margin));
        let [columns, rows] = canvas.cover(&PixelBox { min: min.into(), max: max.into() });
        for (x, y) in rows.flat_map(|y| columns.clone().map(move |x| (x, y))) {
            let cover = 0.5 - self.distance(Point::new(x as f64 + 0.5, y as f64 + 0.5)) / 1.8;
            if cover > 0.0 {
                canvas.dab([x, y], colour, cover.min(1.0) as f32);
            }
        }
    }
}
