//! All that changes about one character.

use std::fmt;

use super::rig::by_handle;
use super::{InputId, InputKind, OutputId, Rig};
use crate::anim::{Transform, Type, Value};
use crate::graph::record::Deck;
use crate::graph::tree::Holder;
use crate::math::scrambled;

/// A call that does not fit the rig. The character is left as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Misuse {
    /// A slice of the wrong length.
    Length {
        /// The length that the rig needs.
        expected: usize,
        /// The length that was given.
        found: usize,
    },
    /// A value of the wrong type.
    Type {
        /// The input's type.
        expected: Type,
        /// The value's type.
        found: Type,
    },
    /// A handle of something that this rig does not have, or that is of another kind.
    Handle,
    /// A stage, joint or option that this rig does not have.
    Index,
}

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { expected, found } => write!(f, "expected {expected} elements, found {found}"),
            Self::Type { expected, found } => write!(f, "the input takes a {expected}, not a {found}"),
            Self::Handle => f.write_str("the rig has nothing of this kind with this handle"),
            Self::Index => f.write_str("the rig has no stage, joint or option with this number"),
        }
    }
}

impl std::error::Error for Misuse {}

pub(super) fn check_length(expected: usize, found: usize) -> Result<(), Misuse> {
    if expected == found { Ok(()) } else { Err(Misuse::Length { expected, found }) }
}

/// One character's inputs, state and results, in an [`Instance`](super::Instance) or a [`Crowd`](super::Crowd).
///
/// Transforms are in the host's conventions, and plain values in metres, radians and seconds. A value that is not
/// finite is counted and otherwise ignored, so the last finite one stays. Only methods that return an owned
/// result, and [`Character::record`], allocate.
#[derive(Clone)]
pub struct Character {
    pub(in crate::graph) rig: Rig,
    pub(in crate::graph) data: Box<[f32]>,
    /// One for each asset input. They keep alive what `data` names.
    pub(in crate::graph) assets: Box<[Holder]>,
    pub(in crate::graph) time: f64,
    pub(in crate::graph) seed: u64,
    pub(in crate::graph) lod: u32,
    pub(in crate::graph) non_finite: u64,
    pub(in crate::graph) recorder: Deck,
}

impl Character {
    pub(super) fn new(rig: &Rig) -> Self {
        let data = rig.0.layout.initial.as_slice().into();
        let assets = vec![Holder::default(); rig.0.asset_inputs.len()].into();
        let mut character = Self {
            rig: rig.clone(),
            data,
            assets,
            time: 0.0,
            seed: 0,
            lod: 0,
            non_finite: 0,
            recorder: Deck::default(),
        };
        character.set_seed(0);
        character
    }

    /// Its rig.
    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// Its data, and those of the rig's probes that are of one type.
    pub(crate) fn probes<P: 'static>(&self) -> (&[f32], impl Iterator<Item = &P>) {
        (&self.data, self.rig.0.probes.iter().filter_map(|probe| probe.downcast_ref()))
    }

    /// Writes floats at an offset, unless one is not finite.
    #[inline]
    fn put(&mut self, offset: u32, floats: &[f32]) {
        if floats.iter().all(|x| x.is_finite()) {
            self.data[offset as usize..][..floats.len()].copy_from_slice(floats);
        } else {
            self.non_finite += 1;
        }
    }

    pub(super) fn transform_at(&self, offset: u32) -> Transform {
        *bytemuck::from_bytes(bytemuck::cast_slice(&self.data[offset as usize..][..10]))
    }

    /// Sets an input or a clip curve until it is set again. `true` fires a trigger, and a choice takes its option's
    /// number.
    #[inline]
    pub fn set_input(&mut self, input: InputId, value: impl Into<Value>) -> Result<(), Misuse> {
        let (input, value) =
            (by_handle(&self.rig.0.inputs, input.0, |input| input.key).ok_or(Misuse::Handle)?, value.into());
        if input.kind == InputKind::Asset {
            return Err(Misuse::Handle);
        }
        if value.ty() != input.kind.ty() {
            return Err(Misuse::Type { expected: input.kind.ty(), found: value.ty() });
        }
        let number = value.floats()[0];
        let is_option = number >= 0.0 && number < input.options.len() as f32 && number.fract() == 0.0;
        if input.kind == InputKind::Choice && number.is_finite() && !is_option {
            return Err(Misuse::Index);
        }
        self.put(input.offset, value.floats());
        Ok(())
    }

    /// What an input or a clip curve is set to. An asset input reads as whether it has an asset.
    pub fn input(&self, input: InputId) -> Result<Value, Misuse> {
        let input = by_handle(&self.rig.0.inputs, input.0, |input| input.key).ok_or(Misuse::Handle)?;
        Ok(Value::from_floats(input.kind.ty(), &self.data[input.offset as usize..]))
    }

    /// Sets the morph weights that each frame starts from, one for each of the skeleton's.
    pub fn set_morphs(&mut self, weights: &[f32]) -> Result<(), Misuse> {
        check_length(self.rig.skeleton().morphs().len(), weights.len())?;
        let offsets = self.rig.0.fixed.host_morphs..;
        offsets.zip(weights).for_each(|(offset, weight)| self.put(offset, &[*weight]));
        Ok(())
    }

    /// Places model space in the world. After root motion, this is how a host says where the character really went.
    pub fn set_root(&mut self, root: Transform) {
        self.put(self.rig.0.fixed.root, &root.0);
    }

    /// Where model space is in the world, after any root motion.
    pub fn root(&self) -> Transform {
        self.transform_at(self.rig.0.fixed.root)
    }

    /// How the last frame moved the root, in the space that the root had before.
    pub fn root_motion(&self) -> Transform {
        self.transform_at(self.rig.0.fixed.root_motion)
    }

    /// Sets the root after a jump. Whatever follows motion over time starts afresh, with no kick. Clips and states
    /// play on.
    pub fn teleport(&mut self, root: Transform) {
        self.set_root(root);
        let program = &self.rig.0;
        program.fixed.accept_root(&mut self.data);
        program.stages.iter().for_each(|stage| program.forget(stage, &mut self.data));
    }

    /// Undoes what a frame of warm-up did to the clock and the root, so that the character settles where it stands.
    pub(super) fn stay(&mut self, time: f64, root: Transform) {
        self.time = time;
        self.set_root(root);
        self.rig.0.fixed.accept_root(&mut self.data);
        self.put(self.rig.0.fixed.root_motion, &Transform::IDENTITY.0);
    }

    /// Makes it as new, but for its seed.
    pub fn reset(&mut self) {
        self.data.copy_from_slice(&self.rig.0.layout.initial);
        self.assets.fill(Holder::default());
        (self.time, self.lod, self.non_finite) = (0.0, 0, 0);
        self.set_seed(self.seed);
    }

    /// Sets the number from which all of its randomness follows. Default 0.
    pub fn set_seed(&mut self, seed: u64) {
        self.seed = seed;
        for &(salt, offset) in &self.rig.0.seeded {
            let bits = scrambled(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ salt);
            self.data[offset as usize] = (bits >> 40) as f32 / 16_777_216.0;
        }
    }

    /// Sets the level of detail. Stages whose `lod` is lower stop. Default 0, the most detailed.
    pub fn set_lod(&mut self, lod: u32) {
        self.lod = lod;
    }

    /// Its level of detail.
    pub fn lod(&self) -> u32 {
        self.lod
    }

    /// What [`Character::set_stage_weight`] has set.
    pub fn stage_weight(&self, stage: usize) -> Result<f32, Misuse> {
        Ok(self.data[self.rig.0.stages.get(stage).ok_or(Misuse::Index)?.control as usize])
    }

    /// Sets a factor, within 0…1, on the weight of a stage. Default 1.
    pub fn set_stage_weight(&mut self, stage: usize, weight: f32) -> Result<(), Misuse> {
        self.put(self.rig.0.stages.get(stage).ok_or(Misuse::Index)?.control, &[weight]);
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
        &self.data[self.rig.0.fixed.morphs as usize..][..self.rig.skeleton().morphs().len()]
    }

    /// The last frame's value of an output.
    #[inline]
    pub fn output(&self, output: OutputId) -> Result<Value, Misuse> {
        let output = by_handle(&self.rig.0.outputs, output.0, |output| output.key).ok_or(Misuse::Handle)?;
        Ok(Value::from_floats(output.ty, &self.data[output.offset as usize..]))
    }

    /// The last frame's value of each of [`Rig::outputs`].
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Value> {
        self.rig.0.outputs.iter().map(|output| Value::from_floats(output.ty, &self.data[output.offset as usize..]))
    }

    /// The names of the events that fired in the last frame.
    pub fn events(&self) -> impl Iterator<Item = &str> {
        let is_set = |offset: &u32| self.data[*offset as usize] != 0.0;
        let events = self.rig.0.events.iter();
        let fired = events.filter(move |event| is_set(&event.offset) || event.more_offsets.iter().any(is_set));
        fired.map(|event| event.name.as_str())
    }

    /// The names of the states and actions that were active at the end of the last frame, in the file's order.
    pub fn states(&self) -> impl Iterator<Item = &str> {
        let number = |offset: u32| (self.data[offset as usize] as usize).checked_sub(1);
        self.rig.0.states.iter().filter_map(move |(offset, names)| Some(names.get(number(*offset)?)?.as_str()))
    }
}

impl fmt::Debug for Character {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Character").field("rig", &self.rig).field("time", &self.time).finish_non_exhaustive()
    }
}
