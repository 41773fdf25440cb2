//! All the flights of a log, among published zones.

use std::sync::Arc;

use cphy_conflict::{Site, ZoneSettings, ZoneWatch};
use cphy_core::Zone;
use cphy_intent::{IntentExplanationSettings, IntentModel};
use cphy_io::FlightLog;
use serde::{Deserialize, Serialize};

use super::analysis::analyze_from;
use super::{Error, FlightAnalysis, Placement};

/// How [`analyze_log`] works.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogAnalysisSettings {
    /// Where the flights are, for placing zones around them.
    pub placement: Placement,
    /// How zone entry is judged.
    pub zones: ZoneSettings,
    /// How each verdict is explained. Default: it is not.
    pub explanation: Option<IntentExplanationSettings>,
}

/// What [`analyze_log`] found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct LogAnalysis {
    /// One for each of the log's flights, in order.
    pub flights: Vec<FlightAnalysis>,
    /// The log's own, and then why any flight was not judged.
    pub warnings: Vec<String>,
    /// The zones in each flight's coordinates.
    #[serde(skip)]
    pub(super) watches: Vec<Option<Arc<ZoneWatch>>>,
}

/// The [analysis](super::analyze_flight) of each flight in `log`, with alerts for `zones`.
///
/// ```no_run
/// use cphy::intent::IntentModel;
/// use cphy::pipeline::{ReplayPage, analyze_log};
///
/// let log = cphy::io::read_flights("flight.ulg")?;
/// let zones = cphy::io::read_zones("zones.json")?.zones;
/// let analysis = analyze_log(&log, IntentModel::embedded(), &zones, &Default::default())?;
/// let page = ReplayPage::of_log("Monday", &log, &analysis).to_html();
/// cphy::write_atomically("monday.html", page.as_bytes())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`Error::Unplaced`], and those of [`analyze_flight`](super::analyze_flight).
pub fn analyze_log(
    log: &FlightLog,
    model: &IntentModel,
    zones: &[Zone],
    settings: &LogAnalysisSettings,
) -> Result<LogAnalysis, Error> {
    let warnings = log.warnings.iter().map(ToString::to_string).collect();
    let (mut found, mut placed) =
        (LogAnalysis { warnings, ..LogAnalysis::default() }, Placed(None));
    for (number, flight) in (1..).zip(&log.flights) {
        let site = (!zones.is_empty() && flight.flown_track().is_ok())
            .then(|| settings.placement.site(Some(flight)));
        let watch = site.map(|site| placed.watch(site?, zones, settings.zones)).transpose()?;
        let (watch, start_s) = watch.unzip();
        let mut analysis = analyze_from(flight, model, watch.as_deref(), start_s.unwrap_or(0.0))?;
        if let Some((settings, intent)) = settings.explanation.zip(analysis.intent.as_ref()) {
            analysis.explanation =
                Some(model.explain(&flight.trajectory, &intent.label, &settings)?);
        }
        found
            .warnings
            .extend(analysis.not_judged.iter().map(|why| format!("flight {number}: {why}")));
        found.flights.push(analysis);
        found.watches.push(watch);
    }
    Ok(found)
}

/// The zones as they were last placed. A file's flights mostly differ only in when they start.
struct Placed(Option<(Site, Arc<ZoneWatch>)>);

impl Placed {
    /// A watch for `site`, and what its clock reads when the site's reads zero.
    fn watch(
        &mut self,
        site: Site,
        zones: &[Zone],
        settings: ZoneSettings,
    ) -> Result<(Arc<ZoneWatch>, f64), Error> {
        if let Some((old, watch)) = &self.0
            && old.epoch.is_some() == site.epoch.is_some()
            && (Site { epoch: site.epoch, ..*old }) == site
        {
            let later_s =
                site.epoch.zip(old.epoch).map_or(0.0, |(own, old)| own.seconds_since(old));
            return Ok((watch.clone(), later_s));
        }
        let watch = Arc::new(ZoneWatch::new(site.place(zones)?, settings)?);
        self.0 = Some((site, watch.clone()));
        Ok((watch, 0.0))
    }
}
