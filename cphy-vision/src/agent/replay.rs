//! Prioritised experience replay.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::Action;
use super::pooled::Pooled;

/// What followed a frame. The frame that it led to is in the next slot.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Transition {
    pub action: Action,
    pub reward: f32,
    /// Whether nothing can be earned after it.
    pub is_final: bool,
    /// Whether the network would have chosen the action too.
    pub is_greedy: bool,
}

/// A ring of frames, each stored once, that draws transitions in proportion to their priority.
pub(super) struct Replay {
    slots: Vec<(Pooled, Option<Transition>)>,
    capacity: usize,
    newest: usize,
    /// A binary tree of sums from index 1, whose leaves from index `capacity` are the priorities.
    sums: Vec<f64>,
    highest_priority: f64,
}

impl Replay {
    pub fn new(capacity: usize) -> Self {
        let sums = vec![0.0; 2 * capacity];
        Self { slots: Vec::new(), capacity, newest: capacity - 1, sums, highest_priority: 1.0 }
    }

    /// Adds the first frame of an episode, in place of the oldest frame if there is no room.
    pub fn start(&mut self, frame: Pooled) {
        self.newest = self.after(self.newest);
        match self.slots.get_mut(self.newest) {
            Some(slot) => *slot = (frame, None),
            None => self.slots.push((frame, None)),
        }
        self.set_priority(self.newest, 0.0);
    }

    /// Adds the `transition` from the newest frame to `frame`, as likely to be drawn as any.
    pub fn extend(&mut self, transition: Transition, frame: Pooled) {
        self.slots[self.newest].1 = Some(transition);
        self.set_priority(self.newest, self.highest_priority);
        self.start(frame);
    }

    pub fn frame(&self, slot: usize) -> &Pooled {
        &self.slots[slot].0
    }

    pub fn transition(&self, slot: usize) -> Option<Transition> {
        self.slots[slot].1
    }

    pub fn after(&self, slot: usize) -> usize {
        (slot + 1) % self.capacity
    }

    pub fn priority(&self, slot: usize) -> f64 {
        self.sums[self.capacity + slot]
    }

    pub fn set_priority(&mut self, slot: usize, priority: f64) {
        self.highest_priority = self.highest_priority.max(priority);
        let mut node = self.capacity + slot;
        self.sums[node] = priority;
        while node > 1 {
            node /= 2;
            self.sums[node] = self.sums[2 * node] + self.sums[2 * node + 1];
        }
    }

    /// The slots of `count` transitions, one from each equal share of the total priority.
    pub fn draw(&self, count: usize, random: &mut Xoshiro256PlusPlus) -> Vec<usize> {
        let draw = |share: usize| {
            let mut mass = self.sums[1] * (share as f64 + random.random::<f64>()) / count as f64;
            let mut node = 1;
            while node < self.capacity {
                node *= 2;
                // Rounding must not lead into a branch that holds nothing.
                if mass >= self.sums[node] && self.sums[node + 1] > 0.0 {
                    mass -= self.sums[node];
                    node += 1;
                }
            }
            node - self.capacity
        };
        (0..count).map(draw).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::agent::DepthImage;

    fn frame(byte: u8) -> Pooled {
        Pooled::of(&DepthImage(vec![byte; DepthImage::WIDTH * DepthImage::HEIGHT]))
    }

    #[test]
    fn a_full_ring_draws_by_priority_and_keeps_each_transition_before_its_result() {
        let mut replay = Replay::new(5);
        for byte in 0..8 {
            let reward = f32::from(byte);
            let transition =
                Transition { action: Action::Forward, reward, is_final: false, is_greedy: true };
            if byte % 5 == 0 {
                replay.start(frame(byte))
            } else {
                replay.extend(transition, frame(byte))
            }
        }
        // The slots hold frames 5, 6, 7, 3 and 4. Frame 4 ended an episode, and 7 is the newest.
        replay.set_priority(1, 3.0);
        replay.set_priority(3, 6.0);
        let mut counts = [0; 5];
        for slot in replay.draw(1000, &mut Xoshiro256PlusPlus::seed_from_u64(0)) {
            let byte = replay.transition(slot).unwrap().reward as u8;
            assert!(*replay.frame(slot) == frame(byte - 1));
            assert!(*replay.frame(replay.after(slot)) == frame(byte));
            counts[slot] += 1;
        }
        assert_eq!(counts, [100, 300, 0, 600, 0]);
    }
}
