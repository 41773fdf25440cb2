//! Drone intent, novelty and future airspace from a track.
