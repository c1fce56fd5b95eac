//! What a shell command's text says that git did, where the repository itself does not say.

/// Git's commands that make commits, as the reflog names them.
const COMMITTING: [&str; 8] = ["commit", "merge", "rebase", "cherry-pick", "revert", "pull", "am", "stash"];

/// Runs of letters and digits, which no quoting changes.
fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

fn holds(text: &str, phrase: &str) -> bool {
    let phrase = words(phrase);
    !phrase.is_empty() && words(text).windows(phrase.len()).any(|run| run == phrase)
}

/// Whether a command is worth keeping for [`States::commands`](crate::States::commands).
pub fn may_commit(command: &str) -> bool {
    holds(command, "git") && COMMITTING.iter().any(|name| holds(command, name))
}

/// Whether a reflog's message is of something that made no commit, or that one of the commands did.
pub(crate) fn explains(commands: &[String], message: &str) -> bool {
    let (action, subject) = message.split_once(": ").unwrap_or((message, ""));
    let is_said = |phrase| commands.iter().any(|command| holds(command, phrase));
    match action.split(' ').next().unwrap_or_default() {
        "commit" => {
            let has_subject =
                |command: &String| command.split_once("commit").is_some_and(|(_, rest)| holds(rest, subject));
            commands.iter().any(has_subject)
                || match action {
                    "commit (amend)" => is_said("amend"),
                    "commit (merge)" => is_said("commit") || is_said("merge"),
                    "commit (cherry-pick)" => is_said("cherry-pick"),
                    _ => false,
                }
        }
        name => !COMMITTING.contains(&name) || is_said(name),
    }
}

/// The refs that a command may push without moving a remote-tracking ref: tags, and whatever goes to a
/// URL. Each is a name, or the start of one and `*`.
pub fn untracked_pushes(command: &str) -> Vec<String> {
    let mut refs = Vec::new();
    for simple in command.replace("\\\n", " ").split([';', '&', '|', '\n']) {
        let mut words = simple.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')']));
        if !words.any(|word| word.rsplit('/').next() == Some("git")) {
            continue;
        }
        while let Some(word) = words.next() {
            match word {
                "-C" | "-c" => _ = words.next(),
                "push" => refs.extend(pushed_by(&words.by_ref().collect::<Vec<_>>())),
                _ if word.starts_with('-') => {}
                _ => break,
            }
        }
    }
    refs
}

fn pushed_by(arguments: &[&str]) -> Vec<String> {
    let has = |flags: &[&str]| arguments.iter().any(|argument| flags.contains(argument));
    let is_computed = |word: &str| word.contains(['$', '`', '*']);
    let mut operands =
        arguments.iter().take_while(|word| !word.contains('>')).filter(|word| !word.starts_with('-'));
    if has(&["--dry-run", "-n", "--delete", "-d"]) {
        return Vec::new();
    }
    if operands.next().is_some_and(|remote| remote.contains([':', '/']) || is_computed(remote)) {
        return vec!["*".into()];
    }
    let mut refs =
        Vec::from_iter(has(&["--tags", "--follow-tags", "--mirror"]).then(|| "refs/tags/*".into()));
    for refspec in operands {
        let (source, target) = refspec.trim_start_matches('+').split_once(':').unwrap_or((refspec, ""));
        let tag = source.trim_start_matches('+').trim_start_matches("refs/tags/");
        refs.push(match target.strip_prefix("refs/") {
            // Such as Gerrit's `refs/for/`, which nothing tracks.
            Some(rest) if !rest.starts_with("heads/") => "*".into(),
            _ if is_computed(source) => "refs/tags/*".into(),
            _ => format!("refs/tags/{tag}"),
        });
    }
    refs
}

pub(crate) fn is_among(patterns: &[String], name: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_push_is_noted_only_where_no_remote_tracking_ref_will_show_it() {
        for (command, name, expected) in [
            ("git push -u origin main 2>&1 | tail", "refs/heads/main", false),
            ("git push > /tmp/log", "refs/heads/main", false),
            ("git stash push src/a.rs", "refs/heads/main", false),
            ("git push --dry-run ../other", "refs/heads/main", false),
            ("cd a && git -C b push 'git@example.com:a/b' HEAD", "refs/heads/main", true),
            ("git push origin HEAD:refs/for/main", "refs/heads/main", true),
            ("git tag v2; git push origin +v2", "refs/tags/v2", true),
            ("git push origin v2", "refs/tags/v3", false),
            ("git push origin \"v$version\"", "refs/tags/v3", true),
            ("(git push \\\n --tags)", "refs/tags/v3", true),
        ] {
            assert_eq!(is_among(&untracked_pushes(command), name), expected, "{command}");
        }
    }

    #[test]
    fn a_commit_is_explained_by_a_command_that_holds_its_subject() {
        let commands =
            ["fix; git commit -m \"$(cat <<'EOF'\nDon'\\''t fail on `x`\n\nBody\nEOF\n)\"; git pull".into()];
        for (message, expected) in [
            ("commit: Don't fail on `x`", true),
            ("commit: fix", false),
            ("commit (amend): mine", false),
            ("pull --rebase (pick): mine", true),
            ("cherry-pick: mine", false),
            ("checkout: moving from a to b", true),
        ] {
            assert_eq!(explains(&commands, message), expected, "{message}");
        }
    }
}
