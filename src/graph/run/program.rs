//! All that binding produces. Offsets are into a character's data.

use std::ops::Range;
use std::sync::Arc;

use super::{Fixed, Gauge, Input, Layout, NamedValue, OperatorInfo};
use crate::Diagnostic;
use crate::anim::Skeleton;
use crate::graph::code::Linked;
use crate::graph::record::Origin;
use crate::graph::tree::{AssetInput, RoomPlan, Stock, Tree};
use crate::math::InstructionSet;

/// The passes of a stage, in the order in which they run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    /// Computes its weight.
    Gate,
    /// The operators that its tree depends on.
    Feed,
    /// All others, after the tree.
    Main,
}

impl Part {
    pub fn pass(self, stage: usize) -> usize {
        3 * stage + self as usize
    }
}

/// A curve that trees can overwrite.
pub(crate) struct PlayedCurve {
    /// The index of the input from which it starts each frame.
    pub input: usize,
    /// The offset of its working value, and after that of the one that the last frame ended with.
    pub offset: u32,
}

pub(crate) struct Stage {
    pub name: String,
    /// The highest level of detail at which it runs.
    pub lod: u32,
    /// The offset of the host's weight for it, and after that of a flag that it ran in the last frame.
    pub control: u32,
    /// The offset of its `weight` port's value, if it has one.
    pub gate: Option<u32>,
    /// Its state, wires and outputs, which go back to their initial values when it stops.
    pub resets: Vec<Range<u32>>,
    /// The channels of added joints that no other stage writes. It overwrites them each frame, so they go back to rest
    /// only when it stops or blends.
    pub owned: Vec<Range<u32>>,
    /// Joints that later stages read as they entered this one, each with the offset of its copy.
    pub kept: Vec<(usize, u32)>,
    /// The highest level of detail at which anything reads those.
    pub last_lod: u32,
    /// In an inspectable rig, the offset of the whole pose as it entered.
    pub entering: Option<u32>,
    /// The offset of the transform by which it moves the root.
    pub root_step: Option<u32>,
    pub tree: Option<Tree>,
}

impl Stage {
    pub fn new(name: &str, lod: u32, layout: &mut Layout) -> Self {
        let control = layout.add(&format!("stage {name}"), &[1.0, 0.0]);
        Self {
            name: name.to_owned(),
            lod,
            control,
            gate: None,
            resets: vec![],
            owned: vec![],
            kept: vec![],
            last_lod: u32::MAX,
            entering: None,
            root_step: None,
            tree: None,
        }
    }
}

/// One operator's write of one channel.
#[cfg_attr(not(feature = "tools"), allow(dead_code))]
pub(crate) struct Driven {
    pub operator: usize,
    /// `None` for a morph weight.
    pub joint: Option<usize>,
    /// Its floats in the joint's transform, or among the morph weights.
    pub floats: Range<usize>,
}

pub(crate) struct Program {
    /// The host's joints and then the added ones, in the host's conventions.
    pub skeleton: Skeleton,
    pub host_joints: usize,
    /// The joints that the rig declares or drives.
    pub helpers: Vec<usize>,
    /// A pass for each [`Part`] of each stage.
    pub code: Linked,
    pub best_set: InstructionSet,
    pub room: RoomPlan,
    /// Only if it has pose operators or asset inputs.
    pub stock: Option<Arc<Stock>>,
    pub played_curves: Vec<PlayedCurve>,
    /// For each operator that has states: the offset of the active one's number, counted from 1, and their names.
    pub states: Vec<(u32, Vec<String>)>,
    /// The offsets of the trigger inputs.
    pub triggers: Vec<u32>,
    /// What operators leave for tools to read their state with.
    pub probes: Vec<Box<dyn std::any::Any + Send + Sync>>,
    /// For each operator, the values that an inspectable rig keeps.
    pub gauges: Vec<Vec<Gauge>>,
    /// The most rays that a frame casts.
    pub rays: usize,
    /// What a recordable rig was bound from.
    pub origin: Option<Arc<Origin>>,
    pub asset_inputs: Vec<AssetInput>,
    pub stages: Vec<Stage>,
    pub layout: Layout,
    pub fixed: Fixed,
    pub inputs: Vec<Input>,
    pub outputs: Vec<NamedValue>,
    pub events: Vec<NamedValue>,
    /// The salt and offset of each number that follows from the character's seed.
    pub seeded: Vec<(u64, u32)>,
    /// The driven channels of declared joints that no stage owns. They start each frame at rest.
    pub rested: Vec<Range<u32>>,
    /// The host's own joints that the rig drives, each with the offset of its last finite input.
    pub held: Vec<(usize, u32)>,
    /// The offset of a float that is 0 while those are at rest, since the host gives no pose.
    pub was_posed: u32,
    /// Whether the first stage, at full weight, replaces every joint of the host and reads none.
    pub sets_pose: bool,
    /// Tells this rig, on this skeleton, from others.
    pub fingerprint: u64,
    pub operators: Vec<OperatorInfo>,
    /// In the order in which the operators run.
    #[cfg_attr(not(feature = "tools"), allow(dead_code))]
    pub driven: Vec<Driven>,
    pub warnings: Vec<Diagnostic>,
}
