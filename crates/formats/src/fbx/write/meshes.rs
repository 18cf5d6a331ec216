//! Each node's geometry, with its materials, skin and blend shapes.

use std::collections::{BTreeMap, HashMap, HashSet};

use glam::{Affine3A, DAffine3, Vec3};
use kinerig_anim::{CollectVec, Mesh, MorphTarget, portable};

use super::bind_pose::{BindPose, matrix_record, to_f32};
use super::geometry::{Geometry, flatten};
use super::materials::MaterialWriter;
use super::objects::{Id, Objects};
use super::record::{Record, int, properties, property, text};
use super::scene::{Scene, is_mesh_itself};
use super::space::FileSpace;
use crate::appearance::Surface;
use crate::model::Model;

pub(super) struct MeshWriter<'a> {
    pub model: &'a Model,
    pub surfaces: &'a [Surface],
    pub scene: &'a Scene,
    pub space: &'a FileSpace,
    /// Of the scene's nodes.
    pub ids: &'a [Id],
}

/// The meshes of one node, each with the index that its first vertex has among them all.
type Parts<'a> = [(&'a Mesh, usize)];

impl MeshWriter<'_> {
    /// Returns the blend-shape channels of each morph.
    pub fn write(&self, objects: &mut Objects, materials: &mut MaterialWriter) -> HashMap<usize, Vec<Id>> {
        let mut bind_pose = BindPose::new(self.scene);
        let mut channels = HashMap::new();
        let mut skinned = HashSet::new();
        for (node, indices) in &self.scene.mesh_nodes {
            let meshes = indices.iter().map(|&index| (&self.model.meshes[index], &self.surfaces[index])).collect_vec();
            let firsts =
                meshes.iter().scan(0, |next, (mesh, _)| Some(std::mem::replace(next, *next + mesh.positions.len())));
            let parts: Vec<(&Mesh, usize)> = meshes.iter().map(|(mesh, _)| *mesh).zip(firsts).collect_vec();
            let bones = self.bones(parts[0].0);
            let inverses = bones.values().copied().collect_vec();
            let change = bind_pose.bind(*node, &inverses, self.model.fbx.is_some(), self.scene);
            let to_file = to_f32(change) * Affine3A::from_scale(self.space.stretch);

            let geometry = Geometry::new(&meshes, to_file, portable::determinant(to_file.matrix3) < 0.0);
            let id = objects.add("Geometry", &parts[0].0.name, "Mesh", geometry.records());
            objects.connect(id, self.ids[*node]);
            for material in geometry.materials() {
                let material = materials.id(objects, material);
                objects.connect(material, self.ids[*node]);
            }
            self.write_shapes(objects, id, &parts, to_file, &mut channels);
            if !bones.is_empty() {
                let skin = objects.add("Deformer", &parts[0].0.name, "Skin", skin_records(&parts));
                objects.connect(skin, id);
                let mut weights = weights_by_bone(&parts);
                for (bone, (joint, inverse)) in bones {
                    let inverse = inverse * change.inverse();
                    let link = Some(bind_pose.rest[*node] * inverse.inverse()).filter(DAffine3::is_finite);
                    let link = bind_pose.nudge(joint, link.unwrap_or(bind_pose.rest[joint]));
                    let mut records = cluster_records(weights.remove(&bone).unwrap_or_default(), inverse, link);
                    records.push(matrix_record("TransformAssociateModel", bind_pose.armature(self.scene, joint)));
                    let cluster = objects.add("Deformer", &self.scene.nodes.joints()[joint].name, "Cluster", records);
                    objects.connect(cluster, skin);
                    objects.connect(self.ids[joint], cluster);
                }
                skinned.insert(*node);
            }
        }
        bind_pose.write(objects, self.scene, self.ids, &skinned);
        channels
    }

    /// The node and the inverse bind matrix, in the file's space, of each bone of a mesh's skin.
    fn bones(&self, mesh: &Mesh) -> BTreeMap<u32, (usize, DAffine3)> {
        let all = mesh.skin.iter().flat_map(|skin| skin.joints.iter().zip(&skin.inverse_bind));
        let converted = all.map(|(&joint, &inverse)| (joint, self.space.matrix(inverse).as_daffine3()));
        let mut bones = BTreeMap::new();
        bones.extend((0..).zip(converted).filter(|(_, (joint, _))| !is_mesh_itself(self.model, mesh, *joint)));
        bones
    }

    fn write_shapes(
        &self,
        objects: &mut Objects,
        geometry: Id,
        parts: &Parts,
        to_file: Affine3A,
        channels: &mut HashMap<usize, Vec<Id>>,
    ) {
        let mut by_morph = BTreeMap::<usize, Vec<(&MorphTarget, usize)>>::new();
        for &(mesh, first) in parts {
            mesh.morph_targets
                .iter()
                .for_each(|target| by_morph.entry(target.morph).or_default().push((target, first)));
        }
        if by_morph.is_empty() {
            return;
        }
        let deformer = objects.add("Deformer", &parts[0].0.name, "BlendShape", vec![int("Version", 100)]);
        objects.connect(deformer, geometry);
        for (index, targets) in by_morph {
            let morph = &self.scene.nodes.morphs()[index];
            let mut weights: Vec<f32> =
                targets.iter().flat_map(|(own, _)| &own.in_betweens).map(|shape| shape.0).collect_vec();
            weights.push(1.0);
            tiny_sort::stable::sort_by(&mut weights, f32::total_cmp);
            weights.dedup();
            let percent = f64::from(morph.rest) * 100.0;
            let records = vec![
                int("Version", 100),
                properties(vec![property("DeformPercent", "Number", "A+").double(percent)]),
                Record::new("DeformPercent").double(percent),
                Record::new("FullWeights").doubles(&weights.iter().map(|weight| weight * 100.0).collect_vec()),
            ];
            let channel = objects.add("Deformer", &morph.name, "BlendShapeChannel", records);
            objects.connect(channel, deformer);
            channels.entry(index).or_default().push(channel);
            for weight in weights {
                let name = if weight == 1.0 { morph.name.clone() } else { format!("{}_{weight}", morph.name) };
                let shape = objects.add("Geometry", &name, "Shape", shape_records(&targets, weight, to_file));
                objects.connect(shape, channel);
            }
        }
    }
}

/// The vertices that a morph's targets move at one weight.
fn shape_records(targets: &[(&MorphTarget, usize)], weight: f32, to_file: Affine3A) -> Vec<Record> {
    let mut moved = BTreeMap::<i32, Vec3>::new();
    for &(target, first) in targets {
        let mut offsets = vec![Vec3::ZERO; target.offsets.len()];
        target.apply(weight, &mut offsets);
        for (vertex, offset) in (first as i32..).zip(offsets).filter(|(_, offset)| *offset != Vec3::ZERO) {
            *moved.entry(vertex).or_default() += to_file.transform_vector3(offset);
        }
    }
    // Readers drop a shape with no vertices.
    if moved.is_empty() {
        moved.insert(0, Vec3::ZERO);
    }
    let (vertices, offsets): (Vec<i32>, Vec<Vec3>) = moved.into_iter().unzip();
    vec![
        int("Version", 100),
        Record::new("Indexes").ints(&vertices),
        Record::new("Vertices").doubles(&flatten(&offsets)),
        Record::new("Normals").doubles(&vec![0.0; 3 * vertices.len()]),
    ]
}

fn skin_records(parts: &Parts) -> Vec<Record> {
    let mut shares = Vec::new();
    for &(mesh, first) in parts {
        shares.extend(mesh.skin.iter().flat_map(|skin| &skin.dual_quaternion));
        shares.resize(first + mesh.positions.len(), 0.0);
    }
    let mut records = vec![int("Version", 101), Record::new("Link_DeformAcuracy").double(50.0)];
    if shares.iter().all(|&share| share == 1.0) {
        records.push(text("SkinningType", "DualQuaternion"));
    } else if shares.iter().any(|&share| share != 0.0) {
        records.push(text("SkinningType", "Blend"));
        records.push(Record::new("Indexes").ints(&Vec::from_iter(0..shares.len() as i32)));
        records.push(Record::new("BlendWeights").doubles(&shares));
    }
    records
}

/// For each bone, the vertices that it holds and their weights.
fn weights_by_bone(parts: &Parts) -> HashMap<u32, (Vec<i32>, Vec<f32>)> {
    let mut weights = HashMap::<u32, (Vec<i32>, Vec<f32>)>::new();
    for (skin, first) in parts.iter().filter_map(|(mesh, first)| Some((mesh.skin.as_ref()?, *first))) {
        for (vertex, influences) in (first as i32..).zip(skin.influences.chunks(skin.influences_per_vertex)) {
            for influence in influences.iter().filter(|influence| influence.weight > 0.0) {
                let (vertices, shares) = weights.entry(influence.bone).or_default();
                match shares.last_mut().filter(|_| vertices.last() == Some(&vertex)) {
                    Some(repeated) => *repeated += influence.weight,
                    None => {
                        vertices.push(vertex);
                        shares.push(influence.weight);
                    }
                }
            }
        }
    }
    weights
}

fn cluster_records((vertices, weights): (Vec<i32>, Vec<f32>), inverse_bind: DAffine3, link: DAffine3) -> Vec<Record> {
    let mut records = vec![int("Version", 100), text("UserData", "").text("")];
    if !vertices.is_empty() {
        records.extend([Record::new("Indexes").ints(&vertices), Record::new("Weights").doubles(&weights)]);
    }
    records.extend([matrix_record("Transform", inverse_bind), matrix_record("TransformLink", link)]);
    records
}
