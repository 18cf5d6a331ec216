//! What a node works with during one character's frame.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use kinerig_math::{InstructionSet, Q, Real, V3};
use kinerig_playback::{CharacterAxes, CompressedClip, PoseRows, RootMotionDelta, Sampler, pose};

use super::clip_library::{AssetInput, AssetSlot, ClipBuildId};
use super::port::Port;
use crate::event_list::{EventId, EventList, ListedEvent, MAX_CLIP_EVENTS};

/// Frames are numbered from 1 to this, and then from 1 again. Floats count whole numbers exactly this far.
pub(super) const MAX_FRAME_NUMBER: f32 = 16_000_000.0;

/// Where the joints and scalars of a pose are in a character's data.
#[derive(Default)]
pub struct PoseLayout {
    pub joints: usize,
    pub morphs: Range<usize>,
    pub curves: Vec<u32>,
    /// The foot contacts, which start each frame as unknown.
    pub contacts: Vec<u32>,
    pub root: usize,
    /// The body's directions in the host's axes, and those of +X, +Y and +Z of a wire.
    pub axes: CharacterAxes,
    pub wire_axes: CharacterAxes,
}

impl PoseLayout {
    pub fn load_scalars(&self, data: &[f32], rows: &mut PoseRows) {
        if !rows.has_scalars() {
            return;
        }
        let (morphs, curves) = rows.scalars_mut().split_at_mut(self.morphs.len());
        morphs.iter_mut().zip(&data[self.morphs.clone()]).for_each(|(to, from)| *to = *from);
        curves.iter_mut().zip(&self.curves).for_each(|(to, &offset)| *to = data[offset as usize]);
        self.load_contacts(data, rows);
    }

    fn load_contacts(&self, data: &[f32], rows: &mut PoseRows) {
        rows.contacts_mut().iter_mut().zip(&self.contacts).for_each(|(to, &offset)| *to = data[offset as usize]);
    }

    pub(crate) fn store_scalars(&self, rows: &mut PoseRows, data: &mut [f32]) {
        if !rows.has_scalars() {
            return;
        }
        let store = |to: &mut f32, value: f32| *to = if value.is_finite() { value.flushed() } else { *to };
        let (morphs, curves) = rows.scalars_mut().split_at(self.morphs.len());
        data[self.morphs.clone()].iter_mut().zip(morphs).for_each(|(to, &value)| store(to, value));
        self.curves.iter().zip(curves).for_each(|(&offset, &value)| store(&mut data[offset as usize], value));
        for (&offset, &contact) in self.contacts.iter().zip(rows.contacts()) {
            store(&mut data[offset as usize], contact.clamp(-1.0, 1.0));
        }
    }
}

/// A node's state: a struct of floats in the character's data.
pub struct StateHandle<S>(u32, PhantomData<S>);

impl<S> StateHandle<S> {
    pub fn at(offset: u32) -> Self {
        Self(offset, PhantomData)
    }

    /// Another handle to the same state.
    pub fn duplicate(&self) -> Self {
        Self::at(self.0)
    }

    #[inline]
    pub fn get(&self, data: &[f32]) -> S
    where
        S: Pod,
    {
        *bytemuck::from_bytes(bytemuck::cast_slice(&data[self.floats()]))
    }

    fn floats(&self) -> std::ops::Range<usize> {
        self.0 as usize..self.0 as usize + size_of::<S>() / 4
    }
}

/// See [`EvalContext::put`].
#[inline(never)]
fn store_state(data: &mut [f32], offset: usize, state: &[f32]) {
    let finite = |x: f32| Real::select(Real::is_finite(x), x.flushed(), 0.0);
    let (to_quads, to_rest) = data[offset..offset + state.len()].as_chunks_mut::<4>();
    let (quads, rest) = state.as_chunks::<4>();
    to_quads.iter_mut().zip(quads).for_each(|(to, quad)| *to = quad.map(finite));
    to_rest.iter_mut().zip(rest).for_each(|(to, &x)| *to = finite(x));
}

/// One float of an output. Expressions in the tree see the last frame's value until the tree has run.
#[derive(Clone, Copy, PartialEq)]
pub struct OutputSlot(pub u32);

/// The sizes of a [`PoseScratch`].
#[derive(Default)]
pub struct ScratchLayout {
    pub layout: PoseLayout,
    /// The rest pose, with rows for the morph weights, curves and contacts.
    pub rest: PoseRows,
    /// How many poses can be in use at once.
    pub poses: usize,
    pub caches: usize,
    /// The ports' registers, with their constants in place.
    pub registers: Vec<f32>,
    pub outputs: usize,
}

/// Working memory for pose trees. No result depends on what it holds, so characters can share it.
#[derive(Clone, Default)]
pub struct PoseScratch {
    pose_pool: Vec<PoseRows>,
    /// Poses that several nodes read, each with the number of the sampling that computed it and the root's velocity.
    caches: Vec<(u64, RootMotionDelta, PoseRows)>,
    sampling: u64,
    /// `None` if the rig has no tree.
    sampler: Option<Sampler>,
    registers: Box<[f32]>,
    outputs: Box<[f32]>,
    /// Each operator's seconds, without those of its children; empty unless they are being measured.
    pub costs: Box<[f32]>,
    /// The seconds that the children of the running node have taken.
    child_seconds: f32,
}

impl PoseScratch {
    /// For so many characters, which take turns.
    pub fn new(scratch_layout: &ScratchLayout, characters: usize) -> Self {
        let mut scratch = Self {
            pose_pool: vec![scratch_layout.rest.clone(); scratch_layout.poses],
            caches: vec![(0, RootMotionDelta::ZERO, scratch_layout.rest.clone()); scratch_layout.caches],
            sampling: 0,
            sampler: None,
            registers: scratch_layout.registers.as_slice().into(),
            outputs: vec![0.0; scratch_layout.outputs].into(),
            costs: Box::default(),
            child_seconds: 0.0,
        };
        scratch.make_room_for(characters);
        scratch
    }

    /// Sizes the cache of unpacked keys for at least so many characters. The more there are, the likelier it is that
    /// several play the same frame of a clip.
    pub fn make_room_for(&mut self, characters: usize) {
        if let Some(pose) = self.pose_pool.first() {
            self.sampler.get_or_insert_default().reserve(characters.saturating_mul(4).max(Sampler::FEW_ENTRIES), pose);
        }
    }
}

/// What a node can read and change while one character's tree is evaluated.
pub struct EvalContext<'a> {
    pub set: InstructionSet,
    pub data: &'a mut [f32],
    pub(super) layout: &'a PoseLayout,
    pub rest: &'a PoseRows,
    scratch: &'a mut PoseScratch,
    assets: &'a [AssetSlot],
    /// The whole frame's time step.
    pub dt: f32,
    /// The tree's frame number. It differs from one frame to the next, and is never 0.
    pub frame: f32,
    /// How the host has moved the root from where the last frame left it.
    pub host_root_delta: RootMotionDelta,
    /// How far to the left of the real root a node above has turned the one that this node steers.
    pub root_yaw: f32,
    /// The size of the root's scale.
    pub scale: f32,
    pub lod: u32,
    pub event_list: EventList,
    /// Whether a transition is sampling a pose to blend from or to, in which case nodes also give the root's velocity.
    pub is_capturing: bool,
    /// Whether nodes are advanced only to compare their poses, and so must fire no events and set no outputs.
    pub is_probing: bool,
    /// Whether asset inputs read as they did in the last frame.
    pub sees_old_assets: bool,
    /// While a transition enters a node: the pose that it leaves, that pose a moment earlier, and the root's velocity.
    pub outgoing_pose: Option<([PoseRows; 2], RootMotionDelta)>,
    /// How many more times the frame may be split into time slices, which bounds its work.
    splits_left: u32,
}

impl<'a> EvalContext<'a> {
    pub fn new(
        set: InstructionSet,
        scratch_layout: &'a ScratchLayout,
        scratch: &'a mut PoseScratch,
        data: &'a mut [f32],
        assets: &'a [AssetSlot],
    ) -> Self {
        Self {
            set,
            data,
            layout: &scratch_layout.layout,
            rest: &scratch_layout.rest,
            scratch,
            assets,
            dt: 0.0,
            frame: 0.0,
            host_root_delta: RootMotionDelta::ZERO,
            root_yaw: 0.0,
            scale: 1.0,
            lod: 0,
            event_list: EventList::default(),
            is_capturing: false,
            is_probing: false,
            sees_old_assets: false,
            outgoing_pose: None,
            splits_left: 1024,
        }
    }

    #[inline]
    pub fn sampler(&mut self) -> &mut Sampler {
        let sampler = self.scratch.sampler.get_or_insert_default();
        sampler.set = self.set;
        sampler
    }

    #[inline]
    pub fn get<S: Pod>(&self, handle: &StateHandle<S>) -> S {
        handle.get(self.data)
    }

    /// Stores a node's state. A float that is tiny or not finite is stored as 0.
    #[inline]
    pub fn put<S: Pod>(&mut self, handle: &StateHandle<S>, state: S) {
        store_state(self.data, handle.0 as usize, bytemuck::cast_slice(std::slice::from_ref(&state)));
    }

    /// Borrows a state in place, which suits a large one. The caller must keep it finite.
    pub fn edit<S: Pod>(&mut self, handle: &StateHandle<S>) -> &mut S {
        bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(&mut self.data[handle.floats()]))
    }

    #[inline]
    pub fn float(&mut self, port: &Port) -> f32 {
        port.evaluate(self.data, &mut self.scratch.registers)[0]
    }

    pub fn vector(&mut self, port: &Port) -> V3<f32> {
        glam::Vec3::from_slice(port.evaluate(self.data, &mut self.scratch.registers)).into()
    }

    /// A point or a vector of the world in the root's axes and at its scale, as the frame began.
    pub fn to_root(&self, world: V3<f32>, is_point: bool) -> V3<f32> {
        let root = &self.data[self.layout.root..][..10];
        let PoseLayout { axes, wire_axes, .. } = self.layout;
        let origin = if is_point { glam::Vec3::from_slice(root).into() } else { V3::ZERO };
        let back = Q::from(glam::Quat::from_slice(&root[3..])).normalized().conjugate();
        let signs = glam::Vec3::from_slice(&root[7..]).signum();
        let local = axes.measure(back.rotate(wire_axes.vector(world) - origin).times(signs.into()));
        let local = if self.root_yaw == 0.0 { local } else { Q::about(V3::axis(1), -self.root_yaw).rotate(local) };
        local * self.scale.reciprocal_or(0.0)
    }

    #[inline]
    pub fn is_true(&mut self, port: &Port) -> bool {
        self.float(port) > 0.0
    }

    /// Sets what conditions read as `state_time` and `finished`.
    #[inline]
    pub fn set_locals(&mut self, state_time: f32, is_finished: bool) {
        self.scratch.registers[..2].copy_from_slice(&[state_time, is_finished.into()]);
    }

    #[inline]
    pub fn set_output(&mut self, output: OutputSlot, value: impl Into<f32>) {
        if !self.is_probing {
            self.scratch.outputs[output.0 as usize] = value.into();
        }
    }

    /// Lists an event for the host, `time` seconds into the frame.
    pub fn list_event(&mut self, id: EventId, time: f64) {
        let time = (time as f32).max(0.0).min(self.dt);
        self.event_list.insert(ListedEvent { id, time }, MAX_CLIP_EVENTS, self.data);
    }

    /// The value that an output has been set to so far in this frame.
    pub fn output(&self, output: OutputSlot) -> f32 {
        self.scratch.outputs[output.0 as usize]
    }

    /// Runs `work` and adds its time to an operator's cost, less the time of the child operators inside it.
    pub(super) fn time_operator<T>(&mut self, operator: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.scratch.costs.is_empty() {
            return work(self);
        }
        let siblings = std::mem::take(&mut self.scratch.child_seconds);
        let start = std::time::Instant::now();
        let result = work(self);
        let whole = start.elapsed().as_secs_f32();
        self.scratch.costs[operator] += (whole - self.scratch.child_seconds).max(1e-9);
        self.scratch.child_seconds = siblings + whole;
        result
    }

    pub fn last_frame(&self) -> f32 {
        if self.frame > 1.0 { self.frame - 1.0 } else { MAX_FRAME_NUMBER }
    }

    pub fn is_this_or_last_frame(&self, frame: f32) -> bool {
        frame == self.frame || frame == self.last_frame()
    }

    /// Whether the frame may be split into one more time slice. Each call uses one up.
    pub fn may_split_frame(&mut self) -> bool {
        self.splits_left = self.splits_left.saturating_sub(1);
        self.splits_left > 0
    }

    /// Takes a scratch pose, with arbitrary contents, from the pool. [`EvalContext::return_pose`] returns it.
    #[inline]
    pub fn take_pose(&mut self) -> PoseRows {
        self.scratch.pose_pool.pop().unwrap_or_else(|| self.rest.clone())
    }

    #[inline]
    pub fn return_pose(&mut self, pose: PoseRows) {
        self.scratch.pose_pool.push(pose);
    }

    #[inline]
    pub fn with_pose<T>(&mut self, work: impl FnOnce(&mut Self, &mut PoseRows) -> T) -> T {
        let mut pose = self.take_pose();
        let result = work(self, &mut pose);
        self.return_pose(pose);
        result
    }

    /// Invalidates the cached poses and loads the scalars into `out`. Call it before sampling a tree, or a branch
    /// outside any other sampling.
    #[inline]
    pub fn begin_sampling(&mut self, out: &mut PoseRows) {
        self.scratch.sampling += 1;
        self.read_scalars(out);
    }

    /// The morph weights, curves and contacts as they entered the stage.
    #[inline]
    pub fn read_scalars(&self, out: &mut PoseRows) {
        self.layout.load_scalars(self.data, out);
    }

    /// The contacts as they entered the stage.
    #[inline]
    pub fn read_contacts(&self, out: &mut PoseRows) {
        self.layout.load_contacts(self.data, out);
    }

    /// The pose as it entered the stage.
    pub fn read_input(&self, out: &mut PoseRows) {
        pose::gather(self.set, out, bytemuck::cast_slice(&self.data[..10 * self.layout.joints]));
        self.layout.load_scalars(self.data, out);
    }

    /// Calls `sample` only the first time in a sampling that this cache is read.
    pub fn cached(
        &mut self,
        cache: usize,
        out: &mut PoseRows,
        sample: impl FnOnce(&mut Self, &mut PoseRows) -> RootMotionDelta,
    ) -> RootMotionDelta {
        let (sampling, mut velocity, mut pose) = std::mem::take(&mut self.scratch.caches[cache]);
        if sampling != self.scratch.sampling {
            self.layout.load_scalars(self.data, &mut pose);
            velocity = sample(self, &mut pose);
        }
        out.rows.copy_from_slice(&pose.rows);
        self.scratch.caches[cache] = (self.scratch.sampling, velocity, pose);
        velocity
    }

    /// Whether the host has set another asset since the last frame.
    pub fn is_asset_swapped(&self, input: AssetInput) -> bool {
        input.id(self.data, false) != input.id(self.data, true)
    }

    /// The compressed clip for `clip_build` in the asset that the host has set, if there is one.
    pub fn supplied_clip(&self, clip_build: ClipBuildId) -> Option<&'a CompressedClip> {
        let id = clip_build.input.id(self.data, self.sees_old_assets);
        self.assets[clip_build.input.index].find(id)?.clip(clip_build.index)
    }
}
