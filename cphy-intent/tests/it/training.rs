use std::collections::BTreeSet;
use std::ops::ControlFlow;

use cphy_core::History;
use cphy_intent::{
    AirspaceModel, Classifier, ClassifierSettings, Encoder, Error, Example, IntentEvaluation,
    IntentEvaluationSettings, IntentModel, IntentSettings, LabelledFlight, NoveltyScore,
    SensorPreset, TrainingSet, TrainingSetSettings,
};

use crate::through;

/// Straight flights and zigzags, `count` of each, at speeds from `speed_m_s` up.
pub fn flights(count: u32, speed_m_s: f64) -> Vec<LabelledFlight> {
    let flight = |index: u32| {
        let (class, swing_m) = [("line", 0.0), ("zigzag", 40.0)][index as usize % 2];
        let corners = (0..30).map(|k| [f64::from(k) * 25.0, f64::from(k % 2) * swing_m]);
        let trajectory = through(&Vec::from_iter(corners), speed_m_s + f64::from(index / 2), 1.0);
        let name = format!("{class} {index}");
        LabelledFlight {
            group: name.clone(),
            name,
            trajectory,
            class: class.into(),
            source: "ruler".into(),
        }
    };
    (0..2 * count).map(flight).collect()
}

pub fn quick(mut settings: IntentSettings) -> IntentSettings {
    settings.data.views_per_class = 60;
    settings.classifier.training.epochs = 4;
    settings.airspace.training.epochs = 1;
    settings
}

pub fn fit(flights: &[LabelledFlight], settings: &IntentSettings) -> Result<IntentModel, Error> {
    IntentModel::fit(flights, settings, &mut |_| ControlFlow::Continue(()))
}

#[test]
fn own_classes_are_learned_reproducibly_and_survive_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    for settings in [IntentSettings::default(), IntentSettings::hybrid(16)].map(quick) {
        let model = fit(&flights(6, 6.0), &settings).unwrap();
        model.save(&path).unwrap();
        let (loaded, again) =
            (IntentModel::load(&path).unwrap(), fit(&flights(6, 6.0), &settings).unwrap());
        for flight in flights(1, 8.5) {
            let analysis = model.analyze(&flight.trajectory).unwrap();
            assert_eq!(analysis.intent.most_likely().unwrap().0, flight.class);
            assert_eq!(loaded.analyze(&flight.trajectory).unwrap(), analysis);
            assert_eq!(again.analyze(&flight.trajectory).unwrap(), analysis);
        }
    }
}

#[test]
fn halves_join_only_if_they_come_from_one_set() {
    let (settings, quiet) =
        (quick(IntentSettings::default()), &mut |_: &_| ControlFlow::Continue(()));
    let [set, other] =
        [6.0, 9.0].map(|speed| TrainingSet::new(&flights(3, speed), &settings.data).unwrap());
    let [classifier, foreign] =
        [&set, &other].map(|set| Classifier::fit(set, &settings.classifier, quiet).unwrap());
    let refused = AirspaceModel::fit(&set, &foreign, &settings.airspace, quiet);
    assert!(matches!(refused, Err(Error::DifferentSets)));
    let airspace = AirspaceModel::fit(&set, &classifier, &settings.airspace, quiet).unwrap();
    assert!(matches!(
        IntentModel::from_parts(foreign, airspace.clone()),
        Err(Error::DifferentSets)
    ));
    assert!(IntentModel::from_parts(classifier, airspace).is_ok());
}

#[test]
fn every_encoder_learns_with_either_of_the_paper_novelty_scores() {
    use Encoder::*;
    let set = TrainingSet::new(&flights(6, 6.0), &quick(IntentSettings::hybrid(16)).data).unwrap();
    let scoring = IntentEvaluationSettings { allows_unknown: false, ..Default::default() };
    let encoders = [Flat, Lstm, Gru, Blstm, Cblstm, Cblstma, Cnn, Cnna];
    for (encoder, novelty) in
        encoders.into_iter().zip([NoveltyScore::Distance, NoveltyScore::Reconstruction].repeat(4))
    {
        let mut settings =
            ClassifierSettings { novelty, ..ClassifierSettings::paper_hybrid(encoder) };
        settings.training.epochs = 4;
        let classifier =
            Classifier::fit(&set, &settings, &mut |_| ControlFlow::Continue(())).unwrap();
        let evaluation =
            IntentEvaluation::run(&classifier, None, &flights(1, 8.5), &scoring).unwrap();
        assert!(evaluation.scores(0.0).unwrap().accuracy.unwrap() > 0.95, "{encoder:?}");

        let rocket = through(&[[0.0, 0.0], [9e3, 0.0], [9e3, 9e3]], 600.0, 1.0);
        let track = History::replay(&rocket, |second| second == 22).next().unwrap();
        let intents = cphy_core::IntentClassifier::classify(&classifier, &[&track]).unwrap();
        assert!(intents[0].as_ref().unwrap().is_unknown(), "{encoder:?}");
    }
}

#[test]
fn an_odd_held_out_flight_does_not_undo_the_training() {
    // One of the two held-out "lines" is really a zigzag. The split goes by the groups' names, and
    // each group has its own speed, which shows which ones it holds out.
    let data = TrainingSetSettings {
        sensors: vec![SensorPreset::AsRecorded],
        varied_share: 0.0,
        validation_share: 0.5,
        ..quick(IntentSettings::hybrid(16)).data
    };
    let mut spoiled = flights(4, 6.0);
    let held_out = line_speeds(TrainingSet::new(&spoiled, &data).unwrap().validation());
    let odd = 2 * (held_out.first().unwrap() - 6);
    spoiled[odd].trajectory = spoiled[odd + 1].trajectory.clone();

    let (set, settings) =
        (TrainingSet::new(&spoiled, &data).unwrap(), ClassifierSettings::paper(Encoder::Cnn));
    let classifier = Classifier::fit(&set, &settings, &mut |_| ControlFlow::Continue(())).unwrap();
    let scoring = IntentEvaluationSettings { allows_unknown: false, ..Default::default() };
    let evaluation = IntentEvaluation::run(&classifier, None, &flights(1, 7.5), &scoring).unwrap();
    assert!(evaluation.scores(0.0).unwrap().accuracy.unwrap() > 0.9);
}

/// The speeds of the straight flights that `examples` come from.
fn line_speeds(examples: &[Example]) -> BTreeSet<usize> {
    let lines = examples.iter().filter(|example| example.class == 0 && !example.future.is_empty());
    lines.map(|example| example.future[1].norm().round() as usize).collect()
}

#[test]
fn no_group_is_on_both_sides_of_the_split() {
    // Each group has its own speed, which its examples give away.
    let mut settings = quick(IntentSettings::hybrid(8)).data;
    (settings.sensors, settings.varied_share) = (vec![SensorPreset::AsRecorded], 0.0);
    let set = TrainingSet::new(&flights(8, 5.0), &settings).unwrap();
    let (training, validation) = (line_speeds(set.training()), line_speeds(set.validation()));
    assert_eq!((training.len(), validation.len()), (7, 1));
    assert!(training.is_disjoint(&validation));
}

#[test]
fn flights_that_cannot_be_learned_from_are_refused_by_cause() {
    let settings = quick(IntentSettings::default());
    let renamed = |class: &str| {
        let rename = |flight: LabelledFlight| LabelledFlight {
            class: flight.class.replace("line", class),
            ..flight
        };
        Vec::from_iter(flights(3, 6.0).into_iter().map(rename))
    };
    assert!(matches!(fit(&[], &settings), Err(Error::TooFewClasses { found: 0 })));
    assert!(matches!(fit(&renamed("zigzag"), &settings), Err(Error::TooFewClasses { found: 1 })));
    assert!(matches!(fit(&renamed("unknown"), &settings), Err(Error::ReservedClass)));
    assert!(matches!(fit(&flights(1, 6.0), &settings), Err(Error::TooFewFlights { .. })));
    let mut bad = settings;
    bad.data.varied_share = f64::NAN;
    assert!(matches!(fit(&flights(3, 6.0), &bad), Err(Error::Invalid(_))));
}
