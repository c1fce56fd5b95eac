//! How sessions are listed for a person.

use jiff::Timestamp;
use nur_model::{Answer, Question};
use nur_protocol::{Outcome, StopReason};
use serde_json::{Value, json};

use crate::{
    answer,
    record::{Record, State},
    registry::Entry,
};

const MAX_DETAIL_CHARS: usize = 100;

/// From the start of the latest prompt to its end, or to `now`.
pub fn elapsed_seconds(record: &Record, now: Timestamp) -> i64 {
    record.ended_at.unwrap_or(now).duration_since(record.started_at).as_secs().max(0)
}

/// What a session asks, or else what it is doing, or else what it was asked to do.
pub fn detail(Entry { record, is_live, .. }: &Entry) -> String {
    let text = match (&record.question, record.state) {
        (Some(question), State::Working) => format!("{} · asks: {question}", record.doing),
        (Some(question), _) => question.clone(),
        (None, State::Working) => format!("{} · {}", record.title, record.doing),
        (None, _) if *is_live && record.is_detached => format!("{} · open in the background", record.title),
        (None, _) if *is_live => format!("{} · open in a terminal", record.title),
        (None, _) => record.title.clone(),
    };
    let line = text.trim_start_matches([' ', '·']).replace('\n', " ");
    if line.chars().count() > MAX_DETAIL_CHARS { format!("{line:.MAX_DETAIL_CHARS$}…") } else { line }
}

/// Which question was answered, and the rules that the answer saved.
pub fn answered(question: &Question, words: &str) -> String {
    let line = format!("Answered: {}", question.headline());
    match answer::read(question, words) {
        Ok(Answer::Always(rules)) => format!("{line}\nAllowed from now on: {}", rules.join(", ")),
        _ => line,
    }
}

/// A line for each session under a heading, in columns. `project_name` fills one more.
pub fn table(entries: &[Entry], project_name: Option<&dyn Fn(&Record) -> String>) -> String {
    let now = Timestamp::now();
    let mut rows = vec![["ID", "STATE", "TIME", "COST", "DISK", "PROJECT", "DOING"].map(String::from)];
    for entry in entries {
        let record = &entry.record;
        rows.push([
            record.short_id().into(),
            record.state.to_string(),
            duration(elapsed_seconds(record, now)),
            record.cost_usd.map_or("?".into(), |usd| format!("${usd:.2}")),
            record.disk_bytes.map(size).unwrap_or_default(),
            project_name.map(|name| name(record)).unwrap_or_default(),
            detail(entry),
        ]);
    }
    let columns =
        || (0..7).filter(|column| rows[1..].iter().any(|row| !row[*column].is_empty()) || *column == 6);
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let widths: Vec<_> = columns().map(width).collect();
    let line = |row: &[String; 7]| {
        let cells: Vec<_> =
            columns().zip(&widths).map(|(column, width)| format!("{:width$}", row[column])).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// An item of `nur ps --output json`.
pub fn json(Entry { record, is_live, .. }: &Entry) -> Value {
    json!({
        "id": record.id,
        "state": record.state,
        "question": record.question,
        "title": record.title,
        "doing": record.doing,
        "project": record.project.to_string_lossy(),
        "pid": is_live.then_some(record.pid),
        "started_at": record.started_at,
        "seconds": elapsed_seconds(record, Timestamp::now()),
        "cost_usd": record.cost_usd,
        "disk_bytes": record.disk_bytes,
    })
}

/// How a session stands, as a headless run would end.
pub fn outcome(record: &Record) -> Outcome {
    let id = record.short_id();
    let stopped = |stop_reason, error: String| Outcome {
        session_id: record.id.clone(),
        stop_reason,
        error: Some(error),
        ..record.outcome.clone().unwrap_or_default()
    };
    match (record.state, &record.outcome) {
        (State::NeedsYou, _) => {
            let question = record.question.as_deref().unwrap_or_default();
            stopped(
                StopReason::NeedsYou,
                format!(
                    "Waiting for you: {question}\nAnswer with `nur answer {id} yes|no|always|TEXT`, or `nur attach {id}`."
                ),
            )
        }
        (State::Crashed, _) => stopped(
            StopReason::Error,
            format!("the session crashed or was killed; `nur attach {id}` goes on with it"),
        ),
        (State::Working, _) => {
            stopped(StopReason::Error, "the session is running, but its socket does not answer".into())
        }
        (State::Stopped, None) => stopped(StopReason::Interrupted, "Stopped before it began.".into()),
        (_, outcome) => {
            outcome.clone().unwrap_or_else(|| Outcome { session_id: record.id.clone(), ..Outcome::default() })
        }
    }
}

/// One sentence on a session that ran, or runs, out of sight.
pub fn news(entry: &Entry) -> String {
    let id = entry.record.short_id();
    let (standing, command) = match entry.record.state {
        State::Working => ("is running", "attach"),
        State::NeedsYou => ("needs you", "attach"),
        State::Done if entry.is_live => ("has finished, and is still open", "stop"),
        State::Done => ("has finished", "wait"),
        State::Verified => ("is verified", "wait"),
        State::Failed => ("has failed", "wait"),
        State::Stopped => ("was stopped", "attach"),
        State::Crashed => ("has crashed", "attach"),
    };
    format!("Session {id} ({:.60}) {standing}: nur {command} {id}", entry.record.title)
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{} MB", bytes / 1_000_000),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

fn duration(seconds: i64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
