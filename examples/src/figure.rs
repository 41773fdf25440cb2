use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use plotters::prelude::*;

const PANEL_PIXELS: (u32, u32) = (460, 320);
const COLOURS: [u32; 8] =
    [0x888888, 0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000];

/// One plot of a figure.
#[derive(Debug, Clone)]
pub struct Panel {
    title: String,
    axes: (String, String),
    lines: Vec<(String, Vec<(f64, f64)>)>,
}

impl Panel {
    /// An empty plot with labelled axes.
    pub fn new(title: impl Into<String>, x: impl Into<String>, y: impl Into<String>) -> Self {
        Self { title: title.into(), axes: (x.into(), y.into()), lines: Vec::new() }
    }

    /// Adds a line through the finite `points`. An empty name keeps it out of the legend.
    #[must_use]
    pub fn line(mut self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let finite = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite());
        self.lines.push((name.to_owned(), finite.collect()));
        self
    }

    fn range(&self, coordinate: fn(&(f64, f64)) -> f64) -> Range<f64> {
        let values = || self.lines.iter().flat_map(|(_, points)| points).map(coordinate);
        let low = values().reduce(f64::min).unwrap_or(0.0);
        let high = values().reduce(f64::max).unwrap_or(1.0);
        let margin = 0.03 * (high - low).max(1e-9);
        low - margin..high + margin
    }
}

/// Draws `panels` in rows of `columns` to `target/figures/NAME.svg`, and returns that path.
///
/// # Errors
/// If the file cannot be written.
pub fn save_figure(name: &str, columns: usize, panels: &[Panel]) -> Result<PathBuf> {
    let folder = Path::new("target/figures");
    std::fs::create_dir_all(folder)?;
    let path = folder.join(format!("{name}.svg"));
    let rows = panels.len().div_ceil(columns);
    let size = (PANEL_PIXELS.0 * columns as u32, PANEL_PIXELS.1 * rows as u32);
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (panel, area) in panels.iter().zip(page.split_evenly((rows, columns))) {
        let mut chart = ChartBuilder::on(&area)
            .caption(&panel.title, ("sans-serif", 17))
            .margin(10)
            .x_label_area_size(36)
            .y_label_area_size(54)
            .build_cartesian_2d(panel.range(|point| point.0), panel.range(|point| point.1))?;
        let (x, y) = &panel.axes;
        chart.configure_mesh().disable_mesh().x_labels(6).x_desc(x).y_desc(y).draw()?;
        for ((name, points), colour) in panel.lines.iter().zip(COLOURS.iter().cycle()) {
            let [_, red, green, blue] = colour.to_be_bytes();
            let colour = RGBColor(red, green, blue);
            let line = chart.draw_series(LineSeries::new(points.iter().copied(), colour))?;
            if !name.is_empty() {
                let key = move |(x, y)| PathElement::new([(x, y), (x + 16, y)], colour);
                line.label(name).legend(key);
            }
        }
        chart.configure_series_labels().background_style(WHITE.mix(0.8)).draw()?;
    }
    page.present()?;
    drop(page);
    cphy_core::write_atomically(&path, svg.as_bytes())?;
    Ok(path)
}
