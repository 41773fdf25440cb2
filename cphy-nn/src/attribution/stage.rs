//! The layers that Deep SHAP follows, taken apart into linear maps and dense layers.

use cphy_core::Error;

use crate::kernels::{Rescale, Sums, Windows};
use crate::{Activation, Conv1d, Conv2d, Dense, Dueling};

/// A layer of a feed-forward network, for [`DeepShap`](crate::DeepShap).
///
/// Each takes the values of the one before in row-major order, so flattening needs no layer.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Layer<'a> {
    /// It acts on each step if it is given a multiple of its inputs.
    Dense(&'a Dense),
    /// Convolution along time.
    Conv1d(&'a Conv1d),
    /// Convolution of an image.
    Conv2d(&'a Conv2d),
    /// The head of a Q-network.
    Dueling(&'a Dueling),
    /// The mean of each square of an image that has one channel.
    MeanPool {
        /// The image's height and width, which are multiples of `side`.
        size: [usize; 2],
        /// The pixels along a square.
        side: usize,
    },
}

impl<'a> From<&'a Dense> for Layer<'a> {
    fn from(layer: &'a Dense) -> Self {
        Self::Dense(layer)
    }
}

pub(super) enum Stage {
    Dense(Rescale),
    Windows(Windows),
    MeanPool { width: usize, side: usize },
}

impl Layer<'_> {
    /// Appends its stages, given that it gets `len` values, and returns how many it gives.
    pub(super) fn take_apart(self, len: usize, stages: &mut Vec<Stage>) -> Result<usize, Error> {
        let fits = |expected| Error::check_length("values to enter a layer", expected, len);
        let (windows, layers) = match self {
            Self::Dense(layer) => (None, vec![rescale(&layer.map)]),
            Self::Conv1d(layer) => (Some(layer.windows(len)), vec![rescale(layer)]),
            Self::Conv2d(layer) => (Some(layer.windows), vec![rescale(&layer.filter.map)]),
            Self::Dueling(layer) => (None, joined_streams(layer).into()),
            Self::MeanPool { size: size @ [height, width], side } => {
                let divides = side > 0 && size.iter().all(|length| length.is_multiple_of(side));
                Error::check(
                    "a pool's side",
                    side as f64,
                    divides,
                    "a divisor of the image's sides",
                )?;
                fits(height.saturating_mul(width))?;
                stages.push(Stage::MeanPool { width, side });
                return Ok(len / side.pow(2));
            }
        };
        let rows = windows.map_or(len.div_ceil(layers[0].inputs), |windows| windows.count());
        fits(windows.map_or(rows * layers[0].inputs, |windows| windows.image_len()))?;
        let outputs = layers[layers.len() - 1].outputs;
        stages.extend(windows.map(Stage::Windows));
        stages.extend(layers.into_iter().map(Stage::Dense));
        Ok(rows * outputs)
    }
}

impl Stage {
    /// The outputs for some examples, and what [`pass_back`](Self::pass_back) needs of them.
    pub fn forward(&self, values: &[f32]) -> (Vec<f32>, Option<Sums>) {
        match *self {
            Self::Dense(ref layer) => {
                let (outputs, sums) = layer.forward(values);
                (outputs, Some(sums))
            }
            Self::Windows(windows) => (windows.gather(values), None),
            Self::MeanPool { width, side } => (means_of_squares(values, width, side), None),
        }
    }

    /// The multipliers of its inputs from those of its outputs. `sums` are the example's and then
    /// the references'.
    pub fn pass_back(&self, multipliers: &[f32], sums: [&Option<Sums>; 2]) -> Vec<f32> {
        match *self {
            Self::Dense(ref layer) => {
                let [example, references] =
                    sums.map(|sums| sums.as_ref().expect("a dense stage keeps its sums"));
                layer.pass_back(multipliers, example, references)
            }
            Self::Windows(windows) => windows.scatter(multipliers),
            Self::MeanPool { width, side } => shares_of_squares(multipliers, width, side),
        }
    }
}

fn rescale(layer: &Conv1d) -> Rescale {
    let [weight, bias] = layer.values();
    Rescale::new(&weight, &bias, layer.activation)
}

/// The two hidden layers side by side, and then the one linear map that gives V + A − mean A.
fn joined_streams(Dueling { value, advantage }: &Dueling) -> [Rescale; 2] {
    let streams = [value, advantage];
    let [[v_weight, v_bias], [a_weight, a_bias]] = streams.map(|stream| stream.hidden.map.values());
    let rows = v_weight.chunks(v_bias.len()).zip(a_weight.chunks(a_bias.len()));
    let weight = rows.flat_map(|(v, a)| [v, a]).collect::<Vec<_>>().concat();
    let hidden = Rescale::new(&weight, &[v_bias, a_bias].concat(), value.hidden.map.activation);

    let [[v_weight, v_bias], [a_weight, a_bias]] = streams.map(|stream| stream.output.map.values());
    let actions = a_bias.len();
    let centred = |row: &[f32], on: f32| {
        let mean = row.iter().sum::<f32>() / actions as f32;
        row.iter().map(|value| value - mean + on).collect::<Vec<_>>()
    };
    let value_rows = v_weight.iter().flat_map(|&weight| vec![weight; actions]);
    let advantage_rows = a_weight.chunks(actions).flat_map(|row| centred(row, 0.0));
    let weight: Vec<f32> = value_rows.chain(advantage_rows).collect();
    [hidden, Rescale::new(&weight, &centred(&a_bias, v_bias[0]), Activation::Linear)]
}

fn means_of_squares(images: &[f32], width: usize, side: usize) -> Vec<f32> {
    let (mut means, mut columns) = (Vec::new(), vec![0.0; width]);
    for band in images.chunks_exact(side * width) {
        columns.fill(0.0);
        for row in band.chunks_exact(width) {
            columns.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        let mean = |square: &[f32]| square.iter().sum::<f32>() / side.pow(2) as f32;
        means.extend(columns.chunks_exact(side).map(mean));
    }
    means
}

/// The transpose of [`means_of_squares`].
fn shares_of_squares(values: &[f32], width: usize, side: usize) -> Vec<f32> {
    let (mut images, mut row) = (Vec::with_capacity(values.len() * side.pow(2)), vec![0.0; width]);
    for band in values.chunks_exact(width / side) {
        for (square, value) in row.chunks_exact_mut(side).zip(band) {
            square.fill(value / side.pow(2) as f32);
        }
        (0..side).for_each(|_| images.extend_from_slice(&row));
    }
    images
}
