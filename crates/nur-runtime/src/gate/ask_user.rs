//! `ask_user`, a question from the model with answers to pick from.

use nur_model::{
    Answer, Choice, Intent, Question, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
    parse_arguments,
};
use serde::Deserialize;
use serde_json::{Value, json};

const NO_ANSWER: &str =
    "The user did not answer, or is not there. Choose sensibly, go on, and say what you assumed.";

pub(crate) struct AskUser;

#[derive(Deserialize)]
struct Arguments {
    question: String,
    #[serde(default, alias = "options")]
    choices: Vec<Offered>,
}

/// Some models give a choice as an object, as other agents have taught them to.
#[derive(Deserialize)]
#[serde(untagged)]
enum Offered {
    Plain(String),
    Described {
        label: String,
        #[serde(default)]
        description: String,
    },
}

impl From<Offered> for Choice {
    fn from(offered: Offered) -> Self {
        match offered {
            Offered::Plain(label) => Self::new(label, ""),
            Offered::Described { label, description } => Self::new(label, description),
        }
    }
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
        Ok(Intent { subject: parse_arguments::<Arguments>(arguments)?.question, ..Intent::default() })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let Arguments { question: title, choices } = parse_arguments(&arguments)?;
        let (choices, body): (Vec<Choice>, _) =
            (choices.into_iter().map(Choice::from).collect(), String::new());
        let question = match choices.is_empty() {
            true => Question::Input { title, body, initial: String::new(), secret: false },
            false => Question::Choose {
                title,
                body,
                choices: choices.clone(),
                other: Some("Something else".into()),
            },
        };
        let answer = match context.host.ask(question).await {
            Answer::Chosen(index) => choices.get(index).map(|choice| choice.label.clone()),
            Answer::Text(text) => Some(text).filter(|text| !text.trim().is_empty()),
            _ => None,
        };
        Ok(ToolOutput::text(answer.map_or(NO_ANSWER.into(), |answer| format!("The user answered: {answer}"))))
    }
}
