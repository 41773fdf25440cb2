//! Which anchors answer for which object, and what their errors cost.

use cphy_nn::Pass;
use cphy_nn::burn::tensor::activation::{log_sigmoid, log_softmax, sigmoid};
use cphy_nn::burn::tensor::{Int, Tensor, TensorData};

use crate::Label;
use crate::architecture::{ANCHORS, BOX_FIELDS};
use crate::detector::Description;

/// An anchor answers for a box whose sides are within this factor of its own.
const ANCHOR_RATIO: f64 = 2.0;
/// A head answers for boxes at least this many cells long.
const LEAST_CELLS: f64 = 1.5;
/// The weights of the box and class terms, beside 1 for objectness.
const BOX_WEIGHT: f64 = 2.0;
const CLASS_WEIGHT: f64 = 0.7;
/// The share of each class target that is spread over all classes.
const SMOOTHING: f32 = 0.03;

/// Each crop's matches are padded to a multiple of this. A GPU keeps state for each new shape.
const MATCH_STEP: usize = 32;
/// What precedes the classes in a row of targets.
const ROW_FIELDS: usize = 7;

/// The anchors of a batch that should find an object.
pub(super) struct Targets {
    /// For each crop, equally many places among its anchors, by head, cell and anchor.
    slots: Vec<i32>,
    /// For each: the object's centre from the cell's corner, its size, and the anchor's size, all
    /// in cells; 1, or 0 for padding; then the classes' probabilities.
    rows: Vec<f32>,
    classes: usize,
}

struct Match {
    slot: usize,
    class: usize,
    geometry: [[f64; 2]; 3],
}

impl Targets {
    pub fn assign(crops: &[Vec<Label>], crop_px: usize, description: &Description) -> Self {
        let matches_of = |labels: &Vec<Label>| {
            let mut matches = Vec::new();
            labels.iter().for_each(|label| add_matches(label, crop_px, description, &mut matches));
            // An anchor that two objects want goes to the nearer one.
            let distance =
                |found: &Match| (found.geometry[0][0] - 0.5).hypot(found.geometry[0][1] - 0.5);
            matches.sort_by(|a, b| a.slot.cmp(&b.slot).then(distance(a).total_cmp(&distance(b))));
            matches.dedup_by_key(|found| found.slot);
            matches
        };
        let matches: Vec<_> = crops.iter().map(matches_of).collect();
        let width = matches.iter().map(Vec::len).fold(1, usize::max).next_multiple_of(MATCH_STEP);

        let (classes, mut slots, mut rows) = (description.classes.len(), Vec::new(), Vec::new());
        let padding = Match { slot: 0, class: 0, geometry: [[1.0; 2]; 3] };
        for found in matches.iter().flat_map(|matches| (0..width).map(|at| matches.get(at))) {
            let Match { slot, class, geometry } = found.unwrap_or(&padding);
            slots.push(*slot as i32);
            rows.extend(geometry.as_flattened().iter().map(|&value| value as f32));
            rows.push(f32::from(found.is_some()));
            let share = |index| f32::from(index == *class) * (1.0 - SMOOTHING);
            rows.extend((0..classes).map(|index| share(index) + SMOOTHING / classes as f32));
        }
        Self { slots, rows, classes }
    }

    /// For each matched anchor: 1 − distance-IoU of its box, and the cross-entropy of its class.
    /// For every anchor: the cross-entropy of its objectness, whose target is that IoU or else 0.
    pub fn loss(&self, heads: Vec<Tensor<3>>, pass: &Pass) -> Tensor<1> {
        let (crops, fields, count) =
            (heads[0].dims()[0], BOX_FIELDS + self.classes, self.slots.len());
        let all: Tensor<3> = Tensor::cat(heads, 1).reshape([crops as i64, -1, fields as i64]);
        let objectness = all.clone().narrow(2, BOX_FIELDS - 1, 1);
        let as_if_empty = -log_sigmoid(-objectness).sum_dim(1).sum();

        // Unlike a selection from the whole batch, this passes gradients back for all crops at once.
        let slots = TensorData::new(self.slots.clone(), [crops, count / crops, 1]);
        let slots = Tensor::<3, Int>::from_data(slots, pass.device()).repeat_dim(2, fields);
        let found = all.gather(1, slots).reshape([count, fields]);
        let wanted = pass.tensor(self.rows.clone(), [count, ROW_FIELDS + self.classes]);
        let pair = |rows: &Tensor<2>, index: usize| rows.clone().narrow(1, 2 * index, 2);
        let gates = sigmoid(found.clone().narrow(1, 0, 4)) * 2.0;
        let predicted = [pair(&gates, 0) - 0.5, pair(&gates, 1).square() * pair(&wanted, 2)];
        let (overlap, offset) = overlap_and_offset(predicted, [pair(&wanted, 0), pair(&wanted, 1)]);

        // The cross-entropy of a logit x with target t is that with target 0, less t x.
        let credit = overlap.clone().detach() * found.clone().narrow(1, BOX_FIELDS - 1, 1);
        let boxes = (offset - overlap + 1.0) * BOX_WEIGHT;
        let logits = found.narrow(1, BOX_FIELDS, self.classes);
        let classes = log_softmax(logits, 1) * wanted.clone().narrow(1, ROW_FIELDS, self.classes);
        let is_match = wanted.narrow(1, ROW_FIELDS - 1, 1);
        let matched = (boxes - credit - classes.sum_dim(1) * CLASS_WEIGHT) * is_match.clone();
        (as_if_empty + matched.sum()) / is_match.sum().clamp_min(crops as f64)
    }
}

/// Matches `label` to each fitting anchor, or else the best, in its cell and the two nearest.
fn add_matches(label: &Label, crop_px: usize, description: &Description, matches: &mut Vec<Match>) {
    let (size, mut first_slot) = (label.bounds.size(), 0);
    let misfit = |anchor: &[f64; 2]| {
        (0..2).map(|i| (size[i] / anchor[i]).max(anchor[i] / size[i])).fold(1.0, f64::max)
    };
    let best = description.anchors_px.as_flattened().iter().map(misfit).fold(f64::MAX, f64::min);
    for (&stride, anchors) in description.architecture.strides().iter().zip(&description.anchors_px)
    {
        let in_cells = |pixels: [f64; 2]| pixels.map(|value| value / stride as f64);
        let (columns, centre) = (crop_px / stride, in_cells(label.bounds.centre()));
        let is_resolved = in_cells(size).iter().any(|&cells| cells >= LEAST_CELLS);
        let [x, y] = centre.map(|value| value.floor());
        let [aside_x, aside_y] = centre.map(|value| (value.fract() - 0.5).signum());
        let cells = [[x, y], [x + aside_x, y], [x, y + aside_y]];
        let is_inside = |cell: &&[f64; 2]| cell.iter().all(|at| (0.0..columns as f64).contains(at));
        for (index, anchor) in anchors.iter().enumerate() {
            if misfit(anchor) > if is_resolved { best.max(ANCHOR_RATIO) } else { best } {
                continue;
            }
            matches.extend(cells.iter().filter(is_inside).map(|&[x, y]| Match {
                slot: first_slot + (y as usize * columns + x as usize) * ANCHORS + index,
                class: label.class,
                geometry: [[centre[0] - x, centre[1] - y], in_cells(size), in_cells(*anchor)],
            }));
        }
        first_slot += columns * columns * ANCHORS;
    }
}

/// The IoU of boxes given as centres and sizes, and the squared distance between their centres
/// over the squared diagonal of the box around both.
fn overlap_and_offset(
    [centre, size]: [Tensor<2>; 2],
    [true_centre, true_size]: [Tensor<2>; 2],
) -> (Tensor<2>, Tensor<2>) {
    let area = |sides: Tensor<2>| sides.clone().narrow(1, 0, 1) * sides.narrow(1, 1, 1);
    let apart = (centre - true_centre).abs();
    let mean_size = (size.clone() + true_size.clone()) / 2.0;
    // Along an axis the boxes share their mean side less this, and together span it plus this.
    let slack = apart.clone().max_pair((size.clone() - true_size.clone()).abs() / 2.0);
    let shared = area((mean_size.clone() - slack.clone()).clamp_min(0.0));
    let overlap = shared.clone() / (area(size) + area(true_size) - shared);
    (overlap, apart.square().sum_dim(1) / (mean_size + slack).square().sum_dim(1))
}

#[cfg(test)]
mod tests {
    use cphy_nn::burn::tensor::Device;

    use super::*;

    #[test]
    fn overlaps_and_offsets_match_the_geometry() {
        let pass = Pass::inference(&Device::flex());
        let pairs = |values: [f32; 6]| pass.tensor(values.to_vec(), [3, 2]);
        // Against a 4 × 4 box at the origin: one shifted, one inside it, and one clear of it.
        let boxes = [pairs([2.0, 0.0, 0.5, 0.0, 8.0, 0.0]), pairs([4.0, 4.0, 2.0, 2.0, 4.0, 4.0])];
        let (overlap, offset) = overlap_and_offset(boxes, [pairs([0.0; 6]), pairs([4.0; 6])]);
        let found: Vec<f32> = Tensor::cat(vec![overlap, offset], 0).into_data().iter().collect();
        let expected = [8.0 / 24.0, 4.0 / 16.0, 0.0, 4.0 / 52.0, 0.25 / 32.0, 64.0 / 160.0];
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6)
        );
    }
}
