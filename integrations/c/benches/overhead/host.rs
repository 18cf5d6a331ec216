//! One frame of a small rig, as a host runs it through the exported functions.

use std::ffi::CString;
use std::hint::black_box;
use std::mem::MaybeUninit;

use kinerig::{Character, Crowd, Instance};
use kinerig_c::*;

pub const JOINTS: usize = 21;

/// What a function that must succeed stores through its last argument.
fn made<T>(make: impl FnOnce(Option<&mut MaybeUninit<T>>) -> Status) -> T {
    let mut out = MaybeUninit::uninit();
    assert_eq!(make(Some(&mut out)), Status::Ok);
    // SAFETY: success means that it is written.
    unsafe { out.assume_init() }
}

/// A chain of joints with a twist helper on each link.
fn bind() -> Box<Rig> {
    let xml = r#"<rig version="2">
      <input name="share"/>
      <repeat count="20">
        <joint name="twist{i}" parent="link{i}"/>
        <source-rotate id="turn{i}" joint="link{i + 1}" aim="+y"/>
        <target-bend-roll joint="twist{i}" aim="+y" roll="turn{i}.roll * share"/>
      </repeat>
      <output name="roll" value="turn0.roll"/>
      <event name="creak" when="share gt 0"/>
    </rig>"#;
    let names: Vec<_> = (0..JOINTS).map(|index| CString::new(format!("link{index}")).unwrap()).collect();
    let rest = bytemuck::cast(kinerig::Transform::IDENTITY);
    let joints: Vec<_> = (-1..)
        .zip(&names)
        .map(|(parent, name)| Joint { name: name.as_ptr(), parent, rest, compensated: false })
        .collect();
    let skeleton = Skeleton { joints: joints.as_ptr(), joint_count: JOINTS, morphs: std::ptr::null(), morph_count: 0 };
    // SAFETY: every pointer is valid for its count.
    made(|out| unsafe {
        kinerig_rig_bind(c"chain.xml".as_ptr(), xml.as_ptr().cast(), xml.len(), Some(&skeleton), None, out)
    })
}

pub struct Host {
    pub instance: Box<Instance>,
    pub crowd: Box<Crowd>,
    pub poses: Vec<kinerig::Transform>,
    pub local_pose: Vec<kinerig::Transform>,
    pub share: kinerig::InputId,
    pub roll: kinerig::OutputId,
}

/// Calls through a pointer that the compiler cannot see into, as a call into a shared library does.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        let function: unsafe extern "C" fn($(call!(@any $argument)),*) -> Status = black_box($function);
        // SAFETY: every pointer is valid for its count.
        assert_eq!(unsafe { function($($argument),*) }, Status::Ok);
    }};
    (@any $argument:expr) => { _ };
}

impl Host {
    pub fn new(characters: usize) -> Self {
        let rig = bind();
        let instance = made(|out| kinerig_instance_new(Some(&rig), out));
        let turned = |index| kinerig::glam::Quat::from_scaled_axis([0.3, (index as f32).sin(), 0.2].into());
        Self {
            crowd: made(|out| kinerig_crowd_new(Some(&rig), characters, 1, out)),
            poses: (0..characters * JOINTS)
                .map(|index| kinerig::Transform::IDENTITY.with_rotation(turned(index)))
                .collect(),
            local_pose: instance.local_pose().to_vec(),
            share: instance.rig().input("share").unwrap(),
            roll: instance.rig().output("roll").unwrap(),
            instance,
        }
    }

    pub fn instance_frame(&mut self) {
        call!(kinerig_character_set_input(Some(&mut **self.instance), self.share.0, &0.5, 1));
        call!(kinerig_instance_evaluate(Some(&mut *self.instance), 0.01, self.poses.as_ptr().cast(), JOINTS));
        read(&self.instance, self.roll, &mut self.local_pose);
    }

    pub fn crowd_frame(&mut self) {
        for character in self.crowd.iter_mut() {
            call!(kinerig_character_set_input(Some(character), self.share.0, &0.5, 1));
        }
        call!(kinerig_crowd_evaluate(Some(&mut *self.crowd), 0.01, self.poses.as_ptr().cast(), self.poses.len()));
        self.crowd.iter().for_each(|character| read(character, self.roll, &mut self.local_pose));
    }
}

fn read(character: &Character, roll: kinerig::OutputId, local_pose: &mut [kinerig::Transform]) {
    call!(kinerig_character_local_pose(Some(character), local_pose.as_mut_ptr().cast(), local_pose.len()));
    call!(kinerig_character_output(Some(character), roll.0, &mut 0.0, 1));
}
