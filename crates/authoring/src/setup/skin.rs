//! The stages that mend the skin: a VRM's own constraints, and twist and volume joints with their weights.

use kinerig_anim::{CollectVec, Result};
use kinerig_compiler::document::Element;
use kinerig_formats::Model;
use kinerig_tools::{AuditReport, Finding, PaintedWeights, paint_weights};

use super::draft::Draft;
use super::notes::SetupNotes;
use super::survey::Survey;
use super::text::{Section, counted};
use crate::vrm::import_vrm;

pub(super) fn constraints(name: &str, model: &Model, notes: &mut SetupNotes) -> Result<Section> {
    let mut section = Section::default();
    let Some(imported) = import_vrm(name, model)? else { return Ok(section) };
    let mut stages = imported.document.root().children();
    if let Some(stage) = stages.find(|stage| stage.attribute("name") == Some("constraints")) {
        section.comment("The node constraints of the VRM.");
        copy(&mut section, stage);
        notes.found.push(format!("the file's own {}", counted(stage.children().count() / 2, "constraint")));
    }
    Ok(section)
}

fn copy(section: &mut Section, element: &Element) {
    section.open(element.name(), &element.attributes().map(|(name, value)| (name, value.to_owned())).collect_vec());
    element.children().for_each(|child| copy(section, child));
    section.close();
}

/// The parts of `humanoid-skin`: the words in the ids of their operators, and their elements for the left side.
const PARTS: [(&[&str], &[&str]); 4] = [
    (
        &["upper_arm"],
        &[r#"<use template="limb-segment" id="skin.upper_arm.L" bone="@left-upper-arm" child="@left-lower-arm"/>"#],
    ),
    (
        &["forearm", "wrist"],
        &[
            r#"<use template="limb-segment" id="skin.forearm.L" bone="@left-lower-arm" child="@left-hand" count="3" follow="1"/>"#,
            r#"<use template="half-angle" id="skin.wrist.L" joint="@left-hand" base="joint:skin.forearm.L.3"/>"#,
        ],
    ),
    (
        &["thigh"],
        &[r#"<use template="limb-segment" id="skin.thigh.L" bone="@left-upper-leg" child="@left-lower-leg"/>"#],
    ),
    (&["knee"], &[r#"<use template="half-angle" id="skin.knee.L" joint="@left-lower-leg"/>"#]),
];

/// Twist and volume joints.
pub(super) struct Skin<'a> {
    survey: &'a Survey<'a>,
    /// Whether each of [`PARTS`] is in the rig.
    has_part: [bool; PARTS.len()],
    /// The model with those joints and their weights.
    painted: Option<PaintedWeights>,
}

impl<'a> Skin<'a> {
    pub fn new(survey: &'a Survey<'a>, draft: &Draft<'_>, notes: &mut SetupNotes) -> Self {
        let mut skin = Self { survey, has_part: [survey.is_humanoid(); PARTS.len()], painted: None };
        if !survey.is_humanoid() {
            let cause = "the body is no humanoid; `kinerig helpers` fits joints to any skin";
            notes.left_out.push(format!("twist and volume joints: {cause}"));
        }
        skin.paint(draft, notes);
        skin
    }

    fn paint(&mut self, draft: &Draft<'_>, notes: &mut SetupNotes) {
        self.painted = None;
        if !self.has_part.contains(&true) {
            return;
        }
        let model = self.survey.model;
        let alone = Draft { constraints: draft.constraints.clone(), skin: self.section(), ..draft.blank() };
        match alone.bind(model, false).and_then(|bound| paint_weights(model, &bound.rig)) {
            Ok(painted) => self.painted = Some(painted),
            Err(error) => {
                self.has_part.fill(false);
                notes.left_out.push(format!("twist and volume joints: {}", error.diagnostics()[0].message));
            }
        }
    }

    pub fn model(&self) -> &Model {
        self.painted.as_ref().map_or(self.survey.model, |painted| &painted.model)
    }

    pub fn section(&self) -> Section {
        if !self.has_part.contains(&true) {
            return Section::default();
        }
        let mut section = Section::using(&["skin"]);
        section.comment("Twist and volume joints, which keep the limbs thick. model.glb has their weights.");
        section.open("stage", &[("name", "skin".into()), ("lod", "1".into())]);
        if self.has_part.contains(&false) {
            section.open("mirror", &[]);
            for ((_, lines), _) in PARTS.iter().zip(self.has_part).filter(|(_, is_used)| *is_used) {
                lines.iter().for_each(|line| section.line(line));
            }
            section.close();
        } else {
            section.line(r#"<use template="humanoid-skin" id="skin"/>"#);
        }
        section.close();
        section
    }

    /// Leaves out each part that an audit blames for a finding. Returns whether there was one.
    pub fn drop_faulty(&mut self, audit: &AuditReport, draft: &Draft<'_>, notes: &mut SetupNotes) -> bool {
        let before = self.has_part;
        for Finding { operators, message, when, .. } in &audit.findings {
            let Some(id) = operators.iter().find_map(|id| id.strip_prefix("skin.")) else { continue };
            let part = PARTS.iter().position(|(words, _)| id.split('.').any(|word| words.contains(&word)));
            if let Some(part) = part.filter(|&part| self.has_part[part]) {
                self.has_part[part] = false;
                let name = PARTS[part].0[0].replace('_', " ");
                notes.left_out.push(format!("new joints for each {name}: with them {message}, {when}"));
            }
        }
        if self.has_part != before {
            self.paint(draft, notes);
        }
        self.has_part != before
    }

    pub fn describe(&self, notes: &mut SetupNotes) {
        if let Some(count @ 1..) = self.painted.as_ref().map(|painted| painted.painted.len()) {
            notes.found.push(format!("weights for {} on the limbs", counted(count, "new twist or volume joint")));
        }
    }
}
