//! Programs that only read, and the flags that make them do more.

use super::{Arguments, Class, Profile, Use, is_loader, listed};
use crate::word::Word;

/// They open no file, whatever their arguments.
const INERT: &str = ": [ true false echo test pwd whoami id groups uname arch nproc uptime free df ps pgrep \
    which whereis type sleep seq expr basename dirname realpath readlink tr printenv locale tty cal getconf \
    exit return break continue shift wait jobs set popd dirs";

const LISTERS: &str = "ls du stat";
/// For these, `--version` alone is taken at its word.
const TOOLCHAINS: &str = "cargo rustc rustup node npm pnpm yarn bun deno python python3 pip pip3 uv ruby java gcc g++ \
    cc clang make cmake nur";

struct Reader {
    names: &'static str,
    /// Flags that take a value.
    valued: &'static str,
    /// Flags whose value is a file to read.
    reading: &'static str,
    /// Flags that write, or start another program.
    unsafe_flags: &'static str,
    /// Flags that give the pattern, which is otherwise the first operand.
    pattern: Option<&'static str>,
}

const PLAIN: Reader = Reader { names: "", valued: "", reading: "", unsafe_flags: "", pattern: None };

const READERS: &[Reader] = &[
    Reader {
        names: "cat tac rev nl od hexdump strings cmp comm join paste column fold fmt expand unexpand base64 base32 \
            cksum md5sum sha1sum sha256sum sha512sum shasum b2sum zcat",
        ..PLAIN
    },
    Reader { names: "head tail", valued: "-n -c", ..PLAIN },
    Reader { names: "cut", valued: "-d -f -c -b", ..PLAIN },
    Reader { names: "wc", unsafe_flags: "--files0-from", ..PLAIN },
    Reader { names: "diff", valued: "-x -I -X", reading: "-X --from-file --to-file", ..PLAIN },
    Reader { names: "file", unsafe_flags: "-C --compile -f", ..PLAIN },
    Reader { names: "tree", valued: "-L -I -P", unsafe_flags: "-o -R", ..PLAIN },
    Reader {
        names: "sort",
        valued: "-k -t -o -S",
        unsafe_flags: "-o --output --compress-program --files0-from -T",
        ..PLAIN
    },
    Reader {
        names: "grep egrep fgrep",
        valued: "-e -f -m -A -B -C -d --regexp --file --include --exclude --exclude-dir",
        reading: "-f --file",
        unsafe_flags: "",
        pattern: Some("-e -f --regexp --file"),
    },
    Reader {
        names: "rg",
        valued: "-e -f -g -t -T -m -A -B -C -r -j -M --regexp --file --glob --type --max-count --context",
        reading: "-f --file",
        unsafe_flags: "--pre --hostname-bin -z --search-zip",
        pattern: Some("-e -f --regexp --files"),
    },
    Reader {
        names: "fd fdfind",
        valued: "-e -t -d -E",
        reading: "--search-path --base-directory",
        unsafe_flags: "-x -X --exec --exec-batch",
        pattern: Some(""),
    },
    Reader { names: "jq", valued: "-f", reading: "-f", unsafe_flags: "", pattern: Some("-f --from-file") },
];

pub(super) fn profile(name: &str, words: &[Word]) -> Option<Profile> {
    let read_only_if =
        |is_read_only: bool| Profile::known(if is_read_only { Class::ReadOnly } else { Class::Other });
    let arguments = |valued| Arguments::parse(words, valued);
    Some(match name {
        _ if listed(INERT, name) => read_only_if(true),
        _ if listed(LISTERS, name) => read_only_if(true)
            .opening(Use::List, arguments(if name == "stat" { "-c -f" } else { "" }).operands),
        "cd" | "pushd" => {
            let directory = arguments("").operands.first().map_or_else(Word::default, |&word| word.clone());
            Profile { directory: Some(directory), ..read_only_if(true) }
                .opening(Use::List, &[Word::literal(".")])
        }
        "printf" => {
            read_only_if(!words.first().is_some_and(|first| first.is_wild() || first.text.starts_with("-v")))
        }
        "export" | "unset" | "local" | "readonly" | "declare" | "typeset" | "read" => {
            let sets_loader = words.iter().any(|word| is_loader(&word.text));
            read_only_if(!sets_loader && arguments("").has_only("-r -x -a -p"))
        }
        "date" => {
            let arguments = arguments("-d -r -I --date");
            let sets = arguments.operands.iter().any(|operand| !operand.text.starts_with('+'));
            read_only_if(!sets && !arguments.may_have("-s --set -f --file"))
        }
        "hostname" => {
            read_only_if(arguments("").operands.is_empty() && arguments("").has_only("-f -s -i -I"))
        }
        "uniq" | "xxd" => {
            let arguments = arguments(if name == "uniq" { "-f -s -w" } else { "-c -g -l -s" });
            let may_write = arguments.operands.iter().any(|word| word.splits || word.is_glob)
                || arguments.operands.len() > 1;
            read_only_if(!may_write)
                .opening(Use::Read, arguments.operands_from(0).take(1))
                .opening(Use::Write, arguments.operands_from(1))
        }
        _ if asks_version(name, words) => read_only_if(true),
        _ => {
            let reader = READERS.iter().find(|reader| listed(reader.names, name))?;
            reader.profile(name, &arguments(reader.valued))
        }
    })
}

impl Reader {
    fn profile(&self, name: &str, arguments: &Arguments<'_>) -> Profile {
        let is_safe = !arguments.may_have(self.unsafe_flags);
        let has_pattern = self.pattern.is_some_and(|flags| !arguments.has(flags));
        let first_file =
            usize::from(has_pattern && !arguments.operands.first().is_some_and(|word| word.splits));
        let searches_here = arguments.operands.len() <= first_file
            && (name == "rg" || arguments.has("-R --recursive") || (name == "grep" && arguments.has("-r")));
        let here = searches_here.then(|| Word::literal("."));
        Profile {
            class: if is_safe { Class::ReadOnly } else { Class::Other },
            is_known: is_safe,
            ..Profile::default()
        }
        .opening(
            Use::Read,
            arguments.operands_from(first_file).chain(arguments.values(self.reading)).chain(&here),
        )
        .opening(
            Use::Write,
            arguments.values(if listed(self.unsafe_flags, "-o") { "-o --output" } else { "" }),
        )
    }
}

fn asks_version(name: &str, words: &[Word]) -> bool {
    let [only] = words else { return false };
    (listed(TOOLCHAINS, name) && only.text == "--version") || (name == "go" && only.text == "version")
}
