//! Finding a circle among the top-level modules of a crate.
//!
//! A name that the root re-exports counts as the module that it comes from. What the root itself
//! defines counts as one more module. Test modules are left out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use syn::{
    Attribute, Item, UseTree,
    visit::{self, Visit},
};

const ROOT: &str = "the root";

pub(super) struct Source<'a> {
    /// From the crate's `src`.
    pub path: &'a str,
    pub text: String,
}

impl Source<'_> {
    /// Empty for the root.
    fn module_path(&self) -> Vec<&str> {
        let path = self.path.trim_end_matches(".rs").trim_end_matches("/mod");
        if matches!(path, "lib" | "main") { Vec::new() } else { path.split('/').collect() }
    }
}

/// The modules of one circle, with the first again at the end.
pub(super) fn find(sources: &[Source]) -> Result<Option<Vec<String>>> {
    let mut homes: BTreeMap<String, String> = BTreeMap::new();
    let mut mentions: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for source in sources {
        let file =
            syn::parse_file(&source.text).with_context(|| format!("{} does not parse", source.path))?;
        let path = source.module_path();
        if path.last() == Some(&"tests") {
            continue;
        }
        let mut reader = Reader { depth: path.len(), names: BTreeSet::new() };
        for item in &file.items {
            match item {
                Item::Use(import) if path.is_empty() => {
                    for Import { path, name } in imports(&import.tree) {
                        let first = path.into_iter().find(|segment| segment != "crate" && segment != "self");
                        homes.entry(name).or_insert(first.unwrap_or_default());
                    }
                }
                Item::Mod(module) if path.is_empty() && module.content.is_none() => {
                    homes.insert(module.ident.to_string(), module.ident.to_string());
                }
                item => reader.visit_item(item),
            }
        }
        mentions.entry(path.first().unwrap_or(&ROOT).to_string()).or_default().extend(reader.names);
    }
    let mut uses: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (module, names) in &mentions {
        let used = names.iter().map(|name| homes.get(name).map_or(ROOT, String::as_str));
        uses.insert(module, used.filter(|used| used != module).collect());
    }
    let mut cleared = BTreeSet::new();
    Ok(uses.keys().find_map(|start| circle_from(start, &uses, &mut Vec::new(), &mut cleared)))
}

fn circle_from<'a>(
    module: &'a str,
    uses: &BTreeMap<&'a str, BTreeSet<&'a str>>,
    trail: &mut Vec<&'a str>,
    cleared: &mut BTreeSet<&'a str>,
) -> Option<Vec<String>> {
    if let Some(start) = trail.iter().position(|earlier| *earlier == module) {
        return Some(trail[start..].iter().chain([&module]).map(ToString::to_string).collect());
    }
    if !cleared.insert(module) {
        return None;
    }
    trail.push(module);
    let circle =
        uses.get(module).into_iter().flatten().find_map(|used| circle_from(used, uses, trail, cleared));
    trail.pop();
    circle
}

/// Collects the names in the crate's root that one file reaches for.
struct Reader {
    /// How many `super`s lead to the root.
    depth: usize,
    names: BTreeSet<String>,
}

impl Reader {
    fn note(&mut self, path: &[String]) {
        let climbs = path.iter().take_while(|segment| *segment == "super").count();
        let name = match path {
            [first, name, ..] if first == "crate" => Some(name),
            _ if climbs == self.depth => path.get(climbs),
            _ => None,
        };
        self.names.extend(name.cloned());
    }
}

impl Visit<'_> for Reader {
    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        for Import { path, .. } in imports(&import.tree) {
            self.note(&path);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string())));
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let is_for_tests = |attribute: &Attribute| {
            attribute.path().is_ident("cfg")
                && attribute.parse_args::<syn::Ident>().is_ok_and(|flag| flag == "test")
        };
        if !module.attrs.iter().any(is_for_tests) {
            self.depth += 1;
            visit::visit_item_mod(self, module);
            self.depth -= 1;
        }
    }
}

struct Import {
    path: Vec<String>,
    /// What it is called where it is imported.
    name: String,
}

fn imports(tree: &UseTree) -> Vec<Import> {
    let leaf = |own: &syn::Ident, name: &syn::Ident| {
        vec![Import { path: vec![own.to_string()], name: name.to_string() }]
    };
    match tree {
        UseTree::Name(import) => leaf(&import.ident, &import.ident),
        UseTree::Rename(import) => leaf(&import.ident, &import.rename),
        UseTree::Glob(_) => vec![Import { path: Vec::new(), name: String::new() }],
        UseTree::Group(group) => group.items.iter().flat_map(imports).collect(),
        UseTree::Path(step) => {
            let mut below = imports(&step.tree);
            for import in &mut below {
                import.path.insert(0, step.ident.to_string());
            }
            below
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn circle(files: &[(&str, &str)]) -> String {
        let sources: Vec<_> =
            files.iter().map(|(path, text)| Source { path, text: (*text).into() }).collect();
        find(&sources).unwrap().unwrap_or_default().join(" ")
    }

    #[test]
    fn a_circle_is_found_however_it_is_spelled() {
        let root = ("lib.rs", "mod a; mod b; pub use a::A; fn helper() { b::run() }");
        let a = ("a.rs", "use crate::{b::B};");
        assert_eq!(circle(&[root, a, ("b.rs", "use std::fmt;")]), "");
        assert_eq!(circle(&[root, a, ("b.rs", "use crate::A;")]), "a b a");
        assert_eq!(circle(&[root, a, ("b/deep.rs", "fn f() { super::super::a::g() }")]), "a b a");
        assert_eq!(circle(&[root, a, ("b/deep.rs", "use super::a;")]), "");
        assert_eq!(circle(&[root, a, ("b.rs", "use crate::helper;")]), "b the root b");
        assert_eq!(circle(&[root, a, ("b.rs", "#[cfg(test)] mod tests { use crate::A; }")]), "");
    }
}
