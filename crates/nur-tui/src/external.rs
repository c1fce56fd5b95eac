//! The user's own programs: their editor and their clipboard.

use std::{ffi::OsStr, fs, io, process::Stdio, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::Image;
use tokio::{process::Command, time::timeout};

const CLIPBOARD_LIMIT: Duration = Duration::from_secs(5);
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

/// Commands that print the clipboard's image as a PNG.
const CLIPBOARD_READERS: &[&str] = if cfg!(target_os = "macos") {
    &["osascript -e 'the clipboard as «class PNGf»' | sed 's/.*PNGf//; s/»//' | xxd -r -p"]
} else {
    &["wl-paste --type image/png", "xclip -selection clipboard -target image/png -out"]
};

/// Lets the person change a text in their editor, which has the terminal until it ends.
pub(crate) async fn edit(editor: &OsStr, text: &str) -> io::Result<String> {
    let file = tempfile::Builder::new().prefix("nur-prompt-").suffix(".md").tempfile()?;
    fs::write(file.path(), text)?;
    let mut script = editor.to_owned();
    script.push(r#" "$1""#);
    let mut command = Command::new("sh");
    let status = command.arg("-c").arg(script).arg("sh").arg(file.path()).kill_on_drop(true).status().await?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    let saved = String::from_utf8_lossy(&fs::read(file.path())?).replace("\r\n", "\n");
    Ok(saved.trim_start_matches('\u{feff}').trim_end().to_owned())
}

pub(crate) async fn clipboard_image() -> Option<Image> {
    for reader in CLIPBOARD_READERS {
        let mut command = Command::new("sh");
        command.args(["-c", reader]).stdin(Stdio::null()).kill_on_drop(true);
        if let Ok(Ok(output)) = timeout(CLIPBOARD_LIMIT, command.output()).await
            && output.stdout.starts_with(PNG_SIGNATURE)
        {
            return Some(Image { media_type: "image/png".into(), data: STANDARD.encode(output.stdout) });
        }
    }
    None
}

/// Asks the terminal to fill the clipboard, which works over SSH too.
pub(crate) fn copy_sequence(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", STANDARD.encode(text))
}
