//! Writes a session, compacts it, resumes it and takes the compaction back.

use std::sync::Arc;

use nur_model::{Message, UserKind};
use nur_session::{Journal, Store};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    let store = Store::new(directory.path());

    let mut journal = store.create("/project".as_ref());
    for prompt in ["add a parser", "test it", "write the docs"] {
        journal.append(Arc::new(Message::user(UserKind::Prompt, prompt)))?;
    }
    let summary = Arc::new(Message::user(UserKind::Summary, "A parser was added and tested."));
    journal.compact(vec![summary, journal.messages()[2].clone()])?;
    drop(journal);

    let mut journal = store.resume(&store.list()?[0].id)?;
    print_context("resumed", &journal);
    journal.undo_compaction()?;
    print_context("compaction undone", &journal);
    Ok(())
}

fn print_context(label: &str, journal: &Journal) {
    let texts: Vec<_> = journal.messages().iter().map(|message| message.text()).collect();
    println!("{label}: {texts:?}");
}
