//! The page that shows what setup did.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kinerig_anim::{Bake, Clip, Result, portable};
use kinerig_formats::Model;
use kinerig_picture::{Panel, PictureOptions, png_bytes};
use kinerig_tools::{AuditReport, escape_xml};

use super::draft::Draft;
use super::notes::SetupNotes;
use super::outfit::Outfit;
use super::survey::Survey;
use super::trial::{REST_SECONDS, Run, Trial};
use crate::audit_page::{STYLE, findings_html, list, prose};

/// Draws the model as it came beside the model with its rig.
pub(super) struct Pictures<'a> {
    pub survey: &'a Survey<'a>,
    pub trial: &'a Trial<'a>,
    pub draft: &'a Draft<'a>,
    pub outfit: &'a Outfit<'a>,
    /// The model with the new joints.
    pub model: &'a Model,
}

impl Pictures<'_> {
    fn bake(&self, draft: &Draft<'_>, model: &Model, clip: Option<&Clip>) -> Result<Bake> {
        self.trial.bake(draft, model, Run { clip, jumps: false })
    }

    /// A figure with a picture for each of `views`.
    fn figure(&self, caption: &str, bakes: &[Bake; 2], views: &[PictureOptions]) -> Result<String> {
        let mut html = "<figure>\n".to_owned();
        for options in views {
            // A camera frames the whole of a bake, so each picture gets a bake of its one frame.
            let [before, after] = bakes.each_ref().map(|bake| moment(bake, options.time.unwrap_or_default()));
            let panels = [Panel::new(self.survey.model, &before, "Before"), Panel::new(self.model, &after, "After")];
            let data = STANDARD.encode(png_bytes(&panels, options)?);
            html += &format!("<img alt=\"Before and after\" src=\"data:image/png;base64,{data}\">\n");
        }
        Ok(html + &format!("<figcaption>{}</figcaption>\n</figure>\n", prose(caption)))
    }

    fn at_rest(&self) -> Result<String> {
        let still = Draft { outfit: self.draft.outfit.clone(), ..self.draft.blank() };
        let mut bakes =
            [self.bake(&self.draft.blank(), self.survey.model, None)?, self.bake(&still, self.model, None)?];
        for frame in bakes[1].frames.iter_mut().filter(|frame| frame.colliders.is_empty()) {
            frame.colliders = self.outfit.body_colliders();
        }
        self.figure("At rest, with the colliders.", &bakes, &[25.0, 140.0].map(|yaw| view(REST_SECONDS, yaw, true)))
    }

    /// Close views of the joints in the poses that turn them most.
    fn limbs(&self, clip: &Clip) -> Result<String> {
        let survey = self.survey;
        let skin =
            Draft { constraints: self.draft.constraints.clone(), skin: self.draft.skin.clone(), ..self.draft.blank() };
        let bakes =
            [self.bake(&self.draft.blank(), survey.model, Some(clip))?, self.bake(&skin, self.model, Some(clip))?];
        let [arm, leg] = [&survey.body.arms[0], &survey.body.legs[0]];
        let mut views = Vec::new();
        for (caption, joint, yaw) in [
            ("Wrist", arm.end, 10.0),
            ("Elbow", arm.lower, 50.0),
            ("Shoulder", arm.upper, 10.0),
            ("Knee", leg.lower, 80.0),
        ] {
            let rest = survey.model.skeleton.joints()[joint].rest.rotation();
            let turn =
                |frame: &usize| portable::angle_between(bakes[0].frames[*frame].local_pose[joint].rotation(), rest);
            let widest = (0..bakes[0].frames.len()).max_by(|a, b| turn(a).total_cmp(&turn(b))).unwrap_or(0);
            let mut options = view(widest as f64 / bakes[0].fps, yaw, false);
            options.height = options.width;
            options.view.caption = caption.to_owned();
            options.view.joints = vec![survey.name(joint).to_owned()];
            options.view.margin = Some(0.09 * survey.size * survey.scale);
            views.push(options);
        }
        self.figure("The limbs at their widest turns.", &bakes, &views)
    }

    fn in_motion(&self) -> Result<String> {
        let trial = self.trial;
        let Some(clip) = trial.steering.as_ref().or(trial.clips.get(usize::from(trial.built_in > 1))) else {
            return Ok(String::new());
        };
        let caption = match trial.steering {
            Some(_) => "Walking, turning, running and stopping. Both have the rig's motion matching and IK.".to_owned(),
            None => format!("In the clip `{}`.", clip.name),
        };
        let before = self.bake(&self.draft.blank(), self.survey.model, Some(clip))?;
        let bakes = [before, self.bake(self.draft, self.model, Some(clip))?];
        let seconds = (bakes[0].frames.len() - 1) as f64 / bakes[0].fps;
        let views = [0.2, 0.3, 0.6, 0.87].map(|share| view(share * seconds, 60.0, false));
        self.figure(&caption, &bakes, &views)
    }

    pub fn html(&self) -> Result<String> {
        let range_of_motion =
            self.trial.clips.first().filter(|_| self.trial.built_in > 0 && !self.draft.skin.is_empty());
        let limbs = range_of_motion.map(|clip| self.limbs(clip)).transpose()?;
        Ok([self.at_rest()?, limbs.unwrap_or_default(), self.in_motion()?].concat())
    }
}

fn moment(bake: &Bake, time: f64) -> Bake {
    let mut own = Bake::default();
    own.fps = bake.fps;
    own.skeleton = bake.skeleton.clone();
    own.body = bake.body.clone();
    own.frames.extend(bake.frames.get((time * bake.fps).round() as usize).or(bake.frames.last()).cloned());
    own
}

fn view(time: f64, yaw_degrees: f32, colliders: bool) -> PictureOptions {
    let mut options = PictureOptions::default();
    options.width = 270;
    options.height = 380;
    options.time = Some(time);
    options.colliders = colliders;
    options.view.yaw = yaw_degrees.to_radians();
    options
}

pub(super) fn page(name: &str, notes: &SetupNotes, pictures: &str, audit: &AuditReport) -> String {
    let title = format!("Setup of {}", escape_xml(name));
    let mut page = format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n<title>{title}</title>\n\
         <style>\n{STYLE}\nfigure {{ margin: 1em 0 }}\n</style>\n</head>\n<body>\n<h1>{title}</h1>\n"
    );
    for (heading, items) in [("Found", &notes.found), ("Assumed", &notes.assumed), ("Left out", &notes.left_out)] {
        page += &list(heading, items.iter().cloned());
    }
    page += &format!("<h2>Before and after</h2>\n{pictures}<h2>Audit</h2>\n{}", findings_html(audit, &[]));
    page + "</body>\n</html>\n"
}
