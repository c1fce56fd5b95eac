//! A session as a document. Markdown and HTML are written as they are read, so any size will do.

mod atif;
mod html;
mod markdown;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use nur_model::{Content, Details, FileDiff, Message, Part, ToolCall, ToolResult, UserKind};
use serde_json::{Map, Value};

use crate::{Change, Entry, Error, Head, Key, Store, record::title};

/// The value that holds plain text for an export to open with, such as a receipt.
pub const PREFACE: Key<String> = Key::new("preface");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    /// One file that loads nothing and runs nothing.
    Html,
    /// A trajectory for Harbor, with subagents.
    Atif,
}

impl Format {
    /// Takes a format's name or a file's extension.
    pub fn named(name: &str) -> Option<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "md" | "markdown" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            "atif" | "json" => Some(Self::Atif),
            _ => None,
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Markdown => "md",
            Self::Html => "html",
            Self::Atif => "json",
        }
    }
}

trait Style {
    fn opening(&self, title: &str, facts: &[(&str, String)]) -> String;
    fn preface(&self, text: &str) -> String;
    fn person(&self, content: &[Content]) -> String;
    /// Comes before the first thing that the agent says or does after the person.
    fn agent_starts(&self) -> String;
    fn answer(&self, markdown: &str) -> String;
    fn reasoning(&self, text: &str) -> String;
    fn step(&self, step: &Step) -> String;
    fn aside(&self, text: &str) -> String;
    fn closing(&self) -> String;
}

/// A call and its result.
struct Step {
    tool: String,
    /// One line.
    subject: String,
    /// Empty where the subject or the diffs say it all.
    arguments: String,
    output: String,
    failed: bool,
    diffs: Vec<Diff>,
}

struct Diff {
    path: String,
    /// In the unified format.
    lines: Vec<String>,
}

impl Store {
    /// Writes the whole history, with what was compacted or rewound.
    pub fn export(&self, id: &str, format: Format, out: &mut dyn Write) -> Result<(), Error> {
        let head = self.head(id)?;
        let style: &'static dyn Style = match format {
            Format::Markdown => &markdown::Markdown,
            Format::Html => &html::Html,
            Format::Atif => return atif::write(self, &head, out),
        };
        let mut document = Document { style, out, cwd: &head.cwd, waiting: Vec::new(), agent_started: false };
        document.write(document.style.opening(&head.title, &facts(&head))).map_err(Error::Export)?;
        if let Some(text) = self.last_value(&head.id, PREFACE)? {
            document.write(document.style.preface(&text)).map_err(Error::Export)?;
        }
        for entry in self.transcript(&head.id)? {
            document.add(entry?).map_err(Error::Export)?;
        }
        document.finish().map_err(Error::Export)
    }

    /// Writes a new file. With no `format`, its extension decides, and failing that it is Markdown.
    pub fn export_to_file(&self, id: &str, format: Option<Format>, path: &Path) -> Result<(), Error> {
        let format =
            format.or_else(|| Format::named(path.extension()?.to_str()?)).unwrap_or(Format::Markdown);
        let file = File::create_new(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => Error::Exists(path.into()),
            _ => Error::Create { path: path.into(), cause },
        })?;
        self.export(id, format, &mut BufWriter::new(file)).inspect_err(|_| drop(fs::remove_file(path)))
    }
}

struct Document<'a> {
    style: &'static dyn Style,
    out: &'a mut dyn Write,
    cwd: &'a Path,
    /// Calls whose results are still to come.
    waiting: Vec<ToolCall>,
    agent_started: bool,
}

impl Document<'_> {
    fn add(&mut self, entry: Entry) -> io::Result<()> {
        let message = match entry {
            Entry::Message(message) => message,
            Entry::Change(change) => return self.write(self.style.aside(describe(change))),
        };
        match &*message {
            Message::User(user) if matches!(user.kind, UserKind::Prompt | UserKind::Steer) => {
                self.write_unanswered_calls()?;
                self.agent_started = false;
                self.write(self.style.person(&user.content))
            }
            Message::User(_) => Ok(()),
            Message::Assistant(reply) => {
                self.write_unanswered_calls()?;
                reply.parts.iter().try_for_each(|part| self.add_part(part))
            }
            Message::Tool(result) => {
                let index = self.waiting.iter().position(|call| call.id == result.call_id);
                let call = index.map(|index| self.waiting.remove(index)).unwrap_or_default();
                self.write(self.style.step(&step(&call, Some(result), self.cwd)))
            }
        }
    }

    fn add_part(&mut self, part: &Part) -> io::Result<()> {
        if !std::mem::replace(&mut self.agent_started, true) {
            self.write(self.style.agent_starts())?;
        }
        match part {
            Part::Text { text, .. } | Part::Reasoning { text, .. } if text.trim().is_empty() => {}
            Part::Text { text, .. } => self.write(self.style.answer(text))?,
            Part::Reasoning { text, .. } => self.write(self.style.reasoning(text))?,
            Part::ToolCall(call) => self.waiting.push(call.clone()),
        }
        Ok(())
    }

    fn write_unanswered_calls(&mut self) -> io::Result<()> {
        let calls = std::mem::take(&mut self.waiting);
        calls.iter().try_for_each(|call| self.write(self.style.step(&step(call, None, self.cwd))))
    }

    fn finish(mut self) -> io::Result<()> {
        self.write_unanswered_calls()?;
        self.write(self.style.closing())?;
        self.out.flush()
    }

    /// A document may be printed, so nothing in it may control a terminal.
    fn write(&mut self, text: String) -> io::Result<()> {
        let is_unsafe = |char: char| char.is_control() && !matches!(char, '\n' | '\t');
        self.out.write_all(text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}").as_bytes())
    }
}

fn facts(head: &Head) -> Vec<(&'static str, String)> {
    let mut facts = vec![
        ("Session", head.id.clone()),
        ("Directory", head.cwd.display().to_string()),
        ("Started", head.created_at.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        ("Model", head.model.clone()),
        ("Tokens", head.usage.total_tokens.to_string()),
        ("Cost", head.cost_usd.map_or("unknown".into(), |cost| format!("${cost:.4}"))),
        ("Forked from", head.forked_from.clone().unwrap_or_default()),
    ];
    facts.retain(|(_, value)| !value.is_empty());
    facts
}

fn describe(change: Change) -> &'static str {
    match change {
        Change::Compaction => "The context was compacted here.",
        Change::CompactionUndone => "The last compaction was undone here.",
        Change::Rewind => "The conversation was rewound to an earlier prompt here.",
    }
}

fn step(call: &ToolCall, result: Option<&ToolResult>, cwd: &Path) -> Step {
    let diffs: Vec<_> = match result.and_then(|result| result.details.as_ref()) {
        Some(Details::Diff { files }) => files.iter().map(|file| diff(file, cwd)).collect(),
        _ => Vec::new(),
    };
    if let Some(secret) = diffs.iter().find(|diff| is_secret(diff.path.as_ref())) {
        // Its arguments and its result may quote the file.
        let failed = result.is_none_or(|result| result.is_error);
        let subject = secret.path.clone();
        return Step {
            tool: title(&call.name),
            arguments: String::new(),
            subject,
            output: String::new(),
            failed,
            diffs,
        };
    }
    let arguments: Map<String, Value> = serde_json::from_str(&call.arguments).unwrap_or_default();
    let subject = arguments.values().find_map(Value::as_str).map(title).unwrap_or_default();
    let is_all_said = !diffs.is_empty() || arguments.values().all(|value| *value == subject);
    let line = |(name, value): (&String, &Value)| {
        format!("{name}: {}\n", value.as_str().map_or(value.to_string(), Into::into))
    };
    Step {
        tool: title(&call.name),
        arguments: if is_all_said { String::new() } else { arguments.iter().map(line).collect() },
        subject,
        output: result.map_or("Interrupted; the outcome is unknown.".into(), |result| {
            Content::join_text(&result.content)
        }),
        failed: result.is_none_or(|result| result.is_error),
        diffs,
    }
}

fn is_secret(path: &Path) -> bool {
    path.file_name().is_some_and(|name| nur_rule::is_secret_name(&name.to_string_lossy()))
}

fn diff(file: &FileDiff, cwd: &Path) -> Diff {
    let lines = if is_secret(&file.path) { Vec::new() } else { file.unified() };
    Diff { path: file.path.strip_prefix(cwd).unwrap_or(&file.path).display().to_string(), lines }
}
