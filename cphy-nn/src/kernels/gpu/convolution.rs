#![expect(clippy::manual_is_multiple_of, reason = "kernels have only the operator")]

use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{BUSY_THREADS, GpuKernel, buffer, empty, grid, sum_rows};
use crate::kernels::{ImageConvolution, Kernel};

type Quad = Vector<f32, Const<4>>;

/// The sizes of a pass from a source map to a target map. The source's channels are counted in
/// its vectors, and the target's in fours.
#[derive(CubeLaunch, CubeType)]
struct Sizes {
    batch: usize,
    height: usize,
    width: usize,
    vectors: usize,
    target_height: usize,
    target_width: usize,
    quads: usize,
    kernel: usize,
    stride: usize,
}

/// A map's height, width and channels.
type Extent = ([usize; 2], usize);

impl GpuKernel<2> for ImageConvolution {
    fn launch(&self, [data, weight]: [CubeTensor; 2]) -> CubeTensor {
        let output = empty(&data, self.output_shape());
        self.launch_convolve(self.extents(), [&data, &weight, &output], false);
        output
    }

    fn launch_back(
        &self,
        [data, weight]: [CubeTensor; 2],
        gradient: CubeTensor,
        data_is_tracked: bool,
    ) -> [Option<CubeTensor>; 2] {
        let Self { batch, inputs, outputs, kernel, .. } = *self;
        let [source, target] = self.extents();
        let d_data = data_is_tracked.then(|| {
            let len = kernel * kernel * inputs * outputs;
            let transposed = empty(&data, [kernel * kernel, outputs, inputs]);
            let (count, cube) = grid(&data, len);
            let (from, to) = (buffer(&weight), buffer(&transposed));
            transpose::launch(&data.client, count, cube, from, to, len, inputs, outputs);
            let d_data = empty(&data, [batch, self.size[0] * self.size[1], inputs]);
            self.launch_convolve([target, source], [&gradient, &transposed, &d_data], true);
            d_data
        });

        let threads = kernel * kernel * inputs / lanes(inputs) * outputs / 16;
        let parts = (BUSY_THREADS / threads).clamp(1, batch * target.0[0]);
        let sums = empty(&data, [parts * kernel * kernel, inputs, outputs]);
        let (count, cube) = grid(&data, parts * threads);
        correlate::launch(
            &data.client,
            count,
            cube,
            lanes(inputs),
            buffer(&data),
            buffer(&gradient),
            buffer(&sums),
            self.sizes([source, target]),
            parts,
        );
        [d_data, Some(sum_rows(sums, parts, [kernel * kernel, inputs, outputs]))]
    }
}

impl ImageConvolution {
    fn extents(&self) -> [Extent; 2] {
        [(self.size, self.inputs), (self.output_size(), self.outputs)]
    }

    fn sizes(&self, [([height, width], inputs), (target, outputs)]: [Extent; 2]) -> SizesLaunch {
        let Self { batch, kernel, stride, .. } = *self;
        let (vectors, quads) = (inputs / lanes(inputs), outputs / 4);
        SizesLaunch::new(batch, height, width, vectors, target[0], target[1], quads, kernel, stride)
    }

    fn launch_convolve(&self, extents: [Extent; 2], tensors: [&CubeTensor; 3], backward: bool) {
        let [(_, inputs), ([height, width], outputs)] = extents;
        let images = if self.batch > 2 { 8 } else { 1 };
        let threads = self.batch.div_ceil(images) * height * width * outputs / 4;
        let (count, cube) = grid(tensors[0], threads);
        let [source, weight, target] = tensors.map(buffer);
        let (client, lanes, sizes) = (&tensors[0].client, lanes(inputs), self.sizes(extents));
        convolve::launch(
            client, count, cube, lanes, source, weight, target, sizes, images, backward,
        );
    }
}

fn lanes(channels: usize) -> usize {
    if channels.is_multiple_of(4) { 4 } else { 1 }
}

/// Each thread makes four channels of one pixel in several `images`, which share their weights.
#[cube(launch)]
fn convolve<N: Size>(
    source: &[Vector<f32, N>],
    weight: &[Quad],
    target: &mut [Quad],
    sizes: &Sizes,
    #[comptime] images: usize,
    #[comptime] backward: bool,
) {
    let target_len = sizes.target_height * sizes.target_width * sizes.quads;
    let first_image = ABSOLUTE_POS / target_len * images;
    if first_image >= sizes.batch {
        terminate!();
    }
    let place = ABSOLUTE_POS % target_len;
    let y = place / sizes.quads / sizes.target_width;
    let x = place / sizes.quads % sizes.target_width;
    let mut sums = Array::<Quad>::new(images);
    let mut starts = Array::<usize>::new(images);
    #[unroll]
    for image in 0..images {
        sums[image] = Quad::new(0.0f32);
        let index = min(first_image + image, sizes.batch - 1);
        starts[image] = index * sizes.height * sizes.width * sizes.vectors;
    }

    for tap_y in 0..sizes.kernel {
        let source_y = reach(y, tap_y, sizes, backward);
        for tap_x in 0..sizes.kernel {
            let source_x = reach(x, tap_x, sizes, backward);
            if source_y < sizes.height && source_x < sizes.width {
                let pixel = (source_y * sizes.width + source_x) * sizes.vectors;
                let tap = (tap_y * sizes.kernel + tap_x) * sizes.vectors;
                for vector in 0..sizes.vectors {
                    let mut weights = Array::<Quad>::new(N::value());
                    #[unroll]
                    for lane in 0..N::value() {
                        let row = (tap + vector) * N::value() + lane;
                        weights[lane] = weight[row * sizes.quads + place % sizes.quads];
                    }
                    #[unroll]
                    for image in 0..images {
                        let values = source[starts[image] + pixel + vector];
                        #[unroll]
                        for lane in 0..N::value() {
                            sums[image] += Quad::new(values.extract(lane)) * weights[lane];
                        }
                    }
                }
            }
        }
    }

    #[unroll]
    for image in 0..images {
        if first_image + image < sizes.batch {
            target[(first_image + image) * target_len + place] = sums[image];
        }
    }
}

/// The source coordinate that `tap` joins to `target`, or one past the map if there is none.
#[cube]
fn reach(target: usize, tap: usize, sizes: &Sizes, #[comptime] backward: bool) -> usize {
    let (padding, none) = (sizes.kernel / 2, sizes.height + sizes.width);
    if backward {
        let padded = target + padding;
        let is_met = padded >= tap && (padded - tap) % sizes.stride == 0;
        select(is_met, (padded - tap) / sizes.stride, none)
    } else {
        let padded = target * sizes.stride + tap;
        select(padded >= padding, padded - padding, none)
    }
}

/// Each thread sums the gradient of one vector of inputs by sixteen outputs over a part of the rows.
#[cube(launch)]
fn correlate<N: Size>(
    data: &[Vector<f32, N>],
    gradient: &[Quad],
    parts_sums: &mut [Quad],
    sizes: &Sizes,
    parts: usize,
) {
    let (taps, groups) = (sizes.kernel * sizes.kernel, sizes.quads / 4);
    let vector = ABSOLUTE_POS % sizes.vectors;
    let first_quad = ABSOLUTE_POS / sizes.vectors % groups * 4;
    let tap = ABSOLUTE_POS / (sizes.vectors * groups) % taps;
    let part = ABSOLUTE_POS / (sizes.vectors * groups * taps);
    if part >= parts {
        terminate!();
    }
    let lanes = N::value();
    let len = comptime![4 * lanes];
    let mut sums = Array::<Quad>::new(len);
    #[unroll]
    for at in 0..len {
        sums[at] = Quad::new(0.0f32);
    }

    let (tap_y, tap_x) = (tap / sizes.kernel, tap % sizes.kernel);
    for row in range_stepped(part, sizes.batch * sizes.target_height, parts) {
        let y = reach(row % sizes.target_height, tap_y, sizes, false);
        let data_row = (row / sizes.target_height * sizes.height + y) * sizes.width;
        for column in 0..sizes.target_width {
            let x = reach(column, tap_x, sizes, false);
            if y < sizes.height && x < sizes.width {
                let values = data[(data_row + x) * sizes.vectors + vector];
                let start = (row * sizes.target_width + column) * sizes.quads + first_quad;
                #[unroll]
                for quad in 0..4usize {
                    let slopes = gradient[start + quad];
                    #[unroll]
                    for lane in 0..N::value() {
                        sums[lane * 4 + quad] += Quad::new(values.extract(lane)) * slopes;
                    }
                }
            }
        }
    }

    let first_row = ((part * taps + tap) * sizes.vectors + vector) * N::value();
    #[unroll]
    for at in 0..len {
        parts_sums[(first_row + at / 4) * sizes.quads + first_quad + at % 4] = sums[at];
    }
}

/// Transposes each of the matrices in `from`.
#[cube(launch)]
fn transpose(from: &[f32], to: &mut [f32], len: usize, rows: usize, columns: usize) {
    if ABSOLUTE_POS < len {
        let within = ABSOLUTE_POS % (rows * columns);
        to[ABSOLUTE_POS] = from[ABSOLUTE_POS - within + within % rows * columns + within / rows];
    }
}
