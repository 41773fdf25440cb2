//! Zones in GeoJSON, ED-269 and ED-318.

mod json;
mod node;
mod schedule;
mod volume;

use std::io::Read;
use std::path::Path;

use cphy_core::{Restriction, Zone};
use json::{Document, Value};
use node::Node;
use serde::Serialize;
use volume::{Layer, Volumes};

use crate::limits::{self, MAX_ZONE_BYTES, MAX_ZONES};
use crate::source::{self, Source};
use crate::{Error, Excerpt, Warning};

/// What a file of zones holds.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ZoneFile {
    /// The zones, in file order, each [checked](Zone::check).
    pub zones: Vec<Zone>,
    /// What was left out or widened.
    pub warnings: Vec<Warning>,
}

/// Reads the zones in a GeoJSON, ED-269 or ED-318 file.
///
/// What a zone leaves unsaid is read towards warning: it is prohibited, reaches from the ground
/// upwards and always applies.
///
/// # Errors
/// If the file cannot be read, is past one of the [`limits`], or has any faulty zone, since going
/// on without that zone would hide an alert.
pub fn read_zones(path: impl AsRef<Path>) -> Result<ZoneFile, Error> {
    read_zones_from(source::open(path.as_ref(), MAX_ZONE_BYTES)?)
}

/// [`read_zones`] from a stream or a byte slice.
///
/// # Errors
/// Those of [`read_zones`].
pub fn read_zones_from(mut reader: impl Read) -> Result<ZoneFile, Error> {
    read(Source::new(&mut reader, MAX_ZONE_BYTES))
}

fn read(source: Source) -> Result<ZoneFile, Error> {
    let text = source.into_bytes()?;
    if text.trim_ascii().is_empty() {
        return Err(Error::Empty);
    }
    let document = Document::parse(&text)?;
    drop(text);
    let root = Node::root(document.root());
    for date in ["validFrom", "validTo", "issued"] {
        schedule::instant(root.get("metadata").get(date))?;
    }

    let mut reader = Reader::default();
    match root.either("features", "UASZoneList").present().or(root.value.is_list().then_some(root))
    {
        Some(list) => {
            list.items()?.enumerate().try_for_each(|(index, zone)| reader.add(&zone, index))?
        }
        None => reader.add(&root, 0)?,
    }
    let Reader { zones, by_daylight, not_areas } = reader;
    if zones.is_empty() && not_areas > 0 {
        return Err(root.wrong("one or more polygons, or points with a radius"));
    }
    let mut warnings = Vec::new();
    warnings.extend((by_daylight > 0).then_some(Warning::DaylightSchedules { count: by_daylight }));
    warnings.extend((not_areas > 0).then_some(Warning::NotAreas { count: not_areas }));
    Ok(ZoneFile { zones, warnings })
}

#[derive(Default)]
struct Reader {
    zones: Vec<Zone>,
    by_daylight: usize,
    not_areas: usize,
}

impl Reader {
    /// Adds a GeoJSON feature, a bare geometry or an ED-269 zone.
    fn add(&mut self, entry: &Node, index: usize) -> Result<(), Error> {
        limits::check("zones", index + 1, MAX_ZONES)?;
        let properties = entry.get("properties").present().unwrap_or(*entry);
        let geometry =
            if entry.value.get("geometry").is_some() { entry.get("geometry") } else { *entry };
        let mut volumes = Volumes::default();
        if geometry.value.is_list() {
            for volume in geometry.items()? {
                let outline = volume.get("horizontalProjection");
                outline.present().ok_or_else(|| outline.wrong("a polygon or a circle"))?;
                volumes.add(&outline, Layer::read(&volume)?, None)?;
            }
        } else {
            volumes.add(
                &geometry,
                Layer::read(&properties)?,
                properties.get("radius").present(),
            )?;
        }
        self.not_areas += volumes.not_areas;
        if volumes.found.is_empty() && volumes.not_areas > 0 {
            return Ok(());
        }

        let name = label(properties.get("name").value);
        let id = label(properties.either("identifier", "id").value)
            .or_else(|| label(entry.get("id").value));
        let (schedule, by_daylight) =
            schedule::read(&properties.either("limitedApplicability", "applicability"))?;
        self.by_daylight += usize::from(by_daylight);
        let zone = Zone {
            id: id.or_else(|| name.clone()).unwrap_or_else(|| format!("zone-{}", index + 1)),
            name,
            restriction: restriction(&properties)?,
            volumes: volumes.found,
            schedule,
        };
        zone.check().map_err(|cause| Error::InvalidZone { id: Excerpt::new(&zone.id), cause })?;
        self.zones.push(zone);
        Ok(())
    }
}

/// A text, a number, or the English one among ED-318's translations.
fn label(value: Value) -> Option<String> {
    if value.is_list() {
        let language = |text: &Value| Some(text.get("lang")?.as_str()?.starts_with("en"));
        let english = value.parts().find(|text| language(text) == Some(true));
        return label(english.or(value.parts().next())?.get("text")?);
    }
    let text = value.as_str().filter(|text| !text.trim().is_empty());
    let text = text.map(|text| Excerpt::new(text).as_str().into());
    text.or_else(|| value.as_f64().map(|_| value.to_string()))
}

fn restriction(properties: &Node) -> Result<Restriction, Error> {
    const EXPECTED: &str = "PROHIBITED, REQ_AUTHORIZATION, CONDITIONAL, USPACE or NO_RESTRICTION";
    const WORDS: [(&str, Restriction); 6] = [
        ("PROHIBITED", Restriction::Prohibited),
        ("REQ_AUTHORIZATION", Restriction::RequiresAuthorisation),
        ("REQ_AUTHORISATION", Restriction::RequiresAuthorisation),
        ("CONDITIONAL", Restriction::Conditional),
        ("USPACE", Restriction::USpace),
        ("NO_RESTRICTION", Restriction::Unrestricted),
    ];
    match properties.get("restriction").present() {
        Some(restriction) => restriction.keyword(&WORDS, EXPECTED),
        // ED-318 calls it `type`, which in plain GeoJSON may mean anything.
        None => {
            Ok(properties.get("type").keyword(&WORDS, EXPECTED).unwrap_or(Restriction::Prohibited))
        }
    }
}
