//! The text that a font's codes stand for. lopdf can tell too, but its table of glyph names alone
//! would add half a megabyte to the binary.

use std::collections::HashMap;

use encoding_rs::{MACINTOSH, WINDOWS_1252};
use lopdf::{Dictionary, Document, Object};

use super::MAX_STREAM_BYTES;

/// The glyphs of ASCII that are not letters, in order from the space.
const PUNCTUATION: &str = "space exclam quotedbl numbersign dollar percent ampersand quotesingle parenleft parenright \
    asterisk plus comma hyphen period slash zero one two three four five six seven eight nine colon semicolon less \
    equal greater question at bracketleft backslash bracketright asciicircum underscore grave braceleft bar \
    braceright asciitilde";
const OTHERS: &str = "quoteleft ‘ quoteright ’ quotedblleft “ quotedblright ” endash – emdash — minus − bullet • \
    ellipsis … germandbls ß ae æ oe œ oslash ø degree ° multiply × section § copyright © Euro € sterling £ dotlessi ı \
    ff ff fi fi fl fl ffi ffi ffl ffl";
const ACCENTS: [(&str, char); 8] = [
    ("grave", '\u{300}'),
    ("acute", '\u{301}'),
    ("circumflex", '\u{302}'),
    ("tilde", '\u{303}'),
    ("dieresis", '\u{308}'),
    ("ring", '\u{30a}'),
    ("caron", '\u{30c}'),
    ("cedilla", '\u{327}'),
];

pub(super) struct Characters {
    by_code: HashMap<u16, String>,
    /// A code that is not listed is itself a character.
    codes_are_unicode: bool,
}

impl Characters {
    pub(super) fn of(document: &Document, font: &Dictionary, is_composite: bool) -> Self {
        let encoding = font.get_deref(b"Encoding", document).ok();
        let details = encoding.and_then(|encoding| encoding.as_dict().ok());
        let base = details.and_then(|details| details.get(b"BaseEncoding").ok()).or(encoding);
        let base = String::from_utf8_lossy(base.and_then(|base| base.as_name().ok()).unwrap_or_default());
        let mut by_code = HashMap::new();
        let table = if base == "MacRomanEncoding" { MACINTOSH } else { WINDOWS_1252 };
        for code in (b' '..=u8::MAX).filter(|_| !is_composite) {
            by_code.insert(code.into(), table.decode_without_bom_handling(&[code]).0.into_owned());
        }
        let differences =
            details.and_then(|details| details.get_deref(b"Differences", document).ok()?.as_array().ok());
        let mut code = 0_u16;
        for item in differences.into_iter().flatten() {
            let Object::Name(name) = item else {
                code = item.as_i64().unwrap_or(0) as u16;
                continue;
            };
            by_code.extend(glyph(&String::from_utf8_lossy(name)).map(|text| (code, text)));
            code = code.saturating_add(1);
        }
        let map = font.get_deref(b"ToUnicode", document).and_then(Object::as_stream);
        if let Ok(map) = map.and_then(|map| map.get_plain_content_with_limit(MAX_STREAM_BYTES)) {
            by_code.extend(unicode_map(&String::from_utf8_lossy(&map)));
        }
        Self { by_code, codes_are_unicode: base.contains("UCS2") || base.contains("UTF16") }
    }

    pub(super) fn push(&self, code: u16, text: &mut String) {
        match self.by_code.get(&code) {
            Some(known) => *text += known,
            None => text
                .push(char::from_u32(code.into()).filter(|_| self.codes_are_unicode).unwrap_or('\u{fffd}')),
        }
    }
}

fn glyph(name: &str) -> Option<String> {
    let name = name.split('.').next()?.replace('_', "");
    let marks = (' '..='~').filter(|c| !c.is_ascii_alphabetic());
    let others: Vec<_> = OTHERS.split(' ').collect();
    let (letter, accent) = name.split_at_checked(1)?;
    let punctuation =
        PUNCTUATION.split(' ').zip(marks).find(|(known, _)| *known == name).map(|(_, mark)| mark.into());
    punctuation
        .or_else(|| others.chunks(2).find(|pair| pair[0] == name).map(|pair| pair[1].into()))
        .or_else(|| accent.is_empty().then(|| letter.into()))
        .or_else(|| {
            ACCENTS.iter().find(|(known, _)| *known == accent).map(|(_, mark)| format!("{letter}{mark}"))
        })
        .or_else(|| Some(String::from_utf16_lossy(&units(name.strip_prefix("uni")?))))
}

/// Four hexadecimal digits each, or fewer for one alone.
fn units(hex: &str) -> Vec<u16> {
    let digits: Vec<_> = hex.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks(4).map(|unit| unit.iter().fold(0, |value, &digit| value << 4 | digit as u16)).collect()
}

/// Reads a CMap's `<code> <text>`, `<first> <last> <text>` and `<first> <last> [<text> …]`.
fn unicode_map(map: &str) -> Vec<(u16, String)> {
    const MAX_ENTRIES: usize = 1 << 18;
    let mut entries = Vec::new();
    for section in map.split("beginbf").skip(1) {
        let body = section.split("endbf").next().unwrap_or_default();
        let mut items = body.split_inclusive('>').filter_map(|item| item.split_once('<')).peekable();
        while let Some((_, first)) = items.next().filter(|_| entries.len() < MAX_ENTRIES) {
            let last =
                if body.starts_with("range") { items.next().map_or(first, |(_, last)| last) } else { first };
            let [first, last] = [first, last].map(|code| units(code).first().copied().unwrap_or(0));
            if items.peek().is_some_and(|(lead, _)| lead.contains('[')) {
                entries.extend(
                    (first..=last)
                        .zip(items.by_ref().map(|(_, text)| String::from_utf16_lossy(&units(text)))),
                );
                continue;
            }
            let mut text = units(items.next().unwrap_or_default().1);
            for code in first..=last {
                entries.push((code, String::from_utf16_lossy(&text)));
                if let Some(unit) = text.last_mut() {
                    *unit = unit.wrapping_add(1);
                }
            }
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_maps_give_their_text() {
        let names = ["T", "seven", "asciitilde", "f_i", "eacute", "uni8A9E", "a.sc", "endash", "g123"];
        assert_eq!(names.iter().filter_map(|name| glyph(name)).collect::<String>(), "T7~fie\u{301}語a–");
        let map = "1 beginbfchar <01> <00660069> endbfchar 2 beginbfrange <0002><0003><0041> <04> <05> [<0078> <D83DDE42>] endbfrange";
        let (codes, text): (Vec<_>, String) = unicode_map(map).into_iter().unzip();
        assert_eq!((codes, text.as_str()), (vec![1, 2, 3, 4, 5], "fiABx🙂"));
    }
}
