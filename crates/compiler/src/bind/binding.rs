//! The function that binds an operator.

use std::sync::Arc;

use super::context::Context;
use super::pose_node_context::BuildNode;
use super::reader::TypedElement;

type Bind = dyn Fn(&Context<'_>, TypedElement<'_>) + Send + Sync;

#[derive(Clone)]
pub(crate) enum Binding {
    Steps(Arc<Bind>),
    Pose(BuildNode),
}

impl Binding {
    pub(super) fn node_builder(&self) -> Option<BuildNode> {
        if let Self::Pose(build) = self { Some(*build) } else { None }
    }
}
