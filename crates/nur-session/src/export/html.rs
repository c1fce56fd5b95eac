use nur_model::Content;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html::push_html};

use super::{Diff, Step, Style};

const STYLE_SHEET: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub(super) struct Html;

impl Style for Html {
    fn opening(&self, title: &str, facts: &[(&str, String)]) -> String {
        let title = escape(title);
        let facts: String =
            facts.iter().map(|(name, value)| format!("<dt>{name}</dt><dd>{}</dd>", escape(value))).collect();
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <title>{title}</title>\n<style>\n{STYLE_SHEET}</style>\n</head>\n<body>\n\
             <header><h1>{title}</h1><dl>{facts}</dl></header>\n<main>\n"
        )
    }

    fn preface(&self, text: &str) -> String {
        format!("<section class=\"preface\">{}</section>\n", block(text))
    }

    fn person(&self, content: &[Content]) -> String {
        let part = |content: &Content| match content {
            Content::Text { text } => format!("<p>{}</p>", escape(text.trim_end())),
            Content::Image(image) => {
                format!(
                    "<img alt=\"Attached image\" src=\"data:{};base64,{}\">",
                    escape(&image.media_type),
                    escape(&image.data)
                )
            }
        };
        format!(
            "<h2 class=\"who\">User</h2>\n<section class=\"person\">{}</section>\n",
            content.iter().map(part).collect::<String>()
        )
    }

    fn agent_starts(&self) -> String {
        "<h2 class=\"who\">nur</h2>\n".into()
    }

    fn answer(&self, markdown: &str) -> String {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        let mut html = String::from("<section class=\"answer\">");
        push_html(&mut html, Parser::new_ext(markdown, options).map(defuse));
        html + "</section>\n"
    }

    fn reasoning(&self, text: &str) -> String {
        format!(
            "<details class=\"reasoning\"><summary>Reasoning</summary><p>{}</p></details>\n",
            escape(text.trim())
        )
    }

    fn step(&self, step: &Step) -> String {
        let tool = escape(&step.tool);
        let subject = escape(&step.subject);
        let open = if step.diffs.is_empty() { "" } else { " open" };
        let failed = if step.failed { "<em>failed</em>" } else { "" };
        let body =
            [block(&step.arguments), step.diffs.iter().map(diff).collect(), block(&step.output)].concat();
        format!(
            "<details class=\"step\"{open}><summary><b>{tool}</b> {subject} {failed}</summary>{body}</details>\n"
        )
    }

    fn aside(&self, text: &str) -> String {
        format!("<aside>{text}</aside>\n")
    }

    fn closing(&self) -> String {
        "</main>\n</body>\n</html>\n".into()
    }
}

/// Markup in a reply stays text, an image becomes a link, and a link leads only to the web.
fn defuse(event: Event<'_>) -> Event<'_> {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Html("<pre>".into()),
        Event::End(TagEnd::HtmlBlock) => Event::Html("</pre>".into()),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            let is_web = ["https://", "http://"].iter().any(|scheme| dest_url.starts_with(scheme));
            let attribute = if is_web { "rel=\"noreferrer\" href" } else { "title" };
            Event::InlineHtml(format!("<a {attribute}=\"{}\">", escape(&dest_url)).into())
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        other => other,
    }
}

fn block(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("<pre>{}</pre>", escape(text.trim_end())) }
}

fn diff(diff: &Diff) -> String {
    let line = |line: &String| {
        let element = match line.as_bytes().first() {
            Some(b'+') => "ins",
            Some(b'-') => "del",
            Some(b'@') => "i",
            _ => "span",
        };
        format!("<{element}>{}\n</{element}>", escape(line))
    };
    format!(
        "<pre class=\"diff\"><b>{}\n</b>{}</pre>",
        escape(&diff.path),
        diff.lines.iter().map(line).collect::<String>()
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
