//! The instructions, skills and subagents that the settings in force let through.

use std::path::Path;

use nur_context::{AgentDefinition, Found, Instruction, InstructionFiles, Places, Severity, find_agents};

use crate::{live::LiveSettings, resolved::Resolved};

impl Resolved {
    /// A deny rule keeps a file from the model even if it holds instructions.
    pub fn instructions(&self, files: &mut InstructionFiles) -> Found<Vec<Instruction>> {
        files.at_start(&|path| self.may_show(path))
    }

    /// Those that come into force when an agent reaches `path`.
    pub fn instructions_for(&self, files: &mut InstructionFiles, path: &Path) -> Found<Vec<Instruction>> {
        files.reach(path, &|path| self.may_show(path))
    }

    /// The bundled ones, the user's, and those of the project that are trusted.
    pub(crate) fn subagents(&self, places: &Places) -> Found<Vec<AgentDefinition>> {
        find_agents(places, |file| self.config.project_agents.iter().any(|trusted| trusted == file))
    }
}

impl LiveSettings {
    /// Tells the person, once, of each file that is left out or does less than it says.
    pub fn accept<T>(&self, found: Found<T>) -> T {
        for problem in found.problems.iter().filter(|problem| problem.severity != Severity::Unsupported) {
            self.hub().warn_once(problem);
        }
        found.value
    }

    /// The subagents that may be started.
    pub fn subagents(&self) -> Vec<AgentDefinition> {
        self.accept(self.current().subagents(self.places()))
    }
}
