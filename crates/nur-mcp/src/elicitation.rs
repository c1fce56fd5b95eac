//! A server's request for input, as questions to the person.

use nur_model::{
    Answer, Choice, Host, Question,
    markdown::{block, code},
};
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::{Map, Value};

const ANSWER: &str = "Answer";
const DEFAULTS: &str = "Use the defaults";
const ACCEPT: &str = "Accept";
const DECLINE: &str = "Decline";

pub(crate) async fn ask(host: &dyn Host, server: &str, request: ElicitRequestParams) -> ElicitResult {
    let title = format!("The MCP server {server} asks");
    let result = match request {
        ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } => {
            let schema = serde_json::to_value(requested_schema).unwrap_or_default();
            fill_in(host, title, &message, &Field::all(&schema)).await
        }
        ElicitRequestParams::UrlElicitationParams { message, url, .. } => {
            let body = format!("{}\n\nTo accept, open {} yourself.", block("", &message), code(url));
            let choice = choose(host, title, body, &[ACCEPT, DECLINE]).await;
            let action =
                |it| if it == ACCEPT { ElicitationAction::Accept } else { ElicitationAction::Decline };
            choice.map(action).map(ElicitResult::new)
        }
        _ => None,
    };
    result.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel))
}

/// `None`, here and below, if the person dismisses a question.
async fn fill_in(
    host: &dyn Host,
    title: String,
    message: &str,
    fields: &[Field<'_>],
) -> Option<ElicitResult> {
    let mut values: Map<_, _> =
        fields.iter().filter_map(|field| Some((field.name.into(), field.default()?.clone()))).collect();
    let suffice = fields.iter().all(|field| !field.required || field.default().is_some());
    let choices: &[_] = match fields {
        [] => &[ACCEPT, DECLINE],
        _ if suffice && !values.is_empty() => &[ANSWER, DEFAULTS, DECLINE],
        _ => &[ANSWER, DECLINE],
    };
    let defaults: String = values.iter().map(|(name, value)| format!("\n{name} = {value}")).collect();
    match choose(host, title, block("", &format!("{message}{defaults}")), choices).await? {
        DECLINE => return Some(ElicitResult::new(ElicitationAction::Decline)),
        ANSWER => {
            for field in fields {
                values.insert(field.name.into(), field.ask(host).await?);
            }
            values.retain(|_, value| !value.is_null());
        }
        _ => {}
    }
    Some(ElicitResult::new(ElicitationAction::Accept).with_content(values.into()))
}

async fn choose<'a>(host: &dyn Host, title: String, body: String, labels: &[&'a str]) -> Option<&'a str> {
    let choices = labels.iter().map(|label| Choice::new(*label, "")).collect();
    match host.ask(Question::Choose { title, body, choices, other: None }).await {
        Answer::Chosen(at) => labels.get(at).copied(),
        _ => None,
    }
}

struct Field<'a> {
    name: &'a str,
    schema: &'a Value,
    required: bool,
}

impl<'a> Field<'a> {
    fn all(form: &'a Value) -> Vec<Self> {
        let required = |name: &str| list(&form["required"]).iter().any(|required| required == name);
        let properties = form["properties"].as_object().into_iter().flatten();
        properties.map(|(name, schema)| Self { name, schema, required: required(name) }).collect()
    }

    fn default(&self) -> Option<&'a Value> {
        self.schema.get("default")
    }

    /// Asks until the answer fits. Null leaves the field out.
    async fn ask(&self, host: &dyn Host) -> Option<Value> {
        let mut options = options(self.schema.get("items").unwrap_or(self.schema));
        if !options.is_empty() && !self.required && self.schema["type"] != "array" {
            options.push(("Leave it out".into(), Value::Null));
        }
        let mut complaint = String::new();
        loop {
            let value = |at: usize| options.get(at).map(|(_, value)| value.clone());
            let answer = match host.ask(self.question(&options, &complaint)).await {
                Answer::Chosen(at) => return value(at),
                Answer::Checked(ticked) => Ok(ticked.into_iter().filter_map(value).collect()),
                Answer::Text(text) => self.parse(text.trim()),
                _ => return None,
            };
            match answer.and_then(|answer| self.within_limits(answer)) {
                Ok(answer) => return Some(answer),
                Err(problem) => complaint = problem,
            }
        }
    }

    fn question(&self, options: &[(String, Value)], complaint: &str) -> Question {
        let title = self.schema["title"].as_str().unwrap_or(self.name).to_owned();
        let about = self.schema["description"].as_str().map(|about| block("", about)).unwrap_or_default();
        let body = format!("{about}\n\n{complaint}").trim().to_owned();
        let default = &self.schema["default"];
        let choice = |(label, value): &(String, Value)| Choice {
            selected: value == default || list(default).contains(value),
            ..Choice::new(label, "")
        };
        let choices = options.iter().map(choice).collect();
        match options {
            [] => Question::Input { title, body, initial: plain(default), secret: false },
            _ if self.schema["type"] == "array" => Question::Check { title, body, choices },
            _ => Question::Choose { title, body, choices, other: None },
        }
    }

    fn parse(&self, text: &str) -> Result<Value, String> {
        let number = |fits: fn(&Value) -> bool| text.parse().ok().filter(fits);
        match self.schema["type"].as_str() {
            _ if text.is_empty() && self.required => Err("This one needs an answer.".into()),
            _ if text.is_empty() => Ok(Value::Null),
            Some("integer") => number(Value::is_i64).ok_or_else(|| "Give a whole number.".into()),
            Some("number") => number(Value::is_number).ok_or_else(|| "Give a number.".into()),
            _ => Ok(text.into()),
        }
    }

    fn within_limits(&self, value: Value) -> Result<Value, String> {
        let (size, [least, most], unit) = match &value {
            Value::String(text) => (text.chars().count() as f64, ["minLength", "maxLength"], " characters"),
            Value::Array(items) => (items.len() as f64, ["minItems", "maxItems"], " choices"),
            Value::Number(number) => (number.as_f64().unwrap_or_default(), ["minimum", "maximum"], ""),
            _ => return Ok(value),
        };
        match (self.schema[least].as_f64(), self.schema[most].as_f64()) {
            (Some(least), _) if size < least => Err(format!("Give at least {least}{unit}.")),
            (_, Some(most)) if size > most => Err(format!("Give at most {most}{unit}.")),
            _ => Ok(value),
        }
    }
}

/// The label and value of each choice, in any of the protocol's spellings.
fn options(schema: &Value) -> Vec<(String, Value)> {
    if schema["type"] == "boolean" {
        return vec![("Yes".into(), true.into()), ("No".into(), false.into())];
    }
    let named = (list(&schema["enum"]).iter().enumerate())
        .map(|(at, value)| (schema["enumNames"].get(at).unwrap_or(value), value));
    let titled = (list(&schema["oneOf"]).iter().chain(list(&schema["anyOf"])))
        .map(|option| (option.get("title").unwrap_or(&option["const"]), &option["const"]));
    named.chain(titled).map(|(label, value)| (plain(label), value.clone())).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use serde_json::json;

    use super::*;

    struct Person(Mutex<Vec<Answer>>);

    #[nur_model::async_trait]
    impl Host for Person {
        fn may_search(&self, _: &std::path::Path) -> bool {
            false
        }

        async fn permit(&self, _: nur_model::Effect) -> Result<(), nur_model::ToolError> {
            Err(nur_model::ToolError::Denied("A form has no effects.".into()))
        }

        async fn ask(&self, _: Question) -> Answer {
            self.0.lock().remove(0)
        }
    }

    #[tokio::test]
    async fn a_form_is_asked_field_by_field_until_each_answer_fits() {
        let form = json!({"required": ["age"], "properties": {
            "age": {"type": "integer", "maximum": 150},
            "note": {"type": "string", "default": "none"},
            "agreed": {"type": "boolean"},
            "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
            "tags": {"type": "array", "minItems": 1, "items": {"enum": ["a", "b"]}},
        }});
        let typed = ["", "1.5", "200", " 42 ", ""].map(|text| Answer::Text(text.into()));
        let picked =
            [Answer::Chosen(1), Answer::Chosen(0), Answer::Checked(vec![]), Answer::Checked(vec![1])];
        let person = Person(Mutex::new([&[Answer::Chosen(0)][..], &typed, &picked].concat()));
        let result = fill_in(&person, String::new(), "", &Field::all(&form)).await.unwrap();
        assert_eq!(result.content, Some(json!({"age": 42, "agreed": false, "size": "s", "tags": ["b"]})));
    }
}
