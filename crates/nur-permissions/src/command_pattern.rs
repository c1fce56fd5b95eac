//! Matches a rule's pattern against one command.

use crate::{
    glob::Glob,
    programs::{self, base_name},
    shell::Part,
    word::{HOLE, Word},
};

/// A longer run of letters after one dash is a flag's name, and not a bundle.
const MAX_BUNDLE: usize = 4;
/// Spellings of one flag, for the programs whose flags people most often deny.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("", &["-f", "--force"]),
    ("rm cp", &["-r", "-R", "--recursive"]),
    ("chmod chown chgrp", &["-R", "--recursive"]),
    ("git", &["-A", "--all"]),
    ("git", &["-d", "--delete"]),
    ("sed", &["-i", "--in-place"]),
    ("npm pnpm", &["-g", "--global"]),
];

#[derive(Clone, Debug)]
pub(crate) struct CommandPattern {
    /// As written.
    exact: Glob,
    /// With quotes and stray spaces removed, as the words of a command are.
    whole: Glob,
    /// With a Python tool under its own name, if it has another.
    usual: Option<Glob>,
    /// The program and the words that are not flags.
    operands: Glob,
    /// Each entry must be present, in one of its spellings.
    flags: Vec<Vec<Glob>>,
    /// It has shell operators in it, or may start anywhere.
    spans_commands: bool,
}

impl CommandPattern {
    pub(crate) fn new(pattern: &str) -> Self {
        let unquoted = pattern.replace(['"', '\''], "");
        let words: Vec<&str> = unquoted.split_whitespace().collect();
        let (flags, mut operands): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| is_flag(word));
        if let Some(program) = operands.first_mut().filter(|program| !program.contains('*')) {
            *program = base_name(program);
        }
        if words.last().is_some_and(|last| is_flag(last) && last.ends_with('*')) {
            operands.push("*");
        }
        let program = operands.first().copied().unwrap_or_default();
        Self {
            exact: Glob::new(pattern),
            whole: Glob::new(&words.join(" ")),
            usual: usual_pattern(&words),
            operands: Glob::new(&operands.join(" ")),
            flags: flags
                .iter()
                .flat_map(|flag| unbundle(program, flag))
                .map(|flag| spellings(program, &flag))
                .collect(),
            spans_commands: pattern.starts_with('*') || pattern.contains(['|', ';', '&', '>', '<']),
        }
    }

    /// For allow rules: the part as it is written, less what cannot change its meaning.
    pub(crate) fn allows(&self, part: &Part) -> bool {
        let matches = |text: &str| self.whole.matches_words(text) || self.exact.matches(text);
        if !part.loaders.is_empty() {
            return matches(&part.text());
        }
        let program = part.words.first().map_or("", |word| word.text.as_str());
        matches(&plain_words(part).join(" "))
            || matches(&part.text())
            || self.usual.as_ref().unwrap_or(&self.whole).matches_words(&usual_spelling(part).join(" "))
            // `timeout 5 make*` names `make`, but `timeout *` does not vouch for whatever follows.
            || (self.mentions(program) && part.outer_spellings.iter().any(|spelling| matches(spelling)))
    }

    pub(crate) fn is_exactly(&self, line: &str) -> bool {
        self.exact.is_literal() && self.exact.matches(line.trim())
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.whole.without_stars().split(' ').any(|own| own == word || (word.len() > 2 && own.contains(word)))
    }

    /// For deny and ask rules such as `curl * | sh`.
    pub(crate) fn catches_line(&self, line: &str) -> bool {
        let spaced = || {
            line.replace(['"', '\''], "").replace('|', " | ").split_whitespace().collect::<Vec<_>>().join(" ")
        };
        self.exact.matches(line.trim()) && (self.spans_commands || self.exact.is_literal())
            || self.spans_commands && self.whole.matches_words(&spaced())
    }

    /// For deny and ask rules such as `NODE_ENV=production *`.
    pub(crate) fn catches_assignment(&self, spelling: &str) -> bool {
        self.whole.head().contains('=') && self.whole.matches_words(spelling)
    }

    /// For deny and ask rules: the command in any spelling.
    pub(crate) fn catches(&self, words: &[Word]) -> bool {
        let start: Vec<_> = words.iter().take(3).map(|word| word.text.as_str()).collect();
        if let Some((tool, length)) = programs::python::tool(&start)
            && self.catches(&[&[Word::literal(tool)], &words[length..]].concat())
        {
            return true;
        }
        self.could_start(words)
            && forms(words).iter().any(|form| {
                self.whole.matches_words(&form.join(" "))
                    || (self.has_flags(form) && self.operands.matches_words(&operands(form)))
            })
    }

    /// Whether the command could match once its holes and globs are filled in.
    pub(crate) fn may_catch(&self, words: &[Word]) -> bool {
        let Some(first_open) = words.iter().position(|word| word.has_hole() || word.is_glob) else {
            return false;
        };
        if first_open == 0 {
            return words[0].splits || self.may_be_program(words);
        }
        let may_add_flags = words.iter().any(Word::is_wild);
        let is_anchored = !self.operands.head().is_empty();
        is_anchored
            && forms(words).iter().any(|form| {
                let operands = operands(form);
                let known = operands.split([HOLE, '*', '?', '[']).next().unwrap_or_default();
                let operands_may_match = self.operands.matches_words(known.trim_end()) && may_add_flags
                    || known.len() < operands.len() && self.operands.could_follow(known);
                operands_may_match && (may_add_flags || self.has_flags(form))
            })
    }

    /// For a program whose name is not known: whether it would match, were it the rule's.
    fn may_be_program(&self, words: &[Word]) -> bool {
        let is_named = !words[0].is_glob && !base_name(&words[0].text).contains(HOLE);
        let mut words = words.to_vec();
        words[0] = Word::literal(if is_named { base_name(&words[0].text) } else { self.program() });
        self.catches(&words) || self.may_catch(&words)
    }

    fn program(&self) -> &str {
        self.operands.head().split(' ').next().unwrap_or_default()
    }

    /// A quick test, since most commands are of another program.
    fn could_start(&self, words: &[Word]) -> bool {
        words.first().is_some_and(|first| {
            base_name(&first.text).to_lowercase().starts_with(&self.program().to_lowercase())
                || self.whole.could_follow(&first.text)
        })
    }

    fn has_flags(&self, form: &[String]) -> bool {
        let given = form.iter().skip(1).take_while(|word| *word != "--").filter(|word| is_flag(word));
        let mut given: Vec<String> = given.flat_map(|flag| letters(flag).chain([flag.clone()])).collect();
        if form[0] == "git" && form.iter().any(|refspec| refspec.starts_with('+')) {
            given.push("--force".into());
        }
        let is_given = |spelling: &Glob| {
            given.iter().any(|flag| {
                spelling.matches(flag)
                    || (flag.len() > 4 && flag.starts_with("--") && spelling.head().starts_with(flag))
            })
        };
        self.flags.iter().all(|spellings| spellings.iter().any(is_given))
    }
}

/// The words of a part without a system directory or git's harmless global options.
pub(crate) fn plain_words(part: &Part) -> Vec<String> {
    let stripped = programs::without_global_options(&part.words).filter(|(_, is_harmless)| *is_harmless);
    let mut words = texts(stripped.as_ref().map_or(&part.words, |(words, _)| words));
    if let Some(program) = words.first_mut() {
        *program = programs::trusted_name(program).into();
    }
    words
}

/// As [`plain_words`], with `pytest` for `.venv/bin/pytest` and `python -m pytest`.
pub(crate) fn usual_spelling(part: &Part) -> Vec<String> {
    let words = plain_words(part);
    match programs::python::tool(&words.iter().take(3).map(String::as_str).collect::<Vec<_>>()) {
        Some((tool, length)) => [&[tool.to_owned()], &words[length..]].concat(),
        None => words,
    }
}

fn usual_pattern(words: &[&str]) -> Option<Glob> {
    let start: Vec<_> = words.iter().take(3).map(|word| word.trim_end_matches('*')).collect();
    let (_, length) = programs::python::tool(&start)?;
    Some(Glob::new(&[&[base_name(words[length - 1])], &words[length..]].concat().join(" ")))
}

/// The words of a part, unless something could make it run another program than the usual one.
pub(crate) fn usual_words(part: &Part) -> Option<Vec<Word>> {
    let words: Vec<Word> = plain_words(part).into_iter().map(Word::literal).collect();
    let is_plain = part.loaders.is_empty() && words.first().is_some_and(|word| !word.text.contains('/'));
    (is_plain && programs::without_global_options(&words).is_none()).then_some(words)
}

/// Such as `git add` or `git commit`, whose arguments are never commands.
pub(crate) fn is_git_step(part: &Part) -> bool {
    part.profile.is_known && usual_words(part).is_some_and(|words| words[0].text == "git")
}

/// The ways to read a command: as written, by the program's bare name, and without the options
/// that come before a subcommand, each of which may have a value.
fn forms(words: &[Word]) -> Vec<Vec<String>> {
    let bare = |mut form: Vec<String>| {
        // Some file systems find `rm` for `RM`, and git's subcommands are also programs.
        let name = base_name(&form[0]).to_lowercase();
        match name.strip_prefix("git-") {
            Some(subcommand) => drop(form.splice(..1, ["git".into(), subcommand.into()])),
            None => form[0] = name,
        }
        form
    };
    let mut forms = vec![texts(words), bare(texts(words))];
    if let Some((stripped, _)) = programs::without_global_options(words) {
        forms.push(bare(texts(&stripped)));
    } else {
        let pairs = words[1..].chunks(2).take_while(|pair| is_flag(&pair[0].text)).count();
        let rest = words.get(1 + 2 * pairs..).unwrap_or_default();
        forms.extend((pairs > 0 && !rest.is_empty()).then(|| bare(texts(&[&words[..1], rest].concat()))));
    }
    forms.dedup();
    forms
}

fn texts(words: &[Word]) -> Vec<String> {
    words.iter().map(|word| word.text.clone()).collect()
}

fn operands(form: &[String]) -> String {
    form.iter().map(String::as_str).filter(|word| !is_flag(word)).collect::<Vec<_>>().join(" ")
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn letters(flag: &str) -> impl Iterator<Item = String> {
    flag[1..].chars().take_while(char::is_ascii_alphabetic).map(|letter| format!("-{letter}"))
}

fn unbundle(program: &str, flag: &str) -> Vec<String> {
    let letters: Vec<String> = letters(flag).collect();
    let is_bundle = program != "find"
        && letters.len() <= MAX_BUNDLE
        && letters.len() + 1 == flag.trim_end_matches('*').len();
    if is_bundle && !letters.is_empty() { letters } else { vec![flag.into()] }
}

fn spellings(program: &str, flag: &str) -> Vec<Glob> {
    let applies = |(programs, flags): &&(&str, &[&str])| {
        (programs.is_empty() || programs.split(' ').any(|name| name == program))
            && flags.contains(&flag.trim_end_matches('*'))
    };
    let synonyms = SYNONYMS.iter().filter(applies).flat_map(|(_, flags)| flags.iter().copied());
    synonyms.chain([flag]).map(Glob::new).collect()
}
