//! One frame of a group of characters.

use std::ops::Range;
use std::sync::Arc;

use kinerig_anim::Transform;
use kinerig_math::{InstructionSet, LANES, Q, Real};
use kinerig_runtime::executor::{Executor, HostContext};
use kinerig_runtime::pose_tree::{AssetSlot, EvalContext, PoseScratch, Tree};
use kinerig_runtime::{Ground, PlayedCurve, Program, RayFrame, Stage, StagePass};

use crate::capture::record;
use crate::character::{Activity, Character};
use crate::footprint::Footprint;
use crate::group::{Group, Member};
use crate::request::Request;

/// The cache lines of the next group that are prefetched as a pose tree begins.
const LINES_PER_TREE: usize = 128;

/// The working memory of one thread.
#[derive(Clone)]
pub(crate) struct Worker {
    pub executor: Executor,
    pub scratch: PoseScratch,
    /// Empty for one character.
    pub footprint: Arc<Footprint>,
}

pub(crate) fn run_group(program: &Program, worker: &mut Worker, group: &mut Group<'_>, request: &Request<'_>) {
    // An empty range at the start of a frame does not begin it, or the range that follows would do so again.
    if request.stages.is_empty() && !program.stages.is_empty() && request.stages.start == 0 {
        return;
    }
    if group.iter().any(|member| member.character.recorder.is_on()) {
        record(group, request, &mut |group, request| run_due(program, worker, group, request));
    } else {
        run_due(program, worker, group, request);
    }
}

/// Runs the stages of the characters that are due for an update, and interpolates the others.
fn run_due(program: &Program, worker: &mut Worker, group: &mut Group<'_>, request: &Request<'_>) {
    let begins = request.stages.start == 0;
    if group.iter().all(|member| member.character.activity == Activity::Plain) {
        return run_stages(program, worker, group, request, &[None; LANES]);
    }
    let mut due = Group::default();
    let mut steps = [None; LANES];
    for Member { index, character, .. } in group.iter_mut() {
        if character.activity != Activity::Plain {
            if begins {
                let is_asleep = character.is_asleep();
                let dt = if is_asleep { 0.0 } else { advance_clock(character, request.time_steps.of(*index)) };
                program.begin_scheduled_frame(worker.executor.set, dt, &mut character.data);
                character.update_activity();
            }
            let schedule = program.schedule.get(&character.data);
            if schedule.is_skipped != 0.0 {
                continue;
            }
            steps[due.len()] = Some((schedule.step, schedule.lead));
        }
        due.push(Member { index: *index, character, matrices: &mut [] });
    }
    if due.len() == 0 {
        return;
    }
    run_stages(program, worker, &mut due, request, &steps);
    for Member { character, .. } in due.iter_mut() {
        if request.stages.end == program.stages.len() && character.activity != Activity::Plain {
            program.finish_update(worker.executor.set, &mut character.data);
            character.update_activity();
        }
    }
}

/// Adds the host's time step to the character's clock, and gives what it counts as.
fn advance_clock(character: &mut Character, dt: f32) -> f32 {
    character.non_finite += u64::from(!dt.is_finite());
    let dt = if dt.is_finite() && dt > 0.0 { dt.flushed() } else { 0.0 };
    character.time += f64::from(dt);
    dt
}

/// For a member whose clock has advanced already, the seconds that its update covers and by which that leads the clock.
type ScheduledSteps = [Option<(f32, f32)>; LANES];

fn run_stages(
    program: &Program,
    worker: &mut Worker,
    group: &mut Group<'_>,
    request: &Request<'_>,
    steps: &ScheduledSteps,
) {
    for (Member { index, character, .. }, step) in group.iter_mut().zip(steps) {
        let pose = request.pose_of(program, *index);
        if request.stages.start == 0 {
            let step = step.unwrap_or_else(|| (advance_clock(character, request.time_steps.of(*index)), 0.0));
            begin_frame(program, &worker.executor, character, step, pose);
        } else {
            copy_host_pose(&worker.executor, character, pose, &[]);
        }
        if request.stages.start == 0 && request.stages.end < program.stages.len() {
            program.reset_added_joints(&mut character.data);
        }
    }
    for stage in request.stages.clone() {
        match group.len() {
            1 => run_stage::<1>(program, worker, group, request.ground, stage),
            _ => run_stage::<LANES>(program, worker, group, request.ground, stage),
        }
    }
    if request.stages.end == program.stages.len() {
        for data in group.iter_mut().map(|member| &mut member.character.data) {
            program.triggers.iter().for_each(|&offset| data[offset as usize] = 0.0);
            for ids in program.asset_inputs.iter().map(|input| input.ids as usize) {
                data.copy_within(ids..ids + 2, ids + 2);
            }
        }
    }
}

fn begin_frame(
    program: &Program,
    executor: &Executor,
    character: &mut Character,
    (dt, lead): (f32, f32),
    pose: &[Transform],
) {
    let time = (character.time + f64::from(lead)) as f32;
    let clock = [dt, time.clamp(f32::MIN, f32::MAX), character.lod as f32];
    character.running_lod = program.advance_lod_fades(character.lod, dt, &mut character.data);
    program.event_list.clear(&mut character.data);

    let runs = |stage: &Stage| {
        stage.lod_weight(character.lod, &character.data) >= 1.0 && character.data[stage.control as usize] >= 1.0
    };
    let is_replaced =
        program.sets_pose && runs(&program.stages[0]) && character.data[program.had_host_pose as usize] == 0.0;
    if !pose.is_empty() {
        copy_host_pose(executor, character, pose, &program.saved_host_joints);
    } else if !is_replaced {
        program.reset_floats(0..10 * program.host_joints as u32, &mut character.data);
    }
    let data = &mut *character.data;
    if std::mem::replace(&mut data[program.had_host_pose as usize], f32::from(!pose.is_empty())) != 0.0
        || !pose.is_empty()
    {
        for &(joint, offset) in &program.saved_host_joints {
            copy_transform(data, 10 * joint, offset as usize);
        }
    }
    let offsets = &program.offsets;
    let morphs = program.skeleton.morphs().len();
    // Without a pose, the host's joints are at rest already.
    let is_done = |floats: &Range<u32>| pose.is_empty() && (floats.start as usize) < 10 * program.host_joints;
    program.reset_channels(&program.channels_to_reset[program.channels_to_reset.partition_point(is_done)..], data);
    data.copy_within(offsets.host_morphs as usize..offsets.host_morphs as usize + morphs, offsets.morphs as usize);
    for &PlayedCurve { input, offset } in &program.played_curves {
        let values = [data[program.inputs[input].offset as usize], data[offset as usize]];
        data[offset as usize..][..2].copy_from_slice(&values);
    }
    program.scratch.layout.contacts.iter().for_each(|&offset| data[offset as usize] = 0.0);
    data[offsets.dt as usize..][..3].copy_from_slice(&clock);
    data[offsets.root_motion as usize..][..10].copy_from_slice(&Transform::IDENTITY.0);
}

/// The group has at most `N` characters.
fn run_stage<const N: usize>(
    program: &Program,
    Worker { executor, scratch, .. }: &mut Worker,
    group: &mut Group<'_>,
    ground: Option<&dyn Ground>,
    index: usize,
) {
    let stage = &program.stages[index];
    let code = &program.code;
    let mut lanes: [&mut [f32]; N] = std::array::from_fn(|_| Default::default());
    let mut assets = [(&[] as &[AssetSlot], 0); N];
    let mut character_indices = [0; N];
    let mut fades = [1.0; N];
    let mut count = 0;
    for Member { index: character_index, character, .. } in group.iter_mut() {
        for &(joint, offset) in
            stage.saved_joints.iter().take_while(|_| character.running_lod <= stage.saved_joints_lod)
        {
            copy_transform(&mut character.data, 10 * joint, offset as usize);
        }
        fades[count] = stage.lod_weight(character.lod, &character.data);
        if fades[count] > 0.0 && character.data[stage.control as usize] > 0.0 {
            lanes[count] = &mut character.data;
            assets[count] = (&*character.assets, character.lod);
            character_indices[count] = *character_index;
            count += 1;
        } else {
            program.stop_stage(stage, &mut character.data);
        }
    }
    let mut weights = [1.0; N];
    if count > 0 && stage.weight_port.is_some() {
        executor.run(
            code,
            StagePass::Weight.pass(index),
            &mut lanes[..count],
            &weights[..count],
            &HostContext::default(),
        );
    }
    // Compact the lanes to the characters whose weight is above 0, so that the others' data is not touched.
    let mut is_fresh = [false; N];
    let mut active = 0;
    for lane in 0..count {
        let data = std::mem::take(&mut lanes[lane]);
        let factor = |offset: u32| Real::clamp(data[offset as usize], 0.0, 1.0);
        weights[active] = factor(stage.control) * stage.weight_port.map_or(1.0, factor) * fades[lane];
        if weights[active] > 0.0 {
            if weights[active] < 1.0 {
                program.reset_channels(&stage.owned_channels, data);
            }
            is_fresh[active] = std::mem::replace(&mut data[stage.control as usize + 1], 1.0) == 0.0;
            lanes[active] = data;
            assets[active] = assets[lane];
            character_indices[active] = character_indices[lane];
            fades[active] = fades[lane];
            active += 1;
        } else {
            program.stop_stage(stage, data);
        }
    }
    if active == 0 {
        return;
    }
    let host = HostContext {
        ground: ground.map(|ground| (ground, &character_indices[..active])),
        takes: Some(&assets),
        ..HostContext::default()
    };
    let run_pass = |executor: &mut Executor, lanes: &mut [&mut [f32]], stage_pass: StagePass| {
        let pass = stage_pass.pass(index);
        if code.is_idle(pass) {
            return;
        }
        if stage.uses_ground {
            run_on_ground(program, executor, pass, lanes, &weights[..active], host);
        } else {
            executor.run(code, pass, lanes, &weights[..active], &host);
        }
    };
    run_pass(executor, &mut lanes[..active], StagePass::BeforeTree);
    if let Some(tree) = &stage.tree {
        for lane in 0..active {
            executor.prefetch.advance_by(LINES_PER_TREE);
            run_tree(
                program,
                tree,
                (executor.set, scratch),
                (lanes[lane], assets[lane]),
                weights[lane],
                is_fresh[lane],
            );
        }
    }
    run_pass(executor, &mut lanes[..active], StagePass::Main);
    for lane in (0..active).filter(|&lane| fades[lane] < 1.0) {
        program.fade_values(stage, fades[lane], lanes[lane]);
    }
    if let Some(offset) = stage.root_step {
        for data in &mut lanes[..active] {
            let floats = &mut data[offset as usize..][..10];
            let step = Transform(std::array::from_fn(|i| std::mem::replace(&mut floats[i], Transform::IDENTITY.0[i])));
            program.offsets.move_root(step.translation().into(), step.rotation().into(), data);
        }
    }
}

/// Runs a pass that works in upright space or casts rays.
fn run_on_ground(
    program: &Program,
    executor: &mut Executor,
    pass: usize,
    lanes: &mut [&mut [f32]],
    weights: &[f32],
    host: HostContext<'_>,
) {
    let mut frames = [RayFrame::LEVEL; LANES];
    let mut is_level = true;
    for (data, frame) in lanes.iter_mut().zip(&mut frames) {
        program.update_upright_space(data);
        *frame = program.world.ray_frame(data);
        is_level &= frame.is_level();
    }
    let ray_frames = if is_level { &[] } else { &frames[..] };
    executor.run(&program.code, pass, lanes, weights, &HostContext { ray_frames, ..host });
}

fn run_tree(
    program: &Program,
    tree: &Tree,
    (set, scratch): (InstructionSet, &mut PoseScratch),
    (data, (assets, lod)): (&mut [f32], (&[AssetSlot], u32)),
    weight: f32,
    is_fresh: bool,
) {
    let Some(clip_library) = &program.clip_library else { return };
    let axes = &clip_library.skeleton_info.axes;
    let (host_root_delta, scale) = program.offsets.host_root_delta(data, axes);
    let dt = data[program.offsets.dt as usize];
    let mut eval = EvalContext::new(set, &program.scratch, scratch, data, assets);
    eval.dt = dt;
    eval.host_root_delta = host_root_delta * f32::from(!is_fresh);
    eval.scale = scale;
    eval.lod = lod;
    eval.event_list = program.event_list;
    let step = tree.run(&mut eval, weight, is_fresh);
    program.reset_channels(&tree.channels_to_reset, data);
    let turn = if step.yaw == 0.0 { Q::IDENTITY } else { axes.turn(step.yaw) };
    program.offsets.move_root(axes.vector(step.chord()), turn, data);
}

/// Copies the host's pose into the working pose. A channel that is not finite keeps its last finite value.
fn copy_host_pose(
    executor: &Executor,
    character: &mut Character,
    pose: &[Transform],
    saved_host_joints: &[(usize, u32)],
) {
    if executor.is_finite(pose) {
        return character.data[..10 * pose.len()].copy_from_slice(bytemuck::cast_slice(pose));
    }
    // The working pose still holds the last finite input, except in joints that the rig drove: restore those first.
    for &(joint, offset) in saved_host_joints {
        copy_transform(&mut character.data, offset as usize, 10 * joint);
    }
    for (local, data) in pose.iter().zip(character.data.chunks_exact_mut(10)) {
        for channel in [0..3, 3..7, 7..10] {
            if local.0[channel.clone()].iter().all(|x| x.is_finite()) {
                data[channel.clone()].copy_from_slice(&local.0[channel]);
            } else {
                character.non_finite += 1;
            }
        }
    }
}

/// Copies ten floats, without the call that `copy_within` makes.
#[inline(always)]
fn copy_transform(data: &mut [f32], from: usize, to: usize) {
    let transform: [f32; 10] = data[from..from + 10].try_into().unwrap_or_default();
    if let Some(copy) = data[to..].first_chunk_mut() {
        *copy = transform;
    }
}

/// The time steps that cover `seconds`, up to a minute, at 60 Hz.
pub(crate) fn warm_up_steps(seconds: f32) -> impl Iterator<Item = f32> {
    std::iter::once(0.0).chain(std::iter::repeat_n(1.0 / 60.0, (seconds.clamp(0.0, 60.0) * 60.0).round() as usize))
}
