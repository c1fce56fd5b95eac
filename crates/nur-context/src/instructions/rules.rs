//! Files of rules, whose front matter says when they apply.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use globset::{Glob, GlobBuilder, GlobSet};

use super::Source;
use crate::{Problem, Product, front_matter::FrontMatter};

const MAX_GLOBS: usize = 200;
const MAX_GLOB_BYTES: usize = 500;

pub(super) enum Scope {
    Always,
    /// Once the work reaches a file that one of these globs matches.
    Files(Vec<String>),
    /// When the model finds that this description bears on the work.
    Topic(String),
    /// Only when the user asks for it.
    Manual,
}

/// When a rule applies, and its text. Claude Code has `paths`, Cursor `globs` and Copilot `applyTo`.
pub(super) fn parse(text: &str, product: Option<Product>) -> (Scope, &str) {
    let head = FrontMatter::split_if_any(text);
    let globs = ["paths", "globs", "applyTo"].into_iter().find_map(|key| head.list(key)).unwrap_or_default();
    let is_for_all = globs.iter().any(|glob| matches!(glob.as_str(), "*" | "**" | "**/*"));
    let scope = if is_for_all || head.is_empty() || head.flag("alwaysApply") == Some(true) {
        Scope::Always
    } else if !globs.is_empty() {
        Scope::Files(globs)
    } else if product == Some(Product::Claude) {
        Scope::Always
    } else {
        head.description().map_or(Scope::Manual, Scope::Topic)
    };
    (scope, head.body)
}

#[derive(Debug)]
pub(super) struct ScopedRule {
    pub(super) file: PathBuf,
    pub(super) text: String,
    pub(super) source: Source,
    base: PathBuf,
    globs: Vec<Glob>,
    /// Compiled when the first file is reached, which keeps it out of start-up.
    matcher: OnceLock<GlobSet>,
}

impl ScopedRule {
    pub(super) fn new(
        file: &Path,
        body: &str,
        source: &Source,
        base: &Path,
        globs: &[String],
        problems: &mut Vec<Problem>,
    ) -> Self {
        let mut parsed = Vec::new();
        for (index, glob) in globs.iter().enumerate() {
            match parse_glob(glob).filter(|_| index < MAX_GLOBS) {
                Some(glob) => parsed.push(glob),
                None => {
                    let shown: String = glob.chars().take(80).collect();
                    problems.push(Problem::incomplete(
                        file,
                        format!("its glob `{shown}` is not valid, or is past the limit of {MAX_GLOBS}"),
                    ));
                    if index >= MAX_GLOBS {
                        break;
                    }
                }
            }
        }
        let text = format!("For files that match {}:\n\n{body}", globs.join(", "));
        Self {
            file: file.into(),
            text,
            source: source.clone(),
            base: base.into(),
            globs: parsed,
            matcher: OnceLock::new(),
        }
    }

    pub(super) fn governs(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.base) else { return false };
        let matcher = self.matcher.get_or_init(|| GlobSet::new(&self.globs).unwrap_or_default());
        inside.ancestors().any(|path| matcher.is_match(path))
    }
}

/// A bare name matches at any depth, and a directory stands for all that is in it.
fn parse_glob(glob: &str) -> Option<Glob> {
    let path = glob.trim_start_matches("./").trim_matches('/');
    let path = if glob.contains('/') { path.into() } else { format!("**/{path}") };
    let glob =
        (path.len() <= MAX_GLOB_BYTES).then(|| GlobBuilder::new(&path).literal_separator(true).build());
    glob?.ok()
}
