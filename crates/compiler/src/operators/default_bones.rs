//! The joints that an operator turns if a rig lists none.

use kinerig_anim::CollectVec;

use crate::document::Element;

/// A child's element name and attributes.
type Child = (&'static str, &'static [(&'static str, &'static str)]);

const GAZE: &[Child] = &[
    ("bone", &[("joint", "@chest?"), ("max-speed", "45deg")]),
    ("bone", &[("joint", "@neck?"), ("share", "2")]),
    ("bone", &[("joint", "@head"), ("share", "3")]),
];
const TRUNK: &[Child] = &[("bone", &[("joint", "@spine")]), ("bone", &[("joint", "@chest?")])];

/// Gives the body's parts to each operator of an expanded rig that needs `<bone>`s and has none.
pub(crate) fn add_default_bones(root: &mut Element) {
    let has_bones = |element: &Element| element.children().any(|child| child.name() == "bone");
    root.walk_mut(&mut |element| {
        let children = match element.name() {
            "look-at" => GAZE,
            "aim" | "lean" | "balance" => TRUNK,
            _ => return,
        };
        let groups = element.children().filter(|child| child.name() == "group").map(has_bones).collect_vec();
        if has_bones(element) || (!groups.is_empty() && !groups.contains(&false)) {
            return;
        }
        for (name, attributes) in children {
            let mut child = Element::new(*name);
            child.span = element.span.clone();
            attributes.iter().for_each(|(name, value)| child.set_attribute(name, *value));
            element.push(child);
        }
    });
}
