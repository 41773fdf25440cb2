//! The fused CPU kernels, and the bridge that makes each one a differentiable burn operation.

mod activation;
mod cell;
mod convolution;
mod matrix;
mod pooling;
mod recurrence;

use std::fmt::Debug;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Flex};
use burn::tensor::{DType, Shape, Tensor, TensorData};

pub use activation::Activation;
pub use cell::Cell;
pub(crate) use convolution::Convolution;
pub(crate) use pooling::SoftmaxPooling;
pub(crate) use recurrence::Recurrence;

type CpuTensor = FloatTensor<Flex>;

/// A function of `N` row-major `f32` buffers whose sizes the kernel knows.
pub(crate) trait Kernel<const N: usize>: Debug + Send + 'static {
    fn output_shape(&self) -> [usize; 3];

    fn forward(&self, inputs: [&[f32]; N]) -> Vec<f32>;

    /// The gradient of each input. The first, the data's, may be empty unless `data_is_tracked`.
    fn backward(&self, call: Call<'_, N>) -> [Vec<f32>; N];
}

/// A forward call, and the gradient of the loss with respect to its output.
pub(crate) struct Call<'a, const N: usize> {
    inputs: [&'a [f32]; N],
    output: &'a [f32],
    gradient: &'a [f32],
    data_is_tracked: bool,
}

/// Runs `kernel`, or gives `None` unless every input is an `f32` tensor on the CPU.
pub(crate) fn fused<const N: usize>(
    kernel: impl Kernel<N>,
    inputs: [&Tensor<3>; N],
) -> Option<Tensor<3>> {
    if inputs.iter().any(|input| input.dtype() != DType::F32) {
        return None;
    }
    let run = |inputs: &[CpuTensor; N]| {
        cpu_tensor(kernel.forward(inputs.each_ref().map(values)), kernel.output_shape().into())
    };
    if !inputs.iter().any(|input| input.is_autodiff()) {
        let inputs = all(inputs.map(|input| input.clone().try_into_primitive::<Flex>().ok()))?;
        return Some(Tensor::from_primitive::<Flex>(run(&inputs.map(contiguous))));
    }

    let tracked =
        |input: &Tensor<3>| input.clone().autodiff().try_into_primitive::<Autodiff<Flex>>();
    let inputs = all(inputs.map(|input| tracked(input).ok()))?;
    let nodes = inputs.each_ref().map(|input| input.node());
    let inputs = inputs.map(|input| contiguous(input.into_primitive()));
    let output = run(&inputs);
    let output = match Fused(kernel).prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish((inputs, output.clone()), output),
        OpsKind::UnTracked(operation) => operation.finish(output),
    };
    Some(Tensor::from_primitive::<Autodiff<Flex>>(output))
}

#[derive(Debug)]
struct Fused<K>(K);

impl<K: Kernel<N>, const N: usize> Backward<Flex, N> for Fused<K> {
    type State = ([CpuTensor; N], CpuTensor);

    fn backward(self, ops: Ops<Self::State, N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (inputs, output) = &ops.state;
        let gradients = self.0.backward(Call {
            inputs: inputs.each_ref().map(values),
            output: values(output),
            gradient: values(&contiguous(grads.consume::<Flex>(&ops.node))),
            data_is_tracked: ops.parents[0].is_some(),
        });
        for ((parent, input), gradient) in ops.parents.iter().zip(inputs).zip(gradients) {
            if let Some(parent) = parent {
                let shape = input.layout().shape().clone();
                grads.register::<Flex>(parent.id, cpu_tensor(gradient, shape));
            }
        }
    }
}

fn all<T, const N: usize>(options: [Option<T>; N]) -> Option<[T; N]> {
    options.iter().all(Option::is_some).then(|| options.map(|option| option.expect("checked")))
}

fn contiguous(tensor: CpuTensor) -> CpuTensor {
    if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() }
}

fn values(tensor: &CpuTensor) -> &[f32] {
    tensor.as_slice().expect("the tensor is contiguous f32")
}

fn cpu_tensor(values: Vec<f32>, shape: Shape) -> CpuTensor {
    CpuTensor::from_data(TensorData::new(values, shape))
}
