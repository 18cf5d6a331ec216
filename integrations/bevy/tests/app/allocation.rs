//! The steady frame allocates nothing.

#![expect(unsafe_code, reason = "a global allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use bevy::app::AnimationSystems;
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy_kinerig::{KinerigSystems, RigInputs, RigLod, RigStageWeights};

use crate::game::{Game, TWIST, rig};

thread_local! {
    static IS_COUNTING: Cell<bool> = const { Cell::new(false) };
    static COUNT: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + usize::from(IS_COUNTING.get()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn start() {
    IS_COUNTING.set(true);
}

fn stop() {
    IS_COUNTING.set(false);
}

fn steer(mut characters: Query<(&mut RigInputs, &mut RigStageWeights, &mut RigLod)>, mut turn: Local<u32>) {
    for (mut inputs, mut weights, mut lod) in &mut characters {
        *turn += 1;
        inputs.set("effort", (*turn % 7) as f32).choose("gait", if lod.0 == 0 { "walk" } else { "run" });
        weights.set("s", (*turn % 5) as f32 / 4.0);
        lod.0 = *turn % 3;
    }
}

#[test]
fn a_steady_frame_allocates_nothing() {
    let body = r#"
        <input name="effort" type="float"/>
        <input name="gait" type="choice"><option name="walk"/><option name="run"/></input>
        <stage name="s" lod="1">
          <target-scale joint="forearm" scale="vec3(1 + effort, 1, 1)" compensate="true"/>
          <target-morph name="smile" value="effort"/>
          <move-root velocity="0 0 1"/>
        </stage>
        <output name="effort" value="effort"/>"#;
    let mut game = Game::new();
    let handle = game.load("rig.xml", &rig(&format!("{TWIST}{body}")));
    for _ in 0..20 {
        let character = game.character(&handle);
        let morphs = game.morphs(&["smile"], &[0.0]);
        game.insert(character, morphs);
    }
    use KinerigSystems::{Bind, Evaluate, Restore};
    game.add_systems(First, (start.before(Restore), stop.after(Restore)));
    game.add_systems(Update, (start, steer, stop).chain());
    game.add_systems(PostUpdate, (start.before(Bind), stop.after(Bind).before(AnimationSystems)));
    let propagate = TransformSystems::Propagate;
    game.add_systems(
        PostUpdate,
        (start.after(AnimationSystems).before(Evaluate), stop.after(Evaluate).before(propagate)),
    );
    for (_, schedule) in game.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    game.frames(5);
    assert!(COUNT.take() > 0, "binding allocates, and is counted");
    game.frames(20);
    assert_eq!((COUNT.get(), game.crowd_sizes()), (0, vec![20]));
}
