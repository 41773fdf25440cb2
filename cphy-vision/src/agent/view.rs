//! Casts a ray through each pixel of a level pinhole camera.

use super::DepthImage;
use super::scene::{Cylinder, FENCE_M, HEIGHT_M, Point, Pose, Scene, left_of};

const WIDTH: usize = DepthImage::WIDTH;
const HEIGHT: usize = DepthImage::HEIGHT;
/// The field of view is 90° across.
const FOCAL_PX: f64 = WIDTH as f64 / 2.0;
/// The part of the fence that is this near shows as a grid.
const GRID_RANGE_M: f64 = 1.0;
const GRID_PITCH_PX: usize = 16;

/// The depths of one column of pixels, in metres.
type Column = [f32; HEIGHT];

pub(super) fn render(scene: &Scene, pose: Pose) -> DepthImage {
    // The depth at which each row's ray has risen by a metre.
    let runs: Column = std::array::from_fn(|row| FOCAL_PX as f32 / offset(row, HEIGHT) as f32);
    let ground = runs.map(|run| if run < 0.0 { -run * HEIGHT_M as f32 } else { f32::INFINITY });
    let (solids, ahead): (Vec<_>, _) = (scene.solids().collect(), pose.ahead());
    let mut pixels = vec![0; WIDTH * HEIGHT];
    for x in 0..WIDTH {
        // The column's rays advance by this over the ground for each metre of depth.
        let ray = ahead + offset(x, WIDTH) / FOCAL_PX * left_of(ahead);
        let mut depths = ground;
        solids.iter().for_each(|solid| draw(solid, pose.position, ray, &runs, &mut depths));
        draw_grid(x, distance_to_fence(pose.position, ray.normalize()), &mut depths);
        for (row, depth) in pixels.chunks_exact_mut(WIDTH).zip(depths) {
            row[x] = (depth * (255.0 / DepthImage::RANGE_M as f32) + 0.5) as u8;
        }
    }
    DepthImage(pixels)
}

/// How far a pixel's centre lies before the middle of its row or column.
fn offset(pixel: usize, pixels: usize) -> f64 {
    (pixels - 1) as f64 / 2.0 - pixel as f64
}

/// A ray is inside the solid where it is both over its circle and between its heights.
fn draw(solid: &Cylinder, eye: Point, ray: Point, runs: &Column, depths: &mut Column) {
    let to_centre = solid.centre - eye;
    let middle = to_centre.dot(&ray) / ray.norm_squared();
    let square = solid.radius_m.powi(2) - (to_centre - middle * ray).norm_squared();
    if square < 0.0 {
        return;
    }
    let half = (square / ray.norm_squared()).sqrt();
    let (enters, leaves) = ((middle - half).max(0.0) as f32, (middle + half) as f32);
    let [bottom, top] = solid.heights_m.map(|height| (height - HEIGHT_M) as f32);
    for (depth, run) in depths.iter_mut().zip(runs) {
        let (a, b) = (bottom * run, top * run);
        let (first, last) = (a.min(b).max(enters), a.max(b).min(leaves));
        *depth = if first <= last { depth.min(first) } else { *depth };
    }
}

fn distance_to_fence(from: Point, direction: Point) -> f64 {
    let along = |axis: usize| (FENCE_M.copysign(direction[axis]) - from[axis]) / direction[axis];
    along(0).min(along(1))
}

/// The black lines thicken from 2 to 6 pixels as the fence comes nearer.
fn draw_grid(x: usize, fence_m: f64, depths: &mut Column) {
    if fence_m > GRID_RANGE_M {
        return;
    }
    let thickness_px = (6.0 - 4.0 * fence_m.max(0.0) / GRID_RANGE_M).round() as usize;
    let is_line = |pixel: usize| (pixel + thickness_px / 2) % GRID_PITCH_PX < thickness_px;
    (0..HEIGHT).filter(|&y| is_line(x) || is_line(y)).for_each(|y| depths[y] = 0.0);
}
