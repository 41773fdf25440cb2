use faer::MatRef;
use nalgebra::DMatrix;

use crate::{Error, Pole};

/// A full singular value decomposition, U diag(values) Vᵀ, with the largest value first.
pub(crate) struct Svd {
    pub u: DMatrix<f64>,
    pub values: Vec<f64>,
    pub v: DMatrix<f64>,
}

impl Svd {
    pub fn new(matrix: &DMatrix<f64>) -> Result<Self, Error> {
        let svd = as_faer(matrix).svd().map_err(|_| Error::NoConvergence)?;
        let copy =
            |from: MatRef<f64>| DMatrix::from_fn(from.nrows(), from.ncols(), |i, j| from[(i, j)]);
        let values = svd.S().column_vector().iter().copied().collect();
        Ok(Self { u: copy(svd.U()), values, v: copy(svd.V()) })
    }

    /// How many values exceed `floor`.
    pub fn rank_above(&self, floor: f64) -> usize {
        self.values.iter().take_while(|&&value| value > floor).count()
    }
}

/// The least singular value of \[A − λI, B\], given \[A, B\]: the size of the smallest change that
/// makes `mode` an eigenvalue that no input reaches. B may have no columns.
pub(crate) fn distance_to_mode(system: &DMatrix<f64>, mode: Pole) -> Result<f64, Error> {
    // The real form [Re, −Im; Im, Re] has the complex matrix's singular values, each twice.
    let (rows, columns) = system.shape();
    let real_form = DMatrix::from_fn(2 * rows, 2 * columns, |row, column| {
        let at = (row % rows, column % columns);
        let shift = if at.0 == at.1 { mode } else { Pole::default() };
        match (row < rows, column < columns) {
            (true, false) => shift.im,
            (false, true) => -shift.im,
            _ => system[at] - shift.re,
        }
    });
    let values = as_faer(&real_form).singular_values().map_err(|_| Error::NoConvergence)?;
    Ok(values.last().copied().unwrap_or(0.0))
}

fn as_faer(matrix: &DMatrix<f64>) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}
