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
//!     <rig version="2">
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

pub mod anim;
#[cfg(feature = "io")]
pub mod io;
#[cfg(feature = "tools")]
pub mod tools;

pub use glam;
pub use kinerig_anim::{
    Collider, Diagnostic, Error, Joint, Limits, Location, Morph, Result, Severity, Skeleton, Transform, Type, Value,
};
pub use kinerig_compiler::cooked::Cooked;
pub use kinerig_compiler::document::{Document, Element, MirrorMode};
pub use kinerig_compiler::operators::{Candidate, Explanation};
pub use kinerig_compiler::{Assets, Axis, BindOptions, ClipFile, Conventions, Registry, embedded_files};
pub use kinerig_expr::Expression;
pub use kinerig_host::recording::{Recording, Replay};
pub use kinerig_host::{
    Character, Crowd, Event, Instance, Job, MatrixLayout, Reading, Rig, SavedState, UsageError, skinning_matrices,
};
pub use kinerig_kernels::{Operator, OperatorFrame};
pub use kinerig_math::InstructionSet;
pub use kinerig_runtime::pose_tree::Asset;
pub use kinerig_runtime::{
    Attribute, AttributeKind, Connection, Descriptor, Ground, GroundRay, Input, InputId, InputKind, NamedValue,
    OperatorInfo, Output, OutputId, Palette, ReadingRole, Unit,
};
pub use kinerig_solve::search::{PoseIndex, SearchMode};
pub use kinerig_voice::Listener;

#[cfg(doctest)]
#[doc = include_str!("../docs/engines.md")]
struct EngineGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/game-loop.md")]
struct GameLoopGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/cooking.md")]
struct CookingGuide;
