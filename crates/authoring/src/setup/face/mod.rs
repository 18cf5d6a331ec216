//! The face: a template of the library if one fits the model's morphs, or else its elements with the model's names.

mod morphs;

use kinerig_anim::{CollectVec, Result};
use kinerig_compiler::document::{Document, Element};
use kinerig_compiler::embedded_file;

use super::notes::SetupNotes;
use super::pose::LOOKS;
use super::survey::Survey;
use super::text::{Attributes, Section, joined, listed, number};
use kinerig_tools::{AuditReport, Finding};
use morphs::Morphs;

/// How far each viseme opens a jaw joint, where 1 is [`JAW_ANGLE`].
const JAW_OPENING: &str = "mouth.aa + 0.7 * mouth.oh + 0.5 * mouth.E + 0.25 * (mouth.ih + mouth.ou)";
const JAW_ANGLE: &str = "12deg";
/// The operators that set morphs, and the findings that are about the morphs' own shapes.
const SHAPING: [&str; 4] = ["lip-sync", "face-layer", "emotion", "morph-limit"];
const SKIN_FAULTS: &str = "skin-spike skin-collapse";
/// The parameters that name an Oculus viseme, and that viseme.
const OCULUS_VOWELS: [&str; 3] = ["ih", "oh", "ou"];

#[derive(Default)]
pub(super) struct Face {
    pub section: Section,
    pub speaks: bool,
}

/// A naming scheme of morphs.
#[derive(Clone, Copy, PartialEq)]
enum Scheme {
    Oculus,
    Arkit,
    Vrm,
}

struct Writer<'a> {
    survey: &'a Survey<'a>,
    morphs: Morphs,
    library: Document,
    section: Section,
    /// The morphs that are in a `morph-limit`, each with its layer.
    limited: Vec<(String, String)>,
    /// Whether the operators that set morphs get an `allow`.
    allows_faults: bool,
}

/// Marks what the face does to the skin as meant, if an audit finds fault with that. The shapes are the modeller's, and
/// some hide a part by shrinking it or by moving it into the head. Returns whether it changed the section.
pub(super) fn allow_own_shapes(
    section: &mut Section,
    survey: &Survey<'_>,
    audit: &AuditReport,
    notes: &mut SetupNotes,
) -> Result<bool> {
    let is_of_morphs = |finding: &&Finding| {
        let label = finding.places.first().map_or("", |place| &place.label);
        SHAPING.iter().any(|kind| label.contains(kind)) && SKIN_FAULTS.contains(finding.kind.name())
    };
    let Some(finding) = audit.findings.iter().find(is_of_morphs) else { return Ok(false) };
    let allowing = face(survey, true, &mut SetupNotes::default())?.section;
    if allowing.lines() == section.lines() {
        return Ok(false);
    }
    notes.assumed.push(format!("the morphs are meant as they are modelled, although {}", finding.message));
    *section = allowing;
    Ok(true)
}

pub(super) fn face(survey: &Survey<'_>, allows_faults: bool, notes: &mut SetupNotes) -> Result<Face> {
    let text = embedded_file(None, "kinerig:graphs/lib/face.xml").unwrap_or_default();
    let library = Document::parse("face.xml", text)?;
    let section = Section::using(&["face"]);
    let mut writer =
        Writer { survey, morphs: Morphs::new(survey.model), library, section, limited: Vec::new(), allows_faults };
    let mouth = writer.mouth_scheme();
    let upper = writer.upper_scheme();
    let has_head = survey.body.head.is_some();
    let has_eyes = has_head && !writer.eyes().is_empty();
    let needs_jaw = mouth.is_none() || writer.morphs.leave_jaw();
    let jaw = survey.body.jaw.filter(|&jaw| needs_jaw && carries_something(survey, jaw));
    let speaks = mouth.is_some() || jaw.is_some();
    writer.describe(mouth, upper, jaw, has_eyes, notes);
    if !speaks && !has_eyes && upper.is_none() {
        return Ok(Face::default());
    }

    writer.section.comment(match speaks {
        true => "The face. `kinerig speech` makes the takes for `voice`, which also set its expression.",
        false => "The face.",
    });
    writer.section.open("stage", &[("name", "face".into()), ("lod", "0".into())]);
    match writer.whole_template(mouth, upper).filter(|_| has_head && jaw.is_none()) {
        Some((template, parameters)) => {
            let own = [("template", template.to_owned()), ("id", "face".into()), ("asset", "voice".into())];
            writer.use_with_eyes([own.to_vec(), parameters].concat());
            for kind in SHAPING.iter().filter(|_| allows_faults) {
                writer.section.element("override", &[("of", kind.to_string()), ("allow", SKIN_FAULTS.into())]);
            }
            writer.section.close();
        }
        None => writer.write_elements(mouth, upper, jaw),
    }
    writer.section.close();
    Ok(Face { section: writer.section, speaks })
}

/// Whether a joint moves skin or a mesh, itself or through those below it.
fn carries_something(survey: &Survey<'_>, joint: usize) -> bool {
    let holds_mesh = |joint: usize| survey.model.meshes.iter().any(|mesh| mesh.skin.is_none() && mesh.joint == joint);
    survey.subtree(joint).into_iter().any(|own| survey.has_skin[own] || holds_mesh(own))
}

/// The library's name for the morph in a `morph` attribute, such as `viseme_ih` for `{prefix}{ih}`.
fn library_morph(attribute: &str) -> String {
    attribute.replace("{prefix}", "viseme_").replace(['{', '}'], "")
}

fn morphs_below(element: &Element, found: &mut Vec<String>) {
    let own = element.attribute("morph").map(library_morph);
    found.extend(own.filter(|name| !found.contains(name)));
    element.children().for_each(|child| morphs_below(child, found));
}

impl Writer<'_> {
    fn eyes(&self) -> Vec<usize> {
        let eyes = self.survey.body.eyes.into_iter().flatten();
        eyes.filter(|&eye| carries_something(self.survey, eye)).collect_vec()
    }

    /// The operators of a scheme that move the mouth, or those that move the rest of the face.
    fn operators(&self, scheme: Scheme, is_mouth: bool) -> Vec<Element> {
        let name = match (scheme, is_mouth) {
            (Scheme::Oculus, true) => "oculus-mouth",
            (Scheme::Arkit, true) => "arkit-face",
            (Scheme::Oculus | Scheme::Arkit, false) => "arkit-expressions",
            (Scheme::Vrm, _) => "vrm-face",
        };
        let kinds: &[&str] = if is_mouth { &["lip-sync"] } else { &["face-layer", "emotion", "morph-limit"] };
        let template = self.library.root().children().filter(|template| template.attribute("name") == Some(name));
        template.flat_map(Element::children).filter(|operator| kinds.contains(&operator.name())).cloned().collect_vec()
    }

    fn wanted_morphs(&self, scheme: Scheme, is_mouth: bool) -> Vec<String> {
        let mut names = Vec::new();
        for operator in self.operators(scheme, is_mouth).iter().filter(|own| own.name() != "morph-limit") {
            morphs_below(operator, &mut names);
        }
        names
    }

    /// The share of those morphs that the model has.
    fn coverage(&self, scheme: Scheme, is_mouth: bool) -> f32 {
        let wanted = self.wanted_morphs(scheme, is_mouth);
        wanted.iter().filter(|name| !self.morphs.find(name).is_empty()).count() as f32 / wanted.len() as f32
    }

    fn mouth_scheme(&self) -> Option<Scheme> {
        let richer = [Scheme::Oculus, Scheme::Arkit].into_iter().find(|&scheme| self.coverage(scheme, true) > 0.75);
        richer.or((!self.morphs.find("aa").is_empty()).then_some(Scheme::Vrm))
    }

    fn upper_scheme(&self) -> Option<Scheme> {
        let has_arkit = self.coverage(Scheme::Arkit, false) > 0.6 && !self.morphs.find("eyeBlinkLeft").is_empty();
        has_arkit.then_some(Scheme::Arkit).or((self.coverage(Scheme::Vrm, false) > 0.0).then_some(Scheme::Vrm))
    }

    /// The name of the one morph that stands for a template's at full weight, or an empty one if none does. `None` if
    /// it takes several, or a weight.
    fn sole_morph(&self, wanted: &str) -> Option<String> {
        match &self.morphs.find(wanted)[..] {
            [] => Some(String::new()),
            [(name, 1.0)] => Some(name.clone()),
            _ => None,
        }
    }

    /// A template for the whole face, with the parameters that it needs for this model.
    fn whole_template(&self, mouth: Option<Scheme>, upper: Option<Scheme>) -> Option<(&'static str, Attributes)> {
        let mouth = mouth?;
        let upper = upper.unwrap_or(Scheme::Vrm);
        let mut wanted = [self.wanted_morphs(mouth, true), self.wanted_morphs(upper, false)].concat();
        let mut parameters = Attributes::new();
        let template = match (mouth, upper) {
            (Scheme::Vrm, Scheme::Vrm) => return self.vrm_template(),
            (Scheme::Arkit, Scheme::Arkit) => "arkit-face",
            (Scheme::Oculus, Scheme::Arkit) => {
                for vowel in OCULUS_VOWELS {
                    let name = format!("viseme_{vowel}");
                    let own = self.sole_morph(&name)?.strip_prefix("viseme_")?.to_owned();
                    parameters.extend((own != vowel).then_some((vowel, own)));
                    wanted.retain(|other| *other != name);
                }
                "oculus-face"
            }
            _ => return None,
        };
        wanted.iter().all(|name| self.sole_morph(name).as_ref() == Some(name)).then_some((template, parameters))
    }

    fn vrm_template(&self) -> Option<(&'static str, Attributes)> {
        const PRESETS: [(&str, &str); 11] = [
            ("aa", "MTH_A"),
            ("ih", "MTH_I"),
            ("ou", "MTH_U"),
            ("ee", "MTH_E"),
            ("oh", "MTH_O"),
            ("blinkLeft", "EYE_Close_L"),
            ("blinkRight", "EYE_Close_R"),
            ("happy", "ALL_Joy"),
            ("angry", "ALL_Angry"),
            ("sad", "ALL_Sorrow"),
            ("surprised", "ALL_Surprised"),
        ];
        let mut parameters = Attributes::new();
        for (preset, _) in PRESETS {
            parameters.push((preset, self.sole_morph(preset)?));
        }
        for preset in ["lookUp", "lookDown", "lookLeft", "lookRight"] {
            parameters.extend(Some((preset, self.sole_morph(preset)?)).filter(|own| !own.1.is_empty()));
        }
        let prefix = parameters[0].1.strip_suffix(PRESETS[0].1).unwrap_or_default().to_owned();
        let vroid: Attributes = PRESETS.iter().map(|(preset, name)| (*preset, format!("{prefix}{name}"))).collect_vec();
        if parameters == vroid {
            return Some(("vroid-face", Vec::from_iter((prefix != "Fcl_").then_some(("prefix", prefix)))));
        }
        // The template needs the vowels, both lids and some expression, and its limits take no morph twice.
        let is_missing = |own: &(&str, String)| own.1.is_empty();
        let is_shared = |name: &str| !name.is_empty() && parameters.iter().filter(|own| own.1 == name).count() > 1;
        if parameters[..7].iter().any(is_missing)
            || parameters[7..11].iter().all(is_missing)
            || parameters.iter().any(|own| is_shared(&own.1))
        {
            return None;
        }
        parameters.retain(|(preset, name)| preset != name);
        Some(("vrm-face", parameters))
    }

    /// Opens a `<use>` of a template that has the gaze.
    fn use_with_eyes(&mut self, mut attributes: Attributes) {
        attributes.push(("target", "look".into()));
        attributes.push(("attention", format!("{LOOKS} ? 1 : 0")));
        self.section.open("use", &attributes);
        for eye in self.eyes() {
            self.section.element("eye", &[("joint", self.survey.reference(eye))]);
        }
    }

    fn write_elements(&mut self, mouth: Option<Scheme>, upper: Option<Scheme>, jaw: Option<usize>) {
        let speaks = mouth.is_some() || jaw.is_some();
        for operator in mouth.map_or(Vec::new(), |scheme| self.operators(scheme, true)) {
            let mut attributes = vec![("id", "mouth".to_owned()), ("asset", "voice".to_owned())];
            attributes.extend(self.allows_faults.then(|| ("allow", SKIN_FAULTS.to_owned())));
            self.section.open("lip-sync", &attributes);
            operator.children().for_each(|shape| self.copy(shape, None));
            self.section.close();
        }
        if let Some(jaw) = jaw {
            let [x, y, z] = self.survey.hinge_axis(jaw).to_array().map(number);
            if mouth.is_none() {
                self.section.line(r#"<lip-sync id="mouth" asset="voice"/>"#);
            }
            self.section.line(&format!(r#"<expr id="jaw_angle">{JAW_ANGLE} * ({JAW_OPENING})</expr>"#));
            let turn = format!("vec3({x}, {y}, {z}) * jaw_angle");
            let attributes = [("joint", self.survey.reference(jaw)), ("expmap", turn), ("mode", "add".into())];
            self.section.element("target-expmap", &attributes);
        }
        let has_head = self.survey.body.head.is_some();
        if has_head {
            let loudness = if speaks { "mouth.loudness" } else { "0" };
            let own = [("template", "face-motion"), ("id", "motion"), ("loudness", loudness)];
            self.use_with_eyes(own.map(|(name, value)| (name, value.to_owned())).to_vec());
            self.section.close();
        } else if upper.is_some() {
            self.section.line(r#"<blink id="motion.lids"/>"#);
        }
        for mut operator in upper.map_or(Vec::new(), |scheme| self.operators(scheme, false)) {
            let needs_head = |value: &str| value.contains(".gaze") || value.contains(".stress");
            operator.retain(|shape| has_head || !shape.attribute("value").is_some_and(needs_head));
            let is_needed = match operator.name() {
                "emotion" => speaks,
                "morph-limit" => speaks && self.can_limit(&operator),
                _ => true,
            };
            if is_needed {
                self.copy(&operator, None);
            }
        }
    }

    /// Whether a `morph-limit` still means what it did: its first morph is there, and none has become several.
    fn can_limit(&self, limit: &Element) -> bool {
        let mut names = Vec::new();
        morphs_below(limit, &mut names);
        let counts = names.iter().map(|name| self.morphs.find(name).len()).collect_vec();
        counts.first() == Some(&1) && counts.iter().all(|&count| count < 2)
    }

    fn has_shapes(&self, element: &Element) -> bool {
        let mut names = Vec::new();
        morphs_below(element, &mut names);
        names.iter().any(|name| !self.morphs.find(name).is_empty())
    }

    /// Writes an element of a template with the model's morphs, and leaves out what has none. `limit` is the layer of
    /// the `morph-limit` that it is in.
    fn copy(&mut self, element: &Element, limit: Option<&str>) {
        if !self.has_shapes(element) {
            return;
        }
        let filled = |value: &str| value.replace("{motion}", "motion").replace("{mouth}", "mouth");
        let attributes = element.attributes().filter(|(_, value)| *value != "{intensity}");
        let mut attributes: Vec<(&str, String)> = attributes.map(|(name, value)| (name, filled(value))).collect_vec();
        let Some(wanted) = element.attribute("morph") else {
            let limit = (element.name() == "morph-limit").then(|| element.attribute("layer").unwrap_or_default());
            let allows_faults = self.allows_faults && SHAPING.contains(&element.name());
            attributes.extend(allows_faults.then(|| ("allow", SKIN_FAULTS.to_owned())));
            self.section.open(element.name(), &attributes);
            element.children().for_each(|child| self.copy(child, limit));
            return self.section.close();
        };
        let value = attributes.iter().position(|own| own.0 == "value").map(|index| attributes.remove(index).1);
        for (morph, weight) in self.morphs.find(&library_morph(wanted)) {
            if let Some(layer) = limit {
                let entry = (morph.clone(), layer.to_owned());
                if self.limited.contains(&entry) {
                    continue;
                }
                self.limited.push(entry);
            }
            let mut own = attributes.clone();
            own.iter_mut().filter(|own| own.0 == "morph").for_each(|own| own.1.clone_from(&morph));
            own.extend(weighted(value.as_deref(), weight).filter(|_| limit.is_none()).map(|value| ("value", value)));
            self.section.element("shape", &own);
        }
    }

    fn describe(
        &self,
        mouth: Option<Scheme>,
        upper: Option<Scheme>,
        jaw: Option<usize>,
        has_eyes: bool,
        notes: &mut SetupNotes,
    ) {
        let has = |names: &[&str]| upper.is_some() && names.iter().any(|name| !self.morphs.find(name).is_empty());
        let lips = match mouth {
            Some(Scheme::Oculus) if jaw.is_some() => "lips from its visemes and its jaw",
            Some(Scheme::Oculus) => "lips from its visemes",
            Some(Scheme::Arkit) => "lips from ARKit's morphs",
            Some(Scheme::Vrm) if self.morphs.has_presets() => "lips from the VRM's vowels",
            Some(Scheme::Vrm) => "lips from its vowels",
            None => "a jaw that opens with the voice",
        };
        let speaks = mouth.is_some() || jaw.is_some();
        let features = [
            (has_eyes || has(&["lookLeft", "eyeLookInLeft"]), "eyes that look", "gaze"),
            (has(&["blinkLeft"]), "blinks", "blinks"),
            (speaks, lips, "lip sync"),
            (speaks && has(&["happy", "angry", "sad", "surprised"]), "expressions", "expressions"),
        ];
        let found = features.iter().filter(|own| own.0).map(|own| own.1.to_owned()).collect_vec();
        let missing = features.iter().filter(|own| !own.0).map(|own| own.2.to_owned()).collect_vec();
        notes.found.extend((!found.is_empty()).then(|| format!("a face with {}", joined(&found))));
        if !missing.is_empty() {
            let names = self.survey.model.skeleton.morphs().iter().map(|morph| morph.name.as_str()).collect_vec();
            let cause = match names.len() {
                0 => "the model has no joints or morphs for them".to_owned(),
                _ => format!("no joint or morph has a known name for them; its morphs are {}", listed(&names)),
            };
            notes.left_out.push(format!("the face's {}: {cause}", joined(&missing)));
        }
    }
}

/// A shape's `value` times a weight. `None` stands for 1.
fn weighted(value: Option<&str>, weight: f32) -> Option<String> {
    if weight == 1.0 {
        return value.map(str::to_owned);
    }
    let value = value.unwrap_or("1");
    Some(value.parse().map_or_else(|_| format!("({value}) * {}", number(weight)), |own: f32| number(own * weight)))
}
