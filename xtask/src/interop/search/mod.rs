//! How well search finds the answers to model-labelled questions about three real repositories, with
//! the real embedding model. A question counts if one of five results holds its answer's first line.

mod ripgrep;

use std::{
    env, fs,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::Context;
use serde_json::Value;

use super::install;
use crate::shell::{self, cargo, nur_binary, output, root};

const RESULTS: usize = 5;
const METHODS: [&str; 3] = ["rg", "BM25", "fused"];

/// A file and lines of it.
type Place = (String, RangeInclusive<usize>);

struct Question {
    repository: &'static str,
    file: &'static str,
    first_line: &'static str,
    text: &'static str,
    kept_aside: bool,
}

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    let questions = questions()?;
    let mut outcomes = Vec::new();
    for (name, source) in repositories()? {
        let test = with_hub_access(Context::new().binary(&binary));
        shell::run(Command::new("cp").arg("-R").arg(source.join(".")).arg(&test.project))?;
        let start = Instant::now();
        let status = output(&mut test.command(&["index", "--set", "indexing=true"]))?;
        println!("{name}, in {:.1?}: {}", start.elapsed(), status.trim());
        for question in questions.iter().filter(|question| question.repository == name) {
            let answers = answer_lines(&test.project, question)?;
            let is_answer = |(file, lines): &Place| {
                file == question.file && answers.iter().any(|line| lines.contains(line))
            };
            let results = [
                ripgrep::search(&test.project, question.text, RESULTS)?,
                search(&test, question, &[])?,
                search(&test, question, &["--set", "indexing=true"])?,
            ];
            outcomes.push((question, results.map(|places| places.iter().any(is_answer))));
        }
    }
    let report = |label: &str, is_counted: &dyn Fn(&Question) -> bool| {
        let counted: Vec<_> = outcomes.iter().filter(|(question, _)| is_counted(question)).collect();
        let misses = [0, 1, 2].map(|method| counted.iter().filter(|(_, found)| !found[method]).count());
        let recall = |(name, misses)| {
            format!("{name} {:.2} ({misses} missed)", 1.0 - misses as f64 / counted.len() as f64)
        };
        let recalls: Vec<_> = METHODS.into_iter().zip(misses).map(recall).collect();
        println!("recall at {RESULTS}, {label} ({}): {}", counted.len(), recalls.join(", "));
        misses
    };
    for name in ["httpx", "axios", "ignore"] {
        report(name, &|question| question.repository == name);
    }
    report("used for tuning", &|question| !question.kept_aside);
    report("kept aside", &|question| question.kept_aside);
    let [rg, keyword, fused] = report("all", &|_| true);
    ensure!(fused < keyword.min(rg), "the fused ranking should miss the least");
    Ok(())
}

fn questions() -> Result<Vec<Question>> {
    let question = |(number, line): (usize, &'static str)| {
        let [repository, file, first_line, text] =
            Vec::from_iter(line.split('\t')).try_into().ok().context(line)?;
        Ok(Question { repository, file, first_line, text, kept_aside: number % 3 == 2 })
    };
    include_str!("questions.tsv")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .enumerate()
        .map(question)
        .collect()
}

/// The source folder of each: Python, JavaScript and Rust.
fn repositories() -> Result<[(&'static str, PathBuf); 3]> {
    let python = install::pip("search-httpx", &["--no-deps", "httpx==0.27.2"])?.join("python");
    let site = output(Command::new(python).args(["-c", "import site; print(site.getsitepackages()[0])"]))?;
    let axios = install::npm("search-axios", &["axios@1.7.9"])?.with_file_name("axios");
    let ignore = install::once("search-ignore", &["ignore 0.4.23"], |folder| {
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("src/lib.rs"), "")?;
        let manifest =
            "[workspace]\n[package]\nname = 'fetch'\nedition = '2024'\n[dependencies]\nignore = '=0.4.23'\n";
        fs::write(folder.join("Cargo.toml"), manifest)?;
        output(cargo(&["vendor"]).current_dir(folder)).map(drop)
    })?;
    Ok([
        ("httpx", Path::new(site.trim()).join("httpx")),
        ("axios", axios.join("lib")),
        ("ignore", ignore.join("vendor/ignore/src")),
    ])
}

/// The model is downloaded once, as this machine reaches the hub.
pub(crate) fn with_hub_access(test: Context) -> Context {
    let is_needed = |name: &str| {
        name == "HF_ENDPOINT" || name.starts_with("SSL_CERT") || name.to_lowercase().ends_with("_proxy")
    };
    let test = env::vars()
        .filter(|(name, _)| is_needed(name))
        .fold(test, |test, (name, value)| test.env(&name, value));
    test.env("HF_HOME", root().join("target/interop/huggingface"))
}

fn answer_lines(project: &Path, question: &Question) -> Result<Vec<usize>> {
    let text = fs::read_to_string(project.join(question.file))?;
    let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(question.first_line));
    let lines: Vec<_> = lines.map(|(number, _)| number).collect();
    ensure!(!lines.is_empty(), "{} has no `{}`", question.file, question.first_line);
    Ok(lines)
}

fn search(test: &Context, question: &Question, flags: &[&str]) -> Result<Vec<Place>> {
    let arguments = ["index", "search", question.text, "--output", "json", "--limit", &RESULTS.to_string()];
    let found = test.run(&[&arguments, flags].concat()).success();
    ensure!(found.stderr.is_empty(), "{}", found.stderr);
    let place = |hit: &Value| {
        let line = |name| hit[name].as_u64().map(|line| line as usize);
        Some((hit["path"].as_str()?.into(), line("first_line")?..=line("last_line")?))
    };
    found
        .json()
        .as_array()
        .and_then(|hits| hits.iter().map(place).collect())
        .context("the hits are malformed")
}
