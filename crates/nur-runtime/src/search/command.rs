//! `/indexing`.

use std::{sync::Arc, time::Duration};

use nur_agent::Halt;

use super::{describe_clearing, describe_index, off_thread};
use crate::{commands::misuse, configure::outranked, session::Session};

pub(crate) async fn run(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    match arguments.to_lowercase().as_str() {
        "" | "status" => status(session).await,
        "on" => turn(session, true),
        "off" => turn(session, false),
        "clear" | "delete" => {
            let index = session.code_index()?;
            session.report(describe_clearing(off_thread(move || index.clear()).await?));
            Ok(())
        }
        _ => Err(misuse("indexing")),
    }
}

async fn status(session: &Session) -> Result<(), Halt> {
    let index = session.code_index()?;
    let (status, progress) =
        off_thread(move || Ok((index.status()?, index.progress(Duration::ZERO)))).await?;
    let now = progress.map(|progress| format!("\n\nNow: {progress}."));
    session.report(describe_index(&session.config(), status) + &now.unwrap_or_default());
    Ok(())
}

/// The choice goes in the user's own file, so that it outlasts the session and any project's say.
fn turn(session: &Session, on: bool) -> Result<(), Halt> {
    session.save_settings(&[("indexing", Some(&on.to_string()))])?;
    session.override_setting("/indexing", "indexing", None)?;
    session.tend_index();
    let config = session.config();
    match outranked(&config, "indexing", config.user_file().path()) {
        Some(note) if config.settings.indexing != Some(on) => session.warn(note),
        _ if on => session.report("Indexing is on. The embedding model loads and fills the index in the background; `/indexing` shows how far it is."),
        _ => session.report("Indexing is off, in later sessions too. `/indexing clear` deletes what was built."),
    }
    Ok(())
}
