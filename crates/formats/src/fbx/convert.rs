//! ufbx's values, errors and allocators as Kinerig's types.

use glam::{Affine3A, DQuat, DVec3, Vec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Limits};
use ufbx::ErrorType;

pub(super) fn allocator(limits: &Limits) -> ufbx::AllocatorOpts {
    ufbx::AllocatorOpts { memory_limit: limits.file_bytes, ..Default::default() }
}

pub(super) fn to_diagnostic(error: &ufbx::Error, limits: &Limits) -> Diagnostic {
    match error.type_ {
        ErrorType::MemoryLimit => exceeded("the data that the file claims", "file_bytes", limits.file_bytes),
        _ => Diagnostic::error(format!("the file is damaged or is not FBX: {}", error.description)),
    }
}

/// The joint index of each node. The scene's own root, which never moves, has none.
pub(super) struct JointOfNode(Vec<Option<usize>>);

impl JointOfNode {
    pub(crate) fn new(scene: &ufbx::Scene) -> Self {
        let mut next = 0..;
        Self(scene.nodes.iter().map(|node| if node.is_root { None } else { next.next() }).collect_vec())
    }

    pub(crate) fn get(&self, node: &ufbx::Node) -> Option<usize> {
        self.0[node.element.typed_id as usize]
    }
}

pub(super) fn vec3(v: ufbx::Vec3) -> Vec3 {
    DVec3::new(v.x, v.y, v.z).as_vec3()
}

pub(super) fn quat(q: ufbx::Quat) -> glam::Quat {
    DQuat::from_xyzw(q.x, q.y, q.z, q.w).as_quat()
}

pub(super) fn affine(m: &ufbx::Matrix) -> Affine3A {
    let columns = [m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13, m.m23];
    Affine3A::from_cols_array(&columns.map(|entry| entry as f32))
}
