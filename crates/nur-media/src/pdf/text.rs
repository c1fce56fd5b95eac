//! Follows a page's text operators. Most files hold no spaces or line ends, only positions.

use std::{collections::HashMap, rc::Rc};

use lopdf::{
    Dictionary, Document, Object, ObjectId,
    content::{Content, Operation},
};

use super::{MAX_STREAM_BYTES, font::Font};

/// Forms can draw each other without end.
const MAX_FORMS: usize = 2_000;
const MAX_FORM_DEPTH: usize = 8;
const MAX_PAGE_DEPTH: usize = 64;
/// Gaps, as shares of the font's size.
const WORD_GAP: f32 = 0.15;
const LINE_GAP: f32 = 0.6;

#[derive(Clone, Copy)]
struct Matrix([f32; 6]);

impl Matrix {
    const IDENTITY: Self = Self::shift(0.0, 0.0);

    const fn shift(x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    fn then(self, Self(next): Self) -> Self {
        let [a, b, c, d, x, y] = self.0;
        let across = |u: f32, v: f32| u * next[0] + v * next[2];
        let up = |u: f32, v: f32| u * next[1] + v * next[3];
        Self([across(a, b), up(a, b), across(c, d), up(c, d), across(x, y) + next[4], up(x, y) + next[5]])
    }
}

/// What `q` saves.
#[derive(Clone)]
struct State {
    transform: Matrix,
    font: Option<Rc<Font>>,
    size: f32,
    leading: f32,
    character_spacing: f32,
    word_spacing: f32,
}

struct Reader<'a> {
    document: &'a Document,
    fonts: HashMap<*const Dictionary, Rc<Font>>,
    state: State,
    line: Matrix,
    cursor: Matrix,
    /// Where on the page the last text ended.
    last_end: Option<Matrix>,
    forms: usize,
    text: String,
}

pub(super) fn of_page(document: &Document, page: ObjectId) -> lopdf::Result<String> {
    // A page inherits the resources of the nodes above it.
    let nodes = std::iter::successors(document.get_dictionary(page).ok(), |node| {
        dictionary(document, node, b"Parent")
    });
    let resources: Vec<_> =
        nodes.take(MAX_PAGE_DEPTH).filter_map(|node| dictionary(document, node, b"Resources")).collect();
    let state = State {
        transform: Matrix::IDENTITY,
        font: None,
        size: 1.0,
        leading: 0.0,
        character_spacing: 0.0,
        word_spacing: 0.0,
    };
    let mut reader = Reader {
        document,
        fonts: HashMap::new(),
        state,
        line: Matrix::IDENTITY,
        cursor: Matrix::IDENTITY,
        last_end: None,
        forms: 0,
        text: String::new(),
    };
    reader.read(&document.get_page_content_with_limit(page, MAX_STREAM_BYTES)?, &resources, 0)?;
    let ligatures = [("ﬀ", "ff"), ("ﬁ", "fi"), ("ﬂ", "fl"), ("ﬃ", "ffi"), ("ﬄ", "ffl")];
    Ok(ligatures.iter().fold(reader.text, |text, (joined, apart)| text.replace(joined, apart)))
}

fn dictionary<'a>(document: &'a Document, owner: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
    owner.get_deref(key, document).and_then(Object::as_dict).ok()
}

impl<'a> Reader<'a> {
    fn read(&mut self, content: &[u8], resources: &[&'a Dictionary], depth: usize) -> lopdf::Result<()> {
        let mut saved = Vec::new();
        for Operation { operator, operands } in Content::decode(content)?.operations {
            let numbers: Vec<_> = operands.iter().filter_map(|operand| operand.as_float().ok()).collect();
            match (operator.as_str(), numbers.as_slice()) {
                ("q", _) => saved.push(self.state.clone()),
                ("Q", _) if let Some(state) = saved.pop() => self.state = state,
                ("cm", _) if let Ok(matrix) = numbers[..].try_into() => {
                    self.state.transform = Matrix(matrix).then(self.state.transform);
                }
                ("BT", _) => self.start_line(Matrix::IDENTITY),
                ("Tm", _) if let Ok(matrix) = numbers[..].try_into() => self.start_line(Matrix(matrix)),
                ("Td", &[x, y]) => self.start_line(Matrix::shift(x, y).then(self.line)),
                ("TD", &[x, y]) => {
                    self.state.leading = -y;
                    self.start_line(Matrix::shift(x, y).then(self.line));
                }
                ("TL", &[leading]) => self.state.leading = leading,
                ("Tc", &[spacing]) => self.state.character_spacing = spacing,
                ("Tw", &[spacing]) => self.state.word_spacing = spacing,
                ("Tf", &[size]) => {
                    self.state.size = size;
                    self.state.font = self.font(resources, &operands);
                }
                ("T*" | "'" | "\"", _) => {
                    self.start_line(Matrix::shift(0.0, -self.state.leading).then(self.line));
                    self.show(operands.last().map(std::slice::from_ref).unwrap_or_default());
                }
                ("Tj" | "TJ", _) => self.show(&operands),
                ("Do", _) if depth < MAX_FORM_DEPTH && self.forms < MAX_FORMS => {
                    // A form that cannot be read leaves the rest of the page.
                    self.read_form(resources, &operands, depth);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn resource(&self, resources: &[&'a Dictionary], kind: &[u8], operands: &[Object]) -> Option<&'a Object> {
        let name = operands.first()?.as_name().ok()?;
        resources
            .iter()
            .find_map(|owner| dictionary(self.document, owner, kind)?.get_deref(name, self.document).ok())
    }

    fn font(&mut self, resources: &[&'a Dictionary], operands: &[Object]) -> Option<Rc<Font>> {
        let font = self.resource(resources, b"Font", operands)?.as_dict().ok()?;
        Some(self.fonts.entry(font).or_insert_with(|| Rc::new(Font::new(self.document, font))).clone())
    }

    fn read_form(&mut self, resources: &[&'a Dictionary], operands: &[Object], depth: usize) -> Option<()> {
        let form = self.resource(resources, b"XObject", operands)?.as_stream().ok()?;
        form.dict.get(b"Subtype").and_then(Object::as_name).ok().filter(|kind| kind == b"Form")?;
        self.forms += 1;
        let content = form.get_plain_content_with_limit(MAX_STREAM_BYTES).ok()?;
        let own = dictionary(self.document, &form.dict, b"Resources");
        let resources: Vec<_> = own.into_iter().chain(resources.iter().copied()).collect();
        let saved = self.state.clone();
        let read = self.read(&content, &resources, depth + 1);
        self.state = saved;
        read.ok()
    }

    fn start_line(&mut self, at: Matrix) {
        self.line = at;
        self.cursor = at;
    }

    fn advance(&mut self, distance: f32) {
        self.cursor = Matrix::shift(distance, 0.0).then(self.cursor);
    }

    fn show(&mut self, items: &[Object]) {
        for item in items {
            match item {
                Object::Array(items) => self.show(items),
                Object::String(codes, _) => self.show_string(codes),
                _ => self.advance(-item.as_float().unwrap_or(0.0) / 1000.0 * self.state.size),
            }
        }
    }

    fn show_string(&mut self, codes: &[u8]) {
        let Some(font) = self.state.font.clone() else { return };
        let text = font.decode(codes);
        match self.separator() {
            Some(' ') if self.text.ends_with(' ') || text.starts_with(' ') => {}
            separator => self.text.extend(separator),
        }
        self.text += &text;
        for code in codes.chunks(font.code_bytes) {
            let State { size, character_spacing, word_spacing, .. } = self.state;
            self.advance(
                font.width(code) * size + character_spacing + if code == b" " { word_spacing } else { 0.0 },
            );
        }
        self.last_end = Some(self.cursor.then(self.state.transform));
    }

    /// What stands for the distance from the last text, measured along the line and across it.
    fn separator(&self) -> Option<char> {
        let [.., last_x, last_y] = self.last_end?.0;
        let [a, b, _, _, x, y] = self.cursor.then(self.state.transform).0;
        let unit = (a * a + b * b) * self.state.size.abs();
        let along = ((x - last_x) * a + (y - last_y) * b) / unit;
        let across = ((y - last_y) * a - (x - last_x) * b) / unit;
        if across.abs() > LINE_GAP {
            return Some('\n');
        }
        (!(-1.0..=WORD_GAP).contains(&along)).then_some(' ')
    }
}
