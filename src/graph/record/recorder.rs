//! Writes a character's tape during its frames, into memory that was set aside.
//!
//! It is told of no setter. What the host did shows as the difference from the data that the last call left.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::Recording;
use super::tape::{Head, digest, longest_call, pack_ray, write_floats};
use crate::graph::run::{Program, Request, write_field};
use crate::{Asset, Character, Diagnostic, Ground, GroundRay, Result, Transform};

/// When all are full the oldest is dropped, so at least seven eighths of the memory hold frames.
const PAGES: usize = 8;
/// The most calls that a replay runs to reach a frame.
const KEY_INTERVAL: u32 = 64;
/// Assets that a page can name beyond those that a character holds at once.
const SPARE_ASSETS: usize = 64;

/// It starts with a key call.
struct Page {
    first_frame: u64,
    tape: Vec<u8>,
    assets: Vec<Asset>,
}

struct Recorder {
    bound: usize,
    longest_call: usize,
    /// From the oldest to the one being written. Those that are not yet in use are empty.
    pages: VecDeque<Page>,
    /// As the last call left the character, and the last pose that the host gave.
    data: Box<[f32]>,
    pose: Box<[Transform]>,
    /// Whether `pose` is on the tape since the last key.
    knows_pose: bool,
    until_key: u32,
    frames: u64,
    /// Where the call being written starts in its page, and how many more rays it has room for.
    start: usize,
    rays_left: usize,
}

/// A character's recorder, if it has one. A clone has none.
#[derive(Default)]
pub(crate) struct Deck(Option<Box<Recorder>>);

impl Clone for Deck {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl Deck {
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// An empty one with the same bound, for another rig.
    pub fn again(&self, program: &Program) -> Self {
        Self(
            self.0.as_ref().filter(|_| program.origin.is_some()).and_then(|old| Recorder::new(program, old.bound).ok()),
        )
    }
}

fn differ(a: &[f32], b: &[f32]) -> bool {
    bytemuck::cast_slice::<_, u32>(a) != bytemuck::cast_slice::<_, u32>(b)
}

impl Recorder {
    fn new(program: &Program, bound: usize) -> Result<Box<Self>, Diagnostic> {
        let (longest_call, mut pages) = (longest_call(program), VecDeque::new());
        let least = 2 * PAGES * longest_call;
        if bound < least {
            return Err(Diagnostic::error(format!("recording this rig takes {least} bytes or more, not {bound}")));
        }
        for _ in 0..PAGES {
            let assets = Vec::with_capacity(2 * program.asset_inputs.len() + SPARE_ASSETS);
            let mut page = Page { first_frame: 0, tape: Vec::new(), assets };
            let refuse = |_| Diagnostic::error(format!("cannot set {bound} bytes aside for a recording"));
            page.tape.try_reserve_exact(bound / PAGES).map_err(refuse)?;
            pages.push_back(page);
        }
        Ok(Box::new(Self {
            bound,
            longest_call,
            pages,
            data: program.layout.initial.as_slice().into(),
            pose: vec![Transform::IDENTITY; program.host_joints].into(),
            knows_pose: false,
            until_key: 0,
            frames: 0,
            start: 0,
            rays_left: 0,
        }))
    }

    fn begin(&mut self, character: &Character, request: &Request<'_>, index: usize) {
        let (program, last) = (&character.rig.0, &self.pages[PAGES - 1]);
        if last.tape.len() + self.longest_call > self.bound / PAGES || last.assets.len() > SPARE_ASSETS {
            self.pages.rotate_left(1);
            let page = &mut self.pages[PAGES - 1];
            (page.first_frame, self.until_key) = (self.frames, 0);
            page.tape.clear();
            page.assets.clear();
        }
        let (Page { tape, assets, .. }, is_key) = (&mut self.pages[PAGES - 1], self.until_key == 0);
        self.until_key = if is_key { KEY_INTERVAL } else { self.until_key } - 1;
        for asset in character.assets.iter().flat_map(|holder| holder.0.iter().flatten()) {
            if !assets.iter().any(|known| known.is(asset)) {
                assets.push(asset.clone());
            }
        }
        let (pose, &Character { lod, time, seed, non_finite, .. }) =
            (request.poses_of(program, index..index + 1), character);
        let head = Head {
            is_key,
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
        (self.start, self.rays_left) = (tape.len(), program.rays);
        self.frames += u64::from(head.ends_frame);
        tape.extend([0; 4]);
        head.write(tape);
        for (key, floats) in &program.layout.fields {
            if is_key || differ(&character.data[floats.clone()], &self.data[floats.clone()]) {
                tape.push(1);
                write_field(*key, &character.data[floats.clone()], |bytes| tape.extend(bytes));
            }
        }
        tape.push(0);
        self.knows_pose &= !is_key;
        for (joint, (new, old)) in (0u32..).zip(pose.iter().zip(&mut self.pose)) {
            if !self.knows_pose || differ(&new.0, &old.0) {
                tape.push(1);
                tape.extend(joint.to_le_bytes());
                write_floats(&new.0, tape);
                *old = *new;
            }
        }
        self.knows_pose |= head.has_pose;
        tape.push(0);
    }

    fn add_ray(&mut self, ray: &GroundRay) {
        if let Some(left) = self.rays_left.checked_sub(1) {
            let tape = &mut self.pages[PAGES - 1].tape;
            tape.push(1);
            write_floats(&pack_ray(ray), tape);
            self.rays_left = left;
        }
    }

    fn end(&mut self, character: &Character) {
        let tape = &mut self.pages[PAGES - 1].tape;
        tape.push(0);
        tape.extend(digest(character).to_le_bytes());
        let length = (tape.len() - self.start - 4) as u32;
        tape[self.start..][..4].copy_from_slice(&length.to_le_bytes());
        self.data.copy_from_slice(&character.data);
    }

    fn frames(&self) -> Range<u64> {
        self.pages.iter().find(|page| !page.tape.is_empty()).map_or(0, |page| page.first_frame)..self.frames
    }
}

/// Has `run` carry out a request for a group, of which some are recording. `first` is the index of the first.
#[cold]
pub(crate) fn record<const WIDTH: usize>(
    group: &mut [Character],
    first: usize,
    request: &Request<'_>,
    run: &mut dyn FnMut(&mut [Character], &Request<'_>),
) {
    let recorders: [Option<Box<Recorder>>; WIDTH] = std::array::from_fn(|lane| {
        let mut recorder = group.get_mut(lane)?.recorder.0.take()?;
        recorder.begin(&group[lane], request, first + lane);
        Some(recorder)
    });
    let recorders = Mutex::new(recorders);
    let ground = request.ground.map(|ground| {
        |rays: &mut [GroundRay]| {
            // The host may change what it should not, and a replay finds an answer by the question.
            let mut asked = [GroundRay::default(); GroundRay::BATCH];
            asked[..rays.len()].copy_from_slice(rays);
            ground.cast(rays);
            let mut recorders = recorders.lock().unwrap_or_else(PoisonError::into_inner);
            for (asked, answered) in asked.into_iter().zip(rays) {
                let ray = GroundRay { hit: answered.hit, ..asked };
                recorders[asked.character - first].iter_mut().for_each(|recorder| recorder.add_ray(&ray));
            }
        }
    });
    run(group, &request.on(ground.as_ref().map(|ground| ground as &dyn Ground)));
    for (character, mut recorder) in
        group.iter_mut().zip(recorders.into_inner().unwrap_or_else(PoisonError::into_inner))
    {
        recorder.iter_mut().for_each(|recorder| recorder.end(character));
        character.recorder = Deck(recorder);
    }
}

impl Character {
    /// Starts to record its frames afresh, or with 0 stops. It sets `bytes` aside, and when they are full the oldest
    /// frames are dropped. Frames still allocate nothing.
    ///
    /// The rig must be [recordable](crate::BindOptions::recordable). A reload starts afresh, and a clone does not record.
    pub fn record(&mut self, bytes: usize) -> Result<()> {
        if bytes > 0 && self.rig.0.origin.is_none() {
            let error = Diagnostic::error("cannot record: the rig was not bound as recordable");
            return Err(error.with_help("set `recordable` in the options for binding").into());
        }
        self.recorder = Deck((bytes > 0).then(|| Recorder::new(&self.rig.0, bytes)).transpose()?);
        Ok(())
    }

    /// The frames that it still holds, counted from 0 where it began to record.
    pub fn recorded_frames(&self) -> Range<u64> {
        self.recorder.0.as_ref().map_or(0..0, |recorder| recorder.frames())
    }

    /// A copy of what it has recorded, if that is a frame or more. It goes on recording.
    pub fn recording(&self) -> Option<Recording> {
        let (recorder, origin) = (self.recorder.0.as_ref()?, self.rig.0.origin.clone()?);
        let (mut tape, mut assets) = (Vec::new(), Vec::<Asset>::new());
        for page in &recorder.pages {
            tape.extend_from_slice(&page.tape);
            let new = Vec::from_iter(page.assets.iter().filter(|asset| !assets.iter().any(|known| known.is(asset))));
            assets.extend(new.into_iter().cloned());
        }
        Recording::new(origin, recorder.frames().start, tape, assets.iter().map(Into::into).collect())
    }
}
