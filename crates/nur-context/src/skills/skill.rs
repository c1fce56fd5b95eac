//! One skill or custom command.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
};

use super::arguments::Placeholders;
use crate::{
    Problem, Product,
    front_matter::{FrontMatter, slug},
};

/// A description that is taken from the text is cut to this.
const MAX_SUMMARY_CHARS: usize = 120;
const RESTRICTIONS: [&str; 2] = ["disallowed-tools", "hooks"];
const UNSUPPORTED: [&str; 6] = ["agent", "allowed-tools", "context", "effort", "model", "paths"];

/// Instructions for one kind of task, which the model loads when it needs them.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// How its arguments are shown beside the slash command.
    pub argument_hint: String,
    /// Only the person may start it.
    pub manual: bool,
    /// Only the model may start it.
    pub hidden: bool,
    /// `None` for a bundled skill.
    pub file: Option<PathBuf>,
    /// Where its scripts and references are. `None` for a bundled skill, and for a command, which is one file.
    pub folder: Option<PathBuf>,
    pub product: Option<Product>,
    /// A second name that finds it, if no skill has that one.
    pub(super) alias: Option<String>,
    /// What `${CLAUDE_PROJECT_DIR}` stands for.
    pub(super) project: Option<PathBuf>,
    placeholders: Placeholders,
    body: String,
}

impl Skill {
    pub(super) fn bundled(text: &str) -> Option<Self> {
        let skill = Self::of_folder(text, Path::new(""), None, &mut Vec::new()).ok()?;
        Some(Self { file: None, folder: None, ..skill })
    }

    /// From a `SKILL.md`. Claude Code names a skill after its folder, and needs no front matter.
    pub(super) fn of_folder(
        text: &str,
        file: &Path,
        product: Option<Product>,
        problems: &mut Vec<Problem>,
    ) -> Result<Self, String> {
        let folder = file.parent();
        let folders_name = slug(&folder.and_then(Path::file_name).unwrap_or_default().to_string_lossy());
        let is_claudes = product == Some(Product::Claude);
        let head = if is_claudes { FrontMatter::split_if_any(text) } else { FrontMatter::split(text)? };
        if !is_claudes {
            head.description()?;
        }
        let written = head.name(&folders_name)?;
        let name = if is_claudes { &folders_name } else { &written };
        let skill = Self::new(&head, name, file, product, problems)?;
        Ok(Self { folder: folder.map(Path::to_path_buf), alias: is_claudes.then_some(written), ..skill })
    }

    /// From a file in a folder of commands. `frontend/test.md` is `frontend:test`, and `test` for short.
    pub(super) fn of_command(
        text: &str,
        file: &Path,
        commands: &Path,
        product: Product,
        problems: &mut Vec<Problem>,
    ) -> Result<Self, String> {
        let head = FrontMatter::split_if_any(text);
        let path = file.strip_prefix(commands).unwrap_or(file).with_extension("");
        let name = slug(&path.to_string_lossy().replace('/', ":"));
        let skill = Self::new(&head, &name, file, Some(product), problems)?;
        // With nothing that says when to use it, the model could only guess.
        let manual = skill.manual || product == Product::Codex || head.description().is_err();
        Ok(Self { manual, alias: name.rsplit(':').next().map(String::from), ..skill })
    }

    fn new(
        head: &FrontMatter<'_>,
        name: &str,
        file: &Path,
        product: Option<Product>,
        problems: &mut Vec<Problem>,
    ) -> Result<Self, String> {
        let description =
            head.field("description")?.or_else(|| first_line(head.body)).ok_or("it is empty")?;
        let description = match head.field("when_to_use") {
            Ok(Some(when)) => format!("{description} {when}"),
            _ => description,
        };
        for key in head.present(&RESTRICTIONS) {
            problems
                .push(Problem::incomplete(file, format!("`{key}` is a restriction that nur does not apply")));
        }
        for key in head.present(&UNSUPPORTED) {
            problems.push(Problem::unsupported(file, format!("`{key}` is not supported")));
        }
        let hint = head.source("argument-hint").unwrap_or_default();
        Ok(Self {
            name: name.into(),
            description,
            argument_hint: hint
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .trim_matches(['"', '\''])
                .into(),
            manual: head.flag("disable-model-invocation") == Some(true),
            hidden: head.flag("user-invocable") == Some(false),
            file: Some(file.into()),
            folder: None,
            product,
            alias: None,
            project: None,
            placeholders: Placeholders::of(head, product),
            body: head.body.into(),
        })
    }

    /// The skill as the model is given it. `arguments` stand in for its placeholders, or follow it.
    pub fn instructions(&self, arguments: &str) -> String {
        let mut text = format!("<skill name={:?}>\n", self.name);
        let mut body = self.body.clone();
        if let Some(folder) = self.folder.as_deref().map(Path::to_string_lossy) {
            let _ = writeln!(text, "Relative paths in this skill start at {folder}\n");
            body = body.replace("${CLAUDE_SKILL_DIR}", &folder).replace("{baseDir}", &folder);
        }
        if let Some(project) = &self.project {
            body = body.replace("${CLAUDE_PROJECT_DIR}", &project.to_string_lossy());
        }
        // Claude Code runs these itself. Here the model does, so that they pass the gate like any command.
        if body.contains("!`") || body.contains("```!") {
            text.push_str(
                "First run each command that is marked with ! below, and read its output in its place.\n\n",
            );
        }
        let filled = self.placeholders.fill(&body, arguments);
        text.extend([&filled.text, "\n</skill>"]);
        if !filled.has_every_argument {
            let _ = write!(text, "\n\nArguments: {arguments}");
        }
        text
    }
}

fn first_line(body: &str) -> Option<String> {
    let line = body.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty())?;
    Some(line.chars().take(MAX_SUMMARY_CHARS).collect())
}
