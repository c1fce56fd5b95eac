use std::fs;

use nur_walk::Walk;

#[test]
fn only_the_projects_own_rules_hide_a_file() {
    // The repository, its rules, and whether they hide `work/app/a.py` from a user in `work/app`.
    let cases = [
        ("", "*.py", false),
        ("work", "*.py", true),
        ("work", "app/\n*.py", false),
        ("work/app", "*.py", true),
    ];
    for (repository, rules, is_hidden) in cases {
        let home = tempfile::tempdir().unwrap();
        let start = home.path().join("work/app");
        fs::create_dir_all(&start).unwrap();
        fs::write(start.join("a.py"), "").unwrap();
        fs::create_dir(home.path().join(repository).join(".git")).unwrap();
        fs::write(home.path().join(repository).join(".gitignore"), rules).unwrap();

        let walk = Walk::seen_from(&start, &start, Some(home.path())).builder(|_| true).build();

        let is_listed = walk.flatten().any(|entry| entry.file_name() == "a.py");
        assert_eq!(is_listed, !is_hidden, "{rules} in {repository}");
    }
}
