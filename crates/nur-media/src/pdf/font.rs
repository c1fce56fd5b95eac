//! What a font's codes say, and how wide they are.

use std::collections::HashMap;

use lopdf::{Dictionary, Document, Object};

use super::characters::Characters;

/// For a standard font, whose widths are not in the file.
const USUAL_WIDTH: f32 = 500.0;

pub(super) struct Font {
    characters: Characters,
    pub code_bytes: usize,
    widths: HashMap<u16, f32>,
    default_width: f32,
    /// From the units of the widths to those of the text.
    scale: f32,
}

impl Font {
    pub(super) fn new<'a>(document: &'a Document, font: &'a Dictionary) -> Self {
        let list = |owner: &'a Dictionary, key: &[u8]| -> Vec<&'a Object> {
            let items = owner.get_deref(key, document).and_then(Object::as_array).into_iter().flatten();
            items.filter_map(|item| Some(document.dereference(item).ok()?.1)).collect()
        };
        let number =
            |owner: &Dictionary, key: &[u8]| owner.get_deref(key, document).and_then(Object::as_float).ok();

        let scale =
            list(font, b"FontMatrix").first().and_then(|first| first.as_float().ok()).unwrap_or(0.001);
        match list(font, b"DescendantFonts").first().and_then(|inner| inner.as_dict().ok()) {
            Some(inner) => Self {
                characters: Characters::of(document, font, true),
                code_bytes: 2,
                widths: composite_widths(&list(inner, b"W")),
                default_width: number(inner, b"DW").unwrap_or(1000.0),
                scale,
            },
            None => {
                let first = number(font, b"FirstChar").unwrap_or(0.0) as u16;
                let widths = run_of_widths(first, list(font, b"Widths")).collect();
                Self {
                    characters: Characters::of(document, font, false),
                    code_bytes: 1,
                    widths,
                    default_width: USUAL_WIDTH,
                    scale,
                }
            }
        }
    }

    pub(super) fn decode(&self, codes: &[u8]) -> String {
        let mut text = String::new();
        for code in codes.chunks(self.code_bytes) {
            self.characters.push(number(code), &mut text);
        }
        text
    }

    /// As a share of the font's size.
    pub(super) fn width(&self, code: &[u8]) -> f32 {
        self.widths.get(&number(code)).unwrap_or(&self.default_width) * self.scale
    }
}

fn number(code: &[u8]) -> u16 {
    code.iter().fold(0, |code, &byte| code << 8 | u16::from(byte))
}

fn run_of_widths<'a>(
    first: u16,
    widths: impl IntoIterator<Item = &'a Object>,
) -> impl Iterator<Item = (u16, f32)> {
    (first..=u16::MAX).zip(widths.into_iter().map(|width| width.as_float().unwrap_or(0.0)))
}

/// Entries are `first [widths]` or `first last width`.
fn composite_widths(mut entries: &[&Object]) -> HashMap<u16, f32> {
    let code = |object: &Object| object.as_float().unwrap_or(0.0) as u16;
    let mut widths = Vec::new();
    while widths.len() <= usize::from(u16::MAX) {
        entries = match entries {
            [first, Object::Array(run), rest @ ..] => {
                widths.extend(run_of_widths(code(first), run));
                rest
            }
            [first, last, width, rest @ ..] => {
                widths.extend((code(first)..=code(last)).map(|code| (code, width.as_float().unwrap_or(0.0))));
                rest
            }
            _ => break,
        };
    }
    widths.into_iter().collect()
}
