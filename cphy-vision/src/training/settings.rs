use cphy_core::Error;
use cphy_nn::{Optimiser, TrainSettings};
use serde::{Deserialize, Serialize};

use crate::architecture::check_side;
use crate::{Architecture, Hardware};

/// How a [`Detector`](crate::Detector) is trained.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FitSettings {
    /// The network, unless an existing one is fine-tuned. Default the small one.
    pub architecture: Architecture,
    /// How the crops are varied.
    pub augmentation: AugmentationSettings,
    /// Default 100 epochs of AdamW in batches of 16, with a rate of 0.003 after 3 epochs of warm-up,
    /// a weight decay of 0.05 and no early stop.
    pub training: TrainSettings,
    /// The side of the crops that the network learns from: a multiple of 32, from 64. Default 256.
    pub crop_px: usize,
    /// How many crops start from each image in an epoch. Default 1.
    pub crops_per_image: usize,
    /// For boxes drawn loosely, by a margin that varies. Each object on a plain sky is measured, and
    /// learnt with the labels' median margin around it, so that no clip's own margin is learnt by
    /// heart. Default false.
    pub even_margins: bool,
    /// In fine-tuning, this many of the first convolutions stay as they are, such as
    /// [`Architecture::backbone_layers`]. Default 0.
    pub frozen_layers: usize,
    /// Whether the loss on the `val` images picks the epoch to keep. Otherwise the loss on fixed
    /// crops of `train` does, and `val` stays fit for reporting. Default true.
    pub select_on_val: bool,
    /// Default the CPU.
    pub hardware: Hardware,
}

/// How training crops are varied. A chance or share is from 0 to 1, and zero turns a change off.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AugmentationSettings {
    /// The largest turn of the hue, as a share of the circle. Default 0.03.
    pub hue: f64,
    /// The largest share by which saturation changes. Default 0.7.
    pub saturation: f64,
    /// The largest share by which brightness changes. Default 0.4.
    pub value: f64,
    /// The largest shift of an object from the middle, as a share of the crop. Default 0.5.
    pub translate: f64,
    /// Sizes change by a factor of up to 1 plus this, either way. Default 0.5.
    pub scale: f64,
    /// The largest rotation. Default 12.
    pub rotation_deg: f64,
    /// The largest shear. Default 0.
    pub shear_deg: f64,
    /// The chance of swapping left and right. Default 0.5.
    pub flip_horizontal: f64,
    /// The chance of swapping top and bottom. Default 0.
    pub flip_vertical: f64,
    /// The chance that a crop joins views of four images. Default 0.3.
    pub mosaic: f64,
    /// The chance that a view is of any part of its image, most often a target-free one, and not of
    /// an object. Default 0.5.
    pub background: f64,
    /// The most objects that are cut from plain skies in other images and pasted in. Default 6.
    pub pasted: usize,
    /// The chance of drawn clouds, skylines, buildings, masts, wires and litter, and of decoys: pasted
    /// objects that stand on poles and have no label. Default 0.5.
    pub clutter: f64,
    /// The chance of haze. Default 0.2.
    pub haze: f64,
    /// The chance of dusk, with its noise. Default 0.15.
    pub dusk: f64,
    /// The chance of blurring or sharpening. Default 0.4.
    pub blur: f64,
}

impl Default for FitSettings {
    fn default() -> Self {
        Self {
            architecture: Architecture::default(),
            augmentation: AugmentationSettings::default(),
            training: TrainSettings {
                epochs: 100,
                patience: usize::MAX,
                batch_size: 16,
                learning_rate: 3e-3,
                warmup_epochs: 3.0,
                weight_decay: 0.05,
                ..TrainSettings::default()
            },
            crop_px: 256,
            crops_per_image: 1,
            even_margins: false,
            frozen_layers: 0,
            select_on_val: true,
            hardware: Hardware::Cpu,
        }
    }
}

impl Default for AugmentationSettings {
    fn default() -> Self {
        Self {
            hue: 0.03,
            translate: 0.5,
            rotation_deg: 12.0,
            flip_vertical: 0.0,
            mosaic: 0.3,
            background: 0.5,
            pasted: 6,
            clutter: 0.5,
            haze: 0.2,
            dusk: 0.15,
            blur: 0.4,
            ..Self::paper()
        }
    }
}

impl FitSettings {
    /// The paper's network, augmentations and Table 2.
    pub fn paper() -> Self {
        let default = Self::default();
        let training = TrainSettings {
            optimiser: Optimiser::Sgd { momentum: 0.937, first_momentum: 0.8 },
            learning_rate: 0.01,
            weight_decay: 5e-4,
            ..default.training.clone()
        };
        let (architecture, augmentation) = (Architecture::paper(), AugmentationSettings::paper());
        Self { architecture, augmentation, training, crop_px: 416, ..default }
    }

    pub(super) fn check(&self, trained_layers: usize) -> Result<(), Error> {
        self.training.check()?;
        check_side("crop_px", self.crop_px, 64)?;
        let batch_size = self.training.batch_size;
        let fits = batch_size.saturating_mul(self.crop_px.pow(2)) <= 1 << 26;
        Error::check("batch_size", batch_size as f64, fits, "at most 2^26 pixels of crops")?;
        let (crops, frozen) = (self.crops_per_image, self.frozen_layers);
        Error::check("crops_per_image", crops as f64, (1..=1000).contains(&crops), "1 to 1000")?;
        let expected = "at most the hidden layers of a detector that is fine-tuned";
        Error::check("frozen_layers", frozen as f64, frozen <= trained_layers, expected)?;
        self.augmentation.check()
    }
}

impl AugmentationSettings {
    /// The paper's augmentations (section 3.5), and no others.
    pub fn paper() -> Self {
        Self {
            hue: 0.015,
            saturation: 0.7,
            value: 0.4,
            translate: 0.1,
            scale: 0.5,
            rotation_deg: 0.0,
            shear_deg: 0.0,
            flip_horizontal: 0.5,
            flip_vertical: 0.5,
            mosaic: 0.0,
            background: 0.0,
            pasted: 0,
            clutter: 0.0,
            haze: 0.0,
            dusk: 0.0,
            blur: 0.0,
        }
    }

    fn check(&self) -> Result<(), Error> {
        let shares = [
            ("hue", self.hue),
            ("saturation", self.saturation),
            ("value", self.value),
            ("translate", self.translate),
            ("scale", self.scale),
            ("flip_horizontal", self.flip_horizontal),
            ("flip_vertical", self.flip_vertical),
            ("mosaic", self.mosaic),
            ("background", self.background),
            ("clutter", self.clutter),
            ("haze", self.haze),
            ("dusk", self.dusk),
            ("blur", self.blur),
        ];
        for (name, value) in shares {
            cphy_core::Error::check_share(name, value)?;
        }
        for (name, angle) in [("rotation_deg", self.rotation_deg), ("shear_deg", self.shear_deg)] {
            Error::check(name, angle, (0.0..=45.0).contains(&angle), "from 0 to 45")?;
        }
        Error::check("pasted", self.pasted as f64, self.pasted <= 100, "at most 100").map(drop)
    }
}
