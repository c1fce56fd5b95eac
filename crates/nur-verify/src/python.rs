//! The tests in a Python file that also holds code.

/// A file's statements at the top level, each with its decorators and all that is indented below it.
fn statements(text: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let mut offset = 0;
    let mut is_decorated = false;
    let mut is_in_string = false;
    for line in text.split_inclusive('\n') {
        if !is_in_string && line.starts_with(|c: char| c.is_alphabetic() || c == '@' || c == '_') {
            if !is_decorated && offset > 0 {
                starts.push(offset);
            }
            is_decorated = line.starts_with('@');
        }
        is_in_string ^= (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
        offset += line.len();
    }
    starts.push(text.len());
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn first_line(statement: &str) -> &str {
    statement.lines().find(|line| line.starts_with(char::is_alphabetic)).unwrap_or_default()
}

fn is_test(statement: &str) -> bool {
    let line = first_line(statement);
    ["def test", "async def test", "class Test", "assert "].iter().any(|start| line.starts_with(start))
        || line.starts_with("class ") && line.contains("TestCase")
        || line.starts_with("if __name__") && ["assert ", "test"].iter().any(|sign| statement.contains(sign))
}

pub(crate) fn has_tests(text: &str) -> bool {
    statements(text).into_iter().any(is_test)
}

/// Whether it defines anything but tests.
pub(crate) fn has_code(text: &str) -> bool {
    let defines = |statement: &str| {
        ["def ", "async def ", "class "].iter().any(|start| first_line(statement).starts_with(start))
    };
    statements(text).into_iter().any(|statement| defines(statement) && !is_test(statement))
}

/// `new` with the old tests, or `None` if it still has just those.
pub(crate) fn restore_tests(old: &str, new: &str) -> Option<String> {
    let split = |text| -> (Vec<&str>, Vec<&str>) {
        statements(text).into_iter().map(str::trim_end).partition(|statement| is_test(statement))
    };
    let (old_tests, _) = split(old);
    let (new_tests, code) = split(new);
    (old_tests != new_tests).then(|| [code, old_tests].concat().join("\n") + "\n")
}

/// `new` with the examples that it has lost, where `doctest` finds them.
pub(crate) fn restore_examples(old: &str, new: &str) -> Option<String> {
    let docstrings = old.split("\"\"\"").skip(1).step_by(2);
    let lost = docstrings.filter_map(|docstring| {
        Some(&docstring[docstring.find(">>>").map(|at| line_start(docstring, at))?..])
    });
    let entries: Vec<_> = (lost.filter(|examples| !new.contains(examples.trim())).enumerate())
        .map(|(number, examples)| format!("'earlier_{number}': \"\"\"\n{examples}\"\"\""))
        .collect();
    let end = new.find("\nif __name__").unwrap_or(new.len());
    (!entries.is_empty())
        .then(|| format!("{}\n__test__ = {{{}}}\n{}", &new[..end], entries.join(", "), &new[end..]))
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}
