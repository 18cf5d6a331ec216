//! The events of a character's last update, in the order of their times.

use bytemuck::{Pod, Zeroable};

use crate::layout::Layout;

/// How many events of clips one update lists. A name that fires beyond that is still listed once.
pub const MAX_CLIP_EVENTS: usize = 64;

/// 48 bits of the key of an event's name, which an edit of the rig does not change.
pub type EventId = [f32; 2];

pub fn event_id(key: u64) -> EventId {
    [(key >> 40) as f32, (key >> 16 & 0xff_ffff) as f32]
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ListedEvent {
    pub id: EventId,
    /// In seconds from the start of the update.
    pub time: f32,
}

/// Where the list is in a character's data: a count, and then its entries. A rig with no events has none.
#[derive(Clone, Copy, Default)]
pub struct EventList {
    offset: usize,
    capacity: usize,
}

impl EventList {
    pub fn new(names: usize, has_clip_events: bool, layout: &mut Layout) -> Self {
        if names == 0 {
            return Self::default();
        }
        let capacity = names + if has_clip_events { MAX_CLIP_EVENTS } else { 0 };
        Self { offset: layout.add("event list", &vec![0.0; 1 + 3 * capacity]) as usize, capacity }
    }

    #[inline]
    pub fn clear(self, data: &mut [f32]) {
        if self.capacity > 0 {
            data[self.offset] = 0.0;
        }
    }

    pub fn entries(self, data: &[f32]) -> &[ListedEvent] {
        if self.capacity == 0 {
            return &[];
        }
        let count = (data[self.offset] as usize).min(self.capacity);
        bytemuck::cast_slice(&data[self.offset + 1..][..3 * count])
    }

    /// Lists an event after those that are no later. If `limit` are listed already, the latest goes.
    pub fn insert(self, event: ListedEvent, limit: usize, data: &mut [f32]) {
        let place = self.entries(data).partition_point(|other| other.time <= event.time);
        let count = (self.entries(data).len() + 1).min(limit).min(self.capacity);
        if place < count {
            data[self.offset] = count as f32;
            let entries: &mut [ListedEvent] = bytemuck::cast_slice_mut(&mut data[self.offset + 1..][..3 * count]);
            entries.copy_within(place..count - 1, place + 1);
            entries[place] = event;
        }
    }
}
