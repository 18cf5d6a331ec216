//! Compares a rig with a bake from the tool that it was authored in.

mod reference;

use glam::Quat;
use kinerig_anim::{Clip, CollectVec, Diagnostic, Limits, MapEach, Result, Transform, Type, Value};
use kinerig_formats::Model;
use kinerig_host::{Instance, Rig, UsageError};
use kinerig_runtime::{Driven, InputKind, OperatorInfo};
use serde::Serialize;

use crate::controls::{Controls, FrameTime};
use reference::{Reference, matrices};

/// How [`verify`] runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// How far a joint may be off, in metres. Default 0.1 mm.
    pub distance: f64,
    /// How far it may be turned, in radians. Default 0.05°.
    pub angle: f64,
    /// How far a scale or a morph weight may be off. Default 0.001.
    pub number: f64,
    /// Driven joints that start from the bake and not from rest.
    pub keep: Vec<String>,
    /// Inputs over time, which override the bake's curves. Default none.
    pub controls: Option<Controls>,
    /// Bounds on the size of the bake.
    pub limits: Limits,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self {
            distance: 1e-4,
            angle: 0.05f64.to_radians(),
            number: 1e-3,
            keep: Vec::new(),
            controls: None,
            limits: Limits::default(),
        }
    }
}

/// The largest error of one kind.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Deviation {
    /// The joint or morph; empty if nothing was compared.
    pub name: String,
    /// The frame, from 0.
    pub frame: usize,
    /// In metres, radians or plain numbers.
    pub error: f64,
}

/// What [`verify`] found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct VerifyReport {
    /// Whether all that the rig drives was compared, and every error is within its tolerance.
    pub passed: bool,
    /// How many frames were compared.
    pub frames: usize,
    /// How many driven joints and morphs were compared.
    pub compared: usize,
    /// The driven joints and morphs that the bake lacks.
    pub missing: Vec<String>,
    /// Of positions in model space.
    pub position: Deviation,
    /// Of rotations in model space.
    pub rotation: Deviation,
    /// Of local scales, as a share of the larger of the scale and 1.
    pub scale: Deviation,
    /// Of morph weights.
    pub morph: Deviation,
    /// On failure, the writers of the first channel to differ, in the order in which they run.
    pub first_to_differ: Vec<OperatorInfo>,
    /// The operators that those have wires from, nearest first. A bake does not show which of them is wrong.
    pub fed_by: Vec<OperatorInfo>,
    /// What could not be compared.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

impl Deviation {
    fn keep_worst(&mut self, name: &str, frame: usize, error: f64) {
        if error > self.error || self.name.is_empty() {
            *self = Self { name: name.to_owned(), frame, error };
        }
    }
}

fn angle_between(a: Quat, b: Quat) -> f64 {
    let rotation = a.as_dquat().conjugate() * b.as_dquat();
    2.0 * libm::atan2(rotation.xyz().length(), rotation.w.abs())
}

fn scale_error(actual: &Transform, expected: &Transform) -> f64 {
    f64::from(((actual.scale() - expected.scale()).abs() / expected.scale().abs().max(glam::Vec3::ONE)).max_element())
}

/// Runs `rig`, which is bound to `model`, on each frame of a clip of `bake` with the driven channels put back to rest,
/// and compares the result with that frame.
///
/// Joints and morphs are matched by name. A joint that only limits drive is not put back, since they act on its
/// animation. The clip's curves set the inputs of the same names.
pub fn verify(rig: &Rig, model: &Model, bake: &Model, clip: &Clip, options: &VerifyOptions) -> Result<VerifyReport> {
    let skeleton = rig.skeleton();
    let driven = rig.driven();
    let reference = Reference::new(skeleton, model.unit, bake, clip, &options.limits)?;
    let mut report = coverage(rig, &reference)?;
    let reset = channels_to_reset(rig, &options.keep)?;
    let inputs = rig.inputs().iter().filter(|input| matches!(input.kind.ty(), Type::Float | Type::Bool));
    let curves = inputs.filter_map(|input| {
        let id = if input.kind == InputKind::Curve { rig.curve(&input.name) } else { rig.input(&input.name) };
        Some((id?, input.kind.ty(), reference.curve(&input.name)?))
    });
    let curves = curves.collect_vec();
    let to_diagnostic = |error: UsageError| Diagnostic::error(format!("the bake does not fit the rig: {error}"));

    let mut character = Instance::new(rig);
    let mut controls = options.controls.clone();
    // Each driven channel's worst error, in tolerances.
    let mut relative_errors = vec![0f64; driven.len()];
    for (frame, &time) in reference.times.iter().enumerate() {
        let (expected, weights) = reference.sample(time);
        let mut pose = expected.clone();
        let mut morphs = weights.clone();
        for channel in &reset {
            match channel.joint {
                Some(j) => pose[j].0[channel.floats.clone()]
                    .copy_from_slice(&skeleton.joints()[j].rest.0[channel.floats.clone()]),
                None => morphs[channel.floats.start] = skeleton.morphs()[channel.floats.start].rest,
            }
        }
        for (id, ty, track) in &curves {
            character.set_input(*id, Value::from_floats(*ty, &[track.sample(time).x])).map_err(to_diagnostic)?;
        }
        let frame_time = FrameTime { frame, fps: reference.fps, unit: model.unit };
        controls.iter_mut().try_for_each(|controls| controls.apply(&mut character, frame_time, None))?;
        character.set_morphs(&morphs).map_err(to_diagnostic)?;
        character.evaluate(frame_time.time(frame.min(1)), &pose[..rig.host_joints()]).map_err(to_diagnostic)?;

        let actual = character.local_pose();
        let known = actual.iter().zip(expected).zip(&reference.joints);
        let expected: Vec<Transform> =
            known.map(|((&actual, expected), pair)| pair.map_or(actual, |_| expected)).collect_vec();
        let [ours, theirs] =
            [actual, &expected].map_each(|pose| (matrices(skeleton, pose), skeleton.model_rotations(pose)));
        let unit = f64::from(model.unit);
        for (j, joint) in skeleton.joints().iter().enumerate().filter(|(j, _)| reference.joints[*j].is_some()) {
            report.position.keep_worst(
                &joint.name,
                frame,
                ours.0[j].translation.distance(theirs.0[j].translation) * unit,
            );
            report.rotation.keep_worst(&joint.name, frame, angle_between(ours.1[j], theirs.1[j]));
            report.scale.keep_worst(&joint.name, frame, scale_error(&actual[j], &expected[j]));
        }
        let morph_error = |m: usize| reference.morphs[m].map(|_| f64::from((character.morphs()[m] - weights[m]).abs()));
        for (m, morph) in skeleton.morphs().iter().enumerate() {
            morph_error(m).into_iter().for_each(|error| report.morph.keep_worst(&morph.name, frame, error));
        }
        for (relative_error, channel) in relative_errors.iter_mut().zip(driven) {
            *relative_error = relative_error.max(match (channel.joint, channel.floats.start) {
                (None, morph) => morph_error(morph).unwrap_or(0.0) / options.number,
                (Some(j), 0) => {
                    let gap = (actual[j].translation() - expected[j].translation()).as_dvec3();
                    let gap = skeleton.joints()[j].parent.map_or(gap, |parent| theirs.0[parent].matrix3 * gap);
                    gap.length() * unit / options.distance
                }
                (Some(j), 3) => angle_between(actual[j].rotation(), expected[j].rotation()) / options.angle,
                (Some(j), _) => scale_error(&actual[j], &expected[j]) / options.number,
            });
        }
    }
    report.passed = report.position.error <= options.distance
        && report.rotation.error <= options.angle
        && report.scale.error.max(report.morph.error) <= options.number;
    if !report.passed {
        find_first_difference(rig, &relative_errors, &mut report);
    }
    report.passed &= report.missing.is_empty();
    Ok(report)
}

/// Starts the report with how many of the rig's joints and morphs the bake has.
fn coverage(rig: &Rig, reference: &Reference<'_>) -> Result<VerifyReport> {
    let skeleton = rig.skeleton();
    let mut compared = Vec::new();
    let mut missing = Vec::new();
    for channel in rig.driven() {
        let (name, is_there) = match (channel.joint, channel.floats.start) {
            (Some(joint), _) => (&skeleton.joints()[joint].name, reference.joints[joint].is_some()),
            (None, morph) => (&skeleton.morphs()[morph].name, reference.morphs[morph].is_some()),
        };
        if is_there { &mut compared } else { &mut missing }.push(name.as_str());
    }
    let compared = compared.into_iter().collect_sorted_set();
    let missing_driven = missing.iter().map(|&name| name.to_owned()).collect_sorted_set();
    let read = rig.operators().iter().flat_map(|operator| &operator.reads).map(String::as_str).collect_sorted_set();
    let hosts = skeleton.joints()[..rig.host_joints()].iter().zip(&reference.joints);
    missing.extend(
        hosts
            .filter(|(joint, pair)| pair.is_none() && read.binary_search(&&*joint.name).is_ok())
            .map(|(j, _)| &*j.name),
    );
    let missing = missing.into_iter().collect_sorted_set();
    let listed = format!("`{}`", missing.join("`, `"));
    if compared.is_empty() {
        let error = Diagnostic::error("the bake has none of the joints and morphs that the rig drives");
        let note = if missing.is_empty() { "the rig drives nothing".to_owned() } else { format!("it lacks {listed}") };
        return Err(error.with_note(note).into());
    }
    let warning = Diagnostic::warning(format!("the bake lacks {listed}, which the rig uses"));
    let warnings = Vec::from_iter((!missing.is_empty()).then_some(warning));
    let frames = reference.times.len();
    Ok(VerifyReport { frames, compared: compared.len(), missing: missing_driven, warnings, ..VerifyReport::default() })
}

fn channels_to_reset<'a>(rig: &'a Rig, keep: &[String]) -> Result<Vec<&'a Driven>> {
    let find = |name: &String| {
        let names = rig.skeleton().joints().iter().map(|joint| joint.name.as_str());
        let missing = || Diagnostic::error(format!("no joint named `{name}`")).suggesting(name, "the skeleton", names);
        rig.skeleton().find(name).ok_or_else(missing)
    };
    let kept = keep.iter().map(find).collect::<Result<Vec<usize>, _>>()?;
    let is_reset = |channel: &&Driven| {
        !rig.operators()[channel.operator].kind.contains("-limit") && channel.joint.is_none_or(|j| !kept.contains(&j))
    };
    Ok(rig.driven().iter().filter(is_reset).collect_vec())
}

/// Small errors add up along a chain, so the first channel to differ may itself be within the tolerance.
fn find_first_difference(rig: &Rig, relative_errors: &[f64], report: &mut VerifyReport) {
    let driven = rig.driven();
    let operators = rig.operators();
    let is_same = |a: &Driven, b: &Driven| (a.joint, &a.floats) == (b.joint, &b.floats);
    let bound = (relative_errors.iter().fold(0.0, |a: f64, &b| a.max(b)) / 2.0).min(1.0);
    // A channel is finished at its last writer.
    let is_finished = |index: usize| !driven[index + 1..].iter().any(|later| is_same(later, &driven[index]));
    let Some(first) = (0..driven.len()).find(|&index| relative_errors[index] > bound && is_finished(index)) else {
        return;
    };
    let mut suspects: Vec<usize> =
        driven.iter().filter(|d| is_same(d, &driven[first])).map(|d| d.operator).collect_vec();
    let writers = suspects.len();
    let mut next = 0;
    while let Some(&operator) = suspects.get(next) {
        for wire in &operators[operator].connections {
            let source = operators.iter().position(|other| other.id.as_ref() == Some(&wire.source));
            suspects.extend(source.filter(|source| !suspects.contains(source)));
        }
        next += 1;
    }
    report.first_to_differ = suspects.into_iter().map(|operator| operators[operator].clone()).collect_vec();
    report.fed_by = report.first_to_differ.split_off(writers);
}
