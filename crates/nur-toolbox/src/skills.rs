//! The skills of a session, and the tool that loads one.

use nur_context::Skills;

use nur_model::{
    Arguments, Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use nur_settings::LiveSettings;
use serde_json::{Value, json};

/// The active skills, as they are on disk now.
pub fn active(settings: &LiveSettings) -> Skills {
    let mut skills = settings.accept(Skills::find(settings.places()));
    let resolved = settings.current();
    skills.retain(|skill| !resolved.settings().skills.inactive.contains(&skill.name));
    skills
}

pub(crate) struct SkillTool(pub LiveSettings);

#[async_trait]
impl Tool for SkillTool {
    fn spec(&self) -> ToolSpec {
        let parameters =
            json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
        ToolSpec::new("skill", "Load a skill's instructions.", parameters)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let name = Arguments(arguments).required(&["name"])?.trim_start_matches('/');
        // A rule names a skill by its own name, however the model spells it.
        let subject = active(&self.0).get(name).map_or(name, |skill| &skill.name).into();
        Ok(Intent { subject, effects: Vec::new(), class: OutputClass::Instructions, parallel: true })
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        let name = Arguments(&arguments).required(&["name"])?;
        let arguments = Arguments(&arguments).optional(&["arguments"])?.unwrap_or_default();
        let skills = active(&self.0);
        match skills.get(name.trim_start_matches('/')).filter(|skill| !skill.manual) {
            Some(skill) => Ok(ToolOutput::text(skill.instructions(arguments))),
            None => Err(ToolError::NotFound(format!(
                "No skill is called `{name}`. Choose from:\n{}",
                skills.catalog().join("\n")
            ))),
        }
    }
}
