//! A bound rig, and what a host can ask about it.

use std::fmt;
use std::sync::Arc;

use kinerig_anim::{Body, Diagnostic, Result, Skeleton};
use kinerig_compiler::document::Document;
use kinerig_compiler::{BindOptions, Conventions, compile};
use kinerig_runtime::interface::handle;
use kinerig_runtime::{Input, InputId, InputKind, NamedValue, OperatorInfo, OutputId, Program};

use crate::sources::{RecordingResolver, RigSources};

/// A rig compiled for one skeleton. It never changes, so any number of characters and threads can share it; a clone
/// is another handle to the same one.
#[derive(Clone)]
pub struct Rig {
    pub(crate) program: Arc<Program>,
    /// What a recordable rig was bound from.
    pub(crate) sources: Option<Arc<RigSources>>,
    pub(crate) conventions: Conventions,
}

impl Rig {
    /// Checks a rig against the host's skeleton, whose joints it finds by name, and compiles it.
    ///
    /// The error lists every problem that was found.
    pub fn bind(document: &Document, skeleton: &Skeleton, options: &BindOptions<'_>) -> Result<Self> {
        let resolver = RecordingResolver::new(options);
        let (program, expanded) = compile(document, Some(skeleton), &resolver.options())?;
        let sources = options.recordable.then(|| resolver.sources(document, &expanded, skeleton).0.into());
        Ok(Self { program: program.into(), sources, conventions: options.conventions })
    }

    /// Binds to a stand-in that has every joint and morph that the rig names, to check all else without a model.
    pub fn without_skeleton(document: &Document, options: &BindOptions<'_>) -> Result<Self> {
        let (program, _) = compile(document, None, options)?;
        Ok(Self { program: program.into(), sources: None, conventions: options.conventions })
    }

    /// The host's joints in the host's order, then those that the rig adds. Poses come out in this order.
    pub fn skeleton(&self) -> &Skeleton {
        &self.program.skeleton
    }

    /// The skeleton's body, with what the rig's `<anatomy>` states, in the host's axes and unit.
    pub fn body(&self) -> &Body {
        &self.program.body
    }

    /// How many joints the host's own skeleton has, and so how many transforms go in for each character.
    pub fn host_joints(&self) -> usize {
        self.program.host_joints
    }

    /// The joints that the rig declares or drives, in ascending order.
    pub fn helpers(&self) -> &[usize] {
        &self.program.helpers
    }

    /// Its inputs, and the clip curves that it reads.
    pub fn inputs(&self) -> &[Input] {
        &self.program.inputs
    }

    /// The handle of the `<input>` of this name.
    pub fn input(&self, name: &str) -> Option<InputId> {
        self.find_input(name, false)
    }

    /// The handle by which the host sets the clip curve of this name.
    pub fn curve(&self, name: &str) -> Option<InputId> {
        self.find_input(name, true)
    }

    fn find_input(&self, name: &str, is_curve: bool) -> Option<InputId> {
        let matches = |input: &Input| input.name == name && (input.kind == InputKind::Curve) == is_curve;
        self.program.inputs.iter().position(matches).map(|index| self.input_at(index))
    }

    /// The handle of the input with this index in [`Rig::inputs`].
    #[doc(hidden)]
    pub fn input_at(&self, index: usize) -> InputId {
        InputId(handle(index, self.program.inputs[index].key))
    }

    /// The memory of one character.
    #[doc(hidden)]
    pub fn character_bytes(&self) -> usize {
        /// About what a character takes beside its array of floats.
        const OVERHEAD: usize = 128;
        OVERHEAD + size_of_val(&self.program.layout.initial[..])
    }

    /// Its outputs in the file's order, then the watched ports.
    pub fn outputs(&self) -> &[NamedValue] {
        &self.program.outputs
    }

    /// The handle of the output or watched port of this name.
    pub fn output(&self, name: &str) -> Option<OutputId> {
        let index = self.program.outputs.iter().position(|output| output.name == name)?;
        Some(OutputId(handle(index, self.program.outputs[index].key)))
    }

    /// The names of the events that it can fire, in the file's order.
    pub fn events(&self) -> impl ExactSizeIterator<Item = &str> {
        self.program.events.iter().map(|event| event.name.as_str())
    }

    /// The names of the states and actions that can be active, in the file's order.
    pub fn states(&self) -> impl Iterator<Item = &str> {
        self.program.states.iter().flat_map(|(_, names)| names).map(String::as_str)
    }

    /// The names of its stages, in the order in which they run. Operators outside any form a last one named "".
    pub fn stages(&self) -> impl ExactSizeIterator<Item = &str> {
        self.program.stages.iter().map(|stage| stage.name.as_str())
    }

    /// The index of the stage of this name.
    pub fn stage(&self, name: &str) -> Option<usize> {
        self.stages().position(|stage| stage == name)
    }

    /// Its operators after templates are expanded, in the file's order.
    pub fn operators(&self) -> &[OperatorInfo] {
        &self.program.operators
    }

    /// How many steps a frame takes, once constants are folded and what nothing reads is dropped.
    pub fn steps(&self) -> usize {
        self.program.code.steps
    }

    /// What binding found suspect.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.program.warnings
    }

    /// Whether it plays a pose of its own, and so needs none from the host.
    #[doc(hidden)]
    pub fn sets_pose(&self) -> bool {
        self.program.sets_pose
    }

    /// Whether a stage has a `<set-pose>`, which may move any joint and not only [`Rig::helpers`].
    pub fn plays_poses(&self) -> bool {
        self.program.stages.iter().any(|stage| stage.tree.is_some())
    }

    #[doc(hidden)]
    pub fn driven(&self) -> &[kinerig_runtime::Driven] {
        &self.program.driven
    }
}

impl fmt::Debug for Rig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joints = self.skeleton().joints().len();
        let operators = self.operators().len();
        f.debug_struct("Rig").field("joints", &joints).field("operators", &operators).finish_non_exhaustive()
    }
}
