use std::{
    collections::BTreeMap,
    fmt::Write,
    path::{Path, PathBuf},
};

use crate::{
    Places, Skipped,
    front_matter::{FrontMatter, slug},
    places::{entries, read},
};

const BUNDLED: [&str; 4] = [
    include_str!("bundled/commit.md"),
    include_str!("bundled/init.md"),
    include_str!("bundled/review.md"),
    include_str!("bundled/write-tests.md"),
];
/// Deep enough for `PACK/plugins/PLUGIN/skills/GROUP/SKILL`.
const MAX_DEPTH: usize = 6;
/// Past this, the catalog gives names alone.
const MAX_CATALOG_BYTES: usize = 24_000;

/// Instructions for one kind of task, which the model loads when it needs them.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// How its arguments are shown beside the slash command.
    pub argument_hint: String,
    /// Only the person may start it.
    pub manual: bool,
    /// `None` for a bundled skill.
    pub folder: Option<PathBuf>,
    body: String,
}

impl Skill {
    fn parse(text: &str, folder: Option<&Path>) -> Result<Self, String> {
        let head = FrontMatter::split(text)?;
        let (name, description) =
            head.identity(&folder.and_then(Path::file_name).unwrap_or_default().to_string_lossy())?;
        Ok(Self {
            name,
            description,
            argument_hint: head
                .source("argument-hint")
                .unwrap_or_default()
                .trim()
                .trim_matches(['"', '\''])
                .into(),
            manual: head
                .field("disable-model-invocation")?
                .is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
            folder: folder.map(Path::to_path_buf),
            body: head.body.into(),
        })
    }

    /// The skill as the model is given it. `arguments` stand in for `$ARGUMENTS`, or follow it.
    pub fn instructions(&self, arguments: &str) -> String {
        let mut text = format!("<skill name={:?}>\n", self.name);
        let mut body = self.body.clone();
        if let Some(folder) = self.folder.as_deref().map(Path::to_string_lossy) {
            let _ = writeln!(text, "Relative paths in this skill start at {folder}\n");
            body = body.replace("${CLAUDE_SKILL_DIR}", &folder).replace("{baseDir}", &folder);
        }
        let mut pieces = body.split("$ARGUMENTS");
        text.extend(pieces.next());
        for piece in pieces {
            let (value, rest) = nth_word(arguments, piece).unwrap_or((arguments, piece));
            text.extend([value, rest]);
        }
        text.push_str("\n</skill>");
        if !arguments.is_empty() && !body.contains("$ARGUMENTS") {
            let _ = write!(text, "\n\nArguments: {arguments}");
        }
        text
    }
}

/// If `text` starts with `[N]`: that word of the arguments, counted from 0, and the rest of `text`.
fn nth_word<'a>(arguments: &'a str, text: &'a str) -> Option<(&'a str, &'a str)> {
    let (index, rest) = text.strip_prefix('[')?.split_once(']')?;
    Some((arguments.split_whitespace().nth(index.parse().ok()?).unwrap_or_default(), rest))
}

/// Skills by name. A project's replaces the user's, and the user's a bundled one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skills(BTreeMap<String, Skill>);

impl Skills {
    pub fn find(places: &Places) -> (Self, Vec<Skipped>) {
        let mut found: Vec<_> = (BUNDLED.iter())
            .map(|text| Skill::parse(text, None).map_err(|reason| Skipped::new("bundled".as_ref(), reason)))
            .collect();
        let shared = places.user_home.iter().map(|home| home.join(".agents/skills"));
        for folder in shared.chain([places.data_home.join("skills")]) {
            search(&folder, None, MAX_DEPTH, &mut found);
        }
        for directory in places.down_to(&places.cwd) {
            for folder in [".agents/skills", ".nur/skills"] {
                search(&directory.join(folder), places.project.as_deref(), MAX_DEPTH, &mut found);
            }
        }
        Self::gather(found)
    }

    /// The skills in and below one folder, such as a pack.
    pub fn in_folder(folder: &Path) -> (Self, Vec<Skipped>) {
        let mut found = Vec::new();
        search(folder, None, MAX_DEPTH - 1, &mut found);
        Self::gather(found)
    }

    fn gather(found: Vec<Result<Skill, Skipped>>) -> (Self, Vec<Skipped>) {
        let mut skills = Self::default();
        let mut skipped = Vec::new();
        for result in found {
            match result {
                Ok(skill) => drop(skills.0.insert(skill.name.clone(), skill)),
                Err(problem) => skipped.push(problem),
            }
        }
        (skills, skipped)
    }

    pub fn get(&self, name: &str) -> Option<&Skill> {
        self.0.get(&slug(name))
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

fn search(folder: &Path, within: Option<&Path>, depth: usize, found: &mut Vec<Result<Skill, Skipped>>) {
    // A link that leaves the project, or leads back up into it, must not start a walk.
    let Ok(real) = folder.canonicalize() else { return };
    if within.is_some_and(|root| !real.starts_with(root)) {
        return found.push(Err(Skipped::new(folder, "it links to a place outside the project")));
    }
    let children = entries(folder);
    let is_skill =
        |path: &&PathBuf| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"));
    if let Some(file) = children.iter().find(is_skill) {
        let parse =
            |text: String| Skill::parse(&text, Some(folder)).map_err(|reason| Skipped::new(file, reason));
        found.extend(read(file, within).transpose().map(|text| text.and_then(parse)));
    } else if depth > 0 {
        for child in children.iter().filter(|child| child.is_dir()) {
            search(child, within, if child.is_symlink() { depth.min(2) } else { depth } - 1, found);
        }
    }
}
