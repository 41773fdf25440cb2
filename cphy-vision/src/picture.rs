use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use cphy_core::Frame;
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader, Rgb, RgbImage};

use crate::Error;
use crate::error::printable;

/// The grey that fills whatever lies outside a picture or shows through it.
pub(crate) const GREY: u8 = 128;

/// An upright image of 8-bit red, green and blue, with at least one pixel.
#[derive(Debug, Clone, PartialEq)]
pub struct Picture(pub(crate) RgbImage);

impl Picture {
    /// The most pixels of an image or frame.
    pub const MAX_PIXELS: usize = 1 << 26;

    /// Reads a JPEG, PNG, TIFF, WebP or BMP file, whatever its name, and turns it as its EXIF
    /// orientation says. Colours are converted as by [`from_image`](Self::from_image).
    ///
    /// # Errors
    /// [`Error::Io`], [`Error::BadImage`], and [`Error::ImageTooLarge`] before any pixel is read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::read(BufReader::new(File::open(path).map_err(Error::reading(path))?), Some(path))
    }

    /// Like [`open`](Self::open), from a file's bytes.
    ///
    /// # Errors
    /// [`Error::BadImage`] and [`Error::ImageTooLarge`].
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        Self::read(Cursor::new(bytes), None)
    }

    /// Converts any colour type. Deeper channels are scaled from their full range to 8 bits, and
    /// transparent parts are laid over grey.
    ///
    /// # Errors
    /// [`Error::ImageTooLarge`], and [`Error::Invalid`] if it has no pixels.
    pub fn from_image(image: impl Into<DynamicImage>) -> Result<Self, Error> {
        let image: DynamicImage = image.into();
        check_size([image.width() as usize, image.height() as usize], None)?;
        if !image.has_alpha() {
            return Ok(Self(image.into_rgb8()));
        }
        let image = image.into_rgba8();
        Ok(Self(RgbImage::from_fn(image.width(), image.height(), |x, y| {
            let [red, green, blue, alpha] = image[(x, y)].0.map(u32::from);
            let behind = u32::from(GREY) * (255 - alpha);
            Rgb([red, green, blue].map(|value| ((value * alpha + behind + 127) / 255) as u8))
        })))
    }

    /// The pixels, for a detector.
    pub fn frame(&self) -> Frame<'_> {
        Frame::new(self.size(), self.0.as_raw()).expect("a picture has pixels")
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        [self.0.width() as usize, self.0.height() as usize]
    }

    /// The pixels, for the `image` crate.
    pub fn into_image(self) -> RgbImage {
        self.0
    }

    /// Writes the format that the extension of `path` names. A failure leaves an earlier file whole.
    ///
    /// # Errors
    /// [`Error::Io`], also for an unknown extension.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let (path, mut bytes) = (path.as_ref(), Cursor::new(Vec::new()));
        ImageFormat::from_path(path)
            .and_then(|format| self.0.write_to(&mut bytes, format))
            .map_err(std::io::Error::other)
            .and_then(|()| cphy_core::write_atomically(path, bytes.get_ref()))
            .map_err(Error::writing(path))
    }

    /// `frame` scaled so that its longer side is `side_px`.
    pub(crate) fn fitted(frame: Frame, side_px: usize) -> Self {
        let [width, height] = frame.size();
        let [to_width, to_height] =
            [width, height].map(|side| (side * side_px).div_ceil(width.max(height)) as u32);
        let view = ImageBuffer::<Rgb<u8>, _>::from_raw(width as u32, height as u32, frame.rgb());
        let view = view.expect("a frame's bytes fit its size");
        Self(imageops::resize(&view, to_width, to_height, FilterType::Triangle))
    }

    fn read(mut input: impl BufRead + Seek, path: Option<&Path>) -> Result<Self, Error> {
        let bad = |cause: &dyn ToString| Error::BadImage {
            path: path.map(Path::to_owned),
            cause: printable(cause.to_string()),
        };
        let reader = ImageReader::new(&mut input).with_guessed_format().map_err(|e| bad(&e))?;
        let is_jpeg = reader.format() == Some(ImageFormat::Jpeg);
        let mut decoder = reader.into_decoder().map_err(|e| bad(&e))?;
        check_size(<[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize), path)?;
        let orientation = decoder.orientation().map_err(|e| bad(&e))?;
        let mut image = if is_jpeg {
            drop(decoder);
            input.rewind().map_err(|e| bad(&e))?;
            decode_jpeg(input).map_err(|e| bad(&e))?
        } else {
            DynamicImage::from_decoder(decoder).map_err(|e| bad(&e))?
        };
        image.apply_orientation(orientation);
        Self::from_image(image)
    }
}

/// The `image` crate fills a cut or damaged JPEG with grey, which would pass for an empty sky.
fn decode_jpeg(input: impl BufRead + Seek) -> Result<DynamicImage, Box<dyn std::error::Error>> {
    let options = zune_jpeg::zune_core::options::DecoderOptions::default().set_strict_mode(true);
    let options = options.set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(input, options);
    let bytes = decoder.decode()?;
    let image = decoder
        .info()
        .and_then(|info| RgbImage::from_raw(info.width.into(), info.height.into(), bytes));
    Ok(image.ok_or("its colours cannot be converted")?.into())
}

pub(crate) fn check_size([width, height]: [usize; 2], path: Option<&Path>) -> Result<(), Error> {
    match width.saturating_mul(height) {
        0 => Err(cphy_core::Error::Empty { what: "pixels" }.into()),
        1..=Picture::MAX_PIXELS => Ok(()),
        _ => Err(Error::ImageTooLarge { path: path.map(Path::to_owned), width, height }),
    }
}
