use nur_testkit::{Context, Reply};
use serde_json::{Value, json};

use super::{assert_has, result, results};

fn read(arguments: Value) -> Reply {
    Reply::call("read_file", arguments)
}

#[test]
fn a_long_file_comes_in_pages_that_say_how_to_go_on() {
    let test = Context::new();
    test.write("f", (1..=5000).map(|n| format!("line {n} {}\r\n", "x".repeat(60))).collect::<String>());
    let [first, some, beyond] = results(
        &test,
        [
            read(json!({"path": "f"})),
            read(json!({"path": "f", "offset": "4000", "limit": 1.0})),
            read(json!({"path": "f", "offset": 9000})),
        ],
    );
    assert!(first.len() <= 40_000 && first.starts_with("1\tline 1 "));
    assert!(
        first.ends_with(&format!("of 5000. Continue with offset={}.]", first.lines().count())),
        "{first}"
    );
    assert_eq!(
        some,
        format!("4000\tline 4000 {}\n[Lines 4000-4000 of 5000. Continue with offset=4001.]", "x".repeat(60))
    );
    assert_has(&beyond, "only 5000 lines");
}

#[test]
fn all_of_a_very_long_line_can_be_reached() {
    let test = Context::new();
    test.write("f", "語".repeat(20_000) + "END\n");
    let [start, rest] =
        results(&test, [read(json!({"path": "f"})), read(json!({"path": "f", "column": 39_880}))]);
    assert_has(&start, "語\n[The line goes on. Continue with offset=1, column=39880.]");
    assert_eq!(start.matches('語').count() + rest.matches('語').count(), 20_000);
    assert!(rest.ends_with("END\n"));
}

#[test]
fn what_cannot_be_read_is_explained() {
    let test = Context::new();
    test.sh("mkdir d; mkfifo pipe; printf 'a\\0b' > blob; touch README.md");
    let said = results(
        &test,
        ["d", "pipe", "blob", "README.md", "readme.mdd"].map(|path| read(json!({"path": path}))),
    );
    for (said, expected) in
        said.iter().zip(["list_dir", "pipe", "binary", "empty", "Did you mean README.md?"])
    {
        assert_has(said, expected);
    }
}

#[test]
fn images_reach_the_model_by_their_real_type() {
    let test = Context::new();
    test.write("shot.jpg", nur_testkit::PNG);
    result(&test, "read_file", json!({"path": "shot.jpg"}));
    assert!(test.last_request().contains("image/png;base64,iVBORw0KGgo"));
    test.write("notes.png", "text");
    test.run(&["-p", "look", "--image", "notes.png"]).exits(2).says("not a PNG");
}

#[test]
fn a_long_result_keeps_both_ends_and_can_be_read_whole() {
    let test = Context::new();
    test.respond(|request| match request.results().as_slice() {
        [] => Reply::bash("seq 100000"),
        [cut] => read(json!({"path": cut.split(" is in ").nth(1).unwrap().split(' ').next(), "offset": 50_000, "limit": 1})),
        _ => Reply::text("done"),
    });
    test.run(&["-p", "go", "-y"]).success();
    let said = test.last_request().results();
    assert!(said[0].len() <= 12_000 && said[0].starts_with("1\n2\n") && said[0].ends_with("\n100000\n"));
    assert!(said[1].starts_with("50000\t50000\n"), "{}", said[1]);
}

#[test]
fn a_corrupt_image_is_never_sent_and_no_prompt_goes_without_its_attachment() {
    let test = Context::new();
    test.write("cut.png", &nur_testkit::PNG[..45]);
    test.run(&["-p", "look", "--image", "cut.png"]).exits(2).says("corrupt");
    test.run(&["-p", "look at @cut.png"]).exits(2).says("the prompt was not sent");
    assert!(test.requests().is_empty());
    assert_has(&result(&test, "read_file", json!({"path": "cut.png"})), "corrupt");
    assert!(!test.last_request().contains("base64"));
}

#[test]
fn a_mention_of_a_file_that_is_not_there_is_pointed_out() {
    let prompt = "See @shot.PNG, @src/a.rs, @app.route, @types/node and @ann.";
    let output =
        Context::new().run(&["-p", prompt]).success().says("no file shot.PNG").says("no file src/a.rs");
    assert_eq!(output.stderr.matches("no file").count(), 2, "{output}");
}
