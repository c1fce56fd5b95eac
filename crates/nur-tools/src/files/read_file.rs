use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
};

use nur_media::Pdf;
use nur_model::{
    Arguments, Content, Details, Effect, Image, Intent, Names, OutputClass, Tool, ToolContext, ToolError,
    ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use super::{
    MAX_LOADED_BYTES,
    page::{Window, read_page},
    pdf::read_pdf,
};
use crate::{
    diff::is_binary,
    encoding::{Codec, ENCODING, EXAMPLES},
    image::fit,
    notebook::Notebook,
    plural::counted,
    task::blocking,
    workspace::{PATH, Workspace},
};

const OFFSET: Names = &["offset", "start_line", "startLine", "line", "start_line_one_indexed", "page"];
const LIMIT: Names = &["limit", "lines", "head"];
const END: Names = &["end_line", "endLine", "end_line_one_indexed_inclusive"];
const RANGE: Names = &["view_range", "line_range", "read_range", "pages"];
const COLUMN: Names = &["column"];
const KNOWN: &[Names] = &[PATH, OFFSET, LIMIT, END, RANGE, COLUMN, ENCODING];

const DEFAULT_LINES: usize = 2_000;
/// A page, where the caller sets no limit.
const MAX_PAGE_BYTES: usize = 4 << 20;
/// Room for the line that says how to go on.
const FOOTER_BYTES: usize = 120;
/// Room for the notes of an unusual file or call.
const NOTE_BYTES: usize = 400;

/// The `read_file` tool.
pub struct ReadFile(Workspace);

/// One call.
struct Reading<'a> {
    path: &'a Path,
    shown: &'a str,
    window: Window,
    encoding: Option<Codec>,
}

/// What the model is given, and whether that is any of the file.
struct Shown {
    output: ToolOutput,
    counts_as_read: bool,
}

impl ReadFile {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }

    async fn read(
        &self,
        arguments: Arguments<'_>,
        max_chars: Option<usize>,
    ) -> Result<ToolOutput, ToolError> {
        let workspace = self.0.clone();
        let path = workspace.resolve(arguments.required(PATH)?);
        let reserved = if workspace.working_directory.elsewhere().is_some() { NOTE_BYTES } else { 0 };
        let window = window(arguments, max_chars.map(|max| max.saturating_sub(reserved)))?;
        let encoding = Codec::named(arguments)?;
        let content = if workspace.size_of(&path)? > Some(MAX_LOADED_BYTES) {
            None
        } else {
            Some(workspace.load(&path).await?.ok_or_else(|| workspace.not_found(&path))?)
        };
        blocking(move || {
            let reading = Reading { path: &path, shown: &workspace.show(&path), window, encoding };
            let shown = match &content {
                Some(content) => reading.whole(content),
                None => File::open(&path).and_then(|file| reading.huge(BufReader::new(file))),
            };
            let Shown { output, counts_as_read } =
                shown.map_err(|error| workspace.cannot_read(&path, &error))?;
            if let Some(content) = content.filter(|_| counts_as_read) {
                workspace.seen.lock().record(&path, &content);
            }
            Ok(output)
        })
        .await
    }
}

#[async_trait]
impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "read_file",
            "Read a file as numbered lines, or an image, PDF or notebook. offset is the first line (or page), limit the count.",
            json!({"type": "object", "required": ["path"], "properties": {
                "path": {"type": "string"},
                "offset": {"type": "integer"},
                "limit": {"type": "integer"},
                "column": {"type": "integer"},
                "encoding": {"type": "string"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let path = Arguments(arguments).required(PATH)?;
        window(Arguments(arguments), None)?;
        let effects = vec![Effect::Read(self.0.resolve(path))];
        Ok(Intent { subject: path.into(), effects, class: OutputClass::Read, parallel: true })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let arguments = Arguments(&arguments);
        let result = self.read(arguments, context.max_chars).await;
        self.0
            .say_where(arguments.required(PATH)?, result.map(|output| arguments.note_unknown(KNOWN, output)))
    }
}

fn window(arguments: Arguments<'_>, max_chars: Option<usize>) -> Result<Window, ToolError> {
    let (first, last) = range(arguments)?.unzip();
    let line = arguments.positive(OFFSET)?.or(first).unwrap_or(1).max(1);
    let until = arguments.positive(END)?.or(last.flatten()).map(|end| end.saturating_sub(line) + 1);
    Ok(Window {
        line,
        column: arguments.positive(COLUMN)?.unwrap_or(1),
        max_lines: arguments.positive(LIMIT)?.or(until).unwrap_or(DEFAULT_LINES),
        max_bytes: max_chars
            .unwrap_or(usize::MAX)
            .saturating_sub(FOOTER_BYTES)
            .clamp(FOOTER_BYTES, MAX_PAGE_BYTES),
    })
}

/// `[3, 9]`, `"3-9"` or `3`. An end of -1, or none after the dash, is the end of the file.
fn range(arguments: Arguments<'_>) -> Result<Option<(usize, Option<usize>)>, ToolError> {
    let text =
        arguments.get(RANGE).map(Value::to_string).unwrap_or_default().replace(['[', ']', '"', ' '], "");
    if text.is_empty() {
        return Ok(None);
    }
    let (first, last) = text.split_once([',', '-', ':']).unwrap_or((&text, &text));
    let number = |text: &str| text.parse().map_err(|_| ToolError::wrong(RANGE, "[first, last]"));
    Ok(Some((number(first)?, if matches!(last, "" | "-1") { None } else { Some(number(last)?) })))
}

impl Reading<'_> {
    fn whole(&self, content: &[u8]) -> io::Result<Shown> {
        let shown = self.shown;
        if Image::media_type_of(content).is_some() {
            return Ok(Shown::from(match fit(content) {
                Ok((image, about)) => ToolOutput {
                    content: vec![Content::text(format!("{shown} ({about})")), Content::Image(image)],
                    ..ToolOutput::default()
                },
                Err(error) => ToolOutput::error(format!("Cannot show {shown}: {error}.")),
            }));
        }
        if Pdf::is_pdf(content) {
            let unreadable = |error| ToolOutput::error(format!("Cannot read {shown}: {error}."));
            return Ok(read_pdf(content, self.window).unwrap_or_else(unreadable).into());
        }
        if let Some(notebook) = Notebook::parse(self.path, content) {
            return self.lines(notebook.show().as_bytes(), Some(Notebook::HELP.into()));
        }
        let codec = Codec::of(content, self.encoding);
        let (text, is_valid) = codec.decode(content);
        self.lines(&text[..], (!is_valid).then(|| invalid_note(codec)))
    }

    /// Only the start of a file that is too large to load is checked.
    fn huge(&self, mut reader: impl BufRead) -> io::Result<Shown> {
        let start = reader.fill_buf()?;
        if Codec::of(start, self.encoding) != Codec::UTF8 || Pdf::is_pdf(start) {
            return Ok(ToolOutput::error(format!(
                "{} is over 128 MB. Convert a part of it with bash.",
                self.shown
            ))
            .into());
        }
        let is_invalid = str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
        self.lines(reader, is_invalid.then(|| invalid_note(Codec::UTF8)))
    }

    fn lines(&self, mut reader: impl BufRead, note: Option<String>) -> io::Result<Shown> {
        if is_binary(reader.fill_buf()?) {
            return Ok(Shown::from(ToolOutput::error(format!(
                "{} is a binary file. Look at it with bash: file, xxd. If it is UTF-16 with no mark, give `encoding: utf-16le`.",
                self.shown
            ))));
        }
        let reserved = note.as_ref().map_or(0, String::len);
        let window = Window {
            max_bytes: self.window.max_bytes.saturating_sub(reserved).max(FOOTER_BYTES),
            ..self.window
        };
        let page = read_page(reader, window)?;
        let mut output =
            ToolOutput::text(page.text).with_details(Details::Summary { text: counted(page.lines, "line") });
        output.content.extend(note.map(Content::text));
        Ok(Shown { output, counts_as_read: page.lines > 0 || window.line == 1 })
    }
}

fn invalid_note(codec: Codec) -> String {
    format!(
        "[The file is not valid {}, and `\u{fffd}` stands for bytes that could not be read. To see them, give `encoding`, \
         {EXAMPLES}. An edit in plain ASCII needs none.]",
        codec.name()
    )
}

impl From<ToolOutput> for Shown {
    fn from(output: ToolOutput) -> Self {
        Self { counts_as_read: !output.is_error, output }
    }
}
