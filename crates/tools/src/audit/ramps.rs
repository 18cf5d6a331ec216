//! Runs in which one input rises and falls, for the operators that need time and so are not swept.

use glam::Vec3;
use kinerig_anim::{Clip, CollectVec, Result, Type, Value};
use kinerig_runtime::InputKind;

use super::run::Run;
use super::subject::Subject;
use super::sweep::is_swept;
use super::sweep::ranges::{InputUse, input_driver};
use crate::audit::options::AuditOptions;
use crate::controls::Controls;

const SECONDS: f64 = 6.0;
const MAX_RAMPS: usize = 32;

/// A run for each float input that reaches such an operator. It goes from the low end of its range to the high and back.
pub(super) fn ramps<'a>(
    subject: &'a Subject<'a>,
    clip: Option<&'a Clip>,
    options: &AuditOptions,
) -> Result<Vec<Run<'a>>> {
    let rig = &subject.rig;
    let needs_time = |&operator: &usize| {
        let info = subject.operator(operator);
        info.kind == "set-pose" || !(info.writes.is_empty() || is_swept(subject, operator))
    };
    let timed: Vec<usize> = (0..rig.operators().len()).filter(needs_time).collect_vec();
    let upstream = subject.with_upstream(timed);
    let mut runs = Vec::new();
    for (index, input) in rig.inputs().iter().enumerate() {
        let is_wanted = input.kind == InputKind::Plain(Type::Float) && subject.reads_input(&upstream, input);
        let used = InputUse::new(Value::Float(input.default.floats()[0]));
        let driver = is_wanted.then(|| input_driver(subject, rig.input_at(index), input, used, &options.ranges));
        let Some(driver) = driver.flatten().filter(|_| runs.len() < MAX_RAMPS) else { continue };
        let [Vec3 { x: low, .. }, Vec3 { x: high, .. }] = [driver.low, driver.high];
        let mut playback = options.playback.clone();
        playback.seconds = Some(SECONDS);
        let formula = format!("({low}) + ({}) * (1 - cos(2 * pi * time / {SECONDS})) / 2", high - low);
        playback.controls.get_or_insert_with(|| Controls::new(rig)).set(
            &input.name,
            &formula,
            &options.playback.limits,
        )?;
        let mut run = Run::new(subject, clip, playback);
        run.condition = format!(", as `{}` goes from {low} to {high} and back in {SECONDS} s", input.name);
        runs.push(run);
    }
    Ok(runs)
}
