use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
};

use nur_model::{
    Arguments, Content, Details, Effect, Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput,
    ToolSpec, async_trait,
};
use serde_json::{Value, json};

use super::{
    MAX_LOADED_BYTES,
    page::{Window, read_page},
};
use crate::{
    diff::is_binary, image::load_image, plural::counted, task::blocking, workspace::PATH,
    workspace::Workspace,
};

const DEFAULT_LINES: usize = 2_000;
/// A page, where the caller sets no limit.
const MAX_PAGE_BYTES: usize = 4 << 20;
/// Room for the line that says how to go on.
const FOOTER_BYTES: usize = 120;

/// The `read_file` tool.
pub struct ReadFile(Workspace);

impl ReadFile {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }
}

#[async_trait]
impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "read_file",
            "Read a text file as numbered lines, or see an image. offset is the first line, limit the count.",
            json!({"type": "object", "required": ["path"], "properties": {
                "path": {"type": "string"},
                "offset": {"type": "integer"},
                "limit": {"type": "integer"},
                "column": {"type": "integer"},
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
        let workspace = self.0.clone();
        let arguments = Arguments(&arguments);
        let path = workspace.resolve(arguments.required(PATH)?);
        let window = window(arguments, context.max_chars)?;
        let content = if workspace.size_of(&path)? > Some(MAX_LOADED_BYTES) {
            None
        } else {
            Some(workspace.load(&path).await?.ok_or_else(|| workspace.not_found(&path))?)
        };
        blocking(move || {
            let shown = workspace.show(&path);
            let output = match content {
                Some(content) => {
                    workspace.seen.lock().record(&path, &content);
                    present(&content[..], &path, &shown, window)
                }
                None => {
                    File::open(&path).and_then(|file| present(BufReader::new(file), &path, &shown, window))
                }
            };
            output.map_err(|error| workspace.cannot_read(&path, &error))
        })
        .await
    }
}

fn window(arguments: Arguments<'_>, max_chars: Option<usize>) -> Result<Window, ToolError> {
    let line = arguments.positive(&["offset", "start_line", "line"])?.unwrap_or(1);
    let until = arguments.positive(&["end_line"])?.map(|end| end.saturating_sub(line) + 1);
    Ok(Window {
        line,
        column: arguments.positive(&["column"])?.unwrap_or(1),
        max_lines: arguments.positive(&["limit", "lines"])?.or(until).unwrap_or(DEFAULT_LINES),
        max_bytes: max_chars
            .unwrap_or(usize::MAX)
            .saturating_sub(FOOTER_BYTES)
            .clamp(FOOTER_BYTES, MAX_PAGE_BYTES),
    })
}

fn present(mut reader: impl BufRead, path: &Path, shown: &str, window: Window) -> io::Result<ToolOutput> {
    let start = reader.fill_buf()?;
    if nur_model::Image::media_type_of(start).is_some() {
        return Ok(match load_image(path) {
            Ok(image) => {
                let content =
                    vec![Content::text(format!("{shown} ({})", image.media_type)), Content::Image(image)];
                ToolOutput { content, ..ToolOutput::default() }
            }
            Err(error) => ToolOutput::error(format!("Cannot show {shown}: {error}.")),
        });
    }
    if is_binary(start) {
        return Ok(ToolOutput::error(format!(
            "{shown} is a binary file, or UTF-16 text. Look at it with bash: file, xxd, pdftotext, iconv."
        )));
    }
    let page = read_page(reader, window)?;
    Ok(ToolOutput::text(page.text).with_details(Details::Summary { text: counted(page.lines, "line") }))
}
