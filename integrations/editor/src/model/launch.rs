//! The command line, and opening a file of any kind.

use std::path::{Path, PathBuf};

use kinerig::io::{Model, read_bytes};
use kinerig::tools::{import_vrm, parse_value};
use kinerig::{Diagnostic, Limits, Recording, Result, Value};

use super::resources::{ALLOWED_FOLDERS, Resources, load_model};
use super::state::{Command, EditorState};
use super::text_document::TextDocument;

const EMPTY_RIG: &str = "<rig version=\"2\">\n</rig>\n";

/// Shows a rig running, edits its graph, and rewinds any frame
#[derive(clap::Parser)]
#[command(name = "kinerig-editor", version)]
pub struct Launch {
    /// A rig's XML file, a model, or a .krec recording [default: the hero rig]
    file: Option<PathBuf>,
    /// The character: glTF, GLB, VRM, FBX or BVH [default: the one that a recording names, else the embedded one]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The unit of the model's lengths [default: what the file says; for BVH, a guess]
    #[arg(long, value_name = "UNIT", value_parser = ["m", "cm", "mm", "in"])]
    model_unit: Option<String>,
    /// The host's pose: one of the model's clips, or a file [default: its first, unless the rig sets the pose]
    #[arg(long, value_name = "NAME|FILE")]
    clip: Option<String>,
    /// The ground, as for `kinerig run` [default: level]
    #[arg(long, value_name = "GROUND")]
    ground: Option<String>,
    /// Let models take buffers and images from this folder too; may be repeated
    #[arg(long, value_name = "DIR")]
    allow_folder: Vec<PathBuf>,
    /// The megabytes in which past frames are kept
    #[arg(long, value_name = "MB", default_value_t = 160, value_parser = clap::value_parser!(u16).range(1..))]
    memory: u16,
}

enum FileKind {
    Rig,
    Model,
    Recording,
}

fn kind_of(path: &Path) -> FileKind {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "krec" => FileKind::Recording,
        "gltf" | "glb" | "vrm" | "vrma" | "fbx" | "bvh" => FileKind::Model,
        _ => FileKind::Rig,
    }
}

/// The hero rig, with the helper bones written into it so that they can be edited.
fn hero_rig() -> TextDocument {
    let helpers = include_str!("../../../../graphs/demo.xml").replace("\r\n", "\n");
    let body =
        helpers.split_once("<rig version=\"2\">").map_or("", |(_, rest)| rest.trim_end().trim_end_matches("</rig>"));
    let hero = include_str!("../../../../graphs/hero.xml").replace("<include src=\"demo.xml\"/>", body.trim());
    let rig = hero.find("<rig ").map_or("", |start| &hero[start..]);
    TextDocument::unsaved("hero.xml", &rig.replace("../assets/", ""))
}

/// The rig embedded in a model's file or imported from its VRM data, if there is one.
fn embedded_rig(model: &Model, path: &Path) -> Result<Option<TextDocument>> {
    let name = path.with_extension("xml").display().to_string();
    let text = match &model.rig {
        Some(text) => Some(text.clone()),
        None => import_vrm(&name, model)?.map(|imported| imported.document.to_string()),
    };
    Ok(text.map(|text| TextDocument::unsaved(&name, &text)))
}

fn open_recording(path: &Path, model: Option<Model>, memory: usize) -> Result<EditorState> {
    let recording = Recording::parse(&path.to_string_lossy(), &read_bytes(path, &Limits::default())?)?;
    let named = recording.model.as_ref().map(|model| path.with_file_name("").join(model)).filter(|_| model.is_none());
    let loaded = named.as_deref().map(|path| load_model(path, None)).transpose();
    let notice = loaded.as_ref().err().map(|error| format!("The recording is shown without its mesh.\n{error}"));
    let resources = Resources::of_recording(recording.clone(), model.or(loaded.unwrap_or_default()), named);
    let mut state = EditorState::replaying(resources, &recording, memory)?;
    state.notice = notice;
    Ok(state)
}

impl Launch {
    pub(crate) fn open(&self) -> Result<EditorState> {
        ALLOWED_FOLDERS.get_or_init(|| self.allow_folder.clone());
        let unit = match self.model_unit.as_deref() {
            Some("in") => Some(0.0254),
            unit => unit
                .map(|unit| parse_value(&format!("1{unit}"), &Limits::default()))
                .transpose()?
                .as_ref()
                .map(|v: &Value| v.floats()[0]),
        };
        let memory = usize::from(self.memory) << 20;
        let file = self.file.as_deref().map(|path| (kind_of(path), path));
        let resources = |path: &Path| load_model(path, unit).map(|model| Resources::of_model(model, path, unit));
        let given = || self.model.as_deref().map_or_else(Resources::embedded, resources);
        let mut state = match file {
            None if self.model.is_none() => EditorState::new(given()?, hero_rig(), memory)?,
            None => of_model(given()?, None, memory)?,
            Some((FileKind::Rig, path)) => EditorState::new(given()?, TextDocument::open(path)?, memory)?,
            Some((FileKind::Model, path)) if self.model.is_some() => {
                let none =
                    Diagnostic::error("a rig is expected here, and this model embeds none").in_file(path.display());
                EditorState::new(given()?, embedded_rig(&load_model(path, None)?, path)?.ok_or(none)?, memory)?
            }
            Some((FileKind::Model, path)) => of_model(resources(path)?, None, memory)?,
            Some((FileKind::Recording, path)) => {
                open_recording(path, self.model.as_deref().map(|path| load_model(path, unit)).transpose()?, memory)?
            }
        };
        self.clip.iter().try_for_each(|clip| state.execute(Command::Clip(Some(clip.clone()))))?;
        self.ground.iter().try_for_each(|ground| state.execute(Command::Ground(ground.clone())))?;
        Ok(state)
    }
}

/// Opens a model with its embedded rig, else with the rig that is open, else with an empty one.
fn of_model(resources: Resources, open: Option<&Path>, memory: usize) -> Result<EditorState> {
    let path = resources.path.clone().unwrap_or_default();
    let text_document = match (embedded_rig(&resources.model, &path)?, open) {
        (Some(own), _) => own,
        (None, Some(open)) => TextDocument::open(open)?,
        (None, None) => TextDocument::unsaved(&path.with_extension("xml").display().to_string(), EMPTY_RIG),
    };
    EditorState::new(resources, text_document, memory)
}

impl EditorState {
    /// Opens a file. A rig is bound to the current model, and a model keeps the current rig unless it embeds one.
    /// `None` starts a new, empty rig.
    pub fn open(&self, path: Option<&Path>) -> Result<Self> {
        let memory = self.playback.memory;
        match path.map(|path| (kind_of(path), path)) {
            None => Self::new(self.resources.for_new_rig(), TextDocument::unsaved("rig.xml", EMPTY_RIG), memory),
            Some((FileKind::Rig, path)) => Self::new(self.resources.for_new_rig(), TextDocument::open(path)?, memory),
            Some((FileKind::Model, path)) => of_model(
                Resources::of_model(load_model(path, None)?, path, None),
                self.text_document.path.as_deref(),
                memory,
            ),
            Some((FileKind::Recording, path)) => open_recording(path, None, memory),
        }
    }
}
