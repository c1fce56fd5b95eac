use std::{
    collections::HashSet,
    fmt,
    path::{Path, PathBuf},
};

use crate::{Places, Skipped, places::read};

const NAMES: [&str; 6] = ["NUR.md", "AGENTS.md", "AGENT.md", "CLAUDE.md", "LURUS.md", "MUSE.md"];

/// Standing orders for the model. Displayed, it is the block that the model is shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// The file, or the name of the setting.
    pub source: PathBuf,
    pub text: String,
}

impl fmt::Display for Instruction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<instructions from={:?}>\n{}\n</instructions>", self.source, self.text)
    }
}

/// Hands out each instruction file once, as the work reaches its directory.
#[derive(Debug)]
pub struct InstructionFiles {
    places: Places,
    visited: HashSet<PathBuf>,
    texts: HashSet<String>,
}

impl InstructionFiles {
    pub fn new(places: Places) -> Self {
        Self { places, visited: HashSet::new(), texts: HashSet::new() }
    }

    /// The user's own files, then the project's from its root down to the working directory.
    pub fn at_start(&mut self) -> Vec<Result<Instruction, Skipped>> {
        let Places { data_home, cwd, project, .. } = self.places.clone();
        let mut found = self.visit(&data_home, None);
        found.extend(if project.is_some() { self.reach(&cwd) } else { self.visit(&cwd, None) });
        found
    }

    /// The files not yet handed out that govern `path`, a file or directory in the project.
    pub fn reach(&mut self, path: &Path) -> Vec<Result<Instruction, Skipped>> {
        let project = self.places.project.clone();
        let chain = self.places.down_to(path);
        chain.into_iter().flat_map(|directory| self.visit(directory, project.as_deref())).collect()
    }

    fn visit(&mut self, directory: &Path, within: Option<&Path>) -> Vec<Result<Instruction, Skipped>> {
        if !self.visited.insert(directory.into()) {
            return Vec::new();
        }
        let mut read_new = |source: PathBuf| {
            let text = read(&source, within)?.unwrap_or_default().trim().to_owned();
            Ok((!text.is_empty() && self.texts.insert(text.clone())).then_some(Instruction { source, text }))
        };
        NAMES.iter().filter_map(|name| read_new(directory.join(name)).transpose()).collect()
    }
}
