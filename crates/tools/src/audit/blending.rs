//! Feet that slide in a blend of clips, although they stay put in each clip.

use kinerig_anim::{CollectVec, MapEach, Result};
use kinerig_compiler::BindOptions;
use kinerig_host::Rig;

use super::fault::{Comparison, Fault, Faults, Scene};
use super::pose::Pose;
use super::report::{FindingKind, Size};
use super::run::Run;
use super::subject::Subject;
use super::tracks::{HIPS, Tracks};
use super::variant::variant;
use crate::bake::options::BakeOptions;

/// A slide must last this long, which a transition does not.
const SECONDS: f32 = 2.0;
/// It counts from this many `foot-slide` thresholds a second, beyond the clips' own.
const THRESHOLDS_A_SECOND: f32 = 8.0;

/// The highest speed over the ground that even the slowest toe keeps up, and the frame in the middle of that stretch.
/// `count` movers act. In any gait, some toe stands still for more than a tenth of the time.
fn lasting_slide(tracks: &Tracks<'_>, count: usize) -> (f32, usize) {
    let dt = tracks.run.dt();
    let slowest = |frame: usize| {
        let steps = (HIPS + 1..tracks.joints.len()).map(|toe| tracks.step(frame, toe, count).with_y(0.0).length());
        if tracks.samples[frame].is_exempt { 0.0 } else { steps.fold(f32::MAX, f32::min) / dt }
    };
    let speeds: Vec<f32> = (0..tracks.samples.len()).map(slowest).collect_vec();
    let length = ((SECONDS / dt) as usize).max(1);
    let kept_up = |stretch: &[f32]| *stretch.to_vec().select_nth_unstable_by(length / 10, f32::total_cmp).1;
    let stretches = speeds.windows(length).enumerate().step_by(length.div_ceil(8));
    let stretches = stretches.map(|(start, stretch)| (kept_up(stretch), start + length / 2));
    stretches.fold((0.0, 0), |most, own| if own.0 > most.0 { own } else { most })
}

/// The lasting slide of one `<clip>` that plays alone.
fn slide_of_clip(subject: &Subject<'_>, binding: &BindOptions<'_>, clip: usize) -> Result<f32> {
    let Some(mut alone) = variant(subject, binding, |operator| operator == clip)? else { return Ok(0.0) };
    let mut set_pose = kinerig_compiler::document::Element::new("set-pose");
    set_pose.set_attribute("pose", format!("`{}`", subject.operator(clip).id.as_deref().unwrap_or_default()));
    alone.document.root_mut().push(set_pose);
    let rig = Rig::bind(&alone.document, &subject.model.skeleton, binding)?;
    let alone = Subject::new(rig, alone.document, subject.setting());
    let run = Run::new(&alone, None, BakeOptions { seconds: Some(f64::from(2.0 * SECONDS)), ..BakeOptions::default() });
    let Some(mut tracks) = Tracks::new(&run) else { return Ok(0.0) };
    run.play(|_, character, teleports| {
        tracks.observe(character, teleports);
        Ok(())
    })?;
    Ok(lasting_slide(&tracks, 0).0)
}

pub(super) fn check<'a>(tracks: &Tracks<'a>, binding: &BindOptions<'_>, faults: &mut Faults<'a>) -> Result<()> {
    let run = tracks.run;
    let subject = run.subject;
    let playing = subject.with_upstream(subject.of_kind("set-pose").collect_vec());
    let of_kinds = |kinds: &[&str]| {
        playing.iter().copied().filter(|&operator| kinds.contains(&subject.operator(operator).kind)).collect_vec()
    };
    let mixers = of_kinds(&["layer", "blend", "blend-space", "action-slot"]);
    let clips = of_kinds(&["clip"]);
    // Other sources of poses cannot be played alone, and without root motion it is the host that moves the feet.
    let travels = clips.iter().any(|&clip| subject.elements[clip].attribute("root-motion").is_some());
    if mixers.is_empty() || !travels || !of_kinds(&["motion-matching", "input-pose"]).is_empty() {
        return Ok(());
    }
    let threshold = THRESHOLDS_A_SECOND * subject.thresholds.foot_slide;
    let (given, frame) = lasting_slide(tracks, 0);
    let speed = given.min(lasting_slide(tracks, tracks.movers().len()).0);
    let mut in_clips: f32 = 0.0;
    for &clip in &clips {
        if speed > in_clips + threshold {
            in_clips = in_clips.max(slide_of_clip(subject, binding, clip)?);
        }
    }
    if speed <= in_clips + threshold {
        return Ok(());
    }
    let frames = tracks.around(frame, 0.25);
    let [first, last] = run.characters_at([frames.start, frames.end - 1])?;
    faults.add(Fault {
        kind: FindingKind::FootSlide,
        size: Size::length(speed - in_clips),
        severity: (speed - in_clips) / threshold,
        message: "the feet slide this much further in a second than in any of the blended clips".to_owned(),
        culprits: subject.culprits(&mixers),
        stage: None,
        scene: Scene::Frame(run, frame),
        comparison: Comparison::over_time(
            [&first, &last].map_each(Pose::of),
            [first.root(), last.root()],
            Some(tracks.joints[HIPS + 1]),
        ),
    });
    Ok(())
}
