//! Runs a recording again.

use std::fmt;
use std::ops::Deref;

use glam::Vec3;
use kinerig_anim::{CollectVec, Diagnostic, Result, Transform};
use kinerig_runtime::pose_tree::Asset;
use kinerig_runtime::{Ground, GroundRay};

use super::frames::Recording;
use crate::bytes::Bytes;
use crate::capture::digest;
use crate::instance::Instance;
use crate::migration::Migration;
use crate::recorder::call_log::{Call, pack_ray};
use crate::rig::Rig;

/// An [`Instance`], which it dereferences to, that can be put at any frame of a [`Recording`].
pub struct Replay {
    recording: Recording,
    instance: Instance,
    pose: Vec<Transform>,
    migration: Migration,
    /// The offset in the call log of the next call to run.
    position: usize,
    is_timed: bool,
    first_difference: Option<u64>,
    /// Keeps the recording's assets alive. The character looks them up by the hash of their content, which works only
    /// while someone holds them.
    _assets: Vec<Asset>,
}

fn mismatch_error() -> Diagnostic {
    Diagnostic::error("the recording does not fit this rig")
}

impl Replay {
    /// A replay at the first frame. `rig` is bound from the recording's own document, skeleton and options, to which
    /// `inspectable` may be added.
    pub fn new(recording: &Recording, rig: &Rig) -> Result<Self> {
        let inputs = rig.inputs().iter().filter(|input| input.asset.is_some()).collect_vec();
        let assets = recording.asset_sources.iter().map(|(input, source)| {
            let input = inputs.get(*input).and_then(|input| rig.input(&input.name)).ok_or_else(mismatch_error)?;
            rig.prepare_source(input, source)
        });
        let mut replay = Self {
            recording: recording.clone(),
            instance: Instance::new(rig),
            pose: vec![Transform::IDENTITY; rig.host_joints()],
            migration: match recording.release {
                None => Migration::from_version_1(&rig.program),
                Some(_) => Migration::default(),
            },
            position: 0,
            is_timed: false,
            first_difference: None,
            _assets: assets.collect::<Result<_>>()?,
        };
        replay.seek(recording.first_frame).map(|()| replay)
    }

    /// Puts the character as it was after a frame. Going on to the next runs one frame, and a jump at most 64.
    pub fn seek(&mut self, frame: u64) -> Result<()> {
        let index = frame.checked_sub(self.recording.first_frame).and_then(|index| usize::try_from(index).ok());
        let wanted = *index.and_then(|index| self.recording.frames.get(index)).ok_or_else(|| {
            let frames = self.recording.frames();
            Diagnostic::error(format!("the recording has frames {} to {}, not {frame}", frames.start, frames.end - 1))
        })?;
        if !(wanted.keyframe..=wanted.start).contains(&self.position) {
            self.position = wanted.keyframe;
            let character = &mut *self.instance;
            character.data.copy_from_slice(&character.rig.program.layout.initial);
        }
        let call_log = self.recording.call_log.clone();
        while self.position < wanted.end {
            if self.is_timed && self.position <= wanted.start {
                self.instance.set_timed(self.position == wanted.start);
            }
            let mut rest = Bytes(&call_log[self.position..]);
            let call = Call::read(&mut rest).ok_or_else(mismatch_error)?;
            // After a failure the character is in no state to go on from.
            let start = std::mem::replace(&mut self.position, usize::MAX);
            let end = call_log.len() - rest.0.len();
            self.run(&call)?;
            self.position = end;
            if digest(&self.instance) != call.digest {
                let index = self.recording.frames.partition_point(|frame| frame.end <= start);
                let frame = self.recording.first_frame + index as u64;
                self.first_difference = Some(self.first_difference.map_or(frame, |known| known.min(frame)));
            }
        }
        Ok(())
    }

    fn run(&mut self, Call { header, fields, joints, rays, .. }: &Call) -> Result<()> {
        let character = &mut *self.instance;
        let program = &character.rig.program;
        for (key, floats) in fields {
            if let Some(place) = self.migration.find(program, *key, floats.len()) {
                character.data[place].copy_from_slice(floats);
            }
        }
        program.find_assets(&mut character.assets, |input, is_old| input.id(&character.data, is_old))?;
        character.lod = header.lod;
        character.time = header.time;
        character.seed = header.seed;
        character.non_finite = header.non_finite;
        character.note_new_data();
        for &(joint, local) in joints {
            *self.pose.get_mut(joint).ok_or_else(mismatch_error)? = local;
        }
        let ground = |asked: &mut [GroundRay]| {
            for ray in asked {
                let packed = pack_ray(ray);
                let logged = rays.iter().find(|logged| logged[..4] == packed[..4] && logged[4] != 0.0);
                ray.hit = logged.map(|logged| (logged[5], Vec3::from_slice(&logged[6..])));
            }
        };
        let ground = header.has_ground.then_some(&ground as &dyn Ground);
        let pose = &self.pose;
        let stages = header.stages[0] as usize..header.stages[1] as usize;
        let pose = if header.has_pose { &pose[..] } else { &[] };
        Ok(self.instance.evaluate_on(ground, stages, header.dt, pose).map_err(|_| mismatch_error())?)
    }

    /// The earliest of the frames that it has run whose pose, morph weights, root or outputs had other bits than
    /// when they were recorded.
    pub fn first_difference(&self) -> Option<u64> {
        self.first_difference
    }

    /// Has [`Replay::seek`] measure the [`Instance::costs`] of the frame that it goes to.
    pub fn set_timed(&mut self, is_timed: bool) {
        self.is_timed = is_timed;
        self.instance.set_timed(is_timed);
    }
}

impl Deref for Replay {
    type Target = Instance;

    fn deref(&self) -> &Instance {
        &self.instance
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Replay").field(&self.recording).finish()
    }
}
