//! Retargeting between skeletons that are not both human bodies.

use glam::{Quat, Vec3};

use super::links::{self, Link, Plan};
use super::lookup::joint_of;
use super::matching::Matches;
use super::motion::{ModelPose, Motion};
use super::options::{Reference, RetargetOptions};
use super::stance::basis;
use super::standing_body::{clip_axes, up_warning};
use super::subject::Subject;
use crate::body::Body;
use crate::clip::{Clip, TrackTarget};
use crate::collect::CollectVec;
use crate::diagnostic::{Diagnostic, Result};
use crate::portable;

/// The reference poses are taken to correspond as they are, once bodies with as many legs face the same way.
pub(super) fn plan(
    clip: &Clip,
    [source, target]: [&Subject; 2],
    motion: &Motion,
    matches: &Matches,
    options: &RetargetOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Plan> {
    let mut from = match &options.reference {
        Reference::Auto | Reference::Rest => ModelPose::rest(&source.skeleton),
        Reference::Time(time) => ModelPose::sample(clip, &source.skeleton, *time),
        Reference::Clip(other) => ModelPose::sample(&*source.converted(other)?, &source.skeleton, 0.0),
    };
    let to = ModelPose::rest(&target.skeleton);
    let mut pairs: Vec<(usize, usize)> = matches.pairs(&target.skeleton).collect_vec();
    let mut axes_rotation = Quat::IDENTITY;
    let bodies = [&source.body, &target.body];
    if bodies.iter().all(|body| body.stands_at_rest && !body.legs.is_empty() && body.legs.len() == bodies[0].legs.len())
    {
        let axes = clip_axes(&source.body, motion);
        warnings.extend(up_warning(clip, portable::rotate(axes, Vec3::Y)));
        if matches!(options.reference, Reference::Auto | Reference::Rest) {
            from = from.rotated(axes * basis(source.body.up, source.body.left).conjugate());
        }
        axes_rotation = basis(target.body.up, target.body.left) * axes.conjugate();
        // Names come first only if they pair the legs as the bodies do. A later pair replaces an earlier one.
        let by_part = part_pairs(&source.body, &target.body);
        let mut feet = source.body.legs.iter().zip(&target.body.legs).map(|(from, to)| (from.end, to.end));
        if !feet.all(|pair| pairs.contains(&pair)) {
            pairs.retain(|&(_, joint)| matches.mapped[joint].is_some());
            pairs.splice(..0, by_part);
        }
    }
    if pairs.is_empty() && clip.tracks.iter().any(|track| joint_of(track).is_some()) {
        return Err(Diagnostic::error(format!("clip `{}` shares no joint with the model", clip.name))
            .with_note("no names match, and the two skeletons are not bodies of one build")
            .with_help("give a map from the clip's joints to the model's")
            .into());
    }
    let mut plan = Plan::new(target.skeleton.rest_pose());
    plan.axes_rotation = axes_rotation;
    let mut source_size = 0.0;
    let mut target_size = 0.0;
    // For each target joint, the nearest pair at or above it.
    let mut nearest: Vec<Option<(usize, usize)>> = vec![None; target.skeleton.joints().len()];
    pairs.iter().for_each(|&(from, to)| nearest[to] = Some((from, to)));
    let mut moving = Vec::new();
    for &joint in target.skeleton.order() {
        let above = target.skeleton.joints()[joint].parent.and_then(|parent| nearest[parent]);
        let Some((driver, _)) = nearest[joint] else {
            nearest[joint] = above;
            continue;
        };
        plan.links[joint] =
            Some(Link::new(driver, (axes_rotation * from.rotations[driver]).conjugate() * to.rotations[joint]));
        if let Some((driver_above, joint_above)) = above {
            source_size += from.positions[driver].distance(from.positions[driver_above]);
            target_size += to.positions[joint].distance(to.positions[joint_above]);
        }
        moving.push((driver, joint, above.is_none()));
    }
    let scale =
        if source_size > 0.0 && target_size > 0.0 { target_size / source_size } else { source.unit / target.unit };
    let translated: Vec<usize> =
        links::joints_that_change(clip, |target| matches!(target, TrackTarget::Translation(_)));
    for (driver, joint, _) in moving.into_iter().filter(|(driver, _, is_top)| *is_top || translated.contains(driver)) {
        let position_in = |frame: &ModelPose| {
            to.positions[joint]
                + portable::rotate(axes_rotation, frame.positions[driver] - from.positions[driver]) * scale
        };
        plan.paths.push((joint, motion.frames.iter().map(position_in).collect_vec()));
    }
    Ok(plan)
}

/// Source and target joints of two bodies that have as many legs, part by part.
fn part_pairs(from: &Body, to: &Body) -> Vec<(usize, usize)> {
    let mut pairs = from.hips.zip(to.hips).into_iter().chain(from.head.zip(to.head)).collect_vec();
    for (source, target) in [(&from.spine, &to.spine), (&from.neck, &to.neck), (&from.tail, &to.tail)] {
        let at_same_share =
            |index: usize| source.get(((index + 1) * source.len()).div_ceil(target.len()).checked_sub(1)?);
        pairs.extend(target.iter().enumerate().filter_map(|(index, &joint)| Some((*at_same_share(index)?, joint))));
    }
    for (source, target) in from.legs.iter().zip(&to.legs) {
        pairs.extend([(source.upper, target.upper), (source.lower, target.lower), (source.end, target.end)]);
        pairs.extend(source.toes.zip(target.toes).into_iter().chain(source.shoulder.zip(target.shoulder)));
    }
    pairs
}
