//! The test settings in files that also hold other things. Each function gives `new` with the old
//! settings, or `None` if it still has them.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, TableLike};

const RUNNER_KEYS: &[&str] = &["jest", "mocha", "ava", "vitest", "tap", "c8", "nyc"];

/// `*` stands for every key of a table.
pub(crate) const CARGO_MANIFEST: &[&str] = &[
    "test",
    "package.autotests",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "bin.*.test",
    "bin.*.harness",
    "profile.test",
    "workspace.default-members",
    "workspace.exclude",
];
pub(crate) const CARGO_CONFIG: &[&str] =
    &["alias", "target.*.runner", "build.rustc-wrapper", "build.rustdoc"];
pub(crate) const PYPROJECT: &[&str] = &[
    "tool.pytest",
    "tool.coverage",
    "tool.tox",
    "tool.hatch.envs.*.scripts.test",
    "project.entry-points.pytest11",
];

/// What makes Maven or Gradle skip tests, or pass when they fail.
const JVM_SWITCHES: &str = concat!(
    r"<(?:skipTests|skipITs|maven\.test\.skip|maven\.test\.failure\.ignore|testFailureIgnore)>\s*true\s*</[\w.]+>",
    r"|(?<general><skip>\s*true\s*</skip>|<exclude>[^<]*</exclude>",
    r"|(?:\w+\.)*(?:ignoreFailures\s*=?\s*true|(?:enabled|isEnabled)\s*=?\s*false|onlyIf\s*\{\s*false\s*\}",
    r#"|exclude(?:TestsMatching)?\s*\(?["'][^"'\n]*["']\)?))"#,
);

pub(crate) fn jvm_build(old: &str, new: &str) -> Option<String> {
    let switches = regex::Regex::new(JVM_SWITCHES).ok()?;
    let unless_new = |found: &regex::Captures<'_>| {
        let is_for_tests = found
            .name("general")
            .is_none_or(|switch| configures_tests(&new[..switch.start()], switch.as_str()));
        if is_for_tests && !old.contains(&found[0]) { String::new() } else { found[0].to_owned() }
    };
    Some(switches.replace_all(new, unless_new).into_owned()).filter(|restored| restored != new)
}

/// Whether a setting that any plugin or task may have is in one that runs tests.
fn configures_tests(before: &str, setting: &str) -> bool {
    if setting.starts_with('<') {
        let plugin = before.rsplit_once("<plugin>").map_or("", |(_, plugin)| plugin);
        return !plugin.contains("</plugin>") && (plugin.contains("surefire") || plugin.contains("failsafe"));
    }
    let mut depth = 0;
    let opens_block = |(_, brace): &(usize, &str)| {
        depth += if *brace == "}" { 1 } else { -1 };
        let is_open = depth < 0;
        depth = depth.max(0);
        is_open
    };
    let headers = before
        .rmatch_indices(['{', '}'])
        .filter(opens_block)
        .filter_map(|(at, _)| before[..at].rsplit(['\n', '}', '{']).next());
    let owner = setting.split(['(', ' ', '=']).next().and_then(|name| Some(name.rsplit_once('.')?.0));
    headers.chain(owner).any(|name| {
        name.split(|c: char| !c.is_alphanumeric()).any(|word| word == "test" || word.ends_with("Test"))
    })
}

pub(crate) fn json_object(text: &str) -> Map<String, Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// `scripts` are those that the command runs. One that is new stays, since the command needs it.
pub(crate) fn package_json(old: &str, new: &str, scripts: &BTreeSet<String>) -> Option<String> {
    let (old, present) = (json_object(old), json_object(new));
    if old.is_empty() {
        return None;
    }
    let mut restored = present.clone();
    for key in RUNNER_KEYS {
        set(&mut restored, key, old.get(*key));
    }
    let old_scripts = old.get("scripts").and_then(Value::as_object).cloned().unwrap_or_default();
    for name in scripts.iter().filter(|name| old_scripts.contains_key(*name)) {
        let table = restored.entry("scripts").or_insert_with(|| Map::new().into()).as_object_mut()?;
        for name in [name.clone(), format!("pre{name}"), format!("post{name}")] {
            set(table, &name, old_scripts.get(&name));
        }
    }
    (restored != present).then(|| format!("{:#}\n", Value::Object(restored)))
}

fn set(table: &mut Map<String, Value>, key: &str, value: Option<&Value>) {
    match value {
        Some(value) => table.insert(key.into(), value.clone()),
        None => table.shift_remove(key),
    };
}

/// `.npmrc` can name another shell for scripts, or load code into each.
pub(crate) fn npmrc(old: &str, new: &str) -> Option<String> {
    let is_about_scripts =
        |line: &str| ["script-shell", "node-options"].iter().any(|key| line.trim().starts_with(key));
    restore_lines(old, new, || is_about_scripts)
}

pub(crate) fn setup_cfg(old: &str, new: &str) -> Option<String> {
    restore_lines(old, new, || {
        let mut is_inside = false;
        move |line: &str| {
            if line.starts_with('[') {
                is_inside = ["[tool:pytest", "[coverage:", "[tox", "[testenv"]
                    .iter()
                    .any(|start| line.starts_with(start));
            }
            is_inside && !line.trim().is_empty()
        }
    })
}

/// `picker` makes a function that is shown each line of one text in turn.
fn restore_lines<F: FnMut(&str) -> bool>(old: &str, new: &str, picker: impl Fn() -> F) -> Option<String> {
    let split = |text| -> (Vec<&str>, Vec<&str>) {
        let mut picks = picker();
        str::lines(text).partition(|line| picks(line))
    };
    let (old_lines, _) = split(old);
    let (new_lines, others) = split(new);
    (old_lines != new_lines).then(|| [others, old_lines].concat().join("\n") + "\n")
}

/// The `test` block of Vite's configuration.
pub(crate) fn vite_config(old: &str, new: &str) -> Option<String> {
    let block = |text: &str| {
        let start = text.find("test: {")?;
        let mut depth = 0;
        let length = text[start..].find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == '}' && depth == 0
        })?;
        Some(start..start + length + 1)
    };
    let old_block = block(old).map_or("test: {}", |range| &old[range]);
    match block(new) {
        Some(range) => (new[range.clone()] != *old_block)
            .then(|| [&new[..range.start], old_block, &new[range.end..]].concat()),
        None => block(old).map(|_| old.to_owned()),
    }
}

pub(crate) fn toml(old: &str, new: &str, keys: &[&str]) -> Option<String> {
    let (old, mut restored): (DocumentMut, DocumentMut) = (old.parse().ok()?, new.parse().ok()?);
    let mut is_changed = false;
    for key in keys {
        let steps: Vec<_> = key.split('.').collect();
        is_changed |= restore_key(Some(old.as_table()), restored.as_table_mut(), &steps);
    }
    is_changed.then(|| restored.to_string())
}

/// Puts back the members that a workspace has lost while their directories remain.
pub(crate) fn workspace_members(old: &str, new: &str, exists: impl Fn(&str) -> bool) -> Option<String> {
    let (old, mut restored): (DocumentMut, DocumentMut) = (old.parse().ok()?, new.parse().ok()?);
    let members = restored.get_mut("workspace")?.get_mut("members")?.as_array_mut()?;
    let count = members.len();
    for member in
        old.get("workspace")?.get("members")?.as_array()?.iter().filter_map(|member| member.as_str())
    {
        if (member.contains('*') || exists(member))
            && members.iter().all(|other| other.as_str() != Some(member))
        {
            members.push(member);
        }
    }
    (members.len() > count).then(|| restored.to_string())
}

/// Says whether it changed anything.
fn restore_key(old: Option<&dyn TableLike>, new: &mut dyn TableLike, steps: &[&str]) -> bool {
    let Some((&step, rest)) = steps.split_first() else { return false };
    if step == "*" {
        let keys: Vec<String> = new.iter().map(|(key, _)| key.into()).collect();
        return keys.iter().filter(|key| restore_key(old, new, &[&[key.as_str()], rest].concat())).count()
            > 0;
    }
    let earlier = old.and_then(|old| old.get(step));
    if rest.is_empty() {
        let is_changed = earlier.map(plain) != new.get(step).map(plain);
        if is_changed {
            match earlier {
                Some(item) => new.insert(step, item.clone()),
                None => new.remove(step),
            };
        }
        return is_changed;
    }
    if let Some(tables) = new.get_mut(step).and_then(Item::as_array_of_tables_mut) {
        let earlier =
            |position| earlier?.as_array_of_tables()?.get(position).map(|table| table as &dyn TableLike);
        let changed = tables
            .iter_mut()
            .enumerate()
            .map(|(position, table)| restore_key(earlier(position), table, &rest[1..]));
        return changed.filter(|is_changed| *is_changed).count() > 0;
    }
    let earlier = earlier.and_then(Item::as_table_like);
    if earlier.is_some() && !new.contains_key(step) {
        let mut table = toml_edit::Table::new();
        table.set_implicit(true);
        new.insert(step, table.into());
    }
    new.get_mut(step).and_then(Item::as_table_like_mut).is_some_and(|table| restore_key(earlier, table, rest))
}

/// An item's content, without its layout.
fn plain(item: &Item) -> String {
    item.clone().into_value().map(|value| value.to_string().split_whitespace().collect()).unwrap_or_default()
}
