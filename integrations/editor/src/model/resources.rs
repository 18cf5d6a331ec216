//! The model that a rig is bound to, and the files that the rig names.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use kinerig::anim::{Clip, RetargetOptions, retarget};
use kinerig::glam::{Affine3A, Mat3, Vec3};
use kinerig::io::{Files, LoadOptions, Model, write_whole};
use kinerig::{Assets, Axis, BindOptions, ClipFile, Conventions, Recording, Result, Skeleton};

/// What the hero rig needs.
const EMBEDDED: [(&str, &[u8]); 2] = [
    ("character.glb", include_bytes!("../../../../assets/character.glb")),
    ("moves.kmdb", include_bytes!("../../../../assets/moves.kmdb")),
];

/// A file's modification time and size, for detecting changes.
pub type FileStamp = Option<(SystemTime, u64)>;

pub fn file_stamp(path: &Path) -> FileStamp {
    path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}

pub struct Resources {
    /// It has no meshes if a recording's model could not be loaded.
    pub model: Arc<Model>,
    /// The model's file.
    pub path: Option<PathBuf>,
    given_unit: Option<f32>,
    model_stamp: FileStamp,
    /// An opened recording, whose skeleton, conventions and files replace the model's.
    pub(super) recording: Option<Recording>,
    /// From the host's unit and axes to metres with Y up.
    pub to_world: Affine3A,
    /// The files that the rig has asked for.
    watched: RefCell<HashMap<PathBuf, FileStamp>>,
    /// A cache, so that an edit does not parse clip files again.
    clip_files: RefCell<HashMap<(String, Option<u32>), ClipFile>>,
}

/// The length in model space, at rest, of one unit along each of a joint's axes. An axis of no length counts as 1.
pub fn rest_axis_lengths(skeleton: &Skeleton, joint: usize) -> Vec3 {
    let axes = skeleton.model_matrices(&skeleton.rest_pose())[joint].matrix3;
    let lengths = Vec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
    lengths.map(|length| if length.is_normal() { length } else { 1.0 })
}

fn to_world(host: Conventions) -> Affine3A {
    let [up, forward] = [host.up, host.forward].map(|axis| match axis {
        Axis::X => Vec3::X,
        Axis::Y => Vec3::Y,
        Axis::NegativeX => Vec3::NEG_X,
        Axis::NegativeY => Vec3::NEG_Y,
        Axis::NegativeZ => Vec3::NEG_Z,
        _ => Vec3::Z,
    });
    let left = if host.left_handed { forward.cross(up) } else { up.cross(forward) };
    Affine3A::from_mat3(Mat3::from_cols(left, up, forward).transpose() * host.unit)
}

/// The folders of `--allow-folder`, which hold for every file that is opened while the editor runs.
pub static ALLOWED_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

pub fn load_options() -> LoadOptions {
    let mut options = LoadOptions::default();
    options.allowed_folders = ALLOWED_FOLDERS.get().cloned().unwrap_or_default();
    options
}

pub fn load_model(path: &Path, unit: Option<f32>) -> Result<Model> {
    let mut options = load_options();
    options.unit = unit;
    options.colors = true;
    Model::load(path, &options)
}

impl Resources {
    fn new(model: Arc<Model>, path: Option<PathBuf>, given_unit: Option<f32>, recording: Option<Recording>) -> Self {
        let own = Affine3A::from_scale(Vec3::splat(model.unit));
        let to_world = recording.as_ref().map_or(own, |recording| to_world(recording.bind_options().conventions));
        let model_stamp = path.as_deref().and_then(file_stamp);
        let (watched, clip_files) = Default::default();
        Self { model, path, given_unit, model_stamp, recording, to_world, watched, clip_files }
    }

    pub fn embedded() -> Result<Self> {
        Ok(Self::new(Model::from_glb(EMBEDDED[0].0, EMBEDDED[0].1)?.into(), None, None, None))
    }

    pub fn of_model(model: Model, path: &Path, given_unit: Option<f32>) -> Self {
        Self::new(model.into(), Some(path.to_owned()), given_unit, None)
    }

    pub fn of_recording(recording: Recording, model: Option<Model>, path: Option<PathBuf>) -> Self {
        let model = model.unwrap_or_else(|| Model::new(recording.skeleton().clone(), Vec::new(), Vec::new()));
        Self::new(model.into(), path, None, Some(recording))
    }

    /// The same model, with no watched or cached files.
    pub fn for_new_rig(&self) -> Self {
        Self::new(Arc::clone(&self.model), self.path.clone(), self.given_unit, self.recording.clone())
    }

    /// A copy with the model read from disk again.
    pub fn reloaded(&self) -> Result<Self> {
        let Some(path) = self.path.as_deref().filter(|_| self.recording.is_none()) else {
            return Ok(self.for_new_rig());
        };
        Ok(Self::of_model(load_model(path, self.given_unit)?, path, self.given_unit))
    }

    pub fn is_recorded(&self) -> bool {
        self.recording.is_some()
    }

    pub fn skeleton(&self) -> &Skeleton {
        self.recording.as_ref().map_or(&self.model.skeleton, Recording::skeleton)
    }

    pub fn options(&self) -> BindOptions<'_> {
        let mut options = self.recording.as_ref().map(Recording::bind_options).unwrap_or_default();
        if self.recording.is_none() {
            options.clips = &self.model.clips;
            options.conventions.unit = self.model.unit;
        }
        options.assets = Some(self);
        options.recordable = true;
        options.inspectable = true;
        options
    }

    /// All clips of a file, retargeted to this skeleton.
    pub fn clips_from(&self, path: &Path) -> Result<Vec<Clip>> {
        let source = Model::load(path, &load_options())?;
        if source.skeleton == *self.skeleton() {
            return Ok(source.clips);
        }
        let moved = |clip| retarget(clip, source.character(), self.model.character(), &RetargetOptions::default());
        source.clips.iter().map(|clip| Ok(moved(clip)?.clip)).collect()
    }

    /// Writes the embedded character's files beside a rig, so that the `kinerig` command can run it. Existing files are
    /// kept.
    pub fn write_embedded_files(&self, rig: &Path, text: &str) -> Result<()> {
        let is_embedded = self.path.is_none() && self.recording.is_none();
        let needed =
            EMBEDDED.iter().enumerate().filter(|(index, file)| is_embedded && (*index == 0 || text.contains(file.0)));
        let missing =
            needed.map(|(_, (name, bytes))| (rig.with_file_name(name), bytes)).filter(|file| !file.0.exists());
        missing.into_iter().try_for_each(|(path, bytes)| write_whole(&path, |out| out.write_all(bytes)))
    }

    pub fn has_model_changed(&mut self) -> bool {
        let now = self.path.as_deref().filter(|_| self.recording.is_none()).and_then(file_stamp);
        now.is_some() && std::mem::replace(&mut self.model_stamp, now) != now
    }

    /// Whether a watched file has changed. If so, the watch list and the cache are cleared until the rig is bound
    /// again.
    pub fn have_files_changed(&self) -> bool {
        let have = self.watched.borrow().iter().any(|(path, then)| file_stamp(path) != *then);
        if have {
            self.watched.take();
            self.clip_files.take();
        }
        have
    }

    /// Reads a file from the recording, else from the disk.
    fn fetch<T>(&self, path: &str, read: impl Fn(&dyn Assets) -> Result<T>) -> Result<T> {
        let recorded = self.recording.as_ref().and_then(|recording| read(recording.bind_options().assets?).ok());
        recorded.map(Ok).unwrap_or_else(|| {
            self.watched.borrow_mut().entry(path.into()).or_insert_with(|| file_stamp(Path::new(path)));
            let mut files = Files::default();
            files.allowed_folders = load_options().allowed_folders;
            if path.contains(kinerig::io::RIG_FILES_FOLDER) {
                files.rig_files.clone_from(&self.model.rig_files);
            }
            read(&files)
        })
    }
}

impl Assets for Resources {
    fn text(&self, path: &str) -> Result<String> {
        self.fetch(path, |files| files.text(path))
    }

    fn clips(&self, path: &str, unit: Option<f32>) -> Result<ClipFile> {
        let key = (path.to_owned(), unit.map(f32::to_bits));
        if let Some(known) = self.clip_files.borrow().get(&key) {
            return Ok(known.clone());
        }
        let file = self.fetch(path, |files| files.clips(path, unit))?;
        self.clip_files.borrow_mut().insert(key, file.clone());
        Ok(file)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        // A saved rig has an absolute path, so only an unsaved one asks for these bare names.
        match EMBEDDED.iter().find(|(name, _)| *name == path && self.recording.is_none()) {
            Some((_, bytes)) => Ok(bytes.to_vec()),
            None => self.fetch(path, |files| files.bytes(path)),
        }
    }
}
