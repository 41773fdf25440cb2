use cphy_vision::{Class, DetectorEvaluation, Label, Outcome, PixelBox, Role};

use crate::{class, detection};

const NAMES: [&str; 3] = ["a", "b", "c"];

fn classes() -> [Class; 3] {
    NAMES.map(|name| class(name, Role::Drone))
}

/// Boxes with tied scores, duplicates and wrong classes, from Park and Miller's generator.
fn outcomes() -> Vec<Outcome> {
    let mut state = 1_u64;
    let mut draw = |limit: u64| {
        state = state * 48_271 % 2_147_483_647;
        (state % limit) as f64
    };
    let corners = |[x, y, width, height]: [f64; 4]| PixelBox::from([x, y, x + width, y + height]);
    let outcome = |_| {
        let (mut labels, mut detections) = (Vec::new(), Vec::new());
        for _ in 0..draw(5) as usize {
            let class = draw(3) as usize;
            let truth = [draw(100), draw(100), 10.25 + draw(50), 10.0 + draw(50)];
            labels.push(Label { class, bounds: corners(truth) });
            for _ in 0..draw(4) as usize {
                let name = NAMES[(class + usize::from(draw(5) == 0.0)) % 3];
                let bounds = corners(truth.map(|value| value + draw(13) - 6.0));
                detections.push(detection(name, draw(50) / 50.0, bounds));
            }
        }
        Outcome { labels, detections }
    };
    (0..60).map(outcome).collect()
}

#[test]
fn average_precision_agrees_with_pycocotools() {
    let evaluation = DetectorEvaluation::of(&outcomes(), &classes(), 0.25).unwrap();
    let any = evaluation.any_object.unwrap();
    let small = evaluation.sizes.iter().find(|size| size.size_px == [16.0, 32.0]).unwrap();
    // From pycocotools 2.0.11 on the same boxes.
    for (found, expected) in [
        (evaluation.mean.ap50_95, 0.147_405_696_4),
        (evaluation.mean.ap50, 0.385_077_321_4),
        (any.ap50_95, 0.176_131_646_1),
        (any.ap50, 0.471_880_676),
        (small.scores.ap50_95, 0.085_445_693_9),
    ] {
        assert!((found - expected).abs() < 1e-9, "{found} {expected}");
    }
}

#[test]
fn confusions_misses_and_false_alarms_are_counted() {
    let at = |x: f64| PixelBox::around([x, 0.0], [10.0; 2]);
    let labels = [(0, 0.0), (0, 50.0), (1, 100.0)].map(|(class, x)| Label { class, bounds: at(x) });
    let found = [("a", 0.9, 0.0), ("b", 0.8, 50.0), ("a", 0.7, 200.0), ("b", 0.1, 100.0)];
    let detections = found.map(|(name, score, x)| detection(name, score, at(x))).to_vec();
    let mut outcomes = [Outcome { labels: labels.to_vec(), detections }];
    let evaluation = DetectorEvaluation::of(&outcomes, &classes(), 0.25).unwrap();
    assert_eq!(evaluation.confusion, [[1, 1, 0, 0], [0, 0, 0, 1], [0; 4], [1, 0, 0, 0]]);
    let first = evaluation.classes[0].scores.unwrap();
    assert_eq!([first.precision, first.recall, first.f1], [0.5; 3]);
    assert_eq!(evaluation.classes[2].scores, None);

    outcomes[0].detections[0].score = f64::NAN;
    assert!(DetectorEvaluation::of(&outcomes, &classes(), 0.25).is_err());
}
