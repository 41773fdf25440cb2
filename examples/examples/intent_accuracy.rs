//! The figures of the intent model's card. Every row comes from a model that was trained as the
//! embedded one is, but without the flights or the behaviour that the row scores.

use std::ops::ControlFlow;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use cphy_core::scores::auroc;
use cphy_examples::Folds;
use cphy_intent::{
    Classifier, ClassifierSettings, IntentEvaluation, IntentEvaluationSettings, IntentModel,
    IntentScores, IntentSettings, LabelledFlight, Mission, NoveltyScore, SensorPreset, TrainingSet,
};

const SETTLED_S: f64 = 64.0;
const NOVELTY_AGES_S: [f64; 3] = [64.0, 128.0, 256.0];

#[derive(Parser)]
struct Arguments {
    /// The parts to run.
    #[arg(value_enum, default_values = ["folds", "sources", "novelty", "window"])]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Each of the five folds left out in turn.
    Folds,
    /// Each source left out in turn.
    Sources,
    /// Each unrelated behaviour left out in turn, and the three novelty scores.
    Novelty,
    /// The paper's networks on turned windows of 32 s, without fold 0.
    Window,
}

fn main() -> Result<()> {
    let (parts, folds) = (Arguments::parse().parts, Folds::read()?);
    parts.into_iter().try_for_each(|part| match part {
        Part::Folds => by_fold(&folds),
        Part::Sources => by_source(&folds),
        Part::Novelty => novelty(&folds),
        Part::Window => window(&folds),
    })
}

fn by_fold(folds: &Folds) -> Result<()> {
    let mut settings = IntentSettings::embedded();
    settings.airspace.paths = None;
    let [mut logs, mut radar, mut with_other] = [(); 3].map(|()| IntentEvaluation::default());
    println!("{}", IntentScores::table_header());
    for left_out in 0..5 {
        let [training, test] = folds.split(|fold, _| fold == left_out);
        let model = IntentModel::fit(&training, &settings, &mut |_| ControlFlow::Continue(()))?;
        let evaluation = run(&model, &test, SensorPreset::AsRecorded)?;
        show(&format!("fold {left_out}"), &evaluation)?;
        logs.extend(evaluation);
        radar.extend(run(&model, &test, SensorPreset::PaperRadar)?);
        let tracks =
            folds.select(|fold, flight| fold == left_out && flight.source == "radar-tracks");
        with_other.extend(run(&model, &tracks, SensorPreset::AsRecorded)?);
    }
    show("all folds", &logs)?;
    show("all, by paper radar", &radar)?;
    logs.by_source().iter().try_for_each(|(source, evaluation)| show(source, evaluation))?;
    show("radar-tracks and other", &with_other)?;
    println!("{}", logs.scores(SETTLED_S)?.confusion_table().join("\n"));
    Ok(())
}

fn by_source(folds: &Folds) -> Result<()> {
    let settings = IntentSettings::embedded();
    let normal = folds.select(|_, flight| flight.class != Folds::OTHER);
    let sources = std::collections::BTreeSet::from_iter(normal.iter().map(|flight| &flight.source));
    println!("{}", IntentScores::table_header());
    for source in sources {
        let [mut training, test] = folds.split(|_, flight| flight.source == *source);
        // A class that has lost its only source is learned from simulated flights alone.
        for mission in Mission::KNOWN {
            if training.iter().all(|flight| flight.class != mission.name()) {
                training.extend(simulated(&[mission], 0..1000)?);
            }
        }
        let classifier = fit(&TrainingSet::new(&training, &settings.data)?, &settings.classifier)?;
        let evaluation =
            IntentEvaluation::run(&classifier, None, &test, &IntentEvaluationSettings::default())?;
        show(&format!("without {source}"), &evaluation)?;
    }
    Ok(())
}

fn novelty(folds: &Folds) -> Result<()> {
    let [training, _] = folds.split(|fold, _| fold == 0);
    let normal = simulated(&Mission::KNOWN, 5000..5200)?;
    let mut settings = IntentSettings::embedded();
    settings.data.unrelated.clear();
    let set = TrainingSet::new(&training, &settings.data)?;
    let scored_by = |novelty, reconstruction_weight| {
        fit(&set, &ClassifierSettings { novelty, reconstruction_weight, ..Default::default() })
    };
    let reconstruction = scored_by(NoveltyScore::Reconstruction, 0.5)?;
    let distance = scored_by(NoveltyScore::Distance, 0.0)?;

    println!("AUROC at equal ages of {NOVELTY_AGES_S:?} s, on simulated flights");
    println!("{:14} {:>14} {:>9} {:>9}", "left out", "reconstruction", "distance", "contrast");
    let mut means = [0.0; 3];
    for behaviour in Mission::UNRELATED {
        settings.data.unrelated =
            Mission::UNRELATED.into_iter().filter(|&other| other != behaviour).collect();
        let contrast = fit(&TrainingSet::new(&training, &settings.data)?, &settings.classifier)?;
        let novel = simulated(&[behaviour], 5000..5100)?;
        let [a, b, c] = [&reconstruction, &distance, &contrast]
            .map(|model| equal_age_auroc(model, &novel, &normal));
        let row = [a?, b?, c?];
        println!("{:14} {:14.3} {:9.3} {:9.3}", behaviour.name(), row[0], row[1], row[2]);
        means
            .iter_mut()
            .zip(row)
            .for_each(|(mean, area)| *mean += area / Mission::UNRELATED.len() as f64);
    }
    println!("{:14} {:14.3} {:9.3} {:9.3}", "mean", means[0], means[1], means[2]);
    Ok(())
}

fn window(folds: &Folds) -> Result<()> {
    let [training, test] = folds.split(|fold, _| fold == 0);
    let model = IntentModel::fit(&training, &IntentSettings::hybrid(32), &mut |_| {
        ControlFlow::Continue(())
    })?;
    println!("{}", IntentScores::table_header());
    for (name, sensor) in
        [("32 s windows", SensorPreset::AsRecorded), ("by paper radar", SensorPreset::PaperRadar)]
    {
        println!("{}", run(&model, &test, sensor)?.scores(0.0)?.table_row(name));
    }
    Ok(())
}

fn fit(set: &TrainingSet, settings: &ClassifierSettings) -> Result<Classifier> {
    Ok(Classifier::fit(set, settings, &mut |_| ControlFlow::Continue(()))?)
}

fn run(
    model: &IntentModel,
    flights: &[LabelledFlight],
    sensor: SensorPreset,
) -> Result<IntentEvaluation> {
    Ok(IntentEvaluation::run(
        model,
        Some(model),
        flights,
        &IntentEvaluationSettings { sensor, ..Default::default() },
    )?)
}

/// Prints the figures once a track has settled, and those at every age.
fn show(name: &str, evaluation: &IntentEvaluation) -> Result<()> {
    println!("{}", evaluation.scores(SETTLED_S)?.table_row(name));
    println!("{}", evaluation.scores(0.0)?.table_row("  at every age"));
    Ok(())
}

/// Each seed has its own sensor, so every mission gets the same mix of noise.
fn simulated(missions: &[Mission], seeds: std::ops::Range<u64>) -> Result<Vec<LabelledFlight>> {
    let sensors = IntentSettings::embedded().data.sensors;
    let pairs = missions.iter().flat_map(|mission| seeds.clone().map(move |seed| (mission, seed)));
    let flights = pairs.map(|(mission, seed)| {
        let trajectory =
            sensors[seed as usize % sensors.len()].observe(&mission.fly(seed).trajectory, seed)?;
        let (class, name) = (mission.name().to_owned(), format!("{} {seed}", mission.name()));
        Ok(LabelledFlight {
            group: name.clone(),
            name,
            trajectory,
            class,
            source: "simulated".into(),
        })
    });
    flights.collect()
}

fn equal_age_auroc(
    model: &Classifier,
    novel: &[LabelledFlight],
    normal: &[LabelledFlight],
) -> Result<f64> {
    let settings = IntentEvaluationSettings { stride_s: 64, ..Default::default() };
    let [novel, normal] =
        [novel, normal].map(|flights| IntentEvaluation::run(model, None, flights, &settings));
    let (novel, normal) = (novel?, normal?);
    let areas =
        NOVELTY_AGES_S.map(|age_s| auroc(&novel.novelty_at(age_s), &normal.novelty_at(age_s)));
    Ok(areas.into_iter().sum::<Result<f64, _>>()? / NOVELTY_AGES_S.len() as f64)
}
