//! From a plan to a database.

use kinerig_anim::{CollectVec, Diagnostic, MapEach, Result, Transform};
use kinerig_compiler::document::Text;
use kinerig_playback::matching::{
    Body, Database, DatabaseClip, Marks, PoseMetadata, PoseUsage, Table, has_idle, stored_runs,
};
use kinerig_playback::{Effort, Mirror, compress_poses};

use super::body::BodyInfo;
use super::plan::{ClipOptions, Plan};
use super::root_split::{ClipNotes, RootSplitClip};
use super::sources::{SampledClip, Sources};
use super::{features, grid, ground, prune};

/// Builds the database. `sources` collects the files that were read, and the warnings.
pub(super) fn database(plan: &Plan, sources: &mut Sources<'_>) -> Result<Database> {
    let (body, mut clips, mut notes) = load_clips(plan, sources)?;
    let skeleton_info = &body.skeleton_info;
    let unmirrored = clips.len();
    let pairs = skeleton_info.twins.iter().enumerate().filter(|(joint, twin)| joint < twin).count();
    let mirror = Mirror::new(skeleton_info, Some(body.hips), clips.iter().flat_map(|clip| clip.poses.iter().cloned()));
    for index in 0..unmirrored {
        if clips[index].options.mirror.or(plan.mirror).unwrap_or(pairs > 0) {
            clips.push(clips[index].mirrored_copy(index, &mirror, &body));
        }
    }
    notes.push(format!(
        "{} of {unmirrored} clips are also mirrored, over {pairs} pairs of joints",
        clips.len() - unmirrored
    ));

    let links = links(&clips)?;
    let marks: Vec<PoseMetadata> = clips
        .iter()
        .zip(&links)
        .flat_map(|(clip, links)| marks(clip, links, plan, &mut sources.warnings))
        .collect_vec();
    let stillest = find_stillest(&clips, &marks, &body).ok_or_else(|| {
        Diagnostic::error("no pose can be chosen: all are trimmed, blocked or excluded")
            .with_help("give longer clips, or lower `trim-end` in a database XML")
    })?;
    let counts: Vec<bool> = marks.iter().map(|mark| mark.usage != PoseUsage::Excluded).collect_vec();
    let (schema, features) = features::features(&clips, &links, &counts, &body, plan)?;

    let steps: Vec<f32> = clips
        .iter()
        .flat_map(|clip| (0..clip.poses.len()).flat_map(|pose| bytemuck::cast::<_, [f32; 4]>(clip.step(pose))))
        .collect_vec();
    let database_clip = |(clip, [_, follow_up]): (&RootSplitClip, [Option<usize>; 2])| {
        let RootSplitClip { from, interval, is_loop, mirror_of, .. } = *clip;
        DatabaseClip { name: clip.name.clone(), poses: clip.poses.len(), from, interval, is_loop, mirror_of, follow_up }
    };
    let whole_clips = clips.iter().zip(links).map(database_clip).collect_vec();
    let pieces = if plan.prunes { prune::playable(&whole_clips, &marks) } else { prune::whole(&whole_clips) };
    let database_clips = prune::clips_of(&pieces, &whole_clips);
    let starts = clips.iter().scan(0, |end, clip| Some(std::mem::replace(end, *end + clip.poses.len()))).collect_vec();
    let mut kept = Vec::new();
    let mut stored_poses = Vec::new();
    for piece in &pieces {
        kept.extend(piece.poses.clone().map(|pose| starts[piece.clip] + pose));
        if piece.clip < unmirrored {
            stored_poses.extend(&clips[piece.clip].poses[piece.poses.clone()]);
        }
    }
    if plan.prunes {
        notes.push(format!("{} of {} poses can never play, and are pruned", marks.len() - kept.len(), marks.len()));
    }
    let marks = kept.iter().map(|&pose| marks[pose]).collect_vec();

    let joints = skeleton_info.skeleton.joints().iter().map(|joint| (joint.name.clone(), joint.parent, joint.rest.0));
    let stored_body = Body {
        joints: joints.collect_vec(),
        twins: skeleton_info.twins.clone(),
        reflections: mirror.frames.iter().map(|frame| frame.to_array()).collect_vec(),
        hips: body.hips,
        feet: body.feet.clone(),
        moving: moving_floats(&clips, &body),
    };
    let pose = &|index: usize| {
        let pose = stored_poses[index];
        stored_body.pose(&stored_body.moving.iter().map(|float| pose[float / 10].0[float % 10]).collect_vec())
    };
    let runs = stored_runs(&database_clips);
    let database = Database {
        id: 0,
        rate: plan.rate,
        error: plan.error,
        tags: plan.tags.clone(),
        steps: Table::new(&steps, 4).of_rows(&kept),
        features: Table::new(&features, schema.width()).of_rows(&kept),
        keys: compress_poses(&stored_body.skeleton_info(), pose, &runs, plan.error, Effort::Full),
        has_idle: has_idle(&stored_body, &database_clips, &marks),
        marks: Marks::new(&marks),
        stillest: kept.partition_point(|&pose| pose < stillest),
        sources: Vec::new(),
        body: stored_body,
        clips: database_clips,
        schema,
        notes,
    };
    database.check().map_err(|cause| Diagnostic::error(format!("the clips make no usable database: {cause}")))?;
    Ok(database)
}

/// Loads the clips, levels their floors and labels their contacts. Also returns notes of what was assumed.
fn load_clips(plan: &Plan, sources: &mut Sources<'_>) -> Result<(BodyInfo, Vec<RootSplitClip>, Vec<String>)> {
    let mut sampled_clips = Vec::<(SampledClip, &ClipOptions)>::new();
    let mut cycles = Vec::new();
    for (source, options) in &plan.clips {
        let sampled = sources.sample(source)?;
        if sampled.len() > 1 && options.name.is_some() {
            return Err(source.error(format!("`name` is for one clip, and this gives {}", sampled.len())).into());
        }
        sampled_clips.extend(sampled.into_iter().map(|clip| (clip, options)));
    }
    for (source, _) in plan.grids.iter().flat_map(|grid| &grid.samples) {
        let [cycle] = sources
            .sample(source)?
            .try_into()
            .map_err(|_| source.error("a sample is one clip: name it with `clip`"))?;
        cycles.push(cycle);
    }
    make_names_unique(&mut sampled_clips)?;
    let mut all: Vec<&mut SampledClip> =
        sampled_clips.iter_mut().map(|(clip, _)| clip).chain(&mut cycles).collect_vec();
    let mut body = BodyInfo::new(sources.model.as_ref().expect("a clip has been read"), plan, &mut all)?;
    sources.warnings.extend(body.warning.take());

    let mut clip_notes = ClipNotes::default();
    let looping = ClipOptions { is_loop: Some(true), ..ClipOptions::default() };
    let with_options = sampled_clips.into_iter().chain(cycles.into_iter().map(|cycle| (cycle, &looping)));
    let mut clips: Vec<RootSplitClip> = with_options
        .map(|(clip, options)| RootSplitClip::new(&clip, options, &body, plan, &mut clip_notes))
        .collect_vec();
    let mut notes: Vec<String> =
        sources.units.iter().map(|(unit, count)| format!("a unit is {unit} m in {count} of the clips")).collect_vec();
    notes.append(&mut body.notes);
    clips.iter_mut().for_each(RootSplitClip::close_loop);
    notes.extend(plan.levels.then(|| ground::level(&mut clips, &body, plan)).flatten());
    notes.extend(clip_notes.0.iter().map(|(sentence, clips)| format!("{sentence} {}", clips.join(", "))));

    let mut cycles = clips.split_off(clips.len() - plan.grids.iter().map(|grid| grid.samples.len()).sum::<usize>());
    for grid in &plan.grids {
        clips.extend(grid::blend_clips(grid, &cycles.drain(..grid.samples.len()).collect_vec(), &body, plan.rate));
    }
    clips.iter_mut().for_each(|clip| ground::label_contacts(clip, &body, plan));
    Ok((body, clips, notes))
}

/// Makes names unique by prefixing the file's name, the folder's name or the start time.
fn make_names_unique(clips: &mut [(SampledClip, &ClipOptions)]) -> Result<()> {
    let names = |clips: &[(SampledClip, &ClipOptions)]| -> Vec<String> {
        clips.iter().map(|(clip, options)| options.name.as_ref().unwrap_or(&clip.name).clone()).collect_vec()
    };
    let qualifiers: [fn(&SampledClip) -> String; 3] = [
        |clip| clip.source.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        |clip| {
            kinerig_formats::folder_of(&clip.source.path).file_name().unwrap_or_default().to_string_lossy().into_owned()
        },
        |clip| format!("{}s", clip.from),
    ];
    for qualifier in qualifiers {
        let names = names(clips);
        let prefixes: Vec<String> = clips.iter().map(|(clip, _)| qualifier(clip)).collect_vec();
        for (index, (clip, _)) in clips.iter_mut().enumerate() {
            if names.iter().zip(&prefixes).any(|(name, prefix)| *name == names[index] && *prefix != prefixes[index]) {
                clip.name = format!("{}/{}", prefixes[index], clip.name);
            }
        }
    }
    let names = names(clips);
    match (0..names.len()).find(|&index| names[..index].contains(&names[index])) {
        Some(index) => Err(clips[index]
            .0
            .source
            .error(format!("an earlier clip is also named `{}`", names[index]))
            .with_help("give it once, or give it a `name`")
            .into()),
        None => Ok(()),
    }
}

/// Each clip's lead-in and follow-up: for a mirror, the mirrors of those if there are any.
fn links(clips: &[RootSplitClip]) -> Result<Vec<[Option<usize>; 2]>> {
    let find = |clip: &RootSplitClip, name: &Option<Text>| {
        let Some(name) = name else { return Ok(None) };
        let named = || (0..clips.len()).filter(|&other| clips[other].name == name.value);
        let found =
            named().find(|&other| clips[other].mirror_of.is_some() == clip.mirror_of.is_some()).or(named().next());
        let missing = || {
            name.error(format!("no clip named `{}`", name.value)).suggesting(
                &name.value,
                "the database",
                clips.iter().map(|clip| clip.name.as_str()),
            )
        };
        found.map(Some).ok_or_else(missing)
    };
    clips.iter().map(|clip| Ok([find(clip, &clip.options.lead_in)?, find(clip, &clip.options.follow_up)?])).collect()
}

fn marks(
    clip: &RootSplitClip,
    links: &[Option<usize>; 2],
    plan: &Plan,
    warnings: &mut Vec<Diagnostic>,
) -> Vec<PoseMetadata> {
    let last = clip.poses.len() - 1;
    let annotated_ranges = &clip.options.annotated_ranges;
    let time = |pose: usize| clip.from + pose as f32 * clip.interval;
    for range in annotated_ranges
        .iter()
        .filter(|range| clip.mirror_of.is_none() && !(0..=last).any(|pose| range.times.contains(&time(pose))))
    {
        warnings.push(Diagnostic::warning(format!("the span holds no pose of clip `{}`", clip.name)).at(&range.span));
    }
    let mark = |pose: usize| {
        let is_near = |end: usize| {
            !clip.is_loop
                && links[end].is_none()
                && (if end == 0 { pose } else { last - pose } as f32 + 0.01) * clip.interval < plan.trim[end]
        };
        let here = || annotated_ranges.iter().filter(|range| range.times.contains(&time(pose)));
        let usage = if clip.glitches[pose] || here().any(|range| range.is_excluded) {
            PoseUsage::Excluded
        } else if here().any(|range| range.is_blocked) {
            PoseUsage::Blocked
        } else if pose == last || is_near(0) || is_near(1) {
            PoseUsage::Trimmed
        } else {
            PoseUsage::Free
        };
        PoseMetadata {
            tags: here().fold(clip.options.tags, |tags, range| tags | range.tags),
            contacts: clip.contacts[pose],
            base_bias: here().filter_map(|range| range.base_bias).next_back(),
            continuing_bias: here().filter_map(|range| range.continuing_bias).next_back(),
            usage,
        }
    };
    let mut marks: Vec<PoseMetadata> = (0..=last).map(mark).collect_vec();
    // What leads into an excluded stretch ends there, as a clip does.
    let mut left = 0.0;
    for mark in marks.iter_mut().rev() {
        left = if mark.usage == PoseUsage::Excluded {
            plan.trim[1].max(clip.interval) + clip.interval
        } else {
            left - clip.interval
        };
        mark.usage =
            if mark.usage == PoseUsage::Free && left > 0.01 * clip.interval { PoseUsage::Trimmed } else { mark.usage };
    }
    marks
}

/// The pose that may be chosen in which the body moves least and stands tallest.
fn find_stillest(clips: &[RootSplitClip], marks: &[PoseMetadata], body: &BodyInfo) -> Option<usize> {
    let motion_score = |clip: &RootSplitClip, pose: usize| {
        let [now, next] = [pose, pose + 1].map_each(|pose| body.skeleton_info.model_pose(&clip.poses[pose]));
        let joint_motion =
            now.iter().zip(&next).map(|(a, b)| (a.matrix.origin - b.matrix.origin).length()).sum::<f32>()
                / now.len() as f32;
        (joint_motion + clip.step(pose).distance()) / clip.interval - now[body.hips].matrix.origin.y
    };
    let poses = clips.iter().flat_map(|clip| (0..clip.poses.len()).map(move |pose| (clip, pose))).enumerate();
    let free = poses
        .filter(|(index, _)| marks[*index].usage == PoseUsage::Free)
        .map(|(index, (clip, pose))| (motion_score(clip, pose), index));
    free.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| index)
}

fn moving_floats(clips: &[RootSplitClip], body: &BodyInfo) -> Vec<usize> {
    let mut moving = Vec::new();
    for (joint, rest) in body.skeleton_info.rest_pose().iter().enumerate() {
        for floats in [0..3, 3..7, 7..10] {
            let is_off = |local: &Transform, sign: f32| {
                floats.clone().any(|float| (local.0[float] - sign * rest.0[float]).abs() > 2e-5)
            };
            let leaves_rest =
                |pose: &Vec<Transform>| is_off(&pose[joint], 1.0) && (floats.len() == 3 || is_off(&pose[joint], -1.0));
            if (joint == body.hips && floats.end < 10) || clips.iter().flat_map(|clip| &clip.poses).any(leaves_rest) {
                moving.extend(floats.map(|float| 10 * joint + float));
            }
        }
    }
    moving
}
