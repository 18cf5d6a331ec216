//! Cameras that frame a model of any size and follow it.

use glam::{BVec3, Mat3, Vec2, Vec3};
use kinerig_anim::median;
use kinerig_anim::{CollectVec, Diagnostic, MapEach};

use crate::bounds::Bounds;
use crate::options::View;
use crate::posed_model::PosedModel;

/// A pinhole camera.
pub(crate) struct Camera {
    pub eye: Vec3,
    /// Its right, up and backward directions.
    pub axes: Mat3,
    /// Focal length in pixels.
    pub focal: f32,
    /// The pixel that it looks at.
    pub centre: Vec2,
    /// From the eye to what it looks at.
    pub distance: f32,
}

impl Camera {
    /// Pixel x and y, and inverse depth: [`Camera::distance`] over depth. NaN for a point at or behind the eye.
    pub fn project(&self, point: Vec3) -> Vec3 {
        let seen = self.axes.transpose() * (point - self.eye);
        if -seen.z < 0.02 * self.distance {
            return Vec3::NAN;
        }
        (self.centre + Vec2::new(seen.x, -seen.y) * (self.focal / -seen.z)).extend(self.distance / -seen.z)
    }

    /// The direction seen at a pixel, with depth 1.
    pub fn ray(&self, pixel: Vec2) -> Vec3 {
        let slope = (pixel - self.centre) / self.focal;
        self.axes * Vec3::new(slope.x, -slope.y, -1.0)
    }
}

/// The space that the models take up over the whole bake, found from sampled times.
pub(crate) struct Framing<'a> {
    models: &'a [PosedModel<'a>],
    duration: f64,
    /// The sampled times, each with the outermost points at that time.
    hulls: Vec<(f64, Vec<Vec3>)>,
    /// The longest side that the models reach at any one moment, in metres.
    pub size: f32,
    /// The height of the ground.
    pub floor: f32,
}

impl<'a> Framing<'a> {
    /// Samples the models at `times` within `duration`. The result is most exact as seen from `view`.
    pub fn new(models: &'a [PosedModel<'a>], view: &View, duration: f64, times: impl Iterator<Item = f64>) -> Self {
        let axes = axes(view);
        let hull =
            |time| models.iter().flat_map(|model| extreme_points(&model.geometry(time).positions, axes)).collect();
        let hulls: Vec<(f64, Vec<Vec3>)> = times.map(|time| (time, hull(time))).collect_vec();
        let bounds = || hulls.iter().map(|(_, points)| Bounds::of(points.iter().copied()));
        let size = Some(bounds().map(|bounds| bounds.size()).fold(0.0, f32::max)).filter(|size| size.is_normal());
        let size = size.unwrap_or(1.0);
        let lowest = bounds().map(|bounds| bounds.min.y).fold(f32::MAX, f32::min);
        let usually = median(bounds().map(|bounds| bounds.min.y)).unwrap_or(lowest);
        // The ground is at zero unless that mostly cuts the model, or leaves it far up in the air. A sword may dip into it.
        let floor = if usually >= -0.15 * size && lowest < 0.5 * size { 0.0 } else { lowest };
        Self { models, duration, hulls, size, floor }
    }

    /// A camera for a picture of `size` pixels whose top `reserved` rows hold a label.
    pub fn tracking_camera(&self, view: &View, size: Vec2, reserved: f32) -> Result<TrackingCamera, Diagnostic> {
        if !(view.yaw.is_finite() && view.pitch.is_finite() && view.margin.is_none_or(|m| m.is_finite() && m > 0.0)) {
            return Err(Diagnostic::error("a view needs finite angles and a positive margin"));
        }
        let axes = axes(view);
        let is_whole = view.joints.is_empty() && !view.head;
        let (path, points) = if is_whole {
            self.frame_all()
        } else if view.head {
            self.frame_head()?
        } else {
            self.frame_joints(view, axes)?
        };
        let bounds = Bounds::of(points.iter().copied());
        let distance = 3.0 * self.size.max(bounds.size());
        let eye = bounds.centre() + axes.z_axis * distance;
        let mut camera = Camera { eye, axes, focal: 1.0, centre: Vec2::ZERO, distance };
        let seen = Bounds::of(points.iter().map(|&point| camera.project(point)));
        let available = (size - Vec2::Y * reserved) * if is_whole { 0.88 } else { 1.0 };
        camera.focal = (available / (seen.max - seen.min).truncate().max(Vec2::splat(1e-4))).min_element();
        camera.centre = 0.5 * (size + Vec2::Y * reserved) - seen.centre().truncate() * camera.focal;
        Ok(TrackingCamera { camera, path })
    }

    /// The path to follow and the points to keep in view, relative to it.
    fn frame_all(&self) -> (CameraPath, Vec<Vec3>) {
        let mut path = self.path(&self.models[0].driving_joints).smoothed();
        let range = Bounds::of(path.points.iter().copied());
        let travels = (range.max - range.min).cmpgt(Vec3::splat(0.5 * self.size));
        let across = travels.test(0) || travels.test(2);
        let up = travels.test(1);
        let follows = BVec3::new(across, up, across);
        path.points.iter_mut().for_each(|point| *point = Vec3::select(follows, *point, Vec3::ZERO));
        let relative = self.hulls.iter().flat_map(|(time, points)| {
            let anchor = path.at(*time);
            points.iter().map(move |&point| point - anchor)
        });
        let points = relative.collect();
        (path, points)
    }

    fn frame_head(&self) -> Result<(CameraPath, Vec<Vec3>), Diagnostic> {
        let missing = || {
            Diagnostic::error("no joint with `head` in its name carries a mesh").with_help("focus on a joint instead")
        };
        let model = &self.models[0];
        let (head, corners) = self.models[0].head().ok_or_else(missing)?;
        let path = self.path(&[head]).smoothed();
        let seen = |&(time, _): &(f64, Vec<Vec3>)| {
            let matrix = model.matrices(time)[head];
            let anchor = path.at(time);
            corners.iter().map(move |&corner| matrix.transform_point3(corner) - anchor)
        };
        let points = self.hulls.iter().flat_map(seen).collect();
        Ok((path, points))
    }

    fn frame_joints(&self, view: &View, axes: Mat3) -> Result<(CameraPath, Vec<Vec3>), Diagnostic> {
        let skeleton = &self.models[0].panel.bake.skeleton;
        let find = |name: &String| {
            skeleton.find(name).ok_or_else(|| {
                let names = skeleton.joints().iter().map(|joint| joint.name.as_str());
                Diagnostic::error(format!("no joint named `{name}`")).suggesting(name, "the skeleton", names)
            })
        };
        let joints: Vec<usize> = view.joints.iter().map(find).collect::<Result<_, _>>()?;
        let path = self.path(&joints);
        let margin = view.margin.unwrap_or(0.1 * self.size);
        let corner = (axes.x_axis + axes.y_axis) * margin;
        let mut points = Vec::new();
        for &(time, _) in &self.hulls {
            let matrices = self.models[0].matrices(time);
            let centroid = centroid(&matrices, &joints);
            for point in joints.iter().map(|&joint| Vec3::from(matrices[joint].translation) - centroid) {
                points.extend([point - corner, point + corner]);
            }
        }
        Ok((path, points))
    }

    /// The middle of some joints of the first model, about 50 times a second.
    fn path(&self, joints: &[usize]) -> CameraPath {
        let model = &self.models[0];
        let steps = ((self.duration * 50.0) as usize).clamp(1, model.panel.bake.frames.len().max(2) - 1);
        let step = self.duration / steps as f64;
        CameraPath { step, points: (0..=steps).map(|k| centroid(&model.matrices(k as f64 * step), joints)).collect() }
    }
}

fn axes(view: &View) -> Mat3 {
    Mat3::from_rotation_y(view.yaw) * Mat3::from_rotation_x(-view.pitch)
}

fn centroid(matrices: &[glam::Affine3A], joints: &[usize]) -> Vec3 {
    let points = joints.iter().map(|&joint| Vec3::from(matrices[joint].translation)).filter(|p| p.is_finite());
    let (sum, count) = points.fold((Vec3::ZERO, 0f32), |(sum, count), point| (sum + point, count + 1.0));
    sum / count.max(1.0)
}

/// The farthest points along the world's axes, and towards the faces, edges and corners of a cube turned to `axes`:
/// nearly the convex hull, at a fixed size.
fn extreme_points(points: &[Vec3], axes: Mat3) -> Vec<Vec3> {
    let cube = (0..27).map(|i| axes * (Vec3::new((i % 3) as f32, (i / 3 % 3) as f32, (i / 9) as f32) - 1.0));
    let directions = cube.chain(Vec3::AXES).chain(Vec3::AXES.map_each(|axis| -axis));
    let farthest = |direction: Vec3| {
        let reaches = points.iter().map(|&point| (point.dot(direction), point)).filter(|(reach, _)| reach.is_finite());
        reaches.reduce(|a, b| if b.0 > a.0 { b } else { a }).map(|(_, point)| point)
    };
    directions.filter_map(farthest).collect()
}

/// At least two points, `step` seconds apart.
struct CameraPath {
    step: f64,
    points: Vec<Vec3>,
}

impl CameraPath {
    fn at(&self, time: f64) -> Vec3 {
        let at = if self.step > 0.0 { (time / self.step).clamp(0.0, (self.points.len() - 1) as f64) } else { 0.0 };
        let from = self.points[at as usize];
        let to = self.points[at.ceil() as usize];
        // Unlike `lerp`, this is exactly still between equal points.
        from + (to - from) * at.fract() as f32
    }

    /// Averaged over about a stride. Past its ends it is reflected through them, so that steady travel has no lag.
    fn smoothed(self) -> Self {
        let last = self.points.len() as isize - 1;
        let reach = ((0.7 / self.step) as isize).min(last);
        let extended = |k: isize| {
            let end = k.clamp(0, last);
            2.0 * self.points[end as usize] - self.points[(2 * end - k) as usize]
        };
        let weight = |offset: isize| (reach + 1 - offset.abs()) as f32 / ((reach + 1) * (reach + 1)) as f32;
        let average = |k: isize| (-reach..=reach).map(|offset| extended(k + offset) * weight(offset)).sum();
        Self { step: self.step, points: (0..=last).map(average).collect() }
    }
}

/// A camera that moves without turning.
pub(crate) struct TrackingCamera {
    /// Relative to the path.
    camera: Camera,
    path: CameraPath,
}

impl TrackingCamera {
    pub fn at(&self, time: f64) -> Camera {
        Camera { eye: self.camera.eye + self.path.at(time), ..self.camera }
    }
}
