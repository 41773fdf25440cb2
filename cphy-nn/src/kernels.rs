//! The fused kernels.

mod activation;
mod bfloat;
mod bridge;
mod cell;
mod convolution;
mod filter;
mod fixed_dense;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod gpu;
mod image_convolution;
mod matrix;
mod maximum;
mod normalisation;
mod plane;
mod pooling;
mod recurrence;
mod recycling;
mod rescale;
mod sweep;
mod windows;

use std::fmt::Debug;

use burn::backend::Flex;
use burn::backend::tensor::FloatTensor;
use burn::tensor::{Shape, Tensor, TensorData};

use self::bridge::{Operation, Recorded, differentiable};
pub use activation::Activation;
pub(crate) use bfloat::{Bfloat, larger_halves, pack};
pub use cell::Cell;
pub(crate) use convolution::Convolution;
pub(crate) use filter::Filter;
pub(crate) use fixed_dense::FixedDense;
pub(crate) use image_convolution::ImageConvolution;
pub(crate) use matrix::LANES;
pub(crate) use maximum::{Maximum, larger};
pub(crate) use normalisation::{EPSILON, Moments, Normalisation, scale_and_shift};
pub(crate) use plane::{POOL_SIDE, Plane};
pub(crate) use pooling::SoftmaxPooling;
pub(crate) use recurrence::Recurrence;
pub(crate) use recycling::Recycler;
pub(crate) use rescale::{Rescale, Sums};
pub(crate) use sweep::{Source, Sweep};
pub(crate) use windows::{Gather, Windows};

type CpuTensor = FloatTensor<Flex>;

/// A function of `N` row-major `f32` buffers whose sizes the kernel knows.
pub(crate) trait Kernel<const N: usize>: Debug + Send + 'static {
    /// Whether its output and its data's gradient are [`recycled`](recycling::recycled).
    const RECYCLES: bool = false;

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
    differentiable(OnCpu(kernel), inputs)
}

/// Like [`fused`], for the kernels that have a GPU version too.
#[cfg(not(any(feature = "cuda", feature = "wgpu")))]
pub(crate) use fused as fused_anywhere;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub(crate) use gpu::fused_anywhere;

#[derive(Debug)]
struct OnCpu<K>(K);

impl<K: Kernel<N>, const N: usize> Operation<Flex, N> for OnCpu<K> {
    fn contiguous(tensor: CpuTensor) -> CpuTensor {
        if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() }
    }

    fn forward(&self, inputs: &[CpuTensor; N]) -> CpuTensor {
        let output = self.0.forward(inputs.each_ref().map(values));
        cpu_tensor(output, self.0.output_shape().into(), K::RECYCLES)
    }

    fn backward(&self, call: Recorded<CpuTensor, N>) -> [Option<CpuTensor>; N] {
        let mut gradients = self.0.backward(Call {
            inputs: call.inputs.each_ref().map(values),
            output: values(&call.output),
            gradient: values(&call.gradient),
            data_is_tracked: call.data_is_tracked,
        });
        std::array::from_fn(|index| {
            let gradient = std::mem::take(&mut gradients[index]);
            let shape = call.inputs[index].layout().shape().clone();
            (!gradient.is_empty()).then(|| cpu_tensor(gradient, shape, K::RECYCLES && index == 0))
        })
    }
}

fn values(tensor: &CpuTensor) -> &[f32] {
    tensor.as_slice().expect("the tensor is contiguous f32")
}

fn cpu_tensor(values: Vec<f32>, shape: Shape, is_recycled: bool) -> CpuTensor {
    let tensor = CpuTensor::from_data(TensorData::new(values, shape));
    if is_recycled {
        recycling::keep(&tensor);
    }
    tensor
}
