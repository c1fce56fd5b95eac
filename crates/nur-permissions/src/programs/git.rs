use nur_rule::PLAIN_GIT_SETTINGS;

use super::{Arguments, Class, Hazard, Inner, Profile, Use, listed};
use crate::word::Word;

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";
/// Options before the subcommand that leave its meaning alone.
const GLOBAL_HARMLESS: &str = "-C -P --no-pager --no-optional-locks --literal-pathspecs --version";
const READ_ONLY: &str = "status log diff show blame annotate grep shortlog describe rev-parse rev-list ls-files ls-tree \
    cat-file show-ref show-branch for-each-ref merge-base name-rev diff-tree diff-files diff-index range-diff cherry \
    check-ignore check-attr count-objects whatchanged version";
const UNSAFE_FLAGS: &str = "--output --ext-diff -O --open-files-in-pager";
/// Their arguments are names and messages, never commands.
const TAKES_DATA: &str =
    "commit add tag branch checkout switch restore stash merge rm mv notes reset revert cherry-pick";
const LISTING_FLAGS: &str = "-a -r -v -l -n -i --all --remotes --verbose --list --show-current --contains --no-contains \
    --merged --no-merged --points-at --sort --format --color --no-color --column";
const LISTING_VALUED: &str = "--contains --no-contains --merged --no-merged --points-at --sort --format";

pub(super) fn profile(name: &str, words: &[Word]) -> Option<Profile> {
    if name != "git" {
        return None;
    }
    let (global, rest) = Arguments::leading(words, GLOBAL_VALUED);
    let (subcommand, rest) =
        rest.split_first().map_or(("version", rest), |(first, rest)| (first.text.as_str(), rest));
    let valued =
        if listed("branch tag", subcommand) { LISTING_VALUED } else { "-m -e -S -G --message --grep --file" };
    let arguments = Arguments::parse(rest, valued);
    let is_plain = global.has_only(GLOBAL_HARMLESS);
    let is_read_only = is_plain && only_reads(subcommand, &arguments);
    let takes_data = listed(TAKES_DATA, subcommand)
        || (subcommand == "rebase" && !Arguments::parse(rest, "").may_have("-x --exec"));
    let mut profile = Profile {
        class: if is_read_only { Class::ReadOnly } else { Class::Other },
        is_known: is_read_only || (is_plain && takes_data),
        makes_repository: listed("init clone", subcommand),
        hazard: hazard(subcommand, rest),
        inner: global.values("-c").filter_map(|setting| alias(setting, rest)).collect(),
        ..Profile::default()
    };
    // Each `-C` is relative to the one before it.
    let place = |file: &Word| {
        let directories: Vec<_> = global.values("-C").collect();
        directories.into_iter().rev().fold(file.clone(), |file, directory| match file.text.starts_with('/') {
            true => file,
            false => directory.with_text(&format!("{}/{}", directory.text, file.text)),
        })
    };
    if subcommand == "config" && !only_reads(subcommand, &arguments) {
        let file = if arguments.has("--global --system") { "/etc/.gitconfig" } else { ".git/config" };
        let file = place(arguments.values("--file").next().unwrap_or(&Word::literal(file)));
        let key = arguments.operand(usize::from(arguments.operand(0) == "set")).to_lowercase();
        profile.sets_plain_git_setting =
            is_plain && arguments.has_only("--local") && PLAIN_GIT_SETTINGS.contains(&key.as_str());
        profile = profile.opening(Use::Write, [&file]);
    }
    if subcommand == "remote" && listed("add remove rm rename set-url", arguments.operand(0)) {
        profile = profile.opening(Use::Write, [&Word::literal(".git/config")]);
    }
    if subcommand == "worktree" && arguments.operand(0) == "add" {
        profile =
            profile.opening(Use::Write, Arguments::parse(rest, "-b -B --reason").operands_from(1).take(1));
    }
    let is_removal = listed("rm mv", subcommand);
    let restores =
        subcommand == "restore" || (subcommand == "checkout" && rest.iter().any(|word| word.text == "--"));
    let spares_files = arguments.has("--cached -n --dry-run")
        || (arguments.has("--staged -S") && !arguments.has("--worktree -W"));
    if (is_removal || restores) && !spares_files {
        // The sandbox judges what is restored to a protected path, by the commit that it comes from.
        let files = arguments.operands_from(0).filter(|file| is_removal || !file.text.starts_with('.'));
        profile = profile.opening(Use::Replace, &Vec::from_iter(files.map(place)));
    }
    let shown = listed("show diff blame annotate cat-file log grep", subcommand);
    let files =
        arguments.operands_from(usize::from(subcommand == "grep")).filter(|word| shown && !word.has_hole());
    // `HEAD:.env` names a file as much as `.env` does.
    let files: Vec<Word> =
        files.map(|word| word.with_text(word.text.rsplit(':').next().unwrap_or_default())).collect();
    Some(
        profile
            .opening(Use::List, global.values("-C"))
            .opening(Use::Read, files.iter().chain(arguments.values("--contents --file"))),
    )
}

fn only_reads(subcommand: &str, arguments: &Arguments<'_>) -> bool {
    let action = arguments.operand(0);
    let reads = match subcommand {
        "branch" | "tag" => {
            arguments.has_only(LISTING_FLAGS) && (action.is_empty() || arguments.has("-l --list"))
        }
        "remote" => action.is_empty() || action == "get-url",
        "stash" => listed("list show", action),
        "worktree" => action == "list",
        "submodule" => action == "status",
        "reflog" => !listed("expire delete drop write", action),
        "config" => {
            let gets = arguments.has("-l --list --get --get-all --get-regexp") || listed("get list", action);
            let changes = arguments
                .has("-e --edit --unset --unset-all --add --replace-all --remove-section --rename-section");
            !changes && (gets || (arguments.operands.len() == 1 && action.contains('.')))
        }
        _ => listed(READ_ONLY, subcommand),
    };
    reads && !arguments.may_have(UNSAFE_FLAGS)
}

fn hazard(subcommand: &str, words: &[Word]) -> Option<Hazard> {
    let with =
        |flags: &str| words.iter().find(|word| Arguments::parse(std::slice::from_ref(word), "").has(flags));
    let refspec = || words.iter().find(|word| word.text.starts_with(['+', ':']));
    let (what, trigger) = match subcommand {
        "push" | "fetch" | "pull" | "clone" | "ls-remote"
            if with("--upload-pack --receive-pack --exec").is_some() =>
        {
            ("runs a program of its choosing", with("--upload-pack --receive-pack --exec"))
        }
        "push" => (
            "overwrites or deletes history on the remote",
            with("-f -d --force-with-lease --delete --mirror --prune").or_else(refspec),
        ),
        "clean" if with("-n --dry-run").is_none() => {
            ("deletes ignored files, which undo may not restore", with("-x -X"))
        }
        "reflog" => (
            "discards git's record of old commits",
            words.first().filter(|word| listed("expire delete drop", &word.text)),
        ),
        "stash" => (
            "discards stashed work, which undo may not restore",
            words.first().filter(|word| listed("drop clear", &word.text)),
        ),
        "gc" => ("discards unreachable commits", with("--prune")),
        _ => return None,
    };
    let trigger = trigger?.text.split('=').next()?;
    // A rule that says `--force` names its longer forms too.
    Some(Hazard {
        what,
        trigger: if trigger.starts_with("--force") { "--force".into() } else { trigger.into() },
    })
}

/// What `-c alias.NAME=…` would run.
fn alias(setting: &Word, arguments: &[Word]) -> Option<Inner> {
    let (_, value) = setting.text.strip_prefix("alias.")?.split_once('=')?;
    let command = value.strip_prefix('!').map_or_else(|| format!("git {value}"), String::from);
    Some(Inner::Code(Word::literal(arguments.iter().fold(command, |line, word| line + " " + &word.text))))
}

/// `git status` for `git -C dir status`, and whether the options that were dropped are harmless.
pub(crate) fn without_global_options(words: &[Word]) -> Option<(Vec<Word>, bool)> {
    let (program, words) =
        words.split_first().filter(|(program, _)| super::base_name(&program.text) == "git")?;
    let (global, rest) = Arguments::leading(words, GLOBAL_VALUED);
    let is_harmless = global.has_only(GLOBAL_HARMLESS);
    (!rest.is_empty() && rest.len() < words.len())
        .then(|| ([std::slice::from_ref(program), rest].concat(), is_harmless))
}
