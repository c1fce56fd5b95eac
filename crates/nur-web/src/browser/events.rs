//! Answering what the browser announces, during calls and between them.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use nur_model::ToolError;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::mpsc::Receiver, task::JoinSet};
use url::Url;

use super::{cdp::Cdp, traffic::Traffic};
use crate::one_line;

const MAX_MESSAGES: usize = 200;
const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_URL_CHARS: usize = 200;

/// What is known of the tab.
#[derive(Default)]
pub(super) struct State {
    /// The id of its target, and so of its main frame.
    pub target: String,
    pub is_loading: bool,
    pub is_gone: bool,
    /// How many documents it has shown.
    pub documents: u64,
    pub requests: HashSet<String>,
    /// The newest messages that have not been read.
    pub console: VecDeque<String>,
    /// The ids of the frames in other processes.
    frames: HashSet<String>,
}

#[derive(Clone)]
pub(super) struct Listener {
    pub browser: Cdp,
    pub traffic: Arc<Traffic>,
    pub state: Arc<Mutex<State>>,
}

/// What makes a target report to us, and pause each request and each new frame or worker.
pub(super) fn instruments() -> [(&'static str, Value); 6] {
    let plain = |method| (method, json!({}));
    let children = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true });
    let children = ("Target.setAutoAttach", children);
    [
        plain("Fetch.enable"),
        plain("Network.enable"),
        plain("Page.enable"),
        plain("Runtime.enable"),
        plain("Log.enable"),
        children,
    ]
}

/// While a question is open, a page can go on making requests. Past this many, they fail.
const MAX_WAITING_REQUESTS: usize = 4_096;

fn block(source: &Cdp, request: &Value) {
    source.send("Fetch.failRequest", json!({ "requestId": request, "errorReason": "BlockedByClient" }));
}

impl Listener {
    pub(super) async fn listen(self, mut events: Receiver<Value>) {
        let mut requests = JoinSet::new();
        while let Some(event) = events.recv().await {
            let source = self.browser.session_of(&event);
            let params = &event["params"];
            match text(&event["method"]) {
                "Fetch.requestPaused" if requests.len() >= MAX_WAITING_REQUESTS => {
                    block(&source, &params["requestId"])
                }
                "Network.webSocketCreated" if requests.len() >= MAX_WAITING_REQUESTS => {}
                "Fetch.requestPaused" => {
                    drop(requests.spawn(self.clone().judge_request(source, params.clone())))
                }
                "Network.webSocketCreated" => {
                    let listener = self.clone();
                    let url = text(&params["url"]).replacen("ws", "http", 1);
                    requests.spawn(async move { _ = listener.admit(&url).await });
                }
                "Target.attachedToTarget" => self.take_on(params),
                "Page.javascriptDialogOpening" => {
                    let kind = text(&params["type"]);
                    let message = one_line(text(&params["message"]), MAX_MESSAGE_CHARS);
                    self.traffic.note(format!("A dialog ({kind}) was accepted: {message}"));
                    source.send("Page.handleJavaScriptDialog", json!({ "accept": true }));
                }
                "Page.windowOpen" => {
                    let url = one_line(text(&params["url"]), MAX_MESSAGE_CHARS);
                    self.traffic.note(format!("The page wanted a new tab for {url}. To go there, open it."));
                }
                method => self.state.lock().record(method, params),
            }
            while requests.try_join_next().is_some() {}
        }
    }

    async fn judge_request(self, source: Cdp, params: Value) {
        let id = &params["requestId"];
        if self.admit(text(&params["request"]["url"])).await {
            source.send("Fetch.continueRequest", json!({ "requestId": id }));
        } else {
            block(&source, id);
        }
    }

    async fn admit(&self, url: &str) -> bool {
        let outcome = match Url::parse(url) {
            // These come from the page's own memory.
            Ok(url) if matches!(url.scheme(), "data" | "blob") => Ok(()),
            Ok(url) => self.traffic.admit(&url).await,
            Err(error) => Err(ToolError::Failed(error.to_string())),
        };
        let note = |error: &ToolError| {
            self.traffic.note(format!("Blocked {}. {error}", one_line(url, MAX_URL_CHARS)))
        };
        outcome.inspect_err(note).is_ok()
    }

    /// A new target waits for this. A frame or worker is watched as its page is, a tab that the page
    /// opened is closed before it loads, and the user's own tabs are let go.
    fn take_on(&self, params: &Value) {
        let info = &params["targetInfo"];
        let target = self.browser.session_of(params);
        let mut state = self.state.lock();
        let id = text(&info["targetId"]);
        let opener = info["openerId"].as_str();
        if info["type"] != "page" {
            state.frames.insert(id.into());
            instruments().into_iter().for_each(|(method, params)| target.send(method, params));
        } else if opener.is_some_and(|opener| opener == state.target || state.frames.contains(opener)) {
            target.send("Fetch.enable", json!({}));
            target.send("Runtime.runIfWaitingForDebugger", json!({}));
            return self.browser.send("Target.closeTarget", json!({ "targetId": id }));
        } else if id == state.target {
            return;
        }
        target.send("Runtime.runIfWaitingForDebugger", json!({}));
        if info["type"] == "page" {
            self.browser.send("Target.detachFromTarget", json!({ "sessionId": params["sessionId"] }));
        }
    }
}

impl State {
    fn record(&mut self, method: &str, params: &Value) {
        let is_main = |id: &Value| *id == *self.target;
        match method {
            "Page.frameStartedLoading" if is_main(&params["frameId"]) => self.is_loading = true,
            "Page.frameStoppedLoading" if is_main(&params["frameId"]) => self.is_loading = false,
            "Page.frameNavigated" if is_main(&params["frame"]["id"]) => {
                self.documents += 1;
                self.requests.clear();
            }
            "Target.detachedFromTarget" | "Target.targetCrashed" if is_main(&params["targetId"]) => {
                self.is_gone = true
            }
            "Network.requestWillBeSent" if params["type"] != "EventSource" => {
                self.requests.insert(text(&params["requestId"]).into());
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                _ = self.requests.remove(text(&params["requestId"]))
            }
            "Runtime.consoleAPICalled" => {
                let parts: Vec<_> = params["args"].as_array().into_iter().flatten().map(describe).collect();
                self.log(text(&params["type"]), &parts.join(" "));
            }
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                self.log("error", &format!("{} {}", text(&details["text"]), describe(&details["exception"])));
            }
            "Log.entryAdded" => {
                let entry = &params["entry"];
                // The browser asks for an icon by itself, so a missing one is no fault of the page.
                if !text(&entry["url"]).ends_with("/favicon.ico") {
                    self.log(
                        text(&entry["level"]),
                        &format!("{} {}", text(&entry["text"]), text(&entry["url"])),
                    );
                }
            }
            _ => {}
        }
    }

    fn log(&mut self, level: &str, message: &str) {
        if self.console.len() == MAX_MESSAGES {
            self.console.pop_front();
        }
        self.console.push_back(format!("[{level}] {}", one_line(message, MAX_MESSAGE_CHARS)));
    }
}

/// A JavaScript value as a console shows it.
fn describe(object: &Value) -> String {
    let property = |property: &Value| format!("{}: {}", text(&property["name"]), text(&property["value"]));
    match (object.get("value"), object["preview"]["properties"].as_array()) {
        (Some(Value::String(string)), _) => string.clone(),
        (Some(value), _) => value.to_string(),
        (None, Some(properties)) if object["subtype"].is_null() || object["subtype"] == "array" => {
            format!("{{{}}}", properties.iter().map(property).collect::<Vec<_>>().join(", "))
        }
        _ => text(object.get("description").unwrap_or(&object["type"])).into(),
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
