//! A skinned model's measurements in its rest pose.

use std::collections::BTreeMap;

use glam::{Mat3, Vec3};
use kinerig_anim::{Body, BodyKind, CollectVec, Mesh, side};
use kinerig_formats::Model;

/// The height of the human that the presets and the rules of thumb are for, in metres.
pub(super) const HUMAN_SIZE: f32 = 1.7;
/// A smaller weight does not count as holding a vertex.
const MIN_WEIGHT: f32 = 0.1;

/// Lengths are the rig's metres, in model space.
pub(super) struct Survey<'a> {
    pub model: &'a Model,
    pub body: Body,
    /// The rig's `scale`, which is not 1 for a creature whose size shows that its file has the wrong unit.
    pub scale: f32,
    /// The rig's metres in one unit of the model.
    pub unit: f32,
    /// A humanoid's height, or else the longest side of the box round the skin.
    pub size: f32,
    pub positions: Vec<Vec3>,
    pub children: Vec<Vec<usize>>,
    /// For each joint, the skinned vertices that follow it more than any other.
    pub points: Vec<Vec<Vec3>>,
    /// For each mesh, the joint that each vertex follows most.
    pub owners: Vec<Vec<usize>>,
    /// Whether each joint has a weight that counts on some vertex.
    pub has_skin: Vec<bool>,
    /// For two joints in ascending order, how many vertices and edges they share.
    pub seams: BTreeMap<[usize; 2], usize>,
    /// Each joint's axes, of unit length.
    axes: Vec<Mat3>,
    /// The left and the right joint of each pair in the limbs.
    twins: Vec<(usize, usize)>,
}

impl<'a> Survey<'a> {
    pub fn new(model: &'a Model) -> Self {
        let skeleton = &model.skeleton;
        let count = skeleton.joints().len();
        let matrices = skeleton.model_matrices(&skeleton.rest_pose());
        let body = Body::of(skeleton);
        let mut survey = Self {
            model,
            twins: body.twins(skeleton),
            body,
            scale: 1.0,
            unit: model.unit,
            size: 1.0,
            positions: Vec::new(),
            children: vec![Vec::new(); count],
            points: vec![Vec::new(); count],
            owners: Vec::new(),
            has_skin: vec![false; count],
            seams: BTreeMap::new(),
            axes: Vec::new(),
        };
        for mesh in &model.meshes {
            let owners = survey.add_skin(mesh, &mesh.deform(&matrices, &[]).0);
            survey.owners.push(owners);
        }
        survey.measure();
        for (index, matrix) in matrices.iter().enumerate() {
            survey.positions.push(Vec3::from(matrix.translation) * survey.unit);
            let [x, y, z] = [0, 1, 2].map(|axis| Vec3::from(matrix.matrix3.col(axis)).normalize_or(Vec3::AXES[axis]));
            survey.axes.push(Mat3::from_cols(x, y, z));
            if let Some(parent) = survey.parent(index) {
                survey.children[parent].push(index);
            }
        }
        survey
    }

    /// Returns the joint that each vertex follows most.
    fn add_skin(&mut self, mesh: &Mesh, positions: &[Vec3]) -> Vec<usize> {
        let Some(skin) = &mesh.skin else { return vec![mesh.joint; positions.len()] };
        let mut owners = Vec::new();
        for (vertex, position) in positions.iter().enumerate() {
            let influences = skin.vertex(vertex);
            let heaviest = influences.iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
            let owner = heaviest.map_or(mesh.joint, |influence| skin.joints[influence.bone as usize]);
            owners.push(owner);
            self.points[owner].extend(position.is_finite().then_some(position));
            for influence in influences.iter().filter(|influence| influence.weight >= MIN_WEIGHT) {
                let joint = skin.joints[influence.bone as usize];
                self.has_skin[joint] = true;
                self.add_seam(owner, joint);
            }
        }
        for triangle in &mesh.triangles {
            let [a, b, c] = triangle.map(|corner| owners[corner as usize]);
            self.add_seam(a, b);
            self.add_seam(b, c);
        }
        owners
    }

    fn add_seam(&mut self, a: usize, b: usize) {
        if a != b {
            *self.seams.entry([a.min(b), a.max(b)]).or_default() += 1;
        }
    }

    /// Finds the size and the scale, and brings the points to the rig's metres.
    fn measure(&mut self) {
        let [low, high] = bounds(&self.points.concat());
        let sides = (high - low) * self.model.unit;
        let size = if self.is_humanoid() { sides.dot(self.body.up.abs()) } else { sides.max_element() };
        let size = if size.is_normal() && size > 0.0 { size } else { 1.0 };
        self.scale = match size {
            _ if self.body.legs.is_empty() => 1.0,
            ..0.05 => 0.01,
            500.0.. => 1000.0,
            30.0.. => 100.0,
            _ => 1.0,
        };
        self.size = size / self.scale;
        self.unit = self.model.unit / self.scale;
        for point in self.points.iter_mut().flatten() {
            *point *= self.unit;
        }
    }

    pub fn is_humanoid(&self) -> bool {
        self.body.kind == BodyKind::Humanoid
    }

    pub fn name(&self, joint: usize) -> &str {
        &self.model.skeleton.joints()[joint].name
    }

    pub fn names(&self, joints: &[usize]) -> Vec<&str> {
        joints.iter().map(|&joint| self.name(joint)).collect_vec()
    }

    /// A joint's part, or else its name, or its path if the name repeats.
    pub fn reference(&self, joint: usize) -> String {
        match self.body.parts().filter(|own| own.1 == joint && !self.body.legs.is_empty()).last() {
            Some((part, _)) => format!("@{part}"),
            None => self.model.skeleton.unique_name(joint),
        }
    }

    pub fn parent(&self, joint: usize) -> Option<usize> {
        self.model.skeleton.joints()[joint].parent
    }

    /// A joint, and then those above it.
    pub fn ancestry(&self, joint: usize) -> impl Iterator<Item = usize> {
        self.model.skeleton.ancestry(joint)
    }

    /// A joint and those below it, parents first.
    pub fn subtree(&self, top: usize) -> Vec<usize> {
        let mut joints = vec![top];
        let mut next = 0;
        while let Some(&joint) = joints.get(next) {
            joints.extend_from_slice(&self.children[joint]);
            next += 1;
        }
        joints
    }

    /// A vector of model space in a joint's axes.
    pub fn in_axes(&self, joint: usize, vector: Vec3) -> Vec3 {
        Some(self.axes[joint].inverse() * vector).filter(|own| own.is_finite()).unwrap_or(vector)
    }

    /// A vector in a joint's axes, in model space.
    pub fn out_of_axes(&self, joint: usize, vector: Vec3) -> Vec3 {
        self.axes[joint] * vector
    }

    /// The axis about which a joint turns from forward to down, in its own axes.
    pub fn hinge_axis(&self, joint: usize) -> Vec3 {
        self.in_axes(joint, self.body.up).cross(self.in_axes(joint, self.body.forward))
    }

    /// The joint whose name is another's with the sides exchanged.
    pub fn twin(&self, joint: usize) -> Option<usize> {
        self.model.skeleton.find(&side::opposite(self.name(joint))?)
    }

    /// The joint of the limb on the other side, or the same one if it is in no limb.
    pub fn opposite(&self, joint: usize) -> usize {
        let pair = self.twins.iter().find(|pair| pair.0 == joint || pair.1 == joint);
        pair.map_or(joint, |&(left, right)| if left == joint { right } else { left })
    }

    /// A vector's image on the body's other side.
    pub fn reflected(&self, vector: Vec3) -> Vec3 {
        vector.reflect(self.body.left)
    }
}

/// The low and the high corner of the box round some points.
pub(super) fn bounds(points: &[Vec3]) -> [Vec3; 2] {
    points.iter().fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[low, high], &point| [low.min(point), high.max(point)])
}
