//! Convolution of a batch of images, forward and backward.

use std::slice::{ChunksExact, ChunksExactMut};

use fearless_simd::Level;
use rayon::prelude::*;

use super::matrix::{Left, Matrix, Onto, Right, add_to, multiply};
use super::recycling::recycled;
use super::{Activation, Call, Filter, Kernel, Plane, Source, Sweep};

/// The batch is shared out in this many parts however many threads there are, so that the order
/// of the sums, and with it the result, does not depend on them.
const PARTS: usize = 16;

/// Inputs: data `[batch, height × width, inputs]` and weight `[kernel², inputs, outputs]`.
///
/// The kernel is 1 or 3, the stride 1 or 2, and the sides are multiples of the stride. The outputs,
/// and the inputs if the data needs a gradient, are a multiple of the lanes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ImageConvolution {
    pub level: Level,
    pub batch: usize,
    pub size: [usize; 2],
    pub inputs: usize,
    pub outputs: usize,
    pub kernel: usize,
    pub stride: usize,
}

impl Kernel<2> for ImageConvolution {
    const RECYCLES: bool = true;

    fn output_shape(&self) -> [usize; 3] {
        [self.batch, self.output_size().iter().product(), self.outputs]
    }

    fn forward(&self, [data, weight]: [&[f32]; 2]) -> Vec<f32> {
        let Self { level, outputs, .. } = *self;
        let filter = Filter::new(level, weight.len() / outputs, &vec![0.0; outputs], |row, at| {
            weight[row * outputs + at]
        });
        let size = self.output_size();
        let mut output = recycled(self.output_shape().iter().product());
        let parts = self.parts(data).zip(self.parts_mut(&mut output));
        parts.for_each(|(data, output)| {
            let mut plane = self.plane(self.size, self.inputs);
            for (image, output) in data.zip(output) {
                let sources = self.windows(image, &mut plane);
                sweep(&sources, &filter, size).write(output, [size[1] * outputs, outputs]);
            }
        });
        output
    }

    fn backward(&self, call: Call<'_, 2>) -> [Vec<f32>; 2] {
        let [data, weight] = call.inputs;
        let d_data = call.data_is_tracked.then(|| self.data_gradient(weight, call.gradient));
        [d_data.unwrap_or_default(), self.weight_gradient(data, call.gradient)]
    }
}

impl ImageConvolution {
    pub fn output_size(&self) -> [usize; 2] {
        self.size.map(|side| side / self.stride)
    }

    fn weight_gradient(&self, data: &[f32], gradient: &[f32]) -> Vec<f32> {
        let (outputs, depth) = (self.outputs, self.kernel * self.inputs);
        let width = self.output_size()[1];
        // Without windows, the rows of an image follow each other and can be taken together.
        let pixels = if self.kernel == 1 { width * 64_usize.div_ceil(width) } else { width };
        let part_sums = self.parts(data).zip(self.parts(gradient)).map(|(data, gradient)| {
            let mut sums: Vec<_> =
                (0..self.kernel).map(|_| Matrix::zeros(depth, outputs)).collect();
            let mut plane = self.plane(self.size, self.inputs);
            for (image, gradient) in data.zip(gradient) {
                let sources = self.windows(image, &mut plane);
                for (index, values) in gradient.chunks(pixels * outputs).enumerate() {
                    let right = Right { values, stride: outputs, width: outputs };
                    for (source, sums) in sources.iter().zip(&mut sums) {
                        let runs = &source.values[index * pixels / width * source.strides[0]..];
                        let left =
                            Left::new(runs, source.strides[1], values.len() / outputs, depth);
                        multiply(self.level, sums, Onto::Output, left.transposed(), right);
                    }
                }
            }
            sums
        });
        let mut total = vec![0.0; self.kernel * depth * outputs];
        for sums in part_sums.collect::<Vec<_>>() {
            for (total, sums) in total.chunks_exact_mut(depth * outputs).zip(&sums) {
                add_to(total, sums);
            }
        }
        total
    }

    /// The gradient is convolved with the mirrored filter. At stride 2, each of the four phases of
    /// the input's pixels meets its own part of that filter.
    fn data_gradient(&self, weight: &[f32], gradient: &[f32]) -> Vec<f32> {
        let Self { level, inputs, outputs, kernel, stride, .. } = *self;
        // The taps that reach a phase, in the order of the gradient's pixels.
        let taps = |phase: usize| match (kernel, stride, phase) {
            (1, ..) => &[0][..],
            (_, 1, _) => &[2, 1, 0],
            (_, _, 0) => &[1],
            _ => &[2, 0],
        };
        let phases: Vec<_> = (0..stride * stride)
            .map(|phase| {
                let (down, across) = (taps(phase / stride), taps(phase % stride));
                let taps = down.iter().flat_map(|y| across.iter().map(move |x| y * kernel + x));
                let rows: Vec<usize> = taps
                    .flat_map(|tap| (0..outputs).map(move |at| tap * inputs * outputs + at))
                    .collect();
                let filter = Filter::new(level, rows.len(), &vec![0.0; inputs], |row, input| {
                    weight[rows[row] + input * outputs]
                });
                let start = (phase / stride * self.size[1] + phase % stride) * inputs;
                (filter, start, [down.len(), across.len()])
            })
            .collect();

        let (size, corner) = (self.output_size(), stride - 1);
        let strides = [stride * self.size[1] * inputs, stride * inputs];
        let mut d_data = recycled(self.batch * self.size[0] * self.size[1] * inputs);
        self.parts(gradient).zip(self.parts_mut(&mut d_data)).for_each(|(gradient, d_data)| {
            let mut plane = self.plane(size, outputs);
            for (gradient, d_image) in gradient.zip(d_data) {
                plane.iter_mut().for_each(|plane| plane.set(gradient));
                for (filter, start, [down, across]) in &phases {
                    let sources: Vec<Source> = match &plane {
                        Some(plane) => (0..*down)
                            .map(|y| plane.runs([corner + y, corner], *across, 1))
                            .collect(),
                        None => vec![pixels(gradient, size[1], outputs)],
                    };
                    sweep(&sources, filter, size).write(&mut d_image[*start..], strides);
                }
            }
        });
        d_data
    }

    /// Room to put a border round one image, if the kernel needs it.
    fn plane(&self, size: [usize; 2], channels: usize) -> Option<Plane> {
        (self.kernel > 1).then(|| Plane::zeros(size, channels))
    }

    fn windows<'a>(&self, image: &'a [f32], plane: &'a mut Option<Plane>) -> Vec<Source<'a>> {
        let Some(plane) = plane else { return vec![pixels(image, self.size[1], self.inputs)] };
        plane.set(image);
        plane.windows(self.stride).to_vec()
    }

    /// The images of each part of a batch.
    fn parts<'a>(
        &self,
        values: &'a [f32],
    ) -> impl IndexedParallelIterator<Item = ChunksExact<'a, f32>> {
        let len = values.len() / self.batch;
        values.par_chunks(len * self.part_images()).map(move |part| part.chunks_exact(len))
    }

    fn parts_mut<'a>(
        &self,
        values: &'a mut [f32],
    ) -> impl IndexedParallelIterator<Item = ChunksExactMut<'a, f32>> {
        let len = values.len() / self.batch;
        values.par_chunks_mut(len * self.part_images()).map(move |part| part.chunks_exact_mut(len))
    }

    fn part_images(&self) -> usize {
        self.batch.div_ceil(PARTS).max(2)
    }
}

fn pixels(values: &[f32], width: usize, channels: usize) -> Source<'_> {
    Source { values, strides: [width * channels, channels], depth: channels, upsampling: 0 }
}

fn sweep<'a>(sources: &'a [Source], filter: &'a Filter, size: [usize; 2]) -> Sweep<'a> {
    Sweep {
        sources,
        filter,
        activation: Activation::Linear,
        shortcut: None,
        writes_plain: true,
        size,
    }
}
