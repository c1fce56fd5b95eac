use nur_model::{
    Content,
    markdown::{block, code},
};

use super::{Step, Style};

pub(super) struct Markdown;

impl Style for Markdown {
    fn opening(&self, title: &str, facts: &[(&str, String)]) -> String {
        let facts: String =
            facts.iter().map(|(name, value)| format!("- {name}: {}\n", code(value))).collect();
        format!("# {}\n\n{facts}", title.replace('<', "\\<"))
    }

    fn preface(&self, text: &str) -> String {
        text.lines().map(|line| format!("\n    {line}")).collect::<String>() + "\n"
    }

    fn person(&self, content: &[Content]) -> String {
        let texts: Vec<_> = content.iter().map(|content| content.as_text().unwrap_or("(image)")).collect();
        format!("\n## User\n{}", quote(&texts.join("\n\n")))
    }

    fn agent_starts(&self) -> String {
        "\n## nur\n".into()
    }

    fn answer(&self, markdown: &str) -> String {
        format!("\n{}\n", markdown.trim_end())
    }

    fn reasoning(&self, text: &str) -> String {
        quote(&format!("*Reasoning.* {}", text.trim()))
    }

    fn step(&self, step: &Step) -> String {
        let Step { tool, subject, arguments, output, .. } = step;
        let failed = if step.failed { " (failed)" } else { "" };
        let heading = code(format!("{tool} {subject}").trim());
        let diffs = step
            .diffs
            .iter()
            .map(|diff| fence("diff", &format!("--- {0}\n+++ {0}\n{1}", diff.path, diff.lines.join("\n"))));
        format!(
            "\n{heading}{failed}\n{}{}{}",
            fence("text", arguments),
            diffs.collect::<String>(),
            fence("text", output)
        )
    }

    fn aside(&self, text: &str) -> String {
        format!("\n*{text}*\n")
    }

    fn closing(&self) -> String {
        String::new()
    }
}

/// A quotation ends whatever was left open inside it.
fn quote(text: &str) -> String {
    format!("\n> {}\n", text.trim_end().replace('\n', "\n> "))
}

fn fence(language: &str, text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("\n{}", block(language, text)) }
}
