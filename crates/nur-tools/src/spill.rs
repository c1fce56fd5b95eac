use std::{
    fs, io,
    path::{Path, PathBuf},
};

use nur_model::{Content, Details, ToolOutput};
use nur_output::Source;

/// Cuts a result that is over `max_chars` down to what matters most in it, and saves the whole text in
/// `directory` for the model to read. The file is named by its content, so that equal results
/// stay equal. Images are kept.
pub fn limit_output(mut output: ToolOutput, max_chars: usize, directory: &Path) -> ToolOutput {
    let texts = || output.content.iter().filter_map(Content::as_text);
    if texts().map(|text| text.chars().count()).sum::<usize>() <= max_chars {
        return output;
    }
    let whole = Content::join_text(&output.content);
    let advice = match spill(&whole, directory) {
        Ok(path) => format!("The whole result is in {} (use read_file or grep).", path.display()),
        Err(error) => format!("The whole result could not be saved: {error}. Ask for less."),
    };
    let is_from_command = matches!(output.details, Some(Details::Command { .. } | Details::LiveJob { .. }));
    let source = if is_from_command { Source::Command } else { Source::Other };
    output.content.retain(|content| content.as_text().is_none());
    output.content.insert(0, Content::text(nur_output::cut(&whole, source, max_chars, &advice)));
    output
}

/// Writes `text` to a file in `directory` that is named after its content.
pub fn spill(text: &str, directory: &Path) -> io::Result<PathBuf> {
    let path = directory.join(format!("{}.txt", &blake3::hash(text.as_bytes()).to_hex()[..16]));
    fs::create_dir_all(directory)?;
    nur_fs::replace(&path, text)?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_limit_cuts_between_characters_and_loses_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let text = "日本語🙂 é\n".repeat(100);
        for limit in (0..699).step_by(7) {
            let cut =
                Content::join_text(&limit_output(ToolOutput::text(&text), limit, directory.path()).content);
            assert!(limit < 400 || cut.chars().count() <= limit, "{cut}");
            let path = cut.split(" is in ").nth(1).unwrap().split(' ').next().unwrap();
            assert_eq!(fs::read_to_string(path).unwrap(), text);
        }
        assert_eq!(limit_output(ToolOutput::text(&text), 700, directory.path()), ToolOutput::text(&text));
    }
}
