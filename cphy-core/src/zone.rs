//! Geo-zones.
