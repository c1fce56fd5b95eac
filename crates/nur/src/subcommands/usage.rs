//! `nur usage`.

use std::{collections::BTreeMap, fmt::Write};

use anyhow::{Context, Result};
use jiff::{ToSpan, ZonedDateTime};
use nur_home::{Home, Spend, Totals};

use crate::flags::Output;
use crate::output::print;

const BAR_COLUMNS: f64 = 24.0;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

#[derive(Debug, clap::Args)]
pub(crate) struct Usage {
    /// Count only the last N days
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    days: Option<u16>,
}

impl Usage {
    pub(super) fn run(self, home: &Home, output: Output) -> Result<()> {
        let now = ZonedDateTime::now();
        let since = self
            .days
            .map_or(jiff::civil::Date::MIN, |days| now.date().saturating_sub(i32::from(days - 1).days()));
        let spend = home
            .spend(now.time_zone(), since)
            .with_context(|| format!("could not read {}", home.usage_log_path().display()))?;
        match output {
            Output::Text if spend.total.requests == 0 => print("No requests are recorded."),
            Output::Text => print(&chart(&spend)),
            Output::Json | Output::Ndjson => print(&serde_json::to_string(&spend)?),
        }
    }
}

/// Bars show cost, or tokens where nothing has a price.
fn chart(spend: &Spend) -> String {
    let size = |totals: &Totals| {
        if spend.total.cost_usd > 0.0 { totals.cost_usd } else { totals.usage.total_tokens as f64 }
    };
    let largest_first = |groups: &BTreeMap<String, Totals>| {
        let name = |name: &String| if name.is_empty() { "(not recorded)".into() } else { name.clone() };
        let mut rows: Vec<_> = groups.iter().map(|(key, totals)| (name(key), *totals)).collect();
        rows.sort_by(|one, other| size(&other.1).total_cmp(&size(&one.1)));
        rows
    };
    let line = |totals: &Totals| {
        format!("{:>10} {:>8} {:>13}", cost(totals), totals.requests, totals.usage.total_tokens)
    };
    let head = |title| format!("{:>10} {:>8} {:>13}  {title}\n", "Cost", "Requests", "Tokens");

    let mut text = head("Day");
    let busiest = spend.by_day.values().map(size).fold(f64::MIN_POSITIVE, f64::max);
    for (day, totals) in &spend.by_day {
        let eighths = (size(totals) / busiest * BAR_COLUMNS * 8.0).ceil() as usize;
        let _ = writeln!(text, "{}  {day} {}{}", line(totals), "█".repeat(eighths / 8), EIGHTHS[eighths % 8]);
    }
    for (title, groups) in [("Model", &spend.by_model), ("Project", &spend.by_project)] {
        let _ = write!(text, "\n{}", head(title));
        for (name, totals) in largest_first(groups) {
            let _ = writeln!(text, "{}  {name}", line(&totals));
        }
    }
    let _ = write!(text, "\n{}  Total", line(&spend.total));
    if let unpriced @ 1.. = spend.total.unpriced_requests {
        let _ = write!(
            text,
            "\n\nRequests with no known price: {unpriced}. Set prices under [pricing] in config.toml."
        );
    }
    text
}

fn cost(totals: &Totals) -> String {
    let digits = if totals.cost_usd > 0.0 && totals.cost_usd < 0.1 { 4 } else { 2 };
    match totals.unpriced_requests {
        0 => format!("${:.digits$}", totals.cost_usd),
        unpriced if unpriced == totals.requests => "unknown".into(),
        _ => format!("${:.digits$}+", totals.cost_usd),
    }
}
