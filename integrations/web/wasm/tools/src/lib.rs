//! The tools' exports, which `src/tools.ts` calls. Each serves one request of `request` bytes, which starts with files.

mod c_library;
mod files;

use std::path::{Path, PathBuf};

use kinerig::{Assets, BindOptions, Diagnostic, Document, Result};
use kinerig_authoring::{DATABASE_FILE, SetupOptions, set_up};
use kinerig_formats::{Model, write_glb};
use kinerig_tools::MotionOptions;
use kinerig_web_messages::{Reply, Request, serve};

use files::Files;

#[link(wasm_import_module = "kinerig")]
unsafe extern "C" {
    fn start_phase(name: *const u8, length: usize);
}

fn report_phase(name: &str) {
    // SAFETY: JavaScript only reads the bytes, during the call.
    unsafe { start_phase(name.as_ptr(), name.len()) };
}

/// The metres in one unit of a file, which come as 0 if the file is to say.
fn read_unit(request: &mut Request<'_>) -> Option<f32> {
    Some(request.float()).filter(|&unit| unit != 0.0)
}

/// For each of some files, either the error of reading it or what it holds.
#[unsafe(no_mangle)]
extern "C" fn inspect(request: usize) {
    serve(request, &mut |request, reply| {
        let options = Files::read(request).options(None);
        for _ in 0..request.number() {
            match Model::load(request.text(), &options) {
                Ok(model) => describe(&model, reply),
                Err(error) => reply.diagnostics(error.diagnostics()),
            }
        }
        Ok(())
    });
}

fn describe(model: &Model, reply: &mut Reply) {
    reply.diagnostics(&[]);
    reply.number(model.skeleton.joints().len());
    reply.number(model.meshes.iter().filter(|mesh| mesh.skin.is_some()).map(|mesh| mesh.positions.len()).sum());
    reply.texts(&mut model.clips.iter().map(|clip| clip.name.as_str()));
}

#[unsafe(no_mangle)]
extern "C" fn setup(request: usize) {
    serve(request, &mut run_setup);
}

fn run_setup(request: &mut Request<'_>, reply: &mut Reply) -> Result<()> {
    let files = Files::read(request);
    let path = Path::new(request.text());
    let clips: Vec<PathBuf> = (0..request.number()).map(|_| request.text().into()).collect();
    let mut motion = MotionOptions::default();
    motion.model_unit = read_unit(request);
    motion.load = files.options(read_unit(request));

    report_phase("reading the model");
    let mut load = files.options(motion.model_unit);
    load.colors = true;
    let model = Model::load(path, &load)?;
    let options = SetupOptions { path, clips: &clips, folder: Path::new(""), motion, progress: &report_phase };
    let setup = set_up(&model, &options)?;
    let glb = write_glb(&setup.model, None)?;

    let mut written = vec![("model.glb", glb.as_slice()), ("report.html", setup.page.as_bytes())];
    written.extend(setup.rig_files.iter().map(|(name, text)| (*name, text.as_bytes())));
    written.extend(setup.database.as_ref().map(|built| (DATABASE_FILE, built.bytes.as_slice())));
    reply.number(written.len());
    for (name, bytes) in written {
        reply.text(name);
        reply.bytes(bytes);
    }
    reply.strings(&setup.notes.found);
    reply.strings(&setup.notes.assumed);
    reply.strings(&setup.notes.left_out);
    reply.text(&setup.audit.summary());
    reply.texts(&mut setup.audit.findings.iter().map(|finding| finding.message.as_str()));
    reply.floats(setup.speeds.as_ref().map_or(&[], |speeds| speeds));
    let mut warnings = model.warnings.clone();
    warnings.extend(setup.database.iter().flat_map(|built| built.warnings.clone()));
    warnings.extend_from_slice(&setup.warnings);
    reply.diagnostics(&warnings);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cook(request: usize) {
    serve(request, &mut |request, reply| {
        let files = Files::read(request);
        let rig = request.text();
        let model = request.text();
        let model = Model::load(model, &files.options(read_unit(request)))?;
        let mut options = BindOptions::default();
        options.assets = Some(&files);
        options.clips = &model.clips;
        options.conventions.unit = model.unit;
        let (bytes, warnings) =
            kinerig_host::cook(&Document::parse(rig, &files.text(rig)?)?, &model.skeleton, &options)?;
        reply.bytes(&bytes);
        reply.diagnostics(&warnings);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn import_vrm(request: usize) {
    serve(request, &mut |request, reply| {
        let options = Files::read(request).options(None);
        let path = request.text();
        let imported = kinerig_authoring::import_vrm(path, &Model::load(path, &options)?)?;
        let imported = imported.ok_or_else(|| Diagnostic::error("the model is no VRM").in_file(path))?;
        reply.text(&imported.document.to_string());
        reply.diagnostics(&imported.warnings);
        Ok(())
    });
}
