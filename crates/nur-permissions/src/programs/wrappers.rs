//! Programs that start the command in their arguments.

use super::{Arguments, Class, Inner, Profile, listed};
use crate::word::{HOLE, Word};

const SHELLS: &str = "sh bash dash zsh ksh ash";

struct Wrapper {
    names: &'static str,
    /// Flags that take a value.
    valued: &'static str,
    /// How many operands come before the command.
    operands: usize,
    /// `Other` for one that adds powers or effects, and so needs to be allowed itself.
    class: Class,
}

const fn transparent(names: &'static str, valued: &'static str, operands: usize) -> Wrapper {
    Wrapper { names, valued, operands, class: Class::Wrapper }
}

const fn potent(names: &'static str, valued: &'static str, operands: usize) -> Wrapper {
    Wrapper { names, valued, operands, class: Class::Other }
}

const WRAPPERS: &[Wrapper] = &[
    transparent("command builtin busybox", "", 0),
    transparent("exec", "-a", 0),
    transparent("time", "-f --format", 0),
    transparent("env", "-u -C -S --unset --chdir --split-string", 0),
    transparent("nice", "-n --adjustment", 0),
    transparent("stdbuf", "-i -o -e", 0),
    transparent("timeout gtimeout", "-s -k --signal --kill-after", 1),
    transparent("xargs", "-I -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file", 0),
    potent("nohup setsid coproc caffeinate unbuffer chronic unshare", "", 0),
    potent("ionice", "-c -n", 0),
    potent("taskset chrt chroot", "", 1),
    potent("flock", "-w -E", 1),
    potent("strace ltrace", "-o -e -p -s", 0),
    potent("sudo doas pkexec", "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", 0),
];

pub(super) fn profile(name: &str, words: &[Word]) -> Option<Profile> {
    match name {
        _ if listed(SHELLS, name) => Some(shell(words)),
        "eval" => Some(running(Class::Wrapper, Inner::Code(joined(words)))),
        "watch" => {
            Some(running(Class::Other, Inner::Code(joined(Arguments::leading(words, "-n --interval").1))))
        }
        "trap" => Some(running(Class::Other, Inner::Code(Arguments::leading(words, "").1.first()?.clone()))),
        "source" | "." if words.first()?.text.starts_with("/dev/") => {
            Some(running(Class::Other, Inner::CodeFromInput))
        }
        "command" if words.first().is_some_and(|flag| listed("-v -V", &flag.text)) => {
            Some(Profile::known(Class::ReadOnly))
        }
        "su" | "script" | "flock" if words.iter().any(|word| word.text == "-c") => {
            let code = Arguments::parse(words, "-c").values("-c").next()?.clone();
            Some(running(Class::Other, Inner::Code(code)))
        }
        _ => WRAPPERS
            .iter()
            .find(|wrapper| listed(wrapper.names, name))
            .map(|wrapper| wrapper.profile(name, words)),
    }
}

impl Wrapper {
    fn profile(&self, name: &str, words: &[Word]) -> Profile {
        let (flags, rest) = Arguments::leading(words, self.valued);
        let (skipped, rest) = rest.split_at(self.operands.min(rest.len()));
        let rest = rest.strip_prefix(&[Word::literal("-")]).unwrap_or(rest);
        let (assignments, command) =
            rest.split_at(rest.iter().take_while(|word| word.text.contains('=')).count());
        let mut command = command.to_vec();
        if flags.may_hide_flags || skipped.iter().any(|word| word.splits) {
            command.insert(0, Word::unknown());
        }
        if let Some(code) = flags.values("-S --split-string").next().filter(|_| name == "env") {
            command.insert(0, code.clone());
            return running(Class::Other, Inner::Code(joined(&command)));
        }
        if name == "xargs" && !command.is_empty() {
            feed(&mut command, &flags);
        }
        // `time { …; }` and `time ! …` are read as plain commands by the grammar.
        command.drain(..command.iter().take_while(|word| listed("{ !", &word.text)).count());
        let has_effects =
            (name == "time" && flags.has("-o --output")) || (name == "xargs" && flags.has("-a --arg-file"));
        Profile {
            directory: flags.values("-C --chdir").next().filter(|_| name == "env").cloned(),
            // A flag that the table lacks may have taken the place of the program.
            is_known: self.class == Class::Wrapper,
            ..running(
                if has_effects { Class::Other } else { self.class },
                Inner::Command { assignments: assignments.into(), words: command },
            )
        }
    }
}

/// Puts what `xargs` will read in its place.
fn feed(command: &mut Vec<Word>, flags: &Arguments<'_>) {
    match flags
        .values("-I --replace")
        .next()
        .map(|word| word.text.as_str())
        .or(flags.has("-i --replace").then_some("{}"))
    {
        Some(mark) => {
            command.iter_mut().for_each(|word| word.text = word.text.replace(mark, &HOLE.to_string()))
        }
        None => command.push(Word::unknown()),
    }
}

fn shell(words: &[Word]) -> Profile {
    let (flags, rest) = Arguments::leading(words, "-o -O --rcfile --init-file");
    let class = if flags.has_only("-c -e -u -x -l -o -s") { Class::Wrapper } else { Class::Other };
    match rest.first() {
        Some(code) if flags.has("-c") => running(class, Inner::Code(code.clone())),
        Some(script) if script.is_wild() => running(class, Inner::Code(Word::unknown())),
        Some(script) if !flags.has("-s") && script.text != "-" && !script.text.starts_with("/dev/") => {
            Profile::unknown(Class::Other, words)
        }
        None if flags.has("--version") => Profile::known(Class::ReadOnly),
        _ => running(class, Inner::CodeFromInput),
    }
}

fn running(class: Class, inner: Inner) -> Profile {
    Profile { inner: vec![inner], ..Profile::known(class) }
}

fn joined(words: &[Word]) -> Word {
    Word::literal(words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "))
}
