use serde::{Deserialize, Serialize};

use crate::{Error, StageError};

/// A camera frame in memory: rows from the top, with a red, a green and a blue byte for each pixel.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    size: [usize; 2],
    rgb: &'a [u8],
}

impl<'a> Frame<'a> {
    /// A frame of `width` by `height` pixels.
    ///
    /// # Errors
    /// [`Error::Empty`] if it has no pixels, and [`Error::LengthMismatch`] if `rgb` does not fit.
    pub fn new([width, height]: [usize; 2], rgb: &'a [u8]) -> Result<Self, Error> {
        let bytes = width.saturating_mul(height).saturating_mul(3);
        if bytes == 0 {
            return Err(Error::Empty { what: "pixels" });
        }
        Error::check_length("bytes of red, green and blue", bytes, rgb.len())?;
        Ok(Self { size: [width, height], rgb })
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The bytes.
    pub fn rgb(&self) -> &'a [u8] {
        self.rgb
    }
}

/// A box in a frame, in pixels right (x) and down (y) from the frame's top left corner.
/// It serialises as `[x0, y0, x1, y1]`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f64; 4]", into = "[f64; 4]")]
pub struct PixelBox {
    /// The top left corner.
    pub min: [f64; 2],
    /// The bottom right corner.
    pub max: [f64; 2],
}

impl PixelBox {
    /// The box of `size` (width, height) around `centre`.
    pub fn around(centre: [f64; 2], size: [f64; 2]) -> Self {
        let corner = |sign: f64| [0, 1].map(|axis| centre[axis] + sign * size[axis]);
        Self { min: corner(-0.5), max: corner(0.5) }
    }

    /// The middle.
    pub fn centre(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.min[axis].midpoint(self.max[axis]))
    }

    /// Width and height, which are zero if the corners are the wrong way round.
    pub fn size(&self) -> [f64; 2] {
        [0, 1].map(|axis| (self.max[axis] - self.min[axis]).max(0.0))
    }

    /// Width times height.
    pub fn area(&self) -> f64 {
        self.size().iter().product()
    }

    /// Whether `point` is inside or on the edge.
    pub fn contains(&self, point: [f64; 2]) -> bool {
        (0..2).all(|axis| (self.min[axis]..=self.max[axis]).contains(&point[axis]))
    }

    /// The part that is also in `other`. Its area is zero if there is none.
    pub fn intersection(&self, other: &Self) -> Self {
        Self {
            min: [0, 1].map(|axis| self.min[axis].max(other.min[axis])),
            max: [0, 1].map(|axis| self.max[axis].min(other.max[axis])),
        }
    }

    /// Intersection over union, from 0 to 1.
    pub fn iou(&self, other: &Self) -> f64 {
        let shared = self.intersection(other).area();
        if shared > 0.0 { shared / (self.area() + other.area() - shared) } else { 0.0 }
    }
}

impl From<[f64; 4]> for PixelBox {
    fn from([x0, y0, x1, y1]: [f64; 4]) -> Self {
        Self { min: [x0, y0], max: [x1, y1] }
    }
}

impl From<PixelBox> for [f64; 4] {
    fn from(PixelBox { min, max }: PixelBox) -> Self {
        [min[0], min[1], max[0], max[1]]
    }
}

/// An object found in a frame.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    /// Its likeliest class, such as `drone` or `bird`.
    pub class: String,
    /// From 0 to 1; higher is surer.
    pub score: f64,
    /// Where it is.
    #[serde(rename = "box")]
    pub bounds: PixelBox,
    /// The probability that the object, if there is one, is a drone, whatever its likeliest class.
    pub drone_probability: f64,
    /// What it carries.
    pub payload: Payload,
}

/// What a [`Detection`] is known to carry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    /// The detector did not look. This does not mean harmless.
    NotAssessed,
    /// The detector knows payloads and saw none. A hidden one is not ruled out.
    NoneSeen,
    /// The places of its payloads in the same list of detections.
    Seen(Vec<usize>),
}

/// The stage that finds objects in a frame.
pub trait ObjectDetector: Send + Sync {
    /// The objects in `frame`, surest first.
    ///
    /// # Errors
    /// The implementation's own, such as for a frame that is too large.
    fn detect(&self, frame: Frame) -> Result<Vec<Detection>, StageError>;
}
