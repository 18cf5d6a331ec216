//! All that binding produces. Offsets are into a character's data.

use std::ops::Range;
use std::sync::Arc;

use kinerig_anim::{Body, Diagnostic, Result, Skeleton};

use crate::debug_tap::DebugTap;
use crate::event_list::EventList;
use crate::executor::Linked;
use crate::interface::{Input, InputId, NamedValue, OperatorInfo, by_handle};
use crate::layout::{BuiltinOffsets, Layout};
use crate::lod_fade::LodFade;
use crate::palette::Palette;
use crate::pose_tree::{Asset, AssetInput, AssetSlot, ClipLibrary, ScratchLayout, Tree};
use crate::schedule::ScheduleOffsets;
use crate::world::{World, WorldFloat};

/// The passes of a stage, in the order in which they run.
#[derive(Clone, Copy, PartialEq)]
pub enum StagePass {
    /// Computes its weight.
    Weight,
    /// The operators that its tree depends on.
    BeforeTree,
    /// All others, after the tree.
    Main,
}

impl StagePass {
    pub fn pass(self, stage: usize) -> usize {
        3 * stage + self as usize
    }
}

/// A curve that trees can overwrite.
pub struct PlayedCurve {
    /// The index of the input from which it starts each frame.
    pub input: usize,
    /// The offset of its working value, and after that of the one that the last frame ended with.
    pub offset: u32,
}

pub struct Stage {
    pub name: String,
    /// The highest level of detail at which it runs.
    pub lod: u32,
    /// `None` if it runs at every level, or switches at once.
    pub fade: Option<LodFade>,
    /// The offset of the host's weight for it, and after that of a flag that it ran in the last frame.
    pub control: u32,
    /// The offset of its `weight` port's value, if it has one.
    pub weight_port: Option<u32>,
    /// Its state, wires and outputs, which go back to their initial values when it stops.
    pub resets: Vec<Range<u32>>,
    /// The channels of added joints that no other stage writes. It overwrites them each frame, so they go back to rest
    /// only when it stops or blends.
    pub owned_channels: Vec<Range<u32>>,
    /// Joints that later stages read as they entered this one, each with the offset of its copy.
    pub saved_joints: Vec<(usize, u32)>,
    /// The highest level of detail at which anything reads the saved joints.
    pub saved_joints_lod: u32,
    /// In an inspectable rig, the offset of a copy of the whole pose as it entered the stage.
    pub entry_pose: Option<u32>,
    /// The offset of the transform by which it moves the root.
    pub root_step: Option<u32>,
    pub tree: Option<Tree>,
    /// Whether it casts rays or works in upright space.
    pub uses_ground: bool,
    /// The offsets of the points that it keeps in upright space.
    pub upright_points: Vec<u32>,
    /// The rest of its state and outputs that depend on the world's origin.
    pub world_floats: Vec<WorldFloat>,
}

impl Stage {
    pub fn new(name: &str, lod: u32, layout: &mut Layout) -> Self {
        let control = layout.add(&format!("stage {name}"), &[1.0, 0.0]);
        Self {
            name: name.to_owned(),
            lod,
            fade: None,
            control,
            weight_port: None,
            resets: vec![],
            owned_channels: vec![],
            saved_joints: vec![],
            saved_joints_lod: u32::MAX,
            entry_pose: None,
            root_step: None,
            tree: None,
            uses_ground: false,
            upright_points: vec![],
            world_floats: vec![],
        }
    }

    /// Whether it ran in the last frame.
    pub fn has_run(&self, data: &[f32]) -> bool {
        data[self.control as usize + 1] != 0.0
    }
}

/// One operator's write of one channel.
pub struct Driven {
    pub operator: usize,
    /// `None` for a morph weight.
    pub joint: Option<usize>,
    /// Its floats in the joint's transform, or among the morph weights.
    pub floats: Range<usize>,
}

/// A compiled rig, which all of its characters share.
pub struct Program {
    /// The host's joints and then the added ones, in the host's conventions.
    pub skeleton: Skeleton,
    pub host_joints: usize,
    /// In the host's conventions.
    pub body: Body,
    pub model_palette: Palette,
    /// The joints that the rig declares or drives.
    pub helpers: Vec<usize>,
    /// A pass for each [`StagePass`] of each stage.
    pub code: Linked,
    pub scratch: ScratchLayout,
    /// `None` unless the rig has pose operators or asset inputs.
    pub clip_library: Option<Arc<ClipLibrary>>,
    pub played_curves: Vec<PlayedCurve>,
    /// For each operator that has states: the offset of the active one's number, counted from 1, and their names.
    pub states: Vec<(u32, Vec<String>)>,
    /// The offsets of the trigger inputs.
    pub triggers: Vec<u32>,
    /// Objects with which tools can read the state of operators, such as colliders and searches.
    pub probes: Vec<Box<dyn std::any::Any + Send + Sync>>,
    /// For each operator, the values that an inspectable rig keeps.
    pub debug_taps: Vec<Vec<DebugTap>>,
    /// The most rays that a frame casts.
    pub rays: usize,
    pub asset_inputs: Vec<AssetInput>,
    pub stages: Vec<Stage>,
    pub layout: Layout,
    pub offsets: BuiltinOffsets,
    pub world: World,
    pub schedule: ScheduleOffsets,
    pub event_list: EventList,
    pub inputs: Vec<Input>,
    pub outputs: Vec<NamedValue>,
    pub events: Vec<NamedValue>,
    /// The salt and offset of each random number that is derived from the character's seed.
    pub seeded: Vec<(u64, u32)>,
    /// The driven channels of declared joints that no stage owns. They start each frame at rest.
    pub channels_to_reset: Vec<Range<u32>>,
    /// The host's own joints that the rig drives, each with the offset of its last finite input.
    pub saved_host_joints: Vec<(usize, u32)>,
    /// The offset of a flag that the host gave a pose in the last frame. While it gives none, the saved joints are at
    /// rest.
    pub had_host_pose: u32,
    /// Whether the first stage, at full weight, replaces every joint of the host and reads none.
    pub sets_pose: bool,
    /// Tells this rig, on this skeleton, from others.
    pub fingerprint: u64,
    /// Tells the content of its motion databases and learned models from others.
    pub database_fingerprint: u64,
    pub operators: Vec<OperatorInfo>,
    /// In the order in which the operators run.
    pub driven: Vec<Driven>,
    pub warnings: Vec<Diagnostic>,
}

impl Program {
    /// The input and the offset of its value, which tells whether it has an asset.
    pub fn asset_input(&self, input: InputId) -> Option<(AssetInput, u32)> {
        let input = by_handle(&self.inputs, input.0, |input| input.key)?;
        Some((input.asset?, input.offset))
    }

    /// Fills `slots` with the assets whose ids `id_of` gives, or fails if one is no longer alive. `id_of` takes an
    /// input, and whether the last frame's asset is meant.
    pub fn find_assets(
        &self,
        slots: &mut [AssetSlot],
        id_of: impl Fn(AssetInput, bool) -> [f32; 2],
    ) -> Result<(), Diagnostic> {
        let Some(clip_library) = &self.clip_library else { return Ok(()) };
        let inputs = || self.inputs.iter().filter_map(|input| Some((&input.name, input.asset?)));
        let find = |input: AssetInput| {
            [false, true].map(|old| (id_of(input, old), clip_library.find(input, id_of(input, old))))
        };
        let is_lost = |(id, asset): &([f32; 2], Option<Asset>)| *id != [0.0; 2] && asset.is_none();
        if let Some((name, _)) = inputs().find(|(_, input)| find(*input).iter().any(is_lost)) {
            let error = Diagnostic::error(format!("cannot restore the snapshot: its asset for `{name}` is gone"));
            return Err(
                error.with_help("prepare the same clips or take again, and keep the result until you have restored")
            );
        }
        inputs().for_each(|(_, input)| slots[input.index] = AssetSlot(find(input).map(|(_, asset)| asset)));
        Ok(())
    }

    /// Puts a range of a character's data back to its initial values.
    pub fn reset_floats(&self, floats: Range<u32>, data: &mut [f32]) {
        let floats = floats.start as usize..floats.end as usize;
        data[floats.clone()].copy_from_slice(&self.layout.initial[floats]);
    }

    pub fn reset_added_joints(&self, data: &mut [f32]) {
        self.reset_floats(10 * self.host_joints as u32..self.offsets.morphs, data);
    }

    /// Puts channels of three or four floats back to the rest pose.
    pub fn reset_channels(&self, channels: &[Range<u32>], data: &mut [f32]) {
        let initial = &self.layout.initial[..data.len()];
        for floats in channels {
            // Copies of a fixed size need no call. The data is padded, so four floats are always there.
            let four = floats.start as usize..floats.start as usize + 4;
            let rest = &initial[four.clone()];
            let channel = &mut data[four];
            let last = 2 + usize::from(floats.end - floats.start == 4);
            channel[..3].copy_from_slice(&rest[..3]);
            channel[last] = rest[last];
        }
    }

    /// Puts a stage's state, wires and outputs back to rest.
    pub fn reset_stage(&self, stage: &Stage, data: &mut [f32]) {
        stage.resets.iter().for_each(|floats| self.reset_floats(floats.clone(), data));
    }

    /// Turns a stage off: if it ran in the last frame, resets its state and the channels that it owns.
    pub fn stop_stage(&self, stage: &Stage, data: &mut [f32]) {
        if std::mem::take(&mut data[stage.control as usize + 1]) != 0.0 {
            self.reset_stage(stage, data);
            self.reset_channels(&stage.owned_channels, data);
        }
    }
}
