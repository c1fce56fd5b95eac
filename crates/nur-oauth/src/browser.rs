use std::process::{Command, Stdio};

/// Opens a page with `browser`, a command line such as `BROWSER` holds, or else with the system's.
///
/// The browser outlives the caller. There may be none, so show the address as well.
pub fn open_browser(browser: Option<&str>, address: &str) {
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut words = browser.unwrap_or(opener).split_whitespace();
    let mut command = Command::new(words.next().unwrap_or(opener));
    command.args(words).arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::spawn(move || command.status());
}
