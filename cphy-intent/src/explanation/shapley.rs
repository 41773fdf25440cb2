//! Shapley values, from the gains as the players join in random orders.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::Error;
use crate::random::Random;

pub(super) struct Game {
    pub with_none: f64,
    pub with_all: f64,
    /// Each player's. They sum to the difference of the two above, however few the orders.
    pub values: Vec<f64>,
}

/// `worth` gives the worth of each of several sets of players. Each order is also run backwards,
/// which makes the values exact where players only interact in pairs.
pub(super) fn sample(
    players: usize,
    orders: usize,
    seed: u64,
    worth: impl Fn(&[Vec<bool>]) -> Result<Vec<f64>, Error> + Sync,
) -> Result<Game, Error> {
    let gains = (0..2 * orders).into_par_iter().map(|index| {
        let mut order = Vec::from_iter(0..players);
        order.shuffle(&mut Random::new(seed, index as u64 / 2).0);
        if index % 2 == 1 {
            order.reverse();
        }
        let mut sets = vec![vec![false; players]; players + 1];
        for (turn, &player) in order.iter().enumerate() {
            sets[turn + 1..].iter_mut().for_each(|set| set[player] = true);
        }
        let (worths, mut gains) = (worth(&sets)?, vec![0.0; players]);
        for (&player, pair) in order.iter().zip(worths.windows(2)) {
            gains[player] = pair[1] - pair[0];
        }
        Ok(gains)
    });
    let gains = gains.collect::<Result<Vec<_>, Error>>()?;
    let mean =
        |player: usize| gains.iter().map(|gains| gains[player]).sum::<f64>() / gains.len() as f64;
    let ends = worth(&[vec![false; players], vec![true; players]])?;
    Ok(Game { with_none: ends[0], with_all: ends[1], values: (0..players).map(mean).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_glove_game_has_its_known_values() {
        // One left glove, two right ones and a bystander: 2/3, 1/6, 1/6 and 0.
        let pair = |has: &Vec<bool>| f64::from(has[0] && (has[1] || has[2]));
        let game = sample(4, 4000, 0, |sets| Ok(sets.iter().map(pair).collect())).unwrap();
        for (found, known) in game.values.iter().zip([2.0 / 3.0, 1.0 / 6.0, 1.0 / 6.0]) {
            assert!((found - known).abs() < 0.02, "{:?}", game.values);
        }
        assert_eq!((game.with_none, game.with_all, game.values[3]), (0.0, 1.0, 0.0));
    }
}
