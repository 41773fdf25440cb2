//! The time column. Its unit and the order of its dates are settled once every row is seen.

use std::ops::Range;

use cphy_core::{Sample, Timestamp};

use super::layout::TimeColumns;
use super::rows::Spans;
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

/// How a time is spelt, which seldom changes from one row to the next.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    Number,
    Written(Option<WrittenDate>, Precision),
}

/// A row's time before it is settled.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stamp {
    form: Form,
    /// The number, or the nanoseconds of a written time from the start of its date.
    pub value: f64,
}

impl Stamp {
    pub fn number(value: f64) -> Self {
        Self { form: Form::Number, value }
    }
}

pub(super) struct Clock {
    columns: TimeColumns,
    date_order: Option<DateOrder>,
    forms: Spans<Form>,
    last: Option<Stamp>,
    /// The calendar column, read only in the rows where a flight may begin.
    ties: Vec<(usize, WrittenTime)>,
    /// The latest number of each track.
    latest: Vec<f64>,
    /// The last date that was found to be real.
    checked_date: Option<WrittenDate>,
    /// The line and text of the first time, for a message.
    first: Option<(u64, Excerpt)>,
}

/// What settling the times found out.
#[derive(Default)]
pub(super) struct Times {
    /// How many rows have a time that is not of the kind that the rest are, and is now NaN.
    pub misfits: usize,
    /// The first of them, with its time for a message.
    pub first_misfit: Option<(usize, Excerpt)>,
    pub warning: Option<Warning>,
    /// The instant at zero seconds.
    zero: Option<Timestamp>,
    ties: Vec<(usize, Timestamp)>,
}

impl Times {
    /// The instant of a row at which a flight may begin.
    #[inline]
    pub fn instant(&self, row: usize, time_s: f64) -> Option<Timestamp> {
        match self.zero {
            Some(zero) => zero.plus_seconds(time_s).ok(),
            None => Some(self.ties[self.ties.binary_search_by_key(&row, |tie| tie.0).ok()?].1),
        }
    }

    /// Turns the values of `rows`, which have one `form`, into `seconds`.
    fn convert(
        &mut self,
        samples: &mut [Sample],
        (rows, form): (Range<usize>, Form),
        mut seconds: impl FnMut(f64) -> f64,
    ) {
        for (row, sample) in rows.clone().zip(&mut samples[rows]) {
            let value = sample.time_s;
            sample.time_s = seconds(value);
            if sample.time_s.abs() <= Sample::MAX_TIME_S / 2.0 {
                continue;
            }
            sample.time_s = f64::NAN;
            self.misfits += 1;
            let text = || match form {
                Form::Number => value.to_string(),
                Form::Written(Some(date), _) => date.to_string(),
                Form::Written(None, _) => "a time of day".into(),
            };
            self.first_misfit.get_or_insert_with(|| (row, Excerpt::new(text())));
        }
    }
}

impl Clock {
    pub fn new(columns: &TimeColumns, settings: &ReadSettings) -> Self {
        Self {
            columns: *columns,
            date_order: settings.date_order,
            forms: Spans::default(),
            last: None,
            ties: Vec::new(),
            latest: Vec::new(),
            checked_date: None,
            first: None,
        }
    }

    /// The row's date and time, if they are real.
    #[inline(always)]
    pub fn written(&mut self, row: &Row) -> Option<Stamp> {
        let time = WrittenTime::parse(row.cell(self.columns.column))?;
        let date = time.date.or_else(|| WrittenTime::parse(row.cell(self.columns.date?))?.date);
        if let Some(new) = date.filter(|_| date != self.checked_date) {
            WrittenDate::ORDERS.into_iter().find_map(|order| new.unix_days(order))?;
            self.checked_date = date;
        }
        Some(Stamp { form: Form::Written(date, time.precision), value: time.nanos as f64 })
    }

    /// Whether the last row's time was written out.
    #[inline]
    pub fn was_written(&self) -> bool {
        self.last.is_some_and(|last| last.form != Form::Number)
    }

    /// Takes in the `stamp` of `row`, which is kept at `index` with the stamp's value as its time.
    #[inline(always)]
    pub fn push(&mut self, index: usize, stamp: Stamp, row: &Row, track: usize) {
        self.first.get_or_insert_with(|| (row.line, Excerpt::new(row.cell(self.columns.column))));
        if let (Form::Number, Some(column)) = (stamp.form, self.columns.calendar) {
            self.latest.resize(self.latest.len().max(track + 1), f64::INFINITY);
            if stamp.value < std::mem::replace(&mut self.latest[track], stamp.value) {
                self.ties.extend(calendar_time(row.cell(column)).map(|tie| (index, tie)));
            }
        }
        self.forms.push(index, stamp.form);
        self.last = Some(stamp);
    }

    /// Whether `stamp` is plainly no earlier than the row before it.
    #[inline]
    pub fn runs_on_to(&self, stamp: Stamp) -> bool {
        self.last.is_some_and(|last| last.form == stamp.form && last.value <= stamp.value)
    }

    /// Turns the time of each of the rows' `samples` into seconds, or NaN.
    pub fn settle(&self, samples: &mut [Sample]) -> Result<Times, Error> {
        let Some((line, text)) = self.first.clone() else {
            return Ok(Times::default());
        };
        let numbers: usize = self.numbered(samples).map(<[Sample]>::len).sum();
        let times = if 2 * numbers > samples.len() {
            self.settle_numbers(samples)
        } else {
            self.settle_written(samples)
        };
        let times = times.map_err(|remedy| Error::Ambiguous { line, text, remedy })?;
        Ok(Times { zero: times.zero.filter(|_| !self.columns.is_local), ..times })
    }

    /// The runs of rows whose time is a number.
    fn numbered<'a>(&self, samples: &'a [Sample]) -> impl Iterator<Item = &'a [Sample]> + Clone {
        let spans = self.forms.iter(samples.len());
        spans.filter(|span| span.1 == Form::Number).map(|span| &samples[span.0])
    }

    fn settle_numbers(&self, samples: &mut [Sample]) -> Result<Times, &'static str> {
        let pairs = self.numbered(samples).flat_map(|run| run.windows(2));
        let steps = pairs.map(|pair| (pair[1].time_s - pair[0].time_s).abs());
        let mut steps = some_of(steps.filter(|&step| step > 0.0));
        let mut numbers = some_of(self.numbered(samples).flatten().map(|sample| sample.time_s));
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
        let zero = Timestamp::from_unix_seconds(zero_s).ok().filter(|_| is_calendar);
        let mut times = Times { zero, ..Times::default() };
        for (rows, form) in self.forms.iter(samples.len()) {
            let unit_s = if form == Form::Number { unit_s } else { f64::NAN };
            times.convert(samples, (rows, form), |value| {
                let time_s = (value - epoch) * unit_s - zero_s;
                if is_calendar { (time_s * ticks_per_s).round() / ticks_per_s } else { time_s }
            });
        }

        let mut dates: Vec<_> = self.ties.iter().filter_map(|tie| tie.1.date).collect();
        dates.dedup();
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

    fn settle_written(&self, samples: &mut [Sample]) -> Result<Times, &'static str> {
        let spans = self.forms.iter(samples.len());
        let written = spans.clone().filter_map(|(rows, form)| match form {
            Form::Written(date, precision) => Some((rows, date, precision)),
            Form::Number => None,
        });
        let repeats =
            |rows| samples[rows as Range<_>].windows(2).any(|w| w[0].time_s == w[1].time_s);
        if written.clone().all(|span| span.2 == Precision::Coarse)
            && written.clone().any(|span| repeats(span.0))
        {
            return Err("the times have no seconds, so rows share them; export the file again");
        }
        let mut dates: Vec<_> = written.filter_map(|span| span.1).collect();
        dates.dedup();
        if dates.is_empty() {
            return Ok(self.settle_times_of_day(samples));
        }
        let orders = self.orders(&dates);
        let order = match orders[..] {
            [order] => order,
            [order, ..] if dates.len() == 1 => order,
            _ => return Err("the day may come before or after the month; set date_order"),
        };

        // Counting from the day of the middle row keeps the digits.
        let days = |form| match form {
            Form::Written(date, _) => date?.unix_days(order),
            Form::Number => None,
        };
        let from_middle = spans.clone().filter(|span| span.0.end > samples.len() / 2);
        let zero_days = from_middle.chain(spans.clone()).find_map(|span| days(span.1));
        let zero = zero_days.map(|days| Timestamp::from_unix_nanos(days * NANOS_PER_DAY));
        let mut times = Times {
            warning: (orders.len() > 1).then(|| ambiguous_date(&dates[0])),
            zero: zero.filter(|_| orders.len() == 1),
            ..Times::default()
        };
        for span in spans {
            let days =
                days(span.1).zip(zero_days).map_or(f64::NAN, |(own, zero)| (own - zero) as f64);
            let midnight = days * NANOS_PER_DAY as f64;
            times.convert(samples, span, |nanos| (midnight + nanos) / NANOS_PER_SECOND as f64);
        }
        Ok(times)
    }

    /// Settles a clock that shows no date, and so wraps round.
    fn settle_times_of_day(&self, samples: &mut [Sample]) -> Times {
        let (mut times, mut wrapped_s, mut previous_s) = (Times::default(), 0.0, 0.0);
        for (rows, form) in self.forms.iter(samples.len()) {
            times.convert(samples, (rows, form), |nanos| {
                let period_s = match form {
                    Form::Number => return f64::NAN,
                    Form::Written(_, Precision::SecondsOfHour) => 3600.0,
                    Form::Written(..) => 86_400.0,
                };
                let time_s = nanos / NANOS_PER_SECOND as f64;
                if std::mem::replace(&mut previous_s, time_s) - time_s > 0.9 * period_s {
                    wrapped_s += period_s;
                }
                wrapped_s + time_s
            });
        }
        times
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

/// A thousand or two of `values`, evenly spread, which is enough for a median.
fn some_of(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let stride = values.clone().count() / 1024;
    values.step_by(stride.max(1)).collect()
}

fn ambiguous_date(date: &WrittenDate) -> Warning {
    Warning::AmbiguousDate { text: Excerpt::new(date.to_string()) }
}

fn median(values: &mut [f64]) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
