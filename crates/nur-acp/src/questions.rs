//! A session's questions, put to the person through the editor.

use agent_client_protocol::v1::schema::{self as acp, PermissionOptionKind as Kind, ToolCallUpdateFields};
use nur_model::{Answer, Choice, Question, Widening, markdown::block};
use serde_json::json;

use crate::{client::Client, updates::diffs};

struct Button {
    label: String,
    kind: Kind,
    answer: Answer,
}

impl Button {
    fn new(label: impl Into<String>, kind: Kind, answer: Answer) -> Self {
        Self { label: label.into(), kind, answer }
    }

    fn cancel() -> Self {
        Self::new("Cancel", Kind::RejectOnce, Answer::Dismissed)
    }
}

#[derive(Clone)]
pub(crate) struct Asker {
    pub client: Client,
    pub session: acp::SessionId,
    /// Whether the editor can ask for a line of text.
    pub has_forms: bool,
}

impl Asker {
    /// It is asked on the card of the call that `card` names, or else on one of its own.
    pub(crate) async fn ask(&self, id: u64, question: Question, card: Option<&str>) -> Answer {
        let title = question.headline();
        let answer = match question {
            Question::Approval { subject, reason, diffs: files, rules, widening, .. } => {
                let mut content = diffs(&files);
                content.push(
                    if files.is_empty() { format!("{}{reason}", block("", &subject)) } else { reason }.into(),
                );
                let buttons = approval_buttons(rules, widening);
                match card {
                    Some(call_id) => {
                        let fields =
                            ToolCallUpdateFields::new().status(acp::ToolCallStatus::Pending).content(content);
                        self.press(acp::ToolCallUpdate::new(call_id.to_owned(), fields), buttons).await
                    }
                    None => self.dialog(id, title, content, buttons).await,
                }
            }
            Question::Choose { body, choices, .. } => {
                let button =
                    |(index, choice)| Button::new(label(choice), Kind::AllowOnce, Answer::Chosen(index));
                let buttons = choices.iter().enumerate().map(button).chain([Button::cancel()]).collect();
                self.dialog(id, title, vec![body.into()], buttons).await
            }
            Question::Check { body, choices, .. } => {
                let list = choices.iter().map(|choice| {
                    format!("\n- [{}] {}", if choice.selected { 'x' } else { ' ' }, label(choice))
                });
                let ticked = (0..choices.len()).filter(|&index| choices[index].selected);
                let button =
                    Button::new("Go on as shown", Kind::AllowOnce, Answer::Checked(ticked.collect()));
                let body = body + &list.collect::<String>();
                self.dialog(id, title, vec![body.into()], vec![button, Button::cancel()]).await
            }
            // The protocol forbids asking for a secret in a form.
            Question::Input { body, initial, secret: false, .. } if self.has_forms => {
                self.form(&title, &body, &initial).await
            }
            Question::Input { .. } => None,
        };
        answer.unwrap_or(Answer::Dismissed)
    }

    /// A question about no call gets a card of its own, which is closed afterwards.
    async fn dialog(
        &self,
        id: u64,
        title: String,
        content: Vec<acp::ToolCallContent>,
        buttons: Vec<Button>,
    ) -> Option<Answer> {
        let card = acp::ToolCall::new(format!("question_{id}"), title).content(content);
        let closed = ToolCallUpdateFields::new().status(acp::ToolCallStatus::Completed);
        let closed = acp::ToolCallUpdate::new(card.tool_call_id.clone(), closed);
        let show = |update| {
            self.client.send_notification(acp::SessionNotification::new(self.session.clone(), update)).ok()
        };
        show(acp::SessionUpdate::ToolCall(card.clone()))?;
        let answer = self.press(card.into(), buttons).await;
        show(acp::SessionUpdate::ToolCallUpdate(closed))?;
        answer
    }

    async fn press(&self, call: acp::ToolCallUpdate, buttons: Vec<Button>) -> Option<Answer> {
        let options = buttons
            .iter()
            .enumerate()
            .map(|(index, button)| acp::PermissionOption::new(index.to_string(), &button.label, button.kind));
        let request = acp::RequestPermissionRequest::new(self.session.clone(), call, options.collect());
        let acp::RequestPermissionOutcome::Selected(pressed) =
            self.client.send_request(request).block_task().await.ok()?.outcome
        else {
            return None;
        };
        buttons.into_iter().nth(pressed.option_id.to_string().parse().ok()?).map(|button| button.answer)
    }

    async fn form(&self, title: &str, body: &str, initial: &str) -> Option<Answer> {
        let field = json!({"type": "string", "title": title, "default": initial});
        let request = json!({
            "sessionId": self.session,
            "mode": "form",
            "message": format!("{title}\n\n{body}").trim(),
            "requestedSchema": {"type": "object", "properties": {"answer": field}, "required": ["answer"]},
        });
        let request: acp::CreateElicitationRequest = serde_json::from_value(request).ok()?;
        let response =
            serde_json::to_value(self.client.send_request(request).block_task().await.ok()?).ok()?;
        response["content"]["answer"].as_str().map(|text| Answer::Text(text.into()))
    }
}

fn approval_buttons(rules: Vec<String>, widening: Option<Widening>) -> Vec<Button> {
    let mut buttons = vec![Button::new("Allow once", Kind::AllowOnce, Answer::Once)];
    if !rules.is_empty() {
        let named = rules.join(", ");
        buttons.push(Button::new(
            format!("Allow {named} for this session"),
            Kind::AllowAlways,
            Answer::Session,
        ));
        buttons.push(Button::new(format!("Always allow {named}"), Kind::AllowAlways, Answer::Always(rules)));
    }
    let label = widening.map(|widening| match widening {
        Widening::AcceptEdits => "Accept edits in the project for this session".into(),
        Widening::AddDirectory(path) => format!("Add {} to this session", path.display()),
    });
    buttons.extend(label.map(|label| Button::new(label, Kind::AllowAlways, Answer::Widen)));
    buttons.push(Button::new("Reject", Kind::RejectOnce, Answer::No(String::new())));
    buttons
}

fn label(Choice { label, detail, .. }: &Choice) -> String {
    if detail.is_empty() { label.clone() } else { format!("{label} ({detail})") }
}
