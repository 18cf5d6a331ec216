//! Draws triangles with OpenGL.
#![allow(unsafe_code, reason = "every call of the OpenGL binding is unsafe")]

use eframe::egui_glow::ShaderVersion;
use eframe::glow::{self, HasContext};

use super::camera::CameraView;

/// A position, a normal and a linear colour. Without a normal it is shaded flat.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Vertex(pub [[f32; 3]; 3]);

/// Each corner is the index of one of the vertices.
#[derive(Default)]
pub struct Batch {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RenderPass {
    Ground,
    Shadow,
    Skin,
}

const VERTEX: &str = "
    uniform mat4 matrix; uniform int render_pass;
    in vec3 position; in vec3 normal; in vec3 color;
    out vec3 at; out vec3 facing; out vec3 tint;
    void main() {
        at = render_pass == 1 ? vec3(position.x - 0.3 * position.y, 0.0, position.z - 0.45 * position.y) : position;
        facing = normal;
        tint = color;
        gl_Position = matrix * vec4(at, 1.0);
    }";

const FRAGMENT: &str = "
    uniform int render_pass; uniform vec3 eye; uniform vec4 focus; uniform float cell;
    in vec3 at; in vec3 facing; in vec3 tint;
    out vec4 pixel;
    void main() {
        vec3 sky = vec3(0.17, 0.185, 0.215), sight = normalize(eye - at), face = cross(dFdx(at), dFdy(at));
        vec3 n = normalize(render_pass == 2 && dot(facing, facing) > 0.01 ? facing : face);
        vec2 lines = abs(fract(at.xz / cell - 0.5) - 0.5) / max(fwidth(at.xz / cell), 1e-6);
        n = dot(n, sight) < -0.2 ? -n : n;
        float sun = max(dot(n, normalize(vec3(0.3, 1.0, 0.45))), 0.0);
        if (render_pass == 2) {
            float light = 0.2 + 0.08 * n.y + 0.45 * sun + 0.45 * max(dot(n, sight), 0.0);
            pixel = vec4(pow(tint * light, vec3(1.0 / 2.2)), 1.0);
        } else {
            vec3 ground = vec3(0.17, 0.18, 0.2) * (0.8 + sun) + 0.08 * max(1.0 - min(lines.x, lines.y), 0.0);
            float far = smoothstep(0.25, 1.0, length(at.xz - focus.xz) / focus.w);
            pixel = vec4(mix(render_pass == 1 ? 0.68 * ground : ground, sky, far), 1.0);
        }
    }";

/// The GL objects live as long as the context. If the driver fails to create one, only the background is drawn.
pub struct Renderer(Option<(glow::Program, glow::VertexArray, [glow::Buffer; 2])>);

impl Renderer {
    pub fn new(gl: &glow::Context) -> Self {
        let version = ShaderVersion::get(gl);
        let header = format!("{}precision highp float; precision highp int;", version.version_declaration());
        // SAFETY: the context is current in a paint callback, and each object that is named was made here.
        let make = || unsafe {
            let program = gl.create_program()?;
            for (kind, source) in [(glow::VERTEX_SHADER, VERTEX), (glow::FRAGMENT_SHADER, FRAGMENT)] {
                let shader = gl.create_shader(kind)?;
                gl.shader_source(shader, &format!("{header}{source}"));
                gl.compile_shader(shader);
                gl.attach_shader(program, shader);
                gl.delete_shader(shader);
            }
            (0..)
                .zip(["position", "normal", "color"])
                .for_each(|(index, name)| gl.bind_attrib_location(program, index, name));
            gl.link_program(program);
            if !gl.get_program_link_status(program) {
                return Err(gl.get_program_info_log(program));
            }
            Ok((program, gl.create_vertex_array()?, [gl.create_buffer()?, gl.create_buffer()?]))
        };
        Self(make().inspect_err(|error| eprintln!("warning: meshes cannot be drawn with this OpenGL: {error}")).ok())
    }

    /// The ground fades out at `fade_distance` from the focus.
    pub fn draw<'a>(
        &self,
        gl: &glow::Context,
        view: &CameraView,
        fade_distance: f32,
        passes: impl Iterator<Item = (&'a Batch, RenderPass)>,
    ) {
        // SAFETY: the context is current, the objects are its own, the attributes lie within a `Vertex`, and a batch's
        // corners within its vertices. The painter restores its state after a callback.
        unsafe {
            gl.clear_color(0.17, 0.185, 0.215, 1.0);
            gl.depth_mask(true);
            gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
            let Some((program, array, [vertices, triangles])) = self.0 else { return };
            let uniform = |name| gl.get_uniform_location(program, name);
            gl.use_program(Some(program));
            gl.uniform_matrix_4_f32_slice(uniform("matrix").as_ref(), false, &view.matrix.to_cols_array());
            gl.uniform_3_f32_slice(uniform("eye").as_ref(), &view.eye.to_array());
            gl.uniform_4_f32_slice(uniform("focus").as_ref(), &view.focus.extend(fade_distance).to_array());
            gl.uniform_1_f32(uniform("cell").as_ref(), 0.5 * 10f32.powf(view.size.log10().round()));
            gl.bind_vertex_array(Some(array));
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(vertices));
            gl.bind_buffer(glow::ELEMENT_ARRAY_BUFFER, Some(triangles));
            for index in 0..3 {
                gl.enable_vertex_attrib_array(index);
                gl.vertex_attrib_pointer_f32(
                    index,
                    3,
                    glow::FLOAT,
                    false,
                    size_of::<Vertex>() as i32,
                    12 * index as i32,
                );
            }
            gl.disable(glow::BLEND);
            gl.enable(glow::DEPTH_TEST);
            for (batch, pass) in passes {
                // Level ground writes no depth, so that a foot that sinks into it stays visible.
                gl.depth_mask(pass == RenderPass::Skin || (pass == RenderPass::Ground && batch.vertices.len() > 9));
                gl.uniform_1_i32(uniform("render_pass").as_ref(), pass as i32);
                gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytemuck::cast_slice(&batch.vertices), glow::STREAM_DRAW);
                gl.buffer_data_u8_slice(
                    glow::ELEMENT_ARRAY_BUFFER,
                    bytemuck::cast_slice(&batch.triangles),
                    glow::STREAM_DRAW,
                );
                gl.draw_elements(glow::TRIANGLES, 3 * batch.triangles.len() as i32, glow::UNSIGNED_INT, 0);
            }
            gl.bind_vertex_array(None);
        }
    }
}
