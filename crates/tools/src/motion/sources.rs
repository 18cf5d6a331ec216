//! Reads the clips that a plan names, for one skeleton, and tells when the files have changed since.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Clip, CollectVec, Diagnostic, Limits, Result, RetargetOptions, Transform, retarget};
use kinerig_formats::{Model, clip_files, folder_of, read_bytes, relative};
use kinerig_math::hash;

use super::options::MotionOptions;
use super::plan::{ClipSource, Plan};

/// One clip at the database's rate, on its skeleton and in metres.
#[derive(Clone)]
pub(super) struct SampledClip {
    pub name: String,
    pub source: ClipSource,
    pub from: f32,
    pub interval: f32,
    pub poses: Vec<Vec<Transform>>,
}

pub(super) struct Sources<'a> {
    plan: &'a Plan,
    options: &'a MotionOptions,
    /// The character, which is the first file's unless one is named.
    pub model: Option<Rc<Model>>,
    /// The last file, since a plan often takes one clip after another from it.
    last: Option<(PathBuf, Option<f32>, Rc<Model>)>,
    transforms: f64,
    pub files: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    /// How many clips came in each unit.
    pub units: BTreeMap<String, usize>,
}

/// The hash of a file's bytes, or of the names of a folder's clip files.
fn digest(path: &Path, limits: &Limits) -> Option<u64> {
    if path.is_file() {
        return read_bytes(path, limits).ok().map(|bytes| hash(&bytes));
    }
    let names = clip_files(path)
        .ok()?
        .iter()
        .filter_map(|file| Some(file.strip_prefix(path).ok()?.to_string_lossy().replace('\\', "/")))
        .collect_vec();
    Some(hash(names.join("/").as_bytes()))
}

/// Each file as `output` is to remember it.
pub(super) fn stamps(files: &[PathBuf], output: &Path, limits: &Limits) -> Vec<(String, u64)> {
    let stamp = |file: &PathBuf| {
        Some((relative(folder_of(output), file).to_string_lossy().replace('\\', "/"), digest(file, limits)?))
    };
    files.iter().filter_map(stamp).collect_vec()
}

/// The sources that differ from their stamps. If no file of them is there, `file` has only been shipped without them.
pub(super) fn changed_sources(stamps: &[(String, u64)], file: &Path, limits: &Limits) -> Vec<String> {
    let path = |name: &str| Path::new(".").join(folder_of(file)).join(name);
    let are_here = stamps.iter().any(|(name, _)| path(name).is_file());
    let differing = stamps.iter().filter(|(name, stamp)| are_here && digest(&path(name), limits) != Some(*stamp));
    differing.map(|(name, _)| if name.is_empty() { ".".to_owned() } else { name.clone() }).collect_vec()
}

impl<'a> Sources<'a> {
    pub fn new(plan: &'a Plan, options: &'a MotionOptions) -> Result<Self> {
        let mut sources = Self {
            plan,
            options,
            model: None,
            last: None,
            transforms: 0.0,
            files: Vec::new(),
            warnings: Vec::new(),
            units: BTreeMap::new(),
        };
        if let Some(path) = options.model.as_ref().or(plan.model.as_ref()) {
            sources.model = Some(sources.load(path, options.model_unit)?);
        }
        Ok(sources)
    }

    fn remember(&mut self, path: &Path) {
        if !self.files.iter().any(|known| known == path) {
            self.files.push(path.to_owned());
        }
    }

    /// A folder of captures would repeat each warning for every file.
    fn warn(&mut self, warnings: &[Diagnostic]) {
        for warning in warnings {
            if self.warnings.iter().all(|known| known.message != warning.message) {
                self.warnings.push(warning.clone());
            }
        }
    }

    fn load(&mut self, path: &Path, unit: Option<f32>) -> Result<Rc<Model>> {
        if let Some((.., model)) = self.last.as_ref().filter(|last| last.0 == path && last.1 == unit) {
            return Ok(Rc::clone(model));
        }
        let mut options = self.options.load.clone();
        options.unit = unit;
        let model = Rc::new(Model::load(path, &options)?);
        std::iter::once(path)
            .chain(model.other_files.iter().map(PathBuf::as_path))
            .for_each(|file| self.remember(file));
        self.warn(&model.warnings);
        self.last = Some((path.to_owned(), unit, Rc::clone(&model)));
        Ok(model)
    }

    /// At least one clip.
    pub fn sample(&mut self, source: &ClipSource) -> Result<Vec<SampledClip>> {
        let path = &source.path;
        if !self.options.load.exists(path) {
            return Err(source.error(format!("there is no file or folder `{}`", path.display())).into());
        }
        let files = match path.is_dir() {
            true => clip_files(path).map_err(|error| source.error(format!("cannot read the folder: {error}")))?,
            false => vec![path.clone()],
        };
        self.remember(path);
        let mut all = Vec::new();
        for file in &files {
            let file_model = self.load(file, source.unit.or(self.options.load.unit).or(self.plan.unit))?;
            let file_source = ClipSource { path: file.clone(), ..source.clone() };
            let clips = match &source.clip {
                Some(name) => std::slice::from_ref(file_model.clip(name).map_err(|error| {
                    let Diagnostic { message, help, .. } = error.diagnostics()[0].clone();
                    let mut diagnostic = file_source.error(message);
                    diagnostic.help = help;
                    diagnostic
                })?),
                None => file_model.clips.as_slice(),
            };
            if clips.is_empty() && path.is_dir() {
                self.warnings.push(Diagnostic::warning("the file has no clips").in_file(file.display()));
            }
            for clip in clips {
                let stem = file.file_stem().unwrap_or_default().to_string_lossy();
                let name = if file_model.clips.len() == 1 && source.clip.is_none() { &*stem } else { &clip.name };
                match self.resample(name, clip, &file_model, &file_source)? {
                    Some(sampled) => all.push(sampled),
                    None if clips.len() > 1 => self.warnings.push(
                        Diagnostic::warning(format!("clip `{name}` is one frame long, and is left out"))
                            .in_file(file.display()),
                    ),
                    None => {
                        return Err(file_source
                            .error(format!("clip `{name}` is only one frame long, and matching needs motion"))
                            .into());
                    }
                }
            }
        }
        if all.is_empty() {
            let error = source.error(format!("there are no clips in `{}`", path.display()));
            return Err(error.with_help("clips are glTF, GLB, VRM, BVH or FBX").into());
        }
        Ok(all)
    }

    /// `None` if it is too short to have two poses.
    fn resample(
        &mut self,
        name: &str,
        clip: &Clip,
        file_model: &Rc<Model>,
        source: &ClipSource,
    ) -> Result<Option<SampledClip>> {
        let limits = &self.options.load.limits;
        let duration = clip.duration();
        let from = source.from;
        let to = source.to.unwrap_or(duration);
        if from.max(to) > duration + 1e-3 {
            return Err(source
                .error(format!("the range passes the end of clip `{name}`, which lasts {duration} s"))
                .into());
        }
        if to - from < 1e-3 || clip.tracks.iter().all(|track| track.times().len() < 2) {
            return Ok(None);
        }
        let model = Rc::clone(self.model.get_or_insert_with(|| Rc::clone(file_model)));
        let steps = ((to - from) * self.plan.rate).round().max(1.0);
        self.transforms += f64::from(steps) * model.skeleton.joints().len() as f64;
        if self.transforms > limits.baked_transforms as f64 {
            return Err(exceeded("the database", "baked_transforms", limits.baked_transforms)
                .in_file(source.path.display())
                .into());
        }
        let retargeted = (file_model.skeleton != model.skeleton || file_model.unit != model.unit).then(|| {
            let mut options = RetargetOptions::default();
            options.limits = limits.clone();
            retarget(clip, file_model.character(), model.character(), &options)
        });
        let retargeted =
            retargeted.transpose().map_err(|error| error.diagnostics()[0].clone().in_file(source.path.display()))?;
        self.warn(retargeted.as_ref().map_or(&[], |retargeted| &retargeted.warnings));
        *self.units.entry(file_model.unit.to_string()).or_default() += 1;
        let clip = retargeted.as_ref().map_or(clip, |retargeted| &retargeted.clip);
        let interval = (to - from) / steps;
        let pose = |step: usize| {
            let mut pose = model.skeleton.rest_pose();
            clip.sample(from + step as f32 * interval, &mut pose, &mut []);
            pose.iter().map(|local| local.with_translation(local.translation() * model.unit)).collect_vec()
        };
        let poses = (0..=steps as usize).map(pose).collect_vec();
        Ok(Some(SampledClip { name: name.to_owned(), source: source.clone(), from, interval, poses }))
    }
}
