#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "conflict")]
pub use cphy_conflict as conflict;
#[cfg(feature = "control")]
pub use cphy_control as control;
pub use cphy_core::*;
#[cfg(feature = "intent")]
pub use cphy_intent as intent;
#[cfg(feature = "io")]
pub use cphy_io as io;
#[cfg(feature = "irl")]
pub use cphy_irl as irl;
#[cfg(feature = "reservoir")]
pub use cphy_reservoir as reservoir;
#[cfg(feature = "track")]
pub use cphy_track as track;
#[cfg(feature = "vision")]
pub use cphy_vision as vision;

#[cfg(feature = "pipeline")]
pub mod pipeline;
