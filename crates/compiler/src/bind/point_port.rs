//! A pose operator's port that gives a point of the world.

use kinerig_math::V3;
use kinerig_runtime::pose_tree::{EvalContext, Port};

use super::pose_node_context::PoseNodeContext;
use super::reader::TypedElement;

pub struct PointPort {
    port: Port,
    /// The offset of the sum of the origin's shifts, if the rig itself spells the point out. The host shifts any other.
    origin: Option<usize>,
}

impl PointPort {
    pub fn point(&self, eval: &mut EvalContext<'_>) -> V3<f32> {
        let point = eval.vector(&self.port);
        self.origin.map_or(point, |origin| point - glam::Vec3::from_slice(&eval.data[origin..]).into())
    }
}

impl PoseNodeContext<'_> {
    pub fn point_port(&self, item: TypedElement<'_>, name: &str) -> PointPort {
        let port = self.port(item, name);
        let tables = self.binder.tables.borrow();
        let clock = tables.offsets.dt..tables.offsets.dt + 2;
        let is_fixed = port.loads.iter().all(|load| clock.contains(&load.offset));
        PointPort { port, origin: is_fixed.then_some(tables.world.origin as usize) }
    }
}
