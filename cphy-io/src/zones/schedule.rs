//! ED-269's `applicability` and ED-318's `limitedApplicability`.

use cphy_core::{ActivePeriod, DailyPeriod, Schedule, Timestamp};

use super::node::Node;
use crate::Error;
use crate::calendar::{NANOS_PER_SECOND, WrittenTime};

const DAY_S: i64 = 86_400;

/// The schedule, and whether any of its hours depend on the daylight.
pub(super) fn read(list: &Node) -> Result<(Schedule, bool), Error> {
    let (mut periods, mut by_daylight) = (Vec::new(), false);
    for period in list.items()? {
        if !period.value.is_object() {
            return Err(period.wrong("an object"));
        }
        let answers = [("YES", true), ("NO", false)];
        let is_yes = |node: Node| {
            node.value.as_bool().map_or_else(|| node.keyword(&answers, "YES or NO"), Ok)
        };
        if period.get("permanent").present().map(is_yes).transpose()? == Some(true) {
            return Ok((Schedule::default(), false));
        }
        let mut daily = Vec::new();
        for hours in period.either("schedule", "dailyPeriod").items()? {
            by_daylight |= hours.either("startEvent", "endEvent").present().is_some();
            daily.push(daily_period(&hours)?);
        }
        let (start, end) =
            (instant(period.get("startDateTime"))?, instant(period.get("endDateTime"))?);
        periods.push(ActivePeriod { start, end, daily });
    }
    Ok((Schedule { periods }, by_daylight))
}

pub(super) fn instant(node: Node) -> Result<Option<Timestamp>, Error> {
    let Some(node) = node.present() else { return Ok(None) };
    let text = node.text().unwrap_or_default();
    // Publishers write "no end" as a year such as 9999, which a `Timestamp` cannot hold.
    if text
        .split_once('-')
        .is_some_and(|(year, _)| year.parse().is_ok_and(|year: u16| year >= 2262))
    {
        return Ok(Some(Timestamp::from_unix_nanos(i64::MAX)));
    }
    let instant = WrittenTime::parse(text.as_bytes()).and_then(WrittenTime::timestamp);
    instant.map(Some).ok_or_else(|| node.wrong("a date and time such as 2024-01-31T12:00:00Z"))
}

fn daily_period(hours: &Node) -> Result<DailyPeriod, Error> {
    const DAYS: [(&str, usize); 8] = [
        ("MON", 0),
        ("TUE", 1),
        ("WED", 2),
        ("THU", 3),
        ("FRI", 4),
        ("SAT", 5),
        ("SUN", 6),
        ("ANY", 7),
    ];
    let mut named = [false; 8];
    for day in hours.get("day").items()? {
        named[day.keyword(&DAYS, "MON to SUN, or ANY")?] = true;
    }
    let every_day = named[7] || !named.contains(&true);
    let weekdays = std::array::from_fn(|day| every_day || named[day]);

    let seconds = |node: Node| {
        let time = WrittenTime::parse(node.text().unwrap_or_default().as_bytes());
        let time =
            time.filter(|time| time.date.is_none()).map(|time| time.nanos / NANOS_PER_SECOND);
        time.ok_or_else(|| node.wrong("a time such as 16:00:00Z"))
    };
    let start_s = hours.get("startTime").present().map(seconds).transpose()?;
    let end_s = hours.get("endTime").present().map(seconds).transpose()?;
    let (start_s, end_s) = match hours.either("startEvent", "endEvent").present() {
        Some(_) => (0, DAY_S),
        None => (start_s.unwrap_or(0), end_s.unwrap_or(DAY_S)),
    };
    // Hours that end no later than they start run past midnight.
    let duration_s = (end_s - start_s - 1).rem_euclid(DAY_S) + 1;
    Ok(DailyPeriod { weekdays, start_s: start_s as i32, duration_s: duration_s as u32 })
}
