use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use super::scan::{self, Visitor};
use super::schema::Topic;
use crate::binary::Field;
use crate::limits::{self, MAX_LOG_BYTES, MAX_SAMPLES};
use crate::source::{self, Source};
use crate::{Error, Format, Signal, Vehicle, Warning, read};

/// The numeric fields that a ULog has, and the values of chosen ones, as they were logged.
///
/// A name is `topic.field`, as in `vehicle_attitude.q[0]`. Only a topic's first instance is read.
///
/// ```no_run
/// let log = cphy_io::UlogFields::read("flight.ulg", &["battery_status.temperature"])?;
/// println!("{} fields", log.names().count());
/// let celsius = log.signal("battery_status.temperature").map(|signal| signal.values());
/// # Ok::<(), cphy_io::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct UlogFields {
    /// One a line.
    names: String,
    signals: BTreeMap<String, Signal>,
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

    /// Every field of every topic that has a sample, by topic and then as the log orders them.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.lines()
    }

    /// A wanted field against seconds since boot, or `None` if it is absent or never finite.
    pub fn signal(&self, name: &str) -> Option<&Signal> {
        self.signals.get(name)
    }

    fn parse(mut source: Source, wanted: &[&str]) -> Result<Self, Error> {
        if read::detect(&mut source)? != Format::Ulog {
            return Err(Error::NotUlog);
        }
        let mut gatherer =
            Gatherer { wanted, topics: Vec::new(), signals: vec![Signal::default(); wanted.len()] };
        let notes = scan::scan(source, &mut gatherer)?;
        let sampled = gatherer.topics.iter().filter(|topic| topic.is_sampled);
        let topics: BTreeSet<&str> = sampled.map(|topic| topic.names.as_str()).collect();
        let found = wanted.iter().zip(gatherer.signals).filter(|(_, own)| !own.values().is_empty());
        Ok(Self {
            names: topics.into_iter().collect(),
            signals: found.map(|(name, signal)| (name.to_string(), signal.sorted())).collect(),
            declared_vehicle: notes.vehicle,
            warnings: notes.loss.warnings().chain(notes.dropouts()).collect(),
        })
    }
}

struct Gatherer<'a> {
    wanted: &'a [&'a str],
    topics: Vec<Listed>,
    /// One for each wanted field.
    signals: Vec<Signal>,
}

struct Listed {
    names: String,
    is_sampled: bool,
    timestamp: Field,
    /// With their indices among the wanted.
    fields: Vec<(usize, Field)>,
}

impl Visitor for Gatherer<'_> {
    type Plan = usize;

    fn wants(&self, _: &str) -> bool {
        true
    }

    fn subscribe(&mut self, name: &str, topic: &Topic) -> Option<usize> {
        let find = |wanted: &str| topic.field(wanted.strip_prefix(name)?.strip_prefix('.')?);
        let fields =
            self.wanted.iter().enumerate().filter_map(|(i, wanted)| Some((i, find(wanted)?)));
        let mut names = String::new();
        let is_printable = |text: &str| text.bytes().all(|byte| byte.is_ascii_graphic());
        for (field, _) in topic.fields.iter().filter(|(field, _)| is_printable(field)) {
            names.extend([name, ".", field, "\n"]);
        }
        self.topics.push(Listed {
            names,
            is_sampled: false,
            timestamp: topic.field("timestamp")?,
            fields: fields.collect(),
        });
        Some(self.topics.len() - 1)
    }

    #[inline]
    fn sample(&mut self, &topic: &usize, record: &[u8]) -> Result<(), Error> {
        let topic = &mut self.topics[topic];
        topic.is_sampled = true;
        if topic.fields.is_empty() {
            return Ok(());
        }
        let time_s = topic.timestamp.read(record) / 1e6;
        for &(index, field) in &topic.fields {
            let value = field.read(record);
            if time_s.is_finite() && value.is_finite() {
                self.signals[index].push(time_s, value);
                limits::check("samples", self.signals[index].values().len(), MAX_SAMPLES)?;
            }
        }
        Ok(())
    }
}
