//! The questions that a policy answers by judging a call.

use crate::{Action, Call, Decision, Mode, Policy, Rule, Verdict, judge};

impl Policy {
    pub fn decide(&self, call: Call<'_>) -> Verdict {
        let mut verdict = judge::judge(self, call);
        if verdict.decision != Decision::Ask || !self.would_allow(call, &verdict.offers) {
            verdict.offers.clear();
        }
        verdict
    }

    /// Whether the deny rule `rule` covers a call, or might once its variables are known.
    pub fn catches(&self, rule: Rule, call: Call<'_>) -> bool {
        let mut alone = Self::new(Mode::Yolo, self.place.clone());
        alone.add(rule);
        judge::judge(&alone, call).rule.is_some()
    }

    /// Whether the allow rules `rules` cover a call, and whatever else it does only reads.
    pub fn is_covered_by(&self, rules: impl IntoIterator<Item = Rule>, call: Call<'_>) -> bool {
        let mut alone = Self::new(Mode::Manual, self.place.clone());
        for rule in rules {
            alone.add(rule);
        }
        let verdict = alone.decide(call);
        verdict.decision == Decision::Allow && verdict.rule.is_some()
    }

    /// The verdict on a command that starts at the project's root.
    pub fn decide_command(&self, command: &str) -> Verdict {
        let action =
            Action::Command { command: command.into(), cwd: self.place.root.clone(), unsandboxed: false };
        self.decide(Call { tool: "bash", subject: command, actions: &[action] })
    }

    /// The verdict on a connection that a command opens.
    pub fn decide_connection(&self, host: &str, port: u16) -> Verdict {
        self.decide(Call {
            tool: "net",
            subject: host,
            actions: &[Action::Connect { host: host.into(), port }],
        })
    }

    fn would_allow(&self, call: Call<'_>, offers: &[String]) -> bool {
        let mut policy = self.clone();
        for rule in offers.iter().flat_map(|offer| Rule::parse(Decision::Allow, offer, "")) {
            policy.add(rule);
        }
        judge::judge(&policy, call).decision == Decision::Allow
    }
}
