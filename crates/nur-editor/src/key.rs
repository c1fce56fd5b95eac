/// A key as a terminal reports it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Alt(char),
    Paste(String),
    Enter,
    /// Ctrl+J, or Enter with Shift or Alt.
    Newline,
    Tab,
    BackTab,
    Esc,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    /// The window gained or lost the focus, where the terminal reports that.
    Focus(bool),
}
