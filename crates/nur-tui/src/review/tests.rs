use nur_model::{ChangeKind, FileDiff, Hunk};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::terminal::Size;

fn hunk(line: usize) -> Hunk {
    Hunk {
        before_line: line,
        after_line: line,
        before: format!("old {line}\n"),
        after: format!("new {line}\n"),
    }
}

fn changed(name: &str, lines: &[usize]) -> ChangedFile {
    let path = Path::new("/app").join(name);
    let kind = FileKind::of(&path, "");
    let diff =
        FileDiff { path, kind: ChangeKind::Modified, hunks: lines.iter().copied().map(hunk).collect() };
    ChangedFile { diff, added: lines.len(), removed: lines.len(), kind }
}

fn open(files: Vec<ChangedFile>) -> ReviewScreen {
    let review = Review { id: "all".into(), title: "Changes".into(), files };
    let directories = Directories { cwd: "/app".into(), home: None };
    ReviewScreen::new(review, directories, Highlighting::new(crate::background::queue().0))
}

fn shown(review: &mut ReviewScreen) -> String {
    let frame = review.view(Size { columns: 80, rows: 12 });
    frame.rows.iter().map(|row| format!("{}\n", row.line.text())).collect()
}

fn action(step: Step) -> ReviewAction {
    let Step::Send(Op::Review { action, .. }) = step else { panic!("{step:?}") };
    action
}

#[test]
fn a_lock_file_comes_last_and_stays_folded_until_asked_for() {
    let mut review = open(vec![changed("Cargo.lock", &[7]), changed("a.txt", &[1, 20])]);
    assert!(
        shown(&mut review)
            .starts_with("Changes · 2 files +3 -3\n❯ a.txt       +2 -2\n  Cargo.lock  +1 -1 lock file\n")
    );

    review.key(&Key::Down);
    assert!(!shown(&mut review).contains("new 7"));
    assert_eq!(review.key(&Key::Char('r')), Step::Stay);

    review.key(&Key::Enter);
    assert!(shown(&mut review).contains("▌ 7 + new 7"));
}

#[test]
fn the_picked_hunk_is_reverted_once_and_can_be_brought_back() {
    let path = PathBuf::from("/app/a.txt");
    let mut review = open(vec![changed("a.txt", &[1, 20])]);
    review.key(&Key::Right);

    assert_eq!(
        action(review.key(&Key::Char('r'))),
        ReviewAction::RevertHunk { path: path.clone(), hunk: hunk(20) }
    );
    assert_eq!(review.key(&Key::Char('r')), Step::Stay, "the first is not answered yet");
    review.reviewed(&path, Some(changed("a.txt", &[1])), None);
    assert!(shown(&mut review).starts_with("Changes · 1 file +1 -1 · 1 revert"));

    assert_eq!(action(review.key(&Key::Char('u'))), ReviewAction::Redo { path: path.clone() });
    review.reviewed(&path, Some(changed("a.txt", &[1, 20])), None);
    assert!(shown(&mut review).contains("new 20"));
    assert_eq!(review.key(&Key::Char('u')), Step::Stay);
}

#[test]
fn a_refusal_is_shown_and_leaves_nothing_to_redo() {
    let mut review = open(vec![changed("a.txt", &[1])]);
    review.key(&Key::Char('R'));

    review.reviewed(Path::new("/app/a.txt"), Some(changed("a.txt", &[1])), Some("It is open.".into()));

    assert!(shown(&mut review).ends_with(" It is open.\n"));
    assert_eq!(review.key(&Key::Char('u')), Step::Stay);
}

#[test]
fn one_of_a_thousand_files_is_found_by_name() {
    let mut review = open((0..1_000).map(|n| changed(&format!("f{n}.txt"), &[n + 1])).collect());

    for key in "/F731".chars().map(Key::Char).chain([Key::Enter]) {
        review.key(&key);
    }

    assert_eq!(
        action(review.key(&Key::Char('R'))),
        ReviewAction::RevertFile { path: "/app/f731.txt".into() }
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn it_fills_any_window_after_any_keys(keys in "[npjk bgGuz/]{0,20}", columns in 4..90usize, rows in 2..30usize) {
        let mut review = open(vec![changed("一个/很长的/文件名.txt", &[1, 20, 40, 60]), changed("empty.txt", &[])]);
        for key in keys.chars() {
            review.key(&Key::Char(key));
            let frame = review.view(Size { columns, rows });
            prop_assert_eq!(frame.rows.len(), rows);
            prop_assert!(frame.rows.iter().all(|row| row.line.width() <= columns));
        }
    }
}
