//! A small model, trained here without fold 0, on that fold's real flights.

use std::ops::ControlFlow;
use std::path::PathBuf;

use cphy_intent::{
    IntentEvaluation, IntentEvaluationSettings, IntentModel, IntentSettings, LabelledFlight,
};

#[derive(serde::Deserialize)]
struct Row {
    file: String,
    intent: String,
    source: String,
    group: String,
    fold: usize,
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_flights_left_out_are_recognised() {
    let folder = PathBuf::from(std::env::var("CPHY_DATA").unwrap()).join("flights");
    let (mut training, mut test) = (Vec::new(), Vec::new());
    for row in csv::Reader::from_path(folder.join("manifest.csv")).unwrap().deserialize() {
        let Row { file, intent, source, group, fold } = row.unwrap();
        for flight in cphy_io::read_flights(folder.join(&file)).unwrap().flights {
            let (name, class, group, source) =
                (file.clone(), intent.clone(), group.clone(), source.clone());
            let side = if fold == 0 { &mut test } else { &mut training };
            side.extend((intent != "other").then_some(LabelledFlight {
                name,
                trajectory: flight.trajectory,
                class,
                group,
                source,
            }));
        }
    }
    let mut settings = IntentSettings::embedded();
    (settings.data.views_per_class, settings.airspace.paths) = (1000, None);
    let model = IntentModel::fit(&training, &settings, &mut |_| ControlFlow::Continue(())).unwrap();
    let evaluation =
        IntentEvaluation::run(&model, Some(&model), &test, &IntentEvaluationSettings::default())
            .unwrap();
    let scores = evaluation.scores(32.0).unwrap();
    let boxes = scores.boxes.as_ref().unwrap();
    assert!(scores.macro_average.unwrap().f1 >= 0.9, "{scores:?}");
    assert!(boxes.predicted.mae <= 0.7 * boxes.constant_velocity.mae, "{boxes:?}");
}
