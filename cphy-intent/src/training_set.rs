//! Labelled flights, split and cut into examples.

mod views;

use std::collections::BTreeMap;
use std::sync::Arc;

use cphy_core::{Enu, Intent, Trajectory};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::views::{Pool, View};
use crate::analysis::check_duration;
use crate::preprocessing::{Preprocessing, check_class_count};
use crate::random::Random;
use crate::{Error, Features, Inputs, Mission, SensorPreset};

/// With fewer, a class of very short flights might give no example.
const FEWEST_VIEWS: usize = 20;

/// A flight whose class is known.
#[derive(Debug, Clone)]
pub struct LabelledFlight {
    /// What to call it in a report.
    pub name: String,
    /// Where it flew.
    pub trajectory: Trajectory,
    /// What it was doing.
    pub class: String,
    /// Shared by flights so alike that they must stay on one side of a split.
    pub group: String,
    /// Its site or recording campaign.
    pub source: String,
}

/// How flights become examples.
///
/// Each flight is seen many times. A *view* is one flight through one sensor, and gives an example
/// at some of its seconds. Every class gets equally many views, so the classes start out equally
/// likely.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingSetSettings {
    /// What the models read. Default: the whole track.
    pub inputs: Inputs,
    /// Views of each class to train on; each gives about 20 examples. At most 100,000. Default 600.
    pub views_per_class: usize,
    /// The share of those that are simulated, for a class named after a [`Mission`].
    /// Default 0.
    pub simulated_share: f64,
    /// Simulated behaviours that belong to no class. Together they get as many views as a class,
    /// and teach [`NoveltyScore::Contrast`](crate::NoveltyScore::Contrast). Default: all of
    /// [`Mission::UNRELATED`], less any that a class is named after.
    pub unrelated: Vec<Mission>,
    /// Each view is through one of these, picked at random. Default: as recorded and GPS, each
    /// twice as often as either radar.
    pub sensors: Vec<SensorPreset>,
    /// Whether each view is turned to a random heading. Default true.
    pub random_headings: bool,
    /// The share of a real flight's views that are also resized, sped up or slowed, mirrored, or
    /// picked up part-way. Default 0.4.
    pub varied_share: f64,
    /// The share of each class's groups, and at least one, held out for early stopping and
    /// calibration. Default 0.15.
    pub validation_share: f64,
    /// Fixes the split and the views. Default 0.
    pub seed: u64,
}

impl Default for TrainingSetSettings {
    fn default() -> Self {
        use SensorPreset::*;
        Self {
            inputs: Inputs::default(),
            views_per_class: 600,
            simulated_share: 0.0,
            unrelated: Mission::UNRELATED.into(),
            sensors: vec![AsRecorded, AsRecorded, Gps, Gps, PaperRadar, CoarseRadar],
            random_headings: true,
            varied_share: 0.4,
            validation_share: 0.15,
            seed: 0,
        }
    }
}

impl TrainingSetSettings {
    fn check(&self) -> Result<(), cphy_core::Error> {
        use cphy_core::Error;
        self.inputs.check()?;
        let views = self.views_per_class;
        Error::check(
            "views_per_class",
            views as f64,
            (1..=100_000).contains(&views),
            "from 1 to 100,000",
        )?;
        for (name, share) in [
            ("simulated_share", self.simulated_share),
            ("varied_share", self.varied_share),
            ("validation_share", self.validation_share),
        ] {
            Error::check_share(name, share)?;
        }
        self.sensors.first().map(drop).ok_or(Error::Empty { what: "sensors" })
    }
}

/// One moment of one view of a flight.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Example {
    /// What the track showed until then.
    pub features: Features,
    /// The index of its class; one past the last for an unrelated behaviour.
    pub class: usize,
    /// Its positions 0 to 30 s later, one a second, as metres east, north and up from the first.
    /// Empty if the flight ended or had a gap in that time.
    pub future: Vec<Enu>,
    /// Whether the flight was simulated.
    pub is_simulated: bool,
}

/// Examples to train on, and examples of other flights to validate on.
#[derive(Debug, Clone)]
pub struct TrainingSet {
    pub(crate) preprocessing: Arc<Preprocessing>,
    training: Vec<Example>,
    validation: Vec<Example>,
}

impl TrainingSet {
    /// Splits `flights` by group and draws the views. Flights too short to read are left out.
    ///
    /// # Errors
    /// [`Error::TooFewClasses`], [`Error::ReservedClass`], [`Error::TooFewFlights`],
    /// [`Error::TooLong`], and [`Error::Invalid`] for a bad setting or more than 64 classes.
    pub fn new(flights: &[LabelledFlight], settings: &TrainingSetSettings) -> Result<Self, Error> {
        settings.check()?;
        let (names, mut pools): (Vec<Arc<str>>, Vec<_>) =
            split(flights, settings)?.into_iter().unzip();
        let is_a_class = |mission: &Mission| names.iter().any(|name| &**name == mission.name());
        let unrelated: Vec<Mission> =
            settings.unrelated.iter().copied().filter(|mission| !is_a_class(mission)).collect();
        if !unrelated.is_empty() {
            pools.push([(); 2].map(|()| Pool { groups: Vec::new(), missions: unrelated.clone() }));
        }
        let draw = |side: usize, views: usize| {
            let views = (0..views * pools.len()).into_par_iter().map(|index| {
                let class = index % pools.len();
                let random = Random::new(settings.seed, (2 * index + side) as u64);
                View { class, settings, random }.examples(&pools[class][side])
            });
            views
                .collect::<Result<Vec<_>, Error>>()
                .map(|views| Vec::from_iter(views.into_iter().flatten()))
        };
        let training = draw(0, settings.views_per_class.max(FEWEST_VIEWS))?;
        let validation = draw(1, (settings.views_per_class / 4).max(FEWEST_VIEWS))?;
        let features: Vec<&Features> = training.iter().map(|example| &example.features).collect();
        let preprocessing = Arc::new(Preprocessing::fit(settings.inputs, names, &features));
        Ok(Self { preprocessing, training, validation })
    }

    /// The class names in alphabetical order, which [`Example::class`] indexes.
    pub fn classes(&self) -> &[Arc<str>] {
        &self.preprocessing.classes
    }

    /// What the examples' features are.
    pub fn inputs(&self) -> Inputs {
        self.preprocessing.inputs
    }

    /// The examples to learn from.
    pub fn training(&self) -> &[Example] {
        &self.training
    }

    /// The examples of the held-out groups.
    pub fn validation(&self) -> &[Example] {
        &self.validation
    }
}

/// A class's name, with its flights for training and for validation.
type SplitClass<'a> = (Arc<str>, [Pool<'a>; 2]);

fn split<'a>(
    flights: &'a [LabelledFlight],
    settings: &TrainingSetSettings,
) -> Result<Vec<SplitClass<'a>>, Error> {
    let needed_s = settings.inputs.seconds_needed() - 1;
    let mut classes: BTreeMap<&str, BTreeMap<&str, Vec<&Trajectory>>> = BTreeMap::new();
    for flight in flights {
        let groups = classes.entry(&flight.class).or_default();
        check_duration(&flight.trajectory)?;
        if flight.trajectory.segment_durations_s().any(|found_s| found_s >= needed_s as f64) {
            groups.entry(&flight.group).or_default().push(&flight.trajectory);
        }
    }
    if classes.len() < 2 {
        return Err(Error::TooFewClasses { found: classes.len() });
    }
    check_class_count(classes.len())?;
    if classes.contains_key(Intent::UNKNOWN) {
        return Err(Error::ReservedClass);
    }

    // A group may hold flights of several classes, and goes to the same side in each.
    let mut is_held_out: BTreeMap<&str, bool> = BTreeMap::new();
    let random = &mut Random::new(settings.seed, u64::MAX);
    let pools = classes.into_iter().map(|(class, groups)| {
        let found = groups.len();
        let wanted =
            ((found as f64 * settings.validation_share).round() as usize).min(found / 2).max(1);
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.shuffle(&mut random.0);
        groups.sort_by_key(|(group, _)| !is_held_out.contains_key(group));
        let mut pools = [Pool::new(class), Pool::new(class)];
        for (group, flights) in groups {
            let side = *is_held_out.entry(group).or_insert(pools[1].groups.len() < wanted);
            pools[usize::from(side)].groups.push(flights);
        }
        if pools.iter().any(|pool| pool.groups.is_empty()) {
            return Err(Error::TooFewFlights { class: class.to_owned(), found, needed_s });
        }
        Ok((class.into(), pools))
    });
    pools.collect()
}
