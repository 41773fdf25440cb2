//! Which row goes with which column, where few pairs are possible.

/// A row and a column that may go together.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pair {
    pub(crate) row: usize,
    pub(crate) column: usize,
    pub(crate) cost: f64,
}

#[derive(Clone, Copy)]
struct Column {
    price: f64,
    /// The shortest path found in this search, which is minus infinity once it is known to be the
    /// shortest of all, and its last pair.
    distance: f64,
    via: usize,
}

/// An integer that sorts as `value` does.
pub(crate) fn sort_key(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}

/// The cheapest assignment, in which a row without a column costs `miss_cost`. `pairs` are sorted
/// by row. The result gives for each column the index of its pair.
///
/// Each row is added along a shortest augmenting path. The search follows only `pairs`, so it
/// never leaves the row's cluster, and the work grows with the clusters, not with the whole.
pub(crate) fn assign(pairs: &[Pair], column_count: usize, miss_cost: f64) -> Vec<Option<usize>> {
    let mut columns = vec![Column { price: 0.0, distance: f64::INFINITY, via: 0 }; column_count];
    let mut holders = vec![None::<usize>; column_count];
    // Each row's pairs, and the one that it holds.
    let mut rows = vec![(0..0, None::<usize>); pairs.last().map_or(0, |pair| pair.row + 1)];
    let (mut open, mut settled) = (Vec::new(), Vec::new());

    let mut start = 0;
    for group in pairs.chunk_by(|a, b| a.row == b.row) {
        rows[group[0].row].0 = start..start + group.len();
        start += group.len();
        // The path's length, and the column at its end: a free one, or one whose row goes without.
        let (mut length, mut end) = (miss_cost, None);
        let (mut row, mut base) = (group[0].row, 0.0);
        loop {
            for (index, pair) in rows[row].0.clone().zip(&pairs[rows[row].0.clone()]) {
                let column = &mut columns[pair.column];
                let distance = base + pair.cost - column.price;
                if (distance < length) & (distance < column.distance) {
                    if holders[pair.column].is_none() {
                        (length, end) = (distance, Some(pair.column));
                    } else if std::mem::replace(&mut column.distance, distance) == f64::INFINITY {
                        open.push(pair.column);
                    }
                    column.via = index;
                }
            }
            let (mut nearest, mut distance) = (None, length);
            for (place, &column) in open.iter().enumerate() {
                if columns[column].distance < distance {
                    (nearest, distance) = (Some(place), columns[column].distance);
                }
            }
            let Some(column) = nearest.map(|place| open.swap_remove(place)) else { break };
            let held = pairs[holders[column].expect("an open column is held")];
            columns[column].distance = f64::NEG_INFINITY;
            settled.push((column, distance));
            (row, base) = (held.row, distance - (held.cost - columns[column].price));
            if base + miss_cost < length {
                (length, end) = (base + miss_cost, Some(column));
            }
        }

        if let Some(displaced) = end.and_then(|column| holders[column]) {
            rows[pairs[displaced].row].1 = None;
        }
        while let Some(column) = end {
            let via = columns[column].via;
            holders[column] = Some(via);
            end = rows[pairs[via].row].1.replace(via).map(|given_up| pairs[given_up].column);
        }
        for (column, distance) in settled.drain(..) {
            columns[column].price += distance - length;
            columns[column].distance = f64::INFINITY;
        }
        open.drain(..).for_each(|column| columns[column].distance = f64::INFINITY);
    }
    holders
}

/// The probability of each pair over all assignments, where an assignment's weight is
/// `exp(-Σ cost)` and a miss costs nothing. `pairs` are sorted by row.
///
/// It uses belief propagation, which is exact for a cluster without loops, close otherwise, and
/// linear in the number of pairs.
pub(crate) fn marginals(pairs: &[Pair], column_count: usize) -> Vec<f64> {
    const MAX_ROUNDS: usize = 100;
    const TOLERANCE: f64 = 1e-4;
    let weights: Vec<f64> = pairs.iter().map(|pair| (-pair.cost).min(30.0).exp()).collect();
    // How free each pair's column is of other rows, and how strongly its row claims it.
    let (mut vacancy, mut claims) = (vec![1.0; pairs.len()], vec![0.0; pairs.len()]);
    let mut probabilities = vec![0.0; pairs.len()];
    let mut demand = vec![0.0; column_count];
    for _ in 0..MAX_ROUNDS {
        demand.fill(0.0);
        let (mut start, mut change) = (0, 0.0_f64);
        for group in pairs.chunk_by(|a, b| a.row == b.row) {
            let row = start..start + group.len();
            start = row.end;
            let total: f64 = row.clone().map(|i| weights[i] * vacancy[i]).sum();
            for i in row {
                let own = weights[i] * vacancy[i];
                claims[i] = weights[i] / (1.0 + (total - own));
                demand[pairs[i].column] += claims[i];
                change = change.max((own / (1.0 + total) - probabilities[i]).abs());
                probabilities[i] = own / (1.0 + total);
            }
        }
        if change < TOLERANCE {
            break;
        }
        for (i, pair) in pairs.iter().enumerate() {
            vacancy[i] = 1.0 / (1.0 + (demand[pair.column] - claims[i]));
        }
    }
    probabilities
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn cheapest_by_search(pairs: &[Pair], row: usize, taken: u32) -> f64 {
        if pairs.iter().all(|pair| pair.row < row) {
            return 0.0;
        }
        let open = pairs.iter().filter(|pair| pair.row == row && taken & 1 << pair.column == 0);
        open.map(|pair| pair.cost + cheapest_by_search(pairs, row + 1, taken | 1 << pair.column))
            .fold(cheapest_by_search(pairs, row + 1, taken), f64::min)
    }

    #[test]
    fn the_assignment_is_as_cheap_as_an_exhaustive_search() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        for case in 0..2000 {
            let (rows, columns) = (rng.random_range(1..7), rng.random_range(1..7));
            let mut pairs = Vec::new();
            for (row, column) in (0..rows * columns).map(|cell| (cell / columns, cell % columns)) {
                let cost: f64 = rng.random_range(-9.0..2.0);
                if rng.random_bool(0.6) {
                    pairs.push(Pair {
                        row,
                        column,
                        cost: if case % 2 == 0 { cost.round() } else { cost },
                    });
                }
            }
            let chosen: Vec<Pair> =
                assign(&pairs, columns, 0.0).into_iter().flatten().map(|i| pairs[i]).collect();
            assert!((0..rows).all(|row| chosen.iter().filter(|pair| pair.row == row).count() < 2));
            let cost: f64 = chosen.iter().map(|pair| pair.cost).sum();
            approx::assert_abs_diff_eq!(cost, cheapest_by_search(&pairs, 0, 0), epsilon = 1e-9);
        }
    }

    #[test]
    fn marginals_are_exact_without_loops() {
        let pair = |row, column, weight: f64| Pair { row, column, cost: -weight.ln() };
        let pairs = [pair(0, 0, 2.0), pair(0, 1, 3.0), pair(1, 1, 5.0)];
        // The assignments weigh 1, 2, 3, 5 and 2 × 5.
        for (found, weight) in marginals(&pairs, 2).into_iter().zip([12.0, 3.0, 15.0]) {
            approx::assert_abs_diff_eq!(found, weight / 21.0, epsilon = 1e-12);
        }
    }
}
