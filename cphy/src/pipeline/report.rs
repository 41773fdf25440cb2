//! Self-contained web pages. Each is a fixed script and its data as JSON; the script sets users'
//! names only as text.

mod replay;
mod track;

use std::collections::BTreeMap;

use cphy_intent::IntentScores;
use serde::Serialize;
use serde_json::json;

pub use self::replay::ReplayPage;

/// A page with the confusion matrix and reliability plot of `overall`, and a table of `groups`.
pub fn scores_page(overall: &IntentScores, groups: &BTreeMap<String, IntentScores>) -> String {
    let table = [IntentScores::table_header(), overall.table_row("overall")].into_iter();
    let table =
        Vec::from_iter(table.chain(groups.iter().map(|(name, scores)| scores.table_row(name))));
    let data = json!({"overall": overall, "table": table.join("\n")});
    page(include_str!("report/scores.html"), include_str!("report/scores.js"), &data)
}

fn page(body: &str, script: &str, data: &impl Serialize) -> String {
    let data = serde_json::to_string(data).expect("every map has text for keys");
    // In JSON, `<` can only be within a string, where the escape keeps it from ending the script.
    let data = data.replace('<', "\\u003c");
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
