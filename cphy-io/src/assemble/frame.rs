//! Where on earth a flight's coordinates lie.

use cphy_core::{Enu, Geodetic, LocalFrame, Sample};

use crate::Flight;
use crate::recording::{Datum, place};

/// Turns latitudes, longitudes and heights into metres from the first, and returns that frame.
/// Flights near each other share one, so that their coordinates can be compared.
pub(super) fn localise(
    samples: &mut [Sample],
    datum: Datum,
    previous: Option<&Flight>,
) -> Option<LocalFrame> {
    const NEAR_M: f64 = 10_000.0;
    let place_of = |sample: &Sample| place(sample.position.x, sample.position.y, sample.position.z);
    let first = place_of(samples.first()?)?;
    // On the far side of the earth, east and north are small again.
    let is_near = |frame: &LocalFrame| {
        let level = Geodetic { height: frame.origin().height, ..first };
        frame.to_local(level).norm() < NEAR_M
    };
    let frame = previous.and_then(|flight| flight.frame).filter(is_near).unwrap_or_else(|| {
        let height = if datum == Datum::SeaLevel { first.height } else { Default::default() };
        LocalFrame::new(Geodetic { height, ..first })
    });
    for sample in samples {
        sample.position = frame.to_local(place_of(sample)?);
    }
    Some(frame)
}

pub(super) struct Mismatch;

/// The frame in which the earliest place has its sample's coordinates, checked at the farthest.
pub(super) fn georeference(places: &[(Sample, Geodetic)]) -> Result<Option<LocalFrame>, Mismatch> {
    let earliest = places.iter().min_by(|a, b| a.0.time_s.total_cmp(&b.0.time_s));
    let Some(&(first, place)) = earliest else { return Ok(None) };
    // The axes turn as the origin moves, so each step leaves a remainder, which shrinks by the
    // ratio of the offset to the earth's radius.
    let mut frame = LocalFrame::new(place);
    for _ in 0..6 {
        let origin = frame.to_geodetic(frame.to_local(place) - first.position);
        frame = LocalFrame::new(origin.map_err(|_| Mismatch)?);
    }
    let reach = |other: &Enu| (other - first.position).xy().norm_squared();
    let farthest =
        places.iter().max_by(|a, b| reach(&a.0.position).total_cmp(&reach(&b.0.position)));
    let &(far, far_place) = farthest.ok_or(Mismatch)?;
    let miss_m = (frame.to_local(far_place) - far.position).xy().norm();
    if miss_m <= 5.0 + 0.05 * reach(&far.position).sqrt() { Ok(Some(frame)) } else { Err(Mismatch) }
}
