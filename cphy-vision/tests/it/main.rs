//! The detector, its data, its scores and its advice, as a user meets them.

#[cfg(feature = "agent")]
mod agent;
mod camera;
mod dataset;
mod evaluation;
mod explanation;
mod pictures;
mod reference;
mod threat;
mod training;

use cphy_vision::{Class, Detection, Payload, PixelBox, Role};

fn class(name: &str, role: Role) -> Class {
    Class { name: name.to_owned(), role }
}

fn detection(class: &str, score: f64, bounds: PixelBox) -> Detection {
    let payload = Payload::NotAssessed;
    Detection { class: class.to_owned(), score, bounds, drone_probability: 0.5, payload }
}
