//! One playing of a rig, on a clip or on the rest pose.

use std::ops::Range;

use kinerig_anim::{Clip, Diagnostic, MapEach, Result};
use kinerig_host::recording::Recording;
use kinerig_host::{Character, Instance};

use super::subject::Subject;
use crate::bake::check_size;
use crate::bake::options::BakeOptions;
use crate::bake::player::Player;

pub(super) struct Run<'a> {
    pub subject: &'a Subject<'a>,
    pub clip: Option<&'a Clip>,
    pub options: BakeOptions,
    /// What the audit itself does to the inputs, to follow a time in a sentence.
    pub condition: String,
}

/// Room to record some seconds of a rig.
pub(super) fn recording_bytes(subject: &Subject<'_>) -> usize {
    (4 << 20) + 64 * subject.rig.character_bytes()
}

impl<'a> Run<'a> {
    pub fn new(subject: &'a Subject<'a>, clip: Option<&'a Clip>, mut options: BakeOptions) -> Self {
        options.loops = false;
        options.record = 0;
        options.root_joint = None;
        Self { subject, clip, options, condition: String::new() }
    }

    fn player(&self) -> Result<Player<'_>> {
        Player::new(&self.subject.rig, self.subject.model, self.clip, &self.options)
    }

    pub fn dt(&self) -> f32 {
        self.options.fps.recip() as f32
    }

    /// The number of its frames, and what it lacks.
    pub fn outline(&self) -> Result<(usize, Vec<Diagnostic>)> {
        let player = self.player()?;
        let frame_size = self.subject.skeleton().joints().len().max(1) as f64;
        check_size(&self.subject.rig, std::slice::from_ref(&player), frame_size, &self.options)?;
        Ok((player.frames as usize, player.warnings))
    }

    /// `visit` takes each frame's index, the character after it, and whether the host teleported that.
    pub fn play(&self, mut visit: impl FnMut(usize, &Character, bool) -> Result<()>) -> Result<()> {
        let player = self.player()?;
        let mut controls = self.options.controls.clone();
        let played = player.play(&mut |frame, character, _| {
            let teleports = controls.as_mut().is_some_and(|controls| controls.teleports(player.frame_time(frame)));
            visit(frame, character, teleports)
        });
        played.map(drop)
    }

    /// Plays it again, for the character after each of two frames.
    pub fn characters_at(&self, frames: [usize; 2]) -> Result<[Character; 2]> {
        let mut characters = frames.map_each(|_| Character::clone(&Instance::new(&self.subject.rig)));
        self.play(|frame, character, _| {
            (0..2).filter(|&side| frames[side] == frame).for_each(|side| characters[side] = character.clone());
            Ok(())
        })?;
        Ok(characters)
    }

    /// Plays `frames` again in `parts` steps each, from the character before the first. `visit` sees each step.
    pub fn play_finely(
        &self,
        start: &Character,
        frames: Range<usize>,
        parts: usize,
        visit: &mut dyn FnMut(&Character),
    ) -> Result<()> {
        let mut character = Instance::new(&self.subject.rig);
        *character = start.clone();
        self.player()?.play_finely(&mut character, frames, parts, visit)
    }

    /// The run up to a little after `frame`, with its bookmark there.
    pub fn record(&self, frame: usize) -> Result<Option<Recording>> {
        let mut options = self.options.clone();
        options.seconds = Some((frame as f64 / options.fps + 0.5).min(self.player()?.seconds + 1.0 / options.fps));
        options.record = recording_bytes(self.subject);
        let player = Player::new(&self.subject.rig, self.subject.model, self.clip, &options)?;
        let mut recording = player.play(&mut |_, _, _| Ok(()))?.recording();
        recording.iter_mut().for_each(|recording| recording.bookmark = Some(frame as u64));
        Ok(recording)
    }

    pub fn describe(&self, frame: usize) -> String {
        let time = frame as f64 / self.options.fps;
        let clip = self.clip.map(|clip| format!(" of `{}`", clip.name)).unwrap_or_default();
        format!("at {time:.2} s{clip}{}", self.condition)
    }

    pub fn name(&self) -> String {
        self.clip.map_or_else(|| "the motion that the rig plays".to_owned(), |clip| format!("clip `{}`", clip.name))
    }
}
