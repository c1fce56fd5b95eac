//! The tool's arguments, and what each action does to the world.

use nur_model::{Arguments, Effect, Intent, OutputClass, ToolError, ToolSpec};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Result,
    network::{contact, is_http, parse_url},
};

const ACTIONS: [&str; 7] = ["open", "snapshot", "click", "type", "screenshot", "console", "close"];

pub(super) enum Action {
    Page(Step),
    Close,
}

pub(super) enum Step {
    Open(Url),
    Snapshot,
    Click(String),
    Type { element: String, text: String, submit: bool },
    Screenshot,
    Console,
}

pub(super) fn spec() -> ToolSpec {
    let parameters = json!({
        "type": "object",
        "properties": {
            "action": { "type": "string", "enum": ACTIONS },
            "url": { "type": "string", "description": "For open: http, https or file" },
            "ref": { "type": "string", "description": "For click and type: a ref from the snapshot, such as e3, or a CSS selector" },
            "text": { "type": "string", "description": "For type: replaces the field's text, or names an option" },
            "submit": { "type": "boolean", "description": "For type: then press Enter" },
        },
        "required": ["action"],
    });
    let description = "Use a web page or dev server in Chromium: open it, click, fill in forms, take a screenshot, \
        read the console. open, click and type return a snapshot of the page.";
    ToolSpec::new("browser", description, parameters)
}

impl Action {
    pub(super) fn parse(arguments: &Value) -> Result<Self> {
        let arguments = Arguments(arguments);
        let action = arguments.required(&["action"])?;
        let url = arguments.optional(&["url"])?.map(String::from);
        let element = arguments.optional(&["ref", "selector"])?.map(String::from);
        let text = arguments.text(&["text"]).ok().map(String::from);
        let need = |value: Option<String>, name| {
            value.ok_or_else(|| {
                ToolError::Invalid(format!("The action {action} needs `{name}`. Call it again with that."))
            })
        };
        Ok(Self::Page(match action.trim().to_lowercase().as_str() {
            "open" | "navigate" => Step::Open(parse_url(&need(url, "url")?)?),
            "snapshot" => Step::Snapshot,
            "click" => Step::Click(need(element, "ref")?),
            "type" => Step::Type {
                element: need(element, "ref")?,
                text: need(text, "text")?,
                submit: arguments.flag(&["submit"])?,
            },
            "screenshot" => Step::Screenshot,
            "console" => Step::Console,
            "close" => return Ok(Self::Close),
            _ => {
                return Err(ToolError::Invalid(format!(
                    "There is no action {action:?}. Use one of {}.",
                    ACTIONS.join(", ")
                )));
            }
        }))
    }

    pub(super) fn intent(&self) -> Result<Intent> {
        let (action, subject) = match self {
            Self::Page(Step::Open(url)) => ("open", Some(url.to_string())),
            Self::Page(Step::Click(element)) => ("click", Some(format!("click {element}"))),
            Self::Page(Step::Type { element, text, .. }) => {
                ("type", Some(format!("type {element} {text:?}")))
            }
            Self::Page(Step::Snapshot) => ("snapshot", None),
            Self::Page(Step::Screenshot) => ("screenshot", None),
            Self::Page(Step::Console) => ("console", None),
            Self::Close => ("close", None),
        };
        let read_only = !matches!(self, Self::Page(Step::Click(_) | Step::Type { .. }));
        let mut effects = vec![Effect::External { action: action.into(), read_only }];
        if let Self::Page(Step::Open(url)) = self {
            effects.push(load(url)?);
        }
        Ok(Intent {
            subject: subject.unwrap_or(action.into()),
            effects,
            class: OutputClass::Web,
            parallel: false,
        })
    }
}

impl Step {
    pub(super) fn opens(&self) -> bool {
        matches!(self, Self::Open(_))
    }
}

/// The effect of loading a URL. Other schemes, such as `view-source:`, would get past the rules.
pub(super) fn load(url: &Url) -> Result<Effect> {
    match url.to_file_path() {
        _ if is_http(url) => Ok(contact(url)),
        Ok(path) if url.scheme() == "file" => Ok(Effect::Read(path)),
        _ => Err(ToolError::Invalid(
            "The browser opens only http, https and local file URLs. Give one of those.".into(),
        )),
    }
}
