use nur_media::{Pdf, PdfError};
use nur_model::{Details, ToolOutput};

use super::page::Window;
use crate::plural::counted;

/// Whole pages, as many as fit. The window's lines are pages here.
pub(super) fn read_pdf(bytes: &[u8], window: Window) -> Result<ToolOutput, PdfError> {
    let pdf = Pdf::open(bytes)?;
    let total = pdf.page_count();
    if window.line > total {
        return Ok(ToolOutput::error(format!(
            "The PDF has only {}. Use a smaller offset.",
            counted(total, "page")
        )));
    }
    let mut text = String::new();
    let mut next = window.line;
    while next <= total && next - window.line < window.max_lines {
        let body = match pdf.page_text(next) {
            Ok(body) if body.trim().is_empty() => {
                "[No text. If it is a scan, make an image of it with pdftoppm.]".into()
            }
            Ok(body) => body,
            Err(error) => format!("[It cannot be read: {error}.]"),
        };
        let page = format!("[Page {next} of {total}]\n{}\n", body.trim_end());
        if !text.is_empty() && text.len() + page.len() > window.max_bytes {
            break;
        }
        text += &page;
        next += 1;
    }
    if next <= total {
        text += &format!("[Continue with offset={next}.]");
    }
    Ok(ToolOutput::text(text).with_details(Details::Summary { text: counted(next - window.line, "page") }))
}
