//! How well zone entry is foreseen on real flights that the intent model never saw.
//!
//! Circles of 50 m radius are placed near each flight. At each second outside one, every method
//! answers "will it enter within 30 s?". The model is trained without fold 0 and the scored fold,
//! and kept in `target/models`. The default settings were chosen on fold 1.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;
use clap::Parser;
use cphy_conflict::{AlertLevel, LocalZone, WatchedTrack, ZoneAlerts, ZoneSettings, ZoneWatch};
use cphy_core::scores::Reliability;
use cphy_core::{Airspace, Enu, History, Sample, Trajectory};
use cphy_examples::Folds;
use cphy_intent::{AssessedSecond, IntentModel, IntentSettings, LabelledFlight};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const RADIUS_M: f64 = 50.0;
/// A centre lies within this distance of where the drone is at a random time.
const OFFSET_M: f64 = 150.0;
const ZONES_PER_FLIGHT: usize = 20;
const HORIZON_S: u32 = 30;

#[derive(Parser)]
struct Arguments {
    /// The fold to score: 0 to report, 1 to choose settings.
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=1))]
    fold: u8,
    /// Places the circles.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// `ZoneSettings` as JSON. Give it several times to compare.
    #[arg(long, default_value = "{}")]
    settings: Vec<String>,
}

/// A flight, its zones, and each second of it whose next 30 s are on record.
struct Scene {
    flight: LabelledFlight,
    zones: Vec<LocalZone>,
    seconds: Vec<Second>,
}

struct Second {
    history: History,
    airspace: Airspace,
    /// For each zone, how long until the drone is in it, if that is within the horizon.
    entry_in_s: Vec<Option<f64>>,
}

#[derive(Default)]
struct Tally {
    /// The stated probability and the outcome, for each zone and second outside it.
    answers: Vec<(f64, bool)>,
    alerts: usize,
    false_alerts: usize,
    /// For each entry, how long an alert had stood.
    leads_s: Vec<f64>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let folds = Folds::read()?;
    let model = model(&folds, arguments.fold.into())?;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(arguments.seed);
    let flights = folds.select(|fold, _| fold == usize::from(arguments.fold));
    let scenes = flights.into_iter().map(|flight| Scene::new(flight, &model, &mut random));
    let mut scenes = scenes.collect::<Result<Vec<_>>>()?;
    scenes.retain(|scene| !scene.seconds.is_empty());
    let hours = scenes.iter().map(|scene| scene.seconds.len()).sum::<usize>() as f64 / 3600.0;
    println!("Fold {}: {} flights, {hours:.1} hours", arguments.fold, scenes.len());

    for settings in &arguments.settings {
        println!("\nSettings {settings}");
        let settings: ZoneSettings = serde_json::from_str(settings)?;
        let all: Vec<_> = scenes.iter().collect();
        report(&all, &settings)?;
        let mut classes: Vec<_> = scenes.iter().map(|scene| &scene.flight.class).collect();
        classes.sort_unstable();
        classes.dedup();
        println!("\n| Class | Constant velocity's precision | Its recall | Kinematic | Learned |");
        println!("| --- | --- | --- | --- | --- |");
        for class in classes {
            let chosen: Vec<_> = scenes.iter().filter(|at| at.flight.class == *class).collect();
            let [baseline, others @ ..] = tallies(&chosen, &settings)?;
            let (precision, recall) = baseline.operating_points()[0];
            let [kinematic, learned] = others.map(|tally| tally.recall_at(precision));
            println!("| {class} | {precision:.3} | {recall:.3} | {kinematic:.3} | {learned:.3} |");
        }
    }
    Ok(())
}

fn report(scenes: &[&Scene], settings: &ZoneSettings) -> Result<()> {
    let tallies = tallies(scenes, settings)?;
    let (precision, baseline_recall) = tallies[0].operating_points()[0];
    let Tally { answers, leads_s, .. } = &tallies[0];
    let (cases, entries) = (answers.len(), leads_s.len());
    let positives = answers.iter().filter(|answer| answer.1).count();
    println!("{cases} zone-seconds, {positives} of them before one of {entries} entries\n");
    println!(
        "| Method | Recall at precision {precision:.3} | Misses, relative | Calibration error | \
         The same above 0.1 | Alerts per entry | Entries alerted | Median lead, s | \
         False alerts a zone-hour |\n{}|",
        "| --- ".repeat(9)
    );
    for (name, mut tally) in ["Constant velocity", "Kinematic", "Learned"].into_iter().zip(tallies)
    {
        let recall = tally.recall_at(precision);
        let [error, error_above] = [0.0, 0.1].map(|least| {
            Reliability::new(tally.answers.iter().copied().filter(|answer| answer.0 >= least))
        });
        tally.leads_s.sort_by(f64::total_cmp);
        let alerted = tally.leads_s.iter().filter(|&&lead_s| lead_s > 0.0).count();
        println!(
            "| {name} | {recall:.3} | {:.2} | {:.3} | {:.3} | {:.2} | {:.3} | {:.0} | {:.1} |",
            (1.0 - recall) / (1.0 - baseline_recall),
            error?.calibration_error,
            error_above?.calibration_error,
            tally.alerts as f64 / entries as f64,
            alerted as f64 / entries as f64,
            tally.leads_s.get(entries / 2).unwrap_or(&f64::NAN),
            tally.false_alerts as f64 * 3600.0 / cases as f64,
        );
    }
    Ok(())
}

/// Constant velocity, kinematics and the learned paths, all through the same alert logic.
fn tallies(scenes: &[&Scene], settings: &ZoneSettings) -> Result<[Tally; 3]> {
    let mut straight = *settings;
    straight.motion.manoeuvres_per_minute = 0.0;
    let mut tallies: [Tally; 3] = Default::default();
    for scene in scenes {
        tallies[0].add(scene, &straight, |second| {
            let mut track = WatchedTrack::from_history(&second.history);
            track.estimate.covariance.fill(0.0);
            track
        })?;
        tallies[1].add(scene, settings, |second| WatchedTrack::from_history(&second.history))?;
        tallies[2].add(scene, settings, |Second { history, airspace, .. }| {
            WatchedTrack::from_history(history).with_airspace(airspace, history)
        })?;
    }
    Ok(tallies)
}

impl Scene {
    fn new(
        flight: LabelledFlight,
        model: &IntentModel,
        random: &mut Xoshiro256PlusPlus,
    ) -> Result<Self> {
        let path = &flight.trajectory;
        let centres = [(); ZONES_PER_FLIGHT].map(|()| {
            let near = path.samples()[random.random_range(0..path.samples().len())].position;
            let (sin, cos) = random.random_range(0.0..std::f64::consts::TAU).sin_cos();
            near + Enu::new(cos, sin, 0.0) * OFFSET_M * random.random::<f64>().sqrt()
        });
        let zones = (0..).zip(centres).map(|(index, centre): (usize, _)| {
            LocalZone::circle(&index.to_string(), centre.xy().into(), RADIUS_M)
        });
        let zones = zones.collect::<Result<Vec<_>, _>>()?;

        let assessed = model.replay(path)?.collect::<Result<Vec<_>, _>>()?;
        let seconds =
            assessed.into_iter().filter_map(|AssessedSecond { history, airspace, .. }| {
                let future = future(path, history.latest())?;
                let entry_in_s = zones.iter().map(|zone| {
                    let entry_s =
                        future.windows(2).find_map(|leg| zone.entry_on_leg(leg[0], leg[1]));
                    entry_s.map(|entry_s| entry_s - future[0].time_s)
                });

                Some(Second { entry_in_s: entry_in_s.collect(), history, airspace })
            });
        Ok(Self { seconds: seconds.collect(), zones, flight })
    }
}

/// The path from `now` to the horizon, unless the record breaks off.
fn future(path: &Trajectory, now: Sample) -> Option<Vec<Sample>> {
    let later = (1..=HORIZON_S).map(|second| {
        let time_s = now.time_s + f64::from(second);
        Some(Sample::new(time_s, path.position_at(time_s)?))
    });
    [Some(now)].into_iter().chain(later).collect()
}

impl Tally {
    fn add(
        &mut self,
        scene: &Scene,
        settings: &ZoneSettings,
        track: impl Fn(&Second) -> WatchedTrack,
    ) -> Result<()> {
        let watch = ZoneWatch::new(scene.zones.clone(), *settings)?;
        let mut alerts = ZoneAlerts::default();
        let mut stated =
            vec![vec![(0.0, AlertLevel::Clear); scene.seconds.len()]; ZONES_PER_FLIGHT];
        for (index, second) in scene.seconds.iter().enumerate() {
            for entry in watch.update(&track(second), &mut alerts)? {
                stated[entry.id.parse::<usize>()?][index] = (entry.probability, entry.level);
            }
        }
        for (zone, stated) in stated.into_iter().enumerate() {
            let truths = scene.seconds.iter().map(|second| second.entry_in_s[zone]);
            self.add_zone(&stated.into_iter().zip(truths).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// An alert is an unbroken run of seconds above `Clear` that begins outside the zone. It is
    /// false if at none of them was entry within the horizon.
    fn add_zone(&mut self, seconds: &[((f64, AlertLevel), Option<f64>)]) {
        let is_up = |second: &((f64, AlertLevel), _)| second.0.1 > AlertLevel::Clear;
        for run in seconds.chunk_by(|a, b| is_up(a) == is_up(b)) {
            if is_up(&run[0]) && run[0].1 != Some(0.0) {
                self.alerts += 1;
                self.false_alerts += usize::from(run.iter().all(|second| second.1.is_none()));
            }
        }
        for outside in seconds.split(|second| second.1 == Some(0.0)) {
            self.answers.extend(outside.iter().map(|second| (second.0.0, second.1.is_some())));
            if outside.last().is_some_and(|last| last.1.is_some_and(|left_s| left_s <= 1.0)) {
                self.leads_s.push(outside.iter().rev().take_while(|&at| is_up(at)).count() as f64);
            }
        }
    }

    /// Precision and recall at each threshold above zero, the highest first.
    fn operating_points(&self) -> Vec<(f64, f64)> {
        let positives = self.answers.iter().filter(|answer| answer.1).count() as f64;
        let mut answers: Vec<_> = self.answers.iter().filter(|answer| answer.0 > 0.0).collect();
        answers.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut called, mut right) = (0.0, 0.0);
        let points = answers.chunk_by(|a, b| a.0 == b.0).map(|tied| {
            called += tied.len() as f64;
            right += tied.iter().filter(|answer| answer.1).count() as f64;
            (right / called, right / positives)
        });
        points.collect()
    }

    fn recall_at(&self, precision: f64) -> f64 {
        let precise = self.operating_points().into_iter().filter(|point| point.0 >= precision);
        precise.map(|point| point.1).fold(0.0, f64::max)
    }
}

fn model(folds: &Folds, scored_fold: usize) -> Result<IntentModel> {
    let folder = Path::new("target/models");
    let path = folder.join(format!("intent-on-folds-above-{scored_fold}.safetensors"));
    if !path.exists() {
        eprintln!("Training {}", path.display());
        let [flights, _] = folds.split(|fold, _| fold <= scored_fold);
        let settings = IntentSettings::embedded();
        std::fs::create_dir_all(folder)?;
        IntentModel::fit(&flights, &settings, &mut |_| ControlFlow::Continue(()))?.save(&path)?;
    }
    Ok(IntentModel::load(path)?)
}
