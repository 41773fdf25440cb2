//! The time column. Its unit and the order of its dates are settled once every row is seen.

use std::ops::Range;

use cphy_core::{Sample, Timestamp};

use super::layout::TimeColumns;
use crate::calendar::{NANOS_PER_DAY, NANOS_PER_SECOND, Precision, WrittenDate, WrittenTime};
use crate::delimited::{Cell, Row};
use crate::{DateOrder, Error, Excerpt, ReadSettings, Warning};

/// Unix seconds from 1990 to 2100.
const UNIX_S: Range<f64> = 6.3e8..4.1e9;
/// Spreadsheets count days from 1899-12-30. These run from 1970 to 2119.
const SERIAL_DAYS: Range<f64> = 25_569.0..80_000.0;

/// The unit, in seconds, in which `value` is a recent Unix time.
fn unix_unit_s(value: f64) -> Option<f64> {
    [1.0, 1e-3, 1e-6, 1e-9].into_iter().find(|unit_s| UNIX_S.contains(&(value * unit_s)))
}

/// A cell of the calendar column: a written date, a Unix time, or a spreadsheet's date and time.
fn calendar_time(cell: &[u8]) -> Option<WrittenTime> {
    let Cell::Number(value) = Cell::of(cell) else {
        return WrittenTime::parse(cell).filter(|time| time.date.is_some());
    };
    // Seconds of the day have the size of a spreadsheet's date, but not its long fraction.
    let is_serial = SERIAL_DAYS.contains(&value) && cell.len() > 9;
    let serial_s = is_serial.then_some((value - SERIAL_DAYS.start) * 86_400.0);
    let unix_s = unix_unit_s(value).map(|unit_s| value * unit_s).or(serial_s)?;
    Some(WrittenTime::from_unix_nanos((unix_s * 1e3).round() as i64 * 1_000_000))
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Stamp {
    Number(f64),
    Written(WrittenTime),
}

impl Stamp {
    fn number(&self) -> Option<f64> {
        if let Self::Number(value) = self { Some(*value) } else { None }
    }

    fn written(&self) -> Option<WrittenTime> {
        if let Self::Written(time) = self { Some(*time) } else { None }
    }
}

pub(super) struct Clock {
    columns: TimeColumns,
    date_order: Option<DateOrder>,
    stamps: Vec<Stamp>,
    /// The calendar column, read only in the rows where a flight may begin.
    ties: Vec<(usize, WrittenTime)>,
    /// The latest number of each track.
    latest: Vec<f64>,
    /// The last date that was found to be real.
    checked_date: Option<WrittenDate>,
    /// The line and text of the first time, for a message.
    first: Option<(u64, Excerpt)>,
}

/// The settled times of the rows.
#[derive(Default)]
pub(super) struct Times {
    /// NaN where a row's time is not of the kind that the rest are.
    pub seconds: Vec<f64>,
    pub warning: Option<Warning>,
    /// The instant at zero seconds.
    zero: Option<Timestamp>,
    ties: Vec<(usize, Timestamp)>,
}

impl Times {
    /// The instant of a row at which a flight may begin.
    pub fn instant(&self, row: usize) -> Option<Timestamp> {
        match self.zero {
            Some(zero) => zero.plus_seconds(self.seconds[row]).ok(),
            None => Some(self.ties[self.ties.binary_search_by_key(&row, |tie| tie.0).ok()?].1),
        }
    }
}

impl Clock {
    pub fn new(columns: &TimeColumns, settings: &ReadSettings) -> Self {
        Self {
            columns: *columns,
            date_order: settings.date_order,
            stamps: Vec::new(),
            ties: Vec::new(),
            latest: Vec::new(),
            checked_date: None,
            first: None,
        }
    }

    /// The row's date and time, if they are real.
    pub fn written(&mut self, row: &Row) -> Option<Stamp> {
        let mut time = WrittenTime::parse(row.cell(self.columns.column))?;
        let date_column = || WrittenTime::parse(row.cell(self.columns.date?))?.date;
        time.date = time.date.or_else(date_column);
        if let Some(date) = time.date.filter(|_| time.date != self.checked_date) {
            WrittenDate::ORDERS.into_iter().find_map(|order| date.unix_days(order))?;
            self.checked_date = time.date;
        }
        Some(Stamp::Written(time))
    }

    pub fn push(&mut self, stamp: Stamp, row: &Row, track: usize) {
        self.first.get_or_insert_with(|| (row.line, Excerpt::new(row.cell(self.columns.column))));
        if let (Stamp::Number(value), Some(column)) = (stamp, self.columns.calendar) {
            self.latest.resize(self.latest.len().max(track + 1), f64::INFINITY);
            if value < std::mem::replace(&mut self.latest[track], value) {
                let tie = calendar_time(row.cell(column));
                self.ties.extend(tie.map(|tie| (self.stamps.len(), tie)));
            }
        }
        self.stamps.push(stamp);
    }

    /// A row's time, for a message.
    pub fn text(&self, row: usize) -> Excerpt {
        Excerpt::new(match self.stamps[row] {
            Stamp::Number(value) => value.to_string(),
            Stamp::Written(time) => {
                time.date.map_or("a time of day".into(), |date| date.to_string())
            }
        })
    }

    /// Whether `stamp` is plainly no earlier than the row before it.
    pub fn runs_on_to(&self, stamp: Stamp) -> bool {
        match (self.stamps.last(), stamp) {
            (Some(Stamp::Number(last)), Stamp::Number(next)) => *last <= next,
            (Some(Stamp::Written(last)), Stamp::Written(next)) => {
                last.date == next.date && last.nanos <= next.nanos
            }
            _ => false,
        }
    }

    /// The time of each row.
    pub fn settle(&self) -> Result<Times, Error> {
        let Some((line, text)) = self.first.clone() else {
            return Ok(Times::default());
        };
        let numbers: Vec<f64> = self.stamps.iter().filter_map(Stamp::number).collect();
        let counts = 2 * numbers.len() > self.stamps.len();
        let times = if counts { self.settle_numbers(numbers) } else { self.settle_written() };
        let mut times = times.map_err(|remedy| Error::Ambiguous { line, text, remedy })?;
        for time_s in
            times.seconds.iter_mut().filter(|time_s| time_s.abs() > Sample::MAX_TIME_S / 2.0)
        {
            *time_s = f64::NAN;
        }
        times.zero = times.zero.filter(|_| !self.columns.is_local);
        Ok(times)
    }

    fn settle_numbers(&self, mut numbers: Vec<f64>) -> Result<Times, &'static str> {
        let steps = numbers.windows(2).map(|pair| (pair[1] - pair[0]).abs());
        let mut steps: Vec<f64> = steps.filter(|&step| step > 0.0).collect();
        let (step, typical) = (median(&mut steps), median(&mut numbers).unwrap_or(0.0));

        let unix_unit = unix_unit_s(typical);
        let step_s = |unit_s: f64| step.map_or(0.0, |step| step * unit_s);
        let is_serial =
            SERIAL_DAYS.contains(&typical) && step.is_some_and(|days| days * 86_400.0 <= 61.0);
        let (unit_s, epoch) = match (self.columns.unit_s, unix_unit) {
            (Some(unit_s), _) => (unit_s, 0.0),
            // Microseconds since boot reach the size of Unix seconds within the hour.
            (None, Some(unit_s)) if steps.len() < 4 || step_s(unit_s) <= 3600.0 => (unit_s, 0.0),
            _ if is_serial => (86_400.0, SERIAL_DAYS.start),
            _ if steps.len() >= 4 && step_s(1.0) >= 20.0 => {
                return Err("its steps are too long to be seconds; put the unit in the header, \
                            as in time (ms), or set time_unit");
            }
            _ => (1.0, 0.0),
        };

        // Counting from a whole second nearby keeps the digits of a calendar time. What lies
        // below the last of them is rounding noise.
        let is_calendar = epoch != 0.0 || UNIX_S.contains(&(typical * unit_s));
        let zero_s = if is_calendar { ((typical - epoch) * unit_s).floor() } else { 0.0 };
        let ticks_per_s = if epoch == 0.0 { 1e6 } else { 1e3 };
        let seconds = self.stamps.iter().map(|stamp| {
            let time_s = (stamp.number().unwrap_or(f64::NAN) - epoch) * unit_s - zero_s;
            if is_calendar { (time_s * ticks_per_s).round() / ticks_per_s } else { time_s }
        });
        let zero = Timestamp::from_unix_seconds(zero_s).ok().filter(|_| is_calendar);
        let mut times = Times { seconds: seconds.collect(), zero, ..Times::default() };

        let dates = distinct_dates(self.ties.iter().map(|tie| tie.1));
        if let [order] = self.orders(&dates)[..] {
            let instant = |&(row, tie): &(usize, WrittenTime)| {
                let nanos = tie.date?.unix_days(order)? * NANOS_PER_DAY + tie.nanos;
                Some((row, Timestamp::from_unix_nanos(nanos)))
            };
            times.ties = self.ties.iter().filter_map(instant).collect();
        } else if zero.is_none() {
            times.warning = dates.first().map(ambiguous_date);
        }
        Ok(times)
    }

    fn settle_written(&self) -> Result<Times, &'static str> {
        let written = || self.stamps.iter().filter_map(Stamp::written);
        let coarse = written().all(|time| time.precision == Precision::Coarse);
        if coarse && written().zip(written().skip(1)).any(|(a, b)| a == b) {
            return Err("the times have no seconds, so rows share them; export the file again");
        }
        let dates = distinct_dates(written());
        if dates.is_empty() {
            return Ok(Times { seconds: self.times_of_day(), ..Times::default() });
        }
        let orders = self.orders(&dates);
        let order = match orders[..] {
            [order] => order,
            [order, ..] if dates.len() == 1 => order,
            _ => return Err("the day may come before or after the month; set date_order"),
        };
        let mut today = (None, None);
        let mut nanos = |stamp: &Stamp| {
            let time = stamp.written()?;
            if today.0 != time.date {
                today = (time.date, time.date.and_then(|date| date.unix_days(order)));
            }
            Some(Timestamp::from_unix_nanos(today.1? * NANOS_PER_DAY + time.nanos))
        };
        let zero =
            self.stamps[self.stamps.len() / 2..].iter().chain(&self.stamps).find_map(&mut nanos);
        let since = |(time, zero): (Timestamp, Timestamp)| time.seconds_since(zero);
        let seconds =
            self.stamps.iter().map(|stamp| nanos(stamp).zip(zero).map_or(f64::NAN, since));
        Ok(Times {
            seconds: seconds.collect(),
            warning: (orders.len() > 1).then(|| ambiguous_date(&dates[0])),
            zero: zero.filter(|_| orders.len() == 1),
            ties: Vec::new(),
        })
    }

    /// Seconds on a clock that shows no date, and so wraps round.
    fn times_of_day(&self) -> Vec<f64> {
        let (mut wrapped_s, mut previous_s) = (0.0, 0.0);
        let seconds = |stamp: &Stamp| {
            let time = stamp.written()?;
            let period_s =
                if time.precision == Precision::SecondsOfHour { 3600.0 } else { 86_400.0 };
            let time_s = time.nanos as f64 / NANOS_PER_SECOND as f64;
            if previous_s - time_s > 0.9 * period_s {
                wrapped_s += period_s;
            }
            previous_s = time_s;
            Some(wrapped_s + time_s)
        };
        self.stamps.iter().map(seconds).map(|time_s| time_s.unwrap_or(f64::NAN)).collect()
    }

    /// The orders that give different, equally good readings of `dates`. The best make the most
    /// dates real, and the most changes of date a step to the next day.
    fn orders(&self, dates: &[WrittenDate]) -> Vec<DateOrder> {
        if let Some(order) = self.date_order {
            return vec![order];
        }
        let mut readings = Vec::from(WrittenDate::ORDERS.map(|order| {
            let days: Vec<i64> = dates.iter().filter_map(|date| date.unix_days(order)).collect();
            let midnights = days.windows(2).filter(|pair| (pair[1] - pair[0]).abs() == 1).count();
            ((days.len(), midnights), days, order)
        }));
        let best = readings.iter().map(|reading| reading.0).max();
        readings.retain(|reading| Some(reading.0) == best);
        readings.dedup_by(|a, b| a.1 == b.1);
        readings.into_iter().map(|reading| reading.2).collect()
    }
}

fn distinct_dates(times: impl Iterator<Item = WrittenTime>) -> Vec<WrittenDate> {
    let mut dates = Vec::new();
    for date in times.filter_map(|time| time.date) {
        if dates.last() != Some(&date) {
            dates.push(date);
        }
    }
    dates
}

fn ambiguous_date(date: &WrittenDate) -> Warning {
    Warning::AmbiguousDate { text: Excerpt::new(date.to_string()) }
}

fn median(values: &mut [f64]) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
