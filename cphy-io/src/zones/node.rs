//! A JSON value that knows its way from the root, so that an error can name it.

use std::fmt;

use serde_json::Value;

use crate::{Error, Excerpt};

#[derive(Clone, Copy)]
enum Step<'a> {
    Root,
    Member(&'a Node<'a>, &'static str),
    Item(&'a Node<'a>, usize),
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub value: &'a Value,
    step: Step<'a>,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, step: Step::Root }
    }

    /// The member, which is null if there is none.
    pub fn get(&'a self, name: &'static str) -> Self {
        Self { value: &self.value[name], step: Step::Member(self, name) }
    }

    /// The first of two spellings that is there.
    pub fn either(&'a self, name: &'static str, other: &'static str) -> Self {
        self.get(name).present().or(self.get(other).present()).unwrap_or(self.get(name))
    }

    /// Publishers write "no value" as null or as an empty text.
    pub fn present(self) -> Option<Self> {
        (!self.value.is_null() && self.text() != Some("")).then_some(self)
    }

    /// The items of a list, of which an absent one has none.
    pub fn items(&'a self) -> Result<impl Iterator<Item = Self>, Error> {
        let items = match self.value {
            Value::Array(items) => &items[..],
            _ if self.present().is_none() => &[],
            _ => return Err(self.wrong("a list")),
        };
        Ok(items
            .iter()
            .enumerate()
            .map(move |(index, value)| Self { value, step: Step::Item(self, index) }))
    }

    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str().map(str::trim)
    }

    /// A finite number, which may be written as text.
    pub fn number(&self) -> Result<f64, Error> {
        let number = self.value.as_f64().or_else(|| self.text()?.parse().ok());
        number.filter(|number| number.is_finite()).ok_or_else(|| self.wrong("a number"))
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

    pub fn wrong(&self, expected: &'static str) -> Error {
        let found = Excerpt::new(match self.value {
            Value::Null => "missing".into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        });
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
