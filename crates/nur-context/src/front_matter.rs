//! The YAML block at the head of a skill or an agent's definition.

use yaml_rust2::parser::{Event, Parser};

/// Several times the longest description in common use.
const MAX_FIELD_BYTES: usize = 32 * 1024;

/// Each field is read alone and only when asked for. Files written for other agents carry fields
/// of their own, often not valid YAML, and those must not spoil the ones that nur uses.
pub(crate) struct FrontMatter<'a> {
    head: &'a str,
    pub body: &'a str,
}

impl<'a> FrontMatter<'a> {
    pub(crate) fn split(text: &'a str) -> Result<Self, String> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let (_, rest) = (text.trim_start().split_once('\n'))
            .filter(|(first, _)| is_fence(first))
            .ok_or("it must begin with a `---` block that gives its name and description")?;
        let mut length = 0;
        for line in rest.split_inclusive('\n') {
            if is_fence(line) {
                return Ok(Self { head: &rest[..length], body: rest[length + line.len()..].trim() });
            }
            length += line.len();
        }
        Err("the `---` block at its head is never closed".into())
    }

    /// For a file whose block is optional. A `---` that is never closed is then a horizontal rule.
    pub(crate) fn split_if_any(text: &'a str) -> Self {
        Self::split(text).unwrap_or(Self { head: "", body: text.trim() })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.head.trim().is_empty()
    }

    /// All that follows `key:`, up to the next field.
    pub(crate) fn source(&self, key: &str) -> Option<String> {
        let mut lines = self.head.lines();
        let first = lines.find_map(|line| {
            let (name, value) = line.split_once(':')?;
            folded(name.trim_end()).eq(folded(key)).then_some(value)
        })?;
        let rest = lines
            .take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '\u{a0}', '-', '#', ']']));
        let rest = rest.filter(|line| !line.starts_with('#'));
        Some(std::iter::once(first).chain(rest).collect::<Vec<_>>().join("\n"))
    }

    /// A field as one line. The items of a list are joined by commas.
    pub(crate) fn field(&self, key: &str) -> Result<Option<String>, String> {
        let Some(source) = self.source(key) else { return Ok(None) };
        if source.len() > MAX_FIELD_BYTES {
            return Err(format!("`{key}` is over the limit of {} kB", MAX_FIELD_BYTES / 1024));
        }
        // Unquoted prose is taken as typed, since YAML would trip on a colon in it.
        let is_prose = !source.trim_start().starts_with(['"', '\'', '|', '>', '[', '{', '-']);
        let text = if is_prose {
            source
        } else {
            scalar_or_list(key, &source).or_else(|fault| as_typed(&source).ok_or(fault))?
        };
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Some(line).filter(|line| !line.is_empty()))
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        match self.list(key)?.first()?.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// A field as a list, whether it is written as one or with commas. It is not read as YAML, in
    /// which an unquoted glob such as `**/*.ts` is an alias.
    pub(crate) fn list(&self, key: &str) -> Option<Vec<String>> {
        let source = self.source(key)?.replace(['"', '\'', '“', '”', '‘', '’'], "");
        let lines = source.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
        let items = lines.map(|line| line.strip_prefix('-').map_or(line, str::trim_start));
        let joined =
            items.filter(|item| !matches!(*item, "" | "|" | ">" | "|-" | ">-")).collect::<Vec<_>>().join(",");
        if joined.is_empty() {
            return None;
        }
        let inside = joined.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(&joined);
        Some(split_outside_brackets(inside, |c| c == ',').map(String::from).collect())
    }

    /// Those of `keys` that it has.
    pub(crate) fn present<'k>(&self, keys: &[&'k str]) -> Vec<&'k str> {
        keys.iter()
            .copied()
            .filter(|key| self.source(key).is_some_and(|value| !value.trim().is_empty()))
            .collect()
    }

    /// Every definition has a name, which defaults to its file's.
    pub(crate) fn name(&self, default: &str) -> Result<String, String> {
        Ok(slug(self.field("name")?.as_deref().unwrap_or(default)))
    }

    pub(crate) fn description(&self) -> Result<String, String> {
        self.field("description")?.ok_or_else(|| "it has no `description`".into())
    }
}

/// A key without the differences that people do not mean: letter case, dashes and underscores.
fn folded(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|c| !matches!(c, '-' | '_' | '"')).map(|c| c.to_ascii_lowercase())
}

/// The pieces between separators, each trimmed. A separator within brackets does not count.
pub(crate) fn split_outside_brackets(
    text: &str,
    is_separator: fn(char) -> bool,
) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let splits = move |c: char| {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_separator(c)
    };
    text.split(splits).map(str::trim).filter(|piece| !piece.is_empty())
}

/// One line that only looks like YAML, as in `[Beta] Deploys` or `"Fix" a bug`.
fn as_typed(source: &str) -> Option<String> {
    let line = source.trim();
    let closer = match line.chars().next()? {
        '[' if !line[1..].trim_start().starts_with(['[', '{', '&', '*']) => ']',
        quote @ ('"' | '\'') => quote,
        _ => return None,
    };
    let inside = line[1..].strip_suffix(closer).filter(|_| closer != ']');
    (line[1..].contains(closer) && !line.contains('\n')).then(|| inside.unwrap_or(line).into())
}

/// A name as it is typed after a slash.
pub(crate) fn slug(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join("-").to_lowercase()
}

/// Reads the parser's events and builds no tree, so nesting costs no stack and an alias no memory.
fn scalar_or_list(key: &str, source: &str) -> Result<String, String> {
    let document = format!("value: {source}\n");
    let mut parser = Parser::new_from_str(&document);
    let mut next = || match parser.next_token() {
        Ok((event, _)) => Ok(event),
        Err(error) => Err(format!("`{key}` is not valid YAML ({})", error.info())),
    };
    while !matches!(next()?, Event::Scalar(..) | Event::StreamEnd) {}
    let mut items = Vec::new();
    let mut is_in_list = false;
    loop {
        match next()? {
            Event::Scalar(text, ..) => items.push(text),
            Event::SequenceStart(..) if !is_in_list => is_in_list = true,
            Event::SequenceEnd => {}
            Event::MappingEnd | Event::StreamEnd => return Ok(items.join(", ")),
            _ => return Err(format!("`{key}` must be text or a flat list, with no aliases")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_reads_the_same_however_it_is_written() {
        for head in [
            "description: Use when: a PDF is named",
            "Description :   Use when: a PDF is named  ",
            "description: \"Use when: a PDF is named\"",
            "description: >-\n  Use when: a PDF\n  is named\nlicense: MIT",
            "description: |\n  Use when: a PDF\n\n  is named",
            "hint: [a] [b]\nmetadata:\n  description: no\ndescription: Use when: a PDF\n  is named",
        ] {
            let text = format!("\n---  \n{head}\n---\n\nBody\n---\nMore\n");
            let parsed = FrontMatter::split(&text).unwrap();
            assert_eq!(parsed.field("description"), Ok(Some("Use when: a PDF is named".into())), "{head}");
            assert_eq!(parsed.body, "Body\n---\nMore");
        }
    }

    #[test]
    fn nesting_and_aliases_are_refused_without_being_expanded() {
        let laughs = (1..40).map(|n| format!("\n  - &a{n} [{}]", format!("*a{0}, ", n - 1).repeat(9)));
        for (value, fault) in [
            (format!("\n  {}x", "- ".repeat(100_000)), "over the limit"),
            (format!("\n  {}x", "- ".repeat(10_000)), "flat list"),
            ("[".repeat(10_000), "`description`"),
            ("{a: ".repeat(5_000), "`description`"),
            (format!("\n  - &a0 lol{}", laughs.collect::<String>()), "flat list"),
            ("[&a lol, *a]".into(), "no aliases"),
        ] {
            let text = format!("---\ndescription: {value}\n---\n");
            let error = FrontMatter::split(&text).unwrap().field("description").unwrap_err();
            assert!(error.contains(fault), "{error}");
        }
    }

    #[test]
    fn a_malformed_head_names_its_fault() {
        for (text, fault) in [
            ("# Title", "must begin"),
            ("---\nname: a\n", "never closed"),
            ("---\nname: a\n---\n", "no `description`"),
            ("---\nname: [a\ndescription: b\n---\n", "`name` is not valid YAML"),
        ] {
            let error = FrontMatter::split(text)
                .and_then(|parsed| parsed.name("a").and(parsed.description()))
                .unwrap_err();
            assert!(error.contains(fault), "{error}");
        }
    }
}
