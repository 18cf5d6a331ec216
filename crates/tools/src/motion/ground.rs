//! Levels the floor under each clip, and labels when each foot is planted on it.

use kinerig_anim::{CollectVec, MapEach, median};

use super::body::BodyInfo;
use super::coverage::RUNNING_SPEED;
use super::plan::Plan;
use super::root_split::RootSplitClip;
use super::track;
use crate::signal::{fill_gaps, local_linear_fit};

/// The standard deviation of the window over the floor's height, in seconds: about a step.
const FLOOR_SMOOTHING: f32 = 0.35;

/// The share of the root's speed at which a planted foot may slip. An animator's cycle may need one of the later ones.
const SLIP_SHARES: [f32; 3] = [0.1, 0.2, 0.35];
/// Each foot is down for at least this share of a walking cycle, and of a running one.
const MIN_STANCES: [f32; 2] = [0.3, 0.1];

/// One foot in one pose.
#[derive(Clone, Copy)]
struct FootSample {
    /// Less what its joint stands higher at rest than the lowest foot's.
    height: f32,
    is_still: bool,
    /// Whether the body is above it, and not lying or sitting beside it.
    bears_weight: bool,
}

fn foot_samples(clip: &RootSplitClip, body: &BodyInfo, plan: &Plan, slip_share: f32) -> Vec<Vec<FootSample>> {
    let stands = body.skeleton_info.body().stands_at_rest;
    let rest = |foot: usize| if stands { body.skeleton_info.rest[foot].matrix.origin.y } else { 0.0 };
    let lowest_rest = body.feet.iter().copied().map(rest).fold(f32::MAX, f32::min);
    let frames = clip.poses.iter().map(|pose| body.skeleton_info.model_pose(pose)).collect_vec();
    let last = frames.len() as isize - 1;
    let reach = ((1.0 / 30.0 / clip.interval).round() as isize).max(1);
    let at = |index: isize, foot: usize| {
        let (pose, cycles) = if clip.is_loop { (index.rem_euclid(last), index.div_euclid(last)) } else { (index, 0) };
        track::transform_point(
            track::offset_by_cycles(&clip.placements, clip.placements[pose as usize], cycles),
            frames[pose as usize][foot].matrix.origin,
        )
    };
    let foot_sample = |index: isize, foot: usize| {
        let speed_towards = |to: isize| {
            let displacement = (clip.is_loop || (0..=last).contains(&to)).then(|| at(to, foot) - at(index, foot))?;
            Some(displacement.length() / (reach as f32 * clip.interval))
        };
        // The slower side, so that a running foot's few frames on the floor all count.
        let speeds = [speed_towards(index - reach), speed_towards(index + reach)].into_iter().flatten();
        let (slow, fast) = speeds.fold((f32::MAX, 0f32), |(slow, fast), speed| (slow.min(speed), fast.max(speed)));
        let most = plan.contact_speed.unwrap_or(0.25 * body.size)
            + slip_share * clip.step(index as usize).distance() / clip.interval;
        let [hips, height] = [body.hips, foot].map_each(|joint| frames[index as usize][joint].matrix.origin.y);
        let height = height - (rest(foot) - lowest_rest);
        FootSample { height, is_still: slow < most && fast < 1.5 * most, bears_weight: hips - height > 0.5 * body.size }
    };
    (0..=last).map(|index| body.feet.iter().map(|&foot| foot_sample(index, foot)).collect_vec()).collect_vec()
}

/// The height of the lowest foot, wherever that is still, smoothed.
fn floor(clip: &RootSplitClip, foot_samples: &[Vec<FootSample>]) -> Option<Vec<f32>> {
    let lowest = |feet: &Vec<FootSample>| feet.iter().copied().min_by(|a, b| a.height.total_cmp(&b.height));
    let known = foot_samples
        .iter()
        .map(|feet| lowest(feet).filter(|foot| foot.is_still && foot.bears_weight).map(|foot| foot.height))
        .collect_vec();
    if clip.is_loop {
        return Some(vec![median(known.iter().flatten().copied())?; known.len()]);
    }
    let heights = fill_gaps(&known)?;
    let last = known.len() as isize - 1;
    Some(
        (0..=last)
            .map(|index| {
                local_linear_fit(FLOOR_SMOOTHING / clip.interval, |step| {
                    Some(heights[(index + step).clamp(0, last) as usize])
                })
            })
            .collect_vec(),
    )
}

/// Gives a note of what the levelling did.
pub(super) fn level(clips: &mut [RootSplitClip], body: &BodyInfo, plan: &Plan) -> Option<String> {
    let floors: Vec<Option<Vec<f32>>> =
        clips.iter().map(|clip| floor(clip, &foot_samples(clip, body, plan, SLIP_SHARES[0]))).collect_vec();
    // A foot's joint is a little above its sole: as far as at rest, if the model stands then.
    let rest = |joint: usize| body.skeleton_info.rest[joint].matrix.origin.y;
    let is_likely = |height: &f32| (0.0..0.15 * body.size).contains(height);
    let usual = median(floors.iter().flatten().flatten().copied())?;
    let at_rest = body.feet.iter().copied().map(rest).reduce(f32::min).filter(is_likely);
    let at_rest = at_rest.filter(|_| body.skeleton_info.body().stands_at_rest);
    let sole = at_rest.or(Some(usual).filter(is_likely)).unwrap_or(0.03 * body.size);
    let mut most = 0f32;
    for (clip, floor) in clips.iter_mut().zip(floors) {
        for (index, pose) in clip.poses.iter_mut().enumerate() {
            let excess = floor.as_ref().map_or(usual, |floor| floor[index]) - sole;
            body.skeleton_info.remove_root_motion(pose, body.hips, [0.0, excess, 0.0, 0.0]);
            most = most.max(excess.abs());
        }
    }
    Some(format!(
        "planted feet are levelled to a height of {:.1} cm, which moves a pose by up to {:.1} cm",
        100.0 * sole,
        100.0 * most
    ))
}

pub(super) fn label_contacts(clip: &mut RootSplitClip, body: &BodyInfo, plan: &Plan) {
    let speed = (1..clip.poses.len()).map(|pose| clip.step(pose - 1).distance()).sum::<f32>() / clip.length();
    let least = MIN_STANCES[usize::from(speed > RUNNING_SPEED * body.size.sqrt())] * clip.poses.len() as f32;
    for slip_share in SLIP_SHARES {
        clip.contacts = contacts(clip, body, plan, slip_share);
        let stance = |foot: usize| clip.contacts.iter().filter(|&bits| bits >> foot & 1 == 1).count() as f32;
        if !clip.is_loop || plan.contact_speed.is_some() || (0..body.feet.len()).all(|foot| stance(foot) >= least) {
            break;
        }
    }
}

fn contacts(clip: &RootSplitClip, body: &BodyInfo, plan: &Plan, slip_share: f32) -> Vec<u8> {
    let foot_samples = foot_samples(clip, body, plan, slip_share);
    let floor = floor(clip, &foot_samples);
    let last = foot_samples.len() - 1;
    let is_down = |index: usize, foot: &FootSample| {
        !plan.levels || floor.as_ref().is_none_or(|floor| foot.height < floor[index] + 0.08 * body.size)
    };
    let bits = |(index, feet): (usize, &Vec<FootSample>)| {
        feet.iter().enumerate().map(|(bit, foot)| u8::from(foot.is_still && is_down(index, foot)) << bit).sum()
    };
    let raw: Vec<u8> = foot_samples.iter().enumerate().map(bits).collect_vec();
    // A gap of one pose in a contact is noise.
    (0..=last).map(|index| raw[index] | raw[index.saturating_sub(1)] & raw[(index + 1).min(last)]).collect_vec()
}
