//! Edits to TOML text that touch only the bytes of one key.
//!
//! A document that is parsed and printed again loses its line endings and may reorder dotted keys,
//! so the parser only says where things are.

use std::ops::Range;

use toml_edit::{Document, Item, TableLike};

/// A `key = value`.
pub struct Pair {
    pub path: Vec<String>,
    pub key_start: usize,
    pub value: Range<usize>,
    /// Where a list's last element ends.
    last_element_end: Option<usize>,
    /// The index of its section, or `None` inside an inline table.
    section: Option<usize>,
}

/// A `[header]`, or the top of the file, with what is written below it.
struct Section {
    path: Vec<String>,
    header: Range<usize>,
}

pub struct Outline<'a> {
    text: &'a str,
    pub pairs: Vec<Pair>,
    sections: Vec<Section>,
}

impl<'a> Outline<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let top = Section { path: Vec::new(), header: 0..0 };
        let mut outline = Self { text, pairs: Vec::new(), sections: vec![top] };
        outline.visit(Document::parse(text).ok()?.as_table(), &[], Some(0));
        Some(outline)
    }

    fn visit(&mut self, table: &dyn TableLike, within: &[String], section: Option<usize>) {
        for (name, item) in table.iter() {
            let path = [within, &[name.to_owned()]].concat();
            match item {
                Item::Table(table) => self.visit_table(table, &path, section),
                Item::ArrayOfTables(tables) => {
                    for table in tables {
                        self.visit_table(table, &path, section);
                    }
                }
                Item::Value(value) => {
                    let inline = value.as_inline_table();
                    if let Some(key) = table.key(name).and_then(|key| key.span())
                        && let Some(span) = value.span()
                        && !inline.is_some_and(|table| table.is_dotted())
                    {
                        let last = value.as_array().and_then(|array| array.iter().last()?.span());
                        let last_element_end = last.map(|span| span.end);
                        self.pairs.push(Pair {
                            path: path.clone(),
                            key_start: key.start,
                            value: span,
                            last_element_end,
                            section,
                        });
                    }
                    if let Some(table) = inline {
                        self.visit(table, &path, None);
                    }
                }
                Item::None => {}
            }
        }
    }

    fn visit_table(&mut self, table: &toml_edit::Table, path: &[String], mut section: Option<usize>) {
        if let Some(span) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) {
            // Whether the span takes in the table's body differs between versions of the parser.
            let line = &self.text[span.start..self.line_end(span.start).min(span.end)];
            let header = span.start..span.start + line.trim_end().len();
            section = Some(self.sections.len());
            self.sections.push(Section { path: path.to_vec(), header });
        }
        self.visit(table, path, section);
    }

    pub fn find(&self, path: &[String]) -> Option<&Pair> {
        self.pairs.iter().find(|pair| pair.path == path)
    }

    pub fn line_of(&self, pair: &Pair) -> usize {
        self.text[..pair.key_start].matches('\n').count() + 1
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |at| offset + at + 1)
    }

    pub fn replace(&self, range: Range<usize>, with: &str) -> String {
        [&self.text[..range.start], with, &self.text[range.end..]].concat()
    }

    /// Turns the lines of a pair into comments.
    pub fn comment_out(&self, pair: &Pair) -> String {
        let lines = self.line_start(pair.key_start)..pair.value.end;
        self.replace(lines.clone(), &format!("# {}", self.text[lines].replace('\n', "\n# ")))
    }

    /// Adds an element to a list, or to a lone value that stands for one.
    pub fn push(&self, list: &Pair, element: &str) -> String {
        let start = list.value.start;
        let old = &self.text[list.value.clone()];
        match list.last_element_end {
            Some(end) => self.replace(end..end, &format!(", {element}")),
            None if old.starts_with('[') => self.replace(start + 1..start + 1, element),
            None => self.replace(list.value.clone(), &format!("[{old}, {element}]")),
        }
    }

    /// Inserts whole lines at the start of a line or the end of the text, with the file's own ending.
    fn insert_lines(&self, at: usize, lines: &str) -> String {
        let unended = at > 0 && !self.text[..at].ends_with('\n');
        let lines = format!("{}{lines}\n", if unended { "\n" } else { "" });
        self.replace(at..at, &if self.text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines })
    }

    pub fn append_section(&self, header: &str, body: &str) -> String {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.insert_lines(self.text.len(), &format!("{gap}{header}\n{body}"))
    }

    /// Adds a key that the text does not have, in the most natural place that TOML allows.
    pub fn insert(&self, path: &[String], value: &str) -> String {
        let line = |depth: usize| format!("{} = {value}", dotted(&path[depth..]));
        let holders = self.pairs.iter().filter(|pair| path.starts_with(&pair.path));
        if let Some(table) = holders.max_by_key(|pair| pair.path.len()) {
            let open = table.value.start + 1;
            let is_empty = !self.pairs.iter().any(|pair| (open..table.value.end).contains(&pair.key_start));
            return self.replace(
                open..open,
                &format!(" {}{}", line(table.path.len()), if is_empty { " " } else { "," }),
            );
        }
        let holders = self.sections.iter().enumerate().filter(|(_, section)| path.starts_with(&section.path));
        let index = holders.max_by_key(|(_, section)| section.path.len()).map_or(0, |(index, _)| index);
        let depth = self.sections[index].path.len();
        let parent = path.len() - 1;
        let below_new_header = (depth < parent)
            .then(|| self.append_section(&format!("[{}]", dotted(&path[..parent])), &line(parent)))
            .filter(|text| Outline::parse(text).is_some());
        below_new_header.unwrap_or_else(|| self.insert_lines(self.section_end(index), &line(depth)))
    }

    fn section_end(&self, index: usize) -> usize {
        let last_value =
            self.pairs.iter().filter(|pair| pair.section == Some(index)).map(|pair| pair.value.end).max();
        if let Some(end) = last_value.or((index > 0).then(|| self.sections[index].header.end)) {
            return self.line_end(end);
        }
        let Some(first_header) = self.sections[1..].iter().map(|section| section.header.start).min() else {
            return self.text.len();
        };
        // The comments right above a header belong to it.
        let above = &self.text[..self.line_start(first_header)];
        let comments =
            above.split_inclusive('\n').rev().take_while(|line| line.trim_start().starts_with('#'));
        above.len() - comments.map(str::len).sum::<usize>()
    }

    /// The text without the `chosen` pairs, and without the headers at or below `path`.
    pub fn remove(&self, path: &[String], chosen: impl Fn(&Pair) -> bool) -> String {
        let headers = self.sections.iter().filter(|section| section.path.starts_with(path));
        let mut cuts: Vec<_> = headers.map(|section| self.whole_lines(section.header.clone())).collect();
        cuts.extend(self.pairs.iter().filter(|pair| chosen(pair)).map(|pair| match pair.section {
            Some(_) => self.whole_lines(pair.key_start..pair.value.end),
            None => self.with_comma(pair),
        }));
        cuts.sort_by_key(|cut| cut.start);
        let mut kept = String::new();
        let mut from = 0;
        for cut in cuts {
            kept.push_str(&self.text[from..cut.start.max(from)]);
            from = from.max(cut.end);
        }
        kept + &self.text[from..]
    }

    /// The lines that `range` is on, short of a comment at the end.
    fn whole_lines(&self, range: Range<usize>) -> Range<usize> {
        let end = self.line_end(range.end);
        self.line_start(range.start)..self.text[range.end..end].find('#').map_or(end, |at| range.end + at)
    }

    fn with_comma(&self, pair: &Pair) -> Range<usize> {
        let start = self.text[..pair.key_start].rfind(['{', ',', '\n']).unwrap_or_default();
        match self.text[pair.value.end..].trim_start().strip_prefix(',') {
            Some(rest) => start + 1..self.text.len() - rest.len(),
            None if self.text[start..].starts_with(',') => start..pair.value.end,
            None => start + 1..pair.value.end,
        }
    }
}

pub fn dotted(path: &[String]) -> String {
    path.iter().map(|name| toml_edit::Key::new(name).to_string()).collect::<Vec<_>>().join(".")
}
