//! Levels the floor under each clip, and labels when each foot is planted on it.

use super::body::BodyInfo;
use super::plan::Plan;
use super::root_split::RootSplitClip;
use super::signal::{filled, fitted, median};
use super::track;

/// The standard deviation of the window over the floor's height, in seconds: about a step.
const FLOOR_SMOOTHING: f32 = 0.35;

/// One foot in one pose.
#[derive(Clone, Copy)]
struct Footing {
    height: f32,
    is_still: bool,
    /// Whether the body is above it, and not lying or sitting beside it.
    bears: bool,
}

fn footings(reel: &RootSplitClip, figure: &BodyInfo, plan: &Plan) -> Vec<Vec<Footing>> {
    let frames: Vec<_> = reel.poses.iter().map(|pose| figure.skeleton_info.place(pose)).collect();
    let last = frames.len() as isize - 1;
    let reach = ((1.0 / 30.0 / reel.interval).round() as isize).max(1);
    let at = |index: isize, foot: usize| {
        let (pose, cycles) = if reel.is_loop { (index.rem_euclid(last), index.div_euclid(last)) } else { (index, 0) };
        track::point(
            track::repeated(&reel.places, reel.places[pose as usize], cycles),
            frames[pose as usize][foot].matrix.origin,
        )
    };
    let footing = |index: isize, foot: usize| {
        let pace = |to: isize| {
            let way = (reel.is_loop || (0..=last).contains(&to)).then(|| at(to, foot) - at(index, foot))?;
            Some(way.length() / (reach as f32 * reel.interval))
        };
        // The slower side, so that a running foot's few frames on the floor all count.
        let speeds = [pace(index - reach), pace(index + reach)].into_iter().flatten();
        let (slow, fast) = speeds.fold((f32::MAX, 0f32), |(slow, fast), speed| (slow.min(speed), fast.max(speed)));
        let most = plan.contact_speed.unwrap_or(0.25 * figure.size)
            + 0.1 * reel.step(index as usize).distance() / reel.interval;
        let [hips, height] = [figure.hips, foot].map(|joint| frames[index as usize][joint].matrix.origin.y);
        Footing { height, is_still: slow < most && fast < 1.5 * most, bears: hips - height > 0.5 * figure.size }
    };
    (0..=last).map(|index| figure.feet.iter().map(|&foot| footing(index, foot)).collect()).collect()
}

/// The height of the lowest foot, wherever that is still, smoothed.
fn floor(reel: &RootSplitClip, footings: &[Vec<Footing>]) -> Option<Vec<f32>> {
    let lowest = |feet: &Vec<Footing>| feet.iter().copied().min_by(|a, b| a.height.total_cmp(&b.height));
    let known: Vec<_> = footings
        .iter()
        .map(|feet| lowest(feet).filter(|foot| foot.is_still && foot.bears).map(|foot| foot.height))
        .collect();
    if reel.is_loop {
        return Some(vec![median(known.iter().flatten().copied())?; known.len()]);
    }
    let heights = filled(&known)?;
    let last = known.len() as isize - 1;
    Some(
        (0..=last)
            .map(|index| {
                fitted(FLOOR_SMOOTHING / reel.interval, |step| Some(heights[(index + step).clamp(0, last) as usize]))
            })
            .collect(),
    )
}

/// Gives a note of what the levelling did.
pub(super) fn level(reels: &mut [RootSplitClip], figure: &BodyInfo, plan: &Plan) -> Option<String> {
    let floors: Vec<Option<Vec<f32>>> = reels.iter().map(|reel| floor(reel, &footings(reel, figure, plan))).collect();
    // A foot's joint is a little above its sole: as far as at rest, if the model stands then.
    let rest = |joint: usize| figure.skeleton_info.rest[joint].matrix.origin.y;
    let stands = |&foot: &usize| (rest(figure.hips) - rest(foot) - 0.9 * figure.size).abs() < 0.15 * figure.size;
    let is_likely = |height: &f32| (0.0..0.15 * figure.size).contains(height);
    let usual = median(floors.iter().flatten().flatten().copied())?;
    let at_rest = figure.feet.iter().copied().filter(stands).map(rest).reduce(f32::min).filter(is_likely);
    let sole = at_rest.or(Some(usual).filter(is_likely)).unwrap_or(0.03 * figure.size);
    let mut most = 0f32;
    for (reel, floor) in reels.iter_mut().zip(floors) {
        for (index, pose) in reel.poses.iter_mut().enumerate() {
            let excess = floor.as_ref().map_or(usual, |floor| floor[index]) - sole;
            figure.skeleton_info.hold_back(pose, figure.hips, [0.0, excess, 0.0, 0.0]);
            most = most.max(excess.abs());
        }
    }
    Some(format!(
        "planted feet are levelled to a height of {:.1} cm, which moves a pose by up to {:.1} cm",
        100.0 * sole,
        100.0 * most
    ))
}

pub(super) fn label_contacts(reel: &mut RootSplitClip, figure: &BodyInfo, plan: &Plan) {
    let footings = footings(reel, figure, plan);
    let floor = floor(reel, &footings);
    let last = footings.len() - 1;
    let is_down = |index: usize, foot: &Footing| {
        !plan.levels || floor.as_ref().is_none_or(|floor| foot.height < floor[index] + 0.08 * figure.size)
    };
    let bits = |(index, feet): (usize, &Vec<Footing>)| {
        feet.iter().enumerate().map(|(bit, foot)| u8::from(foot.is_still && is_down(index, foot)) << bit).sum()
    };
    let raw: Vec<u8> = footings.iter().enumerate().map(bits).collect();
    // A gap of one pose in a contact is noise.
    reel.contacts =
        (0..=last).map(|index| raw[index] | raw[index.saturating_sub(1)] & raw[(index + 1).min(last)]).collect();
}
