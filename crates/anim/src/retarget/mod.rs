//! Playing a clip on another skeleton.
//!
//! Each paired joint of the target turns, in model space, as far from its reference pose as the source's joint does
//! from its own, once the two reference poses have been brought into line.

mod align;
mod by_name;
mod contact_points;
mod copy;
mod fingers;
mod ground;
mod links;
mod lookup;
mod matching;
mod motion;
pub(crate) mod options;
mod stance;
mod standing_body;
mod subject;

use crate::body::{Body, Humanoid};
use crate::clip::Clip;
use crate::diagnostic::{Diagnostic, Result};
use matching::Matches;
use motion::Motion;
use options::{Reference, RetargetModel, RetargetOptions};
use standing_body::StandingBody;
use subject::Subject;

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
/// and rest pose, facing and height are compensated. Otherwise joints are paired by the map, by name and by part.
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
            let from =
                source.body.cloned().unwrap_or_else(|| Body::with_clips(source.skeleton, std::slice::from_ref(clip)));
            let to = target.body.cloned().unwrap_or_else(|| Body::with_clips(target.skeleton, target.clips));
            let [lent_from, lent_to] = matches.lend_parts([source.skeleton, target.skeleton], [&from, &to]);
            let source = Subject::new(source, lent_from.unwrap_or(from))?;
            let target = Subject::new(target, lent_to.unwrap_or(to))?;
            let clip = &source.converted(clip)?;
            let motion = Motion::sample(clip, &source.skeleton, target.skeleton.joints().len(), &options.limits)?;
            let plan = match Humanoid::of(&source.body).zip(Humanoid::of(&target.body)) {
                Some((from, to)) => {
                    let from = StandingBody::source(from, &source, clip, &motion, options, &mut warnings)?;
                    let to = StandingBody::target(to, &target, &options.limits, &mut warnings)?;
                    align::plan(&from, &to, &motion, &matches)
                }
                None => by_name::plan(clip, [&source, &target], &motion, &matches, options, &mut warnings)?,
            };
            warnings.extend(plan.lost_motion_warnings(clip, &source.skeleton));
            let result = Clip::new("", plan.tracks(&motion, &target.skeleton)?);
            (target.converted(&result)?.into_owned().tracks, plan.pairs())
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
