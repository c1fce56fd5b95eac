//! Runs Vim's keys on a text: `cargo run -p nur-editor --example vim_keys -- "fix the tests" 0cwrun`.

use nur_editor::{Editor, Key, Vim};

fn main() {
    let mut arguments = std::env::args().skip(1);
    let mut editor = Editor::new(&arguments.next().unwrap_or("fix the tests".into()));
    let keys = arguments.next().unwrap_or("0cwrun".into());
    let mut vim = Vim::default();
    for key in [Key::Esc].into_iter().chain(keys.chars().map(Key::Char)) {
        if let Some(unused) = vim.key(key, &mut editor) {
            editor.key(&unused);
        }
    }
    println!("{}", editor.text());
}
