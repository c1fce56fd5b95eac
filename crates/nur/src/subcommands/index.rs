//! `nur index`.

use std::{
    io::{self, IsTerminal, Write},
    mem::discriminant,
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, ensure};
use nur_index::{CodeIndex, Progress, Query};
use nur_memory::code::{check_indexing, code_index, describe_clearing, describe_hits, describe_index};
use nur_settings::Workspace;

use crate::output::print;
use crate::{exit::Misuse, flags::Output, output::note};

/// What is embedded in this time is kept for the next search.
const EMBEDDING_TIMEOUT: Duration = Duration::from_secs(5);
const REDRAW: Duration = Duration::from_millis(100);
const BAR_CELLS: u64 = 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Index {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Say what is indexed, and build nothing
    Status,
    /// Delete this project's index
    #[command(alias = "delete")]
    Clear,
    /// Show the code that best matches a question or keywords
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// The most results to show
        #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
        limit: u16,
    },
}

impl Index {
    pub(super) fn run(self, workspace: &Workspace, output: Output) -> Result<()> {
        let config = &workspace.config;
        let index = code_index(config)?;
        match self.action {
            Some(Action::Clear) => return print(describe_clearing(index.clear()?)),
            Some(Action::Search { query, limit }) => {
                let text = query.join(" ");
                ensure!(!text.trim().is_empty(), Misuse("the query is empty".into()));
                check_indexing(config)?;
                let found = index.search(&Query {
                    text,
                    under: PathBuf::new(),
                    limit: limit.into(),
                    timeout: EMBEDDING_TIMEOUT,
                })?;
                if let Some(why) = &found.without_meaning {
                    note(&format!("Ranked by keyword alone: {why}. `nur index` finishes the index."));
                }
                return print(&match output {
                    Output::Text => describe_hits(config, &found),
                    Output::Json | Output::Ndjson => serde_json::to_string(&found.hits)?,
                });
            }
            Some(Action::Status) => {}
            None => {
                check_indexing(config)?;
                build(&index)?;
            }
        }
        print(&match output {
            Output::Text => describe_index(config, index.status()?),
            Output::Json | Output::Ndjson => serde_json::to_string(&index.status()?)?,
        })
    }
}

/// A terminal gets a bar, and a log gets a line for each stage.
fn build(index: &CodeIndex) -> Result<()> {
    index.update(Duration::ZERO)?;
    let redraw = |line: &str| io::stderr().is_terminal() && write!(io::stderr(), "\r{line}\x1b[K").is_ok();
    let mut stage = None;
    while let Some(progress) = index.progress(REDRAW) {
        let filled = match progress {
            Progress::Failed(error) => {
                redraw("");
                return Err(error.into());
            }
            Progress::Loading => 0,
            Progress::Downloading { done, total } | Progress::Embedding { done, total } => {
                done * BAR_CELLS / total.max(1)
            }
        };
        let bar: String = (0..BAR_CELLS).map(|cell| if cell < filled { '█' } else { '░' }).collect();
        if !redraw(&format!("{bar} {progress}"))
            && stage.replace(discriminant(&progress)) != Some(discriminant(&progress))
        {
            note(&progress.to_string());
        }
    }
    redraw("");
    Ok(())
}
