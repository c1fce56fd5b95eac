//! Between a file's bytes and the text that a model reads and writes. Nothing is guessed: a file
//! is UTF-16 if it starts with that mark, in another encoding if the call says so, and otherwise
//! its bytes are left as they are.

use std::{borrow::Cow, collections::HashMap};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use nur_model::{Arguments, Names, ToolError};

pub(crate) const ENCODING: Names = &["encoding", "charset"];
pub(crate) const EXAMPLES: &str = "such as windows-1252, shift_jis or gbk";

/// Names that programmers use, and the web's standard does not.
const OTHER_NAMES: [(&str, &str); 8] = [
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("cp874", "tis-620"),
    ("macroman", "macintosh"),
    ("ascii", "utf-8"),
    ("usascii", "utf-8"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Codec(&'static Encoding);

impl Codec {
    /// Passes any bytes through.
    pub(crate) const UTF8: Self = Self(UTF_8);

    pub(crate) fn named(arguments: Arguments<'_>) -> Result<Option<Self>, ToolError> {
        let Some(name) = arguments.optional(ENCODING)? else { return Ok(None) };
        let name = name.trim().to_lowercase();
        let joined = name.replace(['-', '_', ' '], "").replace("sig", "").replace("utf16", "utf-16");
        let other = OTHER_NAMES.iter().find(|(other, _)| *other == joined).map(|(_, label)| *label);
        let labels = other.into_iter().map(String::from).chain([name.replace('_', "-"), name, joined]);
        let found = labels.into_iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        let unknown =
            || ToolError::wrong(ENCODING, &format!("an encoding {EXAMPLES} (convert others with iconv)"));
        found.map(|found| Some(Self(found))).ok_or_else(unknown)
    }

    pub(crate) fn from_mark(bytes: &[u8]) -> Option<Self> {
        // UTF-32's mark starts with UTF-16's.
        let (found, _) = Encoding::for_bom(bytes).filter(|_| !bytes.starts_with(b"\xff\xfe\0\0"))?;
        Some(Self(found)).filter(|codec| codec.is_utf16())
    }

    pub(crate) fn of(bytes: &[u8], named: Option<Self>) -> Self {
        Self::from_mark(bytes).or(named).unwrap_or(Self::UTF8)
    }

    pub(crate) fn name(self) -> &'static str {
        self.0.name()
    }

    pub(crate) fn is_utf16(self) -> bool {
        self.0 == UTF_16LE || self.0 == UTF_16BE
    }

    /// As UTF-8, with any mark kept, and whether all of it was valid.
    pub(crate) fn decode(self, bytes: &[u8]) -> (Cow<'_, [u8]>, bool) {
        if self == Self::UTF8 {
            return (bytes.into(), str::from_utf8(bytes).is_ok());
        }
        let (text, had_errors) = self.0.decode_without_bom_handling(bytes);
        (text.into_owned().into_bytes().into(), !had_errors)
    }

    /// A line that `before` has keeps its bytes, since some encodings can spell a character in two
    /// ways. The error is a character that this encoding lacks.
    pub(crate) fn encode(self, text: Vec<u8>, before: &[u8]) -> Result<Vec<u8>, char> {
        if self == Self::UTF8 {
            return Ok(text);
        }
        let text = String::from_utf8_lossy(&text);
        if self.is_utf16() {
            let bytes = if self.0 == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(bytes).collect());
        }
        let decoded = |line| Some((self.0.decode_without_bom_handling_and_without_replacement(line)?, line));
        let old_lines: HashMap<_, _> = before.split(|&byte| byte == b'\n').filter_map(decoded).collect();
        let mut lines = Vec::new();
        for line in text.split('\n') {
            let (bytes, _, has_gaps) = self.0.encode(line);
            if has_gaps && !old_lines.contains_key(line) {
                return Err(line.chars().find(|c| self.0.encode(&c.to_string()).2).unwrap_or_default());
            }
            lines.push(old_lines.get(line).map_or(bytes, |&old| old.into()));
        }
        Ok(lines.join(&b'\n'))
    }
}

/// A file's text, ready to be edited.
pub(crate) struct Editable {
    pub codec: Codec,
    pub text: Vec<u8>,
    /// Its encoding is unknown, so only ASCII may be added.
    pub is_opaque: bool,
}

impl Editable {
    /// The error is for the model.
    pub(crate) fn new(bytes: &[u8], named: Option<Codec>) -> Result<Self, String> {
        let codec = Codec::of(bytes, named);
        if codec != Codec::UTF8 && !codec.is_utf16() && !bytes.is_ascii() && str::from_utf8(bytes).is_ok() {
            return Err(format!(
                "it is UTF-8, so an edit in {} would mix two encodings. Leave `encoding` out.",
                codec.name()
            ));
        }
        let (text, is_valid) = codec.decode(bytes);
        if !is_valid && codec != Codec::UTF8 {
            return Err(format!(
                "it is not valid {}, so an edit would damage it. Check it with file or iconv.",
                codec.name()
            ));
        }
        Ok(Self { codec, text: text.into_owned(), is_opaque: !is_valid })
    }

    pub(crate) fn admit(&self, addition: &str) -> Result<(), String> {
        if self.is_opaque && !addition.is_ascii() {
            Err(needs_encoding("the new text is not plain ASCII"))
        } else {
            Ok(())
        }
    }
}

pub(crate) fn needs_encoding(why: &str) -> String {
    format!(
        "it is not UTF-8, and {why}. Read it with `encoding` ({EXAMPLES}) until it looks right, and give the same `encoding` here."
    )
}
