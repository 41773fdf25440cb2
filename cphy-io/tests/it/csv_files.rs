use approx::assert_abs_diff_eq;
use cphy_io::{
    Channel, DateOrder, Error, FlightLog, ReadSettings, Table, Warning, read_flights_from,
};

use crate::support::{points, read};

const CLEAN: &str = "time,x,y,z\n0,0,-1.5,10\n0.5,1234.5,2,10\n2,3,4,12.25\n";

fn message(text: &str) -> String {
    read(text).unwrap_err().to_string()
}

fn times(log: &FlightLog) -> Vec<Vec<f64>> {
    log.flights.iter().map(|flight| points(flight).iter().map(|point| point[0]).collect()).collect()
}

/// A flight that moves a metre a row, at these times.
fn at_times(times: &[&str]) -> String {
    let rows = times.iter().enumerate().map(|(row, time)| format!("{time},{row},0,0\n"));
    format!("time,x,y,z\n{}", rows.collect::<String>())
}

#[test]
fn files_as_people_save_them_read_alike() {
    let continental = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        CLEAN.replace(',', "\t").replace('\n', "\r"),
        CLEAN.replace(',', " , ").replace('\n', ",\r\n\r\n"),
        CLEAN.replace("1234.5", "\"1,234.5\"").replace('-', "\u{2212}"),
        continental.replace("1234", "1.234"),
        format!("sep=;\nFlight report;;;\n\n{continental};;;\n"),
        format!("\u{feff}{}", CLEAN.to_uppercase().trim_end()),
        "Z,Y,X,Time\ncm,m,m,ms\n1000,-1.5,0,0\n1000,2,1234.5,500\n1225,4,3,2000\n".into(),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let log = read(&bytes).unwrap();
        let expected = [[0.0, 0.0, -1.5, 10.0], [0.5, 1234.5, 2.0, 10.0], [2.0, 3.0, 4.0, 12.25]];
        assert_eq!((points(&log.flights[0]), log.warnings), (expected.into(), vec![]));
    }
}

#[test]
fn spellings_of_a_time_agree() {
    for pair in [
        ["2024-01-31T23:59:59Z", "2024-02-01T05:30:01+05:30"],
        ["31/01/2024 23:59:59", "01/02/2024 00:00:01"],
        ["1/31/2024 11:59:59 PM", "2/1/2024 12:00:01 AM"],
        ["31 Jan 2024 23:59:59", "1 Feb 2024 0:00:01"],
        ["1706745599", "1706745601"],
        ["1706745599000", "1706745601000"],
        ["45322.9999884259", "45323.0000115741"],
    ] {
        let log = read(at_times(&pair)).unwrap();
        let beside_a_count = read(format!(
            "time (ms),datetime,x,y,z\n0,{},0,0,0\n2000,{},0,0,0\n",
            pair[0], pair[1]
        ));
        assert_eq!(beside_a_count.unwrap().flights[0].start, log.flights[0].start, "{pair:?}");
        assert_eq!(times(&log), [[0.0, 2.0]], "{pair:?}");
        assert_eq!(log.flights[0].start.unwrap().unix_seconds(), 1_706_745_599.0, "{pair:?}");
    }
}

#[test]
fn nothing_ambiguous_is_guessed() {
    let text = at_times(&["01/02/2024 10:00:00", "01/02/2024 10:00:01"]);
    assert_eq!(read(&text).unwrap().flights[0].start, None);
    let settings = ReadSettings { date_order: Some(DateOrder::DayFirst), ..Default::default() };
    let log = read_flights_from(text.as_bytes(), &settings).unwrap();
    assert_eq!(log.flights[0].summary().start.unwrap(), "2024-02-01T10:00:00Z");
    assert!(message("time;x;y;z\n0;1,234;0;0\n").contains("line 2: \"1,234\" is ambiguous"));
    assert!(message(&at_times(&["0", "100", "200", "300", "400"])).contains("time_unit"));
    assert!(message(&at_times(&["2024-01-31 10:00", "2024-01-31 10:00"])).contains("no seconds"));
}

#[test]
fn restarts_split_flights_and_disorder_does_not() {
    let read_times =
        |written: &str| times(&read(at_times(&written.split(' ').collect::<Vec<_>>())).unwrap());
    assert_eq!(read_times("5 6 7 0 1 2"), [[0.0, 1.0, 2.0]; 2]);
    for written in ["0 1 3 2 4", "4 3 2 1 0", "0 3 4 1 2", "0 1 1 2 3 4", "0 1 2 9999999 3 4"] {
        assert_eq!(read_times(written), [[0.0, 1.0, 2.0, 3.0, 4.0]], "{written}");
    }
    let log = read(at_times(&["0", "1", "2", "60", "61"])).unwrap();
    assert_eq!(log.warnings, [Warning::Gaps { flight: 0, count: 1, longest_s: 58.0 }]);
    assert_eq!(log.flights[0].trajectory.path_length_m(), 3.0);
}

#[test]
fn mapped_columns_and_interleaved_tracks() {
    let settings = r#"{"columns": {"time": "Zeit", "x": "O", "y": "N", "z": "H", "track": "Nr"}, "length_unit": "feet"}"#;
    let text = "Nr,Zeit,O,N,H\na,0,0,0,0\nb,1,0,0,0\na,2,0,0,10000\n";
    let log = read_flights_from(text.as_bytes(), &serde_json::from_str(settings).unwrap()).unwrap();
    assert_eq!(points(&log.flights[0]), [[0.0; 4], [2.0, 0.0, 0.0, 3048.0]]);
    assert_eq!(log.flights[1].name.as_deref(), Some("b"));
}

#[test]
fn an_export_in_feet_starts_at_its_first_fix() {
    let log = read(
        "time(millisecond),latitude,longitude,height_above_takeoff(feet),battery_temperature(f),current(A),throttle\n\
         0,0,0,0,50,0,-1\n100,0,10,0,50,0,-1\n1100,0,10.001,100,NaN,0,0.5\n2100,0,10.0",
    );
    let log = log.unwrap();
    let flight = &log.flights[0];
    // A thousandth of a degree along the equator is 111.32 m.
    assert_abs_diff_eq!(&points(flight)[1][..], &[1.0, 111.32, 0.0, 30.48][..], epsilon = 2e-3);
    assert_abs_diff_eq!(
        flight.telemetry.get(Channel::BatteryTemperature).unwrap().values(),
        &[10.0][..],
        epsilon = 1e-9
    );
    assert_eq!(flight.telemetry.get(Channel::Throttle).unwrap().values(), [0.0, 0.75]);
    assert_eq!(flight.telemetry.get(Channel::BatteryCurrent), None);
    assert!(matches!(
        log.warnings[..],
        [Warning::DroppedRows { line: 2, .. }, Warning::DroppedRows { line: 5, .. }]
    ));
}

#[test]
fn bad_files_name_their_cause() {
    for (text, cause) in [
        ("", "empty"),
        ("\0\0\0\0", "zero bytes"),
        ("time,x,y,z\n", "no rows"),
        ("time,x,y\n0,1,2\n", "height"),
        ("time,x,y,z\n0,1,NaN,3\n", "line 2: \"y\" is empty, NaN"),
        ("time,x,y,z\n0,\x1b[31m,2,3\n", "\"\u{fffd}[31m\", which is not a number"),
        ("time,x,y,z\n0,1", "truncated"),
        ("time,x,y,z (furlong)\n0,1,2,3\n", "unit"),
    ] {
        assert!(message(text).contains(cause), "{}", message(text));
    }
    for text in ["a,".repeat(5000) + "\n", format!("{CLEAN}{}", "1".repeat(3 << 20))] {
        assert!(matches!(read(text), Err(Error::TooLarge { .. })));
    }
    let table = Table::read_from("a,b\n1,2\n3,x\n".as_bytes(), None);
    assert!(matches!(table, Err(Error::BadRows { line: 3, .. })));
}

#[test]
fn a_long_file_keeps_every_row_and_line_number_whatever_its_line_ends() {
    for (end, label) in [("\n", "a"), ("\r\n", "a"), ("\r", "a"), ("\r\n", "\"a,\"\"b\"\"\"")] {
        let row = |k: usize| {
            let (east, label) = (k as f64 / 7.0, if k % 97 < 3 { label } else { "" });
            if k == 19_000 {
                format!("{k},oops,0,0,{end}")
            } else {
                format!("{k},{east},0,0,{label}{end}")
            }
        };
        let log =
            read(format!("t,x,y,z,note{end}{}", (0..20_000).map(row).collect::<String>())).unwrap();
        let kept = (0..20_000).filter(|&k| k != 19_000).map(f64::from);
        assert!(points(&log.flights[0]).into_iter().eq(kept.map(|k| [k, k / 7.0, 0.0, 0.0])));
        assert!(matches!(log.warnings[..], [Warning::DroppedRows { count: 1, line: 19_002, .. }]));
    }
}

#[test]
fn each_track_and_run_gets_its_own_telemetry_and_start() {
    let mut text = String::from("track_id,time (s),datetime,x,y,z,voltage\n");
    for (row, time_s) in [5, 6, 900_000, 7, 8, 0, 1, 2].into_iter().enumerate() {
        for (track, volts) in [("a", 10 + row), ("b", 20 + row)] {
            text += &format!("{track},{time_s},2024-01-31 12:00:0{row},{row},0,0,{volts}\n");
        }
    }
    let log = read(text).unwrap();
    let volts = |flight: usize| log.flights[flight].telemetry.get(Channel::BatteryVoltage).unwrap();
    assert_eq!(times(&log), [&[0.0, 1.0, 2.0, 3.0][..], &[0.0, 1.0, 2.0]].repeat(2));
    assert_eq!(volts(0).values()[..4], [10.0, 11.0, 13.0, 14.0]);
    assert_eq!(
        (volts(1).times_s(), volts(1).values()),
        (&[0.0, 1.0, 2.0][..], &[15.0, 16.0, 17.0][..])
    );
    assert_eq!(volts(3).values(), [25.0, 26.0, 27.0]);
    assert_eq!(log.flights[3].summary().start.unwrap(), "2024-01-31T12:00:05Z");
}

#[test]
fn a_flight_on_the_far_side_of_the_earth_has_its_own_frame() {
    let log = read("track_id,t,lat,lon,alt\na,0,0.01,8,50\nb,0,-0.01,-172,50\n").unwrap();
    assert_abs_diff_eq!(points(&log.flights[1])[0][..], [0.0, 0.0, 0.0, 50.0][..], epsilon = 1e-6);
}

#[test]
fn a_table_passes_over_a_row_of_units_but_not_of_missing_values() {
    let table = |row: &str| Table::read_from(format!("time,thrust\n{row}\n0,9\n").as_bytes(), None);
    for units in ["s,kgf", "-,-"] {
        assert_eq!(table(units).unwrap().column("thrust"), Some(&[9.0][..]));
    }
    assert!(matches!(table("NaN,NaN"), Err(Error::BadRows { line: 2, .. })));
}
