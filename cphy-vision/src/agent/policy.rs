use std::path::Path;

use cphy_core::PixelBox;
use cphy_nn::{DeepShap, ModelFile, Weights};

use super::network::{Network, best, nearness};
use super::pooled::Pooled;
use super::{Action, DepthImage};
use crate::{Error, Explanation};

const KIND: &str = "agent";

/// A trained dueling Q-network: two convolutions and a dense layer on the means of a depth image's
/// squares of 8 × 8 pixels.
#[derive(Debug, Clone)]
pub struct Agent {
    pub(super) network: Network,
}

impl Agent {
    /// The discounted reward that it expects from each of [`Action::ALL`], in hundreds (Eq. 1).
    pub fn values(&self, image: &DepthImage) -> [f32; 3] {
        self.network.values(&[Pooled::of(image)])[0]
    }

    /// The greedy action: the one of the highest value among [`Action::after`] the `previous` one.
    pub fn predict(&self, image: &DepthImage, previous: Option<Action>) -> Action {
        best(self.values(image), previous)
    }

    /// Prepares Deep SHAP against a `background` of typical views. The paper uses 100 to 1,000.
    ///
    /// # Errors
    /// [`Error::Network`] if there are none.
    pub fn explainer(&self, background: &[DepthImage]) -> Result<AgentExplainer, Error> {
        let background: Vec<_> = background.iter().map(inputs).collect();
        Ok(AgentExplainer(DeepShap::new(self.network.layers(), &background)?))
    }

    /// Writes the weights. A failure leaves an earlier file whole.
    ///
    /// # Errors
    /// [`Error::Network`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let file = ModelFile { description: (), weights: Weights::of(&self.network) };
        Ok(file.save(KIND, path.as_ref())?)
    }

    /// Reads a file that [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// [`Error::Network`] for a missing, damaged, oversized or newer file, or one of another kind.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let ModelFile { description: (), weights } = ModelFile::load(KIND, path.as_ref())?;
        Ok(Self { network: weights.apply(Network::new(0))? })
    }
}

/// Explains an [`Agent`]'s values by Deep SHAP.
#[derive(Debug)]
pub struct AgentExplainer(DeepShap);

impl AgentExplainer {
    /// Each pixel's part in the difference between the value of `action` in `image` and its mean
    /// value in the background.
    ///
    /// # Errors
    /// [`Error::Network`] if the network overflows.
    pub fn explain(&self, image: &DepthImage, action: Action) -> Result<Explanation, Error> {
        self.explain_sum(image, Action::ALL.map(|other| f32::from(other == action)))
    }

    /// The same for the lead of `action` over the mean of the other two. That leaves out how good
    /// the situation is, and so shows why it chose as it did.
    ///
    /// # Errors
    /// As [`explain`](Self::explain).
    pub fn explain_choice(&self, image: &DepthImage, action: Action) -> Result<Explanation, Error> {
        self.explain_sum(image, Action::ALL.map(|other| if other == action { 1.0 } else { -0.5 }))
    }

    fn explain_sum(&self, image: &DepthImage, weights: [f32; 3]) -> Result<Explanation, Error> {
        let (attribution, picture) =
            (self.0.explain_sum(&inputs(image), &weights)?, image.picture());
        let region = PixelBox { min: [0.0; 2], max: picture.size().map(|side| side as f64) };
        Ok(Explanation { picture, region, attribution })
    }
}

fn inputs(image: &DepthImage) -> Vec<f32> {
    image.0.iter().map(|&byte| nearness(byte.into())).collect()
}
