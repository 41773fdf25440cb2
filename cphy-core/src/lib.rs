#![doc = include_str!("../README.md")]

mod airspace;
mod bounding_box;
mod detection;
mod error;
mod file;
mod forecast;
mod geodesy;
mod history;
mod intent;
mod sample;
pub mod scores;
mod sensing;
mod softmax;
mod time;
mod trajectory;
mod zone;

pub use airspace::{Airspace, AirspacePredictor, BoxForecast, PathPoint, PossiblePath};
pub use bounding_box::BoundingBox;
pub use detection::{Detection, Frame, ObjectDetector, Payload, PixelBox};
pub use error::{Error, StageError};
pub use file::{read_within, write_atomically};
pub use forecast::{Forecast, TrajectoryForecaster};
pub use geodesy::{Ecef, EllipsoidHeight, Geodetic, Latitude, LocalFrame, Longitude, wrap_angle};
pub use history::History;
pub use intent::{Intent, IntentClassifier};
pub use nalgebra;
pub use sample::Sample;
pub use sensing::{Estimate, Measurement, Report};
pub use softmax::softmax;
pub use time::Timestamp;
pub use trajectory::Trajectory;
pub use zone::{
    ActivePeriod, DailyPeriod, HeightLimit, HeightReference, MapPoint, Outline, Restriction,
    Schedule, Zone, ZoneVolume,
};

/// East, north and up in a [`LocalFrame`]: metres for a position, metres a second for a velocity.
pub type Enu = nalgebra::Vector3<f64>;
