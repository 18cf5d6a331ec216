//! Runs a recording again.

use std::fmt;
use std::ops::Deref;

use glam::Vec3;
use kinerig_anim::{Diagnostic, Result, Transform};
use kinerig_runtime::pose_tree::Asset;
use kinerig_runtime::{Ground, GroundRay};

use super::frames::Recording;
use crate::bytes::Bytes;
use crate::capture::digest;
use crate::instance::Instance;
use crate::recorder::call_log::{Call, pack_ray};
use crate::rig::Rig;

/// An [`Instance`], which it dereferences to, that can be put at any frame of a [`Recording`].
pub struct Replay {
    recording: Recording,
    instance: Instance,
    pose: Vec<Transform>,
    /// How much of the tape has run.
    position: usize,
    is_timed: bool,
    first_difference: Option<u64>,
    /// A character finds an asset by its content, for as long as someone holds it.
    _assets: Vec<Asset>,
}

fn misfit() -> Diagnostic {
    Diagnostic::error("the recording does not fit this rig")
}

impl Replay {
    /// A replay at the first frame. `rig` is bound from the recording's own document, skeleton and options, to which
    /// `inspectable` may be added.
    pub fn new(recording: &Recording, rig: &Rig) -> Result<Self> {
        let inputs = Vec::from_iter(rig.inputs().iter().filter(|input| input.asset.is_some()));
        let assets = recording.supplied.iter().map(|supplied| {
            let input = inputs.get(supplied.input).and_then(|input| rig.input(&input.name)).ok_or_else(misfit)?;
            match &supplied.take {
                Some(take) => rig.prepare_take(input, take.clone()),
                None => rig.prepare_clips(input, &supplied.clips),
            }
        });
        let mut replay = Self {
            recording: recording.clone(),
            instance: Instance::new(rig),
            pose: vec![Transform::IDENTITY; rig.host_joints()],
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
            let held = self.recording.frames();
            Diagnostic::error(format!("the recording has frames {} to {}, not {frame}", held.start, held.end - 1))
        })?;
        if !(wanted.key..=wanted.start).contains(&self.position) {
            self.position = wanted.key;
            let character = &mut *self.instance;
            character.data.copy_from_slice(&character.rig.program.layout.initial);
        }
        let tape = self.recording.tape.clone();
        while self.position < wanted.end {
            if self.is_timed && self.position <= wanted.start {
                self.instance.set_timed(self.position == wanted.start);
            }
            let mut rest = Bytes(&tape[self.position..]);
            let call = Call::read(&mut rest).ok_or_else(misfit)?;
            // After a failure the character is in no state to go on from.
            let start = std::mem::replace(&mut self.position, usize::MAX);
            let end = tape.len() - rest.0.len();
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

    fn run(&mut self, Call { head, fields, joints, rays, .. }: &Call) -> Result<()> {
        let character = &mut *self.instance;
        let program = &character.rig.program;
        for (key, floats) in fields {
            if let Some(place) = program.layout.find(*key, floats.len()) {
                character.data[place].copy_from_slice(floats);
            }
        }
        program.find_assets(&mut character.assets, |input, is_old| input.id(&character.data, is_old))?;
        character.lod = head.lod;
        character.time = head.time;
        character.seed = head.seed;
        character.non_finite = head.non_finite;
        for &(joint, local) in joints {
            *self.pose.get_mut(joint).ok_or_else(misfit)? = local;
        }
        let ground = |asked: &mut [GroundRay]| {
            for ray in asked {
                let question = pack_ray(ray);
                let answer = rays.iter().find(|answer| answer[..4] == question[..4] && answer[4] != 0.0);
                ray.hit = answer.map(|answer| (answer[5], Vec3::from_slice(&answer[6..])));
            }
        };
        let ground = head.has_ground.then_some(&ground as &dyn Ground);
        let pose = &self.pose;
        let stages = head.stages[0] as usize..head.stages[1] as usize;
        let pose = if head.has_pose { &pose[..] } else { &[] };
        Ok(self.instance.evaluate_on(ground, stages, head.dt, pose).map_err(|_| misfit())?)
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
