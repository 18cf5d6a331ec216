//! One character's mutable data: its pose, inputs, state and outputs.

use std::fmt;
use std::sync::Arc;

use glam::Vec3;
use kinerig_anim::{Transform, Value};
use kinerig_math::{Real, mix64, with_standard_floats};
use kinerig_runtime::interface::by_handle;
use kinerig_runtime::pose_tree::AssetSlot;
use kinerig_runtime::{InputId, InputKind, OutputId};

use crate::recorder::RecorderSlot;
use crate::rig::Rig;
use crate::usage_error::{UsageError, check_length};

/// One character's inputs, state and results, in an [`Instance`](super::Instance) or a [`Crowd`](super::Crowd).
///
/// Transforms are in the host's conventions, and plain values in metres, radians and seconds. A value that is not
/// finite is counted and otherwise ignored, so the last finite one stays. Only methods that return an owned
/// result, and [`Character::record`], allocate.
#[derive(Clone)]
pub struct Character {
    pub(crate) rig: Rig,
    pub(crate) data: Box<[f32]>,
    /// One slot for each asset input. `data` holds only the ids of assets, so these keep them alive.
    pub(crate) assets: Box<[AssetSlot]>,
    pub(crate) time: f64,
    pub(crate) seed: u64,
    pub(crate) lod: u32,
    pub(crate) non_finite: u64,
    pub(crate) recorder: RecorderSlot,
    /// This and `running_lod` follow from `data`. They are here so that a crowd can sort characters without reading that.
    pub(crate) activity: Activity,
    /// The lowest level of detail whose stages may still be fading.
    pub(crate) running_lod: u32,
}

/// What a character's next frame has to do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Activity {
    /// Run its stages, as every frame does.
    Plain,
    /// Run them by its schedule.
    Update,
    /// Show more of the last update, or fall asleep.
    Interpolate,
    /// Nothing.
    Sleep,
}

impl Character {
    pub(crate) fn new(rig: &Rig) -> Self {
        let data = rig.program.layout.initial.as_slice().into();
        let assets = vec![AssetSlot::default(); rig.program.asset_inputs.len()].into();
        let mut character = Self {
            rig: rig.clone(),
            data,
            assets,
            time: 0.0,
            seed: 0,
            lod: 0,
            non_finite: 0,
            recorder: RecorderSlot::default(),
            activity: Activity::Plain,
            running_lod: 0,
        };
        character.set_seed(0);
        character
    }

    /// Moves a character of another rig over to `rig`, as a reload does. A host can assign or swap such a character in.
    pub(crate) fn rebind_if_foreign(&mut self, rig: &Rig) {
        if !Arc::ptr_eq(&self.rig.program, &rig.program) {
            *self = self.moved_to(rig);
        }
    }

    /// Brings `activity` up to date with the schedule.
    pub(crate) fn update_activity(&mut self) {
        let schedule = self.rig.program.schedule.get(&self.data);
        self.activity = match schedule.is_asleep != 0.0 {
            _ if schedule.is_plain() => Activity::Plain,
            true if schedule.has_slept != 0.0 => Activity::Sleep,
            false if schedule.frames_left < 1.0 || schedule.is_updating != 0.0 => Activity::Update,
            _ => Activity::Interpolate,
        };
    }

    /// Must follow any replacement of `data`.
    pub(crate) fn note_new_data(&mut self) {
        self.running_lod = 0;
        self.update_activity();
    }

    /// Its rig.
    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// The character's data, and the rig's probes of type `P`, which tell tools how to read it.
    pub(crate) fn probes<P: 'static>(&self) -> (&[f32], impl Iterator<Item = &P>) {
        (&self.data, self.rig.program.probes.iter().filter_map(|probe| probe.downcast_ref()))
    }

    /// Writes floats at an offset, unless one is not finite.
    #[inline]
    fn write_if_finite(&mut self, offset: u32, floats: &[f32]) {
        if floats.iter().all(|x| x.is_finite()) {
            for (to, x) in self.data[offset as usize..][..floats.len()].iter_mut().zip(floats) {
                *to = x.flushed();
            }
        } else {
            self.non_finite += 1;
        }
    }

    pub(crate) fn transform_at(&self, offset: u32) -> Transform {
        *bytemuck::from_bytes(bytemuck::cast_slice(&self.data[offset as usize..][..10]))
    }

    /// Sets an input or a clip curve until it is set again. `true` fires a trigger, and a choice takes its option's
    /// number.
    #[inline]
    pub fn set_input(&mut self, input: InputId, value: impl Into<Value>) -> Result<(), UsageError> {
        let input = by_handle(&self.rig.program.inputs, input.0, |input| input.key).ok_or(UsageError::Handle)?;
        let value = value.into();
        if input.kind == InputKind::Asset {
            return Err(UsageError::Handle);
        }
        if value.ty() != input.kind.ty() {
            return Err(UsageError::Type { expected: input.kind.ty(), found: value.ty() });
        }
        let number = value.floats()[0];
        let is_option = number >= 0.0 && number < input.options.len() as f32 && number.fract() == 0.0;
        if input.kind == InputKind::Choice && number.is_finite() && !is_option {
            return Err(UsageError::Index);
        }
        self.write_if_finite(input.offset, value.floats());
        Ok(())
    }

    /// What an input or a clip curve is set to. An asset input reads as whether it has an asset.
    pub fn input(&self, input: InputId) -> Result<Value, UsageError> {
        let input = by_handle(&self.rig.program.inputs, input.0, |input| input.key).ok_or(UsageError::Handle)?;
        Ok(Value::from_floats(input.kind.ty(), &self.data[input.offset as usize..]))
    }

    /// Sets the morph weights that each frame starts from, one for each of the skeleton's.
    pub fn set_morphs(&mut self, weights: &[f32]) -> Result<(), UsageError> {
        check_length(self.rig.skeleton().morphs().len(), weights.len())?;
        let offsets = self.rig.program.offsets.host_morphs..;
        offsets.zip(weights).for_each(|(offset, weight)| self.write_if_finite(offset, &[*weight]));
        Ok(())
    }

    /// Places model space in the world. After root motion, this is how a host says where the character really went.
    pub fn set_root(&mut self, root: Transform) {
        if self.activity != Activity::Plain
            && root.is_finite()
            && root.0.map(Real::flushed) != self.root().0.map(Real::flushed)
        {
            let schedule = self.rig.program.schedule.edit(&mut self.data);
            schedule.has_moved = schedule.is_asleep;
        }
        self.write_if_finite(self.rig.program.offsets.root, &root.0);
    }

    /// Where model space is in the world, after any root motion.
    pub fn root(&self) -> Transform {
        self.transform_at(self.rig.program.offsets.root)
    }

    /// How the last frame moved the root, in the space that the root had before.
    pub fn root_motion(&self) -> Transform {
        self.transform_at(self.rig.program.offsets.root_motion)
    }

    /// Sets the root after a jump. Filters and simulations start afresh, so the jump gives them no velocity. Clips and
    /// states play on, and the level of detail takes effect with no fade.
    pub fn teleport(&mut self, root: Transform) {
        self.set_root(root);
        let program = &self.rig.program;
        program.offsets.accept_root(&mut self.data);
        program.stages.iter().for_each(|stage| program.reset_stage(stage, &mut self.data));
        program.skip_lod_fades(&mut self.data);
        program.reset_upright_space(&mut self.data);
        if self.activity == Activity::Plain {
            program.event_list.clear(&mut self.data);
        }
    }

    /// Makes a point of the world its new origin. Call it between frames, as the host moves all else by `-origin`.
    ///
    /// The root, the `position` inputs and all that operators remember of the world move along, so nothing shows.
    pub fn shift_origin(&mut self, origin: Vec3) {
        if origin.is_finite() {
            with_standard_floats(|| self.rig.program.shift_origin(origin.into(), &mut self.data));
        } else {
            self.non_finite += 1;
        }
    }

    /// Puts the clock and the root back after a frame of warm-up, so that the character settles in place.
    pub(crate) fn restore_clock_and_root(&mut self, time: f64, root: Transform) {
        self.time = time;
        self.set_root(root);
        self.rig.program.offsets.accept_root(&mut self.data);
        self.write_if_finite(self.rig.program.offsets.root_motion, &Transform::IDENTITY.0);
    }

    /// Sets its clock, in seconds.
    #[doc(hidden)]
    pub fn set_time(&mut self, time: f64) {
        self.time = time;
    }

    /// Resets the character to its initial state, but keeps its seed.
    pub fn reset(&mut self) {
        self.data.copy_from_slice(&self.rig.program.layout.initial);
        self.assets.fill(AssetSlot::default());
        self.time = 0.0;
        self.lod = 0;
        self.non_finite = 0;
        self.set_seed(self.seed);
        self.note_new_data();
    }

    /// Sets the seed of the character's randomness. Default 0.
    pub fn set_seed(&mut self, seed: u64) {
        self.seed = seed;
        for &(salt, offset) in &self.rig.program.seeded {
            let bits = mix64(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ salt);
            self.data[offset as usize] = (bits >> 40) as f32 / 16_777_216.0;
        }
    }

    /// Sets the level of detail. Stages whose `lod` is lower fade out and stop, and the others fade in. Before the first
    /// frame, or that after a teleport or a reset, there is no fade. Default 0, the most detailed.
    pub fn set_lod(&mut self, lod: u32) {
        self.running_lod = self.running_lod.min(lod);
        self.lod = lod;
    }

    /// Its level of detail.
    pub fn lod(&self) -> u32 {
        self.lod
    }

    /// What [`Character::set_stage_weight`] has set.
    pub fn stage_weight(&self, stage: usize) -> Result<f32, UsageError> {
        Ok(self.data[self.rig.program.stages.get(stage).ok_or(UsageError::Index)?.control as usize])
    }

    /// Sets a factor, within 0…1, on the weight of a stage. Default 1.
    pub fn set_stage_weight(&mut self, stage: usize, weight: f32) -> Result<(), UsageError> {
        self.write_if_finite(self.rig.program.stages.get(stage).ok_or(UsageError::Index)?.control, &[weight]);
        Ok(())
    }

    /// The sum of its time steps, in seconds.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// How many inputs, pose channels and time steps were not finite.
    pub fn non_finite_inputs(&self) -> u64 {
        self.non_finite
    }

    /// The last frame's local pose, one transform for each joint of [`Rig::skeleton`].
    #[inline]
    pub fn local_pose(&self) -> &[Transform] {
        bytemuck::cast_slice(&self.data[..10 * self.rig.skeleton().joints().len()])
    }

    /// The last frame's morph weights.
    pub fn morphs(&self) -> &[f32] {
        &self.data[self.rig.program.offsets.morphs as usize..][..self.rig.skeleton().morphs().len()]
    }

    /// The last frame's value of an output.
    #[inline]
    pub fn output(&self, output: OutputId) -> Result<Value, UsageError> {
        let output = by_handle(&self.rig.program.outputs, output.0, |output| output.key).ok_or(UsageError::Handle)?;
        Ok(Value::from_floats(output.ty, &self.data[output.offset as usize..]))
    }

    /// The last frame's value of each of [`Rig::outputs`].
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Value> {
        self.rig
            .program
            .outputs
            .iter()
            .map(|output| Value::from_floats(output.ty, &self.data[output.offset as usize..]))
    }

    /// The names of the states and actions that were active at the end of the last frame, in the file's order.
    pub fn states(&self) -> impl Iterator<Item = &str> {
        let number = |offset: u32| (self.data[offset as usize] as usize).checked_sub(1);
        self.rig.program.states.iter().filter_map(move |(offset, names)| Some(names.get(number(*offset)?)?.as_str()))
    }
}

impl fmt::Debug for Character {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Character").field("rig", &self.rig).field("time", &self.time).finish_non_exhaustive()
    }
}
