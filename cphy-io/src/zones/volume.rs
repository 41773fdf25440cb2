//! Geometries and their height limits.

use cphy_core::{HeightLimit, HeightReference, Latitude, Longitude, MapPoint, Outline, ZoneVolume};

use super::node::Node;
use crate::{Error, LengthUnit};

/// The floor and ceiling that a geometry inherits.
#[derive(Clone, Copy)]
pub(super) struct Layer {
    lower: Option<HeightLimit>,
    upper: Option<HeightLimit>,
    unit_m: f64,
}

impl Layer {
    /// The limits among the members of `node`, in the spelling of either standard.
    pub fn read(node: &Node) -> Result<Self, Error> {
        const UNITS: [(&str, LengthUnit); 2] =
            [("m", LengthUnit::Metres), ("ft", LengthUnit::Feet)];
        const REFERENCES: [(&str, HeightReference); 3] = [
            ("AGL", HeightReference::Ground),
            ("AMSL", HeightReference::MeanSeaLevel),
            ("WGS84", HeightReference::Ellipsoid),
        ];
        let unit = node.either("uom", "uomDimensions").present();
        let unit_m =
            unit.map_or(Ok(LengthUnit::Metres), |unit| unit.keyword(&UNITS, "m or ft"))?.metres();
        let limit = |height: Node, reference: Node| -> Result<_, Error> {
            let Some(height) = height.present() else { return Ok(None) };
            let reference = reference.keyword(&REFERENCES, "AGL, AMSL or WGS84")?;
            Ok(Some(HeightLimit { height_m: height.number()? * unit_m, reference }))
        };
        let lower = limit(
            node.either("lower", "lowerLimit"),
            node.either("lowerReference", "lowerVerticalReference"),
        )?;
        let upper = limit(
            node.either("upper", "upperLimit"),
            node.either("upperReference", "upperVerticalReference"),
        )?;
        Ok(Self {
            lower: lower
                .filter(|limit| limit.reference != HeightReference::Ground || limit.height_m > 0.0),
            // 99999, in either unit, is how publishers write "no ceiling".
            upper: upper.filter(|limit| limit.height_m < 99_999.0 * unit_m),
            unit_m,
        })
    }
}

#[derive(Default)]
pub(super) struct Volumes {
    pub found: Vec<ZoneVolume>,
    pub not_areas: usize,
}

impl Volumes {
    /// Adds the areas in `geometry`. A plain point with a `radius` property is a circle.
    pub fn add(
        &mut self,
        geometry: &Node,
        layer: Layer,
        radius: Option<Node>,
    ) -> Result<(), Error> {
        let layer = geometry.get("layer").present().map_or(Ok(layer), |own| Layer::read(&own))?;
        let (kind, coordinates) = (geometry.get("type"), geometry.get("coordinates"));
        let mut push = |outline| {
            self.found.push(ZoneVolume { outline, lower: layer.lower, upper: layer.upper })
        };
        match kind.text().unwrap_or_default().to_ascii_lowercase().as_str() {
            "polygon" => push(polygon(&coordinates)?),
            "multipolygon" => {
                for rings in coordinates.items()? {
                    push(polygon(&rings)?);
                }
            }
            // ED-269 gives a radius in the volume's unit, and ED-318 in metres.
            "circle" => {
                let radius_m = geometry.get("radius").number()? * layer.unit_m;
                push(Outline::Circle { centre: point(&geometry.get("center"))?, radius_m });
            }
            "point" => {
                let extent = geometry.get("extent");
                match extent.present().map(|_| extent.get("radius")).or(radius) {
                    Some(radius) => push(Outline::Circle {
                        centre: point(&coordinates)?,
                        radius_m: radius.number()?,
                    }),
                    None => self.not_areas += 1,
                }
            }
            "geometrycollection" => {
                for part in geometry.get("geometries").items()? {
                    self.add(&part, layer, radius)?;
                }
            }
            "multipoint" | "linestring" | "multilinestring" => self.not_areas += 1,
            _ if geometry.value.is_null() => self.not_areas += 1,
            _ => return Err(kind.wrong("a GeoJSON geometry type, or Circle")),
        }
        Ok(())
    }
}

fn polygon(rings: &Node) -> Result<Outline, Error> {
    let mut rings = rings.items()?.map(|ring| {
        let mut corners = Vec::with_capacity(ring.items()?.count());
        for corner in ring.items()? {
            corners.push(point(&corner)?);
        }
        corners.dedup();
        corners.truncate(
            corners.len() - usize::from(corners.len() > 1 && corners.first() == corners.last()),
        );
        Ok::<_, Error>(corners)
    });
    let exterior = rings.next().transpose()?.unwrap_or_default();
    Ok(Outline::Polygon { exterior, holes: rings.collect::<Result<_, _>>()? })
}

#[inline(always)]
fn point(pair: &Node) -> Result<MapPoint, Error> {
    let read = || {
        let mut parts = pair.value.is_list().then(|| pair.value.parts())?;
        let longitude = Longitude::from_degrees(parts.next()?.to_number()?).ok()?;
        let latitude = Latitude::from_degrees(parts.next()?.to_number()?).ok()?;
        Some(MapPoint { latitude, longitude })
    };
    read().ok_or_else(|| pair.wrong("[longitude, latitude] in degrees on WGS84"))
}
