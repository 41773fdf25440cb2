use cphy_core::{HeightLimit, HeightReference, Outline, Restriction, Timestamp, Zone};
use cphy_io::{Error, read_zones, read_zones_from};
use serde_json::{Value, json};

use crate::support::data_files;

fn read(document: Value) -> Result<Vec<Zone>, Error> {
    read_zones_from(document.to_string().as_bytes()).map(|file| file.zones)
}

fn at(text: &str) -> Timestamp {
    Timestamp::from_unix_nanos(text.parse::<jiff::Timestamp>().unwrap().as_nanosecond() as i64)
}

#[test]
fn plain_geojson_keeps_holes_and_errs_towards_warning() {
    let rings = json!([[[0, 50], [4, 50], [4, 54], [0, 50]], [[2, 51], [3, 51], [3, 52], [2, 51]]]);
    let zones = read(json!({"type": "MultiPolygon", "coordinates": [rings, rings]})).unwrap();
    let Outline::Polygon { exterior, holes } = &zones[0].volumes[1].outline else { panic!() };
    assert_eq!((exterior.len(), holes[0].len(), exterior[1].longitude.degrees()), (3, 3, 4.0));
    assert_eq!((zones[0].restriction, zones[0].volumes[0].upper), (Restriction::Prohibited, None));
    assert!(zones[0].schedule.is_active(at("1999-01-01T00:00Z")));
}

#[test]
fn ed269_reads_feet_and_hours_that_cross_midnight_at_an_offset() {
    let zones = read(json!({"features": [{
        "identifier": "A", "restriction": "CONDITIONAL",
        "applicability": [{"permanent": "NO", "endDateTime": "2024-02-01T00:00:00Z",
            "schedule": [{"day": ["MON"], "startTime": "01:00+02:00", "endTime": "03:00+02:00"}]}],
        "geometry": [{"uomDimensions": "FT", "upperLimit": "1000", "upperVerticalReference": "AMSL",
            "horizontalProjection": {"type": "Circle", "center": [7, 46], "radius": 10000}}],
    }]}));
    let Zone { volumes, schedule, .. } = &zones.unwrap()[0];
    assert!(matches!(volumes[0].outline, Outline::Circle { radius_m: 3048.0, .. }));
    assert_eq!(
        volumes[0].upper,
        Some(HeightLimit { height_m: 304.8, reference: HeightReference::MeanSeaLevel })
    );
    // 2024-01-08 was a Monday.
    for (time, active) in [
        ("01-07T22:59", false),
        ("01-07T23:00", true),
        ("01-08T01:00", true),
        ("01-08T01:01", false),
        ("01-08T23:30", false),
        ("02-05T00:00", false),
    ] {
        assert_eq!(schedule.is_active(at(&format!("2024-{time}Z"))), active, "{time}");
    }
    assert!(schedule.is_active_between(at("2024-01-06T00:00Z"), at("2024-01-09T00:00Z")));
    assert!(!schedule.is_active_between(at("2024-01-08T02:00Z"), at("2024-01-14T22:00Z")));
}

#[test]
fn faulty_zones_are_refused_by_name() {
    let circle = |radius: i32, unit: &str| {
        let geometry = json!({"type": "Point", "coordinates": [7, 46], "extent": {"radius": radius}, "layer": {"uom": unit}});
        read(json!({"features": [{"id": "Z", "geometry": geometry}]}))
            .map_err(|error| error.to_string())
    };
    assert!(circle(5, "yd").unwrap_err().starts_with("features[0].geometry.layer.uom is \"yd\""));
    assert!(circle(-5, "m").unwrap_err().contains("radius is -5"));
    let saved = serde_json::to_string(&circle(5, "ft").unwrap()[0]).unwrap();
    assert!(serde_json::from_str::<Zone>(&saved).is_ok());
    assert!(serde_json::from_str::<Zone>(&saved.replace("5.0", "-5.0")).is_err());
    assert!(matches!(read_zones_from("[".repeat(100_000).as_bytes()), Err(Error::Json { .. })));
}

#[test]
fn names_stay_on_one_line_and_long_numbers_keep_their_digits() {
    let point = json!({"type": "Point", "coordinates": [7, 46]});
    let properties = json!({"name": "Air\nfield\u{1b}[2J\0", "id": u64::MAX, "radius": 5});
    let zones = read(json!({"geometry": point, "properties": properties})).unwrap();
    assert_eq!(zones[0].name.as_deref(), Some("Air field\u{fffd}[2J"));
    assert_eq!(zones[0].id, "18446744073709551615");
}

#[test]
fn a_file_of_tiny_values_is_refused_before_it_fills_the_memory() {
    let text = format!("[{}0]", "0,".repeat(cphy_io::limits::MAX_ZONE_VALUES));
    let refused = read_zones_from(text.as_bytes());
    assert!(matches!(refused, Err(Error::TooLarge { what: "JSON values", .. })));
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_zones_keep_every_zone_and_volume() {
    for path in data_files("zones", "json") {
        let (text, result) = (std::fs::read_to_string(&path).unwrap(), read_zones(&path));
        if path.file_name().unwrap().to_string_lossy().contains("invalid") {
            assert!(matches!(result, Err(Error::ZoneMember { .. })), "{path:?}");
            continue;
        }
        let zones = result.unwrap().zones;
        assert_eq!(zones.len(), text.matches("\"identifier\"").count(), "{path:?}");
        let volumes = zones.iter().flat_map(|zone| &zone.volumes);
        let outlines = text.matches("\"Polygon\"").count() + text.matches("\"Circle\"").count();
        assert_eq!(volumes.clone().count(), outlines, "{path:?}");
        assert!(volumes.filter_map(|volume| volume.upper).all(|upper| upper.height_m < 20_000.0));
    }
}
