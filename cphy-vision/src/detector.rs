//! A trained detector, from a frame to its detections.

mod candidates;
mod explanation;
mod payloads;
mod tiles;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use cphy_core::{Detection, Frame, ObjectDetector, StageError};
use cphy_nn::burn::module::Module;
use cphy_nn::burn::tensor::Device;
use cphy_nn::{ConvNet, FoldedNet, Images, Init, ModelFile, Pass, Precision, Weights};
use serde::{Deserialize, Serialize};

use crate::architecture::{ANCHORS, check_side};
use crate::classes::check_classes;
use crate::picture::check_size;
use crate::{Architecture, Class, Error, Hardware};

const KIND: &str = "detector";

/// How a [`Detector`] turns its network's output into detections.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DetectSettings {
    /// Detections that score less are dropped. From 0 to 1. Default 0.25.
    pub min_score: f64,
    /// Boxes that overlap by more, as intersection over union, are one object. Default 0.4.
    pub max_overlap: f64,
    /// The most detections in a frame. Default 300.
    pub max_detections: usize,
    /// A larger frame is searched in overlapping tiles of this side, at full resolution. A multiple
    /// of 32, from 384 to 4096. Default 2176, which cuts a 4K frame in two.
    pub tile_px: usize,
    /// Default the CPU.
    pub hardware: Hardware,
    /// On the CPU. Default the fastest, which on some processors moves the built-in detector's
    /// scores by less than 0.03.
    pub precision: Precision,
}

impl Default for DetectSettings {
    fn default() -> Self {
        Self {
            min_score: 0.25,
            max_overlap: 0.4,
            max_detections: 300,
            tile_px: 2176,
            hardware: Hardware::Cpu,
            precision: Precision::Fastest,
        }
    }
}

/// Finds and names the flying objects in a frame. A clone shares the weights.
#[derive(Debug, Clone)]
pub struct Detector {
    pub(crate) description: Description,
    pub(crate) settings: DetectSettings,
    pub(crate) network: ConvNet,
    engine: Engine,
}

#[derive(Debug, Clone)]
enum Engine {
    Cpu(Arc<FoldedNet>),
    Gpu(ConvNet, Device),
}

/// All that a model file holds besides the weights.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Description {
    pub classes: Vec<Class>,
    pub architecture: Architecture,
    /// Width and height, for each head.
    pub anchors_px: Vec<[[f64; 2]; ANCHORS]>,
}

impl Detector {
    /// The built-in detector of drones, birds, airplanes and helicopters. It reports every payload
    /// as not assessed.
    pub fn embedded() -> &'static Self {
        static EMBEDDED: LazyLock<Detector> = LazyLock::new(|| {
            Detector::from_bytes(include_bytes!("../models/detector.safetensors"))
                .expect("the built-in model is sound")
        });
        &EMBEDDED
    }

    /// Reads a file that [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// [`Error::Network`] for a missing, damaged or newer file, and [`Error::Invalid`] or
    /// [`Error::BadClass`] for a description out of range.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(ModelFile::load(KIND, path.as_ref())?)
    }

    /// Like [`load`](Self::load), from the file's bytes.
    ///
    /// # Errors
    /// As `load`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::from_file(ModelFile::from_bytes(KIND, bytes)?)
    }

    /// Writes the classes, architecture, anchors and weights. A failure leaves an earlier file whole.
    ///
    /// # Errors
    /// [`Error::Network`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let file =
            ModelFile { description: &self.description, weights: Weights::of(&self.network) };
        Ok(file.save(KIND, path.as_ref())?)
    }

    /// The same network under other settings.
    ///
    /// # Errors
    /// [`Error::Invalid`] names a setting; [`Error::NoHardware`].
    pub fn with_settings(&self, settings: DetectSettings) -> Result<Self, Error> {
        cphy_core::Error::check_share("min_score", settings.min_score)?;
        cphy_core::Error::check_share("max_overlap", settings.max_overlap)?;
        cphy_core::Error::check_positive("max_detections", settings.max_detections as f64)?;
        check_side("tile_px", settings.tile_px, 2 * tiles::OVERLAP_PX)?;
        let mut detector = self.clone();
        if (settings.hardware, settings.precision)
            != (self.settings.hardware, self.settings.precision)
        {
            let device = settings.hardware.device()?;
            detector.engine = match settings.hardware {
                Hardware::Cpu => {
                    Engine::Cpu(Arc::new(FoldedNet::new(&self.network, settings.precision)))
                }
                _ => Engine::Gpu(self.network.clone().to_device(&device), device),
            };
        }
        Ok(Self { settings, ..detector })
    }

    /// What it tells apart.
    pub fn classes(&self) -> &[Class] {
        &self.description.classes
    }

    /// The shape of its network.
    pub fn architecture(&self) -> &Architecture {
        &self.description.architecture
    }

    /// The objects in `frame`, surest first, with each payload linked to its drone.
    ///
    /// A score is the objectness times the probability of the likeliest class (Eq. 3).
    ///
    /// # Errors
    /// [`Error::ImageTooLarge`].
    pub fn detect(&self, frame: Frame) -> Result<Vec<Detection>, Error> {
        check_size(frame.size(), None)?;
        let (mut found, description) = (Vec::new(), &self.description);
        let letterbox_px = description.architecture.letterbox_px;
        tiles::for_each(frame, letterbox_px, self.settings.tile_px, &mut |tile| {
            let heads = self.heads(tile.images());
            let decoded = candidates::decode(&heads, tile.size[0], description);
            found.extend(decoded.filter_map(|candidate| candidate.moved(|at| tile.claim(at))));
        });
        let mut detections = candidates::merge(found, self.classes(), &self.settings);
        payloads::link(&mut detections, self.classes());
        Ok(detections)
    }

    pub(crate) fn new(description: Description, network: ConvNet) -> Self {
        let settings = DetectSettings::default();
        let engine = Engine::Cpu(Arc::new(FoldedNet::new(&network, settings.precision)));
        Self { description, settings, network, engine }
    }

    fn from_file(
        ModelFile { description, weights }: ModelFile<Description>,
    ) -> Result<Self, Error> {
        let Description { classes, architecture, anchors_px } = &description;
        check_classes(classes)?;
        let heads = architecture.strides().len();
        cphy_core::Error::check_length("sets of anchors", heads, anchors_px.len())?;
        for &side in anchors_px.as_flattened().as_flattened() {
            cphy_core::Error::check_positive("an anchor's side", side)?;
        }
        let graph = architecture.graph(classes.len())?;
        // A small file must not make a large network.
        let (count, is_enough) = (weights.count() as f64, weights.count() >= graph.weights());
        cphy_core::Error::check("weights", count, is_enough, "as many as the architecture has")?;
        let network = weights.apply(ConvNet::new(graph, &mut Init::blank(&Device::flex())))?;
        Ok(Self::new(description, network))
    }

    fn heads(&self, images: Images) -> Vec<Vec<f32>> {
        match &self.engine {
            Engine::Cpu(network) => network.forward(images),
            Engine::Gpu(network, device) => {
                let heads = network.forward(images, &Pass::inference(device));
                heads.into_iter().map(|head| head.into_data().iter().collect()).collect()
            }
        }
    }
}

impl ObjectDetector for Detector {
    fn detect(&self, frame: Frame) -> Result<Vec<Detection>, StageError> {
        Ok(Detector::detect(self, frame)?)
    }
}
