//! `submit_plan`, by which the model asks to leave plan mode.

use nur_hub::Hub;
use nur_model::{
    Answer, Arguments, Choice, Intent, Names, OutputClass, Question, Tool, ToolContext, ToolError,
    ToolOutput, ToolSpec, async_trait,
};
use nur_protocol::Mode;
use nur_settings::LiveSettings;
use serde_json::{Value, json};

const PLAN: Names = &["plan", "content", "markdown", "text"];

pub(crate) struct SubmitPlan {
    pub settings: LiveSettings,
    pub hub: Hub,
}

#[async_trait]
impl Tool for SubmitPlan {
    fn spec(&self) -> ToolSpec {
        let parameters = json!({
            "type": "object",
            "properties": { "plan": { "type": "string", "description": "Markdown" } },
            "required": ["plan"],
        });
        ToolSpec::new(
            "submit_plan",
            "Only in plan mode: show the user your plan. Their approval ends the mode.",
            parameters,
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let plan = Arguments(arguments).text(PLAN)?;
        let title =
            plan.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty());
        let subject = title.ok_or_else(|| {
            ToolError::Invalid("The plan is empty. Write it out, and submit it again.".into())
        })?;
        Ok(Intent { subject: subject.into(), class: OutputClass::Instructions, ..Intent::default() })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let plan = Arguments(&arguments).text(PLAN)?;
        if self.settings.mode() != Mode::Plan {
            return Ok(ToolOutput::text("Plan mode is off, so the plan needs no approval. Carry it out."));
        }
        // In the transcript, where a long plan can be scrolled and stays after the question.
        self.hub.report(plan);
        if !self.hub.can_ask() {
            return Ok(ToolOutput::text(
                "Nobody is there to approve it, so plan mode stays on. Give the whole plan as your final answer.",
            ));
        }
        // Shift+Tab passes through auto on its way to plan, which is no reason to offer that first.
        let first = match self.settings.mode_before_plan() {
            Mode::Auto => match self.settings.current().settings().mode {
                nur_config::Mode::Auto => Mode::Auto,
                nur_config::Mode::AcceptEdits => Mode::AcceptEdits,
                _ => Mode::Manual,
            },
            before => before,
        };
        let mut modes = vec![first];
        modes.extend([Mode::Auto, Mode::Manual, Mode::AcceptEdits].into_iter().filter(|mode| *mode != first));
        let question = Question::Choose {
            title: "Approve this plan?".into(),
            body: String::new(),
            choices: modes
                .iter()
                .map(|&mode| Choice::new(format!("Yes, in {mode} mode"), mode.summary()))
                .collect(),
            other: Some("No, and say what to change".into()),
        };
        Ok(ToolOutput::text(match context.host.ask(question).await {
            Answer::Chosen(choice) if choice < modes.len() => {
                self.settings
                    .set_mode(modes[choice])
                    .map_err(|error| ToolError::Denied(error.to_string()))?;
                "The user approved the plan. Carry it out.".into()
            }
            Answer::Text(wish) if !wish.trim().is_empty() => {
                format!(
                    "The user did not approve the plan, and said: {wish}\nRevise it, and submit it again."
                )
            }
            _ => {
                "The user did not approve the plan, so plan mode stays on. Ask what they want changed.".into()
            }
        }))
    }
}
