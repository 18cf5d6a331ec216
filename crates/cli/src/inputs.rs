//! The rig, model and clip that a subcommand works on.

use std::path::{Path, PathBuf};

use kinerig_anim::{Body, Clip, Diagnostic, Reference, Result, RetargetOptions, retarget};
use kinerig_authoring::import_vrm;
use kinerig_compiler::document::Document;
use kinerig_compiler::{BindOptions, Conventions, Registry};
use kinerig_formats::{Model, Terrain, read_joint_map};
use kinerig_host::Rig;
use kinerig_runtime::{InputId, InputKind};
use kinerig_tools::{BakeOptions, Controls};

use crate::error::CommandResult;
use crate::flags;
use crate::flags::LengthUnit;
use crate::paths::{is_model_path, is_same_file};
use crate::session::{Session, counted};

#[derive(clap::Args)]
pub struct RigArgs {
    /// The rig's XML or .krig file, or a GLB that embeds one, or a VRM
    pub rig: PathBuf,
    /// The character: glTF, GLB, VRM, FBX or BVH [default: RIG, if that is a model; a cooked rig's skeleton]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// The unit of the model's lengths [default: what the file says; for BVH, a guess]
    #[arg(long, value_name = "UNIT")]
    pub model_unit: Option<LengthUnit>,
}

pub struct LoadedInputs {
    pub document: Document,
    pub model: Option<Model>,
}

impl RigArgs {
    fn model_path(&self) -> &Path {
        self.model.as_ref().unwrap_or(&self.rig)
    }

    /// `colors` asks for the model's textures too.
    pub fn load(&self, session: &Session, colors: bool) -> Result<LoadedInputs> {
        let load = |path: &Path| session.model(path, self.model_unit, colors);
        let (document, rig_model) = if is_model_path(&self.rig) {
            let rig_model = load(&self.rig)?;
            (embedded_rig(&rig_model, &self.rig, session)?, Some(rig_model))
        } else {
            (session.document(&self.rig)?, None)
        };
        let model = self.model.as_deref().map(load).transpose()?.or(rig_model).or_else(|| cooked_model(&document));
        Ok(LoadedInputs { document, model })
    }

    /// Like [`RigArgs::load`], for a subcommand that cannot do without a model.
    pub fn load_both(&self, session: &Session, colors: bool) -> CommandResult<(Document, Model)> {
        match self.load(session, colors)? {
            LoadedInputs { document, model: Some(mut model) } => {
                model.body = corrected_body(&document, &model, session);
                Ok((document, model))
            }
            _ => Err(clap::Error::raw(
                clap::error::ErrorKind::MissingRequiredArgument,
                "`--model <FILE>` is required, unless RIG is cooked, or is a GLB that embeds its rig\n",
            )
            .into()),
        }
    }
}

/// The bare skeleton of a cooked rig, if that has the axes of a model.
fn cooked_model(document: &Document) -> Option<Model> {
    let cooked = document.cooked()?;
    let mut model = Model::new(cooked.skeleton().clone(), Vec::new(), Vec::new());
    let mut conventions = Conventions::default();
    conventions.unit = cooked.conventions().unit;
    model.unit = conventions.unit;
    (conventions == cooked.conventions()).then_some(model)
}

/// The model's body, if the rig has an `<anatomy>`. Binding the whole rig reports any fault in that.
pub fn corrected_body(document: &Document, model: &Model, session: &Session) -> Option<Body> {
    document.root().children().find(|child| matches!(child.name(), "anatomy" | "include" | "use"))?;
    let options = session.bind_options(Some(model));
    let mut anatomy = document.expanded(&options).ok()?;
    anatomy.root_mut().retain(|child| matches!(child.name(), "anatomy" | "functions"));
    anatomy.root().children().find(|child| child.name() == "anatomy")?;
    Some(Rig::bind(&anatomy, &model.skeleton, &options).ok()?.body().clone())
}

pub fn embedded_rig(model: &Model, path: &Path, session: &Session) -> Result<Document> {
    if model.rig.is_none()
        && let Some(imported) = import_vrm(&path.display().to_string(), model)?
    {
        session.warn(&imported.warnings);
        return Ok(imported.document);
    }
    let text = model.rig.as_deref().ok_or_else(|| {
        Diagnostic::error("a rig is expected here, and this model embeds none")
            .in_file(path.display())
            .with_help("give the rig's XML file first, and the model as `--model FILE`")
    })?;
    Document::parse_with(&format!("{}#rig", path.display()), text, &session.limits)
}

/// Warns that the XML of a cooked rig names files that only the cooked file holds.
pub fn warn_of_cooked_files(document: &mut Document, registry: &Registry, session: &Session) {
    let Some(name) = document.cooked().map(|cooked| cooked.name().to_owned()) else { return };
    document.visit_paths(registry, &mut |src| {
        if !src.value.starts_with("kinerig:") {
            let warning = Diagnostic::warning(format!("the XML needs `{}`, which is not written with it", src.value));
            session.warn(&[warning.in_file(&name).with_help("take it from the cooked rig's source")]);
        }
    });
}

/// Binds to the model, or without one to a stand-in for it, and shows the warnings.
pub fn bind(document: &Document, model: Option<&Model>, session: &Session) -> Result<Rig> {
    bind_with(document, model, &session.bind_options(model), session)
}

pub fn bind_with(
    document: &Document,
    model: Option<&Model>,
    options: &BindOptions<'_>,
    session: &Session,
) -> Result<Rig> {
    let rig = match model {
        Some(model) => Rig::bind(document, &model.skeleton, options)?,
        None => Rig::without_skeleton(document, options)?,
    };
    session.warn(rig.warnings());
    Ok(rig)
}

#[derive(clap::Args)]
pub struct InputArgs {
    /// Set an input, in metres and radians: `effort=0.5`, `bend=30deg`, `goal=0,1,0`, `goal.y=sin(time)`
    #[arg(long, value_name = "NAME=VALUE", value_parser = flags::assignment)]
    set: Vec<(String, String)>,
    /// A table with a `time` column and one for any input, `root.*` or `teleport`
    #[arg(long, value_name = "FILE.csv")]
    inputs: Option<PathBuf>,
    /// Supply clips, a cooked set or a take to an `asset` input, from the start or from a time: `style=limp.glb`, `voice@2s=line.json`
    #[arg(long, value_name = "NAME[@TIME]=FILE", value_parser = flags::assignment)]
    asset: Vec<(String, String)>,
}

impl InputArgs {
    pub fn controls(&self, rig: &Rig, model: &Model, session: &Session) -> Result<Controls> {
        let mut controls = Controls::new(rig);
        if let Some(table) = &self.inputs {
            session.warn(controls.load(session.input(table), session.encoding.as_deref(), &session.limits)?);
        }
        self.set.iter().try_for_each(|(name, text)| controls.set(name, text, &session.limits))?;
        for (name, path) in &self.asset {
            let timed = name.rsplit_once('@').and_then(|(name, time)| Some((name, flags::seconds(time).ok()?)));
            let (name, time) = timed.unwrap_or((name, 0.0));
            let input = asset_input(rig, name)?;
            let asset = match flags::extension(Path::new(path)).as_str() {
                "json" => {
                    rig.prepare_take(input, kinerig_anim::Take::parse(path, &session.read_text(Path::new(path))?)?)
                }
                "krig" => rig.prepare_cooked(input, &session.rig_files().cooked(session.input(Path::new(path)))?),
                _ => rig.prepare_clips(input, &clips_for(model, Path::new(path), session)?),
            };
            controls.swap(time, input, asset?);
        }
        Ok(controls)
    }
}

#[derive(clap::Args)]
pub struct RunArgs {
    /// Frames a second
    #[arg(long, default_value_t = 60.0, allow_negative_numbers = true, value_parser = flags::positive)]
    fps: f64,
    /// How long to run [default: the clip's length, else the inputs' last time, else 5]
    #[arg(long, allow_negative_numbers = true, value_parser = flags::seconds)]
    seconds: Option<f64>,
    #[command(flatten)]
    host: HostArgs,
}

impl RunArgs {
    pub fn options(&self, rig: &Rig, model: &Model, seed: u64, session: &Session) -> Result<BakeOptions> {
        let mut options = self.host.options(rig, model, seed, session)?;
        options.fps = self.fps;
        options.seconds = self.seconds;
        Ok(options)
    }
}

/// What a game would give a character.
#[derive(clap::Args)]
pub struct HostArgs {
    #[command(flatten)]
    inputs: InputArgs,
    /// The ground: `slope:25`, `slope:25,HEADING`, `stairs:RISE,RUN[,START]` or a mesh. The root keeps to it unless
    /// `root.y` is given [default: level]
    #[arg(long, value_name = "GROUND")]
    ground: Option<String>,
    /// The level of detail; stages whose `lod` is lower do not run
    #[arg(long, value_name = "N", default_value_t = 0)]
    lod: u32,
}

impl HostArgs {
    pub fn options(&self, rig: &Rig, model: &Model, seed: u64, session: &Session) -> Result<BakeOptions> {
        let controls = self.inputs.controls(rig, model, session)?;
        let mut options = BakeOptions::default();
        options.controls = Some(controls);
        options.seed = seed;
        options.lod = self.lod;
        options.limits = session.limits.clone();
        options.ground = self.ground.as_deref().map(|text| Terrain::load(text, &session.load_options())).transpose()?;
        options.ground.iter().flat_map(Terrain::files).for_each(|file| _ = session.input(file));
        Ok(options)
    }
}

pub fn asset_input(rig: &Rig, name: &str) -> Result<InputId, Diagnostic> {
    let names = rig.inputs().iter().filter(|input| input.kind == InputKind::Asset).map(|i| i.name.as_str());
    let input = rig.input(name).filter(|_| names.clone().any(|known| known == name));
    input.ok_or_else(|| Diagnostic::error(format!("no asset input named `{name}`")).suggesting(name, "the rig", names))
}

/// All of a file's clips, for the model's skeleton.
pub fn clips_for(model: &Model, path: &Path, session: &Session) -> Result<Vec<Clip>> {
    let source = session.model(path, None, false)?;
    let mut options = RetargetOptions::default();
    if source.skeleton == model.skeleton {
        return Ok(source.clips);
    }
    options.limits = session.limits.clone();
    let retargeted = source.clips.iter().map(|clip| retarget(clip, source.character(), model.character(), &options));
    retargeted
        .map(|retargeted| {
            retargeted.inspect(|retargeted| session.warn(&retargeted.warnings)).map(|retargeted| retargeted.clip)
        })
        .collect()
}

#[derive(clap::Args)]
pub struct ClipArgs {
    /// The host's pose: one of the model's clips, or a file whose clip is retargeted [default: the rest pose]
    #[arg(long, value_name = "NAME|FILE")]
    clip: Option<String>,
    #[command(flatten)]
    file: ClipFileArgs,
}

/// Any number of clips.
#[derive(clap::Args)]
pub struct ClipListArgs {
    /// One of the model's clips, or a file whose clips are retargeted; may be repeated [default: the rest pose]
    #[arg(long, value_name = "NAME|FILE")]
    clip: Vec<String>,
    /// Play each of the model's clips too
    #[arg(long)]
    all_clips: bool,
    #[command(flatten)]
    file: ClipFileArgs,
}

/// Motion to fit on.
#[derive(clap::Args)]
pub struct FittedClipArgs {
    /// Motion to fit on: the model's clips, or files whose clips are retargeted [default: a built-in range of motion, and
    /// the model's clips]
    #[arg(long, value_name = "NAME|FILE", num_args = 1.., conflicts_with = "examples")]
    clip: Vec<String>,
    #[command(flatten)]
    file: ClipFileArgs,
}

impl FittedClipArgs {
    /// The clips, for the skeleton of the model at `model_path`.
    pub fn load(&self, model_path: &Path, model: &Model, session: &Session) -> Result<Vec<Clip>> {
        self.file.load_each(&self.clip, model_path, model, session)
    }
}

/// How to take a clip from a file.
#[derive(clap::Args)]
struct ClipFileArgs {
    /// Which clip of a file that has several
    #[arg(long, value_name = "NAME", requires = "clip", help_heading = "Clips from files")]
    take: Option<String>,
    /// The unit of the file's lengths
    #[arg(long, value_name = "UNIT", requires = "clip", help_heading = "Clips from files")]
    clip_unit: Option<LengthUnit>,
    /// A CSV file of pairs: the clip's joint, then the model's
    #[arg(long, value_name = "FILE", requires = "clip", help_heading = "Clips from files")]
    map: Option<PathBuf>,
    /// The pose that counts as standing: `auto`, `rest`, a time in the clip, or a file with a standing clip
    #[arg(long, value_name = "POSE", requires = "clip", help_heading = "Clips from files")]
    reference: Option<String>,
}

impl ClipListArgs {
    /// The clips, for the model's skeleton.
    pub fn load(&self, rig_args: &RigArgs, model: &Model, session: &Session) -> Result<Vec<Clip>> {
        let mut clips = if self.all_clips { model.clips.clone() } else { Vec::new() };
        clips.extend(self.file.load_each(&self.clip, rig_args.model_path(), model, session)?);
        if self.all_clips && clips.is_empty() {
            return Err(no_clips().into());
        }
        Ok(clips)
    }
}

fn no_clips() -> Diagnostic {
    Diagnostic::error("`--all-clips` finds no clips")
        .with_help("give a model that has some, or a file of clips as `--clip FILE`")
}

impl ClipArgs {
    /// The clip, for the model's skeleton.
    pub fn load(&self, rig_args: &RigArgs, model: &Model, session: &Session) -> Result<Option<Clip>> {
        let Some(name) = &self.clip else { return Ok(None) };
        Ok(self.file.load(name, false, rig_args.model_path(), model, session)?.pop())
    }

    /// Every clip of the file, or without one the model's own.
    pub fn load_all(&self, rig_args: &RigArgs, model: &Model, session: &Session) -> Result<Vec<Clip>> {
        let clips = match &self.clip {
            Some(name) => self.file.load(name, true, rig_args.model_path(), model, session)?,
            None => model.clips.clone(),
        };
        if clips.is_empty() { Err(no_clips().into()) } else { Ok(clips) }
    }
}

impl ClipFileArgs {
    /// All clips of each of these names and files.
    fn load_each(&self, names: &[String], model_path: &Path, model: &Model, session: &Session) -> Result<Vec<Clip>> {
        let mut clips = Vec::new();
        for name in names {
            let loaded = self.load(name, true, model_path, model, session)?;
            if loaded.is_empty() {
                return Err(Diagnostic::error("the file has no clip").in_file(name).into());
            }
            clips.extend(loaded);
        }
        Ok(clips)
    }

    /// `wants_all` takes each clip of a file for which no `--take` is given.
    fn load(
        &self,
        name: &str,
        wants_all: bool,
        model_path: &Path,
        model: &Model,
        session: &Session,
    ) -> Result<Vec<Clip>> {
        let path = Path::new(name);
        let model_clip = model.clip(name);
        let retargets = self.clip_unit.is_some() || self.map.is_some() || self.reference.is_some();
        if model_clip.is_ok() || !(path.is_file() || is_model_path(path)) {
            if model_clip.is_ok() && (retargets || self.take.is_some()) {
                let message =
                    format!("`{name}` is the model's own clip, so the flags for a clip's file have no effect");
                session.warn(&[Diagnostic::warning(message)]);
            }
            return Ok(vec![model_clip?.clone()]);
        }
        let select = |file: &Model| match self.take.as_deref() {
            None if wants_all => Ok(file.clips.clone()),
            take => select_clip(file, path, take).map(|clip| vec![clip.clone()]),
        };
        if !retargets && is_same_file(path, model_path) {
            return select(model);
        }
        let source = session.model(path, self.clip_unit, false)?;
        let options = self.options(&source, session)?;
        let moved = |clip: &Clip| {
            let retargeted = retarget(clip, source.character(), model.character(), &options)?;
            session.warn(&retargeted.warnings);
            Ok(retargeted.clip)
        };
        select(&source)?.iter().map(moved).collect()
    }

    fn options(&self, source: &Model, session: &Session) -> Result<RetargetOptions> {
        let mut options = RetargetOptions::default();
        options.limits = session.limits.clone();
        if let Some(map) = &self.map {
            options.map = read_joint_map(session.input(map), session.encoding.as_deref(), &session.limits)?;
        }
        options.reference = match self.reference.as_deref().map(|text| (text, flags::seconds(text))) {
            None | Some(("auto", _)) => Reference::Auto,
            Some(("rest", _)) => Reference::Rest,
            Some((_, Ok(time))) => Reference::Time(time as f32),
            Some((text, _)) => Reference::Clip(self.standing_clip(text, source, session)?),
        };
        Ok(options)
    }

    fn standing_clip(&self, text: &str, source: &Model, session: &Session) -> Result<Clip> {
        if let Ok(clip) = source.clip(text) {
            return Ok(clip.clone());
        }
        let path = Path::new(text);
        if !(path.is_file() || is_model_path(path)) {
            let error = Diagnostic::error(format!("`--reference` cannot be `{text}`"));
            return Err(error.with_help("it is `auto`, `rest`, a time in seconds, or a clip's name or file").into());
        }
        let other = session.model(path, self.clip_unit, false)?;
        let hierarchy = |model: &Model| -> Vec<_> {
            model.skeleton.joints().iter().map(|joint| (joint.name.clone(), joint.parent)).collect()
        };
        if hierarchy(&other) != hierarchy(source) {
            let error = Diagnostic::error("the reference has another skeleton than the clip");
            return Err(error.in_file(path.display()).into());
        }
        select_clip(&other, path, other.clips.first().map(|clip| clip.name.as_str())).cloned()
    }
}

fn select_clip<'a>(file: &'a Model, path: &Path, name: Option<&str>) -> Result<&'a Clip> {
    let error = match (name, file.clips.as_slice()) {
        (Some(name), _) => return file.clip(name),
        (None, [only]) => return Ok(only),
        (None, []) => Diagnostic::error("the file has no clip"),
        (None, clips) => Diagnostic::error(format!("the file has {}", counted(clips.len(), "clip")))
            .with_help(format!("choose one, as in `--take {}`; `kinerig inspect` lists them", clips[0].name)),
    };
    Err(error.in_file(path.display()).into())
}
