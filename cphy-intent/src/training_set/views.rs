//! One flight, seen once.

use cphy_core::{Enu, History, Sample, Trajectory};
use rand::seq::IndexedRandom;

use super::{Example, TrainingSetSettings};
use crate::airspace::FARTHEST_S;
use crate::missions::turned;
use crate::random::Random;
use crate::{Error, Inputs, Mission};

const LONGEST_TELLING_WAIT_S: f64 = 20.0;

/// The flights of one class on one side of the split.
pub(super) struct Pool<'a> {
    pub groups: Vec<Vec<&'a Trajectory>>,
    pub missions: Vec<Mission>,
}

impl<'a> Pool<'a> {
    pub fn new(class: &str) -> Self {
        let missions = Mission::KNOWN.into_iter().chain(Mission::UNRELATED);
        Self {
            groups: Vec::new(),
            missions: missions.filter(|mission| mission.name() == class).collect(),
        }
    }

    /// For whole tracks every group is as likely as any other, and for windows every second.
    fn pick(&self, inputs: Inputs, random: &mut Random) -> &'a Trajectory {
        if inputs == Inputs::WholeTrack {
            let group = &self.groups[random.count(0, self.groups.len() - 1)];
            return random.pick(group);
        }
        let flights = self.groups.concat();
        let chosen = flights.choose_weighted(&mut random.0, |flight| flight.duration_s());
        chosen.expect("a pool's flights last some seconds")
    }
}

pub(super) struct View<'a> {
    pub class: usize,
    pub settings: &'a TrainingSetSettings,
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
            let flight = pool.pick(settings.inputs, &mut random);
            if random.chance(settings.varied_share) {
                varied(flight, &mut random)?
            } else {
                flight.clone()
            }
        };
        // A long wait on the ground looks just like a hover, and says nothing of the mission.
        let is_mission = is_simulated && !pool.groups.is_empty();
        let silent_s = LONGEST_TELLING_WAIT_S..if is_mission { departure_s(&flight) } else { 0.0 };
        if settings.random_headings {
            flight = turned(&flight, random.angle())?;
        }
        let flight = random.pick(&settings.sensors).observe(&flight, random.seed())?;

        let wanted = |second: u64| {
            !silent_s.contains(&(second as f64))
                && random.chance(match settings.inputs {
                    // If this fell with the flight's length, a young track would seem unlikely to be
                    // a long survey.
                    Inputs::WholeTrack => 12.0 / (second as f64 + 70.0),
                    Inputs::Window { .. } => (24.0 / flight.duration_s()).min(1.0),
                })
        };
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

/// When `flight` is first 5 m from its start.
fn departure_s(flight: &Trajectory) -> f64 {
    let start = flight.first().position;
    let away = flight.samples().iter().find(|sample| (sample.position - start).norm() > 5.0);
    away.map_or(0.0, |sample| sample.time_s)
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
