//! Novelty as the distance from a track's embedding to those of training examples.

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use cphy_core::nalgebra::{DMatrix, DVector};

use crate::preprocessing::inference;

const COUNT: usize = 512;

/// Distances are Mahalanobis distances under the embeddings' covariance.
#[derive(Module, Debug)]
pub(super) struct Prototypes {
    /// `[width, width]`.
    whitening: Param<Tensor<2>>,
    /// Whitened embeddings, `[width, COUNT]`.
    points: Param<Tensor<2>>,
}

impl Prototypes {
    pub fn empty(width: usize) -> Self {
        let zeros = |columns| Param::from_tensor(Tensor::zeros([width, columns], &Device::flex()));
        Self { whitening: zeros(width), points: zeros(COUNT) }
    }

    /// `embeddings` holds one or more rows of `width`.
    pub fn fit(embeddings: &[f32], width: usize) -> Self {
        let count = embeddings.len() / width;
        let columns = DMatrix::from_column_slice(width, count, embeddings).cast::<f64>();
        let mean: DVector<f64> = columns.column_mean();
        let mut covariance =
            &columns * columns.transpose() / count as f64 - &mean * mean.transpose();
        // Units that never fired in training would otherwise count without limit.
        let ridge = 0.01 * covariance.trace() / width as f64 + 1e-9;
        covariance += DMatrix::from_diagonal_element(width, width, ridge);
        let root = covariance.cholesky().and_then(|factor| factor.unpack().try_inverse());
        let whitening = root.unwrap_or_else(|| DMatrix::identity(width, width));
        let chosen: Vec<usize> = (0..COUNT).map(|index| index * count / COUNT).collect();
        let points = (&whitening * columns.select_columns(&chosen)).transpose();
        // nalgebra stores columns where burn stores rows, so each is read as its transpose.
        let parameter = |matrix: DMatrix<f64>| {
            let shape = [matrix.ncols(), matrix.nrows()];
            Param::from_tensor(
                inference().tensor(matrix.iter().map(|&value| value as f32).collect(), shape),
            )
        };
        Self { whitening: parameter(whitening), points: parameter(points) }
    }

    pub fn distances(&self, embeddings: Tensor<3>) -> Tensor<2> {
        let whitened = embeddings.flatten::<2>(1, 2).matmul(self.whitening.val());
        let cross = self.points.val().square().sum_dim(0)
            - whitened.clone().matmul(self.points.val()) * 2.0;
        (cross.min_dim(1) + whitened.square().sum_dim(1)).clamp_min(0.0).sqrt()
    }
}
