//! Makes a whole character of a skinned model: it measures the model, drafts a rig, and tries that on some motion.

pub(crate) mod checksum;
pub(crate) mod draft;
mod face;
mod locomotion;
pub(crate) mod notes;
pub(crate) mod options;
mod outfit;
pub(crate) mod pose;
mod report;
mod skin;
mod survey;
pub(crate) mod text;
mod trial;

use kinerig_anim::{Diagnostic, Result};
use kinerig_formats::{Model, as_glb};

use draft::Draft;
use kinerig_tools::{AuditReport, BuiltMotion};
use notes::SetupNotes;
use options::SetupOptions;
use outfit::Outfit;
use report::Pictures;
use skin::Skin;
use survey::Survey;
use text::Section;
use trial::{Trial, sweep};

/// What [`set_up`] made.
pub struct CharacterSetup {
    /// The model with the new joints and weights.
    pub model: Model,
    /// The name and the text of the rig, and then of each file that it includes.
    pub rig_files: Vec<(&'static str, String)>,
    pub database: Option<BuiltMotion>,
    /// The names of the rig's inputs.
    pub inputs: Vec<&'static str>,
    /// The speeds at which it was tried walking and running, as its input `velocity` takes them.
    pub speeds: Option<[f32; 2]>,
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

    let database = locomotion::database(&survey, model.unit, options, &mut notes)?;
    let mut trial = Trial::new(&survey, database.as_ref().map(|own| &own.coverage), limits)?;
    let file_name = options.path.file_name().unwrap_or_default().to_string_lossy();
    let bytes = database.as_ref().map(|own| &own.built.bytes[..]);
    let mut draft = Draft::new(heading(&survey, &file_name), survey.scale, bytes, limits);
    draft.motion = if trial.is_steered() { pose::motion_matching() } else { Section::default() };
    draft.inverse_kinematics = pose::inverse_kinematics(&survey, trial.is_steered(), &mut notes);
    draft.constraints = skin::constraints(&name, survey.model, &mut notes)?;
    let face = face::face(&survey, false, &mut notes)?;
    let inputs;
    (draft.inputs, inputs) = pose::inputs(&survey, trial.is_steered(), face.speaks);
    draft.face = face.section;
    if trial.is_steered() {
        trial.record_steering(&draft)?;
    }

    (options.progress)("fitting what swings");
    let mut outfit = Outfit::new(&survey, trial.up(), &mut notes).map_err(|error| error.in_file(&name))?;
    keep_out_of_body(&mut outfit, &draft, survey.model, &trial)?;
    (options.progress)("auditing");
    let mut skin = Skin::new(&survey, &draft, &mut notes);
    draft.skin = skin.section.clone();
    let audit = loop {
        // Sweeps are quick, so the skin is put right by them first.
        let swept = sweep(&draft, skin.model())?;
        face::allow_own_shapes(&mut draft.face, &survey, &swept, &mut notes)?;
        if skin.repaint_broken(&swept, &draft)? {
            continue;
        }
        let audit = loop {
            draft.outfit = outfit.section();
            let audit = trial.audit(&draft, skin.model(), &swept)?;
            let allows_more = face::allow_own_shapes(&mut draft.face, &survey, &audit, &mut notes)?;
            if !outfit.restrain_faulty(&audit) && !allows_more {
                break audit;
            }
        };
        if !skin.repaint_broken(&audit, &draft)? {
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
    let rig_files = draft.texts();
    Ok(CharacterSetup {
        model,
        rig_files,
        database: database.map(|own| own.built),
        inputs,
        speeds: trial.speeds.map(|[walk, run]| [walk / survey.unit, run / survey.unit]),
        notes,
        audit,
        page,
        warnings,
    })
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

/// Narrows the swing of the chains until they stay out of the body.
fn keep_out_of_body(outfit: &mut Outfit<'_>, draft: &Draft<'_>, model: &Model, trial: &Trial<'_>) -> Result<()> {
    let stiff = Draft { face: Section::default(), ..draft.clone() };
    let mut runs = trial.runs();
    while outfit.swings() && !runs.is_empty() {
        let swinging = Draft { outfit: outfit.section(), ..stiff.clone() };
        let mut marks = outfit.unmarked();
        // A run in which nothing goes wrong is not played again.
        for run in std::mem::take(&mut runs) {
            let mut own = outfit.unmarked();
            outfit.mark_deep([&trial.bake(&swinging, model, run)?, &trial.bake(&stiff, model, run)?], &mut own);
            runs.extend(own.iter().flatten().any(|&is_marked| is_marked).then_some(run));
            marks.iter_mut().flatten().zip(own.iter().flatten()).for_each(|(all, own)| *all |= own);
        }
        outfit.restrain(&marks);
    }
    Ok(())
}
