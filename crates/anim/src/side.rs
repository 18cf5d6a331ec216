//! Left and right in names.

use std::ops::Range;

/// A side of the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The character's own left.
    Left,
    /// The character's own right.
    Right,
}

/// The sides in the order in which pairs are listed.
pub(crate) const SIDES: [Side; 2] = [Side::Left, Side::Right];

const MARKS: [(&str, &str); 6] =
    [("Left", "Right"), ("left", "right"), ("LEFT", "RIGHT"), ("左", "右"), ("L", "R"), ("l", "r")];

/// A word in a name that tells its side.
pub struct Mark {
    pub side: Side,
    pub bytes: Range<usize>,
    /// The same word for the other side.
    pub opposite: &'static str,
}

/// The side marks in names like `arm.L`, `l_arm`, `lShldr`, `LHipJoint`, `handL`, `LeftArm` and `左腕`, in order.
pub fn marks(name: &str) -> impl Iterator<Item = Mark> {
    let initials = name.char_indices().filter(|(_, initial)| matches!(initial, 'L' | 'R' | 'l' | 'r' | '左' | '右'));
    initials.filter_map(move |(start, _)| {
        let initial = name.as_bytes()[start];
        for (left, right) in &MARKS {
            for (side, word, opposite) in [(Side::Left, *left, *right), (Side::Right, *right, *left)] {
                let bytes = start..start + word.len();
                if word.as_bytes()[0] == initial && name[start..].starts_with(word) && stands_alone(name, &bytes) {
                    return Some(Mark { side, bytes, opposite });
                }
            }
        }
        None
    })
}

fn stands_alone(name: &str, bytes: &Range<usize>) -> bool {
    let word = &name[bytes.clone()];
    if !word.is_ascii() {
        return true;
    }
    let capital = word.starts_with(char::is_uppercase);
    let starts = match name[..bytes.start].chars().next_back() {
        Some(before) if before.is_ascii_alphabetic() => capital && before.is_lowercase(),
        _ => true,
    };
    let mut after = name[bytes.end..].chars();
    let ends = match (after.next(), after.next()) {
        // `LHip` has a side and `RIG` has none.
        (Some(next), second) if next.is_ascii_uppercase() => {
            word.ends_with(char::is_lowercase) || second.is_some_and(char::is_lowercase)
        }
        (Some(next), _) if next.is_ascii_lowercase() => word.len() > 1 && bytes.start == 0,
        _ => true,
    };
    starts && ends
}

/// The name with every side mark exchanged, or `None` if it has none.
pub fn opposite(name: &str) -> Option<String> {
    let mut swapped = String::new();
    let mut copied = 0;
    for mark in marks(name) {
        swapped += &name[copied..mark.bytes.start];
        swapped += mark.opposite;
        copied = mark.bytes.end;
    }
    (copied > 0).then(|| swapped + &name[copied..])
}

#[cfg(test)]
mod tests {
    use super::opposite;

    #[test]
    fn exchanges_the_marks_of_common_conventions() {
        let pairs = [
            ("DEF-f_ring.03.L", "DEF-f_ring.03.R"),
            ("mixamorig:LeftForeArm", "mixamorig:RightForeArm"),
            ("upperarm_twist_01_l", "upperarm_twist_01_r"),
            ("lShldr", "rShldr"),
            ("LHipJoint", "RHipJoint"),
            ("Bip01 L Thigh", "Bip01 R Thigh"),
            ("eyeBlinkLeft", "eyeBlinkRight"),
            ("leftarm", "rightarm"),
            ("armL.twist2", "armR.twist2"),
            ("左腕", "右腕"),
        ];
        for (left, right) in pairs {
            assert_eq!(opposite(left).as_deref(), Some(right));
            assert_eq!(opposite(right).as_deref(), Some(left));
        }
    }

    #[test]
    fn leaves_centre_names_alone() {
        for name in ["Root", "RIG", "LowerBack", "tail", "upright", "CTRL", "collar", "spine.003", ""] {
            assert_eq!(opposite(name), None, "{name}");
        }
    }
}
