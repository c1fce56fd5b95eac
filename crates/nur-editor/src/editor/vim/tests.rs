use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

/// From normal mode with the caret at `|`. `⎋` is Esc and `↷` is Ctrl+R.
fn after(text: &str, keys: &str) -> String {
    let mut editor = Editor::new(&text.replace('|', ""));
    editor.caret = text.find('|').unwrap();
    let mut vim = Vim { mode: Mode::Normal, ..Vim::default() };
    for letter in keys.chars() {
        let key = match letter {
            '⎋' => Key::Esc,
            '↷' => Key::Ctrl('r'),
            letter => Key::Char(letter),
        };
        if let Some(key) = vim.key(key, &mut editor) {
            editor.key(&key);
        }
        editor.view(&nur_text::Line::default(), 12, 5);
    }
    editor.insert("|");
    editor.text
}

#[test]
fn keys_do_what_they_do_in_vim() {
    for (text, keys, expected) in [
        ("|one two.three", "ww", "one two|.three"),
        ("|one two.three", "WE", "one two.thre|e"),
        ("one two thre|e", "2b", "one |two three"),
        ("  one t|wo", "0^", "  |one two"),
        ("|a,b,c,d", "t,;;", "a,b,|c,d"),
        ("|a,b,c,d", "2f,,", "a|,b,c,d"),
        ("|f(a(b))", "%", "f(a(b)|)"),
        ("on|e\nx\nthree", "2j", "one\nx\nth|ree"),
        ("one\nt|wo", "ggG", "one\n|two"),
        ("|one two three", "d2w", "|three"),
        ("one |two\nthree", "dw", "one| \nthree"),
        ("|one two", "cwa⎋w.", "a |a"),
        ("one t|wo three", "daw", "one |three"),
        ("say \"h|i there\" now", "ci\"yo⎋", "say \"y|o\" now"),
        ("f(a, (b), |c)", "dib", "f(|)"),
        ("|one two", "dtw", "|wo"),
        ("one |two", "D", "one| "),
        ("one |two", "C2⎋", "one |2"),
        ("|a\nb\nc", "ddp", "b\n|a\nc"),
        ("a\nb\n|c", "dk", "|a"),
        ("|a\nb", "yyjP", "a\n|a\nb"),
        ("|a\nb\nc", "2ccx⎋", "|x\nc"),
        ("|ab", "xp", "b|a"),
        ("|abc", "2rx", "x|xc"),
        ("|abc", "4rx", "|abc"),
        ("|aB", "2~", "A|b"),
        ("|a\n  b", "J", "a| b"),
        ("|a", "ob⎋Oc⎋Ad⎋Ie⎋", "a\n|ecd\nb"),
        ("|one two", "dwxuu", "|one two"),
        ("|one two", "dwu↷", "|two"),
        ("|one two three", "wveyP", "one tw|otwo three"),
        ("a\n|b\nc\nd", "Vjd", "a\n|d"),
        ("one t|wo", "viwcx⎋", "one |x"),
        ("|é👩‍💻ที่x", "l2x", "é|x"),
        ("|one", "d⎋qx", "|ne"),
    ] {
        assert_eq!(after(text, keys), expected, "{keys} on {text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2_000, ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_typed_undo_brings_the_text_back(
        text in "[a한 \n(\")\u{301}]{1,12}",
        keys in "[hjklwbeE0$^Ggft;,%dcyxXDCsS~rJpPioOaAvV.u↷2(\"한⎋]{0,14}",
    ) {
        let undone = after(&format!("|{text}"), &format!("{keys}⎋⎋99u"));
        prop_assert_eq!(undone.replace('|', ""), text);
    }
}
