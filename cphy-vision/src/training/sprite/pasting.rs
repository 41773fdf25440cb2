//! Puts a sprite on a canvas, as an object or as a decoy.

use cphy_core::PixelBox;
use rand::RngExt;

use super::Sprite;
use crate::training::canvas::{
    Canvas, Colour, ROUGHEST_SKY, Warp, brightness, distance, grown, mix, tint_of, within,
};
use crate::training::clutter::paint;
use crate::training::{Random, structures};

/// A pasted object must change the canvas by at least this (the root of the summed squares), and
/// by this multiple of the background's own roughness. Otherwise nobody could see it.
const LEAST_CHANGE: f32 = 45.0;
const LEAST_CHANGE_OVER_ROUGHNESS: f32 = 22.0;
/// Against scenery, an object is pasted only if it changes the canvas this much. Smaller ones there
/// would teach the detector to report every stone.
const LEAST_CHANGE_ON_SCENERY: f32 = 450.0;
/// A smooth place that is darker than this is taken for ground.
const DARKEST_SKY: f32 = 85.0;

impl Sprite {
    /// Pastes it at a free place where it can be seen, if a few tries find one.
    pub fn paste(&self, canvas: &mut Canvas, warp: Warp, random: &mut Random) {
        let may_hide = random.random_bool(0.25);
        for _ in 0..4 {
            let warp = warp.placing([0.0; 2], self.somewhere(canvas, &warp, random));
            let bounds = self.carried(&warp, &self.label.bounds);
            let loose = grown(&bounds, canvas.margin_px);
            let labels = canvas.labels.iter().map(|label| &label.bounds);
            if labels.chain(&canvas.decoys).any(|other| covers(other, &loose)) {
                continue;
            }
            let painted = self.painted(canvas, &warp, random);
            let old = painted.iter().map(|&(at, new)| (canvas.pixels[at], new));
            let change: f32 = old.clone().map(|(old, new)| distance(old, new).powi(2)).sum();
            let behind: f32 = old.map(|(old, _)| brightness(old)).sum();
            let roughness = canvas.roughness(&loose);
            let is_sky = roughness <= ROUGHEST_SKY && behind > DARKEST_SKY * painted.len() as f32;
            let least = if is_sky { LEAST_CHANGE } else { LEAST_CHANGE_ON_SCENERY };
            if (is_sky || may_hide)
                && change.sqrt() > least.max(LEAST_CHANGE_OVER_ROUGHNESS * roughness)
            {
                painted.into_iter().for_each(|(at, new)| canvas.pixels[at] = new);
                return canvas.label(self.label.class, &bounds, &canvas.bounds());
            }
        }
    }

    /// Pastes it on a pole, with no label. A lamp or a vane looks much like a distant aircraft, and
    /// only what holds it up tells them apart.
    pub fn mount(&self, canvas: &mut Canvas, warp: Warp, random: &mut Random) {
        let [x, mut y] = self.somewhere(canvas, &warp, random);
        if random.random_bool(0.15) {
            // Its pole is out of sight, as at the lower edge of a frame.
            let centre = self.carried(&warp, &self.extent).centre()[1];
            y = canvas.side as f64 - centre + within(3.0, random);
        }
        let warp = warp.placing([0.0; 2], [x, y]);
        let head = self.carried(&warp, &self.extent);
        let strip = structures::below(canvas, &head);
        if head.size().iter().all(|&side| side < 32.0) && canvas.is_free(&strip) {
            structures::add_pole(canvas, &head, random);
            for (at, new) in self.painted(canvas, &warp, random) {
                canvas.pixels[at] = new;
            }
            canvas.decoys.push(strip);
        }
    }

    /// Where `warp`, which starts from the sprite's own pixels, takes `bounds`.
    fn carried(&self, warp: &Warp, bounds: &PixelBox) -> PixelBox {
        let centre = [0, 1].map(|axis| bounds.centre()[axis] - self.corner[axis]);
        warp.carry(&PixelBox::around(centre, bounds.size()))
    }

    /// A place for the sprite's corner that leaves most of the object on the canvas.
    fn somewhere(&self, canvas: &Canvas, warp: &Warp, random: &mut Random) -> [f64; 2] {
        let (bounds, side) = (self.carried(warp, &self.label.bounds), canvas.side as f64);
        [0, 1].map(|axis| {
            let play = (side - 0.6 * bounds.size()[axis] - 4.0).max(0.0);
            (side + within(play, random)) / 2.0 - bounds.centre()[axis]
        })
    }

    /// The pixels under the sprite, by index, as they would be with it in a random finish.
    fn painted(&self, canvas: &Canvas, warp: &Warp, random: &mut Random) -> Vec<(usize, Colour)> {
        let (opacity, gain) = (random.random_range(0.7..1.0), random.random_range(0.8..1.15));
        // Video keeps little detail in colour, so a small object takes on its sky's tint.
        let retint = random.random_range(0.6..1.0);
        let is_inverted = random.random_bool(0.1);
        // A sharper camera would show hard edges and the object's own colour. Without this, only
        // drawn scenery would have those, and the detector would learn to ignore them.
        let flat = random.random_bool(0.25).then(|| {
            let densest = self.pixels.iter().fold(0.1, |densest, colour| colour[3].max(densest));
            (paint(0.75, 15.0, random), densest)
        });
        let patch = PixelBox { min: [0.0; 2], max: self.size.map(|side| side as f64) };
        let ([columns, rows], mut painted) = (canvas.cover(&warp.carry(&patch)), Vec::new());
        for y in rows {
            let colours = warp.sample(columns.clone(), y, self.size, |at| self.pixels[at]);
            for (x, colour) in columns.clone().zip(colours) {
                let (at, colour) = (y * canvas.side + x, colour.unwrap_or_default());
                let (old, share) = (canvas.pixels[at], colour[3]);
                if let Some((flat, densest)) = flat {
                    let outline = (6.0 * (share / densest - 0.35)).clamp(0.0, 1.0);
                    painted.push((at, mix(old, flat, outline)));
                    continue;
                }
                let lift = if is_inverted { 255.0 * share - 2.0 * brightness(colour) } else { 0.0 };
                let tint = tint_of(old);
                let new = std::array::from_fn(|i| {
                    let own = gain * (colour[i] + lift - retint * share * self.tint[i]);
                    old[i] + opacity * (own + share * (retint * tint[i] - old[i]))
                });
                painted.push((at, new));
            }
        }
        painted
    }
}

/// Whether two boxes share much of the smaller one. Neighbours in a flock may share a little.
fn covers(a: &PixelBox, b: &PixelBox) -> bool {
    a.intersection(b).area() > 0.3 * a.area().min(b.area())
}
