//! Relocated copies. A mounted one needs a process with one thread, so the end-to-end tests cover it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use nur_copy::{Error, Options, PrivateCopy};
use tempfile::TempDir;

struct Place {
    home: TempDir,
    project: PathBuf,
}

impl Place {
    fn new(script: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let project = home.path().canonicalize().unwrap().join("code/app");
        fs::create_dir_all(&project).unwrap();
        fs::write(home.path().join(".gitconfig"), "[user]\nname = a\nemail = a@example.com\n").unwrap();
        let place = Self { home, project };
        place.run(&place.project, script);
        place
    }

    fn run(&self, directory: &Path, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(directory).env("HOME", self.home.path());
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn copy_of(&self, project: &Path) -> PrivateCopy {
        let copy = PrivateCopy::create(Options::new(project, self.home.path().join(".copies/1"))).unwrap();
        copy.copy_early(&["a".into()]).unwrap();
        copy.capture().unwrap();
        copy.fill().unwrap();
        copy
    }

    fn copy(&self) -> PrivateCopy {
        self.copy_of(&self.project)
    }
}

const REPOSITORY: &str = "git init -qb main; echo a > a; echo b > b; printf '.env\\ndeps/\\n' > .gitignore
    git add .; git commit -qm first";
const MANY_DEPENDENCIES: &str = "mkdir deps; for n in $(seq 600); do echo $n > deps/$n; done";

#[test]
fn a_copy_holds_everything_with_its_modes_and_times() {
    let place = Place::new(&format!(
        "{REPOSITORY}; {MANY_DEPENDENCIES}; echo key > .env; echo more >> b; echo new > new; chmod 751 new
        ln -s a link; mkdir empty; mkfifo pipe; head -c 400000 /dev/urandom > large; touch .git/index.lock"
    ));
    let copy = place.copy();
    let describe =
        "find . -path ./.git -prune -o ! -name pipe ! -name . ! -path ./deps -printf '%p %m %T@ %l\\n' | sort
        cat .env large deps/600 | cksum; git --no-optional-locks status --short";
    assert_eq!(place.run(copy.root(), describe), place.run(&place.project, describe));
    assert!(!copy.root().join(".git/index.lock").exists());

    let changes = copy.changes().unwrap();
    assert_eq!((changes.sources.len(), copy.changed_ignored(&changes).unwrap().len()), (0, 0));
}

#[test]
fn what_named_the_project_names_the_copy() {
    let place = Place::new(
        "mkdir -p .venv/bin .venv/lib/python3/site-packages node_modules/dep packages/own ../library
        touch .venv/pyvenv.cfg ../library/file; echo \"#!$PWD/.venv/bin/python\" > .venv/bin/tool
        echo $PWD/src > .venv/lib/python3/site-packages/own.pth; ln -s $PWD/packages/own node_modules/own
        echo $PWD > node_modules/dep/index.js; echo $PWD > source
        mkdir -p target/debug/deps target/debug/.fingerprint/app-12 target/debug/.fingerprint/dep-34
        touch target/CACHEDIR.TAG; echo \"# env-dep:CARGO_MANIFEST_DIR=$PWD\" > target/debug/deps/app-12.d
        site=$HOME/env/lib/python3.11/site-packages; mkdir -p $site; echo $PWD/src > $site/own.pth
        echo \"MAPPING = {'renamed': '$PWD/packages/own'}\" > $site/__editable___own_finder.py",
    );
    let copy = place.copy();
    let (new, old) = (copy.root().display(), place.project.display());
    let found = place.run(
        copy.root(),
        "cat .venv/bin/tool .venv/lib/*/*/own.pth; readlink node_modules/own; cat node_modules/dep/* source
        ls ../library target/debug/.fingerprint | grep -v '[:]$' | grep .",
    );
    assert_eq!(
        found,
        format!("#!{new}/.venv/bin/python\n{new}/src\n{new}/packages/own\n{old}\n{old}\nfile\ndep-34\n")
    );

    let path = format!("{old}/.venv/bin:{}/env/bin", place.home.path().display());
    let changed = copy.changed_variables(&BTreeMap::from([("PATH".into(), path.into())]));
    let variable =
        |name: &str| std::env::split_paths(&changed[std::ffi::OsStr::new(name)]).collect::<Vec<_>>();
    assert_eq!(variable("PATH")[0], copy.root().join(".venv/bin"));
    assert_eq!(variable("PYTHONPATH")[0], copy.root().join("src"));
    assert_eq!(
        variable("PYTHONPATH")[1].join("renamed").read_link().unwrap(),
        copy.root().join("packages/own")
    );
}

#[test]
fn ignored_files_are_given_only_by_name() {
    let place = Place::new(&format!("{REPOSITORY}; {MANY_DEPENDENCIES}; echo DATA=$PWD/data > .env"));
    let copy = place.copy();
    place.run(copy.root(), "sleep 0.02; echo B=2 >> .env; echo patched > deps/7; echo A > a");

    let changes = copy.changes().unwrap();
    assert_eq!(copy.changed_ignored(&changes).unwrap(), [".env", "deps"].map(PathBuf::from));
    let given = |paths: &[&str]| -> Vec<_> {
        let files = copy.file_changes(&changes, &paths.iter().map(Into::into).collect::<Vec<_>>()).unwrap();
        files.iter().map(|file| format!("{}: {}", file.path.display(), file.after.text().unwrap())).collect()
    };
    assert_eq!(given(&[]), ["a: A\n"]);
    assert_eq!(given(&[""]), ["a: A\n"]);
    let settings = format!(".env: DATA={}/data\nB=2\n", place.project.display());
    assert_eq!(given(&[".env", "deps"]), [settings.as_str(), "deps/7: patched\n"]);
}

#[test]
fn a_linked_worktree_gets_a_repository_of_its_own() {
    let place = Place::new(&format!("{REPOSITORY}; git worktree add -qb side ../side"));
    let copy = place.copy_of(&place.project.with_file_name("side"));
    let refs = place.run(&place.project, "git for-each-ref");

    let log = place.run(copy.root(), "echo A > a; git commit -qam second; git log --format=%s%d; git fsck");

    assert_eq!(log, "second (HEAD -> side)\nfirst (main)\n");
    assert_eq!(place.run(&place.project, "git for-each-ref"), refs);
}

#[test]
fn a_branch_has_the_commits_and_the_rest_and_names_the_users_work() {
    let place = Place::new(&format!("{REPOSITORY}; echo mine >> b; echo key > .env"));
    let copy = place.copy();
    place.run(
        copy.root(),
        "echo A > a; git commit -qm second a; echo c > c; mkdir node_modules; touch node_modules/x",
    );
    let state = "git status --short; cksum a b .git/HEAD";
    let before = place.run(&place.project, state);

    let branch = copy.branch("work", "The rest").unwrap();

    assert_eq!((branch.commits, branch.uncommitted), (2, vec![PathBuf::from("b")]));
    assert_eq!(place.run(&place.project, state), before);
    assert!(matches!(copy.branch("work", ""), Err(Error::BranchName(_))));
    nur_copy::remove_tree(&place.home.path().join(".copies")).unwrap();
    let found = place.run(
        &place.project,
        "git fsck --no-dangling; git log --format=%s work; git ls-tree --name-only work",
    );
    assert_eq!(found, "The rest\nsecond\nfirst\n.gitignore\na\nb\nc\n");
}

#[test]
fn a_copy_is_not_kept_inside_its_project() {
    let place = Place::new("");
    let options = Options::new(&place.project, place.project.join("copies/1"));
    assert!(matches!(PrivateCopy::create(options), Err(Error::InsideProject(_))));
    assert!(!place.project.join("copies").exists());
}
