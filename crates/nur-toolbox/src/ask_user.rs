//! `ask_user`, a question from the model with answers to pick from.

use nur_model::{
    Arguments, Choice, Intent, Names, Question, Tool, ToolContext, ToolError, ToolOutput, ToolSpec,
    async_trait,
};
use serde_json::{Value, json};

const NO_ANSWER: &str =
    "The user did not answer, or is not there. Choose sensibly, go on, and say what you assumed.";
const WAITING: &str = "The question is waiting for the user, who is away. Go on with what does not depend on it. If \
    nothing else is left, finish and say what waits. You will be told their answer.";

pub(crate) struct AskUser;

const QUESTION: Names = &["question"];
const CHOICES: Names = &["choices", "options"];

fn choices(arguments: Arguments<'_>) -> Result<Vec<Choice>, ToolError> {
    // Some models give a choice as an object, as other agents have taught them to.
    let choice = |offered: &Value| match offered.as_str() {
        Some(label) => Ok(Choice::new(label, "")),
        None => {
            let fields = Arguments(offered);
            Ok(Choice::new(
                fields.required(&["label"])?,
                fields.optional(&["description"])?.unwrap_or_default(),
            ))
        }
    };
    let Some(offered) = arguments.structure(CHOICES)? else { return Ok(Vec::new()) };
    offered
        .as_array()
        .ok_or_else(|| ToolError::wrong(CHOICES, "an array of strings"))?
        .iter()
        .map(choice)
        .collect()
}

#[async_trait]
impl Tool for AskUser {
    fn spec(&self) -> ToolSpec {
        let parameters = json!({
            "type": "object",
            "properties": {
                "question": { "type": "string" },
                "choices": { "type": "array", "items": { "type": "string" } },
            },
            "required": ["question"],
        });
        ToolSpec::new(
            "ask_user",
            "Ask the user to settle what the project cannot tell you. Put the best choice first.",
            parameters,
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        Ok(Intent { subject: Arguments(arguments).required(QUESTION)?.into(), ..Intent::default() })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let title = Arguments(&arguments).required(QUESTION)?.into();
        let choices = choices(Arguments(&arguments))?;
        let question = if choices.is_empty() {
            Question::Input { title, body: String::new(), initial: String::new(), secret: false }
        } else {
            Question::Choose { title, body: String::new(), choices, other: Some("Something else".into()) }
        };
        let Some(answer) = context.host.ask_or_park(question.clone()).await else {
            return Ok(ToolOutput::text(WAITING));
        };
        let answer = question.answer_text(&answer);
        Ok(ToolOutput::text(answer.map_or(NO_ANSWER.into(), |answer| format!("The user answered: {answer}"))))
    }
}
