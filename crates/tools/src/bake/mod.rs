//! Runs a rig over a clip, and keeps or writes every frame.

mod looping;
pub(crate) mod options;
pub(crate) mod player;
mod root_joint;

use std::cell::RefCell;
use std::io;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Bake, BakedFrame, Clip, Collider, Diagnostic, Result, Transform, Value};
use kinerig_formats::{FrameSource, Model};
use kinerig_host::recording::Recording;
use kinerig_host::{Character, Instance, Rig};

use looping::{Cycle, PRE_ROLL_SECONDS};
use options::BakeOptions;
use player::Player;
use root_joint::RootJoint;

/// What [`bake`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Baked {
    /// The frames.
    pub bake: Bake,
    /// The last frames that fit in [`BakeOptions::record`].
    pub recording: Option<Recording>,
    /// Whether the clip was baked as a loop; see [`BakeOptions::loops`].
    pub is_looped: bool,
    /// What was missing or could not be used.
    pub warnings: Vec<Diagnostic>,
}

/// Evaluates frame `k` at time `k / fps` for `k = 0 … ⌊seconds × fps + 0.001⌋`, frame 0 with `dt = 0`. If the length is
/// the clip's and that ends between two frames, one more frame holds its end.
///
/// `rig` is bound to the model's skeleton, with [`Model::unit`] as the host's unit. `clip` gives the host's pose,
/// morphs and curves, and holds past its end; without one the pose is the rest pose.
pub fn bake(rig: &Rig, model: &Model, clip: Option<&Clip>, options: &BakeOptions) -> Result<Baked> {
    bake_observed(rig, model, clip, options, &mut |_, _| Ok(()))
}

/// A bake of each clip under that clip's name, which a written file has in its place.
pub fn bake_all(rig: &Rig, model: &Model, clips: &[Clip], options: &BakeOptions) -> Result<Vec<Baked>> {
    let players = clips.iter().map(|clip| Player::new(rig, model, Some(clip), options)).collect::<Result<Vec<_>>>()?;
    check_size(rig, &players, kept_size(rig), options)?;
    let renamed = |clip: &Clip| {
        let mut baked = bake(rig, model, Some(clip), options)?;
        baked.bake.name.clone_from(&clip.name);
        baked.bake.replaces_clip = true;
        Ok(baked)
    };
    clips.iter().map(renamed).collect()
}

/// `observe` sees the character after each frame.
pub(crate) fn bake_observed(
    rig: &Rig,
    model: &Model,
    clip: Option<&Clip>,
    options: &BakeOptions,
    observe: &mut dyn FnMut(usize, &Character) -> Result<()>,
) -> Result<Baked> {
    let player = Player::new(rig, model, clip, options)?;
    check_size(rig, std::slice::from_ref(&player), kept_size(rig), options)?;
    let root = options.root_joint.as_ref().map(|name| RootJoint::new(name, rig.skeleton(), model)).transpose()?;
    let mut bake = player.outline();
    let character = player.play(&mut |index, character, frame| {
        bake.frames.push(frame);
        observe(index, character)
    })?;
    if let Some(root) = root {
        let whole = clip.filter(|_| options.seconds.is_none());
        root.apply(&mut bake, whole.is_some_and(|clip| Cycle::of(clip, &model.skeleton, model.unit).is_some()));
    }
    Ok(finish(&player, bake, &character))
}

/// Like [`bake`], but a long bake is played again whenever `write` goes through its frames, and is never held in
/// memory. The [`Bake`] that `write` gets and the one that is returned may have only their first frames. Also returns
/// the number of frames.
pub fn bake_streamed(
    rig: &Rig,
    model: &Model,
    clip: Option<&Clip>,
    options: &BakeOptions,
    write: &dyn Fn(&Bake, FrameSource) -> Result<()>,
) -> Result<(Baked, usize)> {
    /// A bake of up to this many transforms, which is 40 MB, is kept and so is played only once.
    const MAX_KEPT: f64 = 1e6;
    let player = Player::new(rig, model, clip, options)?;
    let count = player.frames as usize;
    if player.frames * kept_size(rig) <= MAX_KEPT || options.root_joint.is_some() {
        let baked = bake(rig, model, clip, options)?;
        write(&baked.bake, &|each| baked.bake.frames.iter().try_for_each(each))?;
        return Ok((baked, count));
    }
    let numbers = rig.skeleton().morphs().len() + rig.outputs().iter().map(|output| output.ty.width()).sum::<usize>();
    let written_size = (rig.skeleton().joints().len() + numbers / 10).max(1) as f64;
    check_size(rig, std::slice::from_ref(&player), written_size, options)?;

    let mut start = options.clone();
    start.seconds = Some(0.0);
    start.record = 0;
    let mut outline = player.outline();
    outline.frames = bake(rig, model, clip, &start)?.bake.frames;
    let outcome = RefCell::new(None);
    let written = write(&outline, &|each| {
        let mut write_error = None;
        let played = player.play(&mut |_, _, frame| {
            each(&frame).map_err(|error| Diagnostic::error(write_error.insert(error).to_string()).into())
        });
        write_error.map_or(Ok(()), Err)?;
        outcome.borrow_mut().insert(played).as_ref().map(drop).map_err(|_| io::ErrorKind::Other.into())
    });
    // A fault of the run explains a failure to write.
    let character = outcome.into_inner().transpose()?;
    written?;
    Ok((finish(&player, outline, &character.unwrap_or_else(|| Instance::new(rig))), count))
}

fn finish(player: &Player, bake: Bake, character: &Character) -> Baked {
    let mut warnings = player.warnings.clone();
    if let count @ 1.. = character.non_finite_inputs() {
        warnings.push(Diagnostic::warning(format!("{count} input values were not finite; the last finite ones held")));
    }
    Baked { bake, recording: character.recording(), is_looped: player.is_looped(), warnings }
}

/// The memory of one kept frame, in transforms.
fn kept_size(rig: &Rig) -> f64 {
    let bytes = size_of::<BakedFrame>()
        + size_of::<f32>() * rig.skeleton().morphs().len()
        + size_of::<Value>() * rig.outputs().len()
        + size_of::<Collider>() * Instance::new(rig).colliders().count();
    (rig.skeleton().joints().len() + bytes / size_of::<Transform>()) as f64
}

/// `frame_size` is in transforms.
pub(crate) fn check_size(
    rig: &Rig,
    players: &[Player],
    frame_size: f64,
    options: &BakeOptions,
) -> Result<(), Diagnostic> {
    let limit = options.limits.baked_transforms;
    let played =
        |player: &Player| player.frames + if player.is_looped() { PRE_ROLL_SECONDS * options.fps } else { 0.0 };
    if players.iter().map(played).sum::<f64>() * frame_size <= limit as f64 {
        return Ok(());
    }
    let (joints, outputs) = (rig.skeleton().joints().len(), rig.outputs().len());
    let seconds: f64 = players.iter().map(|player| player.seconds).sum();
    let what = format!(
        "a bake of {joints} joints and {outputs} outputs for {seconds:?} s at {:?} frames a second",
        options.fps
    );
    Err(exceeded(&what, "baked_transforms", limit))
}
