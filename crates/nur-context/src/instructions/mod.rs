//! Instruction files: which there are, and when each is handed out.

mod imports;
mod rules;

use std::{
    collections::HashSet,
    fmt,
    path::{Path, PathBuf},
};

use self::rules::{Scope, ScopedRule};
use crate::{Found, Places, Problem, Product, file::read};

const NAMES: [&str; 6] = ["NUR.md", "AGENTS.md", "AGENT.md", "CLAUDE.md", "LURUS.md", "MUSE.md"];
const OVERRIDE: &str = "AGENTS.override.md";

/// Standing orders for the model. Displayed, it is the block that the model is shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// The file, or the name of the setting.
    pub source: PathBuf,
    pub text: String,
    /// The other agent that it was written for.
    pub product: Option<Product>,
}

impl fmt::Display for Instruction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<instructions from={:?}>\n{}\n</instructions>", self.source, self.text)
    }
}

type MayRead<'a> = &'a dyn Fn(&Path) -> bool;

/// Hands out each instruction file once, as the work reaches the files that it governs.
#[derive(Debug)]
pub struct InstructionFiles {
    places: Places,
    /// The directories that have been searched, and the files that have been imported.
    visited: HashSet<PathBuf>,
    texts: HashSet<String>,
    /// Rules for some files only, none of which has been reached yet.
    waiting: Vec<ScopedRule>,
    /// Whether the project has none of the usual files, so that other agents' stand in.
    uses_fallbacks: bool,
}

/// Whose a file is.
#[derive(Clone, Debug)]
struct Source {
    /// The directory that its links and imports must stay in. `None` for the user's own files.
    within: Option<PathBuf>,
    product: Option<Product>,
}

impl Source {
    fn of(&self, product: Product) -> Self {
        Self { product: Some(product), ..self.clone() }
    }
}

/// One search for instructions.
struct Search<'a> {
    files: &'a mut InstructionFiles,
    may_read: MayRead<'a>,
    found: Found<Vec<Instruction>>,
    /// How many files had something to say, repeated ones and those that wait included.
    count: usize,
    imported_bytes: usize,
}

impl InstructionFiles {
    pub fn new(places: Places) -> Self {
        Self {
            places,
            visited: HashSet::new(),
            texts: HashSet::new(),
            waiting: Vec::new(),
            uses_fallbacks: false,
        }
    }

    /// The user's own files, then the project's from its root down to the working directory.
    ///
    /// `may_read` says whether what is in a file may reach the model. It is not asked about the user's
    /// own files, or a project's rule could silence the user.
    pub fn at_start(&mut self, may_read: MayRead<'_>) -> Found<Vec<Instruction>> {
        let places = self.places.clone();
        let mut search = self.search(may_read);
        search.users_files(&places);
        search.ancestors(&places);
        let source = Source { within: places.project.clone(), product: None };
        if places.project.is_none() {
            search.directory(&places.cwd, &Source { within: Some("/".into()), product: None });
            return search.found;
        }
        search.count = 0;
        let chain = places.down_to(&places.cwd);
        for directory in &chain {
            search.directory(directory, &source);
        }
        if search.count == 0 {
            search.files.uses_fallbacks = true;
            for directory in &chain {
                search.fallbacks(directory, &source);
            }
        }
        search.found
    }

    /// The files not yet handed out that govern `path`, a file or directory in the project.
    pub fn reach(&mut self, path: &Path, may_read: MayRead<'_>) -> Found<Vec<Instruction>> {
        let source = Source { within: self.places.project.clone(), product: None };
        let chain = self.places.down_to(path);
        let mut search = self.search(may_read);
        for directory in chain {
            search.directory(directory, &source);
        }
        let due: Vec<_> = search.files.waiting.extract_if(.., |rule| rule.governs(path)).collect();
        for rule in due {
            search.add(&rule.file, &rule.text, &rule.source, 0);
        }
        search.found
    }

    /// The other agent of each rule that waits for a file that it governs.
    pub fn waiting_rules(&self) -> impl Iterator<Item = Product> {
        self.waiting.iter().filter_map(|rule| rule.source.product)
    }

    fn search<'a>(&'a mut self, may_read: MayRead<'a>) -> Search<'a> {
        Search { files: self, may_read, found: Found::default(), count: 0, imported_bytes: 0 }
    }
}

impl Search<'_> {
    fn users_files(&mut self, places: &Places) {
        let own = Source { within: None, product: None };
        if let Some(folder) = &places.codex_home {
            self.agents_file(folder, &own.of(Product::Codex));
        }
        for folder in places.claude_managed.iter().chain(&places.claude_home) {
            let base = places.project.as_ref().unwrap_or(&places.cwd);
            self.claude_folder(folder, base, &own);
        }
        self.files.visited.insert(places.data_home.clone());
        for name in NAMES {
            self.file(&places.data_home.join(name), &own);
        }
    }

    /// Claude Code reads the directories above the project too. Above the home directory, they may be
    /// another user's to write.
    fn ancestors(&mut self, places: &Places) {
        let Some(home) = places.user_home.as_ref().filter(|_| places.claude_home.is_some()) else { return };
        let above = places.project.iter().flat_map(|root| root.ancestors().skip(1));
        let directories: Vec<_> = above.take_while(|directory| directory.starts_with(home)).collect();
        for directory in directories.into_iter().rev() {
            let source = Source { within: Some(directory.into()), product: Some(Product::Claude) };
            for name in ["CLAUDE.md", "CLAUDE.local.md"] {
                self.file(&directory.join(name), &source);
            }
        }
    }

    fn directory(&mut self, directory: &Path, source: &Source) {
        if directory.is_file() || !self.files.visited.insert(directory.into()) {
            return;
        }
        for name in NAMES {
            match name {
                "AGENTS.md" => self.agents_file(directory, source),
                "CLAUDE.md" => self.file(&directory.join(name), &source.of(Product::Claude)),
                _ => self.file(&directory.join(name), source),
            }
        }
        if let Some(folder) = self.files.places.product_folder(directory, Product::Claude) {
            if self.files.places.claude_home.as_ref() != Some(&folder) {
                self.claude_folder(&folder, directory, source);
            }
            self.file(&directory.join("CLAUDE.local.md"), &source.of(Product::Claude));
        }
        if self.files.uses_fallbacks {
            self.fallbacks(directory, source);
        }
    }

    /// Codex's override takes the place of the `AGENTS.md` beside it.
    fn agents_file(&mut self, directory: &Path, source: &Source) {
        let before = self.count;
        if self.files.places.codex_home.is_some() {
            self.file(&directory.join(OVERRIDE), &source.of(Product::Codex));
        }
        if self.count == before {
            self.file(&directory.join("AGENTS.md"), source);
        }
    }

    fn claude_folder(&mut self, folder: &Path, base: &Path, source: &Source) {
        if folder.is_dir() {
            let source = source.of(Product::Claude);
            self.file(&folder.join("CLAUDE.md"), &source);
            self.rules(&folder.join("rules"), base, &source);
        }
    }

    fn fallbacks(&mut self, directory: &Path, source: &Source) {
        self.file(&directory.join(".cursorrules"), &source.of(Product::Cursor));
        self.rules(&directory.join(".cursor/rules"), directory, &source.of(Product::Cursor));
        self.file(&directory.join("GEMINI.md"), &source.of(Product::Gemini));
        self.file(&directory.join(".github/copilot-instructions.md"), &source.of(Product::Copilot));
        self.rules(&directory.join(".github/instructions"), directory, &source.of(Product::Copilot));
    }

    /// The rules in a folder, whose globs start at `base`.
    fn rules(&mut self, folder: &Path, base: &Path, source: &Source) {
        // Cursor once kept its rules in one file of this name.
        if folder.is_file() {
            return self.file(folder, source);
        }
        for file in nur_fs::files_below(folder, &["md", "mdc"], source.within.as_deref()) {
            let Some(text) = self.read(&file, source) else { continue };
            let (scope, body) = rules::parse(&text, source.product);
            match scope {
                Scope::Always => self.add(&file, body, source, 0),
                Scope::Files(globs) => {
                    let rule = ScopedRule::new(&file, body, source, base, &globs, &mut self.found.problems);
                    self.files.waiting.push(rule);
                }
                Scope::Topic(topic) => {
                    let text = format!("Read this file before work that it bears on. It is about: {topic}");
                    self.found.value.push(Instruction { source: file, text, product: source.product });
                }
                Scope::Manual => {
                    let reason = "it names no files or topic, so it applies only if you mention it with @";
                    self.found.problems.push(Problem::unsupported(&file, reason));
                }
            }
        }
    }

    fn file(&mut self, path: &Path, source: &Source) {
        if let Some(text) = self.read(path, source) {
            self.add(path, &text, source, 0);
        }
    }

    fn read(&mut self, path: &Path, source: &Source) -> Option<String> {
        let text = read(path, source.within.as_deref(), &mut self.found.problems)?;
        if source.within.is_some() && !(self.may_read)(path) {
            self.found
                .problems
                .push(Problem::unsupported(path, "it is secret, or a rule keeps it from the model"));
            return None;
        }
        self.count += usize::from(!text.trim().is_empty());
        Some(text)
    }

    /// Hands out a text, unless another file had the same, and then what it imports.
    fn add(&mut self, path: &Path, text: &str, source: &Source, depth: usize) {
        let text = text.trim();
        let is_new = !text.is_empty() && self.files.texts.insert(text.into());
        if is_new {
            self.found.value.push(Instruction {
                source: path.into(),
                text: text.into(),
                product: source.product,
            });
        }
        // A repeated text may still import something new, since its paths start beside its own file.
        if text.contains('@') {
            self.import_from(path, text, source, depth);
        }
    }
}
