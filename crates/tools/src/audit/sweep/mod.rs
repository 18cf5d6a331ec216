//! Moving each driver through its range, whatever the clips show.

mod jumps;
mod lanes;
mod lines;
pub(super) mod ranges;

use kinerig_anim::{CollectVec, Result};
use kinerig_host::Rig;

use super::drivers::Space;
use super::fault::{Faults, Scene};
use super::overshoot::OvershootCheck;
use super::skin::SkinCheck;
use super::subject::{SIMULATING, Subject};
use jumps::JumpCheck;
use lanes::{Lanes, evenly};
use lines::Planned;

/// The skin and the RBFs change slowly, so they are looked at in one of this many poses, and where a channel peaks.
const INSPECTED_EVERY: f32 = 32.0;
/// The poses of all sweeps times the steps of a frame. A larger rig is swept more coarsely.
const BUDGET: f32 = 4e9;

/// Whether an operator's result follows from the pose and the inputs, so that a sweep can check it.
pub(super) fn is_swept(subject: &Subject<'_>, operator: usize) -> bool {
    const NEEDING_MOTION: [&str; 3] = ["foot-ik", "balance", "lean"];
    let info = subject.operator(operator);
    let needs_motion = SIMULATING.contains(&info.kind) || NEEDING_MOTION.contains(&info.kind);
    info.kind == "rbf" || !(needs_motion || info.writes.is_empty())
}

/// `plain` is the space's rig, not inspectable, which runs faster. Gives the number of poses.
pub(super) fn sweep<'a>(space: &'a Space<'a>, plain: &Rig, faults: &mut Faults<'a>) -> Result<usize> {
    let subject = space.subject;
    let alone = space.drivers.iter().enumerate().map(|(index, driver)| (Some(index), lines::single(index, driver)));
    let plan: Vec<(Option<usize>, Vec<Planned>)> = alone.chain([(None, lines::combined(space))]).collect_vec();
    let poses: f32 = plan.iter().flat_map(|(_, lines)| lines).map(|(line, step)| space.degrees(line) / step).sum();
    let coarsening = (poses * (plain.steps() + space.rest.len()) as f32 / BUDGET).max(1.0);
    if coarsening > 2.0 {
        faults.note(format!("the rig is so large that its sweeps are {coarsening:.0} times as coarse as usual"));
    }

    let mut jumps = JumpCheck::new(space, Lanes::new(space, plain));
    let mut inspected = Lanes::new(space, &subject.rig);
    let mut skin = SkinCheck::new(subject);
    let mut overshoot = OvershootCheck::new(subject);
    for (driver, lines) in &plan {
        for (line, step) in lines {
            let mut shares = jumps.sweep(line, step * coarsening, faults)?;
            let is_guess = driver.is_some_and(|driver| space.drivers[driver].has_guessed_range());
            if is_guess || (skin.is_idle() && overshoot.is_idle()) {
                continue;
            }
            shares.truncate(16);
            shares.extend(evenly(
                [0.0, 1.0],
                (space.degrees(line) / (INSPECTED_EVERY * step * coarsening)).ceil() as usize,
            ));
            tiny_sort::stable::sort_by(&mut shares, f32::total_cmp);
            shares.dedup();
            inspected.each(line, &shares, |index, character| {
                let scene = || Scene::Sweep(space, line.clone(), shares[index]);
                skin.observe(character, &scene);
                overshoot.observe(character, &scene);
            })?;
        }
        jumps.finish_driver(*driver, faults)?;
    }
    skin.finish(faults);
    overshoot.finish(faults);
    Ok(jumps.lanes.count + inspected.count)
}
