//! Folders of images in the YOLO format.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cphy_core::PixelBox;
use encoding_rs_io::DecodeReaderBytesBuilder;
use image::ImageFormat;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::classes::check_classes;
use crate::error::printable;
use crate::{Class, Error, Picture, Role};

const TEXT_LIMIT_MIB: u64 = 256;

/// Labelled images, split for training and validation.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    /// In the order of the labels' numbers.
    pub classes: Vec<Class>,
    /// The images to learn from.
    pub train: Vec<LabelledImage>,
    /// The images to judge by. There may be none.
    pub val: Vec<LabelledImage>,
}

/// An image file and the objects in it.
#[derive(Debug, Clone, PartialEq)]
pub struct LabelledImage {
    /// The file.
    pub path: PathBuf,
    /// Their boxes are in shares of the upright image's width and height.
    pub labels: Vec<Label>,
}

/// The true class and place of an object.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// A place in the list of classes.
    pub class: usize,
    /// Where it is.
    pub bounds: PixelBox,
}

#[derive(Deserialize)]
struct Description {
    path: Option<PathBuf>,
    train: Option<Places>,
    val: Option<Places>,
    nc: Option<usize>,
    names: Names,
    #[serde(default)]
    payloads: BTreeMap<String, u8>,
    not_drones: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a path or a list of paths")]
enum Places {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "names as a list of words, or as a map from numbers to words")]
enum Names {
    List(Vec<String>),
    Numbered(BTreeMap<usize, String>),
}

impl Dataset {
    /// Reads a `data.yaml`, or the one in the folder `path`, and every label file.
    ///
    /// ```yaml
    /// train: train/images          # a folder, a text file of paths, or a list of these
    /// val: val/images
    /// names: [drone, bird, parcel, gun]
    /// payloads: {parcel: 1, gun: 4}  # optional: the classes that are carried, and their levels
    /// not_drones: [bird]           # optional: by default bird, airplane and helicopter
    /// ```
    ///
    /// An image's labels are in the `.txt` file of its name, with the last `images` in its path
    /// changed to `labels`. Each line is `class x y width height`: the box's centre and size as
    /// shares of the image. An image without such a file holds no object. Text files may have up to
    /// 256 MiB.
    ///
    /// # Errors
    /// [`Error::Io`], [`Error::BadDataset`], [`Error::BadClass`], and [`Error::BadLabel`] with the
    /// file and line.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let path = &if path.is_dir() { path.join("data.yaml") } else { path.to_owned() };
        let bad = |cause: String| Error::BadDataset { path: path.clone(), cause: printable(cause) };
        let text = read_text(path).map_err(Error::reading(path))?;
        let description: Description =
            serde_norway::from_str(&text).map_err(|cause| bad(cause.to_string()))?;
        let classes = description.classes().map_err(bad)?;
        check_classes(&classes)?;

        let root = path.with_file_name("").join(description.path.unwrap_or_default());
        let [train, val] = [description.train, description.val].map(|places| {
            let places = match places {
                None => return Ok(Vec::new()),
                Some(Places::One(place)) => vec![place],
                Some(Places::Many(places)) => places,
            };
            let mut images = Vec::new();
            for place in &places {
                for path in image_files(&root.join(place))? {
                    let labels = read_labels(&label_file(&path), classes.len())?;
                    images.push(LabelledImage { path, labels });
                }
            }
            if images.iter().all(|image| image.labels.is_empty()) {
                return Err(bad(format!("no labelled image was found in {places:?}")));
            }
            Ok(images)
        });
        Ok(Self { train: train?, val: val?, classes })
    }
}

impl Description {
    fn classes(&self) -> Result<Vec<Class>, String> {
        let names: Vec<&String> = match &self.names {
            Names::List(names) => names.iter().collect(),
            Names::Numbered(names) if names.keys().copied().eq(0..names.len()) => {
                names.values().collect()
            }
            Names::Numbered(_) => return Err("the names' numbers must count up from 0".into()),
        };
        if let Some(count) = self.nc.filter(|&count| count != names.len()) {
            return Err(format!("nc is {count}, but there are {} names", names.len()));
        }
        let mut listed = self.payloads.keys().chain(self.not_drones.iter().flatten());
        if let Some(stranger) = listed.find(|name| !names.contains(name)) {
            return Err(format!("{stranger:?} is not among the names"));
        }
        let is_other = |name: &String| match &self.not_drones {
            Some(others) => others.contains(name),
            None => ["bird", "airplane", "helicopter"].contains(&name.to_lowercase().as_str()),
        };
        let role = |name| match self.payloads.get(name) {
            Some(&level) => Role::Payload { level },
            None if is_other(name) => Role::OtherObject,
            None => Role::Drone,
        };
        Ok(names.into_iter().map(|name| Class { name: name.clone(), role: role(name) }).collect())
    }
}

impl LabelledImage {
    /// The picture, and its labels in pixels.
    ///
    /// # Errors
    /// Those of [`Picture::open`].
    pub fn load(&self) -> Result<(Picture, Vec<Label>), Error> {
        let picture = Picture::open(&self.path)?;
        let labels = self.labels_in(picture.size());
        Ok((picture, labels))
    }

    pub(crate) fn labels_in(&self, size: [usize; 2]) -> Vec<Label> {
        let in_pixels = |share: [f64; 2]| [0, 1].map(|axis| share[axis] * size[axis] as f64);
        let label = |&Label { class, bounds }| Label {
            class,
            bounds: PixelBox { min: in_pixels(bounds.min), max: in_pixels(bounds.max) },
        };
        self.labels.iter().map(label).collect()
    }
}

impl Label {
    pub(crate) fn check(&self, classes: usize) -> Result<(), cphy_core::Error> {
        let (class, is_known) = (self.class as f64, self.class < classes);
        cphy_core::Error::check("a label's class", class, is_known, "the number of a class")?;
        for axis in 0..2 {
            let side = self.bounds.max[axis] - self.bounds.min[axis];
            cphy_core::Error::check_positive("a label's width or height", side)?;
        }
        Ok(())
    }
}

/// The images under a folder, by name, or those that a text file lists.
fn image_files(place: &Path) -> Result<Vec<PathBuf>, Error> {
    if place.is_file() {
        let list = read_text(place).map_err(Error::reading(place))?;
        let lines = list.lines().map(str::trim).filter(|line| !line.is_empty());
        return Ok(lines.map(|line| place.with_file_name("").join(line)).collect());
    }
    let walk = WalkDir::new(place).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in
        walk.filter_entry(|it| it.depth() == 0 || it.file_name().as_encoded_bytes()[0] != b'.')
    {
        let entry = entry.map_err(|cause| Error::reading(place)(cause.into()))?;
        if entry.file_type().is_file() && ImageFormat::from_path(entry.path()).is_ok() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

fn read_text(path: &Path) -> io::Result<String> {
    let bytes = cphy_core::read_within(path, TEXT_LIMIT_MIB)?;
    io::read_to_string(
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&bytes[..]),
    )
}

fn label_file(image: &Path) -> PathBuf {
    let mut parts: Vec<&OsStr> = image.iter().collect();
    if let Some(part) = parts.iter_mut().rfind(|part| **part == "images") {
        *part = OsStr::new("labels");
    }
    PathBuf::from_iter(parts).with_extension("txt")
}

fn read_labels(path: &Path, classes: usize) -> Result<Vec<Label>, Error> {
    let text = match read_text(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.map_err(Error::reading(path))?,
    };
    let lines = (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty());
    let label = |(line, text)| {
        parse_label(text, classes).map_err(|cause| Error::BadLabel {
            path: path.to_owned(),
            line,
            cause,
        })
    };
    lines.map(label).collect()
}

fn parse_label(line: &str, classes: usize) -> Result<Label, String> {
    let number = |word: &str| word.parse().map_err(|_| format!("{word:?} is not a number"));
    let numbers: Vec<f64> = line.split_whitespace().map(number).collect::<Result<_, _>>()?;
    let [class, x, y, width, height] = numbers[..] else {
        return Err(format!(
            "expected class, x, y, width and height, found {} values",
            numbers.len()
        ));
    };
    if class.fract() != 0.0 || !(0.0..classes as f64).contains(&class) {
        return Err(format!("class {class} is not one of 0 to {}", classes - 1));
    }
    // Tools round their shares, so a little beyond 1 is let through.
    if let Some(value) = numbers[1..].iter().find(|value| !(0.0..=1.01).contains(*value)) {
        return Err(format!("{value} is not a share of the image, from 0 to 1"));
    }
    let bounds =
        PixelBox::around([x, y], [width, height]).intersection(&[0.0, 0.0, 1.0, 1.0].into());
    if bounds.area() == 0.0 {
        return Err("the box is empty".to_owned());
    }
    Ok(Label { class: class as usize, bounds })
}
