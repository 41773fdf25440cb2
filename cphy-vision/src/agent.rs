//! A deep Q-network that learns to fly to a target from depth images, and explains its choices.
//!
//! It follows Çetin et al. (2024), doi 10.1007/s10489-024-05733-2, and exists to show Deep SHAP at
//! work on a learned policy. It acts in a simulated [`Environment`] only, and has no link to
//! any vehicle.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use cphy_vision::agent::{Agent, AgentSettings, Environment, Simulator};
//!
//! // The default of 26,000 steps learns the task. This only makes a start.
//! let settings = AgentSettings { steps: 1020, ..AgentSettings::default() };
//! let mut world = Simulator::default();
//! let agent = Agent::fit(&mut world, &settings, &mut |_| ControlFlow::Continue(()))?;
//! let episode = world.play(7, &mut |image, previous| agent.predict(image, previous));
//! println!("{:?} after {} steps", episode.ending, episode.steps);
//!
//! let background: Vec<_> = (0..20).map(|seed| world.reset(seed)).collect();
//! let image = world.reset(20);
//! let explanation = agent.explainer(&background)?.explain(&image, agent.predict(&image, None))?;
//! assert_eq!(explanation.draw_absolute().size(), [256, 144]);
//! # Ok::<(), cphy_vision::Error>(())
//! ```

mod depth_image;
mod environment;
mod learning;
mod network;
mod policy;
mod pooled;
mod replay;
mod scene;
mod settings;
mod simulator;
mod view;

pub use depth_image::DepthImage;
pub use environment::{Action, Ending, Environment, Episode, Step};
pub use policy::{Agent, AgentExplainer};
pub use settings::AgentSettings;
pub use simulator::Simulator;
