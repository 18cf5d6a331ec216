//! Evaluating many poses at once, one in each lane of a crowd.

use glam::Vec4;
use kinerig_anim::{CollectVec, Result, Transform};
use kinerig_host::{Character, Crowd, Rig};

use crate::audit::drivers::{Line, Space, misfit};
use crate::audit::pose::Channel;

/// Few enough characters to stay in the cache.
const BATCH: usize = 16;

pub(super) struct Lanes<'a> {
    space: &'a Space<'a>,
    crowd: Crowd,
    poses: Vec<Transform>,
    /// How many poses it has evaluated.
    pub count: usize,
}

impl<'a> Lanes<'a> {
    pub fn new(space: &'a Space<'a>, rig: &Rig) -> Self {
        Self { space, crowd: Crowd::new(rig, BATCH), poses: Vec::new(), count: 0 }
    }

    /// Shows `visit` the first frame of a new character at each of these shares of the way along a line.
    pub fn each(&mut self, line: &Line, shares: &[f32], mut visit: impl FnMut(usize, &Character)) -> Result<()> {
        let joints = self.space.rest.len();
        self.poses = self.space.rest.repeat(BATCH);
        for (batch, shares) in shares.chunks(BATCH).enumerate() {
            for (lane, &at) in shares.iter().enumerate() {
                self.crowd[lane].reset();
                self.space.apply(line, at, &mut self.crowd[lane], &mut self.poses[lane * joints..][..joints])?;
            }
            self.crowd.evaluate(0.0, &self.poses).map_err(misfit)?;
            (0..shares.len()).for_each(|lane| visit(batch * BATCH + lane, &self.crowd[lane]));
        }
        self.count += shares.len();
        Ok(())
    }

    /// One channel's value at each of these shares.
    pub fn values(&mut self, line: &Line, shares: &[f32], channel: Channel) -> Result<Vec<Vec4>> {
        let mut values = Vec::with_capacity(shares.len());
        self.each(line, shares, |_, own| values.push(channel.read(own.local_pose(), own.morphs())))?;
        Ok(values)
    }

    /// The values of each of the rig's channels that changes along the line.
    pub fn changing(&mut self, line: &Line, shares: &[f32]) -> Result<Vec<(Channel, Vec<Vec4>)>> {
        let channels = &self.space.subject.channels;
        let mut all: Vec<Vec<Vec4>> = vec![Vec::new(); channels.len()];
        self.each(line, shares, |index, character| {
            let locals = character.local_pose();
            let morphs = character.morphs();
            for (channel, values) in channels.iter().zip(&mut all) {
                let value = channel.read(locals, morphs);
                // A channel keeps only its first value until another comes.
                match values[..] {
                    [first] if first == value => {}
                    [first] => {
                        values.resize(index, first);
                        values.push(value);
                    }
                    _ => values.push(value),
                }
            }
        })?;
        Ok(channels.iter().copied().zip(all).filter(|(_, values)| values.len() > 1).collect_vec())
    }
}

/// `steps + 1` evenly spaced numbers from one end to the other.
pub(super) fn evenly([from, to]: [f32; 2], steps: usize) -> Vec<f32> {
    (0..=steps).map(|step| from + (to - from) * (step as f32 / steps as f32)).collect_vec()
}
