//! The command line, and opening a file of any kind.

use std::path::{Path, PathBuf};

use kinerig::io::{Model, read_bytes};
use kinerig::tools::{import_vrm, parse_value};
use kinerig::{Diagnostic, Limits, Recording, Result, Value};

use super::desk::{Command, Desk};
use super::sheet::Sheet;
use super::subject::{Subject, load_model};

const EMPTY_RIG: &str = "<rig version=\"1\">\n</rig>\n";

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
    /// The megabytes in which past frames are kept
    #[arg(long, value_name = "MB", default_value_t = 160, value_parser = clap::value_parser!(u16).range(1..))]
    memory: u16,
}

enum Kind {
    Rig,
    Model,
    Recording,
}

fn kind_of(path: &Path) -> Kind {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "krec" => Kind::Recording,
        "gltf" | "glb" | "vrm" | "vrma" | "fbx" | "bvh" => Kind::Model,
        _ => Kind::Rig,
    }
}

/// The hero rig, with the helper bones written into it so that they can be edited.
fn sample() -> Sheet {
    let helpers = include_str!("../../../../graphs/demo.xml").replace("\r\n", "\n");
    let body =
        helpers.split_once("<rig version=\"1\">").map_or("", |(_, rest)| rest.trim_end().trim_end_matches("</rig>"));
    let hero = include_str!("../../../../graphs/hero.xml").replace("<include src=\"demo.xml\"/>", body.trim());
    let rig = hero.find("<rig ").map_or("", |start| &hero[start..]);
    Sheet::unsaved("hero.xml", &rig.replace("../assets/", ""))
}

/// The rig that travels in a model's file, if there is one.
fn own_rig(model: &Model, path: &Path) -> Result<Option<Sheet>> {
    let name = path.with_extension("xml").display().to_string();
    let text = match &model.rig {
        Some(text) => Some(text.clone()),
        None => import_vrm(&name, model)?.map(|imported| imported.document.to_string()),
    };
    Ok(text.map(|text| Sheet::unsaved(&name, &text)))
}

fn open_recording(path: &Path, model: Option<Model>, memory: usize) -> Result<Desk> {
    let recording = Recording::parse(&path.to_string_lossy(), &read_bytes(path, &Limits::default())?)?;
    let named = recording.model.as_ref().map(|model| path.with_file_name("").join(model)).filter(|_| model.is_none());
    let loaded = named.as_deref().map(|path| load_model(path, None)).transpose();
    let lacking = loaded.as_ref().err().map(|error| format!("The recording is shown without its mesh.\n{error}"));
    let subject = Subject::of_recording(recording.clone(), model.or(loaded.unwrap_or_default()), named);
    let mut desk = Desk::replaying(subject, &recording, memory)?;
    desk.notice = lacking;
    Ok(desk)
}

impl Launch {
    pub(crate) fn open(&self) -> Result<Desk> {
        let unit = match self.model_unit.as_deref() {
            Some("in") => Some(0.0254),
            unit => unit
                .map(|unit| parse_value(&format!("1{unit}"), &Limits::default()))
                .transpose()?
                .as_ref()
                .map(|v: &Value| v.floats()[0]),
        };
        let (memory, file) = (usize::from(self.memory) << 20, self.file.as_deref().map(|path| (kind_of(path), path)));
        let subject = |path: &Path| load_model(path, unit).map(|model| Subject::of_model(model, path, unit));
        let given = || self.model.as_deref().map_or_else(Subject::embedded, subject);
        let mut desk = match file {
            None if self.model.is_none() => Desk::new(given()?, sample(), memory)?,
            None => of_model(given()?, None, memory)?,
            Some((Kind::Rig, path)) => Desk::new(given()?, Sheet::open(path)?, memory)?,
            Some((Kind::Model, path)) if self.model.is_some() => {
                let none =
                    Diagnostic::error("a rig is expected here, and this model embeds none").in_file(path.display());
                Desk::new(given()?, own_rig(&load_model(path, None)?, path)?.ok_or(none)?, memory)?
            }
            Some((Kind::Model, path)) => of_model(subject(path)?, None, memory)?,
            Some((Kind::Recording, path)) => {
                open_recording(path, self.model.as_deref().map(|path| load_model(path, unit)).transpose()?, memory)?
            }
        };
        self.clip.iter().try_for_each(|clip| desk.carry_out(Command::Clip(Some(clip.clone()))))?;
        self.ground.iter().try_for_each(|ground| desk.carry_out(Command::Ground(ground.clone())))?;
        Ok(desk)
    }
}

/// With the model's own rig, else with the one that is open, else with an empty one.
fn of_model(subject: Subject, open: Option<&Path>, memory: usize) -> Result<Desk> {
    let path = subject.path.clone().unwrap_or_default();
    let sheet = match (own_rig(&subject.model, &path)?, open) {
        (Some(own), _) => own,
        (None, Some(open)) => Sheet::open(open)?,
        (None, None) => Sheet::unsaved(&path.with_extension("xml").display().to_string(), EMPTY_RIG),
    };
    Desk::new(subject, sheet, memory)
}

impl Desk {
    /// A rig goes on this model, and a model takes this rig unless it has its own. `None` is a new, empty rig.
    pub fn open(&self, path: Option<&Path>) -> Result<Self> {
        let memory = self.theatre.memory;
        match path.map(|path| (kind_of(path), path)) {
            None => Self::new(self.subject.anew(), Sheet::unsaved("rig.xml", EMPTY_RIG), memory),
            Some((Kind::Rig, path)) => Self::new(self.subject.anew(), Sheet::open(path)?, memory),
            Some((Kind::Model, path)) => {
                of_model(Subject::of_model(load_model(path, None)?, path, None), self.sheet.path.as_deref(), memory)
            }
            Some((Kind::Recording, path)) => open_recording(path, None, memory),
        }
    }
}
