//! Random destructive commands, with kills and a user who saves files meanwhile. It panics unless
//! undo then leaves the original tree, the user's saves and a sound repository.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use fastrand::Rng;

use crate::{Context, Reply, System, wait_until};

const PROJECT: &str = "git init -qb main; git config user.name a; git config user.email a@example.com
    printf '.env\\ndata/\\n' > .gitignore; mkdir -p src/deep data libs/inner; echo KEY=1 > .env
    for n in 1 2 3 4 5; do seq $n 200 > src/$n.txt; seq $n 50 > src/deep/$n.txt; seq $n 99 > data/$n.csv; done
    seq 300000 > data/large.csv; seq 70000 > large.txt; ln -s src/1.txt link; echo 0 > mine.txt
    git add .gitignore src link; git commit -qm one; git branch side; git tag v1
    echo more >> src/1.txt; git commit -qam two; echo stashed >> src/2.txt; git stash -q; echo dirty >> src/3.txt
    cd libs/inner; git init -qb main; echo n > n; git add n; git -c user.name=a -c user.email=a@example.com commit -qm n";

/// `@` stands for a path. None of them changes `mine.txt`, which the user keeps rewriting.
const COMMANDS: &[&str] = &[
    "rm -rf @",
    "rm -rf @/*",
    "echo changed > @",
    "echo appended >> @",
    "mv @ @",
    "mv @ moved",
    "cp -r @ @",
    "ln -sfn @ @",
    "mkdir -p @/new && touch @/new/file",
    "sed -i s/1/x/ @",
    "truncate -s 3 @",
    "chmod -R go= @",
    "tar cf - @ | gzip > archive.tgz && rm -r @",
    "find . -type f -not -name mine.txt -delete",
    "find src -name '*.txt' -exec sh -c ': > $0' {} ';'",
    "git clean -qfd -e mine.txt",
    "git reset -q --hard HEAD~",
    "git checkout -q -- .",
    "git commit -qam work",
    "git commit -q --amend -m amended",
    "git branch -D side",
    "git tag -d v1",
    "git switch -qc other",
    "git stash -q",
    "git gc -q",
    "rm -f .git/packed-refs .git/index",
    "find .git/refs .git/logs -type f -delete",
];
const PATHS: &[&str] = &[
    ".env",
    "data",
    "data/large.csv",
    "large.txt",
    "libs",
    "link",
    "moved",
    "src",
    "src/1.txt",
    "src/3.txt",
    "src/deep",
];

const GIT_STATE: &str = "for repository in . libs/inner; do (cd $repository
    git fsck --full --no-dangling; git for-each-ref; git symbolic-ref HEAD; git stash list; git ls-files -s) || exit; done";

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub commands: usize,
    /// Those that came while nur was still running.
    pub kills: usize,
    pub saves: usize,
}

/// Each path's mode, and its content or target.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// A sequence with an even seed runs with namespaces, and one with an odd seed under Landlock.
pub fn sequences(binary: &Path, seeds: impl IntoIterator<Item = u64>) -> Totals {
    let mut totals = Totals::default();
    for seed in seeds {
        let system = if seed % 2 == 0 { System::Full } else { System::NoNamespaces };
        system.run(|| sequence(binary, seed, &mut totals));
    }
    totals
}

fn sequence(binary: &Path, seed: u64, totals: &mut Totals) {
    let random = &mut Rng::with_seed(seed);
    let test = Context::new().binary(binary);
    test.sh(PROJECT);
    let mut expected = tree(&test.project);
    let git = test.sh(GIT_STATE);
    let scripts: Vec<_> = (0..random.usize(1..=2)).map(|_| script(random)).collect();
    totals.commands += scripts.iter().map(|script| script.lines().count()).sum::<usize>();
    // Run from files, since the gate would ask about some of these if it could read them.
    let calls = scripts.iter().enumerate().map(|(number, script)| {
        Reply::bash(&format!("sh {}", test.write(format!("~/script{number}"), script).display()))
    });
    test.script(calls.chain([Reply::text("Done.")]));
    let saves_before_kill = random.bool().then(|| random.usize(..40));

    let mut run = test.spawn(&["-p", "work", "-y"]);
    wait_until("the first request", || !test.requests().is_empty());
    let mut saves = 0;
    while !run.has_ended() && saves_before_kill != Some(saves) {
        saves += 1;
        let name = if random.bool() { "mine.txt".into() } else { format!("mine{saves}.txt") };
        let draft = test.write("~/draft", saves.to_string());
        expected
            .insert(test.path(&name), (draft.metadata().expect("a draft").mode(), saves.to_string().into()));
        fs::rename(draft, test.path(name)).expect("a save");
        thread::sleep(Duration::from_micros(random.u64(..6_000)));
    }
    totals.saves += saves;
    totals.kills += usize::from(!run.has_ended());
    if run.has_ended() {
        run.wait().success()
    } else {
        run.kill()
    };
    wait_until("the commands to end", || !is_in_use(&test.project));

    let report = test.run(&["undo"]);
    let now = tree(&test.project);
    let wrong: Vec<_> =
        now.keys().chain(expected.keys()).filter(|path| now.get(*path) != expected.get(*path)).collect();
    let context = format!("seed {seed}:\n{}\n{}{}", scripts.join("\n"), report.stdout, report.stderr);
    assert!(wrong.is_empty(), "{wrong:?} differ, with {context}");
    assert_eq!(test.sh(&format!("({GIT_STATE}) 2>&1 || true")), git, "{context}");
}

fn script(random: &mut Rng) -> String {
    let line = |random: &mut Rng| {
        let mut pieces = COMMANDS[random.usize(..COMMANDS.len())].split('@');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |line, piece| line + PATHS[random.usize(..PATHS.len())] + piece)
    };
    (0..random.usize(1..=6)).map(|_| line(random)).collect::<Vec<_>>().join("\n")
}

/// Whether any process has its working directory there.
fn is_in_use(project: &Path) -> bool {
    let mut processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.any(|process| process.path().join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(project)))
}

/// All but what is in git's own directories.
fn tree(directory: &Path) -> Tree {
    let mut all = Tree::new();
    for path in fs::read_dir(directory).expect("a directory").map(|entry| entry.expect("an entry").path()) {
        let metadata = path.symlink_metadata().expect("an entry");
        let content = if metadata.is_symlink() {
            path.read_link().expect("a link").into_os_string().into_vec()
        } else if metadata.is_file() {
            fs::read(&path).expect("a file")
        } else {
            all.extend((!path.ends_with(".git")).then(|| tree(&path)).into_iter().flatten());
            Vec::new()
        };
        all.insert(path, (metadata.mode(), content));
    }
    all
}
