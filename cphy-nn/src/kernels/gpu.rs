//! GPU versions of the image kernels, in CubeCL.
//!
//! burn's own convolutions are fast only once tuned, which compiles about ten kernels for each
//! shape of each pass. These take their sizes at run time, so a whole network needs only a few.

mod convolution;
mod normalisation;

use std::any::{Any, TypeId};

use burn::backend::Cube;
use burn::backend::tensor::FloatTensor;
use burn::tensor::{DType, Tensor};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::bridge::{Operation, Recorded, differentiable};
use super::{Kernel, fused};

/// Enough threads to fill a large GPU, which a long sum is spread over.
const BUSY_THREADS: usize = 1 << 17;
/// How many rows one thread adds up in each round of [`sum_rows`].
const FOLD: usize = 48;

pub(crate) trait GpuKernel<const N: usize>: Kernel<N> + Copy {
    fn launch(&self, inputs: [CubeTensor; N]) -> CubeTensor;

    fn launch_back(
        &self,
        inputs: [CubeTensor; N],
        gradient: CubeTensor,
        data_is_tracked: bool,
    ) -> [Option<CubeTensor>; N];
}

/// Runs `kernel` on the CPU or a GPU, or gives `None` for any other backend.
pub(crate) fn fused_anywhere<const N: usize>(
    kernel: impl GpuKernel<N>,
    inputs: [&Tensor<3>; N],
) -> Option<Tensor<3>> {
    // With burn's `fusion` feature, a GPU tensor is a handle that these kernels cannot read.
    let is_plain = TypeId::of::<FloatTensor<Cube>>() == TypeId::of::<CubeTensor>();
    fused(kernel, inputs).or_else(|| is_plain.then(|| differentiable(OnGpu(kernel), inputs))?)
}

#[derive(Debug)]
struct OnGpu<K>(K);

impl<K: GpuKernel<N>, const N: usize> Operation<Cube, N> for OnGpu<K> {
    fn contiguous(tensor: FloatTensor<Cube>) -> FloatTensor<Cube> {
        same(into_contiguous(same(tensor)))
    }

    fn forward(&self, inputs: &[FloatTensor<Cube>; N]) -> FloatTensor<Cube> {
        same(self.0.launch(inputs.clone().map(same)))
    }

    fn backward(&self, call: Recorded<FloatTensor<Cube>, N>) -> [Option<FloatTensor<Cube>>; N] {
        same(self.0.launch_back(same(call.inputs), same(call.gradient), call.data_is_tracked))
    }
}

/// Converts between two names of one type.
fn same<A: Any, B: Any>(value: A) -> B {
    *(Box::new(value) as Box<dyn Any>).downcast().expect("`fused_anywhere` compared the types")
}

/// A row-major tensor on the device of `neighbour`, yet to be written.
fn empty(neighbour: &CubeTensor, shape: [usize; 3]) -> CubeTensor {
    let (client, device) = (neighbour.client.clone(), neighbour.device.clone());
    empty_device_contiguous_dtype(client, device, shape.into(), DType::F32)
}

fn buffer(tensor: &CubeTensor) -> BufferArg {
    tensor.clone().into_buffer_arg()
}

/// A launch of at least `threads`.
fn grid(neighbour: &CubeTensor, threads: usize) -> (CubeCount, CubeDim) {
    let cube = CubeDim::new_1d(128);
    (cubecl::calculate_cube_count_elemwise(&neighbour.client, threads, cube), cube)
}

/// The sum of `rows` tensors of `shape`, which lie one after another.
fn sum_rows(mut values: CubeTensor, mut rows: usize, shape: [usize; 3]) -> CubeTensor {
    let width: usize = shape.iter().product();
    loop {
        let left = rows.div_ceil(FOLD);
        let sums = empty(&values, [left * shape[0], shape[1], shape[2]]);
        let (count, cube) = grid(&values, left * width);
        let (from, to) = (buffer(&values), buffer(&sums));
        fold::launch(&values.client, count, cube, from, to, rows * width, left * width);
        if left == 1 {
            return sums;
        }
        (values, rows) = (sums, left);
    }
}

#[cube(launch)]
fn fold(values: &[f32], sums: &mut [f32], len: usize, sums_len: usize) {
    if ABSOLUTE_POS >= sums_len {
        terminate!();
    }
    let mut sum = 0.0f32;
    for at in range_stepped(ABSOLUTE_POS, len, sums_len) {
        sum += values[at];
    }
    sums[ABSOLUTE_POS] = sum;
}
