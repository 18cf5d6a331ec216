//! Writes a character's calls into its recorder during its frames.
//!
//! The setters do not notify the recorder. It finds what the host changed by comparing the character's data with its
//! copy from the end of the last call.

use std::sync::{Mutex, PoisonError};

use kinerig_math::LANES;
use kinerig_runtime::{Ground, GroundRay};

use crate::bytes::write_field;
use crate::character::Character;
use crate::group::{Group, Member};
use crate::recorder::call_log::{CallHeader, pack_ray, write_floats};
use crate::recorder::{PAGES, Page, Recorder, RecorderSlot, SPARE_ASSETS};
use crate::request::Request;

/// A keyframe is written every this many calls, which bounds the work of seeking in a replay.
const KEYFRAME_INTERVAL: u32 = 64;

fn differ(a: &[f32], b: &[f32]) -> bool {
    bytemuck::cast_slice::<_, u32>(a) != bytemuck::cast_slice::<_, u32>(b)
}

/// FNV-1a, a float at a time, of the pose, the morph weights, the root and the outputs.
pub(crate) fn digest(character: &Character) -> u64 {
    let data = &character.data;
    let program = &character.rig.program;
    let root = character.root();
    let outputs = program.outputs.iter().flat_map(|output| &data[output.offset as usize..][..output.ty.width()]);
    let floats = character.local_pose().iter().flat_map(|local| &local.0).chain(character.morphs()).chain(&root.0);
    let mix = |hash: u64, x: &f32| (hash ^ u64::from(x.to_bits())).wrapping_mul(0x0100_0000_01b3);
    floats.chain(outputs).fold(0xcbf2_9ce4_8422_2325, mix)
}

impl Recorder {
    fn begin(&mut self, character: &Character, request: &Request<'_>, index: usize) {
        let program = &character.rig.program;
        let last = &self.pages[PAGES - 1];
        if last.call_log.len() + self.max_call_bytes > self.capacity / PAGES || last.assets.len() > SPARE_ASSETS {
            self.pages.rotate_left(1);
            let page = &mut self.pages[PAGES - 1];
            page.first_frame = self.frames;
            self.calls_until_keyframe = 0;
            page.call_log.clear();
            page.assets.clear();
        }
        let Page { call_log, assets, .. } = &mut self.pages[PAGES - 1];
        let is_keyframe = self.calls_until_keyframe == 0;
        self.calls_until_keyframe = if is_keyframe { KEYFRAME_INTERVAL } else { self.calls_until_keyframe } - 1;
        for asset in character.assets.iter().flat_map(|slot| slot.0.iter().flatten()) {
            if !assets.iter().any(|known| known.ptr_eq(asset)) {
                assets.push(asset.clone());
            }
        }
        let pose = request.pose_of(program, index);
        let &Character { lod, time, seed, non_finite, .. } = character;
        let header = CallHeader {
            is_keyframe,
            ends_frame: request.stages.end == program.stages.len(),
            has_pose: !pose.is_empty(),
            has_ground: request.ground.is_some(),
            stages: [request.stages.start as u32, request.stages.end as u32],
            dt: request.time_steps.of(index),
            lod,
            time,
            seed,
            non_finite,
        };
        self.start = call_log.len();
        self.rays_left = program.rays;
        self.frames += u64::from(header.ends_frame);
        call_log.extend([0; 4]);
        header.write(call_log);
        for (key, floats) in &program.layout.fields {
            let is_zero = |data: &[f32]| data[floats.clone()].iter().all(|x| x.to_bits() == 0);
            let is_needed = is_keyframe && !(is_zero(&character.data) && is_zero(&program.layout.initial));
            if is_needed || differ(&character.data[floats.clone()], &self.data[floats.clone()]) {
                call_log.push(1);
                write_field(*key, &character.data[floats.clone()], |bytes| call_log.extend(bytes));
            }
        }
        call_log.push(0);
        self.has_logged_pose &= !is_keyframe;
        for (joint, (new, old)) in (0u32..).zip(pose.iter().zip(&mut self.pose)) {
            if !self.has_logged_pose || differ(&new.0, &old.0) {
                call_log.push(1);
                call_log.extend(joint.to_le_bytes());
                write_floats(&new.0, call_log);
                *old = *new;
            }
        }
        self.has_logged_pose |= header.has_pose;
        call_log.push(0);
    }

    fn add_ray(&mut self, ray: &GroundRay) {
        if let Some(left) = self.rays_left.checked_sub(1) {
            let call_log = &mut self.pages[PAGES - 1].call_log;
            call_log.push(1);
            write_floats(&pack_ray(ray), call_log);
            self.rays_left = left;
        }
    }

    fn end(&mut self, character: &Character) {
        let call_log = &mut self.pages[PAGES - 1].call_log;
        call_log.push(0);
        call_log.extend(digest(character).to_le_bytes());
        let length = (call_log.len() - self.start - 4) as u32;
        call_log[self.start..][..4].copy_from_slice(&length.to_le_bytes());
        self.data.copy_from_slice(&character.data);
    }
}

/// Calls `run` on a group in which some characters are recording, and logs the call and its ray casts for those.
#[cold]
pub(crate) fn record(group: &mut Group<'_>, request: &Request<'_>, run: &mut dyn FnMut(&mut Group<'_>, &Request<'_>)) {
    let mut recorders: [Option<(usize, Box<Recorder>)>; LANES] = Default::default();
    for (Member { index, character, .. }, slot) in group.iter_mut().zip(&mut recorders) {
        let Some(mut recorder) = character.recorder.0.take() else { continue };
        recorder.begin(character, request, *index);
        *slot = Some((*index, recorder));
    }
    let recorders = Mutex::new(recorders);
    let ground = request.ground.map(|ground| {
        |rays: &mut [GroundRay]| {
            // A replay looks a hit up by the ray's origin and length, so keep a copy in case the host's callback
            // overwrites them.
            let mut asked = [GroundRay::default(); GroundRay::BATCH];
            asked[..rays.len()].copy_from_slice(rays);
            ground.cast(rays);
            let mut recorders = recorders.lock().unwrap_or_else(PoisonError::into_inner);
            for (asked, answered) in asked.into_iter().zip(rays) {
                let mut ray = asked;
                ray.hit = answered.hit;
                let own = recorders.iter_mut().flatten().find(|(index, _)| *index == asked.character);
                own.into_iter().for_each(|(_, recorder)| recorder.add_ray(&ray));
            }
        }
    });
    run(group, &request.with_ground(ground.as_ref().map(|ground| ground as &dyn Ground)));
    for (member, recorder) in group.iter_mut().zip(recorders.into_inner().unwrap_or_else(PoisonError::into_inner)) {
        let Some((_, mut recorder)) = recorder else { continue };
        recorder.end(member.character);
        member.character.recorder = RecorderSlot(Some(recorder));
    }
}
