//! Which names are each other's twins.

use kinerig_anim::{CollectVec, Side, side};

use crate::document::element::Element;

/// The usual side marks, after the rig's own `<sides>`.
#[derive(Default)]
pub struct Sides(Vec<(String, String)>);

impl Sides {
    pub fn of(root: &Element) -> Self {
        let pair = |e: &Element| Some((e.attribute("left")?.to_owned(), e.attribute("right")?.to_owned()));
        let pairs = root.children().filter(|child| child.name == "sides").filter_map(pair);
        Self(pairs.filter(|(left, right)| !left.is_empty() && !right.is_empty()).collect_vec())
    }

    /// A name's side and its opposite, or `None` for a centre name.
    pub fn opposite(&self, name: &str) -> Option<(Side, String)> {
        let words = self.0.iter().flat_map(|(left, right)| [(Side::Left, left, right), (Side::Right, right, left)]);
        match words.filter(|(_, word, _)| name.contains(*word)).max_by_key(|(_, word, _)| word.len()) {
            Some((side, word, other)) => (word != other).then(|| (side, name.replace(word, other))),
            None => Some((side::marks(name).next()?.side, side::opposite(name)?)),
        }
    }

    /// The name for the twin of something that the rig itself names.
    pub fn twin_name(&self, name: &str) -> String {
        const SUFFIX: &str = "_mirrored";
        let toggled = || name.strip_suffix(SUFFIX).map_or_else(|| format!("{name}{SUFFIX}"), str::to_owned);
        self.opposite(name).map_or_else(toggled, |(_, opposite)| opposite)
    }
}
