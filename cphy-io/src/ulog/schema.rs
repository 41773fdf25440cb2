//! The types that a ULog defines, and where their fields lie.

use std::collections::HashMap;

use crate::Error;
use crate::binary::{Field, Kind};
use crate::limits::{self, MAX_DEPTH, MAX_LOG_FIELDS, MAX_NAME_BYTES, MAX_TOPIC_FIELDS};

/// A type with its arrays and nested types spelt out, as in `q[0]` and `current.lat`.
#[derive(Default)]
pub(super) struct Topic {
    pub fields: Vec<(String, Field)>,
    pub size: usize,
    /// The size without the padding at the end, which loggers leave out.
    pub unpadded_size: usize,
    steps: usize,
}

impl Topic {
    pub fn field(&self, name: &str) -> Option<Field> {
        self.fields.iter().find(|(own, _)| own == name).map(|&(_, field)| field)
    }
}

#[derive(Default)]
pub(super) struct Schema {
    definitions: HashMap<String, String>,
    steps: usize,
}

impl Schema {
    /// Takes in a definition such as `name:uint64_t timestamp;float[4] q;`.
    pub fn define(&mut self, text: &str) -> Result<(), Error> {
        if let Some((name, fields)) = text.split_once(':') {
            self.definitions.entry(name.into()).or_insert_with(|| fields.into());
        }
        limits::check("types in the log", self.definitions.len(), usize::from(u16::MAX))
    }

    /// The layout of `name`, or `None` if its definition is missing or garbled.
    /// Naming its fields takes most of the time, so without `named` it has only its sizes.
    pub fn topic(&mut self, name: &str, named: bool) -> Result<Option<Topic>, Error> {
        let mut topic = Topic::default();
        let sound = self.lay_out(name, named.then_some(""), 0, &mut topic)?;
        self.steps += topic.steps;
        limits::check("fields in the log", self.steps, MAX_LOG_FIELDS)?;
        Ok(sound.then_some(topic))
    }

    fn lay_out(
        &self,
        name: &str,
        prefix: Option<&str>,
        depth: usize,
        topic: &mut Topic,
    ) -> Result<bool, Error> {
        limits::check("levels of nested types", depth, MAX_DEPTH)?;
        limits::check("bytes in a field's name", prefix.map_or(0, str::len), MAX_NAME_BYTES)?;
        let Some(definition) = self.definitions.get(name) else { return Ok(false) };
        for member in definition.split_terminator(';') {
            let Some((type_name, count, name)) = parse_member(member) else { return Ok(false) };
            topic.steps += 1 + count.map_or(0, usize::from);
            limits::check("fields in a topic", topic.steps, MAX_TOPIC_FIELDS)?;
            let is_padding = name.starts_with("_padding");
            let kind = kind(type_name);
            let prefix = prefix.filter(|_| kind.is_none() || !is_padding && type_name != "char");
            for index in 0..count.unwrap_or(1) {
                let path = prefix.map(|prefix| match count {
                    Some(_) => format!("{prefix}{name}[{index}]"),
                    None => [prefix, name].concat(),
                });
                if let Some(kind) = kind {
                    let field = Field { offset: topic.size, kind, scale: 1.0 };
                    topic.fields.extend(path.map(|path| (path, field)));
                    topic.size += kind.size();
                } else {
                    let prefix = path.map(|path| path + ".");
                    if !self.lay_out(type_name, prefix.as_deref(), depth + 1, topic)? {
                        return Ok(false);
                    }
                }
            }
            if !is_padding {
                topic.unpadded_size = topic.size;
            }
        }
        Ok(true)
    }
}

/// The type, array length and name in `float[4] q`.
fn parse_member(member: &str) -> Option<(&str, Option<u16>, &str)> {
    let (type_name, name) = member.split_once(' ').filter(|_| member.len() <= 256)?;
    Some(match type_name.split_once('[') {
        Some((element, count)) => (element, Some(count.strip_suffix(']')?.parse().ok()?), name),
        None => (type_name, None, name),
    })
}

fn kind(type_name: &str) -> Option<Kind> {
    Some(match type_name {
        "int8_t" => Kind::I8,
        "uint8_t" | "bool" | "char" => Kind::U8,
        "int16_t" => Kind::I16,
        "uint16_t" => Kind::U16,
        "int32_t" => Kind::I32,
        "uint32_t" => Kind::U32,
        "int64_t" => Kind::I64,
        "uint64_t" => Kind::U64,
        "float" => Kind::F32,
        "double" => Kind::F64,
        _ => return None,
    })
}
