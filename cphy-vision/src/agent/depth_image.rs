use std::fmt;

use image::{Rgb, RgbImage};

use crate::{Error, Picture};

/// What the agent's camera sees: a byte for each pixel, row by row from the top.
///
/// The byte is 255 × the depth along the camera's axis / [`RANGE_M`](Self::RANGE_M), so near
/// things are dark and all beyond the range is white.
#[derive(Clone, PartialEq, Eq)]
pub struct DepthImage(pub(super) Vec<u8>);

impl DepthImage {
    /// In pixels.
    pub const WIDTH: usize = 256;
    /// In pixels.
    pub const HEIGHT: usize = 144;
    /// The depth of white.
    pub const RANGE_M: f64 = 20.0;

    /// An image from its bytes.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless there are 256 × 144.
    pub fn new(pixels: Vec<u8>) -> Result<Self, Error> {
        cphy_core::Error::check_length("pixels", Self::WIDTH * Self::HEIGHT, pixels.len())?;
        Ok(Self(pixels))
    }

    /// The bytes.
    pub fn pixels(&self) -> &[u8] {
        &self.0
    }

    /// The image in grey.
    pub fn picture(&self) -> Picture {
        let grey = |x: u32, y: u32| Rgb([self.0[y as usize * Self::WIDTH + x as usize]; 3]);
        Picture(RgbImage::from_fn(Self::WIDTH as u32, Self::HEIGHT as u32, grey))
    }
}

impl fmt::Debug for DepthImage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("DepthImage").finish_non_exhaustive()
    }
}
