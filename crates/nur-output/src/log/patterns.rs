//! What the lines of builds and test runs look like.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet};

/// The forms in which tools report a failure. The first line of each form is shown in context.
const ERRORS: &[&str] = &[
    // Compilers and linkers
    r"^error(\[\w+\])?: ",
    r"^\S[^\n]{0,300}?[:)] (fatal )?error\b",
    r"\berror TS\d+",
    r"^\S+\.go:\d+:\d+: ",
    r"undefined reference to|multiple definition of",
    r"^ +\d+:\d+ +error ",
    r"^g?make(\[\d+\])?: \*\*\*|^FAILED: ",
    // cargo test
    r"^test \S[^\n]* FAILED",
    r"^---- \S+ stdout ----|panicked at ",
    // pytest and unittest
    r"^_{3,} [^\n]+ _{3,}",
    r"^E   ",
    r"^(FAILED|ERROR) \S+\.py|::\S+ (FAILED|ERROR)\b",
    r"^(FAIL|ERROR): \w+ \(",
    r"^Traceback \(most recent call last\)",
    // jest, vitest, mocha and TAP
    r"^ *● [^C\n]|^ *● C[^o\n]|^ *● Co[^n\n]|^ *● Con[^s\n]",
    r"^ ?FAIL\b",
    r"^ *(✕|×|✗|✖|not ok) ",
    r"^[\w.]*(Error|Exception)( \[\w+\])?: ",
    // go test
    r"^ *--- FAIL: ",
    r"^(panic|fatal error): ",
    // Maven, Gradle and npm
    r"^\[ERROR\] +\S+:\[?\d+",
    r"<<< (FAILURE|ERROR)!",
    r"^\[ERROR\] ",
    r"^FAILURE: | FAILED$",
    r"^npm (ERR!|error) ",
    r"^fatal: |Segmentation fault|command not found",
];

/// Lines that may report a failure, in no form that is known.
const SUSPECT: &str = r"(^|[ \t\[(:])(?i:errors?|failed|failure|fail|fatal|exception|panic|denied|cannot|aborted)([ \t\r\]):!,]|\.?$)";

const TOTALS: &str = concat!(
    r"^test result: |^error: (could not compile|aborting|test failed|\d+ targets? failed)|",
    r"\b\d+ (passed|failed|passing|failing|errors?|failures?|problems?)\b|",
    r"Tests run: \d+|BUILD (FAIL|SUCCESS)|^Ran \d+ tests?|^FAILED \(|^FAIL(\t|\r?$)|^# (pass|fail) \d+|",
    r"^g?make(\[\d+\])?: (\*\*\*|Target)",
);

const WARNING: &str = r"(?i:\bwarn(ing)?s?\b)|Warning\b|: note: |^note: |: In function |^In file included";

const PASSING: &str = concat!(
    r"\.\.\. (ok|ignored)\r?$|\b(PASSED|SKIPPED)\b|^ *(✓|√|✔|ok|PASS)[ \t]|^ *--- (PASS|SKIP): |^=== (RUN|PAUSE|CONT)|",
    r"^ +(Compiling|Checking|Downloading|Downloaded) |^(\[INFO\] )?Download(ing|ed) from |",
    r"^\[INFO\] (Running |Tests run: \d+, Failures: 0, Errors: 0[^\n]* in )",
);

pub(super) struct Patterns {
    /// Any error or total, so that one pass over a large log finds the lines worth a closer look.
    pub notable: Regex,
    pub errors: RegexSet,
    pub suspect: Regex,
    pub totals: Regex,
    pub warning: Regex,
    pub passing: Regex,
}

pub(super) static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let with_flags = |pattern: &str| format!("(?m-u){pattern}");
    let compile = |pattern: &str| Regex::new(&with_flags(pattern)).expect("the patterns are valid");
    Patterns {
        notable: compile(&format!("{}|{TOTALS}", ERRORS.join("|"))),
        errors: RegexSet::new(ERRORS.iter().copied().map(with_flags)).expect("the patterns are valid"),
        suspect: compile(SUSPECT),
        totals: compile(TOTALS),
        warning: compile(WARNING),
        passing: compile(PASSING),
    }
});
