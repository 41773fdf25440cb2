//! Which pixels drove a detection.

use std::ops::Range;
use std::path::{Path, PathBuf};

use cphy_core::{Detection, Frame, PixelBox};
use cphy_nn::burn::tensor::activation::{log_sigmoid, log_softmax};
use cphy_nn::burn::tensor::{Device, Tensor};
use cphy_nn::{ExpectedGradientsSettings, expected_gradients};
use image::RgbImage;
use image::imageops::{self, FilterType};
use rayon::prelude::*;

use super::tiles::{self, Tile};
use super::{Detector, candidates};
use crate::architecture::{ANCHORS, BOX_FIELDS, STRIDE_PX};
use crate::files::{make_room, named_after};
use crate::picture::check_size;
use crate::{Error, Explanation, Picture};

/// The explained window reaches at least this far past the box on each side.
const MARGIN_PX: f64 = 80.0;
const GRADIENTS: usize = 32;
/// An anchor can answer for a box that it overlaps by this much, as intersection over union.
const LEAST_OVERLAP: f64 = 0.3;
/// An objectness of about a thousandth.
const LEAST_OBJECTNESS_LOGIT: f32 = -7.0;
const LEAST_BLUR_PX: f64 = 32.0;
const EXPLAINED_PER_FILE: usize = 8;
const DRAWN_DEVIATIONS: f64 = 5.0;

/// The anchor behind a detection, and the window of its tile that is explained.
struct Subject {
    /// Its score times its box's overlap with the detection's.
    weight: f64,
    head: usize,
    /// Its place among the head's anchors in the window.
    slot: usize,
    /// Padded to the network's stride.
    window: RgbImage,
    /// The width and height of the window's part that is not padding.
    inside: [u32; 2],
    region: PixelBox,
    /// The longer side of its box, in the window's pixels.
    object_px: f64,
}

impl Detector {
    /// Which pixels of `frame` drove `detection`, by integrated gradients on the CPU.
    ///
    /// The explained output is the logarithm of the score (Eq. 3) of the anchor that best matches
    /// the detection. The network sees a window that reaches at least 80 pixels past the box, at the
    /// scale at which it found the object. The baseline is that window blurred until the object is
    /// gone, so a positive value marks a pixel whose detail speaks for the detection.
    ///
    /// It takes 32 passes forward and back through the network, which is far more than a detection.
    ///
    /// # Errors
    /// [`Error::ImageTooLarge`]; [`Error::BadClass`] or [`Error::NotDetected`] if `detection` is not
    /// one that this detector makes in this frame.
    pub fn explain(&self, frame: Frame, detection: &Detection) -> Result<Explanation, Error> {
        check_size(frame.size(), None)?;
        let class = self.classes().iter().position(|class| class.name == detection.class);
        let class = class.ok_or_else(|| Error::BadClass {
            name: detection.class.clone(),
            fault: "is not among the detector's",
        })?;
        let (mut subjects, bounds) = (Vec::new(), detection.bounds);
        let letterbox_px = self.architecture().letterbox_px;
        tiles::for_each(frame, letterbox_px, self.settings.tile_px, &mut |tile| {
            subjects.extend(self.subject_in(tile, bounds, class));
        });
        let subject = subjects.into_iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
        let Subject { head, slot, window, inside: [width, height], region, object_px, .. } =
            subject.ok_or(Error::NotDetected { bounds })?;

        let picture = imageops::crop_imm(&window, 0, 0, width, height).to_image();
        let size = [window.height() as usize, window.width() as usize];
        let mut baseline = window.clone();
        imageops::replace(&mut baseline, &blurred(&picture, 2.0 * object_px), 0, 0);
        let [window, baseline] = [&window, &baseline].map(|image| {
            let values: Vec<f32> = image.iter().copied().map(f32::from).collect();
            Tensor::<1>::from_data(&values[..], &Device::flex()).reshape([1, -1, 3])
        });
        let detail = window - baseline.clone();

        let (network, fields) = (self.network.differentiable(size), self.fields());
        // Each input says how much of a pixel's detail is there. The faintest trace of an object
        // moves its score most, so the cube puts most of the gradients near the baseline.
        let log_score = |presence: Tensor<2>| {
            let images = (presence.clone().square() * presence).unsqueeze_dim(2) * detail.clone();
            let anchors = network(images + baseline.clone()).swap_remove(head).flatten::<2>(1, 2);
            let field = |first, len| anchors.clone().narrow(1, slot * fields + first, len);
            let classes = log_softmax(field(BOX_FIELDS, fields - BOX_FIELDS), 1);
            (log_sigmoid(field(BOX_FIELDS - 1, 1)) + classes.narrow(1, class, 1)).flatten(0, 1)
        };
        let [all, none] = [1.0, 0.0].map(|presence| vec![presence; size[0] * size[1]]);
        let settings = ExpectedGradientsSettings { samples: GRADIENTS, batch_size: 1, seed: 0 };
        let mut attribution =
            expected_gradients(log_score, &all, &[none], &Device::flex(), &settings)?;
        // The padding is as in the baseline, so its values are zero.
        let rows = attribution.values.chunks(size[1]).take(height as usize);
        attribution.values = rows.flat_map(|row| &row[..width as usize]).copied().collect();
        Ok(Explanation { picture: Picture(picture), region, attribution })
    }

    /// Explains the surest detections, up to 8, in each of `files`. Each is
    /// [drawn](Explanation::draw) at ± 5σ into `folder` as `NAME.explanation-N.png`, counted from 1.
    /// Returns the pictures' paths.
    ///
    /// # Errors
    /// As [`detect_files`](Self::detect_files).
    pub fn explain_files(&self, files: &[PathBuf], folder: &Path) -> Result<Vec<PathBuf>, Error> {
        let paths_of = |file: &PathBuf| -> Vec<PathBuf> {
            let path = |number| named_after(file, &format!(".explanation-{number}.png"), folder);
            (1..=EXPLAINED_PER_FILE).map(path).collect()
        };
        make_room(folder, files, files.iter().flat_map(paths_of))?;
        let mut written = Vec::new();
        for file in files {
            let picture = Picture::open(file)?;
            let jobs: Vec<_> =
                self.detect(picture.frame())?.into_iter().zip(paths_of(file)).collect();
            jobs.par_iter().try_for_each(|(detection, path)| {
                self.explain(picture.frame(), detection)?.draw(DRAWN_DEVIATIONS).save(path)
            })?;
            written.extend(jobs.into_iter().map(|(_, path)| path));
        }
        Ok(written)
    }

    /// The numbers that each anchor gives.
    fn fields(&self) -> usize {
        BOX_FIELDS + self.classes().len()
    }

    /// The anchor of `tile` that best matches a detection of `class` at `bounds`.
    fn subject_in(&self, tile: &Tile, bounds: PixelBox, class: usize) -> Option<Subject> {
        if in_frame(tile, tile.spans.map(|span| 0..span.len)).intersection(&bounds).area() == 0.0 {
            return None;
        }
        // The decoder does not say which anchor gave which box, so it is shown only listed ones.
        let (mut heads, mut anchors) = (self.heads(tile.images()), Vec::new());
        for (head, values) in heads.iter_mut().enumerate() {
            for (slot, fields) in values.chunks_exact_mut(self.fields()).enumerate() {
                let logit = &mut fields[BOX_FIELDS - 1];
                let is_listed = *logit > LEAST_OBJECTNESS_LOGIT;
                anchors.extend(is_listed.then_some((head, slot, f64::from(*logit))));
                *logit = if is_listed { f32::MAX } else { f32::MIN };
            }
        }
        let decoded = candidates::decode(&heads, tile.size[0], &self.description).zip(anchors);
        let matches = decoded.filter_map(|(candidate, (head, slot, logit))| {
            let overlap = tile.claim(candidate.bounds)?.iou(&bounds);
            let score = candidate.probabilities[class] / (1.0 + (-logit).exp());
            (overlap > LEAST_OVERLAP).then_some((score * overlap, head, slot, candidate.bounds))
        });
        let (weight, head, slot, found) = matches.max_by(|a, b| a.0.total_cmp(&b.0))?;

        let spans @ [across, down] = &[0, 1].map(|axis| {
            let start = (found.min[axis] - MARGIN_PX) as usize / STRIDE_PX * STRIDE_PX;
            let end = ((found.max[axis] + MARGIN_PX) as usize).next_multiple_of(STRIDE_PX);
            start..end.min(tile.size[axis])
        });
        let stride = self.architecture().strides()[head];
        let (cell, columns) = (slot / ANCHORS, tile.size[0] / stride);
        let [x, y] = [cell % columns - across.start / stride, cell / columns - down.start / stride];
        let slot = (y * across.len() / stride + x) * ANCHORS + slot % ANCHORS;

        let rows = tile.images().bytes.chunks(3 * tile.size[0]).take(down.end).skip(down.start);
        let rgb = rows.flat_map(|row| &row[3 * across.start..3 * across.end]).copied().collect();
        let window = RgbImage::from_raw(across.len() as u32, down.len() as u32, rgb)?;
        let inside =
            [0, 1].map(|axis| spans[axis].start..spans[axis].end.min(tile.spans[axis].len));
        let (size, object_px) = (inside.each_ref().map(|span| span.len() as u32), found.size());
        let (region, object_px) = (in_frame(tile, inside), object_px[0].max(object_px[1]));
        Some(Subject { weight, head, slot, window, inside: size, region, object_px })
    }
}

/// Where the pixels of `tile` in these ranges, across and down, lie in the frame.
fn in_frame(tile: &Tile, ranges: [Range<usize>; 2]) -> PixelBox {
    let corner = |end: fn(&Range<usize>) -> usize| {
        [0, 1].map(|axis| {
            (tile.spans[axis].start + end(&ranges[axis])) as f64 * tile.level.scale[axis]
        })
    };
    PixelBox { min: corner(|range| range.start), max: corner(|range| range.end) }
}

/// `image` without any detail smaller than `detail_px`.
fn blurred(image: &RgbImage, detail_px: f64) -> RgbImage {
    let (width, height) = image.dimensions();
    let [across, down] =
        [width, height].map(|side| side.div_ceil(detail_px.max(LEAST_BLUR_PX) as u32));
    let coarse = imageops::resize(image, across, down, FilterType::Triangle);
    imageops::resize(&coarse, width, height, FilterType::Triangle)
}
