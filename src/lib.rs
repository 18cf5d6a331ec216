//! Kinerig evaluates one dataflow graph for each character, each frame: helper bones, constraints and correctives,
//! with the same bits on one character and in a SIMD crowd.
//!
//! XML is read into a [`Document`], which binds to the host's [`Skeleton`] as a shared [`Rig`]. An [`Instance`]
//! evaluates that for one character and a [`Crowd`] for many.
//!
//! ```
//! use kinerig::glam::Quat;
//! use kinerig::{BindOptions, Document, Instance, Joint, Rig, Skeleton, Transform};
//!
//! let rest = Transform::IDENTITY;
//! let joints = vec![Joint::new("forearm", None, rest), Joint::new("hand", Some(0), rest)];
//! let skeleton = Skeleton::new(joints, Vec::new())?;
//! let document = Document::parse("arm.xml", r#"
//!     <rig version="1">
//!       <joint name="twist" parent="forearm" translate="0 12cm 0"/>
//!       <source-rotate id="wrist" joint="hand" aim="+y"/>
//!       <target-bend-roll joint="twist" aim="+y" roll="wrist.roll * 0.5"/>
//!     </rig>"#)?;
//! let rig = Rig::bind(&document, &skeleton, &BindOptions::default())?;
//!
//! let mut character = Instance::new(&rig);
//! let pose = [Transform::IDENTITY, Transform::IDENTITY.with_rotation(Quat::from_rotation_y(1.0))];
//! character.evaluate(1.0 / 60.0, &pose)?;
//! assert!(character.local_pose()[2].rotation().abs_diff_eq(Quat::from_rotation_y(0.5), 1e-6));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod diagnostic;
mod expr;
mod graph;
mod limits;
mod math;
mod ops;
mod solve;

pub mod anim;
#[cfg(feature = "io")]
pub mod io;
#[cfg(feature = "tools")]
pub mod tools;

pub use anim::{Collider, Joint, Morph, Skeleton, Transform, Type, Value};
pub use diagnostic::{Diagnostic, Error, Place, Result, Severity};
pub use expr::Expression;
pub use glam;
pub use graph::bind::{Axis, BindOptions, Conventions};
pub use graph::code::{Ground, GroundRay};
pub use graph::record::{Recording, Replay};
pub use graph::run::{
    Character, Connection, Crowd, Input, InputId, InputKind, Instance, Misuse, NamedValue, OperatorInfo, OutputId,
    Reading, ReadingRole, Rig, skinning_matrices,
};
pub use graph::source::{Assets, ClipFile, Document, Element, MirrorMode, embedded_files};
pub use graph::tree::Asset;
pub use graph::{Attribute, AttributeKind, Descriptor, Output, Registry, Unit};
pub use limits::Limits;
pub use math::InstructionSet;
pub use ops::{Candidate, Explanation, Operator, OperatorFrame};
pub use solve::search::{PoseIndex, SearchMode};
pub use solve::voice::Listener;

#[cfg(doctest)]
#[doc = include_str!("../docs/engines.md")]
struct EngineGuide;
