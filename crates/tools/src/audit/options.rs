//! How an audit runs, and how large a fault must be to count.

use kinerig_anim::Diagnostic;

use crate::bake::options::BakeOptions;

/// How [`audit`](super::audit) runs.
#[derive(Clone, Debug, Default)]
pub struct AuditOptions {
    /// How each clip is played.
    pub playback: BakeOptions,
    /// Thresholds by name, in metres and radians. They replace the defaults, and do not scale with the body.
    pub thresholds: Vec<(String, f32)>,
    /// The lowest and highest value to sweep, for inputs by name.
    pub ranges: Vec<(String, [f32; 2])>,
    /// Whether each finding gets a picture and a recording. The rig must then be recordable.
    pub evidence: bool,
    /// Whether only the runs are checked.
    pub skips_sweeps: bool,
}

/// The default lengths are for a person 1.7 m tall, whose joints span this many metres.
const STANDARD_HEIGHT: f32 = 1.55;

/// The least that counts as a fault, in metres and radians.
#[derive(Clone, Copy, Debug)]
pub(super) struct Thresholds {
    /// The body's size as a share of the standard one.
    pub scale: f32,
    pub step: f32,
    pub step_angle: f32,
    pub pop: f32,
    pub pop_angle: f32,
    pub foot_slide: f32,
    pub foot_float: f32,
    pub hips_sink: f32,
    pub hips_drag: f32,
    pub skin_spike: f32,
    pub skin_collapse: f32,
    /// As a share of the range of an RBF's keys.
    pub overshoot: f32,
    pub chain_inside: f32,
    pub chain_rest: f32,
}

impl Thresholds {
    pub fn new(size: f32, settings: &[(String, f32)]) -> Result<Self, Diagnostic> {
        let scale = size / STANDARD_HEIGHT;
        let mut thresholds = Self {
            scale,
            step: 0.002 * scale,
            step_angle: 2f32.to_radians(),
            pop: 0.012 * scale,
            pop_angle: 5f32.to_radians(),
            foot_slide: 0.02 * scale,
            foot_float: 0.02 * scale,
            hips_sink: 0.03 * scale,
            hips_drag: 0.05 * scale,
            skin_spike: 0.04 * scale,
            skin_collapse: 0.01 * scale,
            overshoot: 0.4,
            chain_inside: 0.02 * scale,
            chain_rest: 0.02 * scale,
        };
        for (name, value) in settings {
            let fields = thresholds.by_name();
            let names = fields.each_ref().map(|(name, _)| *name);
            let unknown = || {
                Diagnostic::error(format!("no threshold is named `{name}`"))
                    .with_help(format!("it is one of `{}`", names.join("`, `")))
            };
            *fields.into_iter().find(|(known, _)| known == name).ok_or_else(unknown)?.1 = *value;
        }
        Ok(thresholds)
    }

    pub fn by_name(&mut self) -> [(&'static str, &mut f32); 13] {
        [
            ("step", &mut self.step),
            ("step-angle", &mut self.step_angle),
            ("pop", &mut self.pop),
            ("pop-angle", &mut self.pop_angle),
            ("foot-slide", &mut self.foot_slide),
            ("foot-float", &mut self.foot_float),
            ("hips-sink", &mut self.hips_sink),
            ("hips-drag", &mut self.hips_drag),
            ("skin-spike", &mut self.skin_spike),
            ("skin-collapse", &mut self.skin_collapse),
            ("overshoot", &mut self.overshoot),
            ("chain-inside", &mut self.chain_inside),
            ("chain-rest", &mut self.chain_rest),
        ]
    }
}
