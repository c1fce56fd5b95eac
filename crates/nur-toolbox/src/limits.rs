//! What a subagent's definition keeps it from.

use nur_context::AgentDefinition;
use nur_gate::PreparedCall;
use nur_permissions::{Decision, Policy, Rule, tool_matches};
use nur_registry::Target;
use nur_rule::RuleText;

const SOURCE: &str = "the subagent's definition";

/// The default keeps an agent from nothing.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    only: Option<Vec<RuleText>>,
    except: Vec<RuleText>,
}

impl Limits {
    pub fn of(definition: &AgentDefinition) -> Self {
        Self { only: definition.tools.clone(), except: definition.disallowed_tools.clone() }
    }

    /// Whether some call of the tool may be made.
    pub(crate) fn admit(&self, tool: &str) -> bool {
        let names_it = |rule: &RuleText| tool_matches(&rule.tool, tool);
        self.only.as_ref().is_none_or(|only| only.iter().any(names_it))
            && !self.except.iter().any(|rule| rule.pattern.is_none() && names_it(rule))
    }

    /// Why a call may not be made, where the definition gives patterns for its tool.
    pub(crate) fn objection(&self, policy: &Policy, call: &PreparedCall) -> Option<String> {
        let parse = |decision, rule: &RuleText| Rule::parse(decision, &rule.to_string(), SOURCE).ok();
        let catches = |rule: &&RuleText| {
            parse(Decision::Deny, rule).is_some_and(|rule| call.put_to(|call| policy.catches(rule, call)))
        };
        if let Some(rule) = self.except.iter().filter(|rule| rule.pattern.is_some()).find(catches) {
            return Some(format!("{SOURCE}, which rules out `{rule}`"));
        }
        let own: Vec<_> =
            self.only.iter().flatten().filter(|rule| tool_matches(&rule.tool, &call.call.name)).collect();
        // Reading from a job runs nothing that a pattern could be held against.
        let is_on_commands = |rule: &&RuleText| {
            nur_registry::find(&rule.tool).is_some_and(|tool| tool.target == Target::Command)
        };
        let is_idle = call.intent.command().is_none() && own.iter().all(is_on_commands);
        if is_idle || own.is_empty() || own.iter().any(|rule| rule.pattern.is_none()) {
            return None;
        }
        let rules = own.iter().filter_map(|rule| parse(Decision::Allow, rule));
        let allowed: Vec<_> = own.iter().map(|rule| format!("`{rule}`")).collect();
        (!call.put_to(|call| policy.is_covered_by(rules, call)))
            .then(|| format!("{SOURCE}, which allows only {}", allowed.join(", ")))
    }
}
