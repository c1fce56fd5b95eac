//! Skills, and the custom commands of other agents, which are skills of one file.

mod arguments;
mod skill;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

pub use self::skill::Skill;
use crate::{
    Found, Places, Problem, Product,
    file::{LEADS_OUT, entries, is_readme, read},
    front_matter::slug,
};

const BUNDLED: [&str; 4] = [
    include_str!("../bundled/commit.md"),
    include_str!("../bundled/init.md"),
    include_str!("../bundled/review.md"),
    include_str!("../bundled/write-tests.md"),
];
/// Deep enough for `PACK/plugins/PLUGIN/skills/GROUP/SKILL`.
const MAX_DEPTH: usize = 6;
/// Past this, the catalog gives names alone.
const MAX_CATALOG_BYTES: usize = 24_000;
/// What may come before a name. `skill:` reaches one that a built-in command hides, and the others
/// are how Codex and Claude Code have spelled theirs.
const PREFIXES: [&str; 4] = ["skill:", "prompts:", "project:", "user:"];

/// Skills by name. A project's replaces the user's, and the user's a bundled one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skills(BTreeMap<String, Skill>);

impl Skills {
    pub fn find(places: &Places) -> Found<Self> {
        let mut search =
            Search { project: Some(places.project.as_ref().unwrap_or(&places.cwd)), ..Search::default() };
        for skill in BUNDLED.into_iter().filter_map(Skill::bundled) {
            search.add(skill);
        }
        search.product_folders(places.codex_home.as_deref(), places.claude_home.as_deref());
        let shared = places.user_home.iter().map(|home| home.join(".agents/skills"));
        for folder in shared.chain([places.data_home.join("skills")]) {
            search.skills(&folder, None, MAX_DEPTH);
        }
        search.within = places.project.as_deref();
        for directory in places.down_to(&places.cwd) {
            let codex = places.product_folder(directory, Product::Codex);
            let claude = places.product_folder(directory, Product::Claude);
            search.product_folders(codex.as_deref(), claude.as_deref());
            for folder in [".agents/skills", ".nur/skills"] {
                search.skills(&directory.join(folder), None, MAX_DEPTH);
            }
        }
        search.found
    }

    /// The skills in and below one folder, such as a pack.
    pub fn in_folder(folder: &Path) -> Found<Self> {
        let mut search = Search::default();
        search.skills(folder, None, MAX_DEPTH - 1);
        search.found
    }

    pub fn get(&self, name: &str) -> Option<&Skill> {
        let name = slug(name);
        let bare = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
        let by_alias = || {
            let mut all = self.iter().filter(|skill| skill.alias.as_deref() == Some(bare));
            all.next().filter(|_| all.next().is_none())
        };
        self.0.get(&name).or_else(|| self.0.get(bare)).or_else(by_alias)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Skill> {
        self.0.values()
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Skill) -> bool) {
        self.0.retain(|_, skill| keep(skill));
    }

    /// A line for each skill that the model may choose.
    pub fn catalog(&self) -> Vec<String> {
        let offered = || self.iter().filter(|skill| !skill.manual);
        let fits = offered().map(|skill| skill.description.len()).sum::<usize>() <= MAX_CATALOG_BYTES;
        let line = |skill: &Skill| {
            if fits {
                format!("- {}: {}", skill.name, skill.description)
            } else {
                format!("- {}", skill.name)
            }
        };
        offered().map(line).collect()
    }
}

#[derive(Default)]
struct Search<'a> {
    /// Where links must stay, while it is in the project's folders.
    within: Option<&'a Path>,
    project: Option<&'a Path>,
    /// The name of the skill in each real folder, since people link one skill into several agents' folders.
    names: HashMap<PathBuf, String>,
    found: Found<Skills>,
}

impl Search<'_> {
    fn product_folders(&mut self, codex: Option<&Path>, claude: Option<&Path>) {
        for (folder, commands, product) in
            [(codex, "prompts", Product::Codex), (claude, "commands", Product::Claude)]
        {
            if let Some(folder) = folder.filter(|folder| folder.is_dir()) {
                self.commands(&folder.join(commands), product);
                self.skills(&folder.join("skills"), Some(product), MAX_DEPTH);
            }
        }
    }

    fn commands(&mut self, folder: &Path, product: Product) {
        for file in nur_fs::files_below(folder, &["md"], self.within).iter().filter(|file| !is_readme(file)) {
            let Some(text) = read(file, self.within, &mut self.found.problems) else { continue };
            match Skill::of_command(&text, file, folder, product, &mut self.found.problems) {
                Ok(command) => self.add(command),
                Err(reason) => self.found.problems.push(Problem::skipped(file, reason)),
            }
        }
    }

    fn skills(&mut self, folder: &Path, product: Option<Product>, depth: usize) {
        // A link that leaves the project, or leads back up into it, must not start a walk.
        let Ok(real) = folder.canonicalize() else { return };
        if self.within.is_some_and(|root| !real.starts_with(root)) {
            return self.found.problems.push(Problem::skipped(folder, LEADS_OUT));
        }
        let children = entries(folder);
        let is_skill =
            |path: &&PathBuf| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"));
        if let Some(file) = children.iter().find(is_skill) {
            return self.skill(file, real, product);
        }
        for child in children.iter().filter(|_| depth > 0) {
            if child.is_dir() {
                self.skills(child, product, if child.is_symlink() { depth.min(2) } else { depth } - 1);
            } else if depth == MAX_DEPTH
                && child.extension().is_some_and(|end| end == "md")
                && !is_readme(child)
            {
                self.found
                    .problems
                    .push(Problem::unsupported(child, "a skill must be a folder with a SKILL.md"));
            }
        }
    }

    fn skill(&mut self, file: &Path, real_folder: PathBuf, product: Option<Product>) {
        let Some(text) = read(file, self.within, &mut self.found.problems) else { return };
        match Skill::of_folder(&text, file, product, &mut self.found.problems) {
            Ok(mut skill) => {
                if let Some(earlier) =
                    self.names.insert(real_folder, skill.name.clone()).filter(|name| *name != skill.name)
                {
                    self.found.value.0.remove(&earlier);
                    skill.alias = Some(earlier);
                }
                self.add(skill);
            }
            Err(reason) => self.found.problems.push(Problem::skipped(file, reason)),
        }
    }

    fn add(&mut self, mut skill: Skill) {
        skill.project = self.project.map(Path::to_path_buf);
        let later = skill.file.clone().unwrap_or_default();
        let replaced = self.found.value.0.insert(skill.name.clone(), skill).and_then(|earlier| earlier.file);
        if let Some(file) = replaced.filter(|file| file.canonicalize().ok() != later.canonicalize().ok()) {
            let reason = format!("{} has the same name, and replaces it", later.display());
            self.found.problems.push(Problem::unsupported(&file, reason));
        }
    }
}
