//! HTML to Markdown, and to plain text.

use std::{collections::HashMap, thread, time::Duration};

use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{HandlerResult, Handlers},
    node::{Node, Tree},
    options::{BulletListMarker, NestingDepthLimit, Options},
};
use tokio::{sync::oneshot, time::timeout};
use url::Url;

use crate::one_line;

/// Chromium's own limit.
const MAX_DEPTH: usize = 512;
/// The parser's time for a tag grows with the number of open ones, so they are counted first.
const MAX_UNCLOSED: usize = 4 * MAX_DEPTH;
const MAX_TIME: Duration = Duration::from_secs(20);
const STACK_BYTES: usize = 32 << 20;
const MAX_TITLE_CHARS: usize = 300;
const UNSEEN: [&str; 8] = ["head", "script", "style", "template", "svg", "canvas", "iframe", "noscript"];
/// Elements that need no end tag.
const SELF_ENDING: &str =
    "a area base br col dd dt embed hr img input li link meta option p source td th tr track wbr";

/// `None` if the page is past the limits of nesting or time.
pub(crate) async fn to_markdown(html: String, url: Url) -> Option<String> {
    // A thread of its own, because the runtime would wait for one of its pool at exit.
    let (sender, receiver) = oneshot::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(convert(&html, url))).ok()?;
    timeout(MAX_TIME, receiver).await.ok()?.ok()?
}

pub(crate) fn parse(html: &str) -> Option<Tree> {
    (!is_too_deep(html)).then(|| HtmlToMarkdown::new().html_to_tree(html).ok())?
}

/// Calls `each` for a node and everything below it, in the document's order.
pub(crate) fn visit(node: &Node, mut each: impl FnMut(&Node)) {
    node.find(|node| {
        each(node);
        false
    });
}

pub(crate) fn text_of(node: &Node) -> String {
    let mut text = String::new();
    visit(node, |node| text.push_str(node.text().as_deref().unwrap_or_default()));
    text
}

fn convert(html: &str, url: Url) -> Option<String> {
    let tree = parse(html)?;
    let head = tree.root().find(|node| node.tag_name() == Some("head"));
    let in_head = |tag| head.as_ref()?.find(|node| node.tag_name() == Some(tag));
    let base = in_head("base").and_then(|base| url.join(&base.attr("href")?).ok()).unwrap_or(url);
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
        ..Options::default()
    };
    let converter = (HtmlToMarkdown::builder().options(options).skip_tags(UNSEEN.into()))
        .add_handler(vec!["a", "img"], move |handlers: &dyn Handlers, element: &Element| {
            link(handlers, element, &base)
        });
    let markdown = converter.build().convert(&tree).ok()?;
    Some(match in_head("title") {
        Some(title) => format!("Title: {}\n\n{markdown}", one_line(&text_of(&title), MAX_TITLE_CHARS)),
        None => markdown,
    })
}

/// A link or image whose address can be fetched as it stands. One that leads nowhere is only text.
fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> Option<HandlerResult> {
    let (mark, attribute, text) = match element.tag {
        "img" => ("!", "src", element.node.attr("alt").as_deref().unwrap_or_default().to_owned()),
        _ => ("", "href", handlers.walk_children_content(element.node, element.context)),
    };
    let target = element.node.attr(attribute).filter(|target| !target.starts_with('#'));
    let target = target.and_then(|target| base.join(&target).ok());
    Some(match target.filter(|url| !matches!(url.scheme(), "data" | "javascript")) {
        Some(url) if !element.context.literal && !text.trim().is_empty() => {
            let space = |is_there| if is_there { " " } else { "" };
            let before = space(text.starts_with(' '));
            let after = space(text.ends_with(' '));
            format!("{before}{mark}[{}]({url}){after}", one_line(&text, usize::MAX)).into()
        }
        _ => text.into(),
    })
}

fn is_too_deep(html: &str) -> bool {
    let mut open = HashMap::<String, usize>::new();
    let mut unclosed = 0;
    html.split('<').skip(1).any(|piece| {
        let Some((tag, _)) = piece.split_once('>') else { return false };
        let name =
            tag.trim_matches('/').split_ascii_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        let is_element =
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '-');
        // In HTML proper, a slash at the end of a tag closes nothing.
        let is_foreign = |root| name == root || open.get(root).is_some_and(|count| *count > 0);
        let is_closed = tag.ends_with('/') && (is_foreign("svg") || is_foreign("math"));
        if is_element && !is_closed && !SELF_ENDING.split(' ').any(|known| known == name) {
            let count = open.entry(name).or_default();
            unclosed -= *count;
            *count = if tag.starts_with('/') { count.saturating_sub(1) } else { *count + 1 };
            unclosed += *count;
        }
        unclosed > MAX_UNCLOSED
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn markdown(html: &str) -> Option<String> {
        convert(html, "https://site.test/docs/a".parse().unwrap())
    }

    #[test]
    fn what_a_reader_sees_becomes_markdown() {
        for (html, expected) in [
            ("<title> A\n b </title><h1>C</h1><script>d</script><style>e</style>", "Title: A b\n\n# C"),
            ("see<a href=b> this </a>now", "see [this](https://site.test/docs/b) now"),
            ("<base href=/v2/><a href=b>x</a>", "[x](https://site.test/v2/b)"),
            ("<a href=#top>up</a> <a href='javascript:go()'>go</a>", "up go"),
            ("<img alt=dot src='data:image/png;base64,AAAA'>", "dot"),
            ("<img alt=map src=/m.png>", "![map](https://site.test/m.png)"),
            ("<pre>fn <a href=f>f</a>() &lt; *x</pre>", "```\nfn f() < *x\n```"),
            ("<ul><li>a<li>b</ul>", "- a\n- b"),
        ] {
            assert_eq!(markdown(html).unwrap(), expected, "{html}");
        }
    }

    #[test]
    fn depth_is_limited_and_length_is_not() {
        assert_eq!(markdown(&"<div>".repeat(MAX_DEPTH + 1)), None);
        assert!(
            is_too_deep(&"<div>".repeat(MAX_UNCLOSED + 1)) && is_too_deep(&"<div/>".repeat(MAX_UNCLOSED + 1))
        );
        assert!(!is_too_deep(&format!("<svg>{}</svg>", "<path/>".repeat(MAX_UNCLOSED + 1))));
        assert!(markdown(&"<p>a<br><B>b</b>".repeat(MAX_UNCLOSED + 1)).is_some());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_soup_of_tags_converts(html in "(</?(a|pre|table|td|li|b|img|title)( href=é| alt)?>?|[ é&#<>\n]){0,30}") {
            prop_assert!(markdown(&html).is_some());
        }
    }
}
