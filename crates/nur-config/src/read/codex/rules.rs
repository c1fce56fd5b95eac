//! Codex's `rules/*.rules`, which decide on commands by their first words.

use nur_document::{FunctionCall, Node, SyntaxError, starlark_calls};

use crate::read::{Layer, walk::Checked};

/// How many commands the alternatives of one rule may stand for.
const MAX_EXPANSIONS: usize = 1_000;

pub(in crate::read) fn rules(layer: &mut Layer, text: &str) -> Checked {
    for statement in starlark_calls(text) {
        let outcome = match statement {
            Ok(call) => rule(layer, &call),
            Err(SyntaxError { line, cause }) => Err(layer.problem(line, cause)),
        };
        layer.tolerate(outcome)?;
    }
    Ok(())
}

fn rule(layer: &mut Layer, call: &FunctionCall) -> Checked {
    let mistake = |message: &str| layer.problem(call.line, format!("`{}` {message}", call.function));
    let (rules, decision) = match call.function.as_str() {
        "prefix_rule" => {
            let pattern = call.argument("pattern", 0).ok_or_else(|| mistake("has no `pattern`"))?;
            (commands(pattern).map_err(mistake)?, call.argument("decision", 1))
        }
        "network_rule" => {
            let host =
                call.argument("host", 0).and_then(Node::as_str).ok_or_else(|| mistake("has no `host`"))?;
            (vec![format!("net:{host}")], call.argument("decision", 2))
        }
        "host_executable" => {
            layer.ignore(call.line, "`host_executable` is not supported".into());
            return Ok(());
        }
        _ => return Err(mistake("is not a kind of rule that nur knows")),
    };
    let decision = decision.map_or(Some("allow"), Node::as_str).unwrap_or_default();
    let list = match decision.trim().to_lowercase().as_str() {
        "allow" => "permissions.allow",
        "prompt" => "permissions.ask",
        "forbidden" | "deny" => "permissions.deny",
        _ => return Err(mistake("needs a `decision` of `allow`, `prompt` or `forbidden`")),
    };
    layer.set(list, &call.function, Node::list(call.line, rules))
}

/// A rule for each command that the pattern stands for. Each of its words may be a list of choices.
fn commands(pattern: &Node) -> Result<Vec<String>, &'static str> {
    let words = pattern.clone().into_list();
    if pattern.is_empty() || words.iter().any(|word| word.texts().is_empty()) {
        return Err("needs a `pattern` that is a list of words");
    }
    let mut rules = vec![String::from("bash:")];
    for word in &words {
        let choices: Vec<_> = word.texts().into_iter().map(as_pattern).collect();
        if rules.len() * choices.len() > MAX_EXPANSIONS {
            return Err("has a `pattern` that stands for more than 1,000 commands");
        }
        rules = rules
            .iter()
            .flat_map(|start| choices.iter().map(move |word| format!("{start}{word} ")))
            .collect();
    }
    Ok(rules.into_iter().map(|rule| rule + "*").collect())
}

fn as_pattern(word: &str) -> String {
    let word = word.replace('*', r"\*");
    if word.is_empty() || word.contains(char::is_whitespace) { format!("'{word}'") } else { word }
}
