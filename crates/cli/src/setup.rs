//! `kinerig setup`.

use std::path::{Path, PathBuf};

use kinerig_anim::{Diagnostic, Result};
use kinerig_authoring::{CharacterSetup, DATABASE_FILE, RIG_FILES, SetupOptions, is_edit_of, is_unedited, set_up};
use kinerig_formats::{Model, read_bytes, write_model, write_whole};
use kinerig_host::Rig;
use kinerig_tools::MotionOptions;
use serde_json::json;

use crate::flags::LengthUnit;
use crate::session::{Report, Session, counted, section};

const MODEL_FILE: &str = "model.glb";
const REPORT_FILE: &str = "report.html";

/// The files that it may write in its folder.
pub const OUTPUTS: [&str; 7] =
    [MODEL_FILE, REPORT_FILE, DATABASE_FILE, RIG_FILES[0], RIG_FILES[1], RIG_FILES[2], RIG_FILES[3]];

/// Make a whole character of a skinned model: helper joints, a face, hair and cloth, and with clips its locomotion
///
/// Writes model.glb, rig.xml and report.html, and with clips moves.kmdb. A rig that has been edited is kept, and the new
/// one goes beside it as rig.new.xml.
#[derive(clap::Args)]
pub struct Args {
    /// The skinned character: glTF, GLB, VRM or FBX
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Files and folders of clips in which someone stands, walks, runs and turns, or one database XML [default: none,
    /// so that the rig takes the host's pose]
    #[arg(long, value_name = "FILE|DIR", num_args = 1..)]
    clips: Vec<PathBuf>,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The unit of the model's lengths [default: what the file says]
    #[arg(long, value_name = "UNIT")]
    model_unit: Option<LengthUnit>,
    /// The unit of the clips' lengths [default: what each file says; for BVH, a guess]
    #[arg(long, value_name = "UNIT", requires = "clips")]
    clip_unit: Option<LengthUnit>,
}

/// Where the files of the rig go.
#[derive(Default)]
struct Placement<'a> {
    written: Vec<(PathBuf, &'a [u8])>,
    /// The files that have been edited.
    kept: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        if self.output.exists() && !self.output.is_dir() {
            let error = Diagnostic::error("the output must be a folder, and this is a file");
            return Err(error.in_file(self.output.display()).with_help("choose another `-o`").into());
        }
        let model = session.model(&self.model, self.model_unit, true)?;
        let model_path = self.output.join(MODEL_FILE);
        session.output(&model_path)?;
        let mut motion = MotionOptions::default();
        motion.load = session.load_options();
        motion.load.unit = self.clip_unit.map(LengthUnit::metres);
        motion.model_unit = self.model_unit.map(LengthUnit::metres);
        let progress = &|phase: &str| session.start_progress(phase);
        let options = SetupOptions { path: &self.model, clips: &self.clips, folder: &self.output, motion, progress };
        let setup = set_up(&model, &options)?;
        if let Some(built) = &setup.database {
            built.files.iter().for_each(|file| _ = session.input(file));
            session.warn(&built.warnings);
        }
        session.warn(&setup.warnings);

        let Placement { mut written, kept } = self.place_rig(&setup, session)?;
        written.extend(setup.database.as_ref().map(|built| (self.output.join(DATABASE_FILE), &built.bytes[..])));
        written.push((self.output.join(REPORT_FILE), setup.page.as_bytes()));
        // Nothing is written unless all of it may be.
        let paths = written.iter().map(|(path, _)| session.output(path)).collect::<Result<Vec<_>>>()?;
        session.warn(&write_model(&session.output(&model_path)?, &setup.model, &[], false)?);
        for (path, (_, bytes)) in paths.iter().zip(&written) {
            write_whole(path, |out| out.write_all(bytes))?;
        }
        session.say(format_args!("wrote {}", self.output.display()));
        if !kept.is_empty() {
            self.check_kept_rig(&setup.model, session);
        }
        if let count @ 1.. = setup.audit.findings.len() {
            let warning = Diagnostic::warning(format!("the audit has {}", counted(count, "finding")));
            session.warn(&[warning.with_help(format!("{} shows each", self.output.join(REPORT_FILE).display()))]);
        }

        let outputs = [&model_path].into_iter().chain(written.iter().map(|file| &file.0));
        let mut json = json!(setup.notes);
        json["outputs"] = outputs.map(|path| path.to_string_lossy()).collect();
        json["kept"] = kept.iter().map(|path| path.to_string_lossy()).collect();
        json["inputs"] = json!(setup.inputs);
        json["audit"] = json!(setup.audit);
        Ok(Report { text: describe(&setup), json })
    }

    /// A file that has been edited stays. The new text goes beside it, unless that is what was edited.
    fn place_rig<'a>(&self, setup: &'a CharacterSetup, session: &Session) -> Result<Placement<'a>> {
        let edited = |path: &Path| -> Result<Option<Vec<u8>>> {
            let bytes = path.is_file().then(|| read_bytes(path, &session.limits)).transpose()?;
            Ok(bytes.filter(|bytes| !is_unedited(bytes)))
        };
        let mut placement = Placement::default();
        for (name, text) in &setup.rig_files {
            let path = self.output.join(name);
            let Some(own) = edited(&path)? else {
                placement.written.push((path, text.as_bytes()));
                continue;
            };
            let beside = path.with_extension("new.xml");
            let help = if is_edit_of(&own, text) {
                "it was made from what setup would write now; delete it to start again".to_owned()
            } else if edited(&beside)?.is_some() {
                format!("{} has been edited too; delete either to get what setup would write", beside.display())
            } else {
                placement.written.push((beside.clone(), text.as_bytes()));
                format!("{} has what setup would write", beside.display())
            };
            let warning = Diagnostic::warning("the file has been edited, and is kept");
            session.warn(&[warning.in_file(path.display()).with_help(help)]);
            placement.kept.push(session.input(&path).to_owned());
        }
        Ok(placement)
    }

    /// Warns if an edited rig does not load on the new model.
    fn check_kept_rig(&self, model: &Model, session: &Session) {
        let path = self.output.join(RIG_FILES[0]);
        let options = session.bind_options(Some(model));
        if let Err(error) = session.document(&path).and_then(|rig| Rig::bind(&rig, &model.skeleton, &options)) {
            let cause = &error.diagnostics()[0].message;
            let warning = Diagnostic::warning(format!("the edited rig does not load on the new model: {cause}"));
            session.warn(&[warning.in_file(path.display()).with_help("`kinerig check` lists every problem")]);
        }
    }
}

fn describe(setup: &CharacterSetup) -> String {
    let notes = &setup.notes;
    let findings = setup.audit.findings.iter().map(|own| format!("{}, {}: {}", own.kind.name(), own.size, own.message));
    let text = [
        section("Found", notes.found.clone()),
        section("Assumed", notes.assumed.clone()),
        section("Left out", notes.left_out.clone()),
        section("Audit", [setup.audit.summary()].into_iter().chain(findings)),
    ];
    // Names come from files, and must not drive the terminal.
    text.concat().trim_start().replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
