use serde::{Deserialize, Serialize};

use crate::Error;

/// The most harmful level of payload (Eq. 8).
pub(crate) const TOP_LEVEL: u8 = 4;

/// A kind of thing that a detector tells apart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    /// As it appears in a [`Detection`](crate::Detection).
    pub name: String,
    /// What it means for the threat.
    pub role: Role,
}

/// What a [`Class`] means for the threat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A drone, or one model of drone.
    Drone,
    /// Something else that flies.
    OtherObject,
    /// Something that a drone carries.
    Payload {
        /// From 0 (harmless) to 4 (most harmful).
        level: u8,
    },
}

impl Class {
    pub(crate) fn is_payload(&self) -> bool {
        matches!(self.role, Role::Payload { .. })
    }
}

pub(crate) fn check_classes(classes: &[Class]) -> Result<(), Error> {
    let count = classes.len();
    cphy_core::Error::check("classes", count as f64, (1..=1000).contains(&count), "1 to 1000")?;
    for (index, Class { name, role }) in classes.iter().enumerate() {
        let fault = match role {
            _ if name.is_empty() || name.contains(char::is_control) => "has no printable name",
            _ if classes[..index].iter().any(|other| other.name == *name) => "is named twice",
            Role::Payload { level } if *level > TOP_LEVEL => "has a level above 4",
            _ => continue,
        };
        return Err(Error::BadClass { name: name.clone(), fault });
    }
    Ok(())
}
