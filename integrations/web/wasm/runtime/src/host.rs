//! What a host says of itself in a request: its skeleton, conventions, clips and files.

use std::cell::RefCell;

use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::{Assets, Axis, ClipFile, Conventions, Diagnostic, Joint, Morph, Result, Skeleton, Transform};
use kinerig_web_messages::{Request, utf8};

pub const AXES: [Axis; 6] = [Axis::X, Axis::Y, Axis::Z, Axis::NegativeX, Axis::NegativeY, Axis::NegativeZ];

pub fn read_skeleton(request: &mut Request<'_>) -> Result<Skeleton> {
    let mut joints = Vec::new();
    for _ in 0..request.number() {
        let name = request.text();
        let parent = request.number().checked_sub(1);
        let rest: &[Transform] = bytemuck::cast_slice(request.floats());
        let mut joint = Joint::new(name, parent, rest[0]);
        joint.compensated = request.flag();
        let part = request.text();
        if !part.is_empty() {
            joint.part = Some(part.parse()?);
        }
        joints.push(joint);
    }
    let mut morphs = Vec::new();
    for _ in 0..request.number() {
        let name = request.text();
        morphs.push(Morph::new(name, request.float()));
    }
    Skeleton::new(joints, morphs)
}

pub fn read_conventions(request: &mut Request<'_>) -> Conventions {
    let mut conventions = Conventions::default();
    conventions.unit = request.float();
    conventions.up = AXES[request.number()];
    conventions.forward = AXES[request.number()];
    conventions.left_handed = request.flag();
    conventions
}

pub fn read_clips(request: &mut Request<'_>) -> Result<Vec<Clip>> {
    let mut clips = Vec::new();
    for _ in 0..request.number() {
        let name = request.text();
        let mut tracks = Vec::new();
        for _ in 0..request.number() {
            let target = match request.number() {
                0 => TrackTarget::Translation(request.number()),
                1 => TrackTarget::Rotation(request.number()),
                2 => TrackTarget::Scale(request.number()),
                3 => TrackTarget::Morph(request.number()),
                _ => TrackTarget::Curve(request.text().to_owned()),
            };
            let interpolation = [Interpolation::Step, Interpolation::Linear, Interpolation::Cubic][request.number()];
            let times = request.floats().to_vec();
            let values = request.floats().to_vec();
            tracks.push(Track::new(target, interpolation, times, values)?);
        }
        clips.push(Clip::new(name, tracks));
    }
    Ok(clips)
}

/// A file's bytes, or the reason why they could not be had.
type Content<'a> = Result<&'a [u8], &'a str>;

/// The files that came with a request. JavaScript may fetch those that a bind finds missing, and try again.
pub struct HostFiles<'a> {
    /// By the parts of their paths.
    files: Vec<(Vec<&'a str>, Content<'a>)>,
    pub missing: RefCell<Vec<String>>,
}

impl<'a> HostFiles<'a> {
    pub fn read(request: &mut Request<'a>) -> Self {
        let mut files = Vec::new();
        for _ in 0..request.number() {
            let path = request.text();
            files.push((parts(path), if request.flag() { Ok(request.bytes()) } else { Err(request.text()) }));
        }
        Self { files, missing: RefCell::default() }
    }

    fn get(&self, path: &str) -> Result<&'a [u8]> {
        let wanted = parts(path);
        let Some((_, content)) = self.files.iter().find(|file| file.0 == wanted) else {
            self.missing.borrow_mut().push(path.to_owned());
            let error = Diagnostic::error("the host has not given this file").in_file(path);
            return Err(error.with_help("put it in the option `files`, or load the rig from its URL").into());
        };
        content.map_err(|cause| Diagnostic::error(format!("cannot read the file: {cause}")).in_file(path).into())
    }
}

/// The names in a path, without `.` and without each `..` that follows a name. An absolute path starts with an empty one.
fn parts(path: &str) -> Vec<&str> {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']) {
        match (parts.last(), part) {
            (_, ".") | (Some(_), "") => {}
            (Some(&last), "..") if last != ".." && !last.is_empty() => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

impl Assets for HostFiles<'_> {
    fn text(&self, path: &str) -> Result<String> {
        utf8(path, self.get(path)?).map(str::to_owned)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.get(path).map(<[u8]>::to_vec)
    }

    fn clips(&self, path: &str, _: Option<f32>) -> Result<ClipFile> {
        let error = Diagnostic::error("the web runtime reads no files of clips").in_file(path);
        Err(error.with_help("cook the rig, with `kinerig cook` or with `cook` from `kinerig/tools`").into())
    }
}
