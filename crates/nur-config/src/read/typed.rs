//! Keys and values as they are typed on a command line, or held in a variable.

use std::path::Path;

use nur_document::{Data, Node};

use super::{Format, Layer};
use crate::{
    Diagnostic, Origin,
    schema::{Combine, Shape, did_you_mean, nearest},
    settings::{self, Key},
};

/// A dotted name, split by the schema, since a model's name may itself hold dots.
pub(crate) struct Address {
    pub(crate) key: &'static Key,
    /// What follows the key's own path: a member's name, a field, a name within that field.
    pub(crate) rest: Vec<String>,
    /// The shape of what is named. `None` for a whole table that merges by name.
    pub(crate) shape: Option<Shape>,
}

impl Address {
    pub(crate) fn parse(dotted: &str) -> Result<Self, String> {
        let dotted = dotted.trim();
        if let Some(key) = settings::key(dotted) {
            return Ok(Self {
                key,
                rest: Vec::new(),
                shape: Some(key.shape).filter(|_| key.combine != Combine::ByName),
            });
        }
        let mut tables = settings::keys().filter(|key| key.combine == Combine::ByName);
        let Some((key, rest)) =
            tables.find_map(|key| Some((key, dotted.strip_prefix(key.path)?.strip_prefix('.')?)))
        else {
            let hint = did_you_mean(nearest(dotted, settings::keys().map(|key| key.path)));
            return Err(format!("unknown key `{dotted}`{hint}"));
        };
        let unquoted = |name: &str| name.trim_matches(['"', '\'']).to_owned();
        for (dot, _) in rest.match_indices('.') {
            let mut names = vec![unquoted(&rest[..dot])];
            names.extend(rest[dot + 1..].splitn(2, '.').map(unquoted));
            if let Some(shape) = names[1..].iter().try_fold(key.shape, |shape, name| shape.child(name)) {
                return Ok(Self { key, rest: names, shape: Some(shape) });
            }
        }
        Ok(Self { key, rest: vec![unquoted(rest)], shape: Some(key.shape) })
    }

    pub(crate) fn segments(&self) -> impl Iterator<Item = &str> {
        self.key.path.split('.').chain(self.rest.iter().map(String::as_str))
    }

    /// Reads `text` as TOML where that is what it must be, so that plain text needs no quotes.
    pub(crate) fn value(&self, text: &str) -> Result<Node, String> {
        let parsed = Node::from_toml(&format!("value = {text}")).ok().and_then(|root| match root.data {
            Data::Table(mut members) if members.len() == 1 => members.pop().map(|(_, node)| node),
            _ => None,
        });
        let fits = |node: &Node| match node.data {
            Data::Scalar(_) if self.shape.is_some_and(Shape::is_text) => node.as_str().is_some(),
            Data::List(_) if self.shape.is_some_and(Shape::is_text) => self.key.combine == Combine::Append,
            _ => true,
        };
        let json = || Node::from_json(text).ok().filter(|_| text.starts_with(['{', '[']) && !self.is_text());
        let is_list = self.key.combine == Combine::Append || matches!(self.shape, Some(Shape::List(_)));
        match parsed.filter(fits).or_else(json) {
            Some(node) => Ok(node),
            None if is_list && text.trim_start().starts_with('[') => {
                Err(r#"must be a list of quoted values, as in ["a", "b"]"#.into())
            }
            None => Ok(Node::scalar(0, text)),
        }
    }

    fn is_text(&self) -> bool {
        self.shape.is_some_and(Shape::is_text)
    }
}

/// One layer from `(key, value, origin)` rows. Rows for one member, such as the two halves of a
/// price, are read together.
pub(crate) fn layer(rows: &[(&str, &str, Origin)], base: &Path) -> Result<Layer, Diagnostic> {
    let mut trees: Vec<(Vec<String>, Node, &Origin)> = Vec::new();
    for (dotted, text, origin) in rows {
        let invalid = |message| Diagnostic::new(origin.clone(), message);
        let address = Address::parse(dotted).map_err(invalid)?;
        let value = address.value(text).map_err(|cause| invalid(format!("`{dotted}` {cause}")))?;
        let member = [address.key.path.to_owned()].into_iter().chain(address.rest.first().cloned()).collect();
        let index = trees.iter().position(|(other, ..)| *other == member).unwrap_or_else(|| {
            trees.push((member, Node::table(0, Vec::new()), origin));
            trees.len() - 1
        });
        graft(&mut trees[index].1, &address.segments().collect::<Vec<_>>(), value);
        trees[index].2 = origin;
    }
    let mut layer = Layer::new(Format::Typed, Origin::Default, base);
    for (_, tree, origin) in trees {
        layer.origin = origin.clone();
        let members = layer.members("the value", tree)?;
        layer.each(members, Layer::top)?;
    }
    Ok(layer)
}

fn graft(tree: &mut Node, path: &[&str], value: Node) {
    let Data::Table(members) = &mut tree.data else { return };
    let [name, rest @ ..] = path else { return };
    if rest.is_empty() {
        return members.push((name.to_string(), value));
    }
    let index =
        members.iter().position(|(other, node)| other == name && node.is_table()).unwrap_or_else(|| {
            members.push((name.to_string(), Node::table(0, Vec::new())));
            members.len() - 1
        });
    graft(&mut members[index].1, rest, value);
}
