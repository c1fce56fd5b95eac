//! The secrets on either side of git's diffs of secret files.

use crate::{
    files,
    parse::{self, Source},
};

/// What the first line of a file's diff starts with. The last two kinds are a merge's.
const HEADER: &str = "diff --";
const KINDS: [&str; 3] = ["git ", "cc ", "combined "];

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
    /// What the hunk still has to show, summed over its sides. If that is not known, an empty line ends it.
    lines_left: Option<usize>,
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
                let header = after_header(line);
                let open = self.open.as_mut().filter(|_| header.is_none());
                match open.map_or(Line::Outside, |diff| diff.read(line)) {
                    Line::Content(text) => {
                        content.push_str(text);
                        self.is_in_content = true;
                    }
                    Line::Syntax => {}
                    Line::Outside => {
                        found.extend(self.take_secrets(&mut content));
                        self.open = header.and_then(|(margin, paths)| Diff::new(margin, paths));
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
    /// Only a secret file has one.
    fn new(margin: &str, paths: &str) -> Option<Self> {
        let paths = paths.trim_end().trim_end_matches('"');
        let source_after = |ends: &[char]| files::source_of(paths.rsplit(ends).next()?.as_ref());
        let source = source_after(&['/']).or_else(|| source_after(&['/', ' ']))?;
        Some(Self { source, margin: margin.len(), parents: 0, lines_left: None })
    }

    fn read<'a>(&mut self, line: &'a str) -> Line<'a> {
        if !line.bytes().take(self.margin).all(|byte| b"|/\\*_ +->\r\n".contains(&byte)) {
            self.margin = 0;
        }
        let line = line.get(self.margin..).unwrap_or_default();
        let is_empty = line.trim_end_matches(['\r', '\n']).is_empty();
        if line.starts_with("@@") {
            self.start_hunk(line);
            return Line::Syntax;
        } else if line.starts_with("[…") {
            // A remark that lines were left out.
            (self.parents, self.lines_left) = (self.parents.max(1), None);
            return Line::Syntax;
        } else if line.starts_with("commit ") || self.lines_left.map_or(is_empty, |lines| lines == 0) {
            return Line::Outside;
        }
        let are_signs =
            |(signs, _): &(&str, &str)| self.parents > 0 && signs.bytes().all(|sign| b"+- ".contains(&sign));
        let (sides, text) = match line.split_at_checked(self.parents).filter(are_signs) {
            Some((signs, text)) if signs.contains('-') => (signs.matches('-').count(), text),
            Some((signs, text)) => (1 + signs.matches(' ').count(), text),
            // Its signs were spaces, and have been trimmed.
            None if is_empty => (self.parents + 1, line),
            None => return Line::Syntax,
        };
        self.lines_left = self.lines_left.map(|lines| lines.saturating_sub(sides));
        Line::Content(text)
    }

    /// From a line such as `@@ -1,3 +1 @@`, which has one more `@` and one more range for each further parent.
    fn start_hunk(&mut self, line: &str) {
        self.parents = line.bytes().take_while(|byte| *byte == b'@').count() - 1;
        let length = |range: &str| range.split_once(',').map_or(1, |(_, lines)| lines.parse().unwrap_or(0));
        self.lines_left =
            line.split(' ').skip(1).take(self.parents + 1).map(length).reduce(usize::saturating_add);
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
