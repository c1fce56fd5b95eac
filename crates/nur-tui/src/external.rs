//! The user's own programs: their editor and their clipboard.

use std::{ffi::OsStr, fs, io, process::Stdio, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::Image;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

const CLIPBOARD_TIMEOUT: Duration = Duration::from_secs(5);
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

/// Commands that print the clipboard's image as a PNG.
const CLIPBOARD_READERS: &[&str] = if cfg!(target_os = "macos") {
    &["osascript -e 'the clipboard as «class PNGf»' | sed 's/.*PNGf//; s/»//' | xxd -r -p"]
} else {
    &["wl-paste --type image/png", "xclip -selection clipboard -target image/png -out"]
};

/// Commands that put their input on the clipboard. Each fails where its display is missing.
const CLIPBOARD_WRITERS: &[&str] = &[
    "LC_CTYPE=UTF-8 pbcopy",
    "wl-copy",
    "xclip -selection clipboard",
    "xsel --clipboard --input",
    "iconv -f UTF-8 -t UTF-16LE | clip.exe",
    "termux-clipboard-set",
];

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
        if let Ok(Ok(output)) = timeout(CLIPBOARD_TIMEOUT, command.output()).await
            && output.stdout.starts_with(PNG_SIGNATURE)
        {
            return Some(Image { media_type: "image/png".into(), data: STANDARD.encode(output.stdout) });
        }
    }
    None
}

/// Returns whether one of the system's programs took the text.
pub(crate) async fn copy(text: &str) -> bool {
    for writer in CLIPBOARD_WRITERS {
        if matches!(timeout(CLIPBOARD_TIMEOUT, feed(writer, text)).await, Ok(Ok(true))) {
            return true;
        }
    }
    false
}

/// The program may leave a child to serve the clipboard, which must outlive nur and its terminal.
async fn feed(script: &str, text: &str) -> io::Result<bool> {
    let mut command = Command::new("sh");
    command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(text.as_bytes()).await?;
    }
    Ok(child.wait().await?.success())
}

/// Asks the terminal to fill the clipboard, which works over SSH too.
pub(crate) fn copy_sequence(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", STANDARD.encode(text))
}
