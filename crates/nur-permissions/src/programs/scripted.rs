//! `find`, `sed`, `awk` and `perl`, whose own little languages can write files and run commands.

use super::{Arguments, Class, Inner, Profile, Use, listed};
use crate::word::{HOLE, Word};

const FIND_RUNS: &str = "-exec -execdir -ok -okdir";
const FIND_WRITES: &str = "-fprint -fprint0 -fprintf -fls";

pub(super) fn profile(name: &str, words: &[Word]) -> Option<Profile> {
    match name {
        "find" => Some(find(words)),
        "sed" | "gsed" => Some(sed(words)),
        "awk" | "gawk" | "mawk" => Some(awk(words)),
        "perl" => perl_in_place(words),
        _ => None,
    }
}

fn find(words: &[Word]) -> Profile {
    let words = &words[words.iter().take_while(|word| listed("-H -L -P", &word.text)).count()..];
    let (roots, mut rest) =
        words.split_at(words.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count());
    let mut profile = Profile::known(Class::ReadOnly).opening(Use::List, roots);
    let mut is_read_only = !words.iter().any(Word::is_wild);
    while let Some((word, tail)) = rest.split_first() {
        rest = tail;
        if listed(FIND_RUNS, &word.text) {
            let (command, tail) =
                rest.split_at(rest.iter().take_while(|word| !listed("; +", &word.text)).count());
            // What is found starts with its root, so it is never a flag.
            let fill = |word: &Word| word.with_text(&word.text.replace("{}", &format!("./{HOLE}")));
            profile
                .inner
                .push(Inner::Command { assignments: Vec::new(), words: command.iter().map(fill).collect() });
            rest = tail;
        } else if listed(FIND_WRITES, &word.text) {
            profile = profile.opening(Use::Write, rest.first());
            is_read_only = false;
        } else if word.text == "-delete" {
            let found: Vec<Word> =
                roots.iter().map(|root| root.with_text(&format!("{}/{HOLE}", root.text))).collect();
            profile = profile.opening(Use::Remove, &found);
            is_read_only = false;
        } else if word.text == "-files0-from" {
            is_read_only = false;
        }
    }
    Profile { class: if is_read_only { Class::ReadOnly } else { Class::Other }, ..profile }
}

fn sed(words: &[Word]) -> Profile {
    let arguments = Arguments::parse(words, "-e -f -l --expression --file");
    let first_file = usize::from(!arguments.has("-e -f --expression --file"));
    let mut scripts = arguments.values("-e --expression").chain(arguments.operands_from(0).take(first_file));
    let is_filter =
        !arguments.has("-f --file") && scripts.all(|script| !script.has_hole() && only_filters(&script.text));
    let class =
        if is_filter && !arguments.may_have("-i -I --in-place") { Class::ReadOnly } else { Class::Other };
    let edited = arguments.operands_from(first_file).filter(|_| arguments.has("-i -I --in-place"));
    Profile { class, is_known: is_filter, ..Profile::default() }
        .opening(Use::Read, arguments.operands_from(first_file))
        .opening(Use::Write, edited)
}

/// Whether a sed script keeps to addresses and to commands that touch only the stream.
fn only_filters(script: &str) -> bool {
    let mut chars = script.chars().peekable();
    while let Some(c) = chars.next() {
        let (delimiter, fields) = match c {
            '/' => (Some('/'), 1),
            's' | 'y' => (chars.next(), 2),
            _ if c.is_ascii_digit() || c.is_whitespace() || "$,;!~+{}=pPdDqQnNgGhHxlIM".contains(c) => {
                continue;
            }
            _ => return false,
        };
        for field in 0..fields {
            if !skip_field(&mut chars, delimiter, field == 0 && c != 'y') {
                return false;
            }
        }
        while c == 's' && chars.next_if(|flag| "gpiImM".contains(*flag)).is_some() {}
    }
    true
}

/// Returns whether the field ends. Versions of sed differ over a delimiter inside brackets.
fn skip_field(chars: &mut impl Iterator<Item = char>, delimiter: Option<char>, is_regex: bool) -> bool {
    let mut in_brackets = false;
    while let Some(c) = chars.next() {
        match c {
            _ if Some(c) == delimiter => return !in_brackets,
            '\\' => drop(chars.next()),
            '[' | ']' => in_brackets = is_regex && c == '[',
            _ => {}
        }
    }
    false
}

/// `perl -pi -e SCRIPT FILE…`. The rest of a bundle after its `i` is the suffix of a backup.
fn perl_in_place(words: &[Word]) -> Option<Profile> {
    let is_in_place = |word: &Word| {
        let bundle = word.text.strip_prefix('-').unwrap_or_default();
        bundle.trim_start_matches(|c: char| c.is_ascii_digit() || "alnpw".contains(c)).starts_with('i')
    };
    let is_file = |pair: &&[Word]| {
        let is_script = pair[0].text.starts_with('-') && pair[0].text.ends_with(['e', 'E']);
        !is_script && !pair[1].text.starts_with('-')
    };
    let files = words.windows(2).filter(is_file).map(|pair| &pair[1]);
    words.iter().any(is_in_place).then(|| Profile::unknown(Class::Other, words).opening(Use::Write, files))
}

fn awk(words: &[Word]) -> Profile {
    let arguments = Arguments::parse(words, "-F -v");
    let program = arguments.operand(0);
    let redirects = program.split_once("print").is_some_and(|(_, after)| after.contains('>'));
    let reaches_out = ["system", "getline", "ARGV", "|", "@", "\0"]
        .iter()
        .any(|word| program.replace("||", "").contains(word));
    if redirects || reaches_out || !arguments.has_only("-F -v") {
        return Profile::unknown(Class::Other, words);
    }
    Profile::known(Class::ReadOnly).opening(Use::Read, arguments.operands_from(1))
}
