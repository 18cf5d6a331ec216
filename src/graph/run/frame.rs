//! One frame of a group of characters.

use std::ops::{Bound, Range, RangeBounds};

use super::character::check_length;
use super::{Character, Misuse, Part, PlayedCurve, Program, Stage};
use crate::anim::Transform;
use crate::graph::code::{Backend, Ground, Surroundings};
use crate::graph::record::record;
use crate::graph::tree::{Holder, Play, Room, Tree};
use crate::math::{InstructionSet, Q, Real};

/// Each character's time step, in seconds.
#[derive(Clone, Copy)]
pub(crate) enum TimeSteps<'a> {
    Shared(f32),
    Each(&'a [f32]),
}

/// What the host gives for a frame, or for a range of its stages.
#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub stages: Range<usize>,
    pub time_steps: TimeSteps<'a>,
    /// The host's joints of each character in turn, or nothing.
    poses: &'a [Transform],
    pub ground: Option<&'a dyn Ground>,
}

impl TimeSteps<'_> {
    pub fn of(self, character: usize) -> f32 {
        match self {
            Self::Shared(dt) => dt,
            Self::Each(steps) => steps[character],
        }
    }
}

impl<'a> Request<'a> {
    pub fn new(
        program: &Program,
        characters: usize,
        stages: impl RangeBounds<usize>,
        time_steps: TimeSteps<'a>,
        poses: &'a [Transform],
        ground: Option<&'a dyn Ground>,
    ) -> Result<Self, Misuse> {
        let after = |bound: Bound<&usize>, shifted: bool, open: usize| match bound {
            Bound::Unbounded => open,
            Bound::Included(&index) | Bound::Excluded(&index) => index.saturating_add(usize::from(shifted)),
        };
        let (start, end) = (stages.start_bound(), stages.end_bound());
        let count = program.stages.len();
        let stages =
            after(start, matches!(start, Bound::Excluded(_)), 0)..after(end, matches!(end, Bound::Included(_)), count);
        if stages.start > stages.end || stages.end > count {
            return Err(Misuse::Index);
        }
        if !poses.is_empty() {
            check_length(characters * program.host_joints, poses.len())?;
        }
        if let TimeSteps::Each(steps) = time_steps {
            check_length(characters, steps.len())?;
        }
        Ok(Self { stages, time_steps, poses, ground })
    }

    /// This on another ground.
    pub fn on<'b>(&self, ground: Option<&'b dyn Ground>) -> Request<'b>
    where
        'a: 'b,
    {
        Request { stages: self.stages.clone(), time_steps: self.time_steps, poses: self.poses, ground }
    }

    pub fn poses_of(&self, program: &Program, characters: Range<usize>) -> &'a [Transform] {
        self.poses.get(characters.start * program.host_joints..characters.end * program.host_joints).unwrap_or_default()
    }
}

impl Program {
    /// Runs at most `WIDTH` characters, the first of which has index `first` in the request.
    pub(super) fn run<const WIDTH: usize>(
        &self,
        backend: &mut impl Backend,
        room: &mut Room,
        group: &mut [Character],
        first: usize,
        request: &Request<'_>,
    ) {
        // An empty range at the start of a frame does not begin it, or the range that follows would do so again.
        if request.stages.is_empty() && !self.stages.is_empty() && request.stages.start == 0 {
            return;
        }
        let mut run = |group: &mut [Character], request: &Request<'_>| {
            self.run_stages::<WIDTH>(backend, room, group, first, request);
        };
        if group.iter().any(|character| character.recorder.is_on()) {
            record::<WIDTH>(group, first, request, &mut run);
        } else {
            run(group, request);
        }
    }

    fn run_stages<const WIDTH: usize>(
        &self,
        backend: &mut impl Backend,
        room: &mut Room,
        group: &mut [Character],
        first: usize,
        request: &Request<'_>,
    ) {
        for (index, character) in (first..).zip(group.iter_mut()) {
            let pose = request.poses_of(self, index..index + 1);
            match request.stages.start {
                0 => self.begin(backend, character, request.time_steps.of(index), pose),
                _ => take_pose(backend, character, pose, &[]),
            }
            if request.stages.start == 0 && request.stages.end < self.stages.len() {
                self.rest_added_joints(&mut character.data);
            }
        }
        for stage in request.stages.clone() {
            self.run_stage::<WIDTH>(backend, room, (group, first), request.ground, stage);
        }
        if request.stages.end == self.stages.len() {
            for Character { data, .. } in group {
                self.triggers.iter().for_each(|&offset| data[offset as usize] = 0.0);
                for ids in self.asset_inputs.iter().map(|input| input.ids as usize) {
                    data.copy_within(ids..ids + 2, ids + 2);
                }
            }
        }
    }

    fn begin(&self, backend: &impl Backend, character: &mut Character, dt: f32, pose: &[Transform]) {
        character.non_finite += u64::from(!dt.is_finite());
        let dt = if dt.is_finite() && dt > 0.0 { dt } else { 0.0 };
        character.time += f64::from(dt);
        let clock = [dt, (character.time as f32).min(f32::MAX), character.lod as f32];

        let runs = |stage: &Stage| character.lod <= stage.lod && character.data[stage.control as usize] >= 1.0;
        let is_replaced = self.sets_pose && runs(&self.stages[0]) && character.data[self.was_posed as usize] == 0.0;
        if !pose.is_empty() {
            take_pose(backend, character, pose, &self.held);
        } else if !is_replaced {
            self.restart(0..10 * self.host_joints as u32, &mut character.data);
        }
        let data = &mut *character.data;
        if std::mem::replace(&mut data[self.was_posed as usize], f32::from(!pose.is_empty())) != 0.0 || !pose.is_empty()
        {
            for &(joint, offset) in &self.held {
                data.copy_within(10 * joint..10 * joint + 10, offset as usize);
            }
        }
        let (fixed, morphs) = (&self.fixed, self.skeleton.morphs().len());
        // Without a pose, the host's joints are at rest already.
        let is_done = |floats: &Range<u32>| pose.is_empty() && (floats.start as usize) < 10 * self.host_joints;
        self.rest_channels(&self.rested[self.rested.partition_point(is_done)..], data);
        data.copy_within(fixed.host_morphs as usize..fixed.host_morphs as usize + morphs, fixed.morphs as usize);
        for &PlayedCurve { input, offset } in &self.played_curves {
            let values = [data[self.inputs[input].offset as usize], data[offset as usize]];
            data[offset as usize..][..2].copy_from_slice(&values);
        }
        data[fixed.dt as usize..][..3].copy_from_slice(&clock);
        data[fixed.root_motion as usize..][..10].copy_from_slice(&Transform::IDENTITY.0);
    }

    fn restart(&self, floats: Range<u32>, data: &mut [f32]) {
        let floats = floats.start as usize..floats.end as usize;
        data[floats.clone()].copy_from_slice(&self.layout.initial[floats]);
    }

    pub(super) fn rest_added_joints(&self, data: &mut [f32]) {
        self.restart(10 * self.host_joints as u32..self.fixed.morphs, data);
    }

    pub(super) fn rest_channels(&self, channels: &[Range<u32>], data: &mut [f32]) {
        for floats in channels {
            let (start, last) = (floats.start as usize, floats.end as usize - 1);
            // Copies of a fixed size need no call.
            data[start..][..3].copy_from_slice(&self.layout.initial[start..][..3]);
            data[last] = self.layout.initial[last];
        }
    }

    /// Puts a stage's state, wires and outputs back to rest.
    pub(super) fn forget(&self, stage: &Stage, data: &mut [f32]) {
        stage.resets.iter().for_each(|floats| self.restart(floats.clone(), data));
    }

    /// Undoes what a stage left, if it ran in the last frame.
    fn stop(&self, stage: &Stage, data: &mut [f32]) {
        if std::mem::take(&mut data[stage.control as usize + 1]) != 0.0 {
            self.forget(stage, data);
            self.rest_channels(&stage.owned, data);
        }
    }

    fn run_stage<const WIDTH: usize>(
        &self,
        backend: &mut impl Backend,
        room: &mut Room,
        (group, first): (&mut [Character], usize),
        ground: Option<&dyn Ground>,
        index: usize,
    ) {
        let (stage, code) = (&self.stages[index], &self.code);
        let mut lanes: [&mut [f32]; WIDTH] = std::array::from_fn(|_| Default::default());
        let (mut assets, mut places, mut count) = ([(&[] as &[Holder], 0); WIDTH], [0; WIDTH], 0);
        for (place, character) in (first..).zip(group.iter_mut()) {
            for &(joint, offset) in stage.kept.iter().take_while(|_| character.lod <= stage.last_lod) {
                character.data.copy_within(10 * joint..10 * joint + 10, offset as usize);
            }
            if character.lod <= stage.lod && character.data[stage.control as usize] > 0.0 {
                (lanes[count], assets[count]) = (&mut character.data, (&*character.assets, character.lod));
                places[count] = place;
                count += 1;
            } else {
                self.stop(stage, &mut character.data);
            }
        }
        let mut weights = [1.0; WIDTH];
        if count > 0 && stage.gate.is_some() {
            backend.run(code, Part::Gate.pass(index), &mut lanes[..count], &weights[..count], &Surroundings::default());
        }
        // Characters that are off leave their lanes, so that nothing of theirs is touched.
        let (mut is_fresh, mut active) = ([false; WIDTH], 0);
        for lane in 0..count {
            let data = std::mem::take(&mut lanes[lane]);
            let factor = |offset: u32| data[offset as usize].between(0.0, 1.0);
            weights[active] = factor(stage.control) * stage.gate.map_or(1.0, factor);
            if weights[active] > 0.0 {
                if weights[active] < 1.0 {
                    self.rest_channels(&stage.owned, data);
                }
                is_fresh[active] = std::mem::replace(&mut data[stage.control as usize + 1], 1.0) == 0.0;
                (lanes[active], assets[active], places[active]) = (data, assets[lane], places[lane]);
                active += 1;
            } else {
                self.stop(stage, data);
            }
        }
        let surroundings =
            &Surroundings { ground: ground.map(|ground| (ground, &places[..active])), takes: Some(&assets) };
        let runs = |part: Part| active > 0 && !code.is_idle(part.pass(index));
        if runs(Part::Feed) {
            backend.run(code, Part::Feed.pass(index), &mut lanes[..active], &weights[..active], surroundings);
        }
        if let Some(tree) = &stage.tree {
            for lane in 0..active {
                self.play(tree, (backend.set(), room), (lanes[lane], assets[lane]), weights[lane], is_fresh[lane]);
            }
        }
        if runs(Part::Main) {
            backend.run(code, Part::Main.pass(index), &mut lanes[..active], &weights[..active], surroundings);
        }
        if let Some(offset) = stage.root_step {
            for data in &mut lanes[..active] {
                let floats = &mut data[offset as usize..][..10];
                let step =
                    Transform(std::array::from_fn(|i| std::mem::replace(&mut floats[i], Transform::IDENTITY.0[i])));
                self.fixed.move_root(step.translation().into(), step.rotation().into(), data);
            }
        }
    }

    fn play(
        &self,
        tree: &Tree,
        (set, room): (InstructionSet, &mut Room),
        (data, (assets, lod)): (&mut [f32], (&[Holder], u32)),
        weight: f32,
        is_fresh: bool,
    ) {
        let Some(stock) = &self.stock else { return };
        let compass = &stock.anatomy.compass;
        let ((slip, scale), dt) = (self.fixed.slip(data, compass), data[self.fixed.dt as usize]);
        let mut play = Play::new(set, &self.room, room, data, assets);
        (play.dt, play.slip, play.scale) = (dt, slip * f32::from(!is_fresh), scale);
        play.lod = lod;
        let step = tree.run(&mut play, weight, is_fresh);
        self.rest_channels(&tree.rested, data);
        let turn = if step.yaw == 0.0 { Q::IDENTITY } else { compass.turn(step.yaw) };
        self.fixed.move_root(compass.vector(step.chord()), turn, data);
    }
}

/// Copies the host's joints into the working pose, but for channels that are not finite.
fn take_pose(backend: &impl Backend, character: &mut Character, pose: &[Transform], held: &[(usize, u32)]) {
    let copied = backend.copy_finite(pose, &mut character.data);
    if copied == pose.len() {
        return;
    }
    // The working pose still holds the last finite input, but for the joints that the rig drove.
    for &(joint, offset) in held.iter().filter(|(joint, _)| *joint >= copied) {
        character.data.copy_within(offset as usize..offset as usize + 10, 10 * joint);
    }
    for (local, data) in pose.iter().zip(character.data.chunks_exact_mut(10)).skip(copied) {
        for channel in [0..3, 3..7, 7..10] {
            if local.0[channel.clone()].iter().all(|x| x.is_finite()) {
                data[channel.clone()].copy_from_slice(&local.0[channel]);
            } else {
                character.non_finite += 1;
            }
        }
    }
}

/// The time steps that cover `seconds`, up to a minute, at 60 Hz.
pub(super) fn warm_up_steps(seconds: f32) -> impl Iterator<Item = f32> {
    std::iter::once(0.0).chain(std::iter::repeat_n(1.0 / 60.0, (seconds.clamp(0.0, 60.0) * 60.0).round() as usize))
}
