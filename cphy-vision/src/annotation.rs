use std::ops::Range;

use cphy_core::Detection;
use font8x8::legacy::BASIC_LEGACY;
use image::Rgb;

use crate::Picture;

const DRONE: Rgb<u8> = Rgb([255, 90, 70]);
const OTHER: Rgb<u8> = Rgb([255, 220, 60]);
const GLYPH_PX: i64 = 8;

impl Picture {
    /// Draws each detection's box, class and score: red for a likely drone, else yellow.
    pub fn annotate(&mut self, detections: &[Detection]) {
        let [width, height] = self.size().map(|side| side as i64);
        let pen = 1 + width.max(height) / 1200;
        // The surest is drawn last, on top.
        for Detection { class, score, bounds, drone_probability, .. } in detections.iter().rev() {
            let colour = if *drone_probability >= 0.5 { DRONE } else { OTHER };
            let [[left, top], [right, bottom]] = [bounds.min, bounds.max]
                .map(|[x, y]| [(x as i64).clamp(0, width), (y as i64).clamp(0, height)]);
            for y in [top - pen, bottom] {
                self.fill(left - pen..right + pen, y..y + pen, colour);
            }
            for x in [left - pen, right] {
                self.fill(x..x + pen, top..bottom, colour);
            }

            let text = format!("{class} {score:.2}");
            let [across, down] = [text.chars().count() as i64 * GLYPH_PX, GLYPH_PX + 2];
            let x = (left - pen).min(width - across * pen).max(0);
            let y = if top > down * pen { top - down * pen } else { bottom };
            self.fill(x..x + across * pen, y..y + down * pen, colour);
            self.write(&text, [x, y + pen], pen);
        }
    }

    fn write(&mut self, text: &str, [left, top]: [i64; 2], pen: i64) {
        for (place, character) in (0..).zip(text.chars()) {
            let glyph =
                BASIC_LEGACY.get(character as usize).unwrap_or(&BASIC_LEGACY[b'?' as usize]);
            for (row, bits) in (0..).zip(glyph) {
                for column in (0..GLYPH_PX).filter(|column| bits >> column & 1 == 1) {
                    let [x, y] = [left + (place * GLYPH_PX + column) * pen, top + row * pen];
                    self.fill(x..x + pen, y..y + pen, Rgb([0; 3]));
                }
            }
        }
    }

    fn fill(&mut self, across: Range<i64>, down: Range<i64>, colour: Rgb<u8>) {
        for y in down.start.max(0)..down.end.min(self.0.height().into()) {
            for x in across.start.max(0)..across.end.min(self.0.width().into()) {
                self.0.put_pixel(x as u32, y as u32, colour);
            }
        }
    }
}
