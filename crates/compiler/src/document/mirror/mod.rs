//! Mirrors a rig from one side to the other. The mirrored copy of an element is called its twin.
//!
//! A twin keeps its original's axes, numbers and expressions. Only names change, and `mirrored` is toggled: binding
//! then shows the twin a reflected skeleton, which is exact whatever the expressions and the joints' own axes are.

mod block;
mod selection;
pub(crate) mod sides;
mod twins;

use foldhash::HashSet;
use kinerig_anim::{CollectVec, Side};

use super::element::{Document, Element, Node};
use super::names::id_of;
use crate::settings::Settings;
use crate::structure::STAGE;
use selection::on_side;
use sides::Sides;
use twins::Twins;

pub(crate) use block::expand_mirrors;

/// What [`Document::mirrored`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MirrorMode {
    /// Adds the right side's twins of what the left side has.
    LeftToRight,
    /// Adds the left side's twins of what the right side has.
    RightToLeft,
    /// Exchanges the sides. Doing so twice gives the original.
    Flip,
}

impl Document {
    /// Mirrors a side of an expanded rig.
    pub(crate) fn with_twins(self, mode: MirrorMode, settings: &Settings<'_>) -> Self {
        let mut document = self;
        let sides = Sides::of(&document.root);
        let all = document.root.members();
        let chosen = match mode {
            MirrorMode::LeftToRight => on_side(&all, Side::Left, &sides, settings),
            MirrorMode::RightToLeft => on_side(&all, Side::Right, &sides, settings),
            MirrorMode::Flip => vec![true; all.len()],
        };
        let originals: Vec<&Element> =
            all.iter().zip(&chosen).filter_map(|(e, &chosen)| chosen.then_some(*e)).collect_vec();
        let twins = Twins::new(&all, &originals, &sides, settings, mode == MirrorMode::Flip);

        let stages = stages_of(&document.root, "");
        let present: HashSet<_> = all.iter().zip(&stages).map(|(e, stage)| identity(e, stage, &sides)).collect();
        let copies = (0..all.len()).map(|index| {
            let is_new = |twin: &Element| twins.replaces || !present.contains(&identity(twin, stages[index], &sides));
            chosen[index].then(|| twins.twin(all[index]))?.filter(is_new)
        });
        let copies: Vec<Option<Element>> = copies.collect_vec();
        place(&mut document.root, &mut copies.into_iter(), &twins);
        document
    }
}

/// The name of the stage of each of the [`Element::members`].
fn stages_of<'a>(parent: &'a Element, stage: &'a str) -> Vec<&'a str> {
    let inside = |child: &'a Element| stages_of(child, child.attribute("name").unwrap_or_default());
    parent.children().flat_map(|child| if child.is_container() { inside(child) } else { vec![stage] }).collect_vec()
}

/// What makes two elements the same part of a rig, so that a twin is not added twice.
fn identity(element: &Element, stage: &str, sides: &Sides) -> String {
    if let Some(id) = id_of(element) {
        return id.to_owned();
    }
    let subject = element.attribute("joint").or(element.attribute("name")).unwrap_or_default();
    if element.name == "joint" {
        return format!("{:?}", (&element.name, subject));
    }
    // A centre joint is driven by both twins.
    let is_flagged = element.attribute("mirrored").is_some_and(|flag| flag.trim().eq_ignore_ascii_case("true"));
    let mirrored = is_flagged && sides.opposite(subject).is_none();
    format!("{:?}", (&element.name, stage, subject, element.attribute("layer").unwrap_or("0"), mirrored))
}

/// Puts each twin after its original, or in its place.
fn place(parent: &mut Element, copies: &mut dyn Iterator<Item = Option<Element>>, twins: &Twins<'_>) {
    for mut node in std::mem::take(&mut parent.nodes) {
        let twin = match &mut node {
            Node::Element(stage) if stage.is_container() => {
                if twins.replaces {
                    twins.rewire(stage, &STAGE);
                }
                place(stage, copies, twins);
                None
            }
            Node::Element(_) => copies.next().flatten(),
            _ => None,
        };
        if twin.is_none() || !twins.replaces {
            parent.nodes.push(node);
        }
        parent.nodes.extend(twin.map(Node::Element));
    }
}
