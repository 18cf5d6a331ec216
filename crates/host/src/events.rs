//! The events of a character's last frame.

use kinerig_runtime::event_list::{ListedEvent, event_id};

use crate::character::{Activity, Character};

/// One firing of an event.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event<'a> {
    /// Its name.
    pub name: &'a str,
    /// The index of its name among [`Rig::events`](crate::Rig::events).
    pub index: usize,
    /// The seconds from the start of the frame. An event on a condition has the frame's end.
    pub time: f32,
}

impl Character {
    /// Whether the last frame showed only part of an update, so that the list alone has its events.
    fn is_scheduled(&self) -> bool {
        self.activity != Activity::Plain && self.rig.program.schedule.get(&self.data).is_active != 0.0
    }

    /// The listed events that fall in the last frame, with their times in that.
    fn listed_events(&self) -> impl Iterator<Item = ListedEvent> {
        let program = &self.rig.program;
        let schedule = self.is_scheduled().then(|| program.schedule.get(&self.data));
        program.event_list.entries(&self.data).iter().filter_map(move |&listed| {
            let time = schedule.map_or(Some(listed.time), |schedule| schedule.time_in_frame(listed.time))?;
            Some(ListedEvent { time, ..listed })
        })
    }

    fn is_listed(&self, key: u64) -> bool {
        self.listed_events().any(|listed| listed.id == event_id(key))
    }

    /// The names of the events that fired in the last frame, each once, in the order of [`Rig::events`](crate::Rig::events).
    pub fn events(&self) -> impl Iterator<Item = &str> {
        let is_scheduled = self.is_scheduled();
        let events = self.rig.program.events.iter();
        let fired = events
            .filter(move |event| if is_scheduled { self.is_listed(event.key) } else { event.has_fired(&self.data) });
        fired.map(|event| event.name.as_str())
    }

    /// Each firing of an event in the last frame, in the order of their times. Two footsteps in one frame are two.
    ///
    /// Of clips' events it has the first 64. A name that fires only after those comes once, at the frame's end.
    pub fn timed_events(&self) -> impl Iterator<Item = Event<'_>> {
        let program = &self.rig.program;
        let event = |index: usize, time: f32| Event { name: &program.events[index].name, index, time };
        let listed = self.listed_events().filter_map(move |ListedEvent { id, time }| {
            Some(event(program.events.iter().position(|event| event_id(event.key) == id)?, time))
        });
        let flagged = if self.is_scheduled() { &[] } else { &program.events[..] };
        let others =
            flagged.iter().enumerate().filter(|(_, own)| own.has_fired(&self.data) && !self.is_listed(own.key));
        listed.chain(others.map(move |(index, _)| event(index, self.data[program.offsets.dt as usize])))
    }
}
