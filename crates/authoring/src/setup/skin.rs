//! The stages that mend the skin: a VRM's own constraints, and twist and volume joints with their weights.

use kinerig_anim::{CollectVec, Result};
use kinerig_compiler::document::Element;
use kinerig_formats::Model;
use kinerig_tools::{AuditReport, BrokenSkin, Finding, PaintedWeights, paint_weights_sparing};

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

/// After this many audits the skin is left as it is, and what they find is reported.
const MAX_REPAINTS: usize = 12;

/// Twist and volume joints.
pub(super) struct Skin<'a> {
    survey: &'a Survey<'a>,
    pub section: Section,
    /// The model with those joints and their weights.
    painted: Option<PaintedWeights>,
    /// The skin that the new joints broke in each audit so far.
    broken: Vec<Vec<BrokenSkin>>,
}

impl<'a> Skin<'a> {
    pub fn new(survey: &'a Survey<'a>, draft: &Draft<'_>, notes: &mut SetupNotes) -> Self {
        let mut skin = Self { survey, section: Section::default(), painted: None, broken: Vec::new() };
        if survey.is_humanoid() {
            skin.section = Section::using(&["skin"]);
            skin.section.comment("Twist and volume joints, which keep the limbs thick. model.glb has their weights.");
            skin.section.open("stage", &[("name", "skin".into()), ("lod", "1".into())]);
            skin.section.line(r#"<use template="humanoid-skin" id="skin"/>"#);
            skin.section.close();
            if let Err(error) = skin.paint(draft) {
                skin.section = Section::default();
                notes.left_out.push(format!("twist and volume joints: {}", error.diagnostics()[0].message));
            }
        } else {
            let cause = "the body is no humanoid; `kinerig helpers` fits joints to any skin";
            notes.left_out.push(format!("twist and volume joints: {cause}"));
        }
        skin
    }

    fn paint(&mut self, draft: &Draft<'_>) -> Result<()> {
        let model = self.survey.model;
        let alone = Draft { constraints: draft.constraints.clone(), skin: self.section.clone(), ..draft.blank() };
        self.painted = Some(paint_weights_sparing(model, &alone.bind(model, false)?.rig, &self.broken)?);
        Ok(())
    }

    pub fn model(&self) -> &Model {
        self.painted.as_ref().map_or(self.survey.model, |painted| &painted.model)
    }

    /// Gives the new joints less weight where an audit finds that they break the skin. Returns whether it did.
    pub fn repaint_broken(&mut self, audit: &AuditReport, draft: &Draft<'_>) -> Result<bool> {
        let is_own = |finding: &Finding| {
            finding.kind.name().starts_with("skin-") && finding.operators.iter().any(|id| id.starts_with("skin."))
        };
        if self.broken.len() == MAX_REPAINTS || !audit.findings.iter().any(is_own) {
            return Ok(false);
        }
        self.broken.push(audit.broken_skin.clone());
        self.paint(draft)?;
        Ok(true)
    }

    pub fn describe(&self, notes: &mut SetupNotes) {
        let Some(painted) = &self.painted else { return };
        if let count @ 1.. = painted.painted.len() {
            notes.found.push(format!("weights for {} on the limbs", counted(count, "new twist or volume joint")));
        }
        if !self.broken.is_empty() {
            notes
                .assumed
                .push("less weight for the new joints where they would make the skin spike or collapse".to_owned());
        }
        if let count @ 1.. = painted.freed_vertices {
            notes.assumed.push(format!(
                "the root joint's weight on {count} of the body's vertices is a mistake, and model.glb is without it"
            ));
        }
    }
}
