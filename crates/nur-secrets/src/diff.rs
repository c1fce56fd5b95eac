//! The secrets on either side of git's diffs of secret files.

use crate::{
    files,
    parse::{self, Source},
};

/// What the first line of a file's diff starts with. The last two kinds are a merge's.
const HEADER: &str = "diff --";
const KINDS: [&str; 3] = ["git ", "cc ", "combined "];
/// The first words of the lines between that one and the first hunk.
const PREAMBLE: [&str; 11] =
    ["---", "+++", "copy", "deleted", "dissimilarity", "index", "mode", "new", "old", "rename", "similarity"];

/// Follows the diffs in a text, which may come in pieces.
#[derive(Default)]
pub(crate) struct DiffReader {
    open: Option<Diff>,
    /// Whether the last piece ended inside a line of a secret file.
    is_in_content: bool,
}

struct Diff {
    source: Source,
    /// The width of what stands before each line, as with `git log --graph`.
    margin: usize,
    /// How many signs a line starts with. It is zero until the first hunk.
    parents: usize,
    /// What the hunk still has to show, summed over its sides.
    lines_left: usize,
}

enum Line<'a> {
    Content(&'a str),
    Syntax,
    Outside,
}

impl DiffReader {
    /// Whether the next line may be of a secret file.
    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub(crate) fn secrets_in(&mut self, piece: &str) -> Vec<String> {
        let mut found = Vec::new();
        if !self.is_open() && !piece.contains(HEADER) {
            return found;
        }
        let mut content = String::new();
        for line in piece.split_inclusive('\n') {
            if self.is_in_content {
                content.push_str(line);
            } else {
                let line = without_number(line);
                let is_header = after_header(line).is_some();
                match self.open.as_mut().filter(|_| !is_header).map_or(Line::Outside, |diff| diff.read(line))
                {
                    Line::Content(text) => {
                        content.push_str(text);
                        self.is_in_content = true;
                    }
                    Line::Syntax => {}
                    Line::Outside => {
                        found.extend(self.take_secrets(&mut content));
                        self.open = Diff::starting_at(line);
                    }
                }
            }
            self.is_in_content &= !line.ends_with('\n');
        }
        found.extend(self.take_secrets(&mut content));
        found
    }

    fn take_secrets(&self, content: &mut String) -> Vec<String> {
        let content = std::mem::take(content);
        self.open.as_ref().map(|diff| parse::in_file(&content, diff.source)).unwrap_or_default()
    }
}

impl Diff {
    fn starting_at(line: &str) -> Option<Self> {
        let (before, paths) = after_header(line)?;
        let name = paths.trim_end().trim_end_matches('"').rsplit(['/', ' ']).next()?;
        let is_margin = before.bytes().all(|byte| b"|/\\*_ +->".contains(&byte));
        let margin = if is_margin { before.len() } else { 0 };
        Some(Self { source: files::source_of(name.as_ref())?, margin, parents: 0, lines_left: 0 })
    }

    fn read<'a>(&mut self, line: &'a str) -> Line<'a> {
        let line = line.get(self.margin..).unwrap_or_default();
        let mut words = line.split(' ');
        let first_word = words.next().unwrap_or_default();
        if first_word.starts_with("@@") {
            self.parents = first_word.len() - 1;
            let length =
                |range: &str| range.split_once(',').map_or(1, |(_, lines)| lines.parse().unwrap_or(0));
            self.lines_left = words.take(self.parents + 1).map(length).fold(0, usize::saturating_add);
            return Line::Syntax;
        }
        if self.lines_left == 0 {
            let goes_on = if self.parents == 0 { PREAMBLE.contains(&first_word) } else { first_word == "\\" };
            return if goes_on { Line::Syntax } else { Line::Outside };
        }
        let are_signs = |(signs, _): &(&str, &str)| signs.bytes().all(|sign| b"+- ".contains(&sign));
        let (sides, text) = match line.split_at_checked(self.parents).filter(are_signs) {
            Some((signs, text)) if signs.contains('-') => (signs.matches('-').count(), text),
            Some((signs, text)) => (1 + signs.matches(' ').count(), text),
            // An empty line that has lost its signs.
            None if line.trim().is_empty() => (self.parents + 1, line),
            // A remark, such as that lines were left out.
            None => return Line::Syntax,
        };
        self.lines_left = self.lines_left.saturating_sub(sides);
        Line::Content(text)
    }
}

/// What stands before a diff's header, and the paths after it.
fn after_header(line: &str) -> Option<(&str, &str)> {
    let (before, rest) = line.split_once(HEADER)?;
    Some((before, KINDS.iter().find_map(|kind| rest.strip_prefix(kind))?))
}

/// A line of a patch that is listed with line numbers.
fn without_number(line: &str) -> &str {
    let number = line.trim_start_matches(' ');
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
    // A line of context starts with one space, and a padded number with more.
    let is_numbered = rest.len() < number.len() && line.len() - number.len() != 1;
    rest.strip_prefix('\t').filter(|_| is_numbered).unwrap_or(line)
}
