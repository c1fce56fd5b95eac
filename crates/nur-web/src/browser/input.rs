//! Clicking and typing, with the events that a person would cause.

use nur_model::ToolError;
use serde_json::{Value, json};

use super::{cdp::Cdp, events::text, snapshot::References};
use crate::Result;

/// Readies a field for new text. Returns "ready", "done" if it took the text already, or an error.
const PREPARE: &str = r#"function (text) {
    if (this.disabled || this.readOnly) return "The field is disabled or read-only.";
    this.focus();
    if (this.tagName === "SELECT") {
        const option = [...this.options].find((each) => [each.label, each.value].includes(text));
        if (!option) return "The list has no such option.";
        option.selected = true;
    } else if (this.matches("[type=date], [type=time], [type=datetime-local], [type=month], [type=range], [type=color]")) {
        Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(this, text);
        if (this.value !== text) return "The field does not take that format.";
    } else {
        if (!this.matches(":read-write") || !this.matches(":focus")) return "The element takes no text.";
        if (this.select) this.select(); else getSelection().selectAllChildren(this);
        return "ready";
    }
    for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
    return "done";
}"#;

/// Whether a click at a point would reach this element, or a label of it.
const IS_AT: &str = r#"function (x, y) {
    const top = this.getRootNode().elementFromPoint(x, y);
    return this.contains(top) || top?.closest("label")?.control === this;
}"#;

pub(super) struct Element<'a> {
    page: &'a Cdp,
    object: Value,
}

impl<'a> Element<'a> {
    /// `name` is a reference such as `e3`, or a CSS selector.
    pub(super) async fn find(page: &'a Cdp, name: &str, references: &References) -> Result<Self> {
        let name = name.trim();
        let mut found = match name.trim_start_matches("ref=").trim_start_matches('e').parse() {
            Ok(reference) => match references.node(reference) {
                Some(node) => {
                    page.call("DOM.resolveNode", json!({ "backendNodeId": node })).await?["object"].take()
                }
                None => Value::Null,
            },
            Err(_) => {
                let expression = format!("document.querySelector({})", json!(name));
                page.call("Runtime.evaluate", json!({ "expression": expression })).await?["result"].take()
            }
        };
        let missing = || {
            ToolError::NotFound(format!(
                "The page has no element {name}. Take a snapshot, and use a ref from it."
            ))
        };
        (found["subtype"] == "node")
            .then(|| Self { page, object: found["objectId"].take() })
            .ok_or_else(missing)
    }

    pub(super) async fn click(&self) -> Result<()> {
        let element = json!({ "objectId": self.object });
        self.page.call("DOM.scrollIntoViewIfNeeded", element.clone()).await?;
        let quads = self.page.call("DOM.getContentQuads", element).await?;
        let middle = |axis: usize| {
            Some((quads["quads"][0][axis].as_f64()? + quads["quads"][0][axis + 4].as_f64()?) / 2.0)
        };
        let x = middle(0);
        let y = middle(1);
        if x.is_none() || self.run(IS_AT, json!([{ "value": x }, { "value": y }])).await? != true {
            return Err(ToolError::Failed(
                "The element is hidden, or another covers it. Take a screenshot to see.".into(),
            ));
        }
        for (kind, button) in [("mouseMoved", "none"), ("mousePressed", "left"), ("mouseReleased", "left")] {
            let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1 });
            self.page.call("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    pub(super) async fn fill(&self, new: &str, submit: bool) -> Result<()> {
        match text(&self.run(PREPARE, json!([{ "value": new }])).await?) {
            "ready" => drop(self.page.call("Input.insertText", json!({ "text": new })).await?),
            "done" => {}
            error => {
                return Err(ToolError::Failed(format!(
                    "Nothing was typed. {error} Take a snapshot to see what it is."
                )));
            }
        }
        for (kind, typed) in [("keyDown", "\r"), ("keyUp", "")].into_iter().filter(|_| submit) {
            let event = json!({ "type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": typed });
            self.page.call("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }

    async fn run(&self, function: &str, arguments: Value) -> Result<Value> {
        let call =
            json!({ "objectId": self.object, "functionDeclaration": function, "arguments": arguments });
        Ok(self.page.call("Runtime.callFunctionOn", call).await?["result"]["value"].take())
    }
}
