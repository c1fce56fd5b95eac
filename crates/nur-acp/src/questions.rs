//! A session's questions, put to the person through the editor.

use agent_client_protocol::v1::schema::{self as acp, PermissionOptionKind as Kind, ToolCallUpdateFields};
use nur_model::{Answer, Choice, Question, markdown::block};
use serde_json::json;

use crate::{Link, updates::diffs};

/// A button's label and kind, and the answer that it gives.
type Button = (String, Kind, Answer);

#[derive(Clone)]
pub(crate) struct Asker {
    pub link: Link,
    pub session: acp::SessionId,
    /// Whether the editor can ask for a line of text.
    pub has_forms: bool,
}

impl Asker {
    pub(crate) async fn ask(&self, id: u64, question: Question) -> Answer {
        let answer = match question {
            Question::Approval { call_id, subject, reason, diffs: files, rules, .. } => {
                let mut content = diffs(&files);
                content.push(
                    if files.is_empty() { format!("{}{reason}", block("", &subject)) } else { reason }.into(),
                );
                let call = acp::ToolCallUpdate::new(call_id, ToolCallUpdateFields::new().content(content));
                self.press(call, approval_buttons(rules)).await
            }
            Question::Choose { title, body, choices, .. } => {
                let button = |(index, choice)| (label(choice), Kind::AllowOnce, Answer::Chosen(index));
                self.dialog(id, title, body, choices.iter().enumerate().map(button).collect()).await
            }
            Question::Check { title, body, choices } => {
                let list = choices.iter().map(|choice| {
                    format!("\n- [{}] {}", if choice.selected { 'x' } else { ' ' }, label(choice))
                });
                let ticked =
                    choices.iter().enumerate().filter(|(_, choice)| choice.selected).map(|(index, _)| index);
                let button = ("Go on as shown".into(), Kind::AllowOnce, Answer::Checked(ticked.collect()));
                self.dialog(id, title, body + &list.collect::<String>(), vec![button]).await
            }
            // The protocol forbids asking for a secret in a form.
            Question::Input { title, body, initial, secret: false } if self.has_forms => {
                self.form(&title, &body, &initial).await
            }
            Question::Input { .. } => None,
        };
        answer.unwrap_or(Answer::Dismissed)
    }

    /// A question about no call gets a card of its own, which is closed afterwards.
    async fn dialog(&self, id: u64, title: String, body: String, mut buttons: Vec<Button>) -> Option<Answer> {
        let card = acp::ToolCall::new(format!("question_{id}"), title).content(vec![body.into()]);
        let closed = ToolCallUpdateFields::new().status(acp::ToolCallStatus::Completed);
        let closed = acp::ToolCallUpdate::new(card.tool_call_id.clone(), closed);
        let show = |update| {
            self.link.send_notification(acp::SessionNotification::new(self.session.clone(), update)).ok()
        };
        show(acp::SessionUpdate::ToolCall(card.clone()))?;
        buttons.push(("Cancel".into(), Kind::RejectOnce, Answer::Dismissed));
        let answer = self.press(card.into(), buttons).await;
        show(acp::SessionUpdate::ToolCallUpdate(closed))?;
        answer
    }

    async fn press(&self, call: acp::ToolCallUpdate, buttons: Vec<Button>) -> Option<Answer> {
        let option = |(index, (label, kind, _)): (usize, &Button)| {
            acp::PermissionOption::new(index.to_string(), label, *kind)
        };
        let request = acp::RequestPermissionRequest::new(
            self.session.clone(),
            call,
            buttons.iter().enumerate().map(option).collect(),
        );
        let acp::RequestPermissionOutcome::Selected(pressed) =
            self.link.send_request(request).block_task().await.ok()?.outcome
        else {
            return None;
        };
        buttons.into_iter().nth(pressed.option_id.to_string().parse().ok()?).map(|(_, _, answer)| answer)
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
        let response = serde_json::to_value(self.link.send_request(request).block_task().await.ok()?).ok()?;
        response["content"]["answer"].as_str().map(|text| Answer::Text(text.into()))
    }
}

fn approval_buttons(rules: Vec<String>) -> Vec<Button> {
    let mut buttons = vec![("Allow once".into(), Kind::AllowOnce, Answer::Once)];
    if !rules.is_empty() {
        let named = rules.join(", ");
        buttons.push((format!("Allow {named} for this session"), Kind::AllowAlways, Answer::Session));
        buttons.push((format!("Always allow {named}"), Kind::AllowAlways, Answer::Always(rules)));
    }
    buttons.push(("Reject".into(), Kind::RejectOnce, Answer::No(String::new())));
    buttons
}

fn label(Choice { label, detail, .. }: &Choice) -> String {
    if detail.is_empty() { label.clone() } else { format!("{label} ({detail})") }
}
