//! Follows the searches of a run.

use kinerig_anim::{Clip, CollectVec, Diagnostic, Result};
use kinerig_compiler::operators::Explanation;
use kinerig_formats::Model;
use kinerig_host::Rig;
use serde::Serialize;

use crate::bake::bake_observed;
use crate::bake::options::BakeOptions;

/// How one `<motion-matching>` used its motion in a run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct MotionUsage {
    /// The operator's id.
    pub operator: String,
    /// How often it searched. Of several searches in one frame, the last is counted.
    pub searches: usize,
    /// How often it jumped.
    pub jumps: usize,
    /// Each clip, and how many searches it won.
    pub clips: Vec<(String, usize)>,
    /// Each channel, and how many searches would have gone otherwise without it.
    pub channels: Vec<(String, usize)>,
}

/// What [`trace_motion`] found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct MotionTrace {
    /// Each operator's last search up to the frame that was asked about, with the frame in which it fell.
    pub searches: Vec<(usize, Explanation)>,
    /// Over the whole run.
    pub usage: Vec<MotionUsage>,
    /// As from a bake.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

fn count(tally: &mut Vec<(String, usize)>, name: &str, more: usize) {
    match tally.iter_mut().find(|(known, _)| known == name) {
        Some((_, count)) => *count += more,
        None => tally.push((name.to_owned(), more)),
    }
}

/// Runs a rig as [`bake`](crate::bake()) does. `runners_up` and `named` are as for
/// [`Character::explain_searches`](kinerig_host::Character::explain_searches), at `frame`.
pub fn trace_motion(
    (rig, model, clip): (&Rig, &Model, Option<&Clip>),
    options: &BakeOptions,
    frame: Option<usize>,
    runners_up: usize,
    named: &[(&str, f32)],
) -> Result<MotionTrace> {
    let mut trace = MotionTrace::default();
    let mut seen = Vec::<(u32, usize)>::new();
    let mut counts = Vec::new();
    let baked = bake_observed(rig, model, clip, options, &mut |now, character| {
        let has_searched = std::mem::replace(&mut counts, character.search_counts()) != counts;
        for search in if has_searched { character.explain_searches(0, &[])? } else { Vec::new() } {
            let index = trace.usage.iter().position(|usage| usage.operator == search.operator).unwrap_or_else(|| {
                let clips = search.clips.iter().map(|clip| (clip.clone(), 0)).collect_vec();
                trace.usage.push(MotionUsage { operator: search.operator.clone(), clips, ..MotionUsage::default() });
                seen.push((0, 0));
                seen.len() - 1
            });
            if seen[index].0 == search.number {
                continue;
            }
            let usage = &mut trace.usage[index];
            seen[index] = (search.number, now);
            usage.searches += 1;
            usage.jumps += usize::from(search.jumped);
            if let Some(winner) = search.winner.as_ref().filter(|winner| !winner.clip.is_empty()) {
                count(&mut usage.clips, &winner.clip, 1);
                winner
                    .channels
                    .iter()
                    .for_each(|(name, _)| count(&mut usage.channels, name, search.deciding.contains(name).into()));
            }
        }
        if Some(now) == frame {
            let when = |search: &Explanation| {
                trace
                    .usage
                    .iter()
                    .zip(&seen)
                    .find(|(usage, _)| usage.operator == search.operator)
                    .map_or(now, |(_, seen)| seen.1)
            };
            trace.searches = character
                .explain_searches(runners_up, named)?
                .into_iter()
                .map(|search| (when(&search), search))
                .collect_vec();
        }
        Ok(())
    })?;
    let frames = baked.bake.frames.len();
    match frame {
        Some(frame) if frame >= frames => {
            Err(Diagnostic::error(format!("the run has no frame {frame}: its last is {}", frames - 1)).into())
        }
        _ if trace.usage.is_empty() => Err(Diagnostic::error("no `<motion-matching>` searched in this run").into()),
        _ => Ok(MotionTrace { warnings: baked.warnings, ..trace }),
    }
}
