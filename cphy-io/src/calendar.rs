//! Dates and times as people and spreadsheets spell them.

use cphy_core::Timestamp;
use jiff::civil::Date;

use crate::DateOrder;

pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i64 = 86_400 * NANOS_PER_SECOND;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub(crate) fn to_rfc3339(time: Timestamp) -> String {
    // Every `Timestamp` is within jiff's range.
    jiff::Timestamp::from_nanosecond(time.unix_nanos().into()).unwrap_or_default().to_string()
}

/// Three numbers whose order may take the rest of the file to settle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct WrittenDate {
    numbers: [u16; 3],
    /// The order, if the spelling shows it.
    order: Option<DateOrder>,
}

impl WrittenDate {
    pub const ORDERS: [DateOrder; 3] =
        [DateOrder::YearFirst, DateOrder::DayFirst, DateOrder::MonthFirst];

    /// Days since 1970, if this is a date when read in `order` or in the order that it shows.
    pub fn unix_days(self, order: DateOrder) -> Option<i64> {
        let [year, month, day] = match (self.order.unwrap_or(order), self.numbers) {
            (DateOrder::YearFirst, [year, month, day])
            | (DateOrder::DayFirst, [day, month, year])
            | (DateOrder::MonthFirst, [month, day, year]) => [year, month, day],
        };
        let year = match year {
            0..69 => year + 2000,
            69..100 => year + 1900,
            1678..2262 => year,
            _ => return None,
        };
        let date = Date::new(year as i16, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
    }
}

impl std::fmt::Display for WrittenDate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [a, b, c] = self.numbers;
        write!(f, "{a:02}/{b:02}/{c:02}")
    }
}

/// A date, a time of day, or both.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct WrittenTime {
    pub date: Option<WrittenDate>,
    /// From midnight at the start of the date, in UTC if an offset was given.
    pub nanos: i64,
    pub precision: Precision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Whole days or minutes.
    Coarse,
    Seconds,
    /// `mm:ss.f`, which is how a spreadsheet shows a time with a fraction.
    SecondsOfHour,
}

impl WrittenTime {
    pub fn from_unix_nanos(nanos: i64) -> Self {
        let date = WrittenDate { numbers: [1970, 1, 1], order: Some(DateOrder::YearFirst) };
        Self { date: Some(date), nanos, precision: Precision::Seconds }
    }

    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_iso(text).or_else(|| Self::parse_any(text))
    }

    /// `2024-01-31 12:00:00.5Z`, with or without its last two parts. Nearly every file is in this
    /// form, which needs no search.
    #[inline(always)]
    fn parse_iso(text: &[u8]) -> Option<Self> {
        let (start, rest) = text.split_first_chunk::<19>()?;
        let [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, b':', _, _] = start
        else {
            return None;
        };
        let pair = |at: usize| match [start[at], start[at + 1]] {
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
                Some(u16::from(10 * (tens - b'0') + ones - b'0'))
            }
            _ => None,
        };
        let mut rest = Cursor(rest);
        let fraction = if rest.eat(b'.') { rest.fraction_nanos() } else { 0 };
        let numbers = [100 * pair(0)? + pair(2)?, pair(5)?, pair(8)?];
        let nanos =
            nanos_of_day([pair(11)?.into(), pair(14)?.into(), pair(17)?.into()])? + fraction;
        let date = Some(WrittenDate { numbers, order: Some(DateOrder::YearFirst) });
        let is_whole = numbers[0] >= 100 && matches!(rest.0, [] | [b'Z']);
        is_whole.then_some(Self { date, nanos, precision: Precision::Seconds })
    }

    fn parse_any(text: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(text.trim_ascii());
        let mut dated = cursor;
        let date = dated.date();
        if date.is_some() {
            cursor = dated;
            cursor.skip(b"Tt ,_");
        }
        if date.is_some() && cursor.0.is_empty() {
            return Some(Self { date, nanos: 0, precision: Precision::Coarse });
        }
        let (nanos, precision) = cursor.time_of_day()?;
        let nanos = nanos - cursor.offset_s()? * NANOS_PER_SECOND;
        Some(Self { date, nanos, precision })
    }

    /// The instant, if the date is there and can be read in only one way.
    pub fn timestamp(self) -> Option<Timestamp> {
        let date = self.date?;
        let mut readings =
            WrittenDate::ORDERS.into_iter().filter_map(|order| date.unix_days(order));
        let days = readings.next().filter(|&days| readings.all(|other| other == days))?;
        Some(Timestamp::from_unix_nanos(days * NANOS_PER_DAY + self.nanos))
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        self.0 = rest;
        taken
    }

    fn skip(&mut self, bytes: &[u8]) -> &'a [u8] {
        self.take_while(|byte| bytes.iter().fold(false, |found, own| found | (own == byte)))
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    /// A number of one to `most` digits.
    fn number(&mut self, most: usize) -> Option<i64> {
        let digits = self.take_while(u8::is_ascii_digit);
        (1..=most).contains(&digits.len()).then(|| value_of(digits))
    }

    fn date(&mut self) -> Option<WrittenDate> {
        let (mut numbers, mut named_month, mut dotted) = ([0; 3], None, false);
        for (index, number) in numbers.iter_mut().enumerate() {
            dotted |= index > 0 && self.skip(b"-/., ").contains(&b'.');
            let word = self.take_while(u8::is_ascii_alphabetic);
            *number = if word.is_empty() {
                self.number(4)? as u16
            } else {
                named_month = Some(index);
                let is_month = |name: &&str| {
                    name.as_bytes()
                        .get(..word.len().max(3))
                        .is_some_and(|n| n.eq_ignore_ascii_case(word))
                };
                MONTHS.iter().position(is_month)? as u16 + 1
            };
        }
        let order = match named_month {
            _ if numbers[0] > 31 => Some(DateOrder::YearFirst),
            Some(0) => Some(DateOrder::MonthFirst),
            Some(_) => Some(DateOrder::DayFirst),
            None => dotted.then_some(DateOrder::DayFirst),
        };
        Some(WrittenDate { numbers, order })
    }

    fn time_of_day(&mut self) -> Option<(i64, Precision)> {
        let first = self.number(2)?;
        let second = self.eat(b':').then(|| self.number(2))??;
        let third = if self.eat(b':') { Some(self.number(2)?) } else { None };
        let fraction = (self.eat(b'.') || self.eat(b',')).then(|| self.fraction_nanos());
        let ([mut hour, minute, second], precision) = match (third, fraction) {
            (Some(third), _) => ([first, second, third], Precision::Seconds),
            (None, Some(_)) => ([0, first, second], Precision::SecondsOfHour),
            (None, None) => ([first, second, 0], Precision::Coarse),
        };
        // Newer locale data puts a narrow no-break space before AM and PM.
        self.take_while(|&byte| byte == b' ' || !byte.is_ascii());
        if let [half @ (b'a' | b'A' | b'p' | b'P'), b'm' | b'M', rest @ ..] = self.0 {
            hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
            self.0 = rest;
        }
        Some((nanos_of_day([hour, minute, second])? + fraction.unwrap_or(0), precision))
    }

    /// The digits after a second's decimal mark.
    #[inline]
    fn fraction_nanos(&mut self) -> i64 {
        const PLACES: [i64; 9] =
            [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
        let digits = self.take_while(u8::is_ascii_digit).iter().zip(PLACES);
        digits.map(|(digit, place)| i64::from(digit - b'0') * place).sum()
    }

    /// The offset from UTC, with which the text must end.
    fn offset_s(&mut self) -> Option<i64> {
        if self.0.is_empty() {
            return Some(0);
        }
        self.skip(b" ");
        let zone = self.take_while(u8::is_ascii_alphabetic);
        [&b""[..], b"z", b"utc", b"gmt"].iter().find(|name| name.eq_ignore_ascii_case(zone))?;
        if self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.eat(b'-') { -1 } else { self.eat(b'+').then_some(1)? };
        let (hours, minutes) = match self.take_while(u8::is_ascii_digit) {
            digits @ ([_] | [_, _]) if self.eat(b':') => (value_of(digits), self.number(2)?),
            digits @ ([_] | [_, _]) => (value_of(digits), 0),
            digits @ [_, _, _, _] => (value_of(&digits[..2]), value_of(&digits[2..])),
            _ => return None,
        };
        (self.0.is_empty() && hours < 24 && minutes < 60)
            .then(|| sign * (3600 * hours + 60 * minutes))
    }
}

#[inline]
fn nanos_of_day([hour, minute, second]: [i64; 3]) -> Option<i64> {
    let is_real = hour <= 24 && minute < 60 && second <= 60;
    is_real.then_some((3600 * hour + 60 * minute + second) * NANOS_PER_SECOND)
}

fn value_of(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |value, digit| 10 * value + i64::from(digit - b'0'))
}
