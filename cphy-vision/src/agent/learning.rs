//! Double Q-learning from prioritised replay.

use std::ops::ControlFlow;

use cphy_nn::burn::tensor::{Device, Tensor, TensorData};
use cphy_nn::{TrainSettings, Trainer};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

use super::network::{ACTIONS, Network, best, rows};
use super::pooled::Pooled;
use super::replay::{Replay, Transition};
use super::{Action, Agent, AgentSettings, Ending, Environment, Episode};
use crate::Error;

/// The network's values count this much reward as 1.
const REWARD_UNIT: f64 = 100.0;
/// Added to each error, so that every transition can still be drawn.
const LEAST_ERROR: f64 = 1e-3;
/// Set in the seed of each episode of training.
const TRAINING_BIT: u64 = 1 << 63;

impl Agent {
    /// Learns by acting in `environment`, on one thread. `observer` hears of each finished episode
    /// and may stop the training.
    ///
    /// The episodes' seeds are 2⁶³ or more, so any lower seed gives an episode that it never saw.
    ///
    /// # Errors
    /// [`Error::Invalid`] names a setting, or says that a reward or the loss is not finite.
    pub fn fit(
        environment: &mut dyn Environment,
        settings: &AgentSettings,
        observer: &mut dyn FnMut(&Episode) -> ControlFlow<()>,
    ) -> Result<Self, Error> {
        settings.check()?;
        // Until it has seen a large block freed, glibc hands the memory of each update back to the
        // system, and taking it again costs a third of the time.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 24)));
        let mut learner = Learner::new(settings);
        while let Some(episode) = learner.play(environment)? {
            if observer(&episode).is_break() {
                break;
            }
        }
        Ok(Self { network: learner.online })
    }
}

struct Learner<'a> {
    settings: &'a AgentSettings,
    trainer: Trainer<Network>,
    /// The trainer's present weights.
    online: Network,
    target: Network,
    replay: Replay,
    random: Xoshiro256PlusPlus,
    steps: usize,
}

/// What the value of `action` in a replayed frame should be: `reward` + `discount` × the value of
/// the frame that `last_action` led to.
struct Lesson {
    action: Action,
    reward: f32,
    discount: f32,
    last_action: Action,
}

impl<'a> Learner<'a> {
    fn new(settings: &'a AgentSettings) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
        let online = Network::new(random.next_u64());
        let training = TrainSettings { weight_decay: settings.weight_decay, ..Default::default() };
        let (trainer, target) = (Trainer::new(online.clone(), &training), online.clone());
        let replay = Replay::new(settings.replay_frames);
        Self { settings, trainer, online, target, replay, random, steps: 0 }
    }

    /// Learns through one episode, or gives `None` if the steps run out first.
    fn play(&mut self, environment: &mut dyn Environment) -> Result<Option<Episode>, Error> {
        let mut frame = Pooled::of(&environment.reset(self.random.next_u64() | TRAINING_BIT));
        self.replay.start(frame.clone());
        let (first_step, mut previous, mut total) = (self.steps, None, 0.0);
        while self.steps < self.settings.steps {
            let greedy = best(self.online.values(&[frame])[0], previous);
            let explores = self.random.random::<f64>() < self.settings.epsilon(self.steps);
            let action = if explores { best(self.random.random(), previous) } else { greedy };
            let step = environment.step(action);
            total += cphy_core::Error::check_finite("a reward", step.reward)?;
            (frame, previous) = (Pooled::of(&step.image), Some(action));

            let reward = (step.reward / REWARD_UNIT) as f32;
            // The view does not show the clock, so running out of time says nothing about it.
            let is_final = step.ending.is_some_and(|ending| ending != Ending::TimeLimit);
            let transition = Transition { action, reward, is_final, is_greedy: action == greedy };
            self.replay.extend(transition, frame.clone());
            self.steps += 1;
            if self.steps > self.settings.warmup_steps {
                self.update()?;
            }
            if self.steps.is_multiple_of(self.settings.target_period_steps) {
                self.target = self.online.clone();
            }
            if let Some(ending) = step.ending {
                return Ok(Some(Episode { steps: self.steps - first_step, reward: total, ending }));
            }
        }
        Ok(None)
    }

    /// One step down the weighted squared error of a batch.
    fn update(&mut self) -> Result<(), Error> {
        let slots = self.replay.draw(self.settings.batch_size, &mut self.random);
        let (lessons, frames, later_frames): (Vec<_>, Vec<_>, Vec<_>) =
            slots.iter().map(|&slot| self.recall(slot)).collect();
        // The online network chooses the later action, and the target network values it.
        let [choices, values] = [&self.online, &self.target].map(|net| net.values(&later_frames));
        let correction = self.settings.correction_after(self.steps);
        let importance = |&slot: &usize| self.replay.priority(slot).powf(-correction);
        let total: f64 = slots.iter().map(importance).sum();

        let [mut goals, mut weights] = [(); 2].map(|()| vec![[0.0; ACTIONS]; slots.len()]);
        for (at, lesson) in lessons.iter().enumerate() {
            let later = values[at][best(choices[at], Some(lesson.last_action)) as usize];
            goals[at][lesson.action as usize] = lesson.reward + lesson.discount * later;
            weights[at][lesson.action as usize] = (importance(&slots[at]) / total) as f32;
        }
        let [goals, weights] = [goals, weights].map(|rows| {
            let data = TensorData::new(rows.into_flattened(), [slots.len(), 1, ACTIONS]);
            Tensor::<3>::from_data(data, &Device::flex())
        });
        let mut errors = Vec::new();
        let loss = self.trainer.step(self.settings.learning_rate_after(self.steps), |network| {
            let differences = network.forward(&frames) - goals;
            errors = rows(differences.clone());
            (differences.square() * weights).sum()
        });
        cphy_core::Error::check_finite("the loss", loss)?;
        for ((slot, errors), lesson) in slots.into_iter().zip(errors).zip(lessons) {
            let error = f64::from(errors[lesson.action as usize].abs()) + LEAST_ERROR;
            self.replay.set_priority(slot, error.powf(self.settings.priority_exponent));
        }
        self.online = self.trainer.model();
        Ok(())
    }

    /// The lesson of the transition at `slot`, with its first frame and its last.
    fn recall(&mut self, slot: usize) -> (Lesson, Pooled, Pooled) {
        let Self { settings, replay, random, .. } = self;
        let Transition { action, .. } =
            replay.transition(slot).expect("only transitions are drawn");
        let mut lesson = Lesson { action, reward: 0.0, discount: 1.0, last_action: action };
        let mut end = slot;
        for _ in 0..settings.return_steps {
            let next = replay.transition(end).filter(|next| end == slot || next.is_greedy);
            let Some(next) = next else { break };
            lesson.reward += lesson.discount * next.reward;
            lesson.discount *= if next.is_final { 0.0 } else { settings.discount as f32 };
            (lesson.last_action, end) = (next.action, replay.after(end));
        }
        if !settings.augments {
            return (lesson, replay.frame(slot).clone(), replay.frame(end).clone());
        }
        let is_mirrored = random.random();
        if is_mirrored {
            (lesson.action, lesson.last_action) =
                (action.mirrored(), lesson.last_action.mirrored());
        }
        let [first, last] = [slot, end].map(|slot| {
            let shift = [random.random_range(-2..=2), random.random_range(-1..=1)];
            replay.frame(slot).varied(shift, is_mirrored)
        });
        (lesson, first, last)
    }
}
