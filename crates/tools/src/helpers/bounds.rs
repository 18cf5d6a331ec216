//! The bounds that keep a helper within what its examples show.

use glam::DVec3;
use kinerig_anim::{CollectVec, Result};
use kinerig_compiler::BindOptions;
use kinerig_fitting::skinning::Samples;
use kinerig_fitting::skinning::helper::MAX_LOG_SCALE;
use kinerig_host::Rig;

use super::driver::{Driver, JointRotations};
use super::fit::Fit;
use super::rig::{Bounds, Corners, Written};
use crate::audit::audit;
use crate::audit::options::AuditOptions;
use crate::audit::report::FindingKind;

/// How far a helper follows the examples beyond the usual poses, from 1 for all the way to 0 for not at all.
#[derive(Clone, Copy)]
struct Reach {
    drivers: f64,
    scale: f64,
}

/// A deformer may bulge at the limits of a joint. A helper that does so takes the next of these.
const REACHES: [Reach; 5] = [
    Reach { drivers: 1.0, scale: 1.0 },
    Reach { drivers: 1.0, scale: 0.0 },
    Reach { drivers: 0.6, scale: 0.0 },
    Reach { drivers: 0.3, scale: 0.0 },
    Reach { drivers: 0.0, scale: 0.0 },
];

/// The box around zero and the values of these frames.
fn corners(frames: &[usize], value: &dyn Fn(usize) -> DVec3) -> Corners {
    frames.iter().fold([DVec3::ZERO; 2], |[low, high], &frame| [low.min(value(frame)), high.max(value(frame))])
}

fn bounds(driver: &Driver, joint_rotations: &JointRotations, samples: &Samples, reach: Reach) -> Bounds {
    let all = Vec::from_iter(0..samples.frames);
    let mut usual = all.clone();
    usual.retain(|&frame| samples.counts_fully(frame));
    let within = |value: &dyn Fn(usize) -> DVec3, reach: f64| {
        let inner = corners(&usual, value);
        let outer = corners(&all, value);
        [inner[0].lerp(outer[0], reach), inner[1].lerp(outer[1], reach)]
    };
    let input = |&joint: &usize| within(&|frame| joint_rotations[joint][frame].as_dvec3(), reach.drivers);
    let parameters = driver.parameters();
    let output =
        |first: usize, reach| within(&|frame| DVec3::from_slice(&parameters[frame].as_slice()[first..]), reach);
    let [low, high] = output(6, reach.scale);
    let most = DVec3::splat(MAX_LOG_SCALE);
    let outputs = vec![output(0, 1.0), output(3, 1.0), [low.max(-most), high.min(most)]];
    Bounds { inputs: driver.joints.iter().map(input).collect_vec(), outputs }
}

/// Writes the helpers with these bounds.
pub(super) type Writer<'a> = &'a dyn Fn(&[Option<Bounds>]) -> Result<Written>;

/// Writes the helpers with the bounds of their examples, and gives the names of those that the audit finds fault with.
///
/// With options to `audit` by, it tightens the bounds of those helpers in steps. If that does not satisfy the audit, the
/// wide bounds stay, since they follow the deformer best.
pub(super) fn write_bounded(
    fit: &Fit<'_>,
    joint_rotations: &JointRotations,
    write: Writer<'_>,
    audit: Option<&BindOptions<'_>>,
) -> Result<(Written, Vec<String>)> {
    let write_with = |steps: &[usize]| {
        let mut all = Vec::new();
        for (helper, &step) in fit.helpers.iter().zip(steps) {
            all.push(helper.driver.as_ref().map(|driver| bounds(driver, joint_rotations, fit.samples, REACHES[step])));
        }
        write(&all)
    };
    let mut steps = vec![0; fit.helpers.len()];
    let widest = write_with(&steps)?;
    let Some(bind) = audit.filter(|_| !steps.is_empty()) else { return Ok((widest, Vec::new())) };
    let first_blamed = blamed_helpers(&widest, bind)?;
    let mut blamed = first_blamed.clone();
    for _ in 0..REACHES.len() {
        let before = steps.clone();
        for helper in (0..steps.len()).filter(|&own| blamed[own] || blamed[fit.twin(own)]) {
            steps[helper] = (steps[helper] + 1).min(REACHES.len() - 1);
        }
        if steps == before {
            break;
        }
        let tighter = write_with(&steps)?;
        blamed = blamed_helpers(&tighter, bind)?;
        if !blamed.contains(&true) {
            return Ok((tighter, Vec::new()));
        }
    }
    let names = widest.names.iter().zip(first_blamed).filter(|(_, is_blamed)| *is_blamed);
    let names = names.map(|(name, _)| name.clone()).collect_vec();
    Ok((widest, names))
}

/// Whether the audit blames each helper for broken skin or an overshoot.
fn blamed_helpers(written: &Written, bind: &BindOptions<'_>) -> Result<Vec<bool>> {
    let Written { document, model, names, .. } = written;
    let mut bind = bind.clone();
    bind.inspectable = true;
    let rig = Rig::bind(document, &model.skeleton, &bind)?;
    let mut options = AuditOptions::default();
    options.playback.seconds = Some(0.0);
    let mut findings = audit(&rig, document, &bind, model, &[], &options)?.findings;
    findings
        .retain(|own| [FindingKind::SkinSpike, FindingKind::SkinCollapse, FindingKind::Overshoot].contains(&own.kind));
    Ok(names.iter().map(|name| findings.iter().any(|finding| finding.operators.contains(name))).collect_vec())
}
