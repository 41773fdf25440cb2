use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use super::scan::{self, Visitor};
use super::schema::Topic;
use crate::binary::Field;
use crate::limits::{self, MAX_LOG_BYTES, MAX_SAMPLES};
use crate::source::{self, Source};
use crate::{Error, Format, Series, Vehicle, Warning, read};

/// The numeric fields that a ULog has, and the values of chosen ones, as they were logged.
///
/// A name is `topic.field`, as in `vehicle_attitude.q[0]`. Only a topic's first instance is read.
///
/// ```no_run
/// let log = cphy_io::UlogFields::read("flight.ulg", &["battery_status.temperature"])?;
/// println!("{} fields", log.names().count());
/// let celsius = log.series("battery_status.temperature").map(|series| series.values());
/// # Ok::<(), cphy_io::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct UlogFields {
    names: BTreeSet<String>,
    series: BTreeMap<String, Series>,
    /// The airframe that the `MAV_TYPE` parameter names.
    pub declared_vehicle: Option<Vehicle>,
    /// Damage and dropouts.
    pub warnings: Vec<Warning>,
}

impl UlogFields {
    /// Reads the file at `path`, keeping the values of the `wanted` fields that it has.
    ///
    /// # Errors
    /// If the file cannot be read, is not a ULog, or is past one of the [`limits`].
    pub fn read(path: impl AsRef<Path>, wanted: &[&str]) -> Result<Self, Error> {
        Self::read_from(source::open(path.as_ref(), MAX_LOG_BYTES)?, wanted)
    }

    /// [`read`](Self::read) from a stream or a byte slice.
    ///
    /// # Errors
    /// Those of [`read`](Self::read).
    pub fn read_from(mut reader: impl Read, wanted: &[&str]) -> Result<Self, Error> {
        Self::parse(Source::new(&mut reader, MAX_LOG_BYTES), wanted)
    }

    /// Every field of every topic that has a sample, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// A wanted field against seconds since boot, or `None` if it is absent or never finite.
    pub fn series(&self, name: &str) -> Option<&Series> {
        self.series.get(name)
    }

    fn parse(mut source: Source, wanted: &[&str]) -> Result<Self, Error> {
        if read::detect(&mut source)? != Format::Ulog {
            return Err(Error::NotUlog);
        }
        let mut gatherer =
            Gatherer { wanted, topics: Vec::new(), pairs: vec![Vec::new(); wanted.len()] };
        let notes = scan::scan(source, &mut gatherer)?;
        let sampled = gatherer.topics.into_iter().filter(|topic| topic.is_sampled);
        let found = wanted.iter().zip(gatherer.pairs).filter(|(_, pairs)| !pairs.is_empty());
        Ok(Self {
            names: sampled.flat_map(|topic| topic.names).collect(),
            series: found.map(|(name, pairs)| (name.to_string(), Series::new(pairs))).collect(),
            declared_vehicle: notes.vehicle,
            warnings: notes.loss.warnings().chain(notes.dropouts()).collect(),
        })
    }
}

struct Gatherer<'a> {
    wanted: &'a [&'a str],
    topics: Vec<Listed>,
    /// The times and values of each wanted field.
    pairs: Vec<Vec<(f64, f64)>>,
}

struct Listed {
    names: Vec<String>,
    is_sampled: bool,
    timestamp: Field,
    /// With their indices among the wanted.
    fields: Vec<(usize, Field)>,
}

impl Visitor for Gatherer<'_> {
    type Plan = usize;

    fn subscribe(&mut self, name: &str, topic: &Topic) -> Option<usize> {
        let find = |wanted: &str| topic.field(wanted.strip_prefix(name)?.strip_prefix('.')?);
        let fields =
            self.wanted.iter().enumerate().filter_map(|(i, wanted)| Some((i, find(wanted)?)));
        let names = topic.fields.iter().map(|(field, _)| format!("{name}.{field}"));
        self.topics.push(Listed {
            names: names.filter(|name| !name.contains(char::is_control)).collect(),
            is_sampled: false,
            timestamp: topic.field("timestamp")?,
            fields: fields.collect(),
        });
        Some(self.topics.len() - 1)
    }

    #[inline]
    fn sample(&mut self, &topic: &usize, _: u64, record: &[u8]) -> Result<(), Error> {
        let topic = &mut self.topics[topic];
        topic.is_sampled = true;
        for &(index, field) in &topic.fields {
            let pair = (topic.timestamp.read(record) / 1e6, field.read(record));
            if pair.0.is_finite() && pair.1.is_finite() {
                self.pairs[index].push(pair);
                limits::check("samples", self.pairs[index].len(), MAX_SAMPLES)?;
            }
        }
        Ok(())
    }
}
