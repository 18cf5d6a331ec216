//! Ground for bakes and pictures: a slope, stairs or a mesh.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{Vec2, Vec3, Vec3Swizzles};
use kinerig_anim::{CollectVec, Diagnostic, MapEach, Result};
use kinerig_runtime::{Ground, GroundRay};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::options::LoadOptions;
use crate::sequence::{SequenceOptions, Shapes};

const SYNTAX_HELP: &str = "the ground is `slope:ANGLE[,HEADING]`, `stairs:RISE,RUN[,START]`, or the file of a mesh";

/// Ground in metres, with Y up. Clones share it.
#[derive(Clone, Debug)]
pub struct Terrain {
    surface: Arc<Surface>,
    files: Vec<PathBuf>,
}

#[derive(Debug)]
enum Surface {
    /// Through the origin, with this rise for each metre along x and z.
    Slope(Vec2),
    /// Level up to z = `start`.
    Stairs {
        rise: f32,
        run: f32,
        start: f32,
    },
    Mesh(RTree<GeomWithData<Rectangle<[f32; 2]>, [Vec3; 3]>>),
}

/// Two are equal if one is a clone of the other.
impl PartialEq for Terrain {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.surface, &other.surface)
    }
}

impl Terrain {
    /// `text` is one of these:
    ///
    /// - `slope:ANGLE[,HEADING]`: a plane through the origin that rises towards +z, or with a heading of 90 towards +x.
    ///   Angles are in degrees.
    /// - `stairs:RISE,RUN[,START]`: endless stairs along +z, from 1 m on. Lengths are such as `15cm`.
    /// - The path of an OBJ or Alembic file in metres, or of a model, whose meshes count in their rest pose.
    pub fn load(text: &str, options: &LoadOptions) -> Result<Self> {
        let refuse =
            |cause: &str| Diagnostic::error(format!("the ground cannot be `{text}`: {cause}")).with_help(SYNTAX_HELP);
        let (kind, values) = text.split_once(':').unwrap_or((text, ""));
        let number = |word: &str| match kind {
            "slope" => word.strip_suffix("deg").unwrap_or(word).parse().ok().filter(|x: &f32| x.is_finite()),
            _ => length(word),
        };
        let numbers: Option<Vec<f32>> = values.split(',').map(|word| number(word.trim())).collect();
        let surface = match (kind, numbers.as_deref()) {
            ("slope", Some(&[angle, ..])) if angle.abs() > 80.0 => {
                return Err(refuse("that is steeper than 80°").into());
            }
            ("slope", Some(&[angle, ref heading @ ..])) if heading.len() < 2 => {
                let heading = heading.first().unwrap_or(&0.0).to_radians();
                Surface::Slope(Vec2::new(libm::sinf(heading), libm::cosf(heading)) * libm::tanf(angle.to_radians()))
            }
            ("stairs", Some(&[rise, run, ..])) if !(0.01..=100.0).contains(&run) || rise.abs() > 5.0 => {
                return Err(refuse("the run must be from 1 cm to 100 m, and the rise at most 5 m").into());
            }
            ("stairs", Some(&[rise, run, ref start @ ..])) if start.len() < 2 => {
                Surface::Stairs { rise, run, start: *start.first().unwrap_or(&1.0) }
            }
            ("slope" | "stairs", _) => return Err(refuse("its numbers are missing or wrong").into()),
            _ if Path::new(text).extension().is_none() => return Err(refuse("that is no kind of ground").into()),
            _ => return Self::of_file(Path::new(text), options),
        };
        Ok(Self { surface: Arc::new(surface), files: Vec::new() })
    }

    fn of_file(path: &Path, options: &LoadOptions) -> Result<Self> {
        let mut files = Vec::new();
        let shapes =
            Shapes::load(path, false, &SequenceOptions { load: options.clone(), ..Default::default() }, &mut files)?;
        let unit = shapes.unit.unwrap_or(1.0);
        let corners =
            |triangle: &[u32; 3]| triangle.map_each(|i| shapes.rest.get(i as usize).map_or(Vec3::NAN, |p| *p * unit));
        let triangles: Vec<[Vec3; 3]> = shapes.triangles.iter().map(corners).collect_vec();
        if triangles.is_empty()
            || !triangles.as_flattened().iter().all(|corner| corner.abs().cmplt(Vec3::splat(1e9)).all())
        {
            let cause = if triangles.is_empty() {
                "it has no faces"
            } else {
                "a face has a vertex that is missing or endlessly far"
            };
            return Err(Diagnostic::error(format!("this cannot be the ground: {cause}"))
                .in_file(path.display())
                .into());
        }
        let boxed = |[a, b, c]: [Vec3; 3]| {
            GeomWithData::new(
                Rectangle::from_corners(a.min(b).min(c).xz().into(), a.max(b).max(c).xz().into()),
                [a, b, c],
            )
        };
        Ok(Self {
            surface: Arc::new(Surface::Mesh(RTree::bulk_load(triangles.into_iter().map(boxed).collect_vec()))),
            files,
        })
    }

    /// The files that it was read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The height and the normal of the first ground straight below a point.
    pub fn under(&self, point: Vec3) -> Option<(f32, Vec3)> {
        let hit = match *self.surface {
            Surface::Slope(slope) => (slope.dot(point.xz()), Vec3::new(-slope.x, 1.0, -slope.y).normalize()),
            Surface::Stairs { rise, run, start } => {
                (rise * (((point.z - start) / run).floor() + 1.0).max(0.0), Vec3::Y)
            }
            Surface::Mesh(ref tree) => {
                let near = tree.locate_in_envelope_intersecting(AABB::from_point(point.xz().into()));
                let hits = near
                    .filter_map(|triangle| intersect_triangle(triangle.data, point.xz()))
                    .filter(|hit| hit.0 <= point.y);
                hits.max_by(|a, b| a.0.total_cmp(&b.0))?
            }
        };
        (hit.0 <= point.y).then_some(hit)
    }

    /// The terrain as the [`Ground`] of a host that has Y up, and `unit` metres in its unit of length.
    pub fn ground(&self, unit: f32) -> impl Ground {
        move |rays: &mut [GroundRay]| {
            for ray in rays {
                let origin = ray.origin * unit;
                ray.hit = match ray.direction.xz() == Vec2::ZERO && ray.direction.y < 0.0 {
                    true => self.under(origin).map(|(height, normal)| (ray.origin.y - height / unit, normal)),
                    false => (self.along(origin, ray.direction, ray.length * unit))
                        .map(|(distance, normal)| (distance / unit, normal)),
                };
            }
        }
    }

    /// The distance to the first surface that a slanted ray meets within its `length`, and the normal there.
    fn along(&self, origin: Vec3, direction: Vec3, length: f32) -> Option<(f32, Vec3)> {
        let on_plane = |point: Vec3, normal: Vec3| {
            let distance = (point - origin).dot(normal) / direction.dot(normal);
            (0.0..=length).contains(&distance).then_some((distance, normal))
        };
        let mut nearest: Option<(f32, Vec3)> = None;
        let mut offer = |hit: Option<(f32, Vec3)>, is_inside: &dyn Fn(Vec3) -> bool| {
            let is_nearer = |(distance, _): &(f32, Vec3)| nearest.is_none_or(|(least, _)| *distance < least);
            nearest =
                hit.filter(is_nearer).filter(|(distance, _)| is_inside(origin + direction * *distance)).or(nearest);
        };
        let end = origin + direction * length;
        match *self.surface {
            Surface::Slope(slope) => {
                offer(on_plane(Vec3::ZERO, Vec3::new(-slope.x, 1.0, -slope.y).normalize()), &|_| true)
            }
            Surface::Stairs { rise, run, start } => {
                offer(on_plane(Vec3::ZERO, Vec3::Y), &|at| at.z <= start);
                let [first, last] =
                    [origin.z.min(end.z), origin.z.max(end.z)].map_each(|z| ((z - start) / run).max(0.0) as u32);
                for stair in (first..=last).take(1000) {
                    let edge = Vec3::new(0.0, (stair as f32 + 1.0) * rise, start + stair as f32 * run);
                    offer(on_plane(edge, Vec3::Y), &|at| (edge.z..=edge.z + run).contains(&at.z));
                    offer(on_plane(edge, Vec3::NEG_Z), &|at| (0.0..=1.0).contains(&((edge.y - at.y) / rise)));
                }
            }
            Surface::Mesh(ref tree) => {
                for triangle in
                    tree.locate_in_envelope_intersecting(AABB::from_corners(origin.xz().into(), end.xz().into()))
                {
                    let [a, b, c] = triangle.data;
                    let normal = (b - a).cross(c - a).normalize_or_zero();
                    let is_within =
                        |at: Vec3, p: Vec3, q: Vec3| (q - p).cross(at - p).dot(normal) >= -1e-6 * p.distance(q);
                    offer(on_plane(a, normal), &|at| is_within(at, a, b) && is_within(at, b, c) && is_within(at, c, a));
                }
            }
        }
        nearest
    }

    /// The heading in radians towards which it rises, if it is a slope or stairs.
    #[doc(hidden)]
    pub fn heading(&self) -> Option<f32> {
        match *self.surface {
            Surface::Slope(slope) => Some(libm::atan2f(slope.x, slope.y)),
            Surface::Stairs { rise, .. } => Some(libm::atan2f(0.0, rise)),
            Surface::Mesh(_) => None,
        }
    }

    /// Convex faces that cover it between two corners of x and z, and may go beyond. Stairs are a flight down the
    /// middle, with sides that show their profile.
    #[doc(hidden)]
    pub fn faces(&self, min: Vec2, max: Vec2) -> Vec<Vec<Vec3>> {
        match *self.surface {
            Surface::Slope(slope) => {
                let corners = [min, min.with_y(max.y), max, max.with_y(min.y)];
                vec![corners.map_each(|at| Vec3::new(at.x, slope.dot(at), at.y)).to_vec()]
            }
            Surface::Stairs { rise, run, start } => {
                let [left, right] = [0.35, 0.65].map_each(|fraction| min.x + fraction * (max.x - min.x));
                let [first, last] = [min.y, max.y].map_each(|z| ((z - start) / run).floor().max(0.0) as u32);
                let treads = (first..=last).take(10_000).map(|stair| {
                    let near = start + stair as f32 * run;
                    ((stair as f32 + 1.0) * rise, near, near + run)
                });
                let faces = |(y, near, far): (f32, f32, f32)| {
                    let below = y - 2.0 * rise.abs();
                    let top = [(left, near), (left, far), (right, far), (right, near)];
                    let wall = move |[(x0, z0), (x1, z1)]: [(f32, f32); 2]| {
                        vec![
                            Vec3::new(x0, y, z0),
                            Vec3::new(x1, y, z1),
                            Vec3::new(x1, below, z1),
                            Vec3::new(x0, below, z0),
                        ]
                    };
                    (0..4)
                        .map(move |side| wall([top[side], top[(side + 1) % 4]]))
                        .chain([top.map_each(|(x, z)| Vec3::new(x, y, z)).to_vec()])
                };
                treads.chain([(0.0, min.y.min(start), start)]).flat_map(faces).collect_vec()
            }
            Surface::Mesh(ref tree) => {
                let near = tree.locate_in_envelope_intersecting(AABB::from_corners(min.into(), max.into()));
                near.map(|triangle| triangle.data.to_vec()).collect_vec()
            }
        }
    }
}

/// Metres, from `0.2` or `20cm`.
fn length(text: &str) -> Option<f32> {
    let units = [("mm", 0.001), ("cm", 0.01), ("m", 1.0), ("", 1.0)];
    let (number, unit) = units.into_iter().find_map(|(name, unit)| Some((text.strip_suffix(name)?, unit)))?;
    number.parse().ok().map(|number: f32| number * unit).filter(|metres| metres.is_finite())
}

/// The height and upward normal of a triangle over a point of x and z.
fn intersect_triangle([a, b, c]: [Vec3; 3], at: Vec2) -> Option<(f32, Vec3)> {
    // Neighbours compute a shared edge from the same products, so no point falls between them.
    let [u, v, w] = [(b, c), (c, a), (a, b)].map_each(|(p, q)| (p.xz() - at).perp_dot(q.xz() - at));
    let area = u + v + w;
    let normal = (b - a).cross(c - a);
    let is_inside = area != 0.0 && (u / area).min(v / area).min(w / area) >= 0.0;
    is_inside
        .then(|| (a.y + (v * (b.y - a.y) + w * (c.y - a.y)) / area, (normal * normal.y.signum()).normalize_or(Vec3::Y)))
}
