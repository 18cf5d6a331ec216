//! A [`Document`] as XML text.

use std::fmt;
use std::fmt::Write;

use super::element::{Document, Element, Node};

/// The file's text.
impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.prolog)?;
        write_element(f, &self.root, "")?;
        f.write_str(&self.epilog)
    }
}

fn write_escaped(f: &mut fmt::Formatter<'_>, text: &str, in_quotes: bool) -> fmt::Result {
    text.char_indices().try_for_each(|(at, c)| match c {
        '<' => f.write_str("&lt;"),
        '&' => f.write_str("&amp;"),
        '"' if in_quotes => f.write_str("&quot;"),
        '>' if text[..at].ends_with("]]") => f.write_str("&gt;"),
        '\r' => f.write_str("&#13;"),
        _ => f.write_char(c),
    })
}

fn write_element(f: &mut fmt::Formatter<'_>, element: &Element, indent: &str) -> fmt::Result {
    write!(f, "<{}", element.name)?;
    for attribute in &element.attributes {
        write!(f, "{}{}=\"", attribute.space, attribute.name)?;
        write_escaped(f, &attribute.value.value, true)?;
        f.write_char('"')?;
    }
    if element.nodes.is_empty() {
        return f.write_str("/>");
    }
    f.write_char('>')?;
    let mut inner = format!("{indent}  ");
    // Elements that were added or copied in have no white space of their own, and get a line each.
    let mut spaced = false;
    let mut laid_out = false;
    for node in &element.nodes {
        if let Node::Text(text) = node {
            write_escaped(f, &text.value, false)?;
            if let Some((_, last_line)) = text.value.rsplit_once('\n').filter(|_| text.is_blank()) {
                last_line.clone_into(&mut inner);
            }
        } else {
            if !spaced {
                write!(f, "\n{inner}")?;
                laid_out = true;
            }
            match node {
                Node::Element(child) => write_element(f, child, &inner)?,
                Node::Markup(markup) => f.write_str(markup)?,
                Node::Text(_) => {}
            }
        }
        spaced = matches!(node, Node::Text(_));
    }
    if laid_out && !spaced {
        write!(f, "\n{indent}")?;
    }
    write!(f, "</{}>", element.name)
}
