//! The serde form of an [`ImmState`]: each mode with only the states that it has.

use serde::{Deserialize, Serialize, Serializer};

use super::bank::{Bank, LANES, modes_by_lane};
use super::{ImmState, MAX_MODES, check_distribution};
use crate::error::check_count;
use crate::{Error, Gaussian};

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    modes: Vec<SavedMode>,
}

#[derive(Serialize, Deserialize)]
struct SavedMode {
    probability: f64,
    belief: Belief,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "few exist at a time")]
enum Belief {
    Six(Gaussian<6>),
    Seven(Gaussian<7>),
    Nine(Gaussian<9>),
}

impl Serialize for ImmState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let modes = self.sizes.iter().enumerate().map(|(mode, size)| {
            let (bank, lane) = (&self.banks[mode / LANES], mode % LANES);
            let belief = match size {
                6 => Belief::Six(bank.get(lane)),
                7 => Belief::Seven(bank.get(lane)),
                _ => Belief::Nine(bank.get(lane)),
            };
            SavedMode { probability: bank.probability[lane], belief }
        });
        Saved { modes: modes.collect() }.serialize(serializer)
    }
}

impl TryFrom<Saved> for ImmState {
    type Error = Error;

    fn try_from(Saved { modes }: Saved) -> Result<Self, Error> {
        check_count("modes", modes.len(), MAX_MODES)?;
        check_distribution(modes.iter().map(|mode| mode.probability))?;
        let banks = modes_by_lane(modes.len()).map(|indices| {
            let mut bank = Bank::filled([0.0; LANES]);
            for (lane, mode) in indices.map(|index| &modes[index]).into_iter().enumerate() {
                bank.probability[lane] = mode.probability;
                match &mode.belief {
                    Belief::Six(belief) => bank.set(lane, belief),
                    Belief::Seven(belief) => bank.set(lane, belief),
                    Belief::Nine(belief) => bank.set(lane, belief),
                }
            }
            bank
        });
        let sizes = modes.iter().map(|mode| match mode.belief {
            Belief::Six(_) => 6,
            Belief::Seven(_) => 7,
            Belief::Nine(_) => 9,
        });
        Ok(Self { banks: banks.collect(), sizes: sizes.collect() })
    }
}
