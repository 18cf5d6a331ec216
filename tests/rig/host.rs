//! What an engine does with a rig: frames, ranges of stages, snapshots, reloads and its own operators.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kinerig::glam::Vec3;
use kinerig::{
    Attribute, BindOptions, Character, Crowd, Descriptor, Instance, Operator, OperatorFrame, Output, Rig, Transform,
    Type, UsageError, Value,
};

use crate::fixture::{bind, document};
use crate::pinned::history::{Frame, HASH, RIG, bind_text, hash_of, history, results, skeleton};

/// The shared rig, and a character that has played the whole history.
fn played() -> (Rig, Instance) {
    let rig = bind_text(RIG).unwrap();
    let mut instance = Instance::new(&rig);
    history().iter().for_each(|frame| drop(frame.play(&mut instance)));
    (rig, instance)
}

fn assert_shared_hash(play: impl FnMut(&Frame) -> Vec<u8>) {
    assert_eq!(hash_of(history().iter().map(play)), HASH);
}

#[test]
fn the_shared_history_has_the_shared_hash() {
    let rig = bind_text(RIG).unwrap();
    assert_eq!(rig.warnings(), []);
    let mut instance = Instance::new(&rig);
    let mut events = Vec::new();
    assert_shared_hash(|frame| {
        let bytes = frame.play(&mut instance);
        events.extend(instance.events().map(str::to_owned));
        bytes
    });
    assert!(rig.events().all(|name| events.iter().filter(|event| *event == name).count() >= 2), "{events:?}");
    assert!(instance.root().translation().length() > 1.0);
}

#[test]
fn two_ranges_of_stages_have_the_shared_hash() {
    let rig = bind_text(RIG).unwrap();
    let mut instance = Instance::new(&rig);
    let mut crowd = Crowd::new(&rig, 19);
    assert_shared_hash(|frame| {
        frame.set_inputs(&mut instance);
        instance.evaluate_stages(..1, frame.dt, &frame.pose).unwrap();
        let between = instance.local_pose()[..rig.host_joints()].to_vec();
        instance.evaluate_stages(1.., frame.dt, &between).unwrap();
        results(&instance)
    });
    assert_shared_hash(|frame| {
        crowd.iter_mut().for_each(|character| frame.set_inputs(character));
        crowd.evaluate_stages(..1, &[frame.dt], &frame.pose.repeat(19)).unwrap();
        crowd.evaluate_stages(1.., &[0.0], &[]).unwrap();
        results(&crowd[17])
    });
}

#[test]
fn later_stages_see_what_the_host_did_between_ranges() {
    let (rig, mut instance) = played();
    let wrinkle = rig.output("wrinkle").unwrap();
    for straightens in [false, true] {
        instance.evaluate_stages(..1, 0.0, &history()[3].pose).unwrap();
        let between = if straightens { skeleton().rest_pose() } else { Vec::new() };
        instance.evaluate_stages(1.., 0.0, &between).unwrap();
        assert_eq!(instance.output(wrinkle).unwrap() == Value::Float(0.0), straightens);
    }
    assert_eq!(instance.evaluate_stages(1..3, 0.0, &[]), Err(UsageError::Index));
}

#[test]
fn a_snapshot_replays_a_thousand_frames_alone_and_in_a_crowd() {
    let (rig, mut instance) = played();
    let history = history();
    let snapshot = instance.snapshot();
    let frames = history.iter().cycle().skip(1).take(1000);
    let mut written = vec![0; rig.snapshot_len()];
    instance.write_snapshot(&mut written).unwrap();
    assert_eq!(written, snapshot);
    assert!(instance.write_snapshot(&mut written[1..]).is_err());
    let first: Vec<_> = frames.clone().map(|frame| frame.play(&mut instance)).collect();

    let mut crowd = Crowd::new(&bind_text(RIG).unwrap(), 3);
    instance.restore(&snapshot).unwrap();
    crowd[2].restore(&snapshot).unwrap();
    for (frame, first) in frames.zip(first) {
        frame.set_inputs(&mut crowd[2]);
        crowd.evaluate(frame.dt, &frame.pose.repeat(3)).unwrap();
        assert!(frame.play(&mut instance) == first && results(&crowd[2]) == first);
    }
}

#[test]
fn foreign_damaged_and_newer_snapshots_are_refused() {
    let (_, mut instance) = played();
    let good = instance.snapshot();
    let mut refusal = |bytes: &[u8]| instance.restore(bytes).unwrap_err().to_string();
    let foreign = Instance::new(&bind_text(&RIG.replace("50ms", "60ms")).unwrap()).snapshot();
    assert!(refusal(&foreign).contains("another rig"));
    assert!(refusal(&[&good[..8], &[4], &good[9..]].concat()).contains("its version is 4"));
    for at in 0..good.len() {
        let flipped = [&good[..at], &[good[at] ^ 1 << (at % 8)], &good[at + 1..]].concat();
        assert!([&good[..at], &flipped].into_iter().all(|bytes| refusal(bytes).contains("cannot restore")));
    }
    assert_eq!(instance.snapshot(), good);
}

#[test]
fn a_failed_reload_says_why_and_leaves_the_old_rig_running() {
    let (_, mut instance) = played();
    let (_, mut untouched) = played();
    let error = bind_text(&RIG.replace(r#""hand""#, r#""hnad""#)).map(|rig| instance.reload(&rig)).unwrap_err();
    assert!(error.to_string().contains("no joint named `hnad`") && error.to_string().contains("rig.xml:18"), "{error}");
    assert!(history().iter().all(|frame| frame.play(&mut instance) == frame.play(&mut untouched)));
}

#[test]
fn a_reload_keeps_inputs_handles_and_state() {
    let (old, mut instance) = played();
    let (_, mut untouched) = played();
    let additions = r#"<input name="extra" default="2"/><joint name="spur" parent="hand"/>
        <stage name="motion"><smooth id="first" x="extra" half-life="1s"/><output name="more" value="first"/></stage>"#;
    let new = bind_text(&RIG.replacen("<input", &format!("{additions}<input"), 1)).unwrap();
    let mut crowd = Crowd::new(&old, 1);
    crowd[0].restore(&instance.snapshot()).unwrap();
    instance.reload(&new);
    crowd.reload(&new);
    for (index, frame) in history().iter().enumerate() {
        if index > 3 {
            for character in [&mut *instance, &mut *untouched, &mut crowd[0]] {
                character.set_input(old.input("effort").unwrap(), frame.effort).unwrap();
            }
        }
        [&mut instance, &mut untouched].into_iter().for_each(|one| one.evaluate(frame.dt, &frame.pose).unwrap());
        crowd.evaluate(frame.dt, &frame.pose).unwrap();
        let seen = |character: &Character| {
            let twist = character.local_pose()[character.rig().skeleton().find("twist").unwrap()];
            (twist, character.root(), character.time(), character.output(old.output("wrinkle").unwrap()).unwrap())
        };
        assert_eq!([seen(&instance), seen(&crowd[0])], [seen(&untouched); 2]);
    }
    assert_eq!(instance.output(new.output("more").unwrap()), Ok(Value::Float(2.0)));
    assert_eq!(untouched.set_input(new.input("extra").unwrap(), 1.0), Err(UsageError::Handle));
}

#[test]
fn a_reload_keeps_a_choice_by_its_name() {
    let with = |options: &[&str]| {
        let options: String = options.iter().map(|name| format!(r#"<option name="{name}"/>"#)).collect();
        bind(
            &format!(r#"<input name="gait" type="choice">{options}</input><output name="n" value="gait"/>"#),
            &skeleton(),
        )
    };
    let mut instance = Instance::new(&with(&["idle", "walk", "run"]));
    let gait = instance.rig().input("gait").unwrap();
    instance.set_input(gait, 2.0).unwrap();
    for (options, number) in [(["idle", "run"], 1.0), (["idle", "walk"], 0.0)] {
        instance.reload(&with(&options));
        instance.evaluate(0.0, &[]).unwrap();
        assert_eq!(instance.outputs().next(), Some(Value::Float(number)));
    }
}

#[test]
fn warm_up_settles_in_place_and_teleport_and_reset_start_afresh() {
    let body = r#"<input name="x"/><smooth id="s" x="x" half-life="100ms"/><output name="s" value="s"/>
        <move-root velocity="0 0 1"/>"#;
    let rig = bind(body, &skeleton());
    let x = rig.input("x").unwrap();
    let far = Transform::IDENTITY.with_translation(Vec3::splat(1000.0));
    let value = |character: &Character| character.outputs().next().unwrap().floats()[0];
    let mut instance = Instance::new(&rig);
    let mut crowd = Crowd::new(&rig, 1);
    instance.evaluate(0.5, &[]).unwrap();
    instance.set_input(x, 1.0).unwrap();
    instance.warm_up(f32::NAN, &[]).unwrap();
    assert_eq!(value(&instance), 0.0);

    let root = instance.root();
    crowd[0].restore(&instance.snapshot()).unwrap();
    instance.warm_up(2.0, &[]).unwrap();
    crowd.warm_up(2.0, &[]).unwrap();
    assert!((value(&instance) - 1.0).abs() < 1e-4);
    assert_eq!((instance.time(), instance.root(), instance.root_motion()), (0.5, root, Transform::IDENTITY));
    assert_eq!(crowd[0].snapshot(), instance.snapshot());

    instance.set_input(x, 5.0).unwrap();
    instance.teleport(far);
    instance.evaluate(0.0, &[]).unwrap();
    assert_eq!((value(&instance), instance.root()), (5.0, far));
    instance.reset();
    assert_eq!(instance.snapshot(), Instance::new(&rig).snapshot());
}

/// Integrates its input, and counts its calls.
struct Integral(Arc<AtomicUsize>);

impl Operator for Integral {
    fn descriptor(&self) -> &'static Descriptor {
        const DESCRIPTOR: Descriptor = Descriptor::new("integral", "", &[&[Attribute::port("x", Type::Float, "")]])
            .outputs(&[Output::new("value", Type::Float, "")]);
        &DESCRIPTOR
    }

    fn state_size(&self) -> usize {
        1
    }

    fn evaluate(&self, frame: OperatorFrame<'_>) {
        self.0.fetch_add(1, Ordering::Relaxed);
        frame.state[0] += frame.inputs[0] * frame.dt;
        frame.outputs[0] = frame.state[0];
    }
}

#[test]
fn a_host_operator_runs_once_for_each_active_character() {
    let calls = Arc::new(AtomicUsize::new(0));
    let mut options = BindOptions::default();
    options.registry.add(Integral(Arc::clone(&calls))).unwrap();
    assert!(options.registry.add(Integral(Arc::default())).unwrap_err().to_string().contains("taken"));
    let body =
        r#"<input name="x"/><stage name="s" lod="0"><integral id="i" x="x"/></stage><output name="i" value="i"/>"#;
    let rig = Rig::bind(&document(body), &skeleton(), &options).unwrap();
    let mut crowd = Crowd::new(&rig, 21);
    let mut instances = vec![Instance::new(&rig); 21];
    for (index, pair) in crowd.iter_mut().zip(&mut instances).enumerate() {
        for character in [pair.0, pair.1] {
            character.set_input(rig.input("x").unwrap(), index as f32).unwrap();
            character.set_lod(u32::from(index % 3 == 0));
        }
    }
    for _ in 0..4 {
        crowd.evaluate(0.25, &[]).unwrap();
        assert_eq!(calls.swap(0, Ordering::Relaxed), 14);
        instances.iter_mut().for_each(|instance| instance.evaluate(0.25, &[]).unwrap());
        assert_eq!(calls.swap(0, Ordering::Relaxed), 14);
    }
    for (index, (character, instance)) in crowd.iter().zip(&instances).enumerate() {
        assert_eq!(character.snapshot(), instance.snapshot());
        assert_eq!(character.outputs().next(), Some(Value::Float(if index % 3 == 0 { 0.0 } else { index as f32 })));
    }
}
