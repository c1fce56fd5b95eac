//! What an agent starts out knowing: its instructions, its skills and its surroundings.

use nur_context::{Instruction, InstructionFiles, Places, Setting, Skipped, system_prompt};
use nur_gate::masking::Mask;
use nur_session::Setup;
use nur_toolbox::Listing;

use crate::{agent_state::AgentState, services::Services};

pub struct Briefing {
    pub places: Places,
    pub files: InstructionFiles,
    pub instructions: Vec<Instruction>,
    pub skills: Vec<String>,
    pub date: String,
}

impl Briefing {
    pub fn gather(services: &Services, agent: &AgentState) -> Self {
        let resolved = services.settings.current();
        let settings = resolved.settings();
        let mut files = InstructionFiles::new(agent.places.clone());
        let mut instructions = readable(services, files.at_start());
        for (name, text) in [
            ("developer_instructions", &settings.developer_instructions),
            ("user_instructions", &settings.user_instructions),
        ] {
            instructions.extend(text.clone().map(|text| Instruction { source: name.into(), text }));
        }
        if !settings.sandbox.writable.is_empty() {
            let text = format!("Besides the project, you may work in: {:?}", settings.sandbox.writable);
            instructions.push(Instruction { source: "sandbox.writable".into(), text });
        }
        let has_skills = !settings.poor_mode && agent.access.may_use("skill");
        let skills =
            has_skills.then(|| nur_toolbox::skills::active(&services.settings, &services.hub).catalog());
        let date = jiff::ZonedDateTime::now().date().to_string();
        Self { places: agent.places.clone(), files, instructions, skills: skills.unwrap_or_default(), date }
    }

    pub fn setup(&self, tools: Listing) -> Setup {
        let Self { places, instructions, skills, date, .. } = self;
        let system =
            system_prompt(Setting { places, date, unlisted_tools: &tools.unlisted, skills, instructions });
        Setup { system: system.into(), tools: tools.specs.into() }
    }
}

/// The instructions of the directories that an agent has just reached.
pub fn deeper_instructions(services: &Services, agent: &AgentState) -> Vec<Instruction> {
    readable(services, agent.instructions.take())
}

/// A deny rule keeps a file from the model even if it holds instructions. Those in the data home are
/// exempt, or a project's rule could silence the user.
fn readable(services: &Services, found: Vec<Result<Instruction, Skipped>>) -> Vec<Instruction> {
    let resolved = services.settings.current();
    let data_home = &services.settings.places().data_home;
    let mut readable = Vec::new();
    for file in found {
        match file {
            Ok(mut file) if file.source.parent() == Some(data_home) || resolved.may_show(&file.source) => {
                file.text.mask(&resolved.key_masker());
                readable.push(file);
            }
            Ok(_) => {}
            Err(skipped) => services.hub.warn_once(skipped),
        }
    }
    readable
}
