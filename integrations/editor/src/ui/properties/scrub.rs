//! Changes the last number of a text by dragging.

use std::ops::Range;

use eframe::egui::{CursorIcon, Response};

/// The bytes of the last number that is not part of a name or a comment, with its sign if it has one.
fn last_number(text: &str) -> Option<Range<usize>> {
    let mut found = None;
    let mut at = 0;
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let before = &text[..at];
        let until = |stop: char| rest[1..].find(stop).map_or(rest.len(), |end| end + 2);
        let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let digits = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
        let has_exponent = rest[digits..].starts_with(['e', 'E']) || before.ends_with("e-");
        if rest[..digits].parse::<f32>().is_ok() && !has_exponent {
            // A minus that touches the number and not what comes before is its sign.
            let is_signed =
                before.strip_suffix('-').is_some_and(|earlier| !earlier.ends_with(|c| is_word(c) || c == ')'));
            found = Some(at - usize::from(is_signed)..at + digits);
        }
        at += match first {
            '#' => until('\n'),
            '`' => until('`'),
            _ => word.max(first.len_utf8()),
        };
    }
    found
}

/// The text after a drag of so many points.
fn dragged(text: &str, points: f32, is_integer: bool) -> Option<String> {
    let bytes = last_number(text)?;
    let start = text[bytes.clone()].parse::<f64>().ok()?;
    let unit = &text[bytes.end..];
    let written = text[bytes.clone()].split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let (step, decimals) = match ["deg", "ms", "mm", "cm"].iter().position(|name| unit.starts_with(name)) {
        _ if is_integer => (0.05, 0),
        Some(0) => (0.5, 0),
        Some(1) => (2.0, 0),
        Some(_) => (0.1, 1),
        None => (0.005 * start.abs().max(1.0), 2),
    };
    let decimals = decimals.max(written.min(4));
    let scale = 10f64.powi(decimals as i32);
    let value = ((start + f64::from(points) * step) * scale).round() / scale + 0.0;
    Some(format!("{}{value}{unit}", &text[..bytes.start]))
}

/// The new text, while `handle` is being dragged.
pub fn scrub(handle: &Response, text: &str, is_integer: bool) -> Option<String> {
    last_number(text)?;
    handle.clone().on_hover_cursor(CursorIcon::ResizeHorizontal);
    if handle.drag_started() {
        handle.ctx.data_mut(|data| data.insert_temp(handle.id, text.to_owned()));
    }
    let points = handle.total_drag_delta().filter(|_| handle.drag_delta().x != 0.0)?.x;
    dragged(&handle.ctx.data(|data| data.get_temp::<String>(handle.id))?, points, is_integer)
}

#[cfg(test)]
mod tests {
    use super::dragged;

    #[test]
    fn a_drag_changes_the_last_number_and_nothing_else() {
        let cases = [
            ("wrist.roll * 0.5", Some("wrist.roll * 0.6")),
            ("twist2.roll * -0.05 # 3 of é", Some("twist2.roll * 0.05 # 3 of é")),
            ("a-1", Some("a-1.1")),
            ("vec3(1, 2, 30deg)", Some("vec3(1, 2, 40deg)")),
            ("0 4cm -1cm", Some("0 4cm 1cm")),
            ("`bone 2`.roll + twist.1", None),
            ("1e-3", None),
        ];
        for (text, wanted) in cases {
            assert_eq!(dragged(text, 20.0, false).as_deref(), wanted);
        }
    }
}
