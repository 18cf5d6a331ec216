//! A fault's two poses, side by side.

use kinerig_anim::{Bake, BakedFrame, MapEach, Result};
use kinerig_picture::{Panel, PictureOptions, View, png_bytes};

use super::fault::{Fault, Scene};
use super::report::FindingKind;
use super::subject::Subject;
use crate::bake::player::place_in_world;

pub(super) fn draw(subject: &Subject<'_>, fault: &Fault<'_>) -> Result<Vec<u8>> {
    let comparison = &fault.comparison;
    let bakes = [0, 1].map_each(|side| {
        let mut frame = BakedFrame::default();
        frame.local_pose = comparison.poses[side].locals.clone();
        frame.morphs = comparison.poses[side].morphs.clone();
        place_in_world(subject.skeleton(), comparison.roots[side], &mut frame.local_pose);
        let mut bake = Bake::default();
        bake.fps = 60.0;
        bake.skeleton = subject.skeleton().clone();
        bake.body = Some(subject.body.clone());
        bake.helpers = subject.rig.helpers().to_vec();
        bake.frames = vec![frame];
        bake
    });
    let ground = match fault.scene {
        Scene::Frame(run, _) => run.options.ground.clone(),
        Scene::Sweep(..) => None,
    };
    let mut options = PictureOptions::on(ground);
    options.width = 240;
    options.height = 320;
    options.time = Some(0.0);
    // A helper that carries no skin shows only as a bone.
    options.colliders = comparison.focus.is_some_and(|joint| subject.extents.skin_centres[joint].is_none());
    if (FindingKind::FootSlide..=FindingKind::HipsDrag).contains(&fault.kind) && options.ground.is_none() {
        options.view.yaw = 80f32.to_radians();
    }
    let mut close_up = View::default();
    close_up.yaw = options.view.yaw;
    close_up.margin = Some(0.15 * subject.extents.size);
    close_up.joints.extend(comparison.focus.map(|joint| subject.joint_name(joint).to_owned()));
    close_up.caption = close_up.joints.concat();
    options.close_ups.extend(comparison.focus.map(|_| close_up));
    let panels = [0, 1].map_each(|side| Panel::new(subject.model, &bakes[side], comparison.labels[side]));
    Ok(png_bytes(&panels, &options)?)
}
