use std::borrow::Cow;
use std::iter::successors;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::Random;
use super::canvas::grown;
use super::sprite::Sprite;
use crate::{Class, Error, Label, LabelledImage, Picture};

/// Decoded pictures are kept up to this many bytes. The rest are read again when needed.
const KEPT_BYTES: u64 = 4 << 30;

/// The images that crops are made from, and the objects cut out of them.
pub(super) struct Corpus {
    sources: Vec<Source>,
    /// For each class that has any.
    sprites: Vec<Vec<Sprite>>,
    /// What the labels lack of their width and height, if margins are evened.
    pub margin_px: [f64; 2],
    letterbox_px: Option<usize>,
    /// The first image that could not be read again.
    failure: Mutex<Option<Error>>,
}

struct Source {
    image: LabelledImage,
    labels: Vec<Label>,
    kept: Option<Picture>,
}

impl Corpus {
    pub fn load(
        images: &[LabelledImage],
        classes: &[Class],
        letterbox_px: Option<usize>,
        evens_margins: bool,
    ) -> Result<Self, Error> {
        let mut labels = images.iter().flat_map(|image| &image.labels).peekable();
        labels.peek().ok_or(cphy_core::Error::Empty { what: "labelled images to train on" })?;
        labels.try_for_each(|label| label.check(classes.len()))?;

        let decoded_kib = AtomicUsize::new(0);
        let load = |image: &LabelledImage| {
            let picture = open(image, letterbox_px)?;
            let labels = image.labels_in(picture.size());
            // A drone's payload may hang outside its box, and would be left behind.
            let has_payload = labels.iter().any(|label| classes[label.class].is_payload());
            let cut = |label| (!has_payload).then(|| Sprite::cut(&picture, label, &labels))?;
            let sprites: Vec<_> = labels.iter().map(cut).collect();
            let before = decoded_kib.fetch_add(picture.0.len().div_ceil(1024), Ordering::Relaxed);
            let kept = ((before as u64) < KEPT_BYTES / 1024).then_some(picture);
            Ok((Source { image: image.clone(), labels, kept }, sprites))
        };
        let (mut sources, mut cut): (Vec<_>, Vec<_>) =
            images.par_iter().map(load).collect::<Result<_, Error>>()?;
        let margin_px = if evens_margins { tighten(&mut sources, &mut cut) } else { [0.0; 2] };
        let mut sprites: Vec<Vec<Sprite>> = classes.iter().map(|_| Vec::new()).collect();
        for sprite in cut.into_iter().flatten().flatten() {
            sprites[sprite.label.class].extend(successors(Some(sprite), Sprite::twice_as_far));
        }
        sprites.retain(|class| !class.is_empty());
        Ok(Self { sources, sprites, margin_px, letterbox_px, failure: Mutex::default() })
    }

    pub fn len(&self) -> usize {
        self.sources.len()
    }

    pub fn box_sizes(&self) -> impl Iterator<Item = [f64; 2]> {
        let labels = self.sources.iter().flat_map(|source| &source.labels);
        labels.map(|label| grown(&label.bounds, self.margin_px).size())
    }

    /// The image at `index`, counting round, or `None` after noting a failure.
    pub fn image(&self, index: usize) -> Option<(Cow<'_, Picture>, &[Label])> {
        let Source { image, labels, kept } = &self.sources[index % self.len()];
        if let Some(picture) = kept {
            return Some((Cow::Borrowed(picture), labels));
        }
        let opened = open(image, self.letterbox_px).map_err(|error| {
            self.failure().get_or_insert(error);
        });
        Some((Cow::Owned(opened.ok()?), labels))
    }

    /// An object to paste. Rare classes come up more often than their share.
    pub fn sprite(&self, random: &mut Random) -> Option<&Sprite> {
        let class =
            self.sprites.choose_weighted(random, |class| (class.len() as f64).sqrt()).ok()?;
        Some(&class[random.random_range(0..class.len())])
    }

    pub fn has_failed(&self) -> bool {
        self.failure().is_some()
    }

    pub fn take_failure(&self) -> Result<(), Error> {
        self.failure().take().map_or(Ok(()), Err)
    }

    fn failure(&self) -> MutexGuard<'_, Option<Error>> {
        self.failure.lock().expect("no holder panics")
    }
}

/// Shrinks each label to its object, and gives the median of what was taken off. Where no sprite
/// shows the object's extent, that median is taken off.
fn tighten(sources: &mut [Source], cut: &mut [Vec<Option<Sprite>>]) -> [f64; 2] {
    let margin_px = [0, 1].map(|axis| {
        let sprites = cut.iter().flatten().flatten();
        let margin =
            |sprite: &Sprite| sprite.label.bounds.size()[axis] - sprite.extent.size()[axis];
        let mut margins: Vec<f64> = sprites.map(margin).collect();
        margins.sort_by(f64::total_cmp);
        margins.get(margins.len() / 2).map_or(0.0, |median| median.max(0.0))
    });
    let labels = sources.iter_mut().flat_map(|source| &mut source.labels);
    for (Label { bounds, .. }, sprite) in labels.zip(cut.iter_mut().flatten()) {
        let less = [0, 1].map(|axis| -margin_px[axis].min(0.8 * bounds.size()[axis]));
        *bounds = sprite.as_mut().map_or(grown(bounds, less), Sprite::tighten);
    }
    margin_px
}

fn open(image: &LabelledImage, letterbox_px: Option<usize>) -> Result<Picture, Error> {
    let picture = Picture::open(&image.path)?;
    Ok(letterbox_px.map(|side_px| Picture::fitted(picture.frame(), side_px)).unwrap_or(picture))
}

#[cfg(test)]
mod tests {
    use cphy_core::PixelBox;
    use image::{Rgb, RgbImage};

    use super::*;
    use crate::Role;

    #[test]
    fn even_margins_give_each_object_the_median_margin() {
        let folder = tempfile::tempdir().unwrap();
        let image = |(half_px, margin_px): (u32, u32)| {
            let is_object = |at: u32| (50 - half_px..50 + half_px).contains(&at);
            let shade = |x, y| Rgb([if is_object(x) && is_object(y) { 20 } else { 180 }; 3]);
            let path = folder.path().join(format!("{half_px}.png"));
            Picture(RgbImage::from_fn(100, 100, shade)).save(&path).unwrap();
            let bounds =
                PixelBox::around([0.5; 2], [f64::from(2 * half_px + margin_px) / 100.0; 2]);
            LabelledImage { path, labels: vec![Label { class: 0, bounds }] }
        };
        let images = [(2, 30), (3, 10), (5, 14)].map(image);
        let classes = [Class { name: "drone".into(), role: Role::Drone }];
        let widths = |evens_margins| {
            let corpus = Corpus::load(&images, &classes, None, evens_margins).unwrap();
            corpus.box_sizes().map(|size| size[0].round()).collect::<Vec<_>>()
        };
        assert_eq!(widths(false), [34.0, 16.0, 24.0]);
        assert_eq!(widths(true), [18.0, 20.0, 24.0]);
    }
}
