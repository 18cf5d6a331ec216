//! The chains of a `dynamics`: which joints are particles, where the pose has them, and how they turn their bones.

use foldhash::{HashMap, HashSet};
use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::physics::chains::{aim_bone, carried_direction, follow_guide, inverse_rows, local_offset};
use kinerig_math::{Affine, V3};
use kinerig_runtime::executor::{Float, Matrix, Quat, Slot, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};
use kinerig_solve::physics::strands::Material;

use super::limit::{LIMIT, Limit};
use super::material::{ALONG, AT_TIP, KEY, MaterialBuilder, WHOLE};
use super::roots::roots;
use super::twins::{Instance, MIRROR};
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::posed::{Posed, joint_path, write_rotation, write_translation};

pub(super) const CHAIN: Descriptor = Descriptor::new(
    "chain",
    "A joint that stays where the pose puts it and turns, and those below it as particles. What it leaves out comes \
     from its preset.",
    &[
        &[
            Attribute::new(
                "root",
                Kind::Joint,
                "The first joint that turns. With a `*` for any text, each topmost joint that matches starts a chain.",
            )
            .required(),
            Attribute::new("tip", Kind::Joint, "The last particle. Without it the chain takes every branch."),
            Attribute::constant(
                "end",
                Type::Vec3,
                "A further particle, in the axes of each last joint, which then turns too.",
            )
            .unit(Unit::Length),
            Attribute::new(
                "guide",
                Kind::Joint,
                "The root of a chain of the same shape, whose directions stand in for the pose's.",
            ),
            Attribute::new(
                "preset",
                Kind::Name,
                "`hair`, `skirt`, `cape`, `tail`, `accessory`, `soft-tissue`, or a `<preset>`.",
            )
            .or("hair"),
            Attribute::new("collide", Kind::Choice(&["links", "joints", "none"]), "What of it meets colliders.")
                .or("links"),
            Attribute::new("priority", Kind::Choice(&["colliders", "limits"]), "Which hold where both cannot.")
                .or("colliders"),
            MIRROR,
        ],
        ALONG,
        AT_TIP,
        WHOLE,
    ],
)
.children(&[
    KEY,
    Descriptor::new(
        "bone",
        "Values for the particles at the far end of one bone.",
        &[&[Attribute::new("joint", Kind::Joint, "The joint at which the bone starts.").required()], ALONG, LIMIT],
    ),
    Descriptor::new(
        "skip",
        "A joint between `root` and `tip` that does not turn. One rigid bone leads past it.",
        &[&[Attribute::new("joint", Kind::Joint, "The joint.").required()]],
    ),
    Descriptor::new(
        "meets",
        "A group of colliders. A chain that lists none meets all.",
        &[&[Attribute::new("group", Kind::Name, "Its name.").required()]],
    ),
]);

/// A chain's root, or one of its particles.
pub(super) struct Node {
    /// `None` for the particle that `end` adds.
    pub joint: Option<JointId>,
    pub chain: usize,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub depth: usize,
    pub material: Material,
    pub limit: Limit,
    /// The joints between its parent's and its own, from the top down.
    skipped: Vec<JointId>,
}

impl Node {
    /// Composes the skipped joints under the matrix of the node's parent.
    fn past_skipped(&self, cx: &Context<'_>, parent: Matrix, view: View) -> Matrix {
        self.skipped.iter().fold(parent, |above, &joint| cx.matrix_under(above, joint, view))
    }
}

/// The joints of a chain's `<skip>`s. `path` leads from its root to its tip, if it has one.
fn skipped_joints(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    instance: Instance,
    path: Option<&[JointId]>,
) -> HashSet<JointId> {
    let between = path.and_then(|path| path.get(1..path.len().saturating_sub(1))).unwrap_or_default();
    let between: HashSet<JointId> = between.iter().copied().collect();
    let mut skipped = HashSet::default();
    for skip in item.children("skip") {
        let joint = instance.joint(cx, skip, "joint");
        if between.contains(&joint) {
            skipped.insert(joint);
        } else if cx.has_model() && joint != JointId::MODEL {
            let message = format!("`{}` is not between the chain's `root` and its `tip`", cx.joint_name(joint));
            cx.read.report(skip.error_at("joint", message));
        }
    }
    skipped
}

pub(super) struct Chain<'a> {
    pub item: TypedElement<'a>,
    pub instance: Instance,
    pub root: usize,
    pub is_one_way: bool,
    end: Option<V3<f32>>,
}

/// Each chain's nodes lie together, with parents before their children.
#[derive(Default)]
pub(super) struct Chains<'a> {
    pub chains: Vec<Chain<'a>>,
    pub nodes: Vec<Node>,
    pub by_joint: HashMap<JointId, usize>,
}

impl<'a> Chains<'a> {
    pub fn read(cx: &Context<'_>, item: TypedElement<'a>) -> Self {
        let mut chains = Self::default();
        for chain in item.children("chain") {
            let builder = MaterialBuilder::of(cx, chain);
            for (root, instance) in roots(cx, chain) {
                chains.add(cx, chain, root, instance, &builder);
            }
        }
        for chain in &chains.chains {
            let root = chains.nodes[chain.root].joint.unwrap_or(JointId::MODEL);
            let turns = |joint: &JointId| {
                chains
                    .by_joint
                    .get(joint)
                    .is_some_and(|&node| chains.nodes[node].chain != chains.nodes[chain.root].chain)
            };
            if let Some(above) = cx.ancestry(root).skip(1).find(turns) {
                let root = cx.joint_name(root);
                let above = cx.joint_name(above);
                let error =
                    chain.item.error_at("root", format!("`{root}` hangs from `{above}`, which another chain moves"));
                cx.read.report(error.with_help("let that chain branch, or put this one in a `<dynamics>` of its own"));
            }
        }
        if item.children("chain").next().is_none() {
            cx.read.report(item.element.error("`<dynamics>` needs a `<chain>`"));
        }
        chains
    }

    fn push(&mut self, joint: Option<JointId>, parent: Option<usize>, skipped: Vec<JointId>) {
        let index = self.nodes.len();
        let depth = parent.map_or(0, |parent| self.nodes[parent].depth + 1);
        parent.into_iter().for_each(|parent| self.nodes[parent].children.push(index));
        self.by_joint.extend(joint.map(|joint| (joint, index)));
        let chain = self.chains.len();
        let children = Vec::new();
        let material = Material::default();
        let limit = Limit::default();
        self.nodes.push(Node { joint, chain, parent, children, depth, material, limit, skipped });
    }

    fn add(
        &mut self,
        cx: &Context<'_>,
        item: TypedElement<'a>,
        root: JointId,
        instance: Instance,
        builder: &MaterialBuilder,
    ) {
        let first = self.nodes.len();
        let path = item.has("tip").then(|| instance.joint(cx, item, "tip")).map(|tip| match tip == root {
            true => Vec::new(),
            false => joint_path(cx, item, "tip", root, tip).unwrap_or_default(),
        });
        // The placeholder skeleton of a rig without a model has no hierarchy.
        let end = cx.read.vector(item, "end").or((!cx.has_model()).then_some(V3::axis(1)));
        if root == JointId::MODEL {
            return;
        }
        let is_skipped = skipped_joints(cx, item, instance, path.as_deref());
        let path = path.map(|path| path.into_iter().filter(|joint| !is_skipped.contains(joint)).collect_vec());
        let mut pending = std::collections::VecDeque::from([(root, None)]);
        while let Some((joint, parent)) = pending.pop_front() {
            if let Some(&other) = self.by_joint.get(&joint) {
                let error = item.error_at("root", format!("`{}` is in two chains", cx.joint_name(joint)));
                let other = &self.chains[self.nodes[other].chain].item.element.span;
                cx.read.report(error.with_note(format!("the other is at {other}")));
                continue;
            }
            let above = cx.ancestry(joint).skip(1).take_while(|above| is_skipped.contains(above));
            let mut skipped = above.collect_vec();
            skipped.reverse();
            self.push(Some(joint), parent, skipped);
            let index = self.nodes.len() - 1;
            let waiting = pending.len();
            match &path {
                Some(path) => pending.extend(path.get(self.nodes[index].depth + 1).map(|&next| (next, Some(index)))),
                None => pending.extend(cx.children(joint).map(|child| (child, Some(index)))),
            }
            if end.is_some() && pending.len() == waiting {
                self.push(None, Some(index), Vec::new());
            }
        }
        if self.nodes.len() == first + 1
            && path.as_ref().is_none_or(|_| item.element.attribute("tip") == item.element.attribute("root"))
        {
            let error = item.error_at("root", format!("the chain has no joint below `{}`", cx.joint_name(root)));
            cx.read.report(error.with_help("`end=\"0 10cm 0\"` gives a single joint a bone to swing"));
        }
        if self.nodes.len() > first {
            self.chains.push(Chain { item, instance, root: first, is_one_way: builder.is_one_way(), end });
            self.assign_materials(cx, item, instance, first, builder);
            self.assign_supported_masses(first, builder);
            let can_skip = !item.has("guide") && self.nodes[first].material.stretch == 0.0;
            if let Some(skip) = item.children("skip").next().filter(|_| !can_skip) {
                cx.read.report(skip.element.error("a chain with a `guide` or with `stretch` cannot skip joints"));
            }
        }
    }

    /// Gives the last chain's particles their materials.
    fn assign_materials(
        &mut self,
        cx: &Context<'_>,
        item: TypedElement<'_>,
        instance: Instance,
        first: usize,
        builder: &MaterialBuilder,
    ) {
        let mut overrides = HashMap::default();
        for bone in item.children("bone") {
            let joint = instance.joint(cx, bone, "joint");
            let own = (builder.clone().with_overrides(cx, bone), Limit::read(cx, bone));
            let node = self.by_joint.get(&joint).filter(|&&node| node >= first);
            let name = cx.joint_name(joint);
            match node.filter(|&&node| !self.nodes[node].children.is_empty()) {
                Some(&node) if overrides.insert(node, own).is_some() => {
                    cx.read.report(bone.error_at("joint", format!("`{name}` is listed twice")));
                }
                None if cx.has_model() && joint != JointId::MODEL => {
                    cx.read.report(bone.error_at("joint", format!("`{name}` is no joint that the chain turns")));
                }
                _ => {}
            }
        }
        // Distances from the first particle, and to the farthest tip below.
        let nodes = &self.nodes[first..];
        let length = |node: &Node| cx.at_rest(self.offset(cx, node, View::Rest)).length();
        let mut from_first = vec![0.0; nodes.len()];
        let mut to_tip = vec![0f32; nodes.len()];
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.depth > 1) {
            from_first[index] = from_first[node.parent.unwrap_or(first) - first] + length(node);
        }
        for (index, node) in nodes.iter().enumerate().skip(1).rev() {
            let parent = node.parent.unwrap_or(first) - first;
            to_tip[parent] = to_tip[parent].max(to_tip[index] + length(node));
        }
        for (index, node) in self.nodes[first..].iter_mut().enumerate() {
            let along = from_first[index] / (from_first[index] + to_tip[index]).max(1e-9);
            let own = node.parent.and_then(|parent| overrides.get(&parent));
            node.limit = own.map(|&(_, limit)| limit).unwrap_or_default();
            let material = own.map_or(builder, |(builder, _)| builder).at(along);
            node.material = Material { side_sine: node.limit.side_sine, ..material };
        }
    }

    /// Sums what hangs from each link of the last chain.
    fn assign_supported_masses(&mut self, first: usize, builder: &MaterialBuilder) {
        let has_spring =
            self.nodes[first + 1..].iter().any(|node| node.material.stiffness + node.material.bending > 0.0);
        let share = 1.0 - builder.sag(has_spring);
        for index in (first + 1..self.nodes.len()).rev() {
            let material = &mut self.nodes[index].material;
            material.supported_mass += share * material.gravity_scale / material.inverse_mass;
            let mass = material.supported_mass;
            if let Some(parent) = self.nodes[index].parent.filter(|&parent| parent != first && !builder.is_one_way()) {
                self.nodes[parent].material.supported_mass += mass;
            }
        }
    }

    /// The direction that is down at rest, as the parent of a chain's root now carries it.
    pub fn rest_down(&self, posed: &Posed<'_>, root: usize) -> Vec3 {
        let cx = posed.cx;
        let base = cx.parent(self.joint(root));
        let down = algebra::inverse_vector(cx, cx.model_matrix(base, View::Rest), cx.constant(-cx.body_axes().y));
        carried_direction(cx, posed.matrix(base), down)
    }

    /// A vector that a node's `<chain>` gives in the axes of the node's parent.
    fn stated_vector(&self, cx: &Context<'_>, node: &Node, vector: V3<f32>) -> Vec3 {
        let parent = node.parent.map_or(JointId::MODEL, |parent| self.joint(parent));
        let chain = &self.chains[node.chain];
        chain.instance.vector(cx, chain.item, parent, cx.constant(vector))
    }

    /// A node's place in its parent's axes.
    fn offset(&self, cx: &Context<'_>, node: &Node, view: View) -> Vec3 {
        let parent = node.parent.map_or(JointId::MODEL, |parent| self.joint(parent));
        let end =
            || cx.along_axes(parent, self.stated_vector(cx, node, self.chains[node.chain].end.unwrap_or(V3::ZERO)));
        let translation = node.joint.map_or_else(end, |joint| cx.translation(joint, view));
        if node.skipped.is_empty() {
            return translation;
        }
        algebra::point(cx, node.past_skipped(cx, cx.constant(Affine::identity()), view), translation)
    }

    /// In model space, the central direction of a node's limit, and its hinge.
    pub fn limit_axes(&self, posed: &Posed<'_>, node: &Node) -> [Vec3; 2] {
        let cx = posed.cx;
        let matrix = posed.matrix(node.parent.map_or(JointId::MODEL, |parent| self.joint(parent)));
        let centre = node
            .limit
            .axis
            .map_or_else(|| self.offset(cx, node, View::Current), |axis| self.stated_vector(cx, node, axis));
        let hinge = self.stated_vector(cx, node, node.limit.hinge.unwrap_or(V3::ZERO));
        [centre, hinge].map_each(|axis| algebra::vector(cx, matrix, axis))
    }

    pub fn joint(&self, node: usize) -> JointId {
        self.nodes[node].joint.unwrap_or(JointId::MODEL)
    }

    /// A name for a node's state.
    pub fn name(&self, cx: &Context<'_>, node: usize) -> String {
        match (self.nodes[node].joint, self.nodes[node].parent) {
            (None, Some(parent)) => format!("end of {}", cx.joint_name(self.joint(parent))),
            _ => format!("joint {}", cx.joint_name(self.joint(node))),
        }
    }

    /// Each node's model-space position in the animated pose. Where nothing animates a chain, the matrix of the root's
    /// parent is applied last, so that all before it folds to constants.
    pub fn goals(&self, posed: &Posed<'_>) -> Vec<Vec3> {
        let cx = posed.cx;
        let mut matrices = Vec::<Matrix>::new();
        let mut goals = Vec::new();
        for node in &self.nodes {
            let root = self.joint(self.chains[node.chain].root);
            let base = posed.matrix(cx.parent(root));
            let is_still = cx.is_constant(cx.rotation(root, View::Current).row());
            let top = if is_still { cx.constant(Affine::identity()) } else { base };
            let above = node.parent.map_or(top, |parent| matrices[parent]);
            let parent = node.past_skipped(cx, above, View::Current);
            let matrix = node.joint.map_or(above, |joint| cx.matrix_under(parent, joint, View::Current));
            let position = match node.children.is_empty() {
                true => algebra::point(cx, above, self.offset(cx, node, View::Current)),
                false => matrix.origin(),
            };
            matrices.push(matrix);
            goals.push(if is_still { algebra::point(cx, base, position) } else { position });
        }
        let own = goals.clone();
        for chain in self.chains.iter().filter(|chain| chain.item.has("guide")) {
            let mut pending = vec![(chain.root, chain.instance.joint(cx, chain.item, "guide"))];
            while let Some((node, guide)) = pending.pop() {
                let mut guides = cx.children(guide);
                for &child in &self.nodes[node].children {
                    let end = match (self.nodes[child].joint, guides.next()) {
                        (None, _) => {
                            algebra::point(cx, posed.matrix(guide), self.offset(cx, &self.nodes[child], View::Current))
                        }
                        (_, Some(next)) => {
                            pending.push((child, next));
                            posed.position(next)
                        }
                        (Some(joint), None) if guide != JointId::MODEL => {
                            let guide = cx.joint_name(guide);
                            let joint = cx.joint_name(joint);
                            cx.read.report(
                                chain
                                    .item
                                    .error_at("guide", format!("the guide has no joint below `{guide}` for `{joint}`")),
                            );
                            continue;
                        }
                        _ => continue,
                    };
                    goals[child] = follow_guide(cx, goals[node], (own[node], own[child]), (posed.position(guide), end));
                }
            }
        }
        goals
    }

    /// Turns each joint towards its first child by the shortest arc. Other children move, and keep their distance.
    pub fn write(&self, posed: &Posed<'_>, positions: &[Vec3], weight: Float) {
        let cx = posed.cx;
        let inverse = self
            .chains
            .iter()
            .map(|chain| inverse_rows(cx, posed.matrix(cx.parent(self.joint(chain.root)))))
            .collect_vec();
        // Each node's rotation and scale, in the space of its root's parent.
        let mut frames: Vec<(Quat, Vec3)> = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let (mut above, mut above_scale) =
                node.parent.map_or_else(|| (cx.zero(), cx.constant(V3::ONE)), |parent| frames[parent]);
            for &joint in &node.skipped {
                above = algebra::multiply(cx, above, cx.rotation(joint, View::Current));
                above_scale = algebra::times(cx, above_scale, cx.scale(joint, View::Current));
            }
            let Some((joint, &first_child)) = node.joint.zip(node.children.first()) else {
                frames.push((above, above_scale));
                continue;
            };
            let local = (cx.rotation(joint, View::Current), cx.scale(joint, View::Current));
            let inverse = inverse[node.chain];
            let offset = self.offset(cx, &self.nodes[first_child], View::Current);
            let span = |child| (positions[index], positions[child]);
            let (local, rotation, mut scale) =
                aim_bone(cx, (above, above_scale), local, offset, inverse, span(first_child));
            write_rotation(cx, joint, local, weight);
            if cx.is_compensated(joint) {
                scale = algebra::ratio(cx, scale, cx.scale(cx.parent(joint), View::Current));
            }
            for &child in
                node.children.iter().filter(|&&child| child != first_child || self.nodes[child].material.stretch > 0.0)
            {
                let offset = local_offset(cx, (rotation, scale), inverse, span(child));
                self.nodes[child].joint.into_iter().for_each(|child| write_translation(cx, child, offset, weight));
            }
            frames.push((rotation, scale));
        }
    }
}
