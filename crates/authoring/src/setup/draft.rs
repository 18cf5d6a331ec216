//! A rig that is not on disk yet: its sections, the files that they make, and binding and auditing those.

use std::path::Path;

use kinerig_anim::{Diagnostic, Limits, Result};
use kinerig_compiler::document::Document;
use kinerig_compiler::{Assets, BindOptions};
use kinerig_formats::Model;
use kinerig_host::Rig;

use super::checksum::signed;
use super::text::{Section, rig_file};

/// The rig, and then the files that a long section goes into.
pub const RIG_FILES: [&str; 4] = ["rig.xml", "constraints.xml", "outfit.xml", "face.xml"];
/// A section with more lines than this gets a file of its own.
const MAX_INLINE_LINES: usize = 44;

#[derive(Clone)]
pub(super) struct Draft<'a> {
    /// The comment at the top.
    pub heading: String,
    pub scale: f32,
    pub database: Option<&'a [u8]>,
    pub limits: &'a Limits,
    pub inputs: Section,
    pub motion: Section,
    pub inverse_kinematics: Section,
    pub constraints: Section,
    pub skin: Section,
    pub outfit: Section,
    pub face: Section,
}

/// The files that a draft names.
pub(super) struct Files<'a> {
    texts: Vec<(&'static str, String)>,
    database: Option<&'a [u8]>,
    limits: &'a Limits,
}

pub(super) struct BoundDraft<'a> {
    pub rig: Rig,
    pub document: Document,
    pub files: Files<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(heading: String, scale: f32, database: Option<&'a [u8]>, limits: &'a Limits) -> Self {
        let [inputs, motion, inverse_kinematics, constraints, skin, outfit, face] = Default::default();
        Self { heading, scale, database, limits, inputs, motion, inverse_kinematics, constraints, skin, outfit, face }
    }

    /// The same with no sections.
    pub fn blank(&self) -> Self {
        Self::new(self.heading.clone(), self.scale, self.database, self.limits)
    }

    /// The same without motion matching, and the IK that goes with that.
    pub fn unsteered(&self) -> Self {
        let mut draft = self.clone();
        if !draft.motion.is_empty() {
            draft.motion = Section::default();
            draft.inverse_kinematics = Section::default();
        }
        draft
    }

    /// The name and the text of each file, with the rig first.
    pub fn texts(&self) -> Vec<(&'static str, String)> {
        let mut texts = Vec::new();
        let mut inline_or_included = |name: &'static str, section: &Section| {
            if section.lines().len() <= MAX_INLINE_LINES {
                return section.clone();
            }
            texts.push((name, signed(&rig_file("A part of rig.xml.", 1.0, &[section]))));
            let mut include = Section::default();
            include.comment(section.summary());
            include.element("include", &[("src", name.to_owned())]);
            include
        };
        let [rig, constraints, outfit, face] = RIG_FILES;
        let constraints = inline_or_included(constraints, &self.constraints);
        let outfit = inline_or_included(outfit, &self.outfit);
        let face = inline_or_included(face, &self.face);
        let sections = [&self.inputs, &self.motion, &self.inverse_kinematics, &constraints, &self.skin, &outfit, &face];
        texts.insert(0, (rig, signed(&rig_file(&self.heading, self.scale, &sections))));
        texts
    }

    pub fn bind(&self, model: &Model, is_inspectable: bool) -> Result<BoundDraft<'a>> {
        let files = Files { texts: self.texts(), database: self.database, limits: self.limits };
        let (name, text) = &files.texts[0];
        let document = Document::parse_with(name, text, self.limits)?;
        let rig = Rig::bind(&document, &model.skeleton, &files.binding(model, is_inspectable))?;
        Ok(BoundDraft { rig, document, files })
    }
}

impl Files<'_> {
    pub fn binding<'a>(&'a self, model: &'a Model, is_inspectable: bool) -> BindOptions<'a> {
        let mut options = BindOptions::default();
        options.assets = Some(self);
        options.limits = self.limits.clone();
        options.clips = &model.clips;
        options.conventions.unit = model.unit;
        options.inspectable = is_inspectable;
        options.recordable = is_inspectable;
        options
    }
}

fn missing(path: &str) -> kinerig_anim::Error {
    Diagnostic::error(format!("setup writes no file `{path}`")).into()
}

impl Assets for Files<'_> {
    fn text(&self, path: &str) -> Result<String> {
        let file = self.texts.iter().find(|(name, _)| Path::new(path).ends_with(name));
        file.map(|(_, text)| text.clone()).ok_or_else(|| missing(path))
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.database.map(<[u8]>::to_vec).ok_or_else(|| missing(path))
    }
}
