//! From a document to a program, and the rewrites of a document that take options.

use kinerig_anim::{CollectVec, Report, Result, Skeleton};
use kinerig_math::with_standard_floats;
use kinerig_runtime::Program;

use crate::bind::{build, describe_body, resolve_parts};
use crate::document::{Document, MirrorMode, expand};
use crate::operators::add_default_bones;
use crate::options::BindOptions;

impl Document {
    /// The same rig with its includes brought in and its templates, repeats and mirrors written out.
    pub fn expanded(&self, options: &BindOptions<'_>) -> Result<Self> {
        let settings = options.settings(self.cooked());
        let mut report = Report::default();
        let (mut expanded, _) = with_standard_floats(|| expand(self, &settings, &mut report))?;
        resolve_parts(expanded.root_mut(), None, &settings, &mut report);
        report.finish().map(|_| expanded.with_own_paths(&settings).tidied())
    }

    /// The same rig in the newest version of the format. Only the attributes of its `<rig>` change.
    #[must_use]
    pub fn upgraded(&self, options: &BindOptions<'_>) -> Self {
        let mut upgraded = self.clone();
        upgraded.upgrade(&options.settings(self.cooked()));
        upgraded
    }

    /// The same rig with the `<use>` of this id replaced by the plain elements that it stands for. Other uses and the
    /// includes stay.
    pub fn unpacked(&self, id: &str, options: &BindOptions<'_>) -> Result<Self> {
        with_standard_floats(|| self.with_use_unpacked(id, &options.settings(self.cooked())))
    }

    /// The expanded rig with a side mirrored. An element whose twin is there already is left alone.
    pub fn mirrored(&self, mode: MirrorMode, options: &BindOptions<'_>) -> Result<Self> {
        Ok(self.expanded(options)?.with_twins(mode, &options.settings(self.cooked())))
    }

    /// The expanded rig with its expressions stored as assembly text. It gives the same bits as its source.
    pub fn compiled(&self, options: &BindOptions<'_>) -> Result<Self> {
        let (_, compiled) = bind(self, None, options, true)?;
        Ok(compiled.with_own_paths(&options.settings(self.cooked())).tidied())
    }
}

/// Compiles a rig, and gives the program and the expanded document. With no skeleton it binds to a placeholder that has
/// the joints and morphs that the rig names.
pub fn compile(
    document: &Document,
    skeleton: Option<&Skeleton>,
    options: &BindOptions<'_>,
) -> Result<(Program, Document)> {
    bind(document, skeleton, options, false)
}

/// The expanded document has assembly in its ports if `keeps_assembly`.
fn bind(
    document: &Document,
    skeleton: Option<&Skeleton>,
    options: &BindOptions<'_>,
    keeps_assembly: bool,
) -> Result<(Program, Document)> {
    with_standard_floats(|| {
        let settings = options.settings(document.cooked());
        let bindings = options.registry.entries.iter().map(|entry| &entry.bind).collect_vec();
        let mut report = Report::default();
        let (mut document, fingerprint) = expand(document, &settings, &mut report)?;
        let body = describe_body(document.root(), skeleton, &settings, &mut report);
        let model = skeleton.map(|skeleton| (skeleton, &body));
        add_default_bones(document.root_mut());
        resolve_parts(document.root_mut(), model, &settings, &mut report);
        // Binding would report each missing part again, as a missing joint.
        if report.has_errors() {
            return Err(report.fail(None));
        }
        let (program, mut compiled) =
            build(document.root(), fingerprint, model, &settings, &bindings, keeps_assembly, report)?;
        document.root_mut().walk_mut(&mut |element| {
            for (port, bytecode) in compiled.remove(&std::ptr::from_ref(element)).unwrap_or_default() {
                match element.attribute(&port) {
                    Some(_) => element.set_attribute(&port, format!("{bytecode:#}")),
                    None => element.set_text(format!("\n{bytecode}\n")),
                }
            }
        });
        Ok((program, document))
    })
}
