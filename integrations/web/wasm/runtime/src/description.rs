//! All that JavaScript knows of a rig or a skeleton, in the order in which `src/description.ts` reads it.

use kinerig::{Conventions, Rig, Skeleton};
use kinerig_web_messages::Reply;

use crate::host::AXES;

pub fn write_skeleton(skeleton: &Skeleton, reply: &mut Reply) {
    reply.number(skeleton.joints().len());
    for joint in skeleton.joints() {
        reply.text(&joint.name);
        reply.index(joint.parent);
        reply.floats(&joint.rest.0);
        reply.flag(joint.compensated);
        reply.text(&joint.part.map(|part| part.to_string()).unwrap_or_default());
    }
    reply.number(skeleton.morphs().len());
    for morph in skeleton.morphs() {
        reply.text(&morph.name);
        reply.floats(&[morph.rest]);
    }
}

pub fn write_conventions(conventions: Conventions, reply: &mut Reply) {
    reply.floats(&[conventions.unit]);
    for axis in [conventions.up, conventions.forward] {
        reply.number(AXES.iter().position(|&own| own == axis).unwrap_or_default());
    }
    reply.flag(conventions.left_handed);
}

pub fn write_rig(rig: &Rig, reply: &mut Reply) {
    write_skeleton(rig.skeleton(), reply);
    reply.number(rig.host_joints());
    reply.number(rig.helpers().len());
    rig.helpers().iter().for_each(|&joint| reply.number(joint));
    reply.flag(rig.plays_poses());
    reply.number(rig.inputs().len());
    for input in rig.inputs() {
        reply.text(&input.name);
        reply.text(input.kind.name());
        reply.text(input.kind.ty().name());
        reply.floats(input.default.floats());
        reply.strings(&input.options);
    }
    reply.number(rig.outputs().len());
    for output in rig.outputs() {
        reply.text(&output.name);
        reply.text(output.ty.name());
    }
    reply.texts(&mut rig.events());
    reply.texts(&mut rig.states());
    reply.texts(&mut rig.stages());
    let body = rig.body();
    reply.floats(&body.up.to_array());
    reply.floats(&body.forward.to_array());
    reply.floats(&[body.height]);
    reply.index(body.hips);
    reply.index(body.head);
    reply.diagnostics(rig.warnings());
    reply.number(rig.character_bytes());
}
