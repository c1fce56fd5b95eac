//! The cut for a search or a diff, which names every file.

mod parse;

use std::collections::BTreeMap;

use self::parse::{File, Listing};
use crate::ends::clip;

/// `None` if the text is neither.
pub(crate) fn cut(text: &str, room: usize, advice: &str) -> Option<String> {
    let listing = parse::parse(text)?;
    let (above, below) = other_lines(&listing.other, room / 10);
    let all = listing.counts(listing.files.iter());
    let summary = format!("{} files, {all}", listing.files.len());
    let room = room.saturating_sub(above.len() + below.len() + summary.len());
    let body = with_lines(&listing, room)
        .or_else(|| names_by_folder(&listing, room))
        .unwrap_or_else(|| folders(&listing, room));
    Some(format!("{above}{body}[… Truncated: {summary}. {advice} …]\n{below}").trim_end().into())
}

impl Listing<'_> {
    fn counts<'a>(&self, files: impl Iterator<Item = &'a File<'a>> + Clone) -> String {
        let count: usize = files.clone().map(|file| file.count).sum();
        match count {
            _ if self.is_diff => format!("+{count} -{}", files.map(|file| file.removed).sum::<usize>()),
            1 => "1 match".into(),
            _ => format!("{count} matches"),
        }
    }
}

/// The first and the last of the lines that belong to no file.
fn other_lines(lines: &[&str], room: usize) -> (String, String) {
    let (first, last) = lines.split_at(lines.len().saturating_sub(3));
    let fitting = |lines: &[&str]| {
        let mut text = String::new();
        for line in lines.iter().map(|line| clip(line)) {
            if text.len() + line.len() < room {
                text += &(line + "\n");
            }
        }
        text
    };
    (fitting(first), fitting(last))
}

/// Each file gets one more line in turn, until the room is gone.
fn with_lines(listing: &Listing<'_>, room: usize) -> Option<String> {
    const MORE: &str = "…\n";
    let heading = |file: &File<'_>| format!("{} ({})\n", file.name, listing.counts([file].into_iter()));
    let mut sections: Vec<_> =
        listing.files.iter().map(|file| (heading(file), file.lines.iter().peekable())).collect();
    let mut left = room.checked_sub(sections.iter().map(|(heading, _)| heading.len() + MORE.len()).sum())?;
    let mut open: Vec<_> = sections.iter_mut().collect();
    while !open.is_empty() {
        open.retain_mut(|(text, lines)| {
            let Some(line) = lines.peek().map(|line| clip(line)).filter(|line| line.len() < left) else {
                return false;
            };
            left -= line.len() + 1;
            *text += &(line + "\n");
            lines.next().is_some()
        });
    }
    Some(sections.into_iter().map(|(text, mut rest)| text + rest.next().map_or("", |_| MORE)).collect())
}

fn by_folder<'a>(listing: &'a Listing<'a>, depth: usize) -> BTreeMap<&'a str, Vec<&'a File<'a>>> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for file in &listing.files {
        let end = file.name.match_indices('/').take(depth).last().map_or(0, |(at, _)| at + 1);
        folders.entry(&file.name[..end]).or_default().push(file);
    }
    folders
}

/// For when whole paths do not fit.
fn names_by_folder(listing: &Listing<'_>, room: usize) -> Option<String> {
    let mut text = String::new();
    for (folder, files) in by_folder(listing, usize::MAX) {
        let entry = |file: &&File<'_>| {
            let count =
                if listing.is_diff { listing.counts([*file].into_iter()) } else { file.count.to_string() };
            format!("{} ({count})", &file.name[folder.len()..])
        };
        let folder = if folder.is_empty() { "./" } else { folder };
        text += &format!("{folder}: {}\n", files.iter().map(entry).collect::<Vec<_>>().join(", "));
    }
    (text.len() <= room).then_some(text)
}

/// For when names do not fit either: the deepest folders that do.
fn folders(listing: &Listing<'_>, room: usize) -> String {
    const MAX_DEPTH: usize = 8;
    let at_depth = |depth| -> String {
        let line = |(folder, files): (&str, Vec<&File<'_>>)| {
            format!("{folder}… ({} files, {})\n", files.len(), listing.counts(files.iter().copied()))
        };
        by_folder(listing, depth).into_iter().map(line).collect()
    };
    let mut text =
        (0..=MAX_DEPTH).rev().map(at_depth).find(|text| text.len() <= room / 2).unwrap_or_default();
    for file in &listing.files {
        let line = format!("{} ({})\n", file.name, listing.counts([file].into_iter()));
        if text.len() + line.len() > room {
            break;
        }
        text += &line;
    }
    text
}
