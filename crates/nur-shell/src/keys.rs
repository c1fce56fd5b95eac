//! What is typed into a job's terminal: text, and keys such as `<esc>` or `<ctrl-c>`.

const ENTER: &str = "\r";
const NAMED: [(&str, &str); 18] = [
    ("enter", ENTER),
    ("cr", ENTER),
    ("return", ENTER),
    ("esc", "\x1b"),
    ("escape", "\x1b"),
    ("tab", "\t"),
    ("space", " "),
    ("backspace", "\x7f"),
    ("bs", "\x7f"),
    ("delete", "\x1b[3~"),
    ("up", "\x1b[A"),
    ("down", "\x1b[B"),
    ("right", "\x1b[C"),
    ("left", "\x1b[D"),
    ("home", "\x1b[H"),
    ("end", "\x1b[F"),
    ("pageup", "\x1b[5~"),
    ("pagedown", "\x1b[6~"),
];

#[derive(Debug, PartialEq)]
pub(crate) enum Stroke {
    Text(String),
    Key(String),
}

/// Enter is added, unless the input ends with a key.
pub(crate) fn parse(mut input: &str) -> Vec<Stroke> {
    let mut strokes = Vec::new();
    while let Some(first) = input.chars().next() {
        if let Some((key, length)) = key_at_start(input) {
            strokes.push(Stroke::Key(key));
            input = &input[length..];
            continue;
        }
        match strokes.last_mut() {
            Some(Stroke::Text(text)) => text.push(first),
            _ => strokes.push(Stroke::Text(first.into())),
        }
        input = &input[first.len_utf8()..];
    }
    if !matches!(strokes.last(), Some(Stroke::Key(_))) {
        strokes.push(Stroke::Key(ENTER.into()));
    }
    strokes
}

/// What the key sends, and how much of `input` spells it.
fn key_at_start(input: &str) -> Option<(String, usize)> {
    const LONGEST_NAME: usize = 12;
    match input.as_bytes() {
        [b'\r', b'\n', ..] => Some((ENTER.into(), 2)),
        [b'\n', ..] => Some((ENTER.into(), 1)),
        [0x1b, b'[' | b'O', b'A'..=b'H', ..] => Some((input[..3].into(), 3)),
        [byte, ..] if byte.is_ascii_control() => Some((input[..1].into(), 1)),
        [b'<', rest @ ..] => {
            let end = rest.iter().take(LONGEST_NAME).position(|&byte| byte == b'>')? + 1;
            let name = input[1..end].to_lowercase();
            let key = match ["ctrl-", "ctrl+", "c-"]
                .iter()
                .find_map(|start| name.strip_prefix(start))
                .map(str::as_bytes)
            {
                Some(&[letter]) => char::from(letter & 0x1f).into(),
                _ => NAMED.iter().find(|(known, _)| *known == name)?.1.into(),
            };
            Some((key, end + 1))
        }
        _ => None,
    }
}

impl Stroke {
    /// A program can ask for another form of the arrow keys.
    pub(crate) fn bytes(&self, application_cursor: bool) -> Vec<u8> {
        match self {
            Self::Key(key) if application_cursor && key.len() == 3 => key.replace('[', "O").into(),
            Self::Key(text) | Self::Text(text) => text.clone().into(),
        }
    }
}

/// The strokes as a shell in the job would take them. A key that edits the line, or recalls an
/// earlier one, stands for a command that cannot be known.
pub(crate) fn as_command(strokes: &[Stroke]) -> String {
    let text = |stroke: &'_ Stroke| match stroke {
        Stroke::Text(text) => text.clone(),
        Stroke::Key(key) if key == " " => key.clone(),
        Stroke::Key(key)
            if [ENTER, "\x03"].contains(&key.as_str()) || (key == "\x04" && strokes.len() == 1) =>
        {
            "\n".into()
        }
        Stroke::Key(_) => "\neval \"$KEY\"\n".into(),
    };
    strokes.iter().map(text).collect::<String>().trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enter_follows_text_but_not_a_key() {
        for (input, sent) in [
            ("1 + 1", "1 + 1\r"),
            ("a\nb\n", "a\rb\r"),
            ("", "\r"),
            ("<Down><down><enter>", "\x1b[B\x1b[B\r"),
            ("i<p>é<esc>:wq", "i<p>é\x1b:wq\r"),
            ("<C-c>", "\x03"),
            ("\x04", "\x04"),
        ] {
            let bytes: Vec<_> = parse(input).iter().flat_map(|stroke| stroke.bytes(false)).collect();
            assert_eq!(bytes, sent.as_bytes(), "{input}");
        }
    }

    #[test]
    fn a_line_that_is_edited_is_not_taken_at_its_word() {
        assert_eq!(as_command(&parse("ls<space>-l<enter>")), "ls -l");
        assert!(as_command(&parse("rx<bs>m a")).contains("eval"));
    }
}
