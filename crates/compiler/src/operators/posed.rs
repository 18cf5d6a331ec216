//! The pose that an operator starts from, when it reads joints below those that it drives.
//!
//! Asking the stage for such a joint would mean waiting for the operator's own result. So these are composed here,
//! from local channels, which a writer sees as the lower layers left them.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use kinerig_anim::CollectVec;
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_runtime::executor::{Float, Matrix, Quat, Vec3};

use crate::bind::{Context, Goal, JointId, TypedElement, View};

/// The model-space pose as it is before an operator writes to the joints that it drives.
pub(super) struct Posed<'a> {
    pub cx: &'a Context<'a>,
    driven: HashSet<JointId>,
    matrices: RefCell<HashMap<JointId, Matrix>>,
    rotations: RefCell<HashMap<JointId, Quat>>,
}

impl<'a> Posed<'a> {
    pub fn new(cx: &'a Context<'a>, driven: impl IntoIterator<Item = JointId>) -> Self {
        Self { cx, driven: driven.into_iter().collect(), matrices: RefCell::default(), rotations: RefCell::default() }
    }

    /// Composes a joint's model-space value down from its topmost driven ancestor. `stage` gives the value above that
    /// ancestor, and `under` composes one joint under its parent.
    fn composed<S: Copy>(
        &self,
        joint: JointId,
        cache: &RefCell<HashMap<JointId, S>>,
        stage: impl Fn(JointId) -> S,
        under: impl Fn(S, JointId) -> S,
    ) -> S {
        let mut cache = cache.borrow_mut();
        let mut path: Vec<JointId> =
            self.cx.ancestry(joint).take_while(|joint| !cache.contains_key(joint)).collect_vec();
        let above = |path: &[JointId]| path.last().map_or(joint, |&top| self.cx.parent(top));
        let start = cache.get(&above(&path)).copied().unwrap_or_else(|| {
            path.truncate(path.iter().rposition(|joint| self.driven.contains(joint)).map_or(0, |top| top + 1));
            stage(above(&path))
        });
        path.into_iter().rev().fold(start, |parent, joint| *cache.entry(joint).or_insert(under(parent, joint)))
    }

    pub fn matrix(&self, joint: JointId) -> Matrix {
        let cx = self.cx;
        let view = View::Current;
        self.composed(joint, &self.matrices, |j| cx.model_matrix(j, view), |parent, j| cx.matrix_under(parent, j, view))
    }

    pub fn rotation(&self, joint: JointId) -> Quat {
        let cx = self.cx;
        let view = View::Current;
        let under = |parent, joint| algebra::multiply(cx, parent, cx.rotation(joint, view));
        self.composed(joint, &self.rotations, |joint| cx.model_rotation(joint, view), under)
    }

    pub fn position(&self, joint: JointId) -> Vec3 {
        algebra::point(self.cx, self.matrix(self.cx.parent(joint)), self.cx.translation(joint, View::Current))
    }
}

/// Blends a joint's local rotation towards `local` by `weight`.
pub(super) fn write_rotation(cx: &Context<'_>, joint: JointId, local: Quat, weight: Float) {
    cx.set_rotation(joint, Goal { value: cx.rotation(joint, View::Current).blend(cx, local, weight), idle: None });
}

/// Blends a joint's local translation towards `local` by `weight`.
pub(super) fn write_translation(cx: &Context<'_>, joint: JointId, local: Vec3, weight: Float) {
    cx.set_translation(
        joint,
        Goal { value: cx.translation(joint, View::Current).blend(cx, local, weight), idle: None },
    );
}

/// The joints from `top` down to `bottom`, both included, if the one is above the other. If not, that is reported at
/// `attribute`, unless there is no model or a name was wrong.
pub(super) fn joint_path(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    attribute: &str,
    top: JointId,
    bottom: JointId,
) -> Option<Vec<JointId>> {
    let mut joints: Vec<JointId> = cx.ancestry(bottom).collect_vec();
    let depth = joints.iter().position(|&joint| joint == top).filter(|&depth| depth > 0);
    if depth.is_none() && cx.has_model() && top != JointId::MODEL && bottom != JointId::MODEL {
        let top = cx.joint_name(top);
        let bottom = cx.joint_name(bottom);
        let above: Vec<&str> = joints.iter().skip(1).take(6).map(|&joint| cx.joint_name(joint)).collect_vec();
        let error = item.error_at(attribute, format!("`{bottom}` is not below `{top}`"));
        cx.read.report(match above.is_empty() {
            true => error.with_help(format!("`{bottom}` has no parent")),
            false => error.with_help(format!("above `{bottom}` are `{}`", above.join("`, `"))),
        });
    }
    joints.truncate(depth? + 1);
    joints.reverse();
    Some(joints)
}
