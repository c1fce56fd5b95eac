//! Keeps what is known of secrets current around one call.

use std::{
    mem,
    time::{Duration, Instant},
};

use nur_hub::Hub;
use nur_model::{Content, Details, Effect, ToolError, ToolOutput};
use nur_protocol::Event;
use nur_secrets::{MASK, MaskedStream, Masker, OutputScanner, Secrets};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use crate::seams::PreparedCall;

/// Live output is shown no more often than this, nor than ten times what a look for secrets takes.
const LIVE_INTERVAL: Duration = Duration::from_millis(15);
/// More text than this is not compared with its command.
const MAX_ECHO_BYTES: usize = 1024;

/// A masker that knows the files as they are now.
pub(crate) async fn current(secrets: Option<&Secrets>) -> Masker {
    let Some(secrets) = secrets.cloned() else { return Masker::default() };
    let known = secrets.clone();
    let _ = tokio::task::spawn_blocking(move || secrets.refresh()).await;
    known.masker()
}

/// Refuses a command, or a call to another program, that would put the mask where a secret belongs.
/// File tools put the secret back themselves.
pub(crate) async fn refuse_masks(
    secrets: Option<&Secrets>,
    prepared: &PreparedCall,
) -> Result<(), ToolError> {
    for effect in &prepared.intent.effects {
        let checked = match effect {
            Effect::Command(command) if command.line.contains(MASK) => {
                current(secrets).await.check_command(&command.line, &command.cwd)
            }
            Effect::External { read_only: false, .. } => {
                let masker = secrets.map(Secrets::masker).unwrap_or_default();
                texts(&prepared.call.arguments).into_iter().try_for_each(|text| masker.check(text))
            }
            _ => Ok(()),
        };
        checked.map_err(|error| ToolError::Failed(format!("Nothing ran: {error}.")))?;
    }
    Ok(())
}

/// An edit that quotes the mask finds nothing, and its error shows a line that looks the same.
pub(crate) fn explain_failed_edit(prepared: &PreparedCall, error: ToolError) -> ToolError {
    let is_edit = prepared.intent.effects.iter().any(|effect| matches!(effect, Effect::Write(_)));
    if is_edit && texts(&prepared.call.arguments).iter().any(|text| text.contains(MASK)) {
        return error.with_context(&format!(
            "[The file holds a secret where you see {MASK}, so quote only the text before or after it.]"
        ));
    }
    error
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

/// What a call shows while it runs, and at its end. A command may write a secret file and then print
/// it, so each piece waits for a look at the files.
pub(crate) struct CallOutput {
    secrets: Option<Secrets>,
    hub: Hub,
    call_id: String,
    command: Option<String>,
    /// Not yet looked at.
    waiting: Mutex<String>,
    has_news: Notify,
    scanner: Option<Mutex<OutputScanner>>,
    /// Looked at, and waiting for the files to be.
    scanned: Mutex<String>,
    stream: Mutex<MaskedStream>,
}

impl CallOutput {
    pub(crate) fn new(secrets: Option<Secrets>, hub: Hub, prepared: &PreparedCall) -> Self {
        Self {
            scanner: secrets.as_ref().map(|secrets| Mutex::new(secrets.scanner())),
            scanned: Mutex::default(),
            secrets,
            hub,
            call_id: prepared.call.id.clone(),
            command: prepared.intent.command().map(|command| command.line.clone()),
            waiting: Mutex::default(),
            has_news: Notify::new(),
            stream: Mutex::new(Masker::default().stream()),
        }
    }

    pub(crate) fn push(&self, text: &str) {
        // A colour code in or beside a secret would hide it from the scanner.
        self.waiting.lock().push_str(&nur_output::strip_escapes(text));
        self.has_news.notify_one();
    }

    /// Shows live output for as long as it is polled.
    pub(crate) async fn show_live(&self) -> ! {
        loop {
            self.has_news.notified().await;
            let started = Instant::now();
            self.scan();
            let is_echo = self.is_echo(self.scanned.lock().lines());
            let masker = self.masker(is_echo).await;
            let text = mem::take(&mut *self.scanned.lock());
            self.show(&text, masker);
            tokio::time::sleep(LIVE_INTERVAL.max(started.elapsed() * 10).min(Duration::from_secs(1))).await;
        }
    }

    /// Shows the rest of the live output, and returns the masker for the result.
    pub(crate) async fn finish(&self, output: &ToolOutput) -> Masker {
        self.scan();
        let mut rest = mem::take(&mut *self.scanned.lock());
        rest.extend(self.scanner.as_ref().map(|scanner| scanner.lock().finish()));
        if let Some(secrets) = &self.secrets {
            output.content.iter().filter_map(Content::as_text).for_each(|text| secrets.add_output(text));
        }
        let is_echo = |text| self.is_echo(Details::output_lines(output.details.as_ref(), text));
        let is_echo =
            output.content.iter().filter_map(Content::as_text).all(is_echo) && self.is_echo(rest.lines());
        let masker = self.masker(is_echo).await;
        self.show(&rest, masker.clone());
        self.emit(self.stream.lock().finish());
        masker
    }

    fn scan(&self) {
        let text = mem::take(&mut *self.waiting.lock());
        let scanned = self.scanner.as_ref().map(|scanner| scanner.lock().push(&text));
        self.scanned.lock().push_str(&scanned.unwrap_or(text));
    }

    /// Whether a command has printed nothing but what its own line says. That gives nothing away, so
    /// it need not wait for a large tree to be searched.
    fn is_echo<'a>(&self, mut lines: impl Iterator<Item = &'a str>) -> bool {
        let mut bytes = 0;
        self.command.as_ref().is_some_and(|command| {
            lines.all(|line| {
                bytes += line.len() + 1;
                bytes <= MAX_ECHO_BYTES && command.contains(line)
            })
        })
    }

    async fn masker(&self, is_echo: bool) -> Masker {
        match &self.secrets {
            Some(secrets) if is_echo => secrets.masker(),
            secrets => current(secrets.as_ref()).await,
        }
    }

    fn show(&self, text: &str, masker: Masker) {
        let mut stream = self.stream.lock();
        stream.set_masker(masker);
        self.emit(stream.push(text));
    }

    fn emit(&self, text: String) {
        if !text.is_empty() {
            self.hub.emit(Event::ToolOutput { call_id: self.call_id.clone(), text });
        }
    }
}
