//! Resuming a huge session and listing very many, beside small ones.

use std::{fs, io::Write, sync::Arc, time::Instant};

use anyhow::Result;
use nur_model::{Message, Part, Reply, UserKind};
use nur_session::{Journal, Store};
use nur_testkit::Context;

use super::median_of_runs;
use crate::shell::nur_binary;

const RUNS: usize = 7;

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    for megabytes in [1, 500] {
        resume(&Context::new().binary(&binary), megabytes)?;
    }
    for count in [100, 10_000] {
        list(&Context::new().binary(&binary), count)?;
    }
    Ok(())
}

/// The live context is about 50,000 tokens, whatever the size of the file.
fn resume(test: &Context, megabytes: usize) -> Result<()> {
    let mut journal = Store::new(test.path("~/.nur/sessions")).create(&test.project);
    let id = journal.id().to_owned();
    let path = journal.head_path().with_extension("jsonl");
    talk(&mut journal, 1, 1_000_000)?;
    journal.compact(Vec::new())?;
    // A debug build encodes slowly, so the bulk is the journal's own lines, over again.
    let lines = fs::read_to_string(&path)?;
    let bulk: String =
        lines.split_inclusive('\n').filter(|line| line.starts_with(r#"{"type":"message""#)).collect();
    drop(journal);
    let mut file = fs::File::options().append(true).open(&path)?;
    let checkpoint = lines.split_inclusive('\n').next_back().unwrap_or_default();
    for _ in 1..megabytes {
        file.write_all([&bulk, checkpoint].concat().as_bytes())?;
    }
    file.sync_all()?;
    talk(&mut Store::new(test.path("~/.nur/sessions")).resume(&id)?, 100, 2_000)?;

    let time = median_of_runs(RUNS, || {
        let start = Instant::now();
        test.run(&["-p", "go on", "-r", &id]).success();
        test.last_request().arrived - start
    });
    println!(
        "resume a {} MB session, to the first request: {time:.1?}",
        fs::metadata(path)?.len() / 1_000_000
    );
    Ok(())
}

fn list(test: &Context, count: usize) -> Result<()> {
    let store = Store::new(test.path("~/.nur/sessions"));
    for _ in 0..count {
        talk(&mut store.create(&test.project), 1, 200)?;
    }
    let time = median_of_runs(RUNS, || {
        let start = Instant::now();
        assert!(test.run(&["sessions"]).success().stdout.lines().count() >= count);
        start.elapsed()
    });
    println!("list {count} sessions: {time:.1?}");
    let time = median_of_runs(RUNS, || {
        let start = Instant::now();
        test.run(&["-p", "go on", "-c"]).success();
        test.last_request().arrived - start
    });
    println!("continue the latest of {count}, to the first request: {time:.1?}");
    Ok(())
}

fn talk(journal: &mut Journal, turns: usize, reply_bytes: usize) -> Result<()> {
    for turn in 0..turns {
        let parts = vec![Part::Text { text: "some words".repeat(reply_bytes / 10), raw: None }];
        journal.append(Arc::new(Message::user(
            UserKind::Prompt,
            format!("explain part {turn} of the parser"),
        )))?;
        journal.append(Arc::new(Message::Assistant(Reply { parts, ..Reply::default() })))?;
    }
    Ok(())
}
