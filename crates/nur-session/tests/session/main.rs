mod export;
mod journal;
mod snapshots;
mod store;

use std::{path::PathBuf, sync::Arc};

use nur_model::{Message, UserKind};
use nur_session::{Journal, Store};
use tempfile::TempDir;

struct Fixture {
    directory: TempDir,
    store: Store,
}

impl Fixture {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self { store: Store::new(directory.path()), directory }
    }

    fn start(&self, cwd: &str, prompts: &[&str]) -> Journal {
        let mut journal = self.store.create(cwd.as_ref());
        for text in prompts {
            journal.append(prompt(text)).unwrap();
        }
        journal
    }

    /// A closed session's id.
    fn saved(&self, prompts: &[&str]) -> String {
        self.start("/project", prompts).id().into()
    }

    fn path(&self, id: &str, suffix: &str) -> PathBuf {
        self.directory.path().join(format!("{id}{suffix}"))
    }

    fn file_count(&self) -> usize {
        self.directory.path().read_dir().unwrap().count()
    }
}

fn prompt(text: &str) -> Arc<Message> {
    Arc::new(Message::user(UserKind::Prompt, text))
}

fn texts(journal: &Journal) -> Vec<String> {
    journal.messages().iter().map(|message| message.text()).collect()
}
