//! Walks the messages of a ULog, and picks up again after damage.

use std::ops::RangeInclusive;

use super::schema::{Schema, Topic};
use crate::binary::{Kind, Loss};
use crate::source::Source;
use crate::{Error, Vehicle, Warning};

const FILE_HEADER: usize = 16;
/// A message's length and type.
const HEADER: usize = 3;
/// Enough of the next message to tell whether it is sound.
const LOOKAHEAD: usize = 512;

/// Receives the first instance of each topic.
pub(super) trait Visitor {
    /// How to read a topic's samples.
    type Plan;

    /// Whether the fields of a topic are worth naming.
    fn wants(&self, name: &str) -> bool;

    /// A plan for a wanted topic, if it can be read.
    fn subscribe(&mut self, name: &str, topic: &Topic) -> Option<Self::Plan>;

    fn sample(&mut self, plan: &Self::Plan, record: &[u8]) -> Result<(), Error>;
}

/// What a log says beside its samples.
#[derive(Default)]
pub(super) struct Notes {
    pub vehicle: Option<Vehicle>,
    pub loss: Loss,
    dropouts: usize,
    dropped_ms: f64,
}

impl Notes {
    pub fn dropouts(&self) -> Option<Warning> {
        let total_s = self.dropped_ms / 1e3;
        (self.dropouts > 0).then_some(Warning::Dropouts { count: self.dropouts, total_s })
    }
}

struct Subscription<Plan> {
    sizes: RangeInclusive<usize>,
    plan: Option<Plan>,
}

struct Scanner<'a, V: Visitor> {
    visitor: &'a mut V,
    schema: Schema,
    subscriptions: Vec<Option<Subscription<V::Plan>>>,
    /// Where appended sections start, the nearest last. A message cut off by one is dropped.
    appended: Vec<u64>,
    notes: Notes,
}

pub(super) fn scan(mut source: Source, visitor: &mut impl Visitor) -> Result<Notes, Error> {
    if source.peek(FILE_HEADER)?.len() < FILE_HEADER {
        return Err(Error::Damaged { offset: 0 });
    }
    source.consume(FILE_HEADER);
    let (schema, notes) = Default::default();
    let mut scanner =
        Scanner { visitor, schema, subscriptions: Vec::new(), appended: Vec::new(), notes };
    loop {
        let at = source.offset();
        let size = source.peek(HEADER)?.first_chunk().map_or(0, |size| u16::from_le_bytes(*size));
        let window = source.peek(HEADER + usize::from(size) + LOOKAHEAD)?;
        if window.is_empty() {
            return Ok(scanner.notes);
        }
        let used = scanner.step(at, window)?;
        source.consume(used);
    }
}

impl<V: Visitor> Scanner<'_, V> {
    /// Deals with the start of `window`, and says how many bytes that took.
    #[inline]
    fn step(&mut self, at: u64, window: &[u8]) -> Result<usize, Error> {
        while self.appended.pop_if(|start| *start <= at).is_some() {}
        let to_appended =
            self.appended.last().map(|start| start - at).filter(|&n| n < window.len() as u64);
        let section = &window[..to_appended.map_or(window.len(), |bytes| bytes as usize)];
        if let used @ 1.. = self.pass_samples(section)? {
            return Ok(used);
        }

        let in_step = !self.notes.loss.is_open(at);
        if let Some(length) = self.length(section) {
            let Some((message, after)) = section.split_at_checked(length) else {
                if !in_step {
                    self.notes.loss.skip(at, 1);
                    return Ok(1);
                }
                self.notes.loss.truncated_at = to_appended.is_none().then_some(at);
                return Ok(section.len());
            };
            // A sample has no checksum. One that runs into damage may hold some of it.
            let is_definition = in_step && matches!(message[2], b'A' | b'F' | b'P' | b'B');
            if is_definition || self.length(after).is_some() {
                self.message(at, message[2], &message[HEADER..])?;
                return Ok(length);
            }
        }
        self.notes.loss.skip(at, 1);
        Ok(1)
    }

    /// Deals with the run of sound samples that starts `bytes`, but for its last, and says how many
    /// bytes that took. Nearly all of a log is such runs.
    #[inline]
    fn pass_samples(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        let (mut used, mut sample) = (0, first_sample(&self.subscriptions, bytes));
        while let Some((subscription, record)) = sample {
            let end = used + HEADER + 2 + record.len();
            sample = first_sample(&self.subscriptions, &bytes[end..]);
            if sample.is_some() {
                used = end;
                if let Some(plan) = &subscription.plan {
                    self.visitor.sample(plan, record)?;
                }
            }
        }
        Ok(used)
    }

    /// The length of the message at the start of `bytes`, if what is there of it looks sound.
    #[inline]
    fn length(&self, bytes: &[u8]) -> Option<usize> {
        let [low, high, kind, body @ ..] = bytes else { return Some(HEADER) };
        let size = usize::from(u16::from_le_bytes([*low, *high]));
        let body = &body[..size.min(body.len())];
        let is_text =
            |from: usize| body.iter().skip(from).take(256).all(|b| (b' '..=b'~').contains(b));
        let has_key = |at: usize| {
            body.get(at).is_none_or(|&key| key > 2 && at + usize::from(key) < size)
                && body.get(at + 1).is_none_or(u8::is_ascii_lowercase)
        };
        let sound = match (kind, body) {
            (b'D', [low, high, ..]) => {
                let id = usize::from(u16::from_le_bytes([*low, *high]));
                self.subscriptions.get(id)?.as_ref()?.sizes.contains(&(size - 2))
            }
            (b'D', _) => size >= 2,
            (b'F', _) => size > 2 && is_text(0),
            (b'A', _) => (4..256).contains(&size) && is_text(3),
            (b'I', _) => has_key(0),
            (b'P', _) => size < 300 && has_key(0),
            (b'M' | b'Q', _) => has_key(1),
            (b'L' | b'C', _) => (9..1024).contains(&size),
            (b'O' | b'R', _) => size == 2,
            (b'S', _) => size == 8,
            (b'B', _) => (40..256).contains(&size),
            // The format tells readers to pass over types that they do not know.
            _ => kind.is_ascii_uppercase() && size < 256,
        };
        sound.then_some(HEADER + size)
    }

    #[inline]
    fn message(&mut self, at: u64, kind: u8, body: &[u8]) -> Result<(), Error> {
        match (kind, body) {
            (b'D', [low, high, record @ ..]) => {
                let id = usize::from(u16::from_le_bytes([*low, *high]));
                if let Some(Some(Subscription { plan: Some(plan), .. })) =
                    self.subscriptions.get(id)
                {
                    self.visitor.sample(plan, record)?;
                }
            }
            (b'A', [instance, low, high, name @ ..]) => {
                self.subscribe(u16::from_le_bytes([*low, *high]).into(), *instance, name)?;
            }
            (b'F', text) => self.schema.define(&String::from_utf8_lossy(text))?,
            (b'P', [_, entry @ ..]) => {
                if let Some(value) =
                    entry.strip_prefix(b"int32_t MAV_TYPE").filter(|v| v.len() == 4)
                {
                    self.notes.vehicle = Vehicle::from_mav_type(Kind::I32.read(value, 0) as i32);
                }
            }
            (b'O', _) => {
                self.notes.dropouts += 1;
                self.notes.dropped_ms += Kind::U16.read(body, 0);
            }
            (b'B', _) if at == FILE_HEADER as u64 => {
                // The only incompatible flag so far is the lowest, for appended data.
                if Kind::U64.read(body, 8) > 1.0 {
                    return Err(Error::Incompatible);
                }
                self.appended =
                    [32, 24, 16].map(|offset| Kind::U64.read(body, offset) as u64).into();
                self.appended.retain(|&start| start > 0);
            }
            _ => {}
        }
        Ok(())
    }

    fn subscribe(&mut self, id: usize, instance: u8, name: &[u8]) -> Result<(), Error> {
        let name = String::from_utf8_lossy(name);
        let is_wanted = instance == 0 && self.visitor.wants(&name);
        let subscription = match self.schema.topic(&name, is_wanted)? {
            Some(topic) => Subscription {
                sizes: topic.unpadded_size..=topic.size,
                plan: is_wanted.then(|| self.visitor.subscribe(&name, &topic)).flatten(),
            },
            // Its samples cannot be read, but those between them can.
            None => Subscription { sizes: 0..=1024, plan: None },
        };
        self.subscriptions.resize_with(self.subscriptions.len().max(id + 1), || None);
        self.subscriptions[id] = Some(subscription);
        Ok(())
    }
}

/// The subscription and the record of the sample that starts `bytes`, if it is whole and sound.
#[inline]
fn first_sample<'a, 'b, Plan>(
    subscriptions: &'a [Option<Subscription<Plan>>],
    bytes: &'b [u8],
) -> Option<(&'a Subscription<Plan>, &'b [u8])> {
    let [size_low, size_high, b'D', id_low, id_high, ref rest @ ..] = *bytes else { return None };
    let subscription = subscriptions.get(usize::from(u16::from_le_bytes([id_low, id_high])))?;
    let size = usize::from(u16::from_le_bytes([size_low, size_high])).checked_sub(2)?;
    subscription.as_ref().filter(|own| own.sizes.contains(&size)).zip(rest.get(..size))
}
