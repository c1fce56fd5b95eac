//! Programs whose arguments say which files they write.

use super::{Arguments, Class, Profile, Use, base_name};
use crate::word::Word;

pub(super) fn profile(name: &str, words: &[Word]) -> Option<Profile> {
    let writer = Profile::known(Class::Other);
    let writing_from = |first, valued| {
        Profile::known(Class::Other).opening(Use::Write, Arguments::parse(words, valued).operands_from(first))
    };
    Some(match name {
        "rm" | "rmdir" | "unlink" | "shred" => {
            writer.opening(Use::Remove, Arguments::parse(words, "").operands)
        }
        "tee" => writing_from(0, ""),
        "touch" | "mkdir" | "truncate" | "mkfifo" => writing_from(0, "-m -s -d -t -r"),
        "chmod" | "chown" | "chgrp" => {
            writing_from(usize::from(!words.iter().any(|word| word.text == "-x")), "")
        }
        "cp" | "mv" | "ln" | "install" => {
            copy(name, &Arguments::parse(words, "-t -m -o -g -S --target-directory"))
        }
        "dd" => {
            let named = |prefix| {
                words.iter().filter_map(move |word| Some(word.with_text(word.text.strip_prefix(prefix)?)))
            };
            let (inputs, outputs): (Vec<Word>, Vec<Word>) = (named("if=").collect(), named("of=").collect());
            writer.opening(Use::Read, &inputs).opening(Use::Write, &outputs)
        }
        _ => return None,
    })
}

fn copy(name: &str, arguments: &Arguments<'_>) -> Profile {
    let mut sources = arguments.operands.clone();
    let target = arguments
        .values("-t --target-directory")
        .next()
        .or_else(|| sources.pop_if(|_| arguments.operands.len() > 1));
    // The target may be a directory, in which case the file keeps its name there.
    let inside =
        |source: &&Word| Some(target?.with_text(&format!("{}/{}", target?.text, base_name(&source.text))));
    let made: Vec<Word> = sources.iter().filter(|_| name != "ln").filter_map(inside).collect();
    Profile::known(Class::Other)
        .opening(if name == "ln" { Use::List } else { Use::Read }, sources.iter().copied())
        .opening(if name == "cp" { Use::Write } else { Use::Replace }, target.into_iter().chain(made.iter()))
        .opening(Use::Remove, sources.iter().copied().filter(|_| name == "mv"))
}
