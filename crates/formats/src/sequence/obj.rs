//! The vertices and faces of an OBJ file, in the file's order.
//!
//! `tobj` renumbers vertices in the order that faces use them. Both it and ufbx give no vertices for a file without
//! faces, as a sequence's frames may be, and neither names the line of an error.

use glam::Vec3;
use kinerig_anim::{CollectVec, Diagnostic, Result};

use super::shapes::Shapes;
use crate::text::{decode_source, shortened};

pub(super) fn read(name: &str, bytes: &[u8], encoding: Option<&str>) -> Result<Shapes> {
    // All that counts is ASCII, and in Latin-1 no comment or name is invalid.
    let source = decode_source(bytes, name, encoding.or(Some("latin1")))?;
    let mut shapes = Shapes::default();
    let refuse = |part: &str, cause: String| {
        let start = part.as_ptr().addr() - source.text.as_ptr().addr();
        Diagnostic::error(cause).at(&source.span(start..start + part.len()))
    };
    let mut lines = source.text.split('\n').map(|line| line.split('#').next().unwrap_or_default().trim_end());
    while let Some(line) = lines.next() {
        // A backslash at its end continues a line. Lines that are not read may end in half of a Shift JIS character.
        let continued = std::iter::successors(Some(line), |last| last.ends_with('\\').then(|| lines.next())?);
        let is_read = matches!(line.split_whitespace().next(), Some("v" | "f"));
        let parts: Vec<&str> = if is_read { continued.collect_vec() } else { Vec::new() };
        let mut words = parts.iter().flat_map(|part| part.trim_end_matches('\\').split_whitespace());
        match words.next() {
            Some("v") => {
                let mut number = || {
                    let word = words.next().ok_or_else(|| refuse(line, "a vertex needs three numbers".into()))?;
                    let number = word.parse().ok().filter(|x: &f32| x.is_finite());
                    number.ok_or_else(|| refuse(word, format!("`{}` is no finite number", shortened(word))))
                };
                shapes.rest.push(Vec3::new(number()?, number()?, number()?));
            }
            Some("f") => {
                let count = shapes.rest.len() as i64;
                let corner = |word: &str| {
                    let number = word.split('/').next().and_then(|number| number.parse::<i64>().ok());
                    let index =
                        number.map(|n| if n < 0 { count + n } else { n - 1 }).filter(|i| (0..count).contains(i));
                    let cause = || format!("`{}` is none of the {count} vertices so far", shortened(word));
                    index.map(|index| index as u32).ok_or_else(|| refuse(word, cause()))
                };
                let corners = words.map(corner).collect::<Result<Vec<u32>, _>>()?;
                if corners.len() < 3 {
                    return Err(refuse(line, "a face needs three vertices".into()).into());
                }
                shapes.triangles.extend(corners[1..].windows(2).map(|pair| [corners[0], pair[0], pair[1]]));
            }
            _ => {}
        }
    }
    if shapes.rest.is_empty() {
        return Err(Diagnostic::error("the OBJ file has no vertices").in_file(name).into());
    }
    Ok(shapes)
}
