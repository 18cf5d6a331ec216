//! The state in which the nodes of pose operators are collected while they bind.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use foldhash::HashMap;
use kinerig_anim::{Clip, Span, Type};
use kinerig_playback::CompressedClip;
use kinerig_runtime::NamedValue;
use kinerig_runtime::pose_tree::{AssetInput, Child, ClipBuildSettings, ClipLibrary, OutputSlot, ScratchLayout};

use super::binder::{Binder, Named};
use crate::cooked::{CookedClips, SectionKey};

/// How far an operator has been built.
#[derive(Clone, Default)]
pub(super) enum VisitState {
    #[default]
    Unvisited,
    InProgress,
    /// With the height of its tree, and the place of its first consumer.
    Done(Child, usize, Option<Span>),
}

/// All that pose operators add to a program as they bind.
pub(super) struct PoseGraphBuilder {
    pub clip_library: ClipLibrary,
    pub visits: RefCell<Vec<VisitState>>,
    /// The operators being built, outermost first, each with the greatest height of its children so far.
    pub path: RefCell<Vec<(usize, usize)>>,
    pub registers: RefCell<Vec<f32>>,
    pub outputs: Cell<usize>,
    pub caches: Cell<usize>,
    pub clip_builds: RefCell<Vec<Vec<ClipBuildSettings>>>,
    /// Clips read from files, by path, name and unit, so that each is read once.
    pub files: RefCell<HashMap<String, Option<Arc<Clip>>>>,
    pub compressed_clips: RefCell<HashMap<SectionKey, Arc<CompressedClip>>>,
    /// The clips of a cooked rig, once one is asked for.
    pub cooked_clips: OnceCell<CookedClips>,
    /// The offsets that trees read, whose stores must be kept.
    pub loaded: RefCell<Vec<u32>>,
    pub tree_draft: RefCell<TreeDraft>,
}

/// What the tree being built has so far.
#[derive(Default)]
pub(super) struct TreeDraft {
    pub events: std::ops::Range<u32>,
    pub event_offsets: HashMap<String, u32>,
    /// Outputs that the runtime itself reads, each with its offset.
    pub outputs: Vec<(OutputSlot, u32, f32)>,
    pub assets: Vec<AssetInput>,
    pub reads_input: bool,
}

/// What [`Binder::build_trees`] gives the program.
#[derive(Default)]
pub(super) struct CompiledPoseGraph {
    pub scratch: ScratchLayout,
    pub clip_library: Option<Arc<ClipLibrary>>,
    pub loaded: Vec<u32>,
    /// Whether the host's pose can show through a tree.
    pub reads_input: bool,
}

impl Binder<'_> {
    /// The offset of the flag by which the tree being built tells the host of an event, unless an `<event>` operator
    /// has that name.
    pub(super) fn tree_event(&self, pose_graph: &PoseGraphBuilder, operator: usize, name: &str) -> Option<u32> {
        let tree_draft = &mut *pose_graph.tree_draft.borrow_mut();
        let tables = &mut *self.tables.borrow_mut();
        // No event flags are reserved for a branch that nothing plays.
        if tree_draft.events.start == 0 || self.published.borrow().contains_key(&(name.to_owned(), true)) {
            return None;
        }
        Some(*tree_draft.event_offsets.entry(name.to_owned()).or_insert_with(|| {
            let offset = tree_draft.events.end;
            tree_draft.events.end += 1;
            tables.layout.name(&format!("clip event {name}"), offset as usize..offset as usize + 1);
            match tables.events.iter_mut().find(|(_, event)| event.name == name) {
                Some((_, event)) => event.more_offsets.push(offset),
                None => tables.events.push((operator, NamedValue::new(name, Type::Bool, offset))),
            }
            offset
        }))
    }

    /// The operator or input that a name alone stands for.
    pub(super) fn named_by(&self, name: &kinerig_expr::Name) -> Option<(&str, Named)> {
        self.lookup(name).filter(|(_, rest)| rest.is_empty() || *rest == ["pose"]).map(|(found, _)| found)
    }
}
