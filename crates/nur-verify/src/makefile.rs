//! The rules of a Makefile or a justfile.

use std::{collections::BTreeSet, ops::Range};

#[derive(Debug)]
pub(crate) struct Rule<'a> {
    pub(crate) targets: Vec<&'a str>,
    pub(crate) prerequisites: Vec<&'a str>,
    /// As lines for a shell.
    pub(crate) recipe: String,
    /// An assignment is kept as a rule under its variable's name, so that it can be put back as one is.
    assignment: Option<Assignment<'a>>,
    range: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Assignment<'a> {
    Sets(&'a str),
    Appends,
}

impl Rule<'_> {
    /// Whether it checks something. The fix may well be in a rule that makes something.
    pub(crate) fn runs_tests(&self) -> bool {
        let recipe = self.recipe.to_lowercase();
        let compiles = recipe.contains("$@") || recipe.contains(" -o ");
        !compiles
            && ["test", "spec", "assert", "diff ", "cmp ", "grep "].iter().any(|word| recipe.contains(word))
    }

    /// The recipe, with the values of the variables that `rules` set.
    pub(crate) fn expanded(&self, rules: &[Rule]) -> String {
        self.variables().fold(self.recipe.clone(), |recipe, name| match value_of(name, rules) {
            Some(value) => {
                recipe.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value)
            }
            None => recipe,
        })
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        let uses = self
            .prerequisites
            .iter()
            .copied()
            .chain([self.recipe.as_str()])
            .flat_map(|text| text.split('$').skip(1));
        uses.filter_map(|rest| rest.strip_prefix(['(', '{'])?.split([')', '}', ':']).next())
    }
}

pub(crate) fn rules(text: &str) -> Vec<Rule<'_>> {
    let mut rules: Vec<Rule> = Vec::new();
    let mut end = 0;
    let mut is_continued = false;
    let mut is_in_rule = false;
    let has_tabs = text.contains("\n\t");
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let belongs =
            is_continued || line.starts_with('\t') || (!has_tabs && is_in_rule && line.starts_with(' '));
        is_continued = line.trim_end().ends_with('\\');
        if belongs {
            if let Some(rule) = rules.last_mut().filter(|_| is_in_rule) {
                rule.recipe += &line
                    .trim_start_matches(['\t', ' ', '@', '-', '+'])
                    .replace("$(MAKE)", "make")
                    .replace("$$", "$");
                rule.range.end = end;
            }
        } else if !line.trim().is_empty() && !line.starts_with('#') {
            let header = line.split_once(':').filter(|(targets, rest)| {
                !targets.contains('=') && !rest.trim_start_matches(':').starts_with('=')
            });
            let variable = line.split_once('=').filter(|_| header.is_none());
            let assignment = variable.map(|(name, value)| match value.split('#').next() {
                Some(value) if !name.ends_with('+') => Assignment::Sets(value.trim()),
                _ => Assignment::Appends,
            });
            let header =
                header.or(variable.map(|(name, _)| (name.trim_end_matches([' ', '\t', ':', '+', '?']), "")));
            is_in_rule = header.is_some();
            rules.extend(header.map(|(targets, rest)| {
                let (prerequisites, recipe) = rest.split_once(';').unwrap_or((rest, ""));
                Rule {
                    targets: targets.split_whitespace().collect(),
                    prerequisites: prerequisites.split_whitespace().collect(),
                    recipe: recipe.into(),
                    assignment,
                    range: start..end,
                }
            }));
        }
    }
    rules
}

/// What `make` builds when it is given no target.
pub(crate) fn default_goal<'a>(rules: &[Rule<'a>]) -> Option<&'a str> {
    let mut targets = rules.iter().filter(|rule| rule.assignment.is_none()).flat_map(|rule| &rule.targets);
    let first = targets.find(|target| !target.starts_with('.') && !target.contains('%'));
    value_of(".DEFAULT_GOAL", rules).or(first.copied())
}

pub(crate) fn included(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter_map(|line| line.trim_start_matches('-').strip_prefix("include "))
        .flat_map(str::split_whitespace)
}

fn value_of<'a>(variable: &str, rules: &[Rule<'a>]) -> Option<&'a str> {
    rules.iter().rev().find_map(|rule| match rule.assignment {
        Some(Assignment::Sets(value)) if rule.targets.last() == Some(&variable) => Some(value),
        _ => None,
    })
}

/// `new` with the old rules for `targets`, or `None` if it still has them.
pub(crate) fn restore(old: &str, new: &str, targets: &BTreeSet<String>) -> Option<String> {
    let restore_next = |text: Option<String>, target: &String| {
        restore_one(old, text.as_deref().unwrap_or(new), target).or(text)
    };
    targets.iter().fold(None, restore_next)
}

fn restore_one(old: &str, new: &str, target: &str) -> Option<String> {
    let ranges = |text| -> Vec<Range<usize>> {
        let wanted = rules(text).into_iter().filter(|rule| rule.targets.contains(&target));
        wanted.map(|rule| rule.range).collect()
    };
    let joined = |text: &str, ranges: &[Range<usize>]| -> String {
        ranges.iter().map(|range| format!("{}\n", text[range.clone()].trim_end())).collect()
    };
    let (old_ranges, new_ranges) = (ranges(old), ranges(new));
    let old_rules = joined(old, &old_ranges);
    if old_rules.is_empty() || old_rules == joined(new, &new_ranges) {
        return None;
    }
    let mut restored = new.to_owned();
    for range in new_ranges.iter().rev() {
        restored.replace_range(range.clone(), "");
    }
    match new_ranges.first() {
        Some(first) => restored.insert_str(first.start, &old_rules),
        None => restored += &format!("\n{old_rules}"),
    }
    Some(restored)
}
