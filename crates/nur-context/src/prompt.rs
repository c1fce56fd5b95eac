use std::fmt::Write;

use crate::{Instruction, Places};

const CONDUCT: &str = include_str!("bundled/system.md");
const SYSTEM: &str = if cfg!(target_os = "macos") {
    "macos. Its own bash is 3.2, where an apostrophe in a here-document inside $(…) is a syntax error, so pass such text on standard input, as with git commit -F -"
} else {
    std::env::consts::OS
};

/// What the system prompt says beyond how to behave.
#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    pub places: &'a Places,
    pub date: &'a str,
    /// More facts about the machine and the project, a line each.
    pub surroundings: &'a [String],
    /// Tools that are left to `tool_search`, by name.
    pub unlisted_tools: &'a [String],
    /// From [`Skills::catalog`](crate::Skills::catalog).
    pub skills: &'a [String],
    pub instructions: &'a [Instruction],
}

/// What changes least comes first, so that sessions share as much of a provider's cache as they can.
pub fn system_prompt(setting: Setting<'_>) -> String {
    let mut prompt = CONDUCT.trim_end().to_owned();
    if !setting.unlisted_tools.is_empty() {
        let _ = write!(
            prompt,
            "\n\nMore tools (tool_search gives their parameters, tool_call runs them): {}.",
            setting.unlisted_tools.join(", ")
        );
    }
    if !setting.skills.is_empty() {
        let _ =
            write!(prompt, "\n\nSkills (load one when its task comes up):\n{}", setting.skills.join("\n"));
    }
    if !setting.instructions.is_empty() {
        prompt.push_str("\n\nFollow these instructions. Where they differ, the later and nearer one wins.");
    }
    for instruction in setting.instructions {
        let _ = write!(prompt, "\n\n{instruction}");
    }
    let Places { cwd, project, .. } = setting.places;
    let _ = write!(prompt, "\n\nWorking directory: {}", cwd.display());
    if let Some(root) = project.as_ref().filter(|root| *root != cwd) {
        let _ = write!(prompt, "\nProject root: {}", root.display());
    }
    let _ = write!(prompt, "\nSystem: {}\nDate: {}", SYSTEM, setting.date);
    for fact in setting.surroundings {
        let _ = write!(prompt, "\n{fact}");
    }
    // Last, where a small model heeds it. Such a model garbles the absolute paths that it copies.
    prompt.push_str("\nGive paths relative to the working directory, such as src/main.c");
    prompt
}
