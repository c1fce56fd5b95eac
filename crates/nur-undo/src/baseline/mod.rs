//! A copy of the tree as it last was, to tell what a command changed.

mod cache;
mod rules;
mod tree;

use std::{
    path::PathBuf,
    thread::{self, JoinHandle},
    time::SystemTime,
};

pub(crate) use tree::Look;
use tree::Tree;

use crate::{Error, Options, Reason, entry::Version, store::Store};

#[derive(Debug)]
pub(crate) struct Baseline {
    options: Options,
    state: State,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Missing,
    Taking(JoinHandle<Result<Box<Tree>, Error>>),
    Ready(Box<Tree>),
    TooManyFiles,
}

impl Baseline {
    pub(crate) fn new(options: Options) -> Self {
        let state = if options.max_entries == 0 { State::TooManyFiles } else { State::Missing };
        Self { options, state }
    }

    pub(crate) fn prepare(&mut self) {
        let store = Store::new(&self.options);
        // A store that cannot be trimmed cannot be written either, and that is reported.
        let _ = thread::Builder::new().name("undo-trim".into()).spawn(move || store.trim());
        if let State::Missing = self.state {
            let options = self.options.clone();
            let thread = thread::Builder::new().name("undo-baseline".into()).spawn(|| {
                // The agent's searches come first. Only on Linux does this apply to one thread.
                #[cfg(target_os = "linux")]
                let _ = rustix::process::nice(10);
                Tree::take(options)
            });
            self.state = thread.map_or(State::Missing, State::Taking);
        }
    }

    /// Takes in what has changed without recording it.
    pub(crate) fn catch_up(&mut self) -> Result<(), Error> {
        self.with_tree(Tree::catch_up)
    }

    /// Visits each path that has changed, with its versions before and after.
    pub(crate) fn changes(
        &mut self,
        prompt_started: SystemTime,
        look: Look,
        mut visit: impl FnMut(PathBuf, Result<(Version, Version), Reason>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.with_tree(|tree| {
            let differences = tree.differences(prompt_started, look)?;
            differences.into_iter().try_for_each(|difference| {
                let versions = tree.versions(&difference);
                visit(difference.path, versions)
            })
        })
    }

    /// A tree that an error has left half updated is dropped, and taken again when next needed.
    fn with_tree(&mut self, work: impl FnOnce(&mut Tree) -> Result<(), Error>) -> Result<(), Error> {
        let tree = match std::mem::take(&mut self.state) {
            State::Ready(tree) => Ok(tree),
            State::Taking(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            State::Missing => Tree::take(self.options.clone()),
            State::TooManyFiles => Err(too_many_files(&self.options)),
        };
        let tree = tree.and_then(|mut tree| work(&mut tree).map(|()| tree));
        if let Err(Error::TooManyFiles { .. }) = tree {
            self.state = State::TooManyFiles;
        }
        self.state = State::Ready(tree?);
        Ok(())
    }
}

fn too_many_files(options: &Options) -> Error {
    Error::TooManyFiles { root: options.root.clone(), limit: options.max_entries }
}
