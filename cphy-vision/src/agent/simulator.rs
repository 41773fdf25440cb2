use super::scene::{FENCE_M, Pose, Scene, distance_to_path};
use super::view::render;
use super::{Action, DepthImage, Ending, Environment, Step};

const FORWARD_M: f64 = 1.0;
const YAW_RAD: f64 = 30_f64.to_radians();
const REACH_M: f64 = 1.0;
const REWARD_FOR_REACHING: f64 = 100.0;
const MAX_STEPS: usize = 180;
/// The penalty of a step rises by 1 after each run of this many.
const STEPS_PER_PENALTY: usize = 50;

/// The paper's task: fly to a hovering drone that is 8 m away, among trees and inside a geofence.
///
/// Both drones keep a height of 4 m, and the fence is a square of 14 m. Each seed has its own start,
/// heading, target and four trees. One tree always blocks the straight way to the target, and may
/// hide up to half of it. The camera's field of view is 90°, and a grid covers whatever part of the
/// fence is within 1 m.
///
/// A step is 1 m forward or a turn of 30°. Coming within 1 m of the target earns 100. Any other
/// step earns the metres gained on the target, less a penalty of 1 that rises by 1 after each 50
/// steps. An episode also ends within 0.3 m of a tree, beyond the fence or after 180 steps, with no
/// further penalty.
#[derive(Debug, Clone)]
pub struct Simulator {
    scene: Scene,
    pose: Pose,
    steps: usize,
    ending: Option<Ending>,
}

impl Default for Simulator {
    /// At the start of the episode of seed 0.
    fn default() -> Self {
        Self::starting(Scene::new(0))
    }
}

impl Simulator {
    fn starting(scene: Scene) -> Self {
        Self { pose: scene.start, scene, steps: 0, ending: None }
    }

    /// The target's angle to the left of the heading, from −π to π. The agent is not told this.
    pub fn target_bearing_rad(&self) -> f64 {
        let (ahead, to_target) = (self.pose.ahead(), self.scene.target - self.pose.position);
        ahead.perp(&to_target).atan2(ahead.dot(&to_target))
    }

    /// How far away the target is. The agent is not told this.
    pub fn target_distance_m(&self) -> f64 {
        (self.scene.target - self.pose.position).norm()
    }

    /// Moves the agent, and returns the reward.
    fn advance(&mut self, action: Action) -> f64 {
        let (from, distance_m) = (self.pose.position, self.target_distance_m());
        match action {
            Action::Forward => self.pose.position += FORWARD_M * self.pose.ahead(),
            Action::YawLeft => self.pose.heading_rad += YAW_RAD,
            Action::YawRight => self.pose.heading_rad -= YAW_RAD,
        }
        let (path, penalty) = ([from, self.pose.position], 1 + self.steps / STEPS_PER_PENALTY);
        self.steps += 1;
        let endings = [
            (self.scene.blocks(path), Ending::Crashed),
            (self.pose.position.amax() > FENCE_M, Ending::LeftFence),
            (distance_to_path(self.scene.target, path) <= REACH_M, Ending::Reached),
            (self.steps == MAX_STEPS, Ending::TimeLimit),
        ];
        self.ending = endings.into_iter().find_map(|(happened, ending)| happened.then_some(ending));
        match self.ending {
            Some(Ending::Reached) => REWARD_FOR_REACHING,
            _ => distance_m - self.target_distance_m() - penalty as f64,
        }
    }
}

impl Environment for Simulator {
    fn reset(&mut self, seed: u64) -> DepthImage {
        *self = Self::starting(Scene::new(seed));
        render(&self.scene, self.pose)
    }

    /// Once the episode is over, this changes and earns nothing.
    fn step(&mut self, action: Action) -> Step {
        let reward = if self.ending.is_none() { self.advance(action) } else { 0.0 };
        Step { image: render(&self.scene, self.pose), reward, ending: self.ending }
    }
}
