//! A JSON value that knows its way from the root, so that an error can name it.

use std::fmt;
use std::io::{self, Write};

use super::json::Value;
use crate::{Error, Excerpt};

#[derive(Clone, Copy)]
enum Step<'a> {
    Root,
    Member(&'a Node<'a>, &'static str),
    Item(&'a Node<'a>, usize),
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub value: Value<'a>,
    step: Step<'a>,
}

impl<'a> Node<'a> {
    pub fn root(value: Value<'a>) -> Self {
        Self { value, step: Step::Root }
    }

    /// The member, which is null if there is none.
    pub fn get(&'a self, name: &'static str) -> Self {
        Self { value: self.value.get(name).unwrap_or(Value::NULL), step: Step::Member(self, name) }
    }

    /// The first of two spellings that is there.
    pub fn either(&'a self, name: &'static str, other: &'static str) -> Self {
        let first = self.get(name);
        first.present().or_else(|| self.get(other).present()).unwrap_or(first)
    }

    /// Publishers write "no value" as null or as an empty text.
    pub fn present(self) -> Option<Self> {
        (!self.value.is_null() && self.text() != Some("")).then_some(self)
    }

    /// The items of a list, of which an absent one has none.
    #[inline]
    pub fn items(&'a self) -> Result<impl Iterator<Item = Self>, Error> {
        if !self.value.is_list() && self.present().is_some() {
            return Err(self.wrong("a list"));
        }
        let items = self.value.parts().enumerate();
        Ok(items.map(move |(index, value)| Self { value, step: Step::Item(self, index) }))
    }

    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str().map(str::trim)
    }

    /// A finite number, which may be written as text.
    #[inline]
    pub fn number(&self) -> Result<f64, Error> {
        self.value.to_number().ok_or_else(|| self.wrong("a number"))
    }

    /// The meaning of a keyword in any letter case.
    pub fn keyword<T: Copy>(
        &self,
        meanings: &[(&str, T)],
        expected: &'static str,
    ) -> Result<T, Error> {
        let text = self.text().unwrap_or_default();
        let found = meanings.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        found.map(|&(_, meaning)| meaning).ok_or_else(|| self.wrong(expected))
    }

    #[cold]
    pub fn wrong(&self, expected: &'static str) -> Error {
        // A value may be most of the file, so writing it stops where the buffer is full.
        let mut start = io::Cursor::new([0; 512]);
        _ = match self.value.as_str() {
            _ if self.value.is_null() => write!(start, "missing"),
            Some(text) => write!(start, "{text}"),
            None => write!(start, "{}", self.value),
        };
        let found = Excerpt::new(&start.get_ref()[..start.position() as usize]);
        Error::ZoneMember { path: self.to_string(), found, expected }
    }
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            Step::Root => f.write_str("the document"),
            Step::Member(Node { step: Step::Root, .. }, name) => f.write_str(name),
            Step::Member(parent, name) => write!(f, "{parent}.{name}"),
            Step::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}
