//! `usage.jsonl`: a line for each request, and what they add up to.

use std::{collections::BTreeMap, io};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use nur_model::Usage;
use serde::{Deserialize, Serialize};

use crate::{Home, files};

/// NurCLI's lines lack `provider`, `project` and `purpose`, which then read as empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SpendRecord {
    pub ts: Timestamp,
    #[serde(default)]
    pub session_id: String,
    #[serde(default)]
    pub provider: String,
    pub model: String,
    #[serde(default)]
    pub project: String,
    /// `turn`, `subagent` or `compaction`.
    #[serde(default)]
    pub purpose: String,
    pub response_id: Option<String>,
    pub usage: Usage,
    pub estimated_cost_usd: Option<f64>,
    #[serde(default)]
    pub turn: u32,
}

#[derive(Serialize)]
struct Line<'a> {
    schema_version: u32,
    #[serde(flatten)]
    record: &'a SpendRecord,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Totals {
    pub requests: u64,
    pub usage: Usage,
    /// Of the requests whose price is known.
    pub cost_usd: f64,
    pub unpriced_requests: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Spend {
    pub total: Totals,
    pub by_day: BTreeMap<Date, Totals>,
    pub by_model: BTreeMap<String, Totals>,
    pub by_project: BTreeMap<String, Totals>,
}

impl Home {
    pub fn record_spend(&self, record: &SpendRecord) -> io::Result<()> {
        let line = serde_json::to_string(&Line { schema_version: 1, record })?;
        files::append_line(&self.usage_log_path(), &line).map(drop)
    }

    /// Adds up the requests made on or after `since`, with days as `zone` counts them.
    pub fn spend(&self, zone: &TimeZone, since: Date) -> io::Result<Spend> {
        let mut spend = Spend::default();
        let records = match files::json_lines::<SpendRecord>(&self.usage_log_path(), u64::MAX) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(spend),
            records => records?,
        };
        for record in records {
            let day = zone.to_datetime(record.ts).date();
            if day < since {
                continue;
            }
            for totals in [
                &mut spend.total,
                spend.by_day.entry(day).or_default(),
                spend.by_model.entry(record.model).or_default(),
                spend.by_project.entry(record.project).or_default(),
            ] {
                totals.requests += 1;
                totals.usage += record.usage;
                totals.cost_usd += record.estimated_cost_usd.unwrap_or_default();
                totals.unpriced_requests += u64::from(record.estimated_cost_usd.is_none());
            }
        }
        Ok(spend)
    }
}
