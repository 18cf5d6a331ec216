//! The mirror symmetry of a skeleton, by which poses, helpers and their drivers are reflected.

use glam::{DAffine3, DMat3, DVec3, Mat3, Vec3};
use kinerig_anim::{CollectVec, MapEach, Skeleton, portable, side};
use kinerig_fitting::skinning::helper::Parameters;

use super::options::HelperOptions;
use super::poses::{Pose, rotation_from_rest};
use super::sources::Source;
use super::welded_mesh::WeldedMesh;

/// How far a joint may be from its twin's mirror image, in radii of the mesh.
const TOLERANCE: f64 = 0.02;

pub(super) struct Symmetry {
    /// The reflection, in unit-sphere space.
    pub reflection: DAffine3,
    /// Each joint's mirror image, which is itself for one in the middle, and then each further [`Source`]'s.
    twins: Vec<Option<usize>>,
    /// For each of those that has a twin, the reflection from its axes to the twin's.
    maps: Vec<Mat3>,
}

pub(super) fn unit_axes(matrix: DMat3) -> DMat3 {
    DMat3::from_cols(matrix.x_axis.normalize(), matrix.y_axis.normalize(), matrix.z_axis.normalize())
}

impl Symmetry {
    /// `None` unless the limbs are mirror images of each other, and the options treat both sides alike.
    pub fn find(mesh: &WeldedMesh<'_>, sources: &[Source], options: &HelperOptions<'_>) -> Option<Self> {
        let skeleton = mesh.skeleton();
        let joints = skeleton.joints();
        let body = mesh.rig.body();
        let into_sphere = mesh.sphere.matrix().inverse();
        let place = |joint: usize| into_sphere.transform_point3(mesh.bind[joint].translation);
        let mut twins = (0..joints.len())
            .map(|joint| {
                let named = side::opposite(&joints[joint].name).and_then(|name| skeleton.find(&name));
                Some(named.unwrap_or(joint))
            })
            .collect_vec();
        let limbs = body.twins(skeleton);
        for &(left, right) in &limbs {
            twins[left] = Some(right);
            twins[right] = Some(left);
        }
        let normal = limbs.iter().map(|&(left, right)| place(left) - place(right)).sum::<DVec3>().try_normalize()?;
        let middles = limbs.iter().map(|&(left, right)| place(left).midpoint(place(right)).dot(normal));
        let offset = middles.sum::<f64>() / limbs.len() as f64;
        let flip = |axis: DVec3| axis - normal * (2.0 * normal.dot(axis));
        let matrix = DMat3::from_cols(flip(DVec3::X), flip(DVec3::Y), flip(DVec3::Z));
        let reflection = DAffine3::from_mat3_translation(matrix, normal * (2.0 * offset));

        let named = twins.clone();
        let mut maps = vec![Mat3::IDENTITY; joints.len()];
        for &joint in skeleton.order() {
            let Some(twin) = named[joint] else { continue };
            let [own, other] = [joint, twin].map_each(|joint| unit_axes(mesh.bind[joint].matrix3));
            maps[joint] = (other.transpose() * matrix * own).as_mat3();
            let is_in_place = reflection.transform_point3(place(joint)).distance(place(twin)) < TOLERANCE;
            let is_above_body =
                body.hips.is_some_and(|hips| skeleton.ancestry(hips).skip(1).any(|above| above == joint));
            // A rest pose that is not the bind pose may turn the two sides differently.
            let rests_alike = joints[joint].parent.is_none_or(|parent| {
                let [own, other] = [joint, twin].map_each(|joint| Mat3::from_quat(joints[joint].rest.rotation()));
                twin == joint || (maps[parent] * own).abs_diff_eq(other * maps[joint], 0.05)
            });
            let is_mutual = named[twin] == Some(joint) && maps[joint].determinant() < 0.0;
            if !(is_mutual && rests_alike && (is_in_place || is_above_body)) {
                twins[joint] = None;
                twins[twin] = None;
            }
        }

        for &Source { joint, base } in &sources[joints.len()..] {
            let image = |joint: usize| Source { joint, base: base.and_then(|base| twins[base]) };
            let twin = twins[joint].map(image).filter(|twin| twin.base.is_some());
            twins.push(twin.and_then(|twin| sources.iter().position(|&source| source == twin)));
            maps.push(maps[joint]);
        }

        let is_even = |names: &[String]| {
            let own = names.iter().filter_map(|name| skeleton.find(name)).collect_vec();
            own.iter().all(|&joint| twins[joint].is_some_and(|twin| own.contains(&twin)))
        };
        let mut main_joints = body.legs.iter().chain(&body.arms).flat_map(|limb| [limb.upper, limb.lower]);
        let is_symmetric = main_joints.all(|joint| twins[joint].is_some());
        let is_free = options.locked_vertices.is_empty() && is_even(&options.locked_bones) && is_even(&options.region);
        (is_symmetric && is_free).then_some(Self { reflection, twins, maps })
    }

    pub fn twin(&self, joint: usize) -> Option<usize> {
        self.twins[joint]
    }

    /// The rotation vector of a joint's twin that mirrors this one of the joint.
    pub fn rotation(&self, joint: usize, vector: Vec3) -> Vec3 {
        -(self.maps[joint] * vector)
    }

    /// The same for the rotation vectors of several sources in a row.
    pub fn rotations(&self, sources: &[usize], vectors: &[f32]) -> Vec<f32> {
        let pairs = sources.iter().zip(vectors.chunks(3));
        pairs.flat_map(|(&source, vector)| self.rotation(source, Vec3::from_slice(vector)).to_array()).collect_vec()
    }

    /// Only rotations are mirrored, since fitted helpers follow nothing else.
    pub fn pose(&self, skeleton: &Skeleton, pose: &Pose) -> Pose {
        let mut mirrored = pose.clone();
        for joint in 0..pose.len() {
            let Some(twin) = self.twin(joint).filter(|&twin| twin < pose.len()) else { continue };
            let turn = portable::from_scaled_axis(self.rotation(joint, rotation_from_rest(skeleton, pose, joint)));
            mirrored[twin] = pose[twin].with_rotation(skeleton.joints()[twin].rest.rotation() * turn);
        }
        mirrored
    }

    /// The rest transform of a helper's twin. Its x axis is reversed, which keeps its handedness.
    pub fn rest(&self, rest: DAffine3) -> DAffine3 {
        self.reflection * rest * DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0))
    }
}

/// What turns a helper's parameters into its twin's.
pub(super) const PARAMETER_SIGNS: Parameters =
    Parameters::from_array_storage(nalgebra::ArrayStorage([[-1.0, 1.0, 1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0]]));

/// With a symmetry, each training pose is followed by its mirror image.
pub(super) fn mirrored_frame(frame: usize) -> usize {
    frame ^ 1
}
