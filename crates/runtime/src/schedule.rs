//! Characters that sleep, or are updated only every few frames.
//!
//! An *update* runs the rig ahead of the host's clock, to the end of the frames that it covers. Each of those frames then
//! shows its share: the pose moves towards the update's, and its root motion and events are handed out. So the character
//! does not lag, and its interval can change without a hitch.

use bytemuck::{Pod, Zeroable};
use kinerig_anim::Transform;
use kinerig_math::{InstructionSet, Q, V3};

use crate::event_list::{ListedEvent, event_id};
use crate::interpolate::interpolate;
use crate::layout::Layout;
use crate::program::Program;

/// The most frames that one update covers.
pub const MAX_INTERVAL: u32 = 255;
/// Frames to come are expected to last no longer than this many seconds.
const MAX_EXPECTED_DT: f32 = 0.25;
/// Times this close to each other count as one, since time steps are rounded.
const TIME_EPSILON: f32 = 2e-6;

/// All zeros are a character that is updated in each frame. Flags are 0 or 1.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Schedule {
    /// The frames from one update to the next, and the phase that the host gave with that.
    pub interval: f32,
    pub phase: f32,
    /// The frames since an update last fell due, below `interval`.
    pub tick: f32,
    pub is_asleep: f32,
    /// Whether the host has moved the root during the sleep.
    pub has_moved: f32,
    /// Whether the last frame was one of sleep.
    pub has_slept: f32,
    /// Whether the rig has been reloaded, so that its added joints are to start from rest.
    pub is_reloaded: f32,
    /// Whether the last frame went by this schedule, and so has its events in `window`.
    pub is_active: f32,
    /// Whether the present frame runs no stage, and whether it is an update whose last stage is still to run.
    pub is_skipped: f32,
    pub is_updating: f32,
    /// The frames of the last update that are still to be shown.
    pub frames_left: f32,
    /// The seconds that the last update covered, and by which the rig's clock leads the host's.
    pub step: f32,
    pub lead: f32,
    /// The time step of the last frame that had one; 0 before the first.
    last_dt: f32,
    /// The times within the update that the last frame showed: after the first, up to the second.
    window: [f32; 2],
    /// The root motion that is still to be handed out.
    translation: [f32; 3],
    rotation: [f32; 4],
}

impl Schedule {
    /// Whether the character needs no schedule, and simply runs each frame.
    pub fn is_plain(&self) -> bool {
        self.interval <= 1.0 && self.is_asleep == 0.0 && self.is_active == 0.0
    }

    /// The seconds into the last frame at which it showed this time of the update, if it did.
    pub fn time_in_frame(&self, time: f32) -> Option<f32> {
        let [after, upto] = self.window;
        let is_shown = time > after + TIME_EPSILON && time <= upto + TIME_EPSILON;
        is_shown.then(|| (time - after.max(0.0)).min(self.last_dt).max(0.0))
    }

    fn count_frame(&mut self, dt: f32) {
        if dt > 0.0 {
            self.tick = if self.tick + 1.0 < self.interval { self.tick + 1.0 } else { 0.0 };
            self.last_dt = dt;
        }
    }
}

/// Where a character's data has its [`Schedule`], and the pose and morph weights that it is moving towards.
pub struct ScheduleOffsets {
    state: usize,
    /// The last field of the data. A plain frame touches nothing from `state` on.
    target: usize,
}

impl ScheduleOffsets {
    pub fn new(pose_floats: usize, layout: &mut Layout) -> Self {
        let state = layout.add("schedule", bytemuck::cast_slice(&[Schedule::zeroed()])) as usize;
        Self { state, target: layout.add("interpolation target", &vec![0.0; pose_floats]) as usize }
    }

    /// The data that a plain frame works on.
    pub fn plain_data<'a>(&self, data: &'a [f32]) -> &'a [f32] {
        &data[..self.state.min(data.len())]
    }

    pub fn get<'a>(&self, data: &'a [f32]) -> &'a Schedule {
        bytemuck::from_bytes(bytemuck::cast_slice(&data[self.state..self.target]))
    }

    pub fn edit<'a>(&self, data: &'a mut [f32]) -> &'a mut Schedule {
        bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(&mut data[self.state..self.target]))
    }
}

impl Program {
    /// The pose and the morph weights that are shown, and those that they are moving towards.
    fn shown_and_target<'a>(&self, data: &'a mut [f32]) -> (&'a mut [f32], &'a mut [f32]) {
        let count = self.offsets.host_morphs as usize;
        let (shown, target) = data.split_at_mut(self.schedule.target);
        (&mut shown[..count], &mut target[..count])
    }

    /// Has the pose stay as it is shown until the next update.
    pub fn hold_pose(&self, data: &mut [f32]) {
        let (shown, target) = self.shown_and_target(data);
        target.copy_from_slice(shown);
    }

    /// Begins a frame of `dt` seconds by the schedule. Unless it is skipped, its stages must then run for the schedule's
    /// `step`, and [`Program::finish_update`] after them.
    pub fn begin_scheduled_frame(&self, set: InstructionSet, dt: f32, data: &mut [f32]) {
        self.finish_update(set, data);
        data[self.offsets.root_motion as usize..][..10].copy_from_slice(&Transform::IDENTITY.0);
        let schedule = self.schedule.edit(data);
        schedule.is_active = 1.0;
        schedule.is_skipped = 1.0;
        schedule.has_slept = schedule.is_asleep;
        schedule.window[0] = schedule.window[1];
        if schedule.is_asleep != 0.0 {
            return;
        }
        if schedule.frames_left >= 1.0 {
            if dt > 0.0 {
                schedule.count_frame(dt);
                schedule.lead = (schedule.lead - dt).max(-f32::MAX);
                self.show_share(set, data);
            }
            return;
        }
        // The first frame has no pose to start from, so it covers only itself.
        let has_history = dt > 0.0 && schedule.last_dt > 0.0;
        let frames =
            if has_history { (schedule.interval - schedule.tick).clamp(1.0, MAX_INTERVAL as f32) } else { 1.0 };
        let lead = (frames - 1.0) * dt.min(schedule.last_dt).clamp(0.0, MAX_EXPECTED_DT);
        schedule.step = (dt - schedule.lead + lead).clamp(0.0, f32::MAX);
        schedule.lead = if schedule.step > 0.0 { lead } else { schedule.lead - dt };
        schedule.frames_left = frames;
        schedule.count_frame(dt);
        schedule.is_skipped = 0.0;
        schedule.is_updating = 1.0;
        let is_reloaded = std::mem::take(&mut schedule.is_reloaded) != 0.0;
        if schedule.interval <= 1.0 && schedule.lead == 0.0 {
            *schedule = Schedule { step: schedule.step, ..Schedule::zeroed() };
        } else {
            self.hold_pose(data);
        }
        if is_reloaded {
            self.reset_added_joints(data);
        }
    }

    /// If an update is under way, sets its results aside and shows the first frame's share of them.
    pub fn finish_update(&self, set: InstructionSet, data: &mut [f32]) {
        let schedule = self.schedule.edit(data);
        if std::mem::take(&mut schedule.is_updating) == 0.0 {
            return;
        }
        schedule.window = [-1.0; 2];
        let Schedule { step, frames_left, .. } = *schedule;
        for event in &self.events {
            let id = event_id(event.key);
            if event.has_fired(data) && !self.event_list.entries(data).iter().any(|listed| listed.id == id) {
                self.event_list.insert(ListedEvent { id, time: step }, usize::MAX, data);
            }
        }
        if frames_left < 2.0 {
            let schedule = self.schedule.edit(data);
            schedule.window[1] = f32::MAX;
            schedule.frames_left = 0.0;
            return;
        }
        let motion = Transform(std::array::from_fn(|i| data[self.offsets.root_motion as usize + i]));
        let translation = V3::from(motion.translation());
        let rotation = Q::from(motion.rotation()).normalized();
        self.offsets.carry_root(V3::ZERO, rotation.conjugate(), data);
        self.offsets.carry_root(-translation, Q::IDENTITY, data);
        data[self.offsets.root_motion as usize..][..10].copy_from_slice(&Transform::IDENTITY.0);
        let schedule = self.schedule.edit(data);
        schedule.translation = translation.to_array();
        schedule.rotation = rotation.to_array();
        let (shown, target) = self.shown_and_target(data);
        shown.swap_with_slice(target);
        self.show_share(set, data);
    }

    /// Moves the pose and the root on to the host's time.
    fn show_share(&self, set: InstructionSet, data: &mut [f32]) {
        let schedule = self.schedule.edit(data);
        let before = schedule.window[1].max(0.0);
        let now = (schedule.step - schedule.lead).max(before);
        let is_last = schedule.frames_left < 2.0 || now >= schedule.step;
        let share = if is_last { 1.0 } else { (now - before) / (schedule.step - before) };
        schedule.window[1] = if is_last { f32::MAX } else { now };
        schedule.frames_left = if is_last { 0.0 } else { schedule.frames_left - 1.0 };

        let translation = V3::from_array(schedule.translation);
        let rotation = Q::from_array(schedule.rotation).normalized();
        let turn = if is_last || rotation == Q::IDENTITY { rotation } else { rotation.power(share) };
        let left = turn.conjugate().rotate(translation * (1.0 - share));
        schedule.translation = if left.dot(left).is_finite() { left.to_array() } else { [0.0; 3] };
        schedule.rotation = (turn.conjugate() * rotation).to_array();
        self.offsets.carry_root(translation * share, turn, data);

        let joint_floats = self.offsets.morphs as usize;
        let (shown, target) = self.shown_and_target(data);
        if is_last {
            return shown.copy_from_slice(target);
        }
        let (joints, morphs) = shown.split_at_mut(joint_floats);
        interpolate(set, joints, &target[..joint_floats], share);
        for (weight, target) in morphs.iter_mut().zip(&target[joint_floats..]) {
            let mixed = *weight + (target - *weight) * share;
            *weight = if mixed.is_finite() { mixed } else { *target };
        }
    }
}
