//! A `Geometry`: vertices, polygons, and the layers of normals, UVs, colours and materials.

use std::collections::HashMap;

use glam::{Affine3A, Vec2, Vec3};
use kinerig_anim::{CollectVec, MapEach, Mesh, portable};

use super::record::{Record, int, text};
use crate::appearance::Surface;
use crate::image::linear_to_srgb;

/// The meshes of one node, merged, in the file's space.
#[derive(Default)]
pub(super) struct Geometry {
    positions: Vec<Vec3>,
    surface: Surface,
    /// Whether polygons must be turned over.
    is_mirrored: bool,
}

impl Geometry {
    /// `to_file` takes the meshes' vertices to the file's.
    pub fn new(parts: &[(&Mesh, &Surface)], to_file: Affine3A, is_mirrored: bool) -> Self {
        let mut merged = Self { is_mirrored, ..Self::default() };
        for (mesh, surface) in parts {
            merged.surface.append(surface, merged.positions.len());
            if surface.normals.is_empty() {
                merged.surface.normals.extend(surface.at_corners(&smooth_normals(mesh)));
            }
            merged.positions.extend(mesh.positions.iter().map(|&position| to_file.transform_point3(position)));
        }
        let to_normals = portable::inverse(to_file).matrix3.transpose();
        merged.surface.normals.iter_mut().for_each(|normal| *normal = (to_normals * *normal).normalize_or(Vec3::Y));
        merged
    }

    /// The materials that its polygons use, in the order of the node's slots.
    pub fn materials(&self) -> Vec<Option<usize>> {
        let mut materials: Vec<Option<usize>> =
            self.surface.polygons.iter().map(|polygon| polygon.material).collect_vec();
        tiny_sort::stable::sort(&mut materials);
        materials.dedup();
        if materials == [None] { Vec::new() } else { materials }
    }

    pub fn records(&self) -> Vec<Record> {
        let surface = &self.surface;
        let mut order = Vec::<usize>::with_capacity(surface.corners.len());
        let mut indices = Vec::with_capacity(surface.corners.len());
        for count in surface.polygons.iter().map(|polygon| polygon.corners as usize) {
            let first = order.len();
            order.extend(
                (0..count).map(|corner| first + if self.is_mirrored { (count - corner) % count } else { corner }),
            );
            indices.extend(order[first..].iter().map(|&corner| surface.corners[corner] as i32));
            // A polygon's last index is stored inverted.
            indices[first + count - 1] ^= -1;
        }
        let mut records = vec![
            int("GeometryVersion", 124),
            Record::new("Vertices").doubles(&flatten(&self.positions)),
            Record::new("PolygonVertexIndex").ints(&indices),
        ];
        let mut layers = Layers::default();
        if !order.is_empty() {
            self.add_elements(&mut layers, &order);
        }
        records.extend(layers.into_records());
        records
    }

    fn add_elements(&self, layers: &mut Layers, order: &[usize]) {
        let surface = &self.surface;
        let normals: Vec<Vec3> = order.iter().map(|&corner| surface.normals[corner]).collect_vec();
        layers.add(
            "LayerElementNormal",
            0,
            "",
            "ByPolygonVertex",
            vec![Record::new("Normals").doubles(&flatten(&normals))],
        );
        for (layer, (name, uvs)) in surface.uv_sets.iter().enumerate() {
            let (values, indices) = shared_uvs(order.iter().map(|&corner| (surface.corners[corner], uvs[corner])));
            let data = vec![Record::new("UV").doubles(&values), Record::new("UVIndex").ints(&indices)];
            layers.add("LayerElementUV", layer, name, "ByPolygonVertex", data);
        }
        for (layer, (name, colors)) in surface.color_sets.iter().enumerate() {
            let srgb =
                |&corner: &usize| colors[corner].truncate().map(linear_to_srgb).extend(colors[corner].w).to_array();
            let values: Vec<f32> = order.iter().flat_map(srgb).collect_vec();
            let indices: Vec<i32> = (0..order.len() as i32).collect_vec();
            let data = vec![Record::new("Colors").doubles(&values), Record::new("ColorIndex").ints(&indices)];
            layers.add("LayerElementColor", layer, name, "ByPolygonVertex", data);
        }
        let materials = self.materials();
        let slot = |material: Option<usize>| materials.partition_point(|&other| other < material) as i32;
        let (mapping, slots) = match materials.len() {
            0 => return,
            1 => ("AllSame", vec![0]),
            _ => ("ByPolygon", surface.polygons.iter().map(|polygon| slot(polygon.material)).collect_vec()),
        };
        layers.add("LayerElementMaterial", 0, "", mapping, vec![Record::new("Materials").ints(&slots)]);
    }
}

pub(super) fn flatten(vectors: &[Vec3]) -> Vec<f32> {
    vectors.iter().flat_map(Vec3::to_array).collect_vec()
}

fn smooth_normals(mesh: &Mesh) -> Vec<Vec3> {
    let mut sums = vec![Vec3::ZERO; mesh.positions.len()];
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map_each(|vertex| mesh.positions[vertex as usize]);
        triangle.iter().for_each(|&vertex| sums[vertex as usize] += (b - a).cross(c - a));
    }
    sums
}

/// The distinct UVs of each vertex, and the index of each corner's. Maya takes corners that share none for a seam.
fn shared_uvs(corners: impl Iterator<Item = (u32, Vec2)>) -> (Vec<f32>, Vec<i32>) {
    let mut values = Vec::new();
    let mut known = HashMap::new();
    let index_of = |(vertex, uv): (u32, Vec2)| {
        *known.entry([vertex, uv.x.to_bits(), uv.y.to_bits()]).or_insert_with(|| {
            values.extend(uv.to_array());
            values.len() as i32 / 2 - 1
        })
    };
    let indices = corners.map(index_of).collect_vec();
    (values, indices)
}

#[derive(Default)]
struct Layers {
    elements: Vec<Record>,
    layers: Vec<Record>,
}

impl Layers {
    fn add(&mut self, kind: &'static str, layer: usize, name: &str, mapping: &str, data: Vec<Record>) {
        let header = vec![
            int("Version", 101),
            text("Name", name),
            text("MappingInformationType", mapping),
            text("ReferenceInformationType", if kind == "LayerElementNormal" { "Direct" } else { "IndexToDirect" }),
        ];
        self.elements.push(int(kind, layer as i32).with(header).with(data));
        if layer == self.layers.len() {
            self.layers.push(int("Layer", layer as i32).with(vec![int("Version", 100)]));
        }
        let reference = Record::new("LayerElement").with(vec![text("Type", kind), int("TypedIndex", layer as i32)]);
        self.layers[layer].children.push(reference);
    }

    fn into_records(self) -> impl Iterator<Item = Record> {
        self.elements.into_iter().chain(self.layers)
    }
}
