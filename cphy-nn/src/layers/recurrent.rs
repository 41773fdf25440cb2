use burn::module::{Module, Param};
use burn::tensor::{Tensor, TensorData};
use fearless_simd::Level;

use super::Init;
use crate::kernels::{Cell, Recurrence, fused};

/// Which ways a [`Recurrent`] layer reads a sequence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Directions {
    /// From the first step to the last.
    Forward = 1,
    /// Both ways, with separate weights. Each step's output is the forward units, then the others.
    Both = 2,
}

/// An LSTM or GRU layer that starts from zeros and returns every step.
///
/// It maps `[batch, steps, inputs]` to `[batch, steps, directions × units]`.
#[derive(Module, Debug)]
pub struct Recurrent {
    /// `[directions, inputs + units, 4 × units]`.
    weight: Param<Tensor<3>>,
    bias: Param<Tensor<3>>,
    #[module(skip)]
    cell: Cell,
}

impl Recurrent {
    /// A layer from `inputs` values to `units` in each direction. A size of zero is taken as 1.
    pub fn new(cell: Cell, sizes: [usize; 2], directions: Directions, init: &mut Init) -> Self {
        let ([inputs, units], directions) = (sizes.map(|size| size.max(1)), directions as usize);
        // The second gate keeps the memory. Starting it open lets early gradients reach far back.
        let bias = (0..directions * 4 * units).map(|index| f32::from(index / units % 4 == 1));
        Self {
            weight: init.glorot([directions, inputs + units, 4 * units], inputs, 4 * units),
            bias: init.parameter([directions, 1, 4 * units], bias.collect()),
            cell,
        }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// Like any burn operation, if the tensor is empty or its shape does not fit.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        self.fused(Level::new(), &x).unwrap_or_else(|| self.composed(x))
    }

    pub(super) fn fused(&self, level: Level, x: &Tensor<3>) -> Option<Tensor<3>> {
        let sizes = self.sizes(level, x);
        fused(sizes, [x, &self.connected_weight(sizes), &self.bias])
    }

    pub(super) fn composed(&self, x: Tensor<3>) -> Tensor<3> {
        let sizes = self.sizes(Level::new(), &x);
        let weights = self.connected_weight(sizes);
        let run = |direction: usize| {
            let weight = weights.clone().narrow(0, direction, 1);
            let bias = self.bias.val().narrow(0, direction, 1);
            let mut memory = Tensor::zeros([sizes.batch, 1, sizes.units], &x.device());
            let mut output = memory.clone();
            let mut outputs = vec![output.clone(); sizes.steps];
            for step in 0..sizes.steps {
                let time = if direction == 0 { step } else { sizes.steps - 1 - step };
                let joined = Tensor::cat(vec![x.clone().narrow(1, time, 1), output], 2);
                let gates = joined.matmul(weight.clone()) + bias.clone();
                (memory, output) = self.cell.composed(gates, memory);
                outputs[time] = output.clone();
            }
            Tensor::cat(outputs, 1)
        };
        Tensor::cat((0..sizes.directions).map(run).collect(), 2)
    }

    /// The weight with the blocks that the cell leaves unconnected set to zero.
    fn connected_weight(&self, Recurrence { inputs, units, .. }: Recurrence) -> Tensor<3> {
        if self.cell == Cell::Lstm {
            return self.weight.val();
        }
        let mask: Vec<f32> = (0..inputs + units)
            .flat_map(|row| [true, true, row < inputs, row >= inputs])
            .flat_map(|connected| std::iter::repeat_n(f32::from(connected), units))
            .collect();
        let mask = TensorData::new(mask, [1, inputs + units, 4 * units]);
        self.weight.val() * Tensor::from_data(mask, &self.weight.device())
    }

    fn sizes(&self, level: Level, x: &Tensor<3>) -> Recurrence {
        let ([batch, steps, found], [directions, joined, gates]) = (x.dims(), self.weight.dims());
        let (units, inputs) = (gates / 4, joined - gates / 4);
        assert!(
            batch * steps > 0 && found == inputs,
            "{:?} does not fit {inputs} inputs",
            x.dims()
        );
        Recurrence { level, cell: self.cell, batch, steps, inputs, units, directions }
    }
}
