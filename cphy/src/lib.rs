//! Tells what a drone is doing and where it will be.
