use std::path::Path;

use burn::module::Module;
use burn::tensor::activation::{log_sigmoid, sigmoid};
use burn::tensor::{Device, Tensor};
use cphy_nn::{
    Activation, Dense, Examples, Init, ModelFile, Observer, Pass, TrainSettings, Weights, train,
};
use serde::{Deserialize, Serialize};

use super::{GridCell, GridSettings, Snapshot};
use crate::Error;

const KIND: &str = "grid";
/// A drone was at one of (k + 1)² cells k steps ago, and the kernel has a tap for each.
const TAPS: usize = Snapshot::FRAMES * (Snapshot::FRAMES + 1) * (2 * Snapshot::FRAMES + 1) / 6;
/// Distances to the zone are told apart up to this many cells.
const DISTANCES: usize = 12;
/// The kernel's taps, then the distance to the zone: ahead, aside and in all.
const SITE_INPUTS: usize = TAPS + 3 * DISTANCES;
const CHANNELS: usize = 32;
/// Keeps the sum over many cells from swamping the first steps of training.
const BYSTANDER_WEIGHT: f64 = 0.1;
/// One snapshot in this many is held out for early stopping.
const VALIDATION_EVERY: usize = 6;

/// Which network to train.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GridArchitecture {
    /// The paper's 400-3-1: an input for each cell of the present frame, three logistic units and
    /// a logistic output.
    Paper,
    /// A 5 × 5 convolution over the latest `frames` frames (1 to 3) and each cell's distance to the
    /// zone, then two 1 × 1 convolutions that give each cell odds, which are summed. It is sparse:
    /// it is evaluated at occupied cells only, and has taps only where a drone can have come from.
    /// Its kernel is turned to face the zone.
    Convolutional {
        /// How many frames it sees.
        frames: usize,
    },
}

/// What [`GridNetwork::fit`] builds, and how.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GridNetworkSettings {
    /// Default: convolutional, over three frames.
    pub architecture: GridArchitecture,
    /// The training loop's settings.
    pub training: TrainSettings,
}

impl Default for GridNetworkSettings {
    fn default() -> Self {
        let training = TrainSettings {
            epochs: 12,
            learning_rate: 0.01,
            weight_decay: 0.3,
            ..TrainSettings::default()
        };
        Self {
            architecture: GridArchitecture::Convolutional { frames: Snapshot::FRAMES },
            training,
        }
    }
}

impl GridNetworkSettings {
    /// The paper's network, for at most its 1,000 iterations.
    pub fn paper() -> Self {
        let training = TrainSettings {
            epochs: 1000,
            patience: 10,
            learning_rate: 0.02,
            weight_decay: 0.03,
            ..TrainSettings::default()
        };
        Self { architecture: GridArchitecture::Paper, training }
    }
}

/// A trained network that tells from a snapshot whether a drone will enter the zone.
#[derive(Debug, Clone)]
pub struct GridNetwork {
    reader: Reader,
    layers: Layers,
    conflict_rate: f64,
}

#[derive(Module, Debug)]
struct Layers {
    hidden: Vec<Dense>,
    output: Dense,
}

/// Turns snapshots into tensors and runs the layers on them.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Reader {
    grid: GridSettings,
    architecture: GridArchitecture,
}

struct Labelled<'a> {
    reader: &'a Reader,
    snapshots: Vec<&'a Snapshot>,
}

impl GridNetwork {
    /// Trains on `snapshots` by cross-entropy. A sixth of them decide when to stop.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a bad setting, a cell off the grid or snapshots of only one outcome,
    /// and [`Error::Network`].
    pub fn fit(
        snapshots: &[Snapshot],
        grid: &GridSettings,
        settings: &GridNetworkSettings,
        observer: Observer,
    ) -> Result<Self, Error> {
        use cphy_core::Error;
        let reader = Reader { grid: grid.clone(), architecture: settings.architecture };
        let layers = reader.layers(settings.training.seed)?;
        reader.check(snapshots)?;
        let conflicts = snapshots.iter().filter(|snapshot| snapshot.is_conflict).count();
        let rate = conflicts as f64 / snapshots.len() as f64;
        Error::check("the share of conflicts", rate, rate > 0.0 && rate < 1.0, "between 0 and 1")?;

        let [training, validation] = [false, true].map(|is_held_out| {
            let chosen = snapshots
                .iter()
                .zip(0..)
                .filter(|at| (at.1 % VALIDATION_EVERY == 0) == is_held_out);
            Labelled { reader: &reader, snapshots: chosen.map(|at| at.0).collect() }
        });
        let trained = train(layers, &training, &validation, &settings.training, observer)?;
        Ok(Self { layers: trained.model, reader, conflict_rate: rate })
    }

    /// The probability of a conflict for each snapshot, in traffic like that of its training.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a cell off the grid.
    pub fn predict(&self, snapshots: &[Snapshot]) -> Result<Vec<f64>, Error> {
        self.reader.check(snapshots)?;
        let pass = Pass::inference(&Device::flex());
        let mut probabilities = Vec::with_capacity(snapshots.len());
        for batch in snapshots.chunks(256) {
            let log_odds = self.reader.log_odds(&self.layers, &Vec::from_iter(batch), &pass);
            probabilities.extend(sigmoid(log_odds).into_data().iter::<f64>());
        }
        Ok(probabilities)
    }

    /// The share of conflicts in its training. By Bayes' rule it is the best threshold on the
    /// probability where both outcomes are equally common.
    pub fn conflict_rate(&self) -> f64 {
        self.conflict_rate
    }

    /// Writes the model file. A failure leaves an earlier file whole.
    ///
    /// # Errors
    /// [`Error::Network`] if it cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let (description, weights) =
            ((&self.reader, self.conflict_rate), Weights::of(&self.layers));
        Ok(ModelFile { description, weights }.save(KIND, path.as_ref())?)
    }

    /// Reads a model file.
    ///
    /// # Errors
    /// [`Error::Network`] for a file that is missing, cut, damaged, newer, of another kind or over
    /// 1 GiB, and [`Error::Invalid`] for one whose settings are out of range.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let ModelFile { description: (reader, conflict_rate), weights } =
            ModelFile::<(Reader, f64)>::load(KIND, path.as_ref())?;
        cphy_core::Error::check_share("the share of conflicts", conflict_rate)?;
        Ok(Self { layers: weights.apply(reader.layers(0)?)?, reader, conflict_rate })
    }
}

impl Reader {
    /// Checks the settings, and gives untrained layers for them.
    fn layers(&self, seed: u64) -> Result<Layers, cphy_core::Error> {
        self.grid.check()?;
        let (sizes, activation, outputs) = match self.architecture {
            GridArchitecture::Paper => {
                (vec![self.grid.side.pow(2) as usize, 3], Activation::Linear, 1)
            }
            GridArchitecture::Convolutional { frames } => {
                let fits = (1..=Snapshot::FRAMES).contains(&frames);
                cphy_core::Error::check("frames", frames as f64, fits, "1 to 3")?;
                (vec![SITE_INPUTS, CHANNELS, CHANNELS], Activation::Relu, 2)
            }
        };
        let init = &mut Init::new(seed, &Device::flex());
        let hidden =
            sizes.array_windows().map(|&sizes| Dense::new(sizes, activation, init)).collect();
        let output = Dense::new([sizes[sizes.len() - 1], outputs], Activation::Linear, init);
        Ok(Layers { hidden, output })
    }

    fn check(&self, snapshots: &[Snapshot]) -> Result<(), cphy_core::Error> {
        let cells = snapshots.iter().flat_map(|snapshot| &snapshot.occupied).flatten();
        let strays = cells.filter(|&&cell| !self.grid.holds(cell)).count();
        cphy_core::Error::check_length("cells off the grid", 0, strays)
    }

    /// `[snapshots, 1, 1]`.
    fn log_odds(&self, layers: &Layers, snapshots: &[&Snapshot], pass: &Pass) -> Tensor<3> {
        let hidden = |x| layers.hidden.iter().fold(x, |x, layer| layer.forward(x));
        let count = snapshots.len();
        let GridArchitecture::Convolutional { frames } = self.architecture else {
            let (side, cells) = (self.grid.side, self.grid.side.pow(2) as usize);
            let mut inputs = vec![0.0; count * cells];
            for (inputs, snapshot) in inputs.chunks_mut(cells).zip(snapshots) {
                snapshot.occupied[0]
                    .iter()
                    .for_each(|[x, y]| inputs[(y * side + x) as usize] = 1.0);
            }
            return layers.output.forward(sigmoid(hidden(pass.tensor(inputs, [count, 1, cells]))));
        };
        let sites = snapshots.iter().map(|snapshot| snapshot.occupied[0].len()).fold(1, usize::max);
        let (mut inputs, mut present) =
            (vec![0.0; count * sites * SITE_INPUTS], vec![0.0; count * sites]);
        for (first, snapshot) in (0..).step_by(sites).zip(snapshots) {
            for (site, &cell) in (first..).zip(&snapshot.occupied[0]) {
                self.read_site(
                    cell,
                    &snapshot.occupied[..frames],
                    &mut inputs[site * SITE_INPUTS..],
                );
                present[site] = 1.0;
            }
        }
        let each = layers.output.forward(hidden(pass.tensor(inputs, [count, sites, SITE_INPUTS])));
        let present = pass.tensor(present, [count, sites, 1]);
        // A cell may hold the first drone to enter, or one that bears on the outcome as a bystander.
        let odds = each.clone().narrow(2, 0, 1).clamp_max(30.0).exp() * present.clone();
        let bystanders = (each.narrow(2, 1, 1) * present).sum_dim(1) * BYSTANDER_WEIGHT;
        (odds.sum_dim(1) + 1e-6).log() + bystanders
    }

    /// What the kernel sees at `cell`, mirrored so that the zone always lies in the same octant.
    fn read_site(&self, cell: GridCell, frames: &[Vec<GridCell>], inputs: &mut [f32]) {
        let offset = self.grid.offset_from_zone(cell);
        let axes = if offset[0].abs() >= offset[1].abs() { [0, 1] } else { [1, 0] };
        let turned = |step: GridCell| {
            axes.map(|axis| if offset[axis] < 0 { -step[axis] } else { step[axis] })
        };
        let mut first = 0;
        for (back, occupied) in (0..).zip(frames) {
            for other in occupied {
                let [x, y] = turned([other[0] - cell[0], other[1] - cell[1]]);
                if x.abs() + y.abs() <= back && (x + y + back) % 2 == 0 {
                    let (row, column) = ((back + x + y) / 2, (back + x - y) / 2);
                    inputs[(first + row * (back + 1) + column) as usize] = 1.0;
                }
            }
            first += (back + 1).pow(2);
        }
        let [ahead, aside] = turned(offset);
        let slots = inputs[TAPS..].chunks_mut(DISTANCES);
        for (slots, cells) in slots.zip([ahead, aside, ahead + aside]) {
            slots[(cells as usize).min(DISTANCES - 1)] = 1.0;
        }
    }
}

impl Examples<Layers> for Labelled<'_> {
    fn count(&self) -> usize {
        self.snapshots.len()
    }

    fn loss(&self, layers: &Layers, indices: &[usize], pass: &mut Pass) -> Tensor<1> {
        let snapshots: Vec<_> = indices.iter().map(|&index| self.snapshots[index]).collect();
        let signs = snapshots.iter().map(|at| if at.is_conflict { 1.0 } else { -1.0 }).collect();
        let signs = pass.tensor(signs, [indices.len(), 1, 1]);
        -log_sigmoid(self.reader.log_odds(layers, &snapshots, pass) * signs).mean()
    }
}
