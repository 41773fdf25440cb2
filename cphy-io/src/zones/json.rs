//! A JSON document as one flat list of values, which takes a few allocations whatever its size.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use crate::limits::{self, MAX_ZONE_VALUES};
use crate::{Error, Excerpt};

/// A list is followed by its items, and an object by the name and the value of each member.
#[derive(Clone, Copy)]
enum Token {
    Null,
    Bool(bool),
    Number(f64),
    /// A range of the document's texts.
    Text(u32, u32),
    /// With the number of tokens within it.
    List(u32),
    Object(u32),
}

#[derive(Default)]
pub(super) struct Document {
    tokens: Vec<Token>,
    texts: String,
}

impl Document {
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        let (mut document, mut json) =
            (Self::default(), serde_json::Deserializer::from_slice(text));
        let parsed =
            DeserializeSeed::deserialize(&mut document, &mut json).and_then(|()| json.end());
        limits::check("JSON values", document.tokens.len(), MAX_ZONE_VALUES)?;
        parsed.map_err(|cause| Error::Json { cause: Excerpt::new(cause.to_string()) })?;
        Ok(document)
    }

    pub fn root(&self) -> Value<'_> {
        Value { tokens: &self.tokens, texts: &self.texts }
    }

    #[inline]
    fn push<E: de::Error>(&mut self, token: Token) -> Result<(), E> {
        self.tokens.push(token);
        if self.tokens.len() > MAX_ZONE_VALUES { Err(E::custom("too many values")) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Document {
    type Value = ();

    #[inline]
    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Document {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.push(Token::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.push(Token::Bool(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.push(Token::Number(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    /// An identifier may have more digits than an `f64` holds. Texts can stand for numbers too.
    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        if value >> 53 == 0 {
            self.visit_f64(value as f64)
        } else {
            self.visit_str(&value.to_string())
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        let start = self.texts.len();
        self.texts.push_str(text);
        self.push(Token::Text(start as u32, self.texts.len() as u32))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let at = self.tokens.len();
        self.push(Token::Null)?;
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.tokens[at] = Token::List((self.tokens.len() - at - 1) as u32);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let at = self.tokens.len();
        self.push(Token::Null)?;
        while members.next_key_seed(&mut *self)?.is_some() {
            members.next_value_seed(&mut *self)?;
        }
        self.tokens[at] = Token::Object((self.tokens.len() - at - 1) as u32);
        Ok(())
    }
}

/// A value of a document. It displays as JSON.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    /// Its own token, and those within it.
    tokens: &'a [Token],
    texts: &'a str,
}

impl<'a> Value<'a> {
    pub const NULL: Self = Self { tokens: &[Token::Null], texts: "" };

    pub fn is_null(self) -> bool {
        matches!(self.tokens[0], Token::Null)
    }

    pub fn is_list(self) -> bool {
        matches!(self.tokens[0], Token::List(_))
    }

    pub fn is_object(self) -> bool {
        matches!(self.tokens[0], Token::Object(_))
    }

    pub fn as_bool(self) -> Option<bool> {
        if let Token::Bool(value) = self.tokens[0] { Some(value) } else { None }
    }

    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        if let Token::Number(value) = self.tokens[0] { Some(value) } else { None }
    }

    /// A finite number, which may be written as text.
    #[inline(always)]
    pub fn to_number(self) -> Option<f64> {
        let written = || self.as_str()?.trim().parse().ok().filter(|value: &f64| value.is_finite());
        self.as_f64().or_else(written)
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        let Token::Text(start, end) = self.tokens[0] else { return None };
        self.texts.get(start as usize..end as usize)
    }

    /// The items of a list, or the names and values of an object in turn.
    #[inline]
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.tokens[1..];
        std::iter::from_fn(move || {
            let inner = match *rest.first()? {
                Token::List(inner) | Token::Object(inner) => inner as usize,
                _ => 0,
            };
            Some(Self { tokens: rest.split_off(..=inner)?, ..self })
        })
    }

    /// The last member with this name, if this is an object that has one.
    #[inline]
    pub fn get(self, name: &str) -> Option<Self> {
        let (mut parts, mut found) = (self.is_object().then(|| self.parts())?, None);
        while let Some((key, value)) = parts.next().zip(parts.next()) {
            let has_length =
                matches!(key.tokens[0], Token::Text(a, b) if (b - a) as usize == name.len());
            if has_length && key.as_str() == Some(name) {
                found = Some(value);
            }
        }
        found
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [open, close] = match self.tokens[0] {
            Token::Null => return f.write_str("null"),
            Token::Bool(value) => return value.fmt(f),
            Token::Number(value) => {
                return serde_json::Value::from(value).to_string().trim_end_matches(".0").fmt(f);
            }
            Token::Text(..) => return serde_json::Value::from(self.as_str()).fmt(f),
            Token::List(_) => ["[", "]"],
            Token::Object(_) => ["{", "}"],
        };
        f.write_str(open)?;
        for (index, part) in self.parts().enumerate() {
            let follows_name = self.is_object() && index % 2 == 1;
            write!(f, "{}{part}", if follows_name { ":" } else { &","[..index.min(1)] })?;
        }
        f.write_str(close)
    }
}
