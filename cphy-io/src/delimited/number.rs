//! Numbers with either decimal mark, and with marks between the thousands.

mod plain;

use crate::DecimalMark;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cell {
    /// A finite number.
    Number(f64),
    /// Blank, NaN, infinite, or a word for "no value".
    Missing,
    /// Such as `1,234`, in a file that does not show its decimal mark.
    Ambiguous,
    Text,
}

#[inline(always)]
pub(super) fn parse(text: &[u8], mark: Option<DecimalMark>) -> Cell {
    let decimal = if mark == Some(DecimalMark::Comma) { b',' } else { b'.' };
    match plain::parse(text, decimal) {
        Some(value) => Cell::Number(value),
        None => parse_other(text, mark),
    }
}

fn parse_other(text: &[u8], mark: Option<DecimalMark>) -> Cell {
    if text.is_empty() {
        return Cell::Missing;
    }
    match fast_float2::parse::<f64, _>(text) {
        Ok(value) if mark != Some(DecimalMark::Comma) || !text.contains(&b'.') => finite(value),
        _ => parse_local(text, mark),
    }
}

fn finite(value: f64) -> Cell {
    if value.is_finite() { Cell::Number(value) } else { Cell::Missing }
}

fn parse_local(text: &[u8], file_mark: Option<DecimalMark>) -> Cell {
    const NO_VALUE: [&[u8]; 7] = [b"n/a", b"na", b"#n/a", b"null", b"none", b"-", b"--"];
    if NO_VALUE.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Cell::Missing;
    }
    let Some(text) = tidy(text) else { return Cell::Text };
    match (read_as(&text, DecimalMark::Point), read_as(&text, DecimalMark::Comma), file_mark) {
        (None, None, _) => Cell::Text,
        (Some(point), Some(comma), None) if point != comma => Cell::Ambiguous,
        (_, Some(value), Some(DecimalMark::Comma)) | (Some(value), ..) | (_, Some(value), _) => {
            finite(value)
        }
    }
}

/// The decimal mark, if `text` is a number under only one of them.
pub(super) fn shown_mark(text: &[u8]) -> Option<DecimalMark> {
    memchr::memchr2(b'.', b',', text)?;
    let text = tidy(text)?;
    match (read_as(&text, DecimalMark::Point), read_as(&text, DecimalMark::Comma)) {
        (Some(_), None) => Some(DecimalMark::Point),
        (None, Some(_)) => Some(DecimalMark::Comma),
        _ => None,
    }
}

/// `text` with an ASCII minus and ASCII spaces, if it could be a number.
fn tidy(text: &[u8]) -> Option<String> {
    let ascii = |c| match c {
        '\u{2212}' => Some('-'),
        '\u{a0}' | '\u{202f}' | '\'' => Some(' '),
        '0'..='9' | '.' | ',' | '-' | '+' | 'e' | 'E' | ' ' => Some(c),
        _ => None,
    };
    std::str::from_utf8(text).ok()?.trim().chars().map(ascii).collect()
}

fn read_as(text: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let mut groups = whole.split([grouping, ' ']);
    let mut plain = String::with_capacity(text.len());
    plain.push_str(groups.next()?);
    let leading = plain.trim_start_matches(['-', '+']);
    let may_group = (1..=3).contains(&leading.len()) && !leading.starts_with('0');
    for group in groups {
        (may_group && group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()))
            .then_some(())?;
        plain.push_str(group);
    }
    if !fraction.is_empty() {
        plain.extend([".", fraction]);
    }
    fast_float2::parse(plain).ok()
}

impl Cell {
    /// What `text` holds, before the file's decimal mark is known.
    pub fn of(text: &[u8]) -> Self {
        parse(text, None)
    }
}
