//! The code index in large trees, the rate of embedding, and recall among many notes.

use std::{
    fs,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::json;

use super::median;
use crate::{
    interop::search::with_hub_access,
    shell::{nur_binary, output},
};

const STEPS: usize = 15;

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    let fresh = || Context::new().binary(&binary).git();
    recall(&fresh())?;
    let test = fresh();
    for files in [0..20_000, 20_000..200_000] {
        let count = files.end;
        write_files(&test, files)?;
        keywords(&test, count)?;
    }
    embedding(&with_hub_access(fresh()))
}

/// One of 20,000 made-up words, the low numbers far more often, as in real text.
fn word(random: &mut fastrand::Rng) -> String {
    const SYLLABLES: [&str; 12] = ["ka", "lo", "mi", "nu", "pa", "ro", "si", "tu", "va", "zo", "bu", "da"];
    let number = 20_000_f32.powf(random.f32()) as usize;
    [1, 12, 144, 1728].map(|place| SYLLABLES[number / place % 12]).concat()
}

/// Each is about 2 kB, in four functions.
fn write_files(test: &Context, numbers: Range<usize>) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(numbers.start as u64);
    let mut name = || format!("{}_{}", word(&mut random), word(&mut random));
    let mut function = || {
        let body: String = (0..9).map(|_| format!("    let {} = {}(input);\n", name(), name())).collect();
        format!("pub fn {}(input: u32) {{\n{body}}}\n\n", name())
    };
    let functions: Vec<_> = (0..40_000.min(numbers.len() * 4)).map(|_| function()).collect();
    for number in numbers {
        let directory = test.path(format!("pkg{}/mod{}", number / 1000, number / 20));
        if number % 20 == 0 {
            fs::create_dir_all(&directory)?;
        }
        let text: String =
            (0..4).map(|part| functions[(number * 4 + part) % functions.len()].as_str()).collect();
        fs::write(directory.join(format!("file{number}.rs")), text)?;
    }
    Ok(())
}

/// With no time limit, since a large tree may not fit in the page cache.
fn time(test: &Context, arguments: &[&str]) -> Result<Duration> {
    let start = Instant::now();
    output(&mut test.command(arguments))?;
    Ok(start.elapsed())
}

/// The median time between the requests of a session in which the model makes `call` at every step.
fn step(test: &Context, call: impl Fn(usize) -> Reply + Send + Sync + 'static) -> Duration {
    let skipped = test.requests().len();
    test.respond(
        move |request| {
            if request.index < skipped + STEPS { call(request.index) } else { Reply::text("Done.") }
        },
    );
    test.run(&["-p", "work"]).success();
    median(test.requests()[skipped..].windows(2).map(|pair| pair[1].arrived - pair[0].arrived))
}

fn question(seed: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    format!("input {}", [(); 4].map(|()| word(&mut random)).join(" "))
}

fn keywords(test: &Context, count: usize) -> Result<()> {
    test.run(&["index", "clear"]).success();
    let build = time(test, &["index"])?;
    let alone = time(test, &["index", "search", &question(0)])?;
    let query = step(test, |index| Reply::call("code_search", json!({"query": question(index)})));
    ensure!(test.last_request().last_result().contains(".rs:"));
    let edited = test.path("pkg0/mod0/file0.rs");
    let after_edit = step(test, move |index| {
        fs::write(&edited, format!("fn edit{index}() {{}}")).expect("the file is writable");
        Reply::call("code_search", json!({"query": format!("edit{index}")}))
    });
    ensure!(
        test.last_request().last_result().contains(&format!("fn edit{}()", test.last_request().index - 1))
    );
    println!(
        "{count} files: build {build:.2?}, query {query:.1?}, query after an edit {after_edit:.1?}, nur index search {alone:.1?}"
    );
    Ok(())
}

fn recall(test: &Context) -> Result<()> {
    let note = |number| {
        format!(
            "### 2026-01-01 00:00 UTC\nThe service {} needs {}.\n\n",
            question(number),
            question(number + 5000)
        )
    };
    test.write("~/.nur/memory.md", (0..1000).map(note).collect::<String>());
    let search =
        step(test, |index| Reply::call("memory", json!({"action": "search", "note": question(index)})));
    ensure!(test.last_request().last_result().contains(&question(test.last_request().index - 1)));
    println!("1,000 notes: a step that searches them {search:.1?}");
    Ok(())
}

fn embedding(test: &Context) -> Result<()> {
    test.config("indexing = true");
    time(test, &["index"])?;
    let load = time(test, &["index"])?;
    write_files(test, 0..25)?;
    let seconds = time(test, &["index"])?.saturating_sub(load).as_secs_f64();
    let chunks = test.run(&["index", "status", "--output", "json"]).json()["embedded_chunks"]
        .as_f64()
        .unwrap_or_default();
    ensure!(chunks > 0.0, "nothing was embedded");
    println!(
        "embedding: the model loads in {load:.0?}, then {:.0} chunks of full length a second",
        chunks / seconds
    );
    Ok(())
}
