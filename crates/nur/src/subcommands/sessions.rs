//! `nur sessions`.

use std::{
    fmt::Write as _,
    io::{self, BufWriter, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::Result;
use jiff::tz::TimeZone;
use nur_protocol::printable;
use nur_runtime::session_halt;
use nur_session::{Error, Format, Head, Store};
use nur_settings::Workspace;

use crate::output::print;
use crate::{flags::Output, output::note};

/// A terminal is shown this many, and a pipe all of them.
const SCREENFUL: usize = 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Sessions {
    /// List only the latest N, or all with 0 [default: 20 on a terminal, else all]
    #[arg(long, value_name = "N", global = true)]
    limit: Option<usize>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the sessions, the latest first
    #[command(alias = "ls")]
    List,
    /// Print a session's whole conversation
    Show {
        /// A unique prefix of its id [default: the latest in this directory]
        id: Option<String>,
    },
    /// Find the sessions that hold some text
    Search {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Write a session as Markdown, as one self-contained HTML file, or as a Harbor trajectory
    Export {
        /// A unique prefix of its id [default: the latest in this directory]
        id: Option<String>,
        /// A new file to write [default: standard output]
        file: Option<PathBuf>,
        /// markdown, html or atif [default: by the file's extension, else markdown]
        #[arg(long, value_parser = |name: &str| Format::named(name).ok_or("choose markdown, html or atif"))]
        format: Option<Format>,
    },
    /// Copy a session, and print the copy's id
    Fork {
        /// A unique prefix of its id [default: the latest in this directory]
        id: Option<String>,
    },
    /// Delete sessions
    Rm {
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

impl Sessions {
    pub(super) fn run(self, workspace: &Workspace, output: Output) -> Result<()> {
        self.act(workspace, output).map_err(|error| match error.downcast() {
            Ok(Error::Export(cause)) => cause.into(),
            Ok(error) => session_halt(error).into(),
            Err(error) => error,
        })
    }

    fn act(self, workspace: &Workspace, output: Output) -> Result<()> {
        let store = &workspace.sessions();
        let cwd = &workspace.config.cwd;
        let or_latest = |id: Option<String>| id.map_or_else(|| store.latest_in(cwd).map(|head| head.id), Ok);
        match self.action.unwrap_or(Action::List) {
            Action::List => list(store.list()?.iter().map(|head| (head, None)), self.limit, output),
            Action::Search { text } => {
                let hits = store.search(text.join(" ").trim())?;
                list(hits.iter().map(|hit| (&hit.head, Some(hit.snippet.as_str()))), self.limit, output)
            }
            Action::Show { id } if output != Output::Text => show_json(store, &or_latest(id)?, output),
            Action::Show { id } => export(store, &or_latest(id)?, Format::Markdown),
            Action::Export { id, file: None, format } => {
                export(store, &or_latest(id)?, format.unwrap_or(Format::Markdown))
            }
            Action::Export { id, file: Some(file), format } => {
                store.export_to_file(&or_latest(id)?, format, &cwd.join(&file))?;
                note(&format!("Wrote {}", file.display()));
                Ok(())
            }
            Action::Fork { id } => {
                let head = store.fork(&or_latest(id)?)?.head();
                print(&if output == Output::Text { head.id } else { serde_json::to_string(&head)? })
            }
            Action::Rm { ids } => ids.iter().try_for_each(|id| {
                let id = store.remove(id)?;
                nur_home::SavedResults::new(workspace.home.path()).remove(&id)?;
                print(&format!("Removed {id}"))
            }),
        }
    }
}

fn export(store: &Store, id: &str, format: Format) -> Result<()> {
    Ok(store.export(id, format, &mut BufWriter::new(io::stdout().lock()))?)
}

fn show_json(store: &Store, id: &str, output: Output) -> Result<()> {
    let mut messages =
        store.transcript(id)?.filter_map(|entry| entry.map(nur_session::Entry::into_message).transpose());
    if output == Output::Ndjson {
        return messages.try_for_each(|message| print(&serde_json::to_string(&message?)?));
    }
    let mut session = serde_json::to_value(store.head(id)?)?;
    session["messages"] = serde_json::to_value(messages.collect::<Result<Vec<_>, _>>()?)?;
    print(&session.to_string())
}

/// Takes each session with the text that a search found in it.
fn list<'a>(
    sessions: impl ExactSizeIterator<Item = (&'a Head, Option<&'a str>)>,
    limit: Option<usize>,
    output: Output,
) -> Result<()> {
    let is_for_reading = output == Output::Text && io::stdout().is_terminal();
    let limit =
        limit.or(is_for_reading.then_some(SCREENFUL)).filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    let count = sessions.len();
    let mut shown = sessions.take(limit);
    match output {
        Output::Json => {
            return print(&serde_json::to_string(&shown.map(|(head, _)| head).collect::<Vec<_>>())?);
        }
        Output::Ndjson => return shown.try_for_each(|(head, _)| print(&serde_json::to_string(head)?)),
        Output::Text => {}
    }
    let zone = TimeZone::system();
    let mut text = String::new();
    for (head, found) in shown {
        let id = if is_for_reading { nur_protocol::short_id(&head.id) } else { &head.id };
        let used = zone.to_datetime(head.updated_at).strftime("%F %R");
        let origin = if head.is_nurcli() { "  (NurCLI)" } else { "" };
        writeln!(text, "{id}  {used}  {}  {}{origin}", head.cwd.display(), head.title)?;
        found.map_or(Ok(()), |found| writeln!(text, "    {found}"))?;
    }
    io::stdout().write_all(printable(&text).as_bytes())?;
    match count {
        0 => note("No sessions were found."),
        _ if count > limit => note(&format!("{} more; --limit 0 lists them all.", count - limit)),
        _ => {}
    }
    Ok(())
}
