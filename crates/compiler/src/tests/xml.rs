//! Parsing and writing XML.

use kinerig_anim::Limits;
use kinerig_math::Random;

use super::assert_errors;
use crate::document::{Document, Element};

/// An element that holds either text or children.
#[derive(Debug, PartialEq)]
struct Tree {
    name: String,
    attributes: Vec<(String, String)>,
    text: String,
    children: Vec<Tree>,
}

fn random_text(random: &mut Random) -> String {
    const PIECES: [&str; 12] = ["a", " ", "<", ">", "&", "\"", "'", "]]>", "&amp;", "<!--", "\r", "左"];
    (0..random.below(6)).map(|_| PIECES[random.below(PIECES.len())]).collect()
}

impl Tree {
    fn random(random: &mut Random, name: &str, depth: usize) -> Self {
        let attributes = (0..random.below(4)).map(|index| (format!("a{}", 9 - index), random_text(random))).collect();
        let count = if depth == 0 { 0 } else { random.below(4) };
        let children = (0..count).map(|index| Self::random(random, &format!("e-{index}"), depth - 1)).collect();
        let text = if count == 0 { random_text(random) } else { String::new() };
        Self { name: name.to_owned(), attributes, text, children }
    }

    fn of(element: &Element) -> Self {
        let attributes = element.attributes().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let children = Vec::from_iter(element.children().map(Self::of));
        let text = if children.is_empty() { element.text() } else { String::new() };
        Self { name: element.name().to_owned(), attributes, text, children }
    }

    /// Spelled unlike our writer: with single quotes, end tags, and a numeric reference for every character.
    fn to_xml(&self) -> String {
        let escape = |text: &str| String::from_iter(text.chars().map(|character| format!("&#{};", character as u32)));
        let attributes = self.attributes.iter().map(|(name, value)| format!(" {name}='{}'", escape(value)));
        let content = escape(&self.text) + &String::from_iter(self.children.iter().map(Self::to_xml));
        format!("<{name}{}>{content}</{name}>", String::from_iter(attributes), name = self.name)
    }
}

#[test]
fn random_trees_are_parsed_and_written_without_loss() {
    for seed in 0..200 {
        let tree = Tree::random(&mut Random(seed), "rig", 3);
        let parsed = Document::parse("test.xml", &tree.to_xml()).unwrap();
        assert_eq!(Tree::of(parsed.root()), tree);

        let written = parsed.to_string();
        assert_eq!(Tree::of(Document::parse("test.xml", &written).unwrap().root()), tree, "{written}");
        // XML forbids the first in text, and any reader turns the second into a line feed.
        assert!(!written.contains("]]>") && !written.contains('\r'), "{written}");
    }
}

#[test]
fn comments_and_cdata_do_not_split_an_elements_text() {
    let document = Document::parse("test.xml", "<rig>a <!-- b -->&lt; <![CDATA[c && <d>]]> e</rig>").unwrap();
    assert_eq!(document.root().text(), "a < c && <d> e");
}

#[test]
fn an_inserted_element_leaves_a_trailing_comment_with_its_line() {
    let text = "<rig>\n  <a/> <!-- about a -->\n  <!-- about c -->\n  <c/>\n</rig>";
    let mut document = Document::parse("test.xml", text).unwrap();
    document.root_mut().insert(1, Element::new("b"));
    assert_eq!(document.to_string(), "<rig>\n  <a/> <!-- about a -->\n  <b/>\n  <!-- about c -->\n  <c/>\n</rig>");
}

#[test]
fn malformed_xml_is_refused_at_the_fault() {
    let cases = [
        ("<rig>\n  <a x='左' §x='2'/></rig>", "has the attribute `x` twice"),
        ("<rig><a>\n§</b></rig>", "expected `</a>`"),
        ("<rig>\n<a>§", "ends before `</a>`"),
        ("<rig/>\n§<rig/>", "follows the end"),
        ("<rig/> §text", "text stands outside"),
        ("<!-- c -->§<model/>", "not `<rig>`"),
        ("<rig>1 §&nbsp; 2</rig>", "unknown entity"),
    ];
    for (marked, cause) in cases {
        assert_errors(marked, &[cause], |text| Document::parse("test.xml", text));
    }
}

#[test]
fn nesting_is_allowed_up_to_its_limit_and_no_further() {
    let mut limits = Limits::default();
    limits.nesting = 3;
    let parse = |text: &str| Document::parse_with("test.xml", text, &limits);
    parse("<rig><a><b></b></a></rig>").unwrap();
    assert_errors("<rig><a><b>§<c></c></b></a></rig>", &["nesting"], parse);
}
