//! `--add-dir` and `/add-dir`.

use nur_testkit::Context;

#[test]
fn what_is_no_directory_is_refused_by_name() {
    let test = Context::new();
    test.write("file.txt", "");
    for path in ["missing", "file.txt"] {
        test.run(&["-p", "go", "--add-dir", path]).exits(2).says(path);
        test.run(&["-p", &format!("/add-dir {path}")]).exits(2).says(path);
    }
}
