//! From a plan to a database.

use kinerig_anim::matching::{Body, Database, DatabaseClip, Mark, Stored, Table, Use};
use kinerig_anim::playback::Mirror;
use kinerig_anim::{Diagnostic, Result, Transform};
use kinerig_compiler::document::Text;
use kinerig_math::Q;

use super::body::BodyInfo;
use super::plan::{ClipOptions, Plan};
use super::root_split::{Findings, RootSplitClip};
use super::sources::{Sampled, Sources};
use super::{features, grid, ground};

/// `sources` is left with the files that were read and the warnings.
pub(super) fn database(plan: &Plan, sources: &mut Sources<'_>) -> Result<Database> {
    let (figure, mut reels, mut notes) = reels(plan, sources)?;
    let skeleton_info = &figure.skeleton_info;
    let plain = reels.len();
    let pairs = skeleton_info.twins.iter().enumerate().filter(|(joint, twin)| joint < twin).count();
    let mirror =
        Mirror::new(skeleton_info, Some(figure.hips), reels.iter().flat_map(|reel| reel.poses.iter().cloned()));
    for index in 0..plain {
        if reels[index].treatment.mirror.or(plan.mirror).unwrap_or(pairs > 0) {
            reels.push(reels[index].mirrored(index, &mirror, &figure));
        }
    }
    notes.push(format!("{} of {plain} clips are also mirrored, over {pairs} pairs of joints", reels.len() - plain));

    let links = links(&reels)?;
    let marks: Vec<Mark> =
        reels.iter().zip(&links).flat_map(|(reel, links)| marks(reel, links, plan, &mut sources.warnings)).collect();
    let stillest = stillest(&reels, &marks, &figure).ok_or_else(|| {
        Diagnostic::error("no pose can be chosen: all are trimmed, blocked or excluded")
            .with_help("give longer clips, or lower `trim-end` in a database XML")
    })?;
    let counts: Vec<bool> = marks.iter().map(|mark| mark.usage != Use::Excluded).collect();
    let (schema, features) = features::features(&reels, &links, &counts, &figure, plan)?;

    let moving = moving_floats(&reels, &figure);
    let mut last = skeleton_info.rest_pose();
    let row = |pose: &Vec<Transform>| {
        // Of q and -q, the one nearer to the last makes the smaller change to store.
        for (last, local) in last.iter_mut().zip(pose) {
            let turn = Q::from(local.rotation());
            *last = local.with_rotation(turn.scaled(1f32.copysign(turn.dot(last.rotation().into()))).into());
        }
        moving.iter().map(|float| last[float / 10].0[float % 10]).collect::<Vec<f32>>()
    };
    let joints: Vec<f32> = reels[..plain].iter().flat_map(|reel| &reel.poses).flat_map(row).collect();
    let steps: Vec<f32> = reels
        .iter()
        .flat_map(|reel| (0..reel.poses.len()).flat_map(|pose| bytemuck::cast::<_, [f32; 4]>(reel.step(pose))))
        .collect();
    let take = |(reel, [_, follow_up]): (&RootSplitClip, [Option<usize>; 2])| {
        let RootSplitClip { from, interval, is_loop, mirror_of, .. } = *reel;
        DatabaseClip { name: reel.name.clone(), poses: reel.poses.len(), from, interval, is_loop, mirror_of, follow_up }
    };
    let database = Database {
        rate: plan.rate,
        takes: reels.iter().zip(links).map(take).collect(),
        tags: plan.tags.clone(),
        steps: Table::new(&steps, 4),
        features: Table::new(&features, schema.width()),
        joints: Table::new(&joints, moving.len()),
        sources: Vec::new(),
        body: Body {
            joints: skeleton_info
                .skeleton
                .joints()
                .iter()
                .map(|joint| (joint.name.clone(), joint.parent, joint.rest.0))
                .collect(),
            twins: skeleton_info.twins.clone(),
            reflections: mirror.frames.iter().map(|frame| frame.to_array()).collect(),
            hips: figure.hips,
            feet: figure.feet.clone(),
            moving,
        },
        schema,
        marks,
        stillest,
        notes,
    };
    database.check().map_err(|cause| Diagnostic::error(format!("the clips make no usable database: {cause}")))?;
    Ok(database)
}

/// The clips that are no mirrors, levelled and labelled, and notes of what was assumed.
fn reels(plan: &Plan, sources: &mut Sources<'_>) -> Result<(BodyInfo, Vec<RootSplitClip>, Vec<String>)> {
    let mut clips = Vec::<(Sampled, &ClipOptions)>::new();
    let mut cycles = Vec::new();
    for (footage, treatment) in &plan.clips {
        let sampled = sources.sample(footage)?;
        if sampled.len() > 1 && treatment.name.is_some() {
            return Err(footage.error(format!("`name` is for one clip, and this gives {}", sampled.len())).into());
        }
        clips.extend(sampled.into_iter().map(|clip| (clip, treatment)));
    }
    for (footage, _) in plan.grids.iter().flat_map(|grid| &grid.samples) {
        let [cycle] = sources
            .sample(footage)?
            .try_into()
            .map_err(|_| footage.error("a sample is one clip: name it with `clip`"))?;
        cycles.push(cycle);
    }
    name_apart(&mut clips)?;
    let all: Vec<&Sampled> = clips.iter().map(|(clip, _)| clip).chain(&cycles).collect();
    let mut figure = BodyInfo::new(sources.model.as_ref().expect("a clip has been read"), plan, &all)?;

    let mut findings = Findings::default();
    let looping = ClipOptions { is_loop: Some(true), ..ClipOptions::default() };
    let treated = clips.into_iter().chain(cycles.into_iter().map(|cycle| (cycle, &looping)));
    let mut reels: Vec<RootSplitClip> =
        treated.map(|(clip, treatment)| RootSplitClip::new(&clip, treatment, &figure, plan, &mut findings)).collect();
    let mut notes: Vec<String> =
        sources.units.iter().map(|(unit, count)| format!("a unit is {unit} m in {count} of the clips")).collect();
    notes.append(&mut figure.notes);
    reels.iter_mut().for_each(RootSplitClip::close);
    notes.extend(plan.levels.then(|| ground::level(&mut reels, &figure, plan)).flatten());
    notes.extend(findings.0.iter().map(|(sentence, clips)| format!("{sentence} {}", clips.join(", "))));

    let mut cycles = reels.split_off(reels.len() - plan.grids.iter().map(|grid| grid.samples.len()).sum::<usize>());
    for grid in &plan.grids {
        reels.extend(grid::reels(grid, &cycles.drain(..grid.samples.len()).collect::<Vec<_>>(), &figure, plan.rate));
    }
    reels.iter_mut().for_each(|reel| ground::label_contacts(reel, &figure, plan));
    Ok((figure, reels, notes))
}

/// Clips of one name take their files' paths or their ranges into it.
fn name_apart(clips: &mut [(Sampled, &ClipOptions)]) -> Result<()> {
    let names = |clips: &[(Sampled, &ClipOptions)]| -> Vec<String> {
        clips.iter().map(|(clip, treatment)| treatment.name.as_ref().unwrap_or(&clip.name).clone()).collect()
    };
    let qualifiers: [fn(&Sampled) -> String; 3] = [
        |clip| clip.footage.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        |clip| {
            kinerig_formats::folder_of(&clip.footage.path)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        },
        |clip| format!("{}s", clip.from),
    ];
    for qualifier in qualifiers {
        let (names, marks): (_, Vec<String>) = (names(clips), clips.iter().map(|(clip, _)| qualifier(clip)).collect());
        for (index, (clip, _)) in clips.iter_mut().enumerate() {
            if names.iter().zip(&marks).any(|(name, mark)| *name == names[index] && *mark != marks[index]) {
                clip.name = format!("{}/{}", marks[index], clip.name);
            }
        }
    }
    let names = names(clips);
    match (0..names.len()).find(|&index| names[..index].contains(&names[index])) {
        Some(index) => Err(clips[index]
            .0
            .footage
            .error(format!("an earlier clip is also named `{}`", names[index]))
            .with_help("give it once, or give it a `name`")
            .into()),
        None => Ok(()),
    }
}

/// Each reel's lead-in and follow-up: for a mirror, the mirrors of those if there are any.
fn links(reels: &[RootSplitClip]) -> Result<Vec<[Option<usize>; 2]>> {
    let find = |reel: &RootSplitClip, name: &Option<Text>| {
        let Some(name) = name else { return Ok(None) };
        let named = || (0..reels.len()).filter(|&other| reels[other].name == name.value);
        let found =
            named().find(|&other| reels[other].mirror_of.is_some() == reel.mirror_of.is_some()).or(named().next());
        let missing = || {
            name.error(format!("no clip named `{}`", name.value)).suggesting(
                &name.value,
                "the database",
                reels.iter().map(|reel| reel.name.as_str()),
            )
        };
        found.map(Some).ok_or_else(missing)
    };
    reels
        .iter()
        .map(|reel| Ok([find(reel, &reel.treatment.lead_in)?, find(reel, &reel.treatment.follow_up)?]))
        .collect()
}

fn marks(reel: &RootSplitClip, links: &[Option<usize>; 2], plan: &Plan, warnings: &mut Vec<Diagnostic>) -> Vec<Mark> {
    let last = reel.poses.len() - 1;
    let stretches = &reel.treatment.stretches;
    let time = |pose: usize| reel.from + pose as f32 * reel.interval;
    for stretch in stretches
        .iter()
        .filter(|stretch| reel.mirror_of.is_none() && !(0..=last).any(|pose| stretch.times.contains(&time(pose))))
    {
        warnings.push(Diagnostic::warning(format!("the span holds no pose of clip `{}`", reel.name)).at(&stretch.span));
    }
    let mark = |pose: usize| {
        let is_near = |end: usize| {
            !reel.is_loop
                && links[end].is_none()
                && (if end == 0 { pose } else { last - pose } as f32 + 0.01) * reel.interval < plan.trim[end]
        };
        let here = || stretches.iter().filter(|stretch| stretch.times.contains(&time(pose)));
        let usage = match () {
            () if reel.glitches[pose] || here().any(|stretch| stretch.is_excluded) => Use::Excluded,
            () if here().any(|stretch| stretch.is_blocked) => Use::Blocked,
            () if pose == last || is_near(0) || is_near(1) => Use::Trimmed,
            () => Use::Free,
        };
        Mark {
            tags: here().fold(reel.treatment.tags, |tags, stretch| tags | stretch.tags),
            contacts: reel.contacts[pose],
            base_bias: here().filter_map(|stretch| stretch.base_bias).next_back(),
            continuing_bias: here().filter_map(|stretch| stretch.continuing_bias).next_back(),
            usage,
        }
    };
    let mut marks: Vec<Mark> = (0..=last).map(mark).collect();
    // What leads into an excluded stretch ends there, as a clip does.
    let mut left = 0.0;
    for mark in marks.iter_mut().rev() {
        left = if mark.usage == Use::Excluded {
            plan.trim[1].max(reel.interval) + reel.interval
        } else {
            left - reel.interval
        };
        mark.usage = if mark.usage == Use::Free && left > 0.01 * reel.interval { Use::Trimmed } else { mark.usage };
    }
    marks
}

/// The pose that may be chosen in which the body moves least and stands tallest.
fn stillest(reels: &[RootSplitClip], marks: &[Mark], figure: &BodyInfo) -> Option<usize> {
    let unrest = |reel: &RootSplitClip, pose: usize| {
        let [now, next] = [pose, pose + 1].map(|pose| figure.skeleton_info.place(&reel.poses[pose]));
        let stir = now.iter().zip(&next).map(|(a, b)| (a.matrix.origin - b.matrix.origin).length()).sum::<f32>()
            / now.len() as f32;
        (stir + reel.step(pose).distance()) / reel.interval - now[figure.hips].matrix.origin.y
    };
    let poses = reels.iter().flat_map(|reel| (0..reel.poses.len()).map(move |pose| (reel, pose))).enumerate();
    let free = poses
        .filter(|(index, _)| marks[*index].usage == Use::Free)
        .map(|(index, (reel, pose))| (unrest(reel, pose), index));
    free.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| index)
}

fn moving_floats(reels: &[RootSplitClip], figure: &BodyInfo) -> Vec<usize> {
    let mut moving = Vec::new();
    for (joint, rest) in figure.skeleton_info.rest_pose().iter().enumerate() {
        for floats in [0..3, 3..7, 7..10] {
            let is_off = |local: &Transform, sign: f32| {
                floats.clone().any(|float| (local.0[float] - sign * rest.0[float]).abs() > 2e-5)
            };
            let leaves_rest =
                |pose: &Vec<Transform>| is_off(&pose[joint], 1.0) && (floats.len() == 3 || is_off(&pose[joint], -1.0));
            if (joint == figure.hips && floats.end < 10) || reels.iter().flat_map(|reel| &reel.poses).any(leaves_rest) {
                moving.extend(floats.map(|float| 10 * joint + float));
            }
        }
    }
    moving
}
