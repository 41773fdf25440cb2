//! Reservoir-computing trajectory forecasters.
