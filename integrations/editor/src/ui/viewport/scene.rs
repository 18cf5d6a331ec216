//! The solid things of the viewport: the skinned meshes, their shadow and the ground.

use std::sync::{Arc, Mutex};

use eframe::egui::PaintCallback;
use eframe::egui_glow::CallbackFn;
use kinerig::glam::{Affine3A, Vec3};
use kinerig::io::{Model, Terrain};

use super::camera::CameraView;
use super::gl::{Batch, RenderPass, Renderer, Vertex};
use super::posed::PosedCharacter;
use crate::model::EditorState;

/// Cells from the middle of the ground to its edge.
const CELLS: i32 = 70;
const SKIN: Vec3 = Vec3::new(0.62, 0.58, 0.54);

#[derive(Default)]
pub struct Scene {
    renderer: Arc<Mutex<Option<Renderer>>>,
    ground: Option<(GroundKey, Arc<Batch>)>,
}

/// The ground's description, and the cell in the middle.
type GroundKey = (String, [i32; 2]);

fn ground(terrain: Option<&Terrain>, (middle, cell): ([i32; 2], f32), height: f32, size: f32) -> Batch {
    let (cells, step) = if terrain.is_some() { (CELLS, 1) } else { (1, CELLS) };
    let side = 2 * cells as u32 + 1;
    let vertex = |(x, z): (i32, i32)| {
        let above =
            Vec3::new((middle[0] + x * step) as f32 * cell, height + size, (middle[1] + z * step) as f32 * cell);
        let found = terrain.and_then(|terrain| terrain.under(above).or_else(|| terrain.under(above.with_y(f32::MAX))));
        Vertex([above.with_y(found.map_or(0.0, |found| found.0)), Vec3::ZERO, Vec3::ONE].map(Into::into))
    };
    let vertices = (-cells..=cells).flat_map(|z| (-cells..=cells).map(move |x| (x, z))).map(vertex).collect();
    let corners = (0..side * (side - 1)).filter(|corner| corner % side + 1 < side);
    let triangles = corners.flat_map(|at| [[at, at + side, at + 1], [at + 1, at + side, at + side + 1]]).collect();
    Batch { vertices, triangles }
}

fn skinned(model: &Model, (matrices, morphs): &(Vec<Affine3A>, Vec<f32>)) -> Batch {
    let mut batch = Batch::default();
    for mesh in &model.meshes {
        let (positions, normals) = mesh.deform(matrices, morphs);
        let first = batch.vertices.len() as u32;
        batch.triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map(|corner| first + corner)));
        batch.vertices.extend(positions.into_iter().enumerate().map(|(index, position)| {
            let normal = normals.get(index).copied().unwrap_or_default();
            let color = mesh.colors.get(index).copied().unwrap_or(SKIN);
            Vertex([position, normal, color].map(Into::into))
        }));
    }
    batch
}

impl Scene {
    /// Skinning happens in the paint callback, so it costs nothing without a window.
    pub fn paint(&mut self, state: &EditorState, posed: &PosedCharacter, view: &CameraView) -> PaintCallback {
        let terrain = state.host.ground.as_ref();
        let view = *view;
        let height = posed.origin().y;
        // The ground mesh is rebuilt only when the camera has moved several cells.
        let cell = view.size * if terrain.is_some() { 0.06 } else { 0.15 };
        let middle = [view.focus.x, view.focus.z].map(|x| ((x / cell / 8.0).round().clamp(-1e7, 1e7) as i32) * 8);
        let key = (terrain.map(|(text, _)| text.clone()).unwrap_or_default(), middle);
        let fresh =
            || (key.clone(), Arc::new(ground(terrain.map(|(_, terrain)| terrain), (middle, cell), height, view.size)));
        let kept = self.ground.take().filter(|(own, _)| *own == key).unwrap_or_else(fresh);
        let floor = Arc::clone(&self.ground.insert(kept).1);

        let renderer = Arc::clone(&self.renderer);
        let model = Arc::clone(&state.resources.model);
        let skin = posed.skin(state);
        let is_level = terrain.is_none();
        let fade_distance = cell * (CELLS - 6) as f32;
        let callback = CallbackFn::new(move |_, painter| {
            let (gl, Ok(mut renderer)) = (painter.gl(), renderer.lock()) else { return };
            let body = skinned(&model, &skin);
            let passes = [(&*floor, RenderPass::Ground), (&body, RenderPass::Shadow), (&body, RenderPass::Skin)];
            let passes = passes.into_iter().filter(|(_, pass)| is_level || *pass != RenderPass::Shadow);
            renderer.get_or_insert_with(|| Renderer::new(gl)).draw(gl, &view, fade_distance, passes);
        });
        PaintCallback { rect: view.rect, callback: Arc::new(callback) }
    }
}
