//! The polygon meshes of an Alembic cache, in the world, frame by frame.

mod archive;
mod ogawa;
mod transform;

use glam::{DAffine3, DVec3, Vec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Limits, MapEach};

use super::shapes::{Shapes, check_size_limit};
use archive::{Archive, NumberType, Object, Properties, Property};
use ogawa::{AlembicResult, damaged};

struct Node<'a> {
    name: &'a [u8],
    parent: Option<usize>,
    xform: Option<Xform<'a>>,
    mesh: Option<PolyMesh<'a>>,
}

struct Xform<'a> {
    operations: &'a [u8],
    values: Option<Property<'a>>,
    inherits: bool,
}

struct PolyMesh<'a> {
    points: Property<'a>,
    counts: Property<'a>,
    indices: Property<'a>,
}

struct Cache<'a> {
    archive: Archive<'a>,
    /// Parents first.
    nodes: Vec<Node<'a>>,
}

/// All the meshes in turn. The first frame is the rest mesh.
pub(super) fn read(file: &[u8], wants_frames: bool, limits: &Limits) -> AlembicResult<Shapes> {
    let mut cache = Cache { archive: Archive::new(file)?, nodes: Vec::new() };
    cache.find_nodes(limits)?;
    let (start, count, fps) = cache.frames()?;
    let mut shapes = Shapes { fps, ..Shapes::default() };
    let mut sizes = Vec::new();
    for (index, mesh) in cache.meshes() {
        let vertices = mesh.points.floats(0).ok_or_else(|| cache.damaged(index))?.len() / 3;
        let first: usize = sizes.last().map_or(0, |&(first, count)| first + count);
        let more = triangles(mesh, vertices).ok_or_else(|| cache.damaged(index))?;
        shapes.triangles.extend(more.iter().map(|triangle| triangle.map_each(|vertex| vertex + first as u32)));
        sizes.push((first, vertices));
        check_size_limit(if wants_frames { count } else { 1.0 }, (first + vertices).max(cache.nodes.len()), limits)?;
        check_size_limit(1.0, shapes.triangles.len(), limits)?;
    }
    if sizes.is_empty() {
        return Err(Diagnostic::error("the Alembic file has no polygon mesh"));
    }
    let frames = if wants_frames { count as usize } else { 1 };
    let at = |frame: usize| cache.vertices(start + fps.map_or(0.0, |fps| frame as f64 / fps), &sizes);
    shapes.frames = (0..frames).map(at).collect::<AlembicResult<_>>()?;
    shapes.rest = shapes.frames[0].clone();
    Ok(shapes)
}

/// Fans of a mesh's polygons, which Alembic winds clockwise.
fn triangles(mesh: &PolyMesh, vertices: usize) -> Option<Vec<[u32; 3]>> {
    let integers = |property: &Property| -> Option<Vec<u32>> {
        let bytes = property.sample(0).filter(|_| property.has_type(NumberType::I32))?;
        Some(bytes.as_chunks().0.iter().map(|&integer| u32::from_le_bytes(integer)).collect_vec())
    };
    let indices = integers(&mesh.indices).filter(|indices| indices.iter().all(|&index| (index as usize) < vertices))?;
    let mut remaining = &indices[..];
    let mut triangles = Vec::new();
    for count in integers(&mesh.counts)? {
        let Some((&last, others)) = remaining.split_off(..count as usize)?.split_last() else { continue };
        triangles.extend(others.windows(2).rev().map(|pair| [last, pair[1], pair[0]]));
    }
    Some(triangles)
}

impl<'a> Cache<'a> {
    fn find_nodes(&mut self, limits: &Limits) -> AlembicResult<()> {
        let mut pending = vec![(&[][..], self.archive.top, None)];
        // Objects may share their data, so the file's size does not bound this work.
        let mut headers = 0;
        while let Some((name, object, parent)) = pending.pop() {
            let index = self.nodes.len();
            self.nodes.push(Node { name, parent, xform: None, mesh: None });
            let children = self.read_node(object, &mut headers).ok_or_else(|| self.damaged(index))?;
            pending.extend(children.into_iter().rev().map(|(name, child)| (name, child, Some(index))));
            if self.nodes.len() + pending.len() > limits.joints || headers / 100 > limits.joints {
                return Err(exceeded("the number of objects", "joints", limits.joints));
            }
        }
        Ok(())
    }

    /// Fills in the last node, and returns its children. It adds the headers that it reads to `headers`.
    fn read_node(&mut self, mut object: Object<'a>, headers: &mut usize) -> Option<Vec<(&'a [u8], Object<'a>)>> {
        let mut properties = object.properties()?;
        if let Some(source) = properties.get(".instanceSource") {
            let path = source.sample(0)?.split(|&byte| byte == 0).next()?;
            object = self.archive.top;
            for name in path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()).take(256) {
                let children = object.children()?;
                *headers += children.len() / 100;
                object = children.into_iter().find(|(own, _)| *own == name)?.1;
            }
            properties = object.properties()?;
        }
        let node = self.nodes.last_mut()?;
        let schema = |name: &str| properties.get(name).map(Property::members);
        *headers += properties.len();
        if let Some(xform) = schema(".xform") {
            let xform = xform?;
            *headers += xform.len();
            let first = |name: &str| xform.get(name).map_or(Some(&[][..]), |property| property.sample(0));
            node.xform = Some(Xform {
                operations: first(".ops")?,
                values: xform.get(".vals"),
                inherits: first(".inherits")? != [0],
            });
        }
        if let Some(geometry) = schema(".geom") {
            let geometry = geometry?;
            *headers += geometry.len();
            node.mesh = poly_mesh(&geometry);
        }
        object.children()
    }

    fn meshes(&self) -> impl Iterator<Item = (usize, &PolyMesh<'a>)> {
        self.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node.mesh.as_ref()?)))
    }

    fn path(&self, node: usize) -> String {
        let upwards = std::iter::successors(Some(node), |&node| self.nodes[node].parent).take(16);
        let mut names = upwards.map(|node| String::from_utf8_lossy(self.nodes[node].name)).collect_vec();
        names.reverse();
        format!("`{}`", names.iter().map(|name| crate::text::shortened(name)).collect_vec().join("/"))
    }

    fn damaged(&self, node: usize) -> Diagnostic {
        damaged(&if node == 0 { "its top object".to_owned() } else { self.path(node) })
    }

    /// Whether each node is a mesh, or above one.
    fn leads_to_mesh(&self) -> Vec<bool> {
        let mut leads: Vec<bool> = self.nodes.iter().map(|node| node.mesh.is_some()).collect_vec();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            node.parent.into_iter().for_each(|parent| leads[parent] |= leads[index]);
        }
        leads
    }

    /// The first frame's time, the number of frames and their rate, which is the highest that a mesh or a transform
    /// above one has. Extra samples for motion blur do not count.
    fn frames(&self) -> AlembicResult<(f64, f64, Option<f64>)> {
        let (mut start, mut end, mut fps) = (f64::MAX, f64::MIN, 0f64);
        for ((index, node), _) in self.nodes.iter().enumerate().zip(self.leads_to_mesh()).filter(|(_, leads)| *leads) {
            if node.mesh.as_ref().is_some_and(|mesh| !mesh.counts.is_constant() || !mesh.indices.is_constant()) {
                return Err(self.changes_topology(index));
            }
            let properties =
                node.mesh.iter().map(|mesh| mesh.points).chain(node.xform.iter().filter_map(|own| own.values));
            for property in properties.filter(|property| property.samples > 1) {
                let sampling = self.archive.sampling(&property).ok_or_else(|| self.damaged(index))?;
                let (first, last) = (sampling.time(0), sampling.time(property.samples - 1));
                let rate = sampling.cycle.map_or((property.samples - 1) as f64 / (last - first), f64::recip);
                if !(rate.is_normal() && last.is_finite()) {
                    return Err(self.damaged(index));
                }
                (start, end, fps) = (start.min(first), end.max(last), fps.max(rate));
            }
        }
        if fps == 0.0 {
            return Ok((0.0, 1.0, None));
        }
        let fps = if (fps - fps.round()).abs() < 1e-6 * fps { fps.round() } else { fps };
        Ok((start, ((end - start) * fps + 0.01).floor() + 1.0, Some(fps)))
    }

    fn changes_topology(&self, node: usize) -> Diagnostic {
        Diagnostic::error(format!("the vertices or faces of {} change from frame to frame", self.path(node)))
            .with_help("export a mesh of constant topology, without remeshing")
    }

    /// A property's floats at a time, on the line between its two nearest samples.
    fn floats_at(&self, property: &Property, time: f64) -> Option<Vec<f64>> {
        /// Nearer than this share of the way to a sample is at it.
        const SNAP: f64 = 1e-3;
        if property.is_constant() {
            return property.floats(0);
        }
        let sampling = self.archive.sampling(property)?;
        let (mut before, mut after) = (0, property.samples.saturating_sub(1));
        while after - before > 1 {
            let middle = before.midpoint(after);
            *if sampling.time(middle) <= time { &mut before } else { &mut after } = middle;
        }
        match (time - sampling.time(before)) / (sampling.time(after) - sampling.time(before)) {
            t if t > 1.0 - SNAP => property.floats(after),
            t if t > SNAP => {
                let (from, to) = (property.floats(before)?, property.floats(after)?);
                Some(from.iter().zip(to).map(|(from, to)| from + (to - from) * t).collect_vec())
            }
            _ => property.floats(before),
        }
    }

    /// `sizes` has each mesh's first vertex and its number of them.
    fn vertices(&self, time: f64, sizes: &[(usize, usize)]) -> AlembicResult<Vec<Vec3>> {
        let mut world = Vec::<DAffine3>::with_capacity(self.nodes.len());
        for ((index, node), leads) in self.nodes.iter().enumerate().zip(self.leads_to_mesh()) {
            let above = node.parent.map_or(DAffine3::IDENTITY, |parent| world[parent]);
            let Some(xform) = node.xform.as_ref().filter(|_| leads) else {
                world.push(above);
                continue;
            };
            let values = xform.values.map_or(Some(Vec::new()), |values| self.floats_at(&values, time));
            let local = values.and_then(|values| transform::matrix(xform.operations, &values));
            let local = local.ok_or_else(|| self.damaged(index))?;
            world.push(if xform.inherits { above * local } else { local });
        }
        let mut vertices = Vec::new();
        for ((index, mesh), &(_, count)) in self.meshes().zip(sizes) {
            let floats = self.floats_at(&mesh.points, time).ok_or_else(|| self.damaged(index))?;
            if floats.len() / 3 != count {
                return Err(self.changes_topology(index));
            }
            let points = floats.as_chunks().0.iter().map(|&point| DVec3::from_array(point));
            vertices.extend(points.map(|point| world[index].transform_point3(point).as_vec3()));
        }
        Ok(vertices)
    }
}

/// A polygon mesh or the cage of a subdivision surface; `None` for curves, points and cameras.
fn poly_mesh<'a>(geometry: &Properties<'a>) -> Option<PolyMesh<'a>> {
    let points = geometry.get("P").filter(|points| points.samples > 0)?;
    Some(PolyMesh { points, counts: geometry.get(".faceCounts")?, indices: geometry.get(".faceIndices")? })
}
