use nur_output::{Source, clean, cut, strip_escapes, unfinished_escape};
use proptest::{prelude::*, test_runner::RngSeed};

const LIMIT: usize = 5_000;

fn shorten(text: &str) -> String {
    let short = cut(text, Source::Command, LIMIT, "See the file.");
    assert!(
        text.len() > LIMIT && short.chars().count() <= LIMIT && short.contains("See the file."),
        "{short}"
    );
    short
}

fn repeat(count: usize, line: &str) -> String {
    (0..count).map(|n| line.replace('#', &n.to_string()) + "\n").collect()
}

#[test]
fn only_escape_codes_and_redrawn_lines_go() {
    for (raw, expected) in [
        ("\x1b[1;31mred\x1b[0m\x1b[K\n", "red\n"),
        ("10%\r50%\r100%\ndone", "100%\ndone"),
        ("a\r\nb\r\n", "a\r\nb\r\n"),
        ("kept\r", "kept"),
        ("half\x1b[\n", "half\n"),
        ("top\none\ntwo\n\x1b[2A\x1b[Kuno\ndos\n", "top\nuno\ndos\n"),
        ("\x1b]8;;https://a\x1b\\link\x1b]8;;\x07 b\x08bold\x1b(B", "link bold"),
        ("\x1b]never ended\nnext\n", "never ended\nnext\n"),
        ("same\nsame\n\n\n\t \0", "same\nsame\n\n\n\t \0"),
    ] {
        assert_eq!(clean(raw), expected);
    }
}

#[test]
fn a_stream_loses_its_colours_wherever_it_is_cut() {
    let raw = "10%\r\x1b[K\x1b[1;31m\x1b]8;;file:///a\x1b\\red\x1b]8;;\x07\x1b(B\x1b[m 1;2\n";
    for cut in 0..=raw.len() {
        let (first, second) = raw.split_at(unfinished_escape(&raw.as_bytes()[..cut]).unwrap_or(cut));
        assert_eq!(strip_escapes(first) + strip_escapes(second), "10%\rred 1;2\n", "{cut}");
    }
}

#[test]
fn the_first_error_and_the_totals_survive_from_the_middle() {
    for (noise, error, totals) in [
        (
            "a#.c:#:5: warning: unused variable 'error#'\n  # | int error#;\n    |     ^",
            "b.c:7:1: error: expected ';'\n    7 | return x",
            "make: *** [all] Error 1",
        ),
        (
            "test errors::case_# ... ok",
            "thread 't' panicked at a.rs:3:\nleft: 1",
            "test result: FAILED. 9 passed; 1 failed",
        ),
        ("a.py::test_# FAILED [ 1%]", "E   assert 1 == 2", "==== 1 failed, 9 passed in 1s ===="),
        (
            "  ✓ handles error # (1 ms)",
            "  ● sums › adds\n\n    Expected: 3",
            "Tests:       1 failed, 9 passed, 10 total",
        ),
        (
            "=== RUN   Test#\n--- PASS: Test# (0.00s)",
            "    a_test.go:9: got 1\n--- FAIL: TestSum (0.00s)",
            "FAIL\tshop\t0.1s",
        ),
        (
            "[WARNING] /A#.java:[1,2] old",
            "[ERROR] /B.java:[3,4] cannot find symbol\n  symbol: x",
            "[INFO] BUILD FAILURE",
        ),
        ("step # of the job", "Upload failed: no space", "3 errors"),
    ] {
        let noise = repeat(400, noise);
        let short = shorten(&format!("{noise}{error}\n{noise}{totals}\n{noise}[exit code 1]"));
        assert!(
            short.contains(error) && short.contains(totals) && short.ends_with("[exit code 1]"),
            "{short}"
        );
    }
}

#[test]
fn a_gap_gives_the_numbers_of_its_lines() {
    let text = format!("{}error: here\n{}", repeat(900, "line #"), repeat(900, "after #"));
    let lines: Vec<_> = text.lines().collect();
    let mut number = 0;
    for line in shorten(&text).lines() {
        if line.starts_with("[… ") {
            let numbers: Vec<usize> =
                line.split(|c: char| !c.is_numeric()).filter_map(|n| n.parse().ok()).collect();
            assert_eq!(numbers[0], number + 1);
            number = numbers[1];
        } else {
            assert_eq!(line, lines[number]);
            number += 1;
        }
    }
    assert_eq!(number, lines.len());
}

#[test]
fn a_search_or_diff_names_every_file_with_its_count() {
    let diff = format!(
        "diff --git a/src/f%.rs b/src/f%.rs\n--- a/src/f%.rs\n+++ b/src/f%.rs\n@@ -1 +1 @@\n-old\n{}",
        repeat(30, "+new #")
    );
    for (section, count) in [
        (format!("src/f%.rs\n{}\n", repeat(30, "#:    error(needle)")), "30"),
        (repeat(30, "src/f%.rs:#:needle"), "30"),
        (repeat(30, "src/f%.rs:needle #"), "30"),
        (diff, "+30 -1"),
    ] {
        for files in [40, 220] {
            let short =
                shorten(&(0..files).map(|n| section.replace('%', &n.to_string())).collect::<String>());
            assert!((0..files).all(|n| short.contains(&format!("f{n}.rs ({count}"))), "{short}");
        }
    }
    assert!(
        shorten(&repeat(5_000, "src/deep/f#.rs:1:needle")).contains("src/deep/… (5000 files, 5000 matches)")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn any_text_fits_its_limit(
        text in "(error: |warning |a.c:1:|\\+\\+\\+ b|--- a|diff --git a|12:|1 failed|[\n\n\r語 a+\x1b\\[]){1,40}",
        times in 1..200_usize,
        limit in 300..900_usize,
    ) {
        let short = cut(&clean(&text.repeat(times)), Source::Command, limit, "More.");
        prop_assert!(short.chars().count() <= limit, "{short}");
    }
}
