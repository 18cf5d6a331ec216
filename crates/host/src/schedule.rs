//! How often a character is updated.

use kinerig_runtime::schedule::MAX_INTERVAL;

use crate::character::Character;

impl Character {
    /// Puts it to sleep, or wakes it. Frames pass a sleeping character by: its clock stops, its pose stays, and it has no
    /// root motion and no events. If its root is set elsewhere meanwhile, it wakes as from a [teleport](Self::teleport).
    pub fn set_asleep(&mut self, is_asleep: bool) {
        let schedule = self.rig.program.schedule.edit(&mut self.data);
        schedule.is_asleep = is_asleep.into();
        if !is_asleep && std::mem::take(&mut schedule.has_moved) != 0.0 {
            self.teleport(self.root());
        }
        self.update_activity();
    }

    /// Whether it is asleep.
    pub fn is_asleep(&self) -> bool {
        self.rig.program.schedule.get(&self.data).is_asleep != 0.0
    }

    /// Runs its rig only once in so many `frames`, from 1 to 255, and interpolates between. Default 1.
    ///
    /// The host still evaluates every frame, and gets a pose, root motion and events in each. Characters whose `phase`
    /// differs take turns, so in a crowd give each its index. A change takes effect at the next update.
    pub fn set_update_interval(&mut self, frames: u32, phase: usize) {
        let frames = frames.clamp(1, MAX_INTERVAL);
        let phase = (phase % frames as usize) as f32;
        if (frames, phase) != (self.update_interval(), self.rig.program.schedule.get(&self.data).phase) {
            let schedule = self.rig.program.schedule.edit(&mut self.data);
            schedule.interval = frames as f32;
            schedule.phase = phase;
            schedule.tick = phase;
            self.update_activity();
        }
    }

    /// The frames from one update to the next.
    pub fn update_interval(&self) -> u32 {
        (self.rig.program.schedule.get(&self.data).interval as u32).max(1)
    }
}
