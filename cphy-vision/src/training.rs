//! Fitting a detector to labelled images.

mod anchors;
mod canvas;
mod clutter;
mod corpus;
mod crop;
mod lighting;
mod loss;
mod settings;
mod sprite;
mod structures;

use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};

use cphy_nn::burn::module::Module;
use cphy_nn::burn::tensor::{Device, Tensor};
use cphy_nn::{ConvNet, Examples, Images, Init, Observer, Pass, Progress, StopReason};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;

use self::corpus::Corpus;
use self::loss::Targets;
pub use self::settings::{AugmentationSettings, FitSettings};
use crate::classes::check_classes;
use crate::detector::Description;
use crate::{Dataset, Detector, Error};

type Random = Xoshiro256PlusPlus;

/// About how many fixed crops measure the validation loss, and the normalisation's statistics.
const FIXED_CROPS: usize = 1024;

/// A trained detector and how it came about.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fitted {
    /// The weights with the lowest validation loss.
    pub detector: Detector,
    /// Every epoch, including those before a resumed checkpoint.
    pub history: Vec<Progress>,
    /// Why it ended.
    pub stop_reason: StopReason,
}

impl Detector {
    /// Trains a detector on the `train` images of `dataset`.
    ///
    /// On the CPU, the same inputs give the same weights on the same processor, on any number of
    /// threads, whether or not the run was resumed from its
    /// [checkpoint](crate::TrainSettings::checkpoint).
    ///
    /// # Errors
    /// [`Error::Invalid`] for a bad setting or no labels, those of
    /// [`Picture::open`](crate::Picture::open), [`Error::NoHardware`], and [`Error::Network`] if the
    /// loss diverges or the checkpoint fails.
    pub fn fit(
        dataset: &Dataset,
        settings: &FitSettings,
        observer: Observer,
    ) -> Result<Fitted, Error> {
        Self::fit_from(None, dataset, settings, observer)
    }

    /// Like [`fit`](Self::fit), but starts from this detector's architecture and weights. If the
    /// classes differ, the heads and anchors start afresh.
    ///
    /// # Errors
    /// As `fit`.
    pub fn fine_tune(
        &self,
        dataset: &Dataset,
        settings: &FitSettings,
        observer: Observer,
    ) -> Result<Fitted, Error> {
        Self::fit_from(Some(self), dataset, settings, observer)
    }

    fn fit_from(
        start: Option<&Self>,
        dataset: &Dataset,
        settings: &FitSettings,
        observer: Observer,
    ) -> Result<Fitted, Error> {
        let architecture = start.map_or(&settings.architecture, Self::architecture).clone();
        let classes = dataset.classes.clone();
        check_classes(&classes)?;
        let graph = architecture.graph(classes.len())?;
        settings.check(if start.is_some() {
            graph.layers() - architecture.strides().len()
        } else {
            0
        })?;
        let device = settings.hardware.device()?;

        let (letterbox_px, evens) = (architecture.letterbox_px, settings.even_margins);
        let load = |images| Corpus::load(images, &classes, letterbox_px, evens).map(Arc::new);
        let train = load(&dataset.train)?;
        let uses_val = settings.select_on_val && !dataset.val.is_empty();
        let val = if uses_val { load(&dataset.val)? } else { Arc::clone(&train) };
        let same_classes = start.filter(|start| start.classes() == classes);
        let anchors_px = match same_classes {
            Some(start) => start.description.anchors_px.clone(),
            None => anchors::fit(train.box_sizes(), architecture.strides().len()),
        };
        let description = Description { classes, architecture, anchors_px };

        let mut network = ConvNet::new(graph, &mut Init::new(settings.training.seed, &device));
        if let Some(start) = start {
            network = network.starting_from(&start.network, same_classes.is_some());
        }
        let crops = |corpus: &Arc<Corpus>, count: usize| Crops {
            maker: Arc::new(Maker {
                corpus: Arc::clone(corpus),
                description: description.clone(),
                settings: settings.clone(),
            }),
            count: count.next_multiple_of(settings.training.batch_size),
            coming: Mutex::default(),
            fixed: OnceLock::new(),
        };
        let count = dataset.train.len() * settings.crops_per_image;
        let trained = cphy_nn::train(
            network.frozen(settings.frozen_layers),
            &crops(&train, count),
            &crops(&val, count.div_ceil(4).min(FIXED_CROPS)),
            &settings.training,
            &mut |progress| {
                let has_failed = train.has_failed() || val.has_failed();
                if has_failed { ControlFlow::Break(()) } else { observer(progress) }
            },
        )?;
        train.take_failure().and(val.take_failure())?;
        let detector = Self::new(description, trained.model.frozen(0).to_device(&Device::flex()));
        Ok(Fitted { detector, history: trained.history, stop_reason: trained.stop_reason })
    }
}

struct Batch {
    rgb: Vec<u8>,
    targets: Targets,
}

struct Maker {
    corpus: Arc<Corpus>,
    description: Description,
    settings: FitSettings,
}

impl Maker {
    /// Each crop follows from the seed, the epoch and its index alone.
    fn batch(&self, epoch: usize, indices: &[usize]) -> Batch {
        let FitSettings { crop_px, augmentation, training, .. } = &self.settings;
        let crop = |&index: &usize| {
            let seed = training.seed.rotate_left(48) ^ (epoch as u64) << 32 ^ index as u64;
            crop::make(
                &self.corpus,
                index,
                *crop_px,
                augmentation,
                &mut Random::seed_from_u64(seed),
            )
        };
        let (rgb, labels): (Vec<_>, Vec<_>) = indices.par_iter().map(crop).unzip();
        Batch { rgb: rgb.concat(), targets: Targets::assign(&labels, *crop_px, &self.description) }
    }

    fn images<'a>(&self, batch: &'a Batch) -> Images<'a> {
        Images { bytes: &batch.rgb, size: [self.settings.crop_px; 2] }
    }
}

/// An endless supply of augmented crops, `count` to an epoch.
struct Crops {
    maker: Arc<Maker>,
    count: usize,
    /// This epoch's batches, made while the network works on earlier ones.
    coming: Mutex<Option<Receiver<Batch>>>,
    /// The same batches in every epoch.
    fixed: OnceLock<Vec<Batch>>,
}

impl Crops {
    fn fixed(&self, count: usize) -> &[Batch] {
        self.fixed.get_or_init(|| {
            let size = self.maker.settings.training.batch_size;
            let (count, images) = (count.next_multiple_of(size), self.maker.corpus.len());
            // Neighbouring images are often frames of one clip, so each batch takes from all over.
            let indices: Vec<_> = (0..count).map(|index| index * (7919 + images)).collect();
            indices.chunks(size).map(|indices| self.maker.batch(0, indices)).collect()
        })
    }
}

impl Examples<ConvNet> for Crops {
    fn count(&self) -> usize {
        self.count
    }

    fn start_epoch(&self, epoch: usize, order: &[usize]) {
        let (sender, receiver) = sync_channel(2);
        let (maker, order) = (Arc::clone(&self.maker), order.to_vec());
        std::thread::spawn(move || {
            let mut batches = order.chunks(maker.settings.training.batch_size);
            // Sending fails once the training has ended, which ends this thread too.
            batches.try_for_each(|indices| sender.send(maker.batch(epoch, indices)).ok())
        });
        *self.coming.lock().expect("no holder panics") = Some(receiver);
    }

    fn loss(&self, network: &ConvNet, indices: &[usize], pass: &mut Pass) -> Tensor<1> {
        let coming = self.coming.lock().expect("no holder panics");
        let fresh = coming.as_ref().map(|coming| coming.recv().expect("each batch is sent"));
        let batch =
            fresh.as_ref().unwrap_or_else(|| &self.fixed(self.count)[indices[0] / indices.len()]);
        batch.targets.loss(network.forward(self.maker.images(batch), pass), pass)
    }

    fn settle(&self, network: ConvNet) -> ConvNet {
        let batches = self.fixed(self.count.div_ceil(4).min(FIXED_CROPS));
        network.calibrated(batches.iter().map(|batch| self.maker.images(batch)))
    }
}
