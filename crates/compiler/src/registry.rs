//! The operators that a rig may use.

use std::fmt;
use std::sync::Arc;

use kinerig_anim::CollectVec;
use kinerig_runtime::{Attribute, Descriptor};

use crate::bind::{Binding, BuildNode, Context, TypedElement};
use crate::structure;

/// An operator's descriptor, and the function that reads its element and emits its steps.
///
/// If the operator names a joint or a morph, that function is called twice: first to learn which channels it reads
/// and writes, with ports that are not yet connected, and again once it has its place in the schedule.
pub(crate) type Builtin = (&'static Descriptor, fn(&Context<'_>, TypedElement<'_>));

/// The same for a pose operator, whose function is called once, and builds its node.
pub(crate) type PoseBuiltin = (&'static Descriptor, BuildNode);

#[derive(Clone)]
pub(crate) struct Entry {
    pub descriptor: &'static Descriptor,
    pub bind: Binding,
}

/// The operators that a rig may use. The default holds the built-in ones.
#[derive(Clone)]
pub struct Registry {
    pub(crate) entries: Vec<Entry>,
}

impl Registry {
    /// The attributes that every operator takes.
    pub const COMMON_ATTRIBUTES: &[Attribute] = structure::COMMON;
    /// The elements of a rig file that are not operators.
    pub const STRUCTURE: &[Descriptor] = structure::ALL;

    pub(crate) fn of(builtins: &[Builtin], poses: &[PoseBuiltin]) -> Self {
        let builtins =
            builtins.iter().map(|&(descriptor, bind)| Entry { descriptor, bind: Binding::Steps(Arc::new(bind)) });
        let poses = poses.iter().map(|&(descriptor, build_node)| Entry { descriptor, bind: Binding::Pose(build_node) });
        Self { entries: builtins.chain(poses).collect_vec() }
    }

    /// Each operator's descriptor.
    pub fn descriptors(&self) -> impl Iterator<Item = &'static Descriptor> + '_ {
        self.entries.iter().map(|entry| entry.descriptor)
    }

    /// The descriptor of an operator or a structural element.
    pub fn describe(&self, name: &str) -> Option<&'static Descriptor> {
        self.descriptors().find(|descriptor| descriptor.name == name).or_else(|| structure::find(name))
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.descriptors().map(|descriptor| descriptor.name)).finish()
    }
}
