//! Vertices and bones over all frames, in blocks of one SIMD row.

use std::collections::HashMap;

use bytemuck::Zeroable;
use glam::{DAffine3, Vec3};
use kinerig_math::{Affine, Lane, V3, WIDTH, WideRow};

use crate::parallel::Workers;

pub(super) fn lanes(row: &WideRow) -> &[f32; WIDTH] {
    bytemuck::cast_ref(row)
}

fn lanes_mut(row: &mut WideRow) -> &mut [f32; WIDTH] {
    bytemuck::cast_mut(row)
}

fn splat_row(x: f32) -> WideRow {
    bytemuck::cast([x; WIDTH])
}

#[inline(always)]
pub(super) fn vector<L: Lane<Row = WideRow>>(rows: &[WideRow]) -> V3<L> {
    V3::new(L::load(&rows[0]), L::load(&rows[1]), L::load(&rows[2]))
}

#[inline(always)]
pub(super) fn rows_of<L: Lane<Row = WideRow>>(v: V3<L>) -> [WideRow; 3] {
    [v.x.to_row(), v.y.to_row(), v.z.to_row()]
}

#[inline(always)]
pub fn load<L: Lane<Row = WideRow>>(m: &[WideRow; 12]) -> Affine<L> {
    Affine { x: vector(&m[..3]), y: vector(&m[3..6]), z: vector(&m[6..9]), origin: vector(&m[9..]) }
}

#[inline(always)]
pub fn store<L: Lane<Row = WideRow>>(m: Affine<L>) -> [WideRow; 12] {
    bytemuck::cast([rows_of(m.x), rows_of(m.y), rows_of(m.z), rows_of(m.origin)])
}

/// A bounding sphere, centred on the points' bounding box.
#[derive(Clone, Copy)]
pub struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
}

impl Sphere {
    pub fn around(points: &[Vec3]) -> Self {
        let corner = |pick: fn(Vec3, Vec3) -> Vec3| points.iter().copied().reduce(pick).unwrap_or_default();
        let centre = corner(Vec3::min).midpoint(corner(Vec3::max));
        let radius = points.iter().map(|point| point.distance(centre)).fold(0.0, f32::max);
        Self { centre, radius: if radius > 0.0 { radius } else { 1.0 } }
    }

    pub fn to_unit_sphere(self, point: Vec3) -> Vec3 {
        (point - self.centre) / self.radius
    }

    /// From the unit sphere to this.
    pub fn matrix(self) -> DAffine3 {
        DAffine3::from_translation(self.centre.as_dvec3()) * DAffine3::from_scale(Vec3::splat(self.radius).as_dvec3())
    }
}

/// Merges the vertices that a UV or normal seam has split.
pub struct Welding {
    /// The welded vertex of each original one.
    pub welded_index: Vec<u32>,
    /// The first original vertex of each welded one.
    pub representatives: Vec<u32>,
}

impl Welding {
    /// `is_alike` says whether two vertices at one place belong together.
    pub fn new(rest: &[Vec3], is_alike: impl Fn(usize, usize) -> bool) -> Self {
        // Degenerate meshes pile many different vertices on one point.
        const MAX_COMPARED: usize = 16;
        let mut at_place = HashMap::<[u32; 3], Vec<u32>>::new();
        let mut representatives = Vec::<u32>::new();
        let weld = |(vertex, point): (usize, &Vec3)| {
            let known = at_place.entry((*point + 0.0).to_array().map(f32::to_bits)).or_default();
            let same = known
                .iter()
                .take(MAX_COMPARED)
                .find(|&&other| is_alike(representatives[other as usize] as usize, vertex));
            same.copied().unwrap_or_else(|| {
                known.push(representatives.len() as u32);
                representatives.push(vertex as u32);
                representatives.len() as u32 - 1
            })
        };
        Self { welded_index: rest.iter().enumerate().map(weld).collect(), representatives }
    }

    pub fn select_welded<T: Copy>(&self, originals: &[T]) -> Vec<T> {
        self.representatives.iter().map(|&vertex| originals[vertex as usize]).collect()
    }

    pub fn edges(&self, triangles: &[[u32; 3]]) -> Vec<[u32; 2]> {
        let welded = triangles.iter().map(|triangle| triangle.map(|vertex| self.welded_index[vertex as usize]));
        welded.flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]).collect()
    }

    /// How many original vertices each stands for.
    pub fn masses(&self) -> Vec<f32> {
        let mut masses = vec![0.0; self.representatives.len()];
        self.welded_index.iter().for_each(|&vertex| masses[vertex as usize] += 1.0);
        masses
    }
}

/// Vertices, and where each should be in each frame. Spare lanes hold the rest pose.
pub struct Samples {
    pub rest: Vec<Vec3>,
    pub masses: Vec<f32>,
    pub frames: usize,
    pub blocks: usize,
    /// For each frame, a factor on its positions and its bones, and so on its errors. With none, all count alike.
    pub scales: Vec<f32>,
    posed: Vec<[WideRow; 3]>,
    /// Where each vertex's neighbours start, and then where the last one's end.
    starts: Vec<u32>,
    neighbours: Vec<u32>,
}

impl Samples {
    /// Creates the vertices with no frames; [`Samples::with_frames`] adds those.
    pub fn new(rest: Vec<Vec3>, masses: Vec<f32>, edges: Vec<[u32; 2]>) -> Self {
        let mut pairs: Vec<_> = edges.into_iter().filter(|[a, b]| a != b).flat_map(|[a, b]| [[a, b], [b, a]]).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let starts =
            (0..=rest.len() as u32).map(|vertex| pairs.partition_point(|pair| pair[0] < vertex) as u32).collect();
        let neighbours = pairs.into_iter().map(|[_, to]| to).collect();
        Self { rest, masses, frames: 0, blocks: 0, scales: Vec::new(), posed: Vec::new(), starts, neighbours }
    }

    /// The same vertices, with `frame` giving their places in each of `frames`.
    pub fn with_frames(&self, frames: usize, workers: &Workers, frame: impl Fn(usize) -> Vec<Vec3> + Sync) -> Self {
        const CHUNK: usize = 4096;
        let blocks = frames.div_ceil(WIDTH);
        let mut posed = vec![[WideRow::zeroed(); 3]; self.rest.len() * blocks];
        for block in 0..blocks {
            let positions = workers.map(block * WIDTH..frames.min((block + 1) * WIDTH), &frame);
            workers.map(posed.chunks_mut(CHUNK * blocks).enumerate(), |(chunk, posed)| {
                for (vertex, rows) in (chunk * CHUNK..).zip(posed.chunks_mut(blocks)) {
                    rows[block] = self.rest[vertex].to_array().map(splat_row);
                    for (lane, position) in positions.iter().enumerate() {
                        (0..3).for_each(|axis| lanes_mut(&mut rows[block][axis])[lane] = position[vertex][axis]);
                    }
                }
            });
        }
        let rest = self.rest.clone();
        let masses = self.masses.clone();
        let starts = self.starts.clone();
        Self { rest, masses, frames, blocks, scales: Vec::new(), posed, starts, neighbours: self.neighbours.clone() }
    }

    #[inline(always)]
    pub fn scale(&self, frame: usize) -> f32 {
        self.scales.get(frame).copied().unwrap_or(1.0)
    }

    #[inline(always)]
    pub fn counts_fully(&self, frame: usize) -> bool {
        self.scale(frame) == 1.0
    }

    /// How many frames count fully.
    pub fn full_frames(&self) -> usize {
        (0..self.frames).filter(|&frame| self.counts_fully(frame)).count()
    }

    #[inline(always)]
    pub(super) fn track(&self, vertex: usize) -> &[[WideRow; 3]] {
        &self.posed[vertex * self.blocks..][..self.blocks]
    }

    pub fn position(&self, vertex: usize, frame: usize) -> Vec3 {
        Vec3::from_array(self.track(vertex)[frame / WIDTH].each_ref().map(|row| lanes(row)[frame % WIDTH]))
    }

    #[inline(always)]
    pub fn neighbours(&self, vertex: usize) -> &[u32] {
        &self.neighbours[self.starts[vertex] as usize..self.starts[vertex + 1] as usize]
    }

    /// Clusters connected vertices into groups of about `size`. Returns one vertex for each group, and each original
    /// vertex's group.
    pub fn coarsen(&self, size: usize) -> (Self, Vec<u32>) {
        let mut group_of = vec![u32::MAX; self.rest.len()];
        let mut kept = Vec::new();
        let mut masses = Vec::new();
        for seed in 0..self.rest.len() {
            if group_of[seed] != u32::MAX {
                continue;
            }
            let mut members = vec![seed];
            let mut next = 0;
            group_of[seed] = kept.len() as u32;
            while let Some(&member) = members.get(next) {
                for &other in self.neighbours(member) {
                    if members.len() < size && group_of[other as usize] == u32::MAX {
                        group_of[other as usize] = kept.len() as u32;
                        members.push(other as usize);
                    }
                }
                next += 1;
            }
            // A group of at most half the size is merged into a neighbouring one.
            let beside = members.iter().flat_map(|&m| self.neighbours(m)).map(|&other| group_of[other as usize]);
            let merge_target = beside.min().filter(|&group| (group as usize) < kept.len() && 2 * members.len() <= size);
            let mass: f32 = members.iter().map(|&member| self.masses[member]).sum();
            if let Some(merge_target) = merge_target {
                members.iter().for_each(|&member| group_of[member] = merge_target);
                masses[merge_target as usize] += mass;
            } else {
                kept.push(seed);
                masses.push(mass);
            }
        }
        let edges = (0..self.rest.len()).flat_map(|a| self.neighbours(a).iter().map(move |&b| [a, b as usize]));
        let edges = edges.filter(|[a, b]| a < b).map(|edge| edge.map(|vertex| group_of[vertex])).collect();
        let coarse = Self::new(kept.iter().map(|&vertex| self.rest[vertex]).collect(), masses, edges);
        let posed = kept.iter().flat_map(|&vertex| self.track(vertex)).copied().collect();
        (Self { frames: self.frames, blocks: self.blocks, scales: self.scales.clone(), posed, ..coarse }, group_of)
    }
}

/// A 3 × 4 matrix for each bone and frame.
#[derive(Clone)]
pub struct Bones {
    blocks: usize,
    matrices: Vec<[WideRow; 12]>,
}

impl Bones {
    pub fn zeros(count: usize, blocks: usize) -> Self {
        Self { blocks, matrices: vec![Zeroable::zeroed(); count * blocks] }
    }

    /// Adds or drops bones at the end. New ones are the identity, as spare lanes must stay.
    pub fn resize(&mut self, count: usize) {
        let identity = DAffine3::IDENTITY.to_cols_array().map(|x| splat_row(x as f32));
        self.matrices.resize(count * self.blocks, identity);
    }

    pub fn count(&self) -> usize {
        self.matrices.len() / self.blocks
    }

    #[inline(always)]
    pub fn track(&self, bone: usize) -> &[[WideRow; 12]] {
        &self.matrices[bone * self.blocks..][..self.blocks]
    }

    #[inline(always)]
    pub fn track_mut(&mut self, bone: usize) -> &mut [[WideRow; 12]] {
        &mut self.matrices[bone * self.blocks..][..self.blocks]
    }

    pub fn copy(&mut self, from: usize, to: usize) {
        self.matrices.copy_within(from * self.blocks..(from + 1) * self.blocks, to * self.blocks);
    }

    pub fn get(&self, bone: usize, frame: usize) -> DAffine3 {
        let rows = self.track(bone)[frame / WIDTH].each_ref();
        DAffine3::from_cols_array(&rows.map(|row| lanes(row)[frame % WIDTH].into()))
    }

    pub fn set(&mut self, bone: usize, frame: usize, matrix: DAffine3) {
        for (row, x) in self.track_mut(bone)[frame / WIDTH].iter_mut().zip(matrix.to_cols_array()) {
            lanes_mut(row)[frame % WIDTH] = x as f32;
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        let floats: &mut [f32] = bytemuck::cast_slice_mut(&mut self.matrices);
        floats.iter_mut().zip(bytemuck::cast_slice::<_, f32>(&other.matrices)).for_each(|(sum, x)| *sum += x);
    }
}
