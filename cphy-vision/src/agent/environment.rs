use serde::Serialize;

use super::DepthImage;

/// What the agent can do in one step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Fly ahead at the same height.
    Forward,
    /// Turn left on the spot.
    YawLeft,
    /// Turn right on the spot.
    YawRight,
}

impl Action {
    /// In the order of the network's outputs.
    pub const ALL: [Self; 3] = [Self::Forward, Self::YawLeft, Self::YawRight];

    /// The actions worth taking after `previous`: all but the turn that would undo it, which in a
    /// still scene leads back to the same view.
    pub fn after(previous: Option<Self>) -> &'static [Self] {
        match previous {
            Some(Self::YawLeft) => &[Self::Forward, Self::YawLeft],
            Some(Self::YawRight) => &[Self::Forward, Self::YawRight],
            Some(Self::Forward) | None => &Self::ALL,
        }
    }

    pub(super) fn mirrored(self) -> Self {
        [Self::Forward, Self::YawRight, Self::YawLeft][self as usize]
    }
}

/// Why an episode is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The agent came to the target.
    Reached,
    /// It touched an obstacle.
    Crashed,
    /// It crossed the geofence.
    LeftFence,
    /// It ran out of steps.
    TimeLimit,
}

/// What came of an [`Action`].
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// The view after it.
    pub image: DepthImage,
    /// What it earned. Learning expects the largest rewards to be of the order of 100.
    pub reward: f64,
    /// Set if it was the episode's last.
    pub ending: Option<Ending>,
}

/// The outcome of one episode.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Episode {
    /// How many actions it took.
    pub steps: usize,
    /// The sum of their rewards.
    pub reward: f64,
    /// Why it ended.
    pub ending: Ending,
}

/// A simulated world that an agent acts in. Every episode must come to an end.
pub trait Environment {
    /// Starts the episode that `seed` fixes, and gives its first view.
    fn reset(&mut self, seed: u64) -> DepthImage;

    /// Carries out `action`.
    fn step(&mut self, action: Action) -> Step;

    /// Runs the episode of `seed`. `policy` chooses each action from the view and the action before.
    fn play(
        &mut self,
        seed: u64,
        policy: &mut dyn FnMut(&DepthImage, Option<Action>) -> Action,
    ) -> Episode {
        let (mut image, mut previous, mut steps, mut reward) = (self.reset(seed), None, 0, 0.0);
        loop {
            let action = policy(&image, previous);
            let step = self.step(action);
            previous = Some(action);
            (image, steps, reward) = (step.image, steps + 1, reward + step.reward);
            if let Some(ending) = step.ending {
                return Episode { steps, reward, ending };
            }
        }
    }
}
