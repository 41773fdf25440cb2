//! From the heads' numbers to boxes, and from overlapping boxes to one for each object.

use cphy_core::{Detection, Payload, PixelBox, softmax};

use super::{Description, DetectSettings};
use crate::architecture::{ANCHORS, BOX_FIELDS};
use crate::{Class, Role};

/// Anchors down to this objectness take part whatever the lowest score asked for, so that a
/// detection does not change with that setting.
const LEAST_OBJECTNESS: f64 = 0.001;
/// A box with this share of its area inside a surer one of its class is a part of that object.
const CONTAINED: f64 = 0.8;

/// One anchor's answer.
pub(super) struct Candidate {
    pub bounds: PixelBox,
    objectness: f64,
    pub probabilities: Vec<f64>,
}

impl Candidate {
    pub fn moved(self, place: impl Fn(PixelBox) -> Option<PixelBox>) -> Option<Self> {
        Some(Self { bounds: place(self.bounds)?, ..self })
    }

    fn class(&self) -> usize {
        let larger =
            |a: &usize, b: &usize| self.probabilities[*a].total_cmp(&self.probabilities[*b]);
        (0..self.probabilities.len()).max_by(larger).unwrap_or(0)
    }
}

/// The candidates of an input that is `width_px` wide.
pub(super) fn decode<'a>(
    heads: &'a [Vec<f32>],
    width_px: usize,
    description: &'a Description,
) -> impl Iterator<Item = Candidate> + 'a {
    let least_logit = (LEAST_OBJECTNESS / (1.0 - LEAST_OBJECTNESS)).ln() as f32;
    let levels = heads.iter().zip(description.architecture.strides()).zip(&description.anchors_px);
    levels.flat_map(move |((head, &stride), anchors_px)| {
        let slots = head.chunks_exact(BOX_FIELDS + description.classes.len()).enumerate();
        let likely = slots.filter(move |(_, fields)| fields[BOX_FIELDS - 1] >= least_logit);
        likely.map(move |(slot, fields)| {
            let gate = |field: usize| 1.0 / (1.0 + f64::from(-fields[field]).exp());
            let (columns, anchor) = (width_px / stride, anchors_px[slot % ANCHORS]);
            let cell = [slot / ANCHORS % columns, slot / ANCHORS / columns];
            let centre = [0, 1].map(|i| (cell[i] as f64 + 2.0 * gate(i) - 0.5) * stride as f64);
            let size = [0, 1].map(|i| anchor[i] * (2.0 * gate(2 + i)).powi(2));
            let (objectness, probabilities) = (gate(4), softmax(&fields[BOX_FIELDS..], 1.0));
            Candidate { bounds: PixelBox::around(centre, size), objectness, probabilities }
        })
    })
}

/// Non-maximum suppression, in which the suppressed vote on the box and class of the survivor.
/// Objects suppress each other whatever their class, and so do payloads.
pub(super) fn merge(
    mut candidates: Vec<Candidate>,
    classes: &[Class],
    settings: &DetectSettings,
) -> Vec<Detection> {
    candidates.sort_by(|a, b| b.objectness.total_cmp(&a.objectness));
    let mut groups: Vec<(usize, Vec<Candidate>)> = Vec::new();
    for candidate in candidates {
        let (class, bounds) = (candidate.class(), candidate.bounds);
        let leader = groups.iter().position(|(leading_class, group)| {
            let leading = &group[0].bounds;
            let is_part = leading.intersection(&bounds).area() > CONTAINED * bounds.area();
            classes[class].is_payload() == classes[*leading_class].is_payload()
                && (leading.iou(&bounds) > settings.max_overlap
                    || is_part && class == *leading_class)
        });
        let has_room = groups.len() < settings.max_detections;
        match leader {
            Some(leader) => groups[leader].1.push(candidate),
            None if has_room && candidate.objectness >= settings.min_score => {
                groups.push((class, vec![candidate]));
            }
            None => {}
        }
    }
    let voted = groups.iter().map(|(_, group)| vote(group, classes));
    let mut detections: Vec<_> = voted.filter(|found| found.score >= settings.min_score).collect();
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    detections
}

fn vote(group: &[Candidate], classes: &[Class]) -> Detection {
    let leader = &group[0];
    let weight = |voter: &Candidate| (voter.objectness * voter.bounds.iou(&leader.bounds)).powi(2);
    let total: f64 = group.iter().map(weight).sum();
    let mean = |value: &dyn Fn(&Candidate) -> f64| {
        group.iter().map(|voter| weight(voter) * value(voter)).sum::<f64>() / total
    };
    let voted = Candidate {
        bounds: [0, 1, 2, 3].map(|i| mean(&|voter| <[f64; 4]>::from(voter.bounds)[i])).into(),
        objectness: leader.objectness,
        probabilities: (0..classes.len()).map(|i| mean(&|voter| voter.probabilities[i])).collect(),
    };
    let drones = classes.iter().zip(&voted.probabilities).filter(|(c, _)| c.role == Role::Drone);
    Detection {
        class: classes[voted.class()].name.clone(),
        score: voted.objectness * voted.probabilities[voted.class()],
        bounds: voted.bounds,
        drone_probability: drones.map(|(_, probability)| probability).sum::<f64>().min(1.0),
        payload: Payload::NotAssessed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_objects_merge_but_a_payload_and_a_neighbour_stay() {
        let roles = [Role::Drone, Role::OtherObject, Role::Payload { level: 1 }];
        let classes = roles.map(|role| Class { name: format!("{role:?}"), role });
        let candidate = |x: f64, objectness, class: usize| Candidate {
            bounds: PixelBox::around([x, 50.0], [20.0; 2]),
            objectness,
            probabilities: (0..3).map(|index| f64::from(index == class)).collect(),
        };
        let candidates = vec![
            candidate(50.0, 0.4, 1),
            candidate(50.0, 0.8, 0),
            candidate(50.0, 0.6, 2),
            candidate(65.0, 0.5, 0),
            candidate(150.0, 0.1, 0),
        ];
        let found = merge(candidates, &classes, &DetectSettings::default());
        // The two votes weigh 0.64 and 0.16.
        let expected = [(0.8 * 0.8, 0.8), (0.6, 0.0), (0.5, 1.0)];
        assert_eq!(found.len(), expected.len());
        for (found, (score, drone)) in found.iter().zip(expected) {
            assert!((found.score - score).abs() + (found.drone_probability - drone).abs() < 1e-12);
        }
    }
}
