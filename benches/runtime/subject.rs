//! The production-size rig on the embedded character, and poses for it.

use kinerig::glam::{Quat, Vec3};
use kinerig::io::Model;
use kinerig::{BindOptions, Document, Joint, Rig, Skeleton, Transform};

/// Its body, without the ponytail and the skirt, which come after every joint that has children or keys.
pub fn character() -> Model {
    let model = Model::from_glb("character.glb", include_bytes!("../../assets/character.glb")).unwrap();
    let is_body = |joint: &&Joint| !joint.name.starts_with("ponytail") && !joint.name.starts_with("skirt");
    let joints = model.skeleton.joints().iter().filter(is_body).cloned().collect();
    Model::new(Skeleton::new(joints, Vec::new()).unwrap(), Vec::new(), model.clips)
}

/// The rig's text, with all its operators and joints there `copies` times.
pub fn text(copies: usize) -> String {
    let copy =
        |n| format!(r#"<use id="left{n}" template="side" side="L"/><use id="right{n}" template="side" side="R"/>"#);
    let more: String = (1..copies).map(copy).collect();
    include_str!("../../graphs/production.xml").replace("</stage>", &format!("{more}</stage>"))
}

pub fn bind(text: &str, model: &Model) -> Rig {
    let mut options = BindOptions::default();
    options.clips = &model.clips;
    Rig::bind(&Document::parse("bench.xml", text).unwrap(), &model.skeleton, &options).unwrap()
}

/// `count` poses in a row, all different: frames of the character's clip, with every joint turned a little further.
pub fn poses(model: &Model, count: usize) -> Vec<Transform> {
    let clip = &model.clips[0];
    let mut poses = Vec::new();
    for index in 0..count {
        let mut pose = model.skeleton.rest_pose();
        clip.sample(index as f32 * 0.731 % clip.duration(), &mut pose, &mut []);
        for (joint, local) in pose.iter().enumerate() {
            let phase = (index * 131 + joint * 17) as f32;
            let turn = Vec3::new(phase.sin(), (phase * 1.7).sin(), (phase * 2.3).sin()) * 0.4;
            poses.push(local.with_rotation(local.rotation() * Quat::from_scaled_axis(turn)));
        }
    }
    poses
}
