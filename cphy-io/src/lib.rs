//! Readers for drone flight logs and geo-zones.
