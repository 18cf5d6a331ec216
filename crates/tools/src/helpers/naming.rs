//! Names helpers for their place on the body.

use std::collections::HashSet;

use kinerig_anim::{Body, CollectVec, Part, Side, Skeleton};

use super::welded_mesh::WeldedMesh;

/// The names of a rig's joints, operators and inputs.
pub(super) struct Names(HashSet<String>);

impl Names {
    pub fn new(mesh: &WeldedMesh<'_>) -> Self {
        let ids = mesh.rig.operators().iter().filter_map(|operator| operator.id.clone());
        let inputs = mesh.rig.inputs().iter().map(|input| input.name.clone());
        Self(mesh.skeleton().joints().iter().map(|joint| joint.name.clone()).chain(ids).chain(inputs).collect())
    }

    /// Takes the stem with the first number that is free.
    pub fn unique(&mut self, stem: &str) -> String {
        (1..).map(|number| format!("{stem}{number}")).find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }

    /// Takes a name for a helper at a joint.
    pub fn for_place(&mut self, mesh: &WeldedMesh<'_>, joint: usize) -> String {
        self.unique(&format!("{}.", place_name(mesh.skeleton(), mesh.rig.body(), joint)))
    }
}

/// The name of the place where a joint bends, such as `elbow.L`. One that is no part of the body lends its own.
fn place_name(skeleton: &Skeleton, body: &Body, joint: usize) -> String {
    let sided = |place: &str, side: Side| format!("{place}.{}", if side == Side::Left { "L" } else { "R" });
    match body.parts().find(|(_, own)| *own == joint).map(|(part, _)| part) {
        Some(Part::Shoulder(side)) => sided("clavicle", side),
        Some(Part::UpperArm(side)) => sided("shoulder", side),
        Some(Part::LowerArm(side)) => sided("elbow", side),
        Some(Part::Hand(side)) => sided("wrist", side),
        Some(Part::Finger(side, ..)) => sided("knuckle", side),
        Some(Part::UpperLeg(side)) => sided("hip", side),
        Some(Part::LowerLeg(side)) => sided("knee", side),
        Some(Part::Foot(side)) => sided("ankle", side),
        Some(Part::Toes(side)) => sided("toes", side),
        _ if body.spine.contains(&joint) => "spine".to_owned(),
        _ if body.neck.contains(&joint) || body.head == Some(joint) => "neck".to_owned(),
        _ if body.tail.contains(&joint) => "tail".to_owned(),
        _ => {
            let own = skeleton.joints()[joint].name.replace(|c: char| !c.is_alphanumeric() && c != '.', "_");
            let words = own.split('.').filter(|word| !word.is_empty()).collect_vec();
            if own.starts_with(char::is_alphabetic) { words.join(".") } else { format!("joint{}", words.join(".")) }
        }
    }
}
