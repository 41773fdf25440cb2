use cphy_core::{Detection, Payload, PixelBox};

use crate::{Class, Role};

/// Gives each payload to the nearest drone that could carry it. A payload with no such drone stays
/// in the list by itself. If the classes hold no payload, nothing is assessed.
pub(super) fn link(detections: &mut [Detection], classes: &[Class]) {
    if !classes.iter().any(Class::is_payload) {
        return;
    }
    let role = |found: &Detection| classes.iter().find(|c| c.name == found.class).map(|c| c.role);
    let places = |wanted: fn(Role) -> bool| -> Vec<usize> {
        (0..detections.len()).filter(|&at| role(&detections[at]).is_some_and(wanted)).collect()
    };
    let drones = places(|role| role == Role::Drone);
    let payloads = places(|role| matches!(role, Role::Payload { .. }));

    let carrier = |payload: usize| {
        let reach =
            |&at: &usize| Some((at, reach(&detections[at].bounds, &detections[payload].bounds)?));
        drones.iter().filter_map(reach).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(drone, _)| drone)
    };
    let links: Vec<_> = payloads.iter().map(|&payload| (payload, carrier(payload))).collect();
    for drone in drones {
        let carried = links.iter().filter(|link| link.1 == Some(drone)).map(|link| link.0);
        let carried: Vec<usize> = carried.collect();
        detections[drone].payload =
            if carried.is_empty() { Payload::NoneSeen } else { Payload::Seen(carried) };
    }
}

/// How far `payload` is from the underside of `drone`, in the drone's spans, if it is on the drone
/// or hangs at most two spans below.
fn reach(drone: &PixelBox, payload: &PixelBox) -> Option<f64> {
    let ([x, y], [width, height]) = (payload.centre(), drone.size());
    let span = width.max(height);
    let [aside, below] = [(x - drone.centre()[0]) / span, (y - drone.max[1]) / span];
    (aside.abs() <= 0.75 && y >= drone.min[1] && below <= 2.0).then(|| (2.0 * aside).hypot(below))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_goes_to_the_drone_above_it() {
        let classes = [("drone", Role::Drone), ("gun", Role::Payload { level: 4 })]
            .map(|(name, role)| Class { name: name.to_owned(), role });
        let places = [("drone", 100, 100), ("drone", 100, 150), ("gun", 102, 118), ("gun", 400, 9)];
        let mut found = places.map(|(class, x, y)| Detection {
            class: class.to_owned(),
            score: 0.9,
            bounds: PixelBox::around([x.into(), y.into()], [40.0, 20.0]),
            drone_probability: 0.5,
            payload: Payload::NotAssessed,
        });
        link(&mut found, &classes[..1]);
        assert!(found.iter().all(|found| found.payload == Payload::NotAssessed));
        link(&mut found, &classes);
        assert_eq!(found[0].payload, Payload::Seen(vec![2]));
        assert_eq!(found[1].payload, Payload::NoneSeen);
    }
}
