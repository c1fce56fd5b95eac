//! What an agent starts out knowing: its instructions, its skills and its surroundings.

use jiff::{Timestamp, tz::TimeZone};
use nur_context::{Instruction, InstructionFiles, Places, Setting, system_prompt};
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
    pub surroundings: Vec<String>,
}

impl Briefing {
    pub fn gather(services: &Services, agent: &AgentState) -> Self {
        let resolved = services.settings.current();
        let settings = resolved.settings();
        let mut files = InstructionFiles::new(agent.places.clone());
        let mut instructions = masked(services, services.settings.accept(resolved.instructions(&mut files)));
        for (name, text) in [
            ("developer_instructions", &settings.developer_instructions),
            ("user_instructions", &settings.user_instructions),
        ] {
            instructions.extend(text.clone().map(|text| Instruction {
                source: name.into(),
                text,
                product: None,
            }));
        }
        if !settings.sandbox.writable.is_empty() {
            let text = format!("Besides the project, you may work in: {:?}", settings.sandbox.writable);
            instructions.push(Instruction { source: "sandbox.writable".into(), text, product: None });
        }
        let has_skills = !settings.poor_mode && agent.access.may_use("skill");
        let skills = has_skills.then(|| nur_toolbox::skills::active(&services.settings).catalog());
        let date = local_zone().to_datetime(Timestamp::now()).date().to_string();
        let surroundings = nur_toolbox::surroundings(&agent.places, &agent.confined);
        Self {
            surroundings,
            places: agent.places.clone(),
            files,
            instructions,
            skills: skills.unwrap_or_default(),
            date,
        }
    }

    pub fn setup(&self, tools: Listing) -> Setup {
        let Self { places, instructions, skills, date, surroundings, .. } = self;
        let system = system_prompt(Setting {
            places,
            date,
            surroundings,
            unlisted_tools: &tools.unlisted,
            skills,
            instructions,
        });
        Setup { system: system.into(), tools: tools.specs.into() }
    }
}

/// `TimeZone::system` first lists every zone on the disk, which would take a tenth of the start-up.
fn local_zone() -> TimeZone {
    let file = std::env::var_os("TZ").is_none().then(|| std::fs::read("/etc/localtime").ok()).flatten();
    file.and_then(|file| TimeZone::tzif("local", &file).ok()).unwrap_or_else(TimeZone::system)
}

/// The instructions of the directories that an agent has just reached.
pub fn deeper_instructions(services: &Services, agent: &AgentState) -> Vec<Instruction> {
    masked(services, agent.instructions.take(&services.settings))
}

fn masked(services: &Services, mut instructions: Vec<Instruction>) -> Vec<Instruction> {
    for instruction in &mut instructions {
        instruction.text.mask(&services.settings.current().key_masker());
    }
    instructions
}
