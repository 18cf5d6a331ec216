//! A clip split into its root's track and poses relative to that root.

use kinerig_anim::{CollectVec, MapEach, Transform, median};
use kinerig_compiler::operators::matching::travel::MAX_CYCLE;
use kinerig_math::V3;
use kinerig_playback::{
    LoopCorrection, Mirror, ModelTransform, RootMotionDelta, RootPlacement, shows_facing, unwrap_yaw,
};

use super::body::BodyInfo;
use super::plan::{ClipOptions, Plan};
use super::sources::SampledClip;
use super::track;
use crate::signal::local_linear_fit;

#[derive(Clone)]
pub(super) struct RootSplitClip {
    pub name: String,
    pub options: ClipOptions,
    pub from: f32,
    pub interval: f32,
    pub is_loop: bool,
    pub mirror_of: Option<usize>,
    /// These have one entry for each pose, of which there are at least two.
    pub poses: Vec<Vec<Transform>>,
    pub placements: Vec<RootPlacement>,
    pub contacts: Vec<u8>,
    pub glitches: Vec<bool>,
}

/// What was assumed of single clips: a sentence, and the clips that it holds for.
#[derive(Default)]
pub(super) struct ClipNotes(pub Vec<(&'static str, Vec<String>)>);

impl ClipNotes {
    pub fn add(&mut self, sentence: &'static str, clip: String) {
        match self.0.iter_mut().find(|(known, _)| *known == sentence) {
            Some((_, clips)) => clips.push(clip),
            None => self.0.push((sentence, vec![clip])),
        }
    }
}

/// The poses at and beside which a joint's acceleration, taken over thirtieths of a second, passes `most`.
fn glitches(frames: &[Vec<ModelTransform>], interval: f32, most: f32) -> Vec<bool> {
    let mut found = vec![false; frames.len()];
    let stride = ((1.0 / 30.0 / interval).round() as usize).max(1);
    let most = most * (stride as f32 * interval) * (stride as f32 * interval);
    for middle in (stride..frames.len().saturating_sub(stride)).filter(|_| most > 0.0) {
        let at = |frame: usize, joint: usize| frames[frame][joint].matrix.origin;
        let bend = |joint| (at(middle - stride, joint) + at(middle + stride, joint) - at(middle, joint) * 2.0).length();
        if (0..frames[middle].len()).any(|joint| bend(joint) > most) {
            found[middle - stride..=middle + stride].fill(true);
        }
    }
    // A clip that is mostly so sharp is meant to be.
    if 4 * found.iter().filter(|&&found| found).count() > found.len() { vec![false; found.len()] } else { found }
}

/// Marks a first or last pose that has nothing to do with the one beside it, as a T-pose before a capture.
fn mark_calibration_poses(glitches: &mut [bool], frames: &[Vec<ModelTransform>], size: f32) {
    let Some(last) = frames.len().checked_sub(1).filter(|&last| last >= 8) else { return };
    let change = |from: usize, to: usize| {
        frames[from]
            .iter()
            .zip(&frames[to])
            .map(|(a, b)| (a.matrix.origin - b.matrix.origin).length())
            .fold(0.0, f32::max)
    };
    for [end, beside, next] in [[0, 1, 2], [last, last - 1, last - 2]] {
        glitches[end] |= change(end, beside) > 0.15 * size + 3.0 * change(beside, next);
    }
}

/// The velocity that stops the low feet of a clip whose hips stay where they are.
fn travel_in_place(body: &BodyInfo, frames: &[Vec<ModelTransform>], interval: f32) -> Option<V3<f32>> {
    let at = |frame: usize, joint: usize| frames[frame][joint].matrix.origin;
    let strayed = |frame: usize| V3 { y: 0.0, ..at(frame, body.hips) - at(0, body.hips) }.length();
    if (0..frames.len()).any(|frame| strayed(frame) > 0.3 * body.size) {
        return None;
    }
    let step_of = |&foot: &usize| {
        let floor = (0..frames.len()).map(|frame| at(frame, foot).y).fold(f32::MAX, f32::min) + 0.025 * body.size;
        let top = |frame: usize| at(frame - 1, foot).y.max(at(frame, foot).y);
        // A stylised run may touch the floor in a single frame, so the lowest step always counts.
        let floor = floor.max((1..frames.len()).map(top).fold(f32::MAX, f32::min));
        let low = (1..frames.len()).filter(|&frame| top(frame) <= floor);
        let steps = low.map(|frame| at(frame - 1, foot) - at(frame, foot)).collect_vec();
        Some([median(steps.iter().map(|step| step.x))?, median(steps.iter().map(|step| step.z))?])
    };
    // Each foot has one vote, or one that lingers near the floor would outvote those that push off.
    let steps = body.feet.iter().filter_map(step_of).collect_vec();
    let middle = |axis: usize| {
        let along = || steps.iter().map(|step| step[axis]);
        Some(0.5 * (median(along())? - median(along().map(|part| -part))?))
    };
    let step = V3::new(middle(0)?, 0.0, middle(1)?);
    Some(step * (1.0 / interval)).filter(|velocity| velocity.length() > 0.3 * body.size)
}

fn smooth_root(placements: &[RootPlacement], spread: f32, is_loop: bool) -> Vec<RootPlacement> {
    let period = placements.len() as isize - 1;
    let at = |index: isize| match is_loop {
        true => Some(track::offset_by_cycles(
            placements,
            placements[index.rem_euclid(period) as usize],
            index.div_euclid(period),
        )),
        false => placements.get(usize::try_from(index).ok()?).copied(),
    };
    // Facing swings with each stride, and so takes a wider window.
    let spreads = [1.0, 0.0, 1.0, 1.25].map_each(|factor| (factor * spread).min(4.0 * period as f32));
    (0..=period)
        .map(|index| std::array::from_fn(|i| local_linear_fit(spreads[i], |step| Some(at(index + step)?[i]))))
        .collect_vec()
}

impl RootSplitClip {
    pub fn new(
        clip: &SampledClip,
        options: &ClipOptions,
        body: &BodyInfo,
        plan: &Plan,
        clip_notes: &mut ClipNotes,
    ) -> Self {
        let skeleton_info = &body.skeleton_info;
        let interval = clip.interval;
        let name = options.name.clone().unwrap_or_else(|| clip.name.clone());
        let poses: Vec<Vec<Transform>> = clip.poses.iter().map(|pose| body.bake_into_hips(pose)).collect_vec();
        let frames: Vec<Vec<ModelTransform>> = poses.iter().map(|pose| skeleton_info.model_pose(pose)).collect_vec();
        let most = if options.is_loop == Some(true) { 0.0 } else { plan.glitch.unwrap_or(300.0 * body.size.max(1.0)) };
        let mut glitches = glitches(&frames, interval, most);
        if most > 0.0 {
            mark_calibration_poses(&mut glitches, &frames, body.size);
        }
        if let Some(first) = glitches.iter().position(|&found| found) {
            clip_notes
                .add("glitches are excluded from", format!("`{name}` at {:.2} s", clip.from + first as f32 * interval));
        }
        // A glitch at an end is often a calibration pose somewhere else, which would drag the smoothed root.
        let lead = |flags: &mut dyn Iterator<Item = &bool>| {
            let flags: Vec<bool> = flags.copied().collect_vec();
            let first = flags.iter().position(|&found| found).filter(|&first| (first as f32 * interval) < 0.2);
            first.map_or(0, |first| first + flags[first..].iter().take_while(|&&found| found).count())
        };
        let kept = lead(&mut glitches.iter())..poses.len() - lead(&mut glitches.iter().rev());
        let kept = if kept.len() >= 2 { kept } else { 0..poses.len() };
        let poses = &poses[kept.clone()];
        let frames = &frames[kept.clone()];

        let velocity = clip.source.velocity.or_else(|| {
            let found = travel_in_place(body, frames, interval)?;
            clip_notes.add(
                "these play in place, and travel as their feet say:",
                format!("`{name}` at {:.2} m/s", found.length()),
            );
            Some(found)
        });
        let own = body.authored_root(&clip.poses[kept.clone()]);
        let below = |placed: &Vec<ModelTransform>| {
            let hips = placed[body.hips].matrix.origin;
            ([hips.x, 0.0, hips.z, body.yaw(placed)], shows_facing(skeleton_info, placed, body.hips))
        };
        let split = |is_loop: bool, smoothing: f32| {
            let mut placements = own
                .clone()
                .unwrap_or_else(|| smooth_root(&unwrap_yaw(frames.iter().map(below)), smoothing / interval, is_loop));
            let mut poses = poses.to_vec();
            for (index, (pose, place)) in poses.iter_mut().zip(&mut placements).enumerate() {
                skeleton_info.remove_root_motion(pose, body.hips, *place);
                let displacement = velocity.unwrap_or(V3::ZERO) * (index as f32 * interval);
                place[0] += displacement.x;
                place[2] += displacement.z;
            }
            let from = clip.from + kept.start as f32 * interval;
            let glitches = glitches[kept.clone()].to_vec();
            let contacts = vec![0; poses.len()];
            Self {
                name: name.clone(),
                options: options.clone(),
                from,
                interval,
                is_loop,
                mirror_of: None,
                poses,
                placements,
                contacts,
                glitches,
            }
        };
        let mut looped = (options.is_loop != Some(false)).then(|| split(true, plan.smoothing));
        if options.is_loop.is_none() {
            looped = looped
                .filter(|split| split.is_loopable(body, velocity.is_some()))
                .inspect(|_| clip_notes.add("these loop:", format!("`{name}`")));
        }
        match looped {
            // Whatever repeats with each cycle of a gait is the body's sway, and no motion of the root.
            Some(cycle) if own.is_none() && plan.smoothing > 0.0 && cycle.length() <= MAX_CYCLE => {
                split(true, plan.smoothing.max(0.5 * cycle.length()))
            }
            Some(looped) => looped,
            None => split(false, plan.smoothing),
        }
    }

    pub fn length(&self) -> f32 {
        (self.poses.len() - 1) as f32 * self.interval
    }

    /// The root's move from a pose to the next. The last pose has that of the one before, or in a loop the first's.
    pub fn step(&self, pose: usize) -> RootMotionDelta {
        let last = self.poses.len() - 1;
        let pose = if self.is_loop { pose % last } else { pose.min(last - 1) };
        track::delta_between(self.placements[pose], self.placements[pose + 1])
    }

    /// Whether it ends as it starts, and keeps its pace: a turn from standing to standing is no loop.
    fn is_loopable(&self, body: &BodyInfo, is_in_place: bool) -> bool {
        let steps = self.poses.len() - 1;
        let [first, second, before, last] =
            [0, 1, steps - 1, steps].map_each(|pose| body.skeleton_info.model_pose(&self.poses[pose]));
        // A cycle may have been cut a little beside its seam. One that travels in place may lack a whole frame.
        let frames = if is_in_place { 1.2 } else { 0.5 * f32::from(self.length() <= MAX_CYCLE) };
        let is_closed = (0..first.len()).all(|joint| {
            let gap =
                |a: &[ModelTransform], b: &[ModelTransform]| (a[joint].matrix.origin - b[joint].matrix.origin).length();
            gap(&first, &last) < 0.02 * body.size + frames * gap(&first, &second).max(gap(&before, &last))
        });
        let mean = (0..steps).fold(RootMotionDelta::ZERO, |sum, pose| sum + self.step(pose)) * (1.0 / steps as f32);
        // A stride that goes straight may swing the body any amount.
        let may_swing = mean.distance() > 0.3 * body.size * self.interval && (mean.yaw * steps as f32).abs() < 0.2;
        let is_steady = |off: RootMotionDelta| {
            off.distance() < 0.25 * (body.size * self.interval + mean.distance())
                && (may_swing || off.yaw.abs() < 0.5 * self.interval)
        };
        is_closed && (0..steps).all(|pose| is_steady(self.step(pose) - mean))
    }

    /// Spreads the difference between a loop's last pose and its first over the whole loop.
    pub fn close_loop(&mut self) {
        let last = self.poses.len() - 1;
        let correction = if self.is_loop {
            LoopCorrection::between(&self.poses[0], &self.poses[last])
        } else {
            LoopCorrection::default()
        };
        self.poses = std::mem::take(&mut self.poses)
            .into_iter()
            .enumerate()
            .map(|(index, pose)| correction.apply(pose, index as f32 / last as f32))
            .collect_vec();
    }

    /// `index` is its own among the clips.
    pub fn mirrored_copy(&self, index: usize, mirror: &Mirror<'_>, body: &BodyInfo) -> Self {
        let across =
            |foot: usize| body.feet.iter().position(|&other| other == body.skeleton_info.twins[body.feet[foot]]);
        let swapped = |bits: &u8| {
            (0..body.feet.len()).map(|foot| across(foot).map_or(0, |other| bits >> other & 1) << foot).sum()
        };
        Self {
            mirror_of: Some(index),
            poses: self.poses.iter().map(|pose| mirror.reflect(pose)).collect_vec(),
            placements: self.placements.iter().map(|&[x, y, z, yaw]| [-x, y, z, -yaw]).collect_vec(),
            contacts: self.contacts.iter().map(swapped).collect_vec(),
            ..self.clone()
        }
    }
}
