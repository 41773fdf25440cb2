//! The tests of cphy-core that use only its public items.

mod geodesy;
