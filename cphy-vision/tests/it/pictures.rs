use std::io::Cursor;

use cphy_vision::image::codecs::jpeg::JpegEncoder;
use cphy_vision::image::{
    DynamicImage, ImageBuffer, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, Rgba,
};
use cphy_vision::{Detector, Error, Frame, Picture};

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn texture() -> RgbImage {
    RgbImage::from_fn(96, 64, |x, y| Rgb([(x * y) as u8, (x * 7) as u8, (y * 11) as u8]))
}

#[test]
fn grey_deep_and_transparent_images_become_plain_colour() {
    let first = |bytes: Vec<u8>| Picture::decode(&bytes).unwrap().into_image()[(0, 0)].0;
    let grey = ImageBuffer::from_pixel(8, 8, Luma([200_u8]));
    assert_eq!(first(encoded(grey, ImageFormat::Jpeg)), [200; 3]);
    for format in [ImageFormat::Png, ImageFormat::Tiff] {
        let deep = ImageBuffer::from_pixel(2, 2, Rgb([0_u16, 100 * 257, 65_535]));
        assert_eq!(first(encoded(deep, format)), [0, 100, 255]);
    }
    for (alpha, expected) in [(0, [128; 3]), (255, [255, 0, 10])] {
        let clear = ImageBuffer::from_pixel(2, 2, Rgba([255_u8, 0, 10, alpha]));
        assert_eq!(first(encoded(clear, ImageFormat::Png)), expected);
    }
}

#[test]
fn exif_orientation_turns_the_picture_upright() {
    // One tag, orientation 6: the stored left edge is the top.
    let exif = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let stored = RgbImage::from_fn(32, 16, |x, _| Rgb([if x < 16 { 255 } else { 0 }; 3]));
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new(&mut bytes);
    encoder.set_exif_metadata(exif.to_vec()).unwrap();
    encoder.encode_image(&stored).unwrap();
    let upright = Picture::decode(&bytes).unwrap().into_image();
    assert_eq!(upright.dimensions(), (16, 32));
    assert!(upright[(8, 2)][0] > 250 && upright[(8, 30)][0] < 5);
}

#[test]
fn a_cut_or_foreign_file_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("broken.jpg");
    let whole = [ImageFormat::Jpeg, ImageFormat::Png].map(|format| encoded(texture(), format));
    let cuts =
        whole.iter().flat_map(|bytes| [1, 5, 9].map(|tenths| &bytes[..bytes.len() * tenths / 10]));
    for bytes in cuts.chain([&b""[..], b"not an image"]) {
        std::fs::write(&path, bytes).unwrap();
        let error = Picture::open(&path).unwrap_err();
        assert!(
            matches!(error, Error::BadImage { .. }) && error.to_string().contains("broken.jpg")
        );
    }
}

#[test]
fn an_oversized_image_is_refused_from_its_header() {
    let mut bytes = encoded(texture(), ImageFormat::Jpeg);
    let header = bytes.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    bytes[header + 5..][..4].copy_from_slice(&[0xea, 0x60, 0xea, 0x60]);
    let error = Picture::decode(&bytes).unwrap_err();
    assert!(matches!(error, Error::ImageTooLarge { width: 60_000, height: 60_000, .. }), "{error}");
}

#[test]
fn plain_frames_of_any_shape_hold_nothing() {
    let detector = Detector::embedded();
    for (size, level) in
        [([1, 1], 0), ([3000, 2], 255), ([33, 700], 0), ([333, 251], 255), ([200, 200], 90)]
    {
        let rgb = vec![level; size[0] * size[1] * 3];
        assert_eq!(detector.detect(Frame::new(size, &rgb).unwrap()).unwrap(), []);
    }
    assert!(Frame::new([2, 2], &[0; 11]).is_err() && Frame::new([0, 2], &[]).is_err());
}

#[test]
fn annotated_copies_never_replace_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let (file, copies) = (folder.path().join("a.png"), folder.path().join("copies"));
    Picture::from_image(texture()).unwrap().save(&file).unwrap();
    let (detector, files) = (Detector::embedded(), [file, folder.path().join("b/a.png")]);
    let clash = detector.detect_files(&files, Some(&copies));
    assert!(matches!(clash, Err(Error::WouldOverwrite { .. })));
    let report = detector.detect_files(&files[..1], Some(&copies)).unwrap();
    assert_eq!(
        Picture::open(report.images[0].annotated.as_ref().unwrap()).unwrap().size(),
        [96, 64]
    );
}

#[test]
fn annotation_outlines_a_box_and_leaves_its_inside() {
    let mut picture = Picture::from_image(RgbImage::new(100, 100)).unwrap();
    let boxes = [[40.0, 40.0, 60.0, 60.0], [-1e30, 1e30, f64::NAN, 1e30]];
    picture.annotate(&boxes.map(|corners| crate::detection("drönare", 0.5, corners.into())));
    let image = picture.into_image();
    let is_drawn = |place| image[place] != Rgb([0; 3]);
    assert!([(39, 50), (60, 50), (50, 60)].into_iter().all(is_drawn) && !is_drawn((50, 50)));
}

/// Video softens and tints small things, and the training images are all from video.
#[test]
fn a_sharp_grey_speck_is_found_as_a_soft_one_is() {
    for (sky, shade) in [([110, 150, 210], 40), ([180, 182, 190], 60), ([70, 110, 190], 240)] {
        let is_speck = |x: u32, y: u32| (60..68).contains(&x) && (44..48).contains(&y);
        let sharp =
            RgbImage::from_fn(128, 96, |x, y| Rgb(if is_speck(x, y) { [shade; 3] } else { sky }));
        for image in [cphy_vision::image::imageops::blur(&sharp, 0.8), sharp] {
            let found =
                Detector::embedded().detect(Picture::from_image(image).unwrap().frame()).unwrap();
            assert!(
                found.len() == 1 && found[0].bounds.contains([64.0, 46.0]),
                "{sky:?} {found:?}"
            );
        }
    }
}
