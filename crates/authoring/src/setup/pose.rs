//! The stages that pose the body: motion matching, feet and gaze.

use glam::Vec3;
use kinerig_anim::{BodyKind, BodySource};

use super::notes::SetupNotes;
use super::survey::Survey;
use super::text::{Section, counted, number};

/// The file of the motion database, beside the rig.
pub const DATABASE_FILE: &str = "moves.kmdb";
/// The id of the wire that says whether the host has given a point to look at.
pub(super) const LOOKS: &str = "looks";

pub(super) fn describe_body(survey: &Survey<'_>, notes: &mut SetupNotes) {
    let body = &survey.body;
    let size = number(survey.size);
    notes.found.push(match (body.kind, body.legs.len()) {
        (BodyKind::Humanoid, _) => format!("a humanoid, {size} m tall"),
        (_, 0) => format!("a body with no legs, {size} m across"),
        (_, legs) => format!("an animal with {}, {size} m across", counted(legs, "leg")),
    });
    if body.source == BodySource::Shape {
        notes.assumed.push(
            "its limbs are found by the skeleton's shape; `kinerig inspect` lists them, and `<anatomy>` corrects them"
                .to_owned(),
        );
    }
    if body.legs.is_empty() {
        notes.assumed.push("it has no limbs; one counts only if its three joints hang from each other".to_owned());
    } else if !body.stands_at_rest {
        notes.assumed.push("its rest pose does not stand, so it is taken to face +Z with +Y up".to_owned());
    }
    if survey.scale != 1.0 {
        notes.assumed.push(format!(
            "by its file it would measure {} m, so the rig has `scale=\"{}\"`, and takes its inputs in the file's unit",
            number(survey.size * survey.scale),
            survey.scale
        ));
    }
}

/// The default of `look`, which stands for no target. It is far ahead, so that nothing jumps as the gaze lets go.
pub(super) fn no_target(survey: &Survey<'_>) -> Vec3 {
    (1000.0 * survey.body.forward).round()
}

/// The inputs, and their names.
pub(super) fn inputs(survey: &Survey<'_>, is_steered: bool, speaks: bool) -> (Section, Vec<&'static str>) {
    let mut names = Vec::new();
    let mut section = Section::default();
    if is_steered {
        names.push("velocity");
        section.line(r#"<input name="velocity" type="direction"/> <!-- Where it should go in a second. -->"#);
    }
    let [x, y, z] = no_target(survey).to_array().map(number);
    if turns_head(survey) {
        names.push("look");
        let comment = "<!-- A point in the world. The default is none. -->";
        section.line(&format!(r#"<input name="look" type="position" default="{x} {y} {z}"/> {comment}"#));
    }
    if speaks {
        names.push("voice");
        section.line(r#"<input name="voice" type="asset"/> <!-- A take to speak. -->"#);
    }
    if turns_head(survey) {
        let looks = format!(r#"<expr id="{LOOKS}">distance(look, vec3({x}, {y}, {z})) gt 1m</expr>"#);
        section.line(&format!(r#"<stage name="inputs">{looks}</stage>"#));
    }
    (section, names)
}

pub(super) fn motion_matching() -> Section {
    let mut section = Section::default();
    section.comment("Plays whichever of the clips follows `velocity` best.");
    section.line(r#"<stage name="motion">"#);
    section.line(&format!(
        r#"  <motion-matching id="matched" database="{DATABASE_FILE}" velocity="velocity" anchor-lod="1"/>"#
    ));
    section.line(r#"  <set-pose pose="matched"/>"#);
    section.line("</stage>");
    section
}

/// Whether [`inverse_kinematics`] turns a head.
fn turns_head(survey: &Survey<'_>) -> bool {
    survey.body.head.is_some()
}

pub(super) fn inverse_kinematics(survey: &Survey<'_>, is_steered: bool, notes: &mut SetupNotes) -> Section {
    let mut section = Section::default();
    notes.found.extend(is_steered.then(|| "foot IK, which plants the feet on the ground".to_owned()));
    match turns_head(survey) {
        true => notes.found.push("a head that turns to `look`".to_owned()),
        false => notes.left_out.push("the input `look`: the body has no head".to_owned()),
    }
    if is_steered && survey.is_humanoid() && turns_head(survey) {
        section.libraries.push("humanoid");
        section.comment("Leans into turns, plants the feet and turns the head. It can also reach with the hands.");
        section.line(&format!(r#"<use template="humanoid-ik" id="body" look="look" looks="{LOOKS}"/>"#));
        for stage in ["lean", "feet", "look", "hands"] {
            section.line(&format!(r#"<stage name="body.{stage}" lod="1"/>"#));
        }
        return section;
    }
    if is_steered {
        section.comment("Plants the feet on the ground.");
        section.line(r#"<stage name="feet" lod="1">"#);
        let tilt = if survey.body.legs.len() > 2 { r#" tilt="1""# } else { "" };
        section.line(&format!(r#"  <foot-ik id="feet"{tilt}/>"#));
        section.line("</stage>");
    }
    if turns_head(survey) {
        section.comment("Turns the head.");
        section.line(r#"<stage name="look" lod="1">"#);
        let start =
            format!(r#"  <look-at id="gaze" target="look" active="{LOOKS}" yaw-limit="85deg" pitch-limit="50deg""#);
        if survey.is_humanoid() {
            section.line(&format!("{start}/>"));
        } else {
            // An animal's chest carries its front legs.
            section.line(&format!("{start}>"));
            section.line(r#"    <bone joint="@neck?"/>"#);
            section.line(r#"    <bone joint="@head"/>"#);
            section.line("  </look-at>");
        }
        section.line("</stage>");
    }
    section
}
