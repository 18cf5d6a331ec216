//! Playing a clip on another skeleton.
//!
//! Each paired joint of the target turns, in model space, as far from its reference pose as the source's joint does
//! from its own, once the two reference poses have been brought into line.

mod align;
mod body;
mod contact_points;
mod copy;
mod ground;
mod links;
mod lookup;
mod matching;
mod motion;
pub(crate) mod options;
mod stance;

use glam::Vec3;

use crate::clip::{Clip, TrackTarget};
use crate::diagnostic::{Diagnostic, Result};
use body::Body;
use links::{Link, Plan};
use lookup::joint_of;
use matching::Matches;
use motion::{ModelPose, Motion};
use options::{Reference, RetargetModel, RetargetOptions};

/// What [`retarget`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Retargeted {
    /// The clip, for the target's skeleton and in its unit.
    pub clip: Clip,
    /// Indices of a source joint and of the target joint that follows it most closely.
    pub pairs: Vec<(usize, usize)>,
    /// What was assumed or left out.
    pub warnings: Vec<Diagnostic>,
}

/// Makes `clip`, which animates `source`, into a clip for `target`.
///
/// If the skeletons are the same, keys are copied. If both are human bodies, parts are paired whatever their names,
/// and rest pose, facing and height are compensated. Otherwise joints are paired by name and by the map.
pub fn retarget(
    clip: &Clip,
    source: RetargetModel,
    target: RetargetModel,
    options: &RetargetOptions,
) -> Result<Retargeted> {
    check(clip, &source, &target, options)?;
    let matches = Matches::new(source.skeleton, target.skeleton, &options.map)?;
    let mut warnings = Vec::new();
    let copied = copy::copy_if_same_skeleton(clip, &source, &target, &matches);
    let (mut tracks, pairs) = match copied.filter(|_| options.reference == Reference::Auto) {
        Some(copied) => copied,
        None => {
            let motion = Motion::sample(clip, source.skeleton, target.skeleton.joints().len(), &options.limits)?;
            let plan = match matches.humanoids(source.skeleton, target.skeleton) {
                Some([from, to]) => {
                    let from = Body::source(from, &source, clip, &motion, options, &mut warnings)?;
                    let to = Body::target(to, &target, &options.limits, &mut warnings)?;
                    align::plan(&from, &to, &motion, &matches)
                }
                None => plan_by_names(clip, &source, &target, &motion, &matches, options)?,
            };
            warnings.extend(plan.lost_motion_warnings(clip, source.skeleton));
            (plan.tracks(&motion, target.skeleton)?, plan.pairs())
        }
    };
    tracks.extend(copy::morphs_and_curves(clip, source.skeleton, target.skeleton, &mut warnings)?);
    Ok(Retargeted { clip: Clip::new(clip.name.clone(), tracks), pairs, warnings })
}

fn check(
    clip: &Clip,
    source: &RetargetModel,
    target: &RetargetModel,
    options: &RetargetOptions,
) -> Result<(), Diagnostic> {
    if ![source.unit, target.unit].iter().all(|unit| unit.is_normal() && *unit > 0.0) {
        return Err(Diagnostic::error("a character's unit must be a positive length"));
    }
    if !clip.fits(source.skeleton) {
        return Err(Diagnostic::error(format!("clip `{}` has tracks for another skeleton than the source", clip.name)));
    }
    match options.reference {
        Reference::Time(time) if !(0.0..=clip.duration() + 1e-3).contains(&time) => Err(Diagnostic::error(format!(
            "the reference time of {time} s is outside clip `{}`, which lasts {} s",
            clip.name,
            clip.duration()
        ))),
        _ => Ok(()),
    }
}

/// With no anatomy to go by, the reference poses are taken to correspond as they are.
fn plan_by_names(
    clip: &Clip,
    source: &RetargetModel,
    target: &RetargetModel,
    motion: &Motion,
    matches: &Matches,
    options: &RetargetOptions,
) -> Result<Plan> {
    let from = match &options.reference {
        Reference::Auto | Reference::Rest => ModelPose::rest(source.skeleton),
        Reference::Time(time) => ModelPose::sample(clip, source.skeleton, *time),
        Reference::Clip(other) => ModelPose::sample(other, source.skeleton, 0.0),
    };
    let to = ModelPose::rest(target.skeleton);
    let pairs: Vec<(usize, usize)> = matches.pairs(target.skeleton).collect();
    if pairs.is_empty() && clip.tracks.iter().any(|track| joint_of(track).is_some()) {
        return Err(Diagnostic::error(format!("clip `{}` shares no joint with the model", clip.name))
            .with_note("no names match, and the two skeletons are not both human bodies")
            .with_help("give a map from the clip's joints to the model's")
            .into());
    }
    let mut plan = Plan::new(target.skeleton.rest_pose());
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
        plan.links[joint] = Some(Link::new(driver, from.rotations[driver].conjugate() * to.rotations[joint]));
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
        let position_in =
            |frame: &ModelPose| to.positions[joint] + (frame.positions[driver] - from.positions[driver]) * scale;
        plan.paths.push((joint, motion.frames.iter().map(position_in).collect::<Vec<Vec3>>()));
    }
    Ok(plan)
}
