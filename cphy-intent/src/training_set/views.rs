//! One flight, seen once.

use cphy_core::{Enu, History, Sample, Trajectory};

use super::{DataSettings, Example};
use crate::airspace::FARTHEST_S;
use crate::missions::turned;
use crate::random::Random;
use crate::{Error, Mission};

/// The flights of one class on one side of the split.
pub(super) struct Pool<'a> {
    pub groups: Vec<Vec<&'a Trajectory>>,
    pub missions: Vec<Mission>,
}

impl Pool<'_> {
    pub fn new(class: &str) -> Self {
        let missions = Mission::KNOWN.into_iter().chain(Mission::UNRELATED);
        Self {
            groups: Vec::new(),
            missions: missions.filter(|mission| mission.name() == class).collect(),
        }
    }
}

pub(super) struct View<'a> {
    pub class: usize,
    pub settings: &'a DataSettings,
    pub random: Random,
}

impl View<'_> {
    pub fn examples(self, pool: &Pool) -> Result<Vec<Example>, Error> {
        let Self { class, settings, mut random } = self;
        let is_simulated = pool.groups.is_empty()
            || !pool.missions.is_empty() && random.chance(settings.simulated_share);
        let mut flight = if is_simulated {
            random.pick(&pool.missions).fly(random.seed()).trajectory
        } else {
            let group = &pool.groups[random.count(0, pool.groups.len() - 1)];
            let flight = random.pick(group);
            if random.chance(settings.varied_share) {
                varied(flight, &mut random)?
            } else {
                flight.clone()
            }
        };
        if settings.random_headings {
            flight = turned(&flight, random.angle())?;
        }
        let flight = random.pick(&settings.sensors).observe(&flight, random.seed())?;

        // The chance depends on the age alone. If it fell with the flight's length, a young track
        // would seem unlikely to be a long survey.
        let wanted = |second: u64| random.chance(12.0 / (second as f64 + 70.0));
        let examples = History::replay(&flight, wanted).filter_map(|history| {
            let features = settings.inputs.read(&history)?;
            let now_s = history.start_s() + history.age_s();
            let offset =
                |second| Some(flight.position_at(now_s + second as f64)? - features.frame.origin);
            let later = (1..=FARTHEST_S).map(offset);
            let future = [Some(Enu::zeros())].into_iter().chain(later).collect::<Option<_>>();
            Some(Example { future: future.unwrap_or_default(), features, class, is_simulated })
        });
        Ok(examples.collect())
    }
}

/// `flight` at another size and pace, perhaps mirrored, and perhaps without its beginning.
fn varied(flight: &Trajectory, random: &mut Random) -> Result<Trajectory, Error> {
    let (size, slowness) = (random.scale(0.7, 1.45), random.scale(0.8, 1.25));
    let stretch = Enu::new(size, size * random.sign(), random.scale(0.6, 1.6));
    let skipped = if random.chance(0.3) { random.count(0, flight.samples().len() / 3) } else { 0 };
    let first = flight.first();
    let samples = flight.samples()[skipped..].iter().map(|sample| {
        let offset = (sample.position - first.position).component_mul(&stretch);
        Sample::new((sample.time_s - first.time_s) * slowness, first.position + offset)
    });
    Ok(Trajectory::new(samples.collect())?.with_max_gap(flight.max_gap_s() * slowness)?)
}
