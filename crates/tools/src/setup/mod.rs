//! Makes a whole character of a skinned model: it measures the model, drafts a rig, and tries that on some motion.

pub(crate) mod checksum;
pub(crate) mod draft;
mod face;
pub(crate) mod notes;
mod outfit;
pub(crate) mod pose;
mod report;
mod skin;
mod survey;
mod text;
mod trial;

use std::path::{Path, PathBuf};

use kinerig_anim::{Diagnostic, Result};
use kinerig_formats::{Model, as_glb};

use crate::audit::report::AuditReport;
use crate::motion::describe::describe_motion;
use crate::motion::options::MotionOptions;
use crate::motion::{BuiltMotion, build_motion};
use draft::Draft;
use notes::SetupNotes;
use outfit::Outfit;
use report::Pictures;
use skin::Skin;
use survey::{HUMAN_SIZE, Survey};
use text::{Section, counted};
use trial::Trial;

/// How deep a chain may get into a human while it is tried, in metres. That is less than an audit allows, which leaves
/// room for other motion.
const TRIAL_DEPTH: f32 = 0.017;

/// What [`set_up`] takes beside the model.
pub struct SetupOptions<'a> {
    /// The model's file.
    pub path: &'a Path,
    /// Clip files and folders of them, or one database XML. Without any, the rig takes the host's pose.
    pub clips: &'a [PathBuf],
    /// The folder that the results will be in.
    pub folder: &'a Path,
    /// How files are read, and the model's unit if its file has that wrong.
    pub motion: MotionOptions,
    /// Gets the name of each phase as it starts.
    pub progress: &'a dyn Fn(&str),
}

/// What [`set_up`] made.
pub struct CharacterSetup {
    /// The model with the new joints and weights.
    pub model: Model,
    /// The name and the text of the rig, and then of each file that it includes.
    pub rig_files: Vec<(&'static str, String)>,
    pub database: Option<BuiltMotion>,
    /// The names of the rig's inputs.
    pub inputs: Vec<String>,
    pub notes: SetupNotes,
    pub audit: AuditReport,
    /// The report as one HTML file.
    pub page: String,
    pub warnings: Vec<Diagnostic>,
}

/// Finds what a model has, and makes the rig for that. It writes nothing.
pub fn set_up(model: &Model, options: &SetupOptions<'_>) -> Result<CharacterSetup> {
    let name = options.path.display().to_string();
    check_skin(model).map_err(|error| error.in_file(&name))?;
    // The rig is for the GLB, whose names and unit may differ from an FBX's.
    let mut load = options.motion.load.clone();
    load.colors = true;
    let converted = model.gltf.is_none().then(|| as_glb(&name, model, &load)).transpose()?;
    let mut warnings = converted.as_ref().map_or(Vec::new(), |own| own.warnings.clone());
    let survey = Survey::new(converted.as_ref().unwrap_or(model));
    let limits = &load.limits;
    let mut notes = SetupNotes::default();
    pose::describe_body(&survey, &mut notes);

    let (database, description) = database(&survey, model, options, &mut notes)?.unzip();
    let trial = Trial::new(&survey, description.as_ref().map(|json| &json["coverage"]), limits)?;
    let file_name = options.path.file_name().unwrap_or_default().to_string_lossy();
    let bytes = database.as_ref().map(|built| &built.bytes[..]);
    let mut draft = Draft::new(heading(&survey, &file_name), survey.scale, bytes, limits);
    draft.motion = if trial.is_steered() { pose::motion_matching() } else { Section::default() };
    draft.inverse_kinematics = pose::inverse_kinematics(&survey, trial.is_steered(), &mut notes);
    draft.constraints = skin::constraints(&name, survey.model, &mut notes)?;
    let face = face::face(&survey, &mut notes)?;
    draft.inputs = pose::inputs(&survey, trial.is_steered(), face.speaks);
    draft.face = face.section;

    (options.progress)("fitting what swings");
    let mut outfit = Outfit::new(&survey, &mut notes).map_err(|error| error.in_file(&name))?;
    restrain(&mut outfit, &draft, &survey, &trial)?;
    (options.progress)("auditing");
    let mut skin = Skin::new(&survey, &draft, &mut notes);
    let audit = loop {
        draft.skin = skin.section();
        draft.outfit = outfit.section();
        let audit = trial.audit(&draft, skin.model(), Vec::new(), true)?;
        if !skin.drop_faulty(&audit, &draft, &mut notes) && !outfit.restrain(&first_operators(&audit)) {
            break audit;
        }
    };
    skin.describe(&mut notes);
    outfit.describe(&mut notes);
    warnings.extend_from_slice(&audit.warnings);

    (options.progress)("drawing");
    let model = skin.model().clone();
    let pictures = Pictures { survey: &survey, trial: &trial, draft: &draft, outfit: &outfit, model: &model }.html()?;
    let page = report::page(&file_name, &notes, &pictures, &audit);
    let inputs = draft.bind(&model, false)?.rig.inputs().iter().map(|input| input.name.clone()).collect();
    let rig_files = draft.texts();
    Ok(CharacterSetup { model, rig_files, database, inputs, notes, audit, page, warnings })
}

fn check_skin(model: &Model) -> Result<(), Diagnostic> {
    if model.meshes.iter().any(|mesh| mesh.skin.is_some() && !mesh.positions.is_empty()) {
        return Ok(());
    }
    let (cause, help) = match model.meshes.len() {
        0 => ("it has no mesh", "give the character itself as `--model`, and files of motion as `--clips`"),
        _ => ("no mesh of it is bound to joints", "bind the mesh to a skeleton, and export it with its skin weights"),
    };
    Err(Diagnostic::error(format!("the model has no skin: {cause}")).with_help(help))
}

fn heading(survey: &Survey<'_>, file_name: &str) -> String {
    let unit = match survey.model.unit {
        1.0 => String::new(),
        unit => format!(" Its unit is still {unit} m, so commands need the same model-unit flag."),
    };
    format!(
        "A character that `kinerig setup` made of {file_name}. Model: model.glb.{unit} Edit it freely. Stages run from \
         the top down, each can be left out, and `lod` is the last level of detail that has it."
    )
}

/// The motion database with its description, if there are clips. `original` is the model as its file has it.
fn database(
    survey: &Survey<'_>,
    original: &Model,
    options: &SetupOptions<'_>,
    notes: &mut SetupNotes,
) -> Result<Option<(BuiltMotion, serde_json::Value)>> {
    let cause = match (options.clips.len(), survey.body.legs.len()) {
        (1.., 1..) => "",
        (_, 0) => "the body has no legs",
        _ if original.clips.is_empty() => "`--clips` gives it clips to walk with",
        _ => "`--clips` gives it clips to walk with, and may name the model itself",
    };
    if !cause.is_empty() {
        notes.assumed.push("the host poses it, and the rig works on that pose".to_owned());
        notes.left_out.push(format!("motion matching, foot IK and the input `velocity`: {cause}"));
        return Ok(None);
    }
    (options.progress)("building the motion database");
    let mut motion = options.motion.clone();
    motion.model = Some(options.path.to_owned());
    motion.model_unit =
        motion.model_unit.or((survey.scale != 1.0).then_some(original.unit)).map(|unit| unit / survey.scale);
    let path = options.folder.join(pose::DATABASE_FILE);
    let built = build_motion(options.clips, &path, &motion)?;
    let json = describe_motion(&path, &built.bytes, &motion.load.limits)?;
    let list = |value: &serde_json::Value| value.as_array().cloned().unwrap_or_default();
    notes
        .found
        .push(format!("a motion database of {}, mirrored ones included", counted(list(&json["clips"]).len(), "clip")));
    notes.assumed.extend(list(&json["assumed"]).iter().filter_map(|note| Some(note.as_str()?.to_owned())));
    let missing = list(&json["coverage"]["missing"]);
    notes
        .left_out
        .extend(missing.iter().filter_map(|own| Some(format!("the clips lack {}", own["message"].as_str()?))));
    Ok(Some((built, json)))
}

/// The operator that each finding blames first.
fn first_operators(audit: &AuditReport) -> Vec<&str> {
    audit.findings.iter().filter_map(|finding| Some(finding.operators.first()?.as_str())).collect()
}

/// Narrows the swing of the chains until they stay out of the body.
fn restrain(outfit: &mut Outfit<'_>, draft: &Draft<'_>, survey: &Survey<'_>, trial: &Trial<'_>) -> Result<()> {
    let mut alone = Draft { skin: Section::default(), face: Section::default(), ..draft.clone() };
    let depth = TRIAL_DEPTH * survey.size * survey.scale / HUMAN_SIZE;
    while outfit.swings() {
        alone.outfit = outfit.section();
        let audit = trial.audit(&alone, survey.model, vec![("chain-inside".to_owned(), depth)], false)?;
        if !outfit.restrain(&first_operators(&audit)) {
            break;
        }
    }
    Ok(())
}
