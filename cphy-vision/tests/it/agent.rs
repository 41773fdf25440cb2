use std::ops::ControlFlow;

use cphy_vision::agent::{
    Action, Agent, AgentSettings, DepthImage, Ending, Environment, Simulator, Step,
};

const WIDTH: usize = DepthImage::WIDTH;
const PIXELS: usize = WIDTH * DepthImage::HEIGHT;

fn fit(
    environment: &mut dyn Environment,
    settings: &AgentSettings,
) -> Result<Agent, cphy_vision::Error> {
    Agent::fit(environment, settings, &mut |_| ControlFlow::Continue(()))
}

fn depth_m(image: &DepthImage, [x, y]: [usize; 2]) -> f64 {
    f64::from(image.pixels()[y * WIDTH + x]) / 255.0 * DepthImage::RANGE_M
}

/// Turns to within 15° of the target.
fn face_the_target(world: &mut Simulator) -> DepthImage {
    loop {
        let image = world.step(Action::YawLeft).image;
        if world.target_bearing_rad().abs() <= 15_f64.to_radians() {
            return image;
        }
    }
}

#[test]
fn the_target_shows_where_a_pinhole_camera_would_see_it() {
    let mut world = Simulator::default();
    for seed in 0..50 {
        assert_eq!(world.reset(seed), Simulator::default().reset(seed));
        assert!((world.target_distance_m() - 8.0).abs() < 1e-9);
        let (image, bearing) = (face_the_target(&mut world), world.target_bearing_rad());
        if image.pixels().contains(&0) {
            continue;
        }
        // The body has a radius of 0.28 m, and a trunk may stand just beside its middle.
        let x = (128.0 - 128.0 * bearing.tan()) as usize;
        let expected_m = (8.0 - 0.28) * bearing.cos();
        assert!(
            (x - 1..=x + 1).any(|x| (depth_m(&image, [x, 73]) - expected_m).abs() < 0.1),
            "{seed}"
        );
        // The lowest row looks down by 71.5 in 128 from a height of 4 m.
        let ground_m = (0..WIDTH).map(|x| depth_m(&image, [x, 143])).fold(0.0, f64::max);
        assert!((ground_m - 4.0 * 128.0 / 71.5).abs() < 0.05);
    }
}

#[test]
fn the_grid_warns_of_the_fence_one_step_ahead() {
    let (mut world, mut crossings) = (Simulator::default(), 0);
    for seed in 0..60 {
        let mut image = world.reset(seed);
        loop {
            // A line of the grid runs down the middle, and nothing else is quite black.
            let (is_warned, step) = (depth_m(&image, [128, 8]) == 0.0, world.step(Action::Forward));
            if step.ending != Some(Ending::Crashed) {
                assert_eq!(is_warned, step.ending == Some(Ending::LeftFence), "{seed}");
            }
            (image, crossings) = (step.image, crossings + usize::from(is_warned));
            if step.ending.is_some() {
                break;
            }
        }
    }
    assert!(crossings > 30);
}

#[test]
fn the_reward_is_the_papers() {
    let mut world = Simulator::default();
    let spin = world.play(0, &mut |_, _| Action::YawLeft);
    assert_eq!((spin.steps, spin.ending), (180, Ending::TimeLimit));
    assert_eq!(spin.reward, -(50.0 + 2.0 * 50.0 + 3.0 * 50.0 + 4.0 * 30.0));
    assert_eq!(world.step(Action::Forward).reward, 0.0);

    // Flying at the target with no regard for trees mostly ends in one.
    let mut endings = Vec::new();
    for seed in 0..100 {
        world.reset(seed);
        let ending = loop {
            face_the_target(&mut world);
            let (distance_m, step) = (world.target_distance_m(), world.step(Action::Forward));
            if step.ending == Some(Ending::Reached) {
                assert_eq!(step.reward, 100.0);
            } else {
                let penalty = distance_m - world.target_distance_m() - step.reward;
                assert!((penalty - penalty.round()).abs() < 1e-9 && penalty > 0.5);
            }
            if let Some(ending) = step.ending {
                break ending;
            }
        };
        endings.push(ending);
    }
    assert!(endings.contains(&Ending::Reached));
    assert!(endings.iter().filter(|&&ending| ending == Ending::Crashed).count() > 50);
}

/// A dark patch on the left or the right. Turning towards it brings it to the middle, and flying
/// forward then earns 100. Anything else ends the episode with nothing.
struct Patch {
    left_px: usize,
    prize: f64,
}

impl Patch {
    fn image(&self) -> DepthImage {
        let is_dark = |at: usize| {
            (self.left_px..self.left_px + 48).contains(&(at % WIDTH)) && at > PIXELS / 2
        };
        DepthImage::new((0..PIXELS).map(|at| if is_dark(at) { 128 } else { 255 }).collect())
            .unwrap()
    }
}

impl Environment for Patch {
    fn reset(&mut self, seed: u64) -> DepthImage {
        self.left_px = [16, 192][(seed % 2) as usize];
        self.image()
    }

    fn step(&mut self, action: Action) -> Step {
        let (reward, ending) = match (self.left_px, action) {
            (16, Action::YawLeft) | (192, Action::YawRight) => (0.0, None),
            (104, Action::Forward) => (self.prize, Some(Ending::Reached)),
            _ => (0.0, Some(Ending::Crashed)),
        };
        self.left_px = 104;
        Step { image: self.image(), reward, ending }
    }
}

fn short() -> AgentSettings {
    AgentSettings {
        steps: 600,
        warmup_steps: 50,
        batch_size: 16,
        discount: 0.7,
        target_period_steps: 20,
        replay_frames: 300,
        ..AgentSettings::default()
    }
}

#[test]
fn it_learns_the_true_values_and_explains_them() {
    let mut world = Patch { left_px: 0, prize: 100.0 };
    let agent = fit(&mut world, &short()).unwrap();
    let views = [world.reset(0), world.reset(1), world.step(Action::YawRight).image];
    for (view, truth) in views.iter().zip([[0.0, 0.7, 0.0], [0.0, 0.0, 0.7], [1.0, 0.0, 0.0]]) {
        let values = agent.values(view);
        assert!((0..3).all(|at| (values[at] - truth[at]).abs() < 0.08), "{values:?}");
    }
    assert_eq!(agent.predict(&views[0], None), Action::YawLeft);
    assert_ne!(agent.predict(&views[0], Some(Action::YawRight)), Action::YawLeft);

    let mut simulator = Simulator::default();
    let background: Vec<_> = (0..11).map(|seed| simulator.reset(seed)).collect();
    let (explainer, image) = (agent.explainer(&background).unwrap(), simulator.reset(11));
    for action in Action::ALL {
        let value = |image: &DepthImage| f64::from(agent.values(image)[action as usize]);
        let difference = value(&image) - background.iter().map(value).sum::<f64>() / 11.0;
        let total = explainer.explain(&image, action).unwrap().attribution().total();
        assert!(
            difference.abs() > 0.001 && (total - difference).abs() < 1e-5,
            "{total} {difference}"
        );
    }
    let sky = [DepthImage::new(vec![255; PIXELS]).unwrap()];
    let choice = agent.explainer(&sky).unwrap().explain_choice(&views[0], Action::YawLeft).unwrap();
    assert!((choice.attribution().output - 0.7).abs() < 0.1);
    assert_eq!(choice.share_within([16.0, 72.0, 64.0, 144.0].into()), 1.0);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("agent.safetensors");
    agent.save(&path).unwrap();
    assert_eq!(Agent::load(&path).unwrap().values(&image), agent.values(&image));
    assert!(cphy_vision::Detector::load(&path).unwrap_err().to_string().contains("\"agent\""));
}

#[test]
fn the_seed_fixes_the_agent() {
    let mut world = Simulator::default();
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let agent = fit(&mut world, &AgentSettings { steps: 70, seed, ..short() }).unwrap();
        agent.values(&world.reset(0))
    });
    assert!(first == again && first != other);
}

#[test]
fn exploration_falls_as_in_the_paper() {
    let epsilons = [0, 7500, 15_000, 26_000].map(|steps| AgentSettings::default().epsilon(steps));
    assert_eq!(epsilons, [1.0, 0.505, 0.01, 0.01]);
}

#[test]
fn bad_input_is_refused_by_name() {
    let refusal =
        |prize, settings| fit(&mut Patch { left_px: 0, prize }, &settings).unwrap_err().to_string();
    assert!(refusal(100.0, AgentSettings { steps: 50, ..short() }).starts_with("steps"));
    assert!(
        refusal(100.0, AgentSettings { discount: f64::NAN, ..short() }).starts_with("discount")
    );
    assert!(
        refusal(100.0, AgentSettings { replay_frames: usize::MAX, ..short() })
            .starts_with("replay")
    );
    assert!(refusal(f64::NAN, short()).starts_with("a reward"));
    assert!(refusal(1e300, short()).starts_with("the loss"));
    assert!(DepthImage::new(vec![0; 10]).is_err());
}
