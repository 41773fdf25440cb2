//! Self-contained web pages. Each is a fixed script and its data as JSON; the script sets users'
//! names only as text.

use std::collections::BTreeMap;

use cphy_conflict::{LocalZone, ZoneEntry};
use cphy_core::{BoundingBox, BoxForecast, Enu, Forecast, Intent, Sample, Trajectory};
use cphy_intent::Scores;
use serde::Serialize;
use serde_json::{Value, json};

use super::{FlightAnalysis, MonitoredTrack, Situation};

/// A long flight's page shows every few seconds, to stay quick in a browser.
const MOST_STEPS: usize = 7200;

/// Tracks to replay in a browser: each one's path, its boxes against what then happened, and its
/// intent, novelty and alerts over time.
#[derive(Debug, Clone, Serialize)]
pub struct Replay {
    title: String,
    tracks: Vec<Value>,
    zones: Vec<Value>,
}

/// What the page shows of one track at one second.
struct Moment<'a> {
    time_s: f64,
    position: Enu,
    intent: Option<&'a Intent>,
    boxes: &'a [BoxForecast],
    forecast: &'a [Forecast],
    zones: &'a [ZoneEntry],
}

impl Replay {
    /// Recorded flights, each with its analysis, on one clock from their first samples.
    pub fn of_flights<'a>(
        title: &str,
        flights: impl IntoIterator<Item = (&'a Trajectory, &'a FlightAnalysis)>,
    ) -> Self {
        let tracks = (1..).zip(flights).map(|(number, (path, analysis))| {
            let moments = analysis.steps.iter().map(|step| Moment {
                time_s: step.time_s,
                position: step.position,
                intent: step.intent.as_ref(),
                boxes: &step.boxes,
                forecast: &step.forecast,
                zones: &step.zones,
            });
            let name =
                analysis.name.as_ref().map(|name| format!(" (track {name})")).unwrap_or_default();
            let verdict = analysis
                .intent
                .as_ref()
                .map(|intent| &*intent.label)
                .or(analysis.not_judged.as_deref());
            track(&format!("flight {number}{name}"), verdict, path, moments.collect())
        });
        Self { title: title.to_owned(), tracks: tracks.collect(), zones: Vec::new() }
    }

    /// What a [`Monitor`](super::Monitor) said, in order of time.
    pub fn of_situations(title: &str, situations: &[Situation]) -> Self {
        let mut lives: BTreeMap<_, Vec<(f64, &MonitoredTrack)>> = BTreeMap::new();
        for Situation { time_s, tracks, .. } in situations {
            tracks
                .iter()
                .for_each(|track| lives.entry(track.id).or_default().push((*time_s, track)));
        }
        let tracks = lives.into_iter().filter_map(|(id, life)| {
            let path = life.iter().map(|(time_s, track)| Sample::new(*time_s, track.position));
            let moments = life.iter().map(|&(time_s, track)| {
                let MonitoredTrack { position, boxes, forecast, zones, .. } = track;
                Moment {
                    time_s,
                    position: *position,
                    intent: track.intent.as_ref(),
                    boxes,
                    forecast,
                    zones,
                }
            });
            let (_, last) = life.last()?;
            let name = last.identity.as_deref().map_or_else(|| format!("track {id}"), String::from);
            let verdict = last.intent.as_ref().map(|intent| &*intent.label);
            Some(track(&name, verdict, &Trajectory::new(path.collect()).ok()?, moments.collect()))
        });
        Self { title: title.to_owned(), tracks: tracks.collect(), zones: Vec::new() }
    }

    /// The same, with these zones drawn too.
    #[must_use]
    pub fn with_zones(mut self, zones: &[LocalZone]) -> Self {
        self.zones.extend(zones.iter().map(|zone| json!({"id": zone.id(), "rings": zone.rings()})));
        self
    }

    /// The page. It loads nothing from anywhere.
    pub fn to_html(&self) -> String {
        page(include_str!("report/replay.html"), include_str!("report/replay.js"), &json!(self))
    }
}

/// A page with the confusion matrix and reliability plot of `overall`, and a table of `groups`.
pub fn scores_page(overall: &Scores, groups: &BTreeMap<String, Scores>) -> String {
    let table = [Scores::table_header(), overall.table_row("overall")].into_iter();
    let table =
        Vec::from_iter(table.chain(groups.iter().map(|(name, scores)| scores.table_row(name))));
    let data = json!({"overall": overall, "table": table.join("\n")});
    page(include_str!("report/scores.html"), include_str!("report/scores.js"), &data)
}

fn page(body: &str, script: &str, data: &Value) -> String {
    // In JSON, `<` can only be within a string, where the escape keeps it from ending the script.
    let data = data.to_string().replace('<', "\\u003c");
    let (style, shared) = (include_str!("report/page.css"), include_str!("report/page.js"));
    format!(
        include_str!("report/page.html"),
        style = style,
        body = body,
        data = data,
        shared = shared,
        script = script
    )
}

fn track(name: &str, verdict: Option<&str>, path: &Trajectory, moments: Vec<Moment>) -> Value {
    let stride = path.samples().len().div_ceil(2 * MOST_STEPS);
    let segments = path.segments().map(|segment| {
        let shown = segment.iter().step_by(stride).chain(segment.last());
        Vec::from_iter(shown.map(|sample| json!([rounded(sample.time_s), point(sample.position)])))
    });
    let stride = moments.len().div_ceil(MOST_STEPS).max(1);
    // Of the seconds that share a step, the one with the highest alert stands for them.
    let urgency = |moment: &&Moment| moment.zones.iter().map(|entry| entry.level).max();
    let shown = moments.chunks(stride).filter_map(|chunk| chunk.iter().rev().max_by_key(urgency));
    let classes = moments
        .iter()
        .filter_map(|moment| moment.intent)
        .take(1)
        .flat_map(|intent| &intent.probabilities);
    json!({
        "name": name,
        "verdict": verdict,
        "classes": Vec::from_iter(classes.map(|(class, _)| &**class)),
        "segments": Vec::from_iter(segments),
        "stride": stride,
        "steps": Vec::from_iter(shown.map(|moment| step(moment, path))),
    })
}

fn step(moment: &Moment, path: &Trajectory) -> Value {
    let Moment { time_s, position, intent, boxes, forecast, zones } = *moment;
    let corners = |bounds: BoundingBox| [point(bounds.min()), point(bounds.max())];
    let boxes = boxes.iter().map(|forecast| {
        let truth = path.bounds_between(time_s, time_s + forecast.horizon_s).map(corners);
        json!({"horizon": forecast.horizon_s, "best": corners(forecast.best), "bound": corners(forecast.bound), "truth": truth})
    });
    let zones = zones.iter().map(|entry| {
        let ZoneEntry { id, level, reason, assumptions, .. } = entry;
        let notes = Vec::from_iter(
            [reason.to_string()].into_iter().chain(assumptions.iter().map(ToString::to_string)),
        );
        let (probability, time) = (rounded(entry.probability), entry.time_to_entry_s.map(rounded));
        json!({"id": id, "probability": probability, "time": time, "level": level, "notes": notes})
    });
    json!({
        "time": time_s,
        "position": point(position),
        "label": intent.map_or("not judged yet", |intent| &intent.label),
        "probabilities": intent.map(|intent| Vec::from_iter(intent.probabilities.iter().map(|class| rounded(class.1)))),
        "novelty": intent.map(|intent| rounded(intent.novelty)),
        "boxes": Vec::from_iter(boxes),
        "forecast": Vec::from_iter(forecast.iter().map(|ahead| point(ahead.position))),
        "zones": Vec::from_iter(zones),
    })
}

fn point(position: Enu) -> [f64; 3] {
    position.map(rounded).into()
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
