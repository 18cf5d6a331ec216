//! Binding, and what a host can ask of a rig.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use kinerig::{Cooked, Diagnostic, Document, Limits};

use crate::options::Options;
use crate::pointers::{array, non_null, text, utf8, write_out};
use crate::status::{Failure, Outcome, Status, c_string, free, guard};
use crate::types::{Joint, Kind, Morph, Skeleton, enum_value};

/// A rig compiled for one skeleton. It never changes, and the strings that it gives last as long as it does.
pub struct Rig {
    pub(crate) rig: kinerig::Rig,
    /// By `Kind`.
    names: [Vec<CString>; 7],
    /// The names of each input's options.
    pub(crate) options: Vec<Vec<CString>>,
    warnings: CString,
}

/// What a rig has.
#[repr(C)]
pub struct RigInfo {
    /// The transforms that go in for each character.
    pub host_joints: usize,
    /// The transforms that come out: the host's, then those that the rig adds.
    pub joints: usize,
    /// Morph weights.
    pub morphs: usize,
    /// Stages.
    pub stages: usize,
    /// Inputs and clip curves.
    pub inputs: usize,
    /// Outputs and watched expressions.
    pub outputs: usize,
    /// Events that it can fire.
    pub events: usize,
    /// States and actions.
    pub states: usize,
    /// The size of a snapshot.
    pub snapshot_bytes: usize,
    /// What binding found suspect, or "".
    pub warnings: *const c_char,
}

impl Rig {
    pub(crate) fn new(rig: kinerig::Rig) -> Self {
        let names = [
            rig.skeleton().joints().iter().map(|joint| c_string(&joint.name)).collect(),
            rig.skeleton().morphs().iter().map(|morph| c_string(&morph.name)).collect(),
            rig.stages().map(c_string).collect(),
            rig.inputs().iter().map(|input| c_string(&input.name)).collect(),
            rig.outputs().iter().map(|output| c_string(&output.name)).collect(),
            rig.events().map(c_string).collect(),
            rig.states().map(c_string).collect(),
        ];
        let warnings: Vec<_> = rig.warnings().iter().map(Diagnostic::to_string).collect();
        let options =
            rig.inputs().iter().map(|input| input.options.iter().map(|name| c_string(name)).collect()).collect();
        Self { rig, names, options, warnings: c_string(&warnings.join("\n")) }
    }

    fn names(&self, kind: u32) -> Outcome<&Vec<CString>> {
        enum_value(&self.names, kind, "KinerigKind")
    }

    pub(crate) fn name(&self, kind: u32, index: usize) -> Outcome<*const c_char> {
        let names = self.names(kind)?;
        let missing = || Failure::new(Status::NotFound, format!("index {index} is not below {}", names.len()));
        names.get(index).map(|name| name.as_ptr()).ok_or_else(missing)
    }

    fn missing(&self, kind: u32, name: &str) -> Failure {
        let word = ["joint", "morph", "stage", "input", "output", "event", "state"][kind as usize];
        let known = self.names[kind as usize].iter().flat_map(|known| known.to_str());
        let error = Diagnostic::error(format!("no {word} named `{name}`")).suggesting(name, "the rig", known);
        Failure::new(Status::NotFound, error.to_string())
    }
}

/// # Safety
/// As for [`array`] and [`text`].
pub(crate) unsafe fn read_skeleton(host: &Skeleton, limits: &Limits) -> Outcome<kinerig::Skeleton> {
    if host.joint_count > limits.joints {
        let cause = format!("a skeleton of {} joints exceeds the limit `joints` ({})", host.joint_count, limits.joints);
        return Err(Failure::new(Status::WrongLength, cause));
    }
    // SAFETY: the caller sees to it.
    unsafe {
        let joint = |host: &Joint| {
            let parent = (host.parent != -1).then(|| usize::try_from(host.parent).unwrap_or(usize::MAX));
            let mut joint = kinerig::Joint::new(text(host.name, "a joint's name")?, parent, bytemuck::cast(host.rest));
            joint.compensated = host.compensated;
            Ok(joint)
        };
        let morph = |host: &Morph| Ok(kinerig::Morph::new(text(host.name, "a morph's name")?, host.rest));
        let joints = array(host.joints, host.joint_count, "joints")?.iter().map(joint).collect::<Outcome<_>>()?;
        let morphs = array(host.morphs, host.morph_count, "morphs")?.iter().map(morph).collect::<Outcome<_>>()?;
        Ok(kinerig::Skeleton::new(joints, morphs)?)
    }
}

/// Compiles `length` bytes of XML for the host's skeleton. `file` names the rig in messages, and includes are found
/// relative to it. `options` may be null. It takes a cooked rig too, but copies that, which `kinerig_rig_bind_cooked`
/// does not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_rig_bind(
    file: *const c_char,
    xml: *const c_char,
    length: usize,
    skeleton: Option<&Skeleton>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<Box<Rig>>>,
) -> Status {
    let bind = || {
        let bind = Options::for_binding(options);
        // SAFETY: the header's contract.
        let (file, xml, skeleton) = unsafe {
            let skeleton = read_skeleton(non_null(skeleton, "skeleton")?, &bind.limits)?;
            (text(file, "file")?, array(xml.cast(), length, "xml")?, skeleton)
        };
        let document = if Cooked::is_one(xml) {
            Document::from_cooked(&Cooked::parse(file, xml.to_vec())?, &bind.limits)?
        } else if length > bind.limits.rig_bytes {
            let cause = format!("a rig of {length} bytes exceeds the limit `rig_bytes` ({})", bind.limits.rig_bytes);
            return Err(Failure::new(Status::WrongLength, cause));
        } else {
            Document::parse_with(file, utf8(xml, "xml")?, &bind.limits)?
        };
        Ok(Box::new(Rig::new(kinerig::Rig::bind(&document, &skeleton, &bind)?)))
    };
    guard(|| write_out(out, bind))
}

/// Frees a rig's handle. Instances and crowds keep what they need of it.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_rig_free(rig: Option<Box<Rig>>) {
    free(rig);
}

/// Gives a rig's counts and warnings.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_rig_info(rig: Option<&Rig>, out: Option<&mut MaybeUninit<RigInfo>>) -> Status {
    guard(|| {
        let Rig { rig, names, warnings, .. } = non_null(rig, "rig")?;
        let [joints, morphs, stages, inputs, outputs, events, states] = names.each_ref().map(Vec::len);
        let host_joints = rig.host_joints();
        let snapshot_bytes = rig.snapshot_len();
        let warnings = warnings.as_ptr();
        write_out(out, || {
            Ok(RigInfo {
                host_joints,
                joints,
                morphs,
                stages,
                inputs,
                outputs,
                events,
                states,
                snapshot_bytes,
                warnings,
            })
        })
    })
}

/// Describes a joint, such as one that the rig added.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_rig_joint(rig: Option<&Rig>, index: usize, out: Option<&mut MaybeUninit<Joint>>) -> Status {
    guard(|| {
        let rig = non_null(rig, "rig")?;
        let name = rig.name(Kind::Joint as u32, index)?;
        let joint = &rig.rig.skeleton().joints()[index];
        let parent = joint.parent.map_or(-1, |parent| parent as i32);
        write_out(out, || Ok(Joint { name, parent, rest: bytemuck::cast(joint.rest), compensated: joint.compensated }))
    })
}

/// Gives the name at an index of a `KinerigKind`.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_rig_name(
    rig: Option<&Rig>,
    kind: u32,
    index: usize,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> Status {
    guard(|| write_out(out, || non_null(rig, "rig")?.name(kind, index)))
}

/// Gives the first index of a `KinerigKind` with this name. Unlike a handle, an index may change in an edited rig.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_rig_index(
    rig: Option<&Rig>,
    kind: u32,
    name: *const c_char,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        let rig = non_null(rig, "rig")?;
        // SAFETY: the header's contract.
        let name = unsafe { text(name, "name") }?;
        let index = rig.names(kind)?.iter().position(|known| known.to_bytes() == name.as_bytes());
        write_out(out, || index.ok_or_else(|| rig.missing(kind, name)))
    })
}

/// # Safety
/// As for [`text`].
unsafe fn handle(
    (rig, kind, name): (Option<&Rig>, Kind, *const c_char),
    out: Option<&mut MaybeUninit<u64>>,
    find: fn(&kinerig::Rig, &str) -> Option<u64>,
) -> Status {
    guard(|| {
        let rig = non_null(rig, "rig")?;
        // SAFETY: the caller sees to it.
        let name = unsafe { text(name, "name") }?;
        write_out(out, || find(&rig.rig, name).ok_or_else(|| rig.missing(kind as u32, name)))
    })
}

/// Gives an input's handle, which stays good across reloads while an input of that name remains.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_rig_input(
    rig: Option<&Rig>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    // SAFETY: the header's contract.
    unsafe { handle((rig, Kind::Input, name), out, |rig, name| Some(rig.input(name)?.0)) }
}

/// Gives the input handle by which the host sets a clip curve.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_rig_curve(
    rig: Option<&Rig>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    // SAFETY: the header's contract.
    unsafe { handle((rig, Kind::Input, name), out, |rig, name| Some(rig.curve(name)?.0)) }
}

/// Gives an output's handle, which stays good across reloads while an output of that name remains.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_rig_output(
    rig: Option<&Rig>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    // SAFETY: the header's contract.
    unsafe { handle((rig, Kind::Output, name), out, |rig, name| Some(rig.output(name)?.0)) }
}
