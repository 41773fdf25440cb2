//! The maximum over a square around each pixel of a batch of images, forward and backward.

use rayon::prelude::*;

use super::{Call, Kernel, POOL_SIDE, Plane};

/// Input and output: `[batch, height × width, channels]`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Maximum {
    pub batch: usize,
    pub size: [usize; 2],
    pub channels: usize,
}

impl Kernel<1> for Maximum {
    fn output_shape(&self) -> [usize; 3] {
        [self.batch, self.size[0] * self.size[1], self.channels]
    }

    fn forward(&self, [data]: [&[f32]; 1]) -> Vec<f32> {
        let (mut output, len) = (vec![0.0; data.len()], data.len() / self.batch);
        output.par_chunks_mut(len).zip(data.par_chunks(len)).for_each(|(output, image)| {
            let [mut input, mut maxima] = [(); 2].map(|()| Plane::zeros(self.size, self.channels));
            input.set(image);
            maxima.pool(&input, larger);
            let rows = output.chunks_exact_mut(len / self.size[0]).zip(maxima.rows_mut());
            rows.for_each(|(to, from)| to.copy_from_slice(from));
        });
        output
    }

    /// Each gradient goes to the first pixel of its square that holds the maximum.
    fn backward(&self, call: Call<'_, 1>) -> [Vec<f32>; 1] {
        let (Self { size: [height, width], channels, .. }, [data]) = (*self, call.inputs);
        let (mut d_data, len) = (vec![0.0; data.len()], data.len() / self.batch);
        let around = |at: usize, side: usize| {
            at.saturating_sub(POOL_SIDE / 2)..side.min(at + POOL_SIDE / 2 + 1)
        };
        d_data.par_chunks_mut(len).enumerate().for_each(|(image, d_image)| {
            let [data, maxima, gradient] =
                [data, call.output, call.gradient].map(|all| &all[image * len..][..len]);
            let mut left = gradient.to_vec();
            let pixels = left.chunks_exact_mut(channels).zip(maxima.chunks_exact(channels));
            for (pixel, (left, maxima)) in pixels.enumerate() {
                for y in around(pixel / width, height) {
                    for at in around(pixel % width, width).map(|x| (y * width + x) * channels) {
                        let inputs = d_image[at..].iter_mut().zip(&data[at..]);
                        for ((d, value), (left, maximum)) in inputs.zip(left.iter_mut().zip(maxima))
                        {
                            let share = if value == maximum { *left } else { 0.0 };
                            (*d, *left) = (*d + share, *left - share);
                        }
                    }
                }
            }
        });
        [d_data]
    }
}

/// Unlike `f32::max`, this is one instruction.
#[inline(always)]
pub(crate) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}
