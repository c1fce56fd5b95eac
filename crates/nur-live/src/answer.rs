//! Reading a word from the command line as the answer to a question.

use nur_model::{Answer, Choice, Meaning, Question};

use crate::error::Error;

/// `yes`, `no` and `always` mean what they say. Other words are a refusal with a message, a choice by
/// its label or number, or a reply, as the question takes them.
pub(crate) fn read(question: &Question, words: &str) -> Result<Answer, Error> {
    let words = words.trim();
    let word = words.to_lowercase();
    let is_yes = matches!(word.as_str(), "yes" | "y");
    let is_no = matches!(word.as_str(), "no" | "n");
    match question {
        Question::Approval { .. } if is_yes => Ok(Answer::Once),
        Question::Approval { .. } if is_no => Ok(Answer::No(String::new())),
        Question::Approval { rules, .. } if word == "always" && rules.is_empty() => {
            Err(Error::UnfitAnswer("no rule can allow this call; answer yes or no".into()))
        }
        Question::Approval { rules, .. } if word == "always" => Ok(Answer::Always(rules.clone())),
        Question::Approval { .. } => Ok(Answer::No(words.into())),
        Question::Input { .. } => Ok(Answer::Text(words.into())),
        Question::Choose { choices, other, .. } => match (pick(choices, &word), other) {
            (Some(index), _) => Ok(Answer::Chosen(index)),
            (None, Some(_)) => Ok(Answer::Text(words.into())),
            (None, None) if is_no => Ok(Answer::Dismissed),
            (None, None) => {
                going_on(choices, is_yes, word == "always").map(Answer::Chosen).ok_or_else(|| unfit(choices))
            }
        },
        Question::Check { .. } if is_no => Ok(Answer::Dismissed),
        Question::Check { choices, .. } => {
            let picked: Option<_> = word.split(',').map(|one| pick(choices, one.trim())).collect();
            picked.map(Answer::Checked).ok_or_else(|| unfit(choices))
        }
    }
}

/// By its label, by the label's part before a comma, or by its number from 1.
fn pick(choices: &[Choice], word: &str) -> Option<usize> {
    let labels: Vec<_> = choices.iter().map(|choice| choice.label.to_lowercase()).collect();
    let by_start = || labels.iter().position(|label| label.split(',').next() == Some(word));
    let by_number = || word.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < labels.len());
    labels.iter().position(|label| label == word).or_else(by_start).or_else(by_number)
}

/// The choice that a plain yes, or always, stands for, where the question has marked one.
fn going_on(choices: &[Choice], is_yes: bool, is_always: bool) -> Option<usize> {
    choices.iter().position(|choice| match choice.means {
        Some(Meaning::Yes) => is_yes,
        Some(Meaning::Always) => is_always,
        None => false,
    })
}

fn unfit(choices: &[Choice]) -> Error {
    let labels: Vec<_> =
        (1..).zip(choices).map(|(number, choice)| format!("{number} ({})", choice.label)).collect();
    Error::UnfitAnswer(format!("answer with one of {}", labels.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_read_as_the_question_takes_them() {
        let choices = || {
            vec![
                Choice::new("Not now", ""),
                Choice::new("Go on", "").meaning(Meaning::Yes),
                Choice::new("8080", ""),
            ]
        };
        let closed = Question::choose("", "", choices());
        let open = Question::Choose {
            title: String::new(),
            body: String::new(),
            choices: choices(),
            other: Some(String::new()),
        };
        for (question, words, answer) in [
            (&closed, " YES ", Some(Answer::Chosen(1))),
            (&closed, "no", Some(Answer::Dismissed)),
            (&closed, "not now", Some(Answer::Chosen(0))),
            (&closed, "8080", Some(Answer::Chosen(2))),
            (&closed, "2", Some(Answer::Chosen(1))),
            (&closed, "always", None),
            (&closed, "4", None),
            (&open, "Use 9090", Some(Answer::Text("Use 9090".into()))),
        ] {
            assert_eq!(read(question, words).ok(), answer, "{words}");
        }
    }
}
