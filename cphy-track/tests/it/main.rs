//! Tests of the public interface.

mod filters;
mod models;
mod reference_filters;
mod reference_flights;
mod scores;
mod service;
mod tracking;

fn data_path(name: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("CPHY_DATA").expect("CPHY_DATA is set")).join(name)
}

fn read_reference<T: serde::de::DeserializeOwned>(name: &str) -> T {
    let text = std::fs::read_to_string(data_path("reference").join(name)).unwrap();
    serde_json::from_str(&text).unwrap()
}
