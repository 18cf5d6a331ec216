//! A host's own operators.

use std::ffi::{c_char, c_void};
use std::sync::{Mutex, PoisonError};

use kinerig::{Attribute, Descriptor, OperatorFrame, Output};

use crate::options::Options;
use crate::pointers::{array, non_null, text};
use crate::status::{Failure, Outcome, Status, guard};
use crate::types::value_type;

/// An input or an output of a host's operator.
#[repr(C)]
pub struct Port {
    /// Its name in rig files.
    pub name: *const c_char,
    /// A `KinerigType`.
    pub value_type: u32,
    /// For an input, the expression that stands in when it is left out; null if it may not be.
    pub fallback: *const c_char,
}

/// Runs an operator for one character. Values are floats in the order of the ports. `state` holds what the last frame
/// left there: zeros at first, after a teleport and when the stage resumes. At a `dt` of 0, nothing should advance.
pub type Evaluate =
    Option<unsafe extern "C" fn(user: *mut c_void, dt: f32, inputs: *const f32, state: *mut f32, outputs: *mut f32)>;

/// A host's own operator. Its inputs, outputs and state may each have up to 256 floats.
#[repr(C)]
pub struct Operator {
    /// Its element's name.
    pub name: *const c_char,
    /// Its attributes, each an expression.
    pub inputs: *const Port,
    /// How many inputs.
    pub input_count: usize,
    /// Its outputs. A bare id means the first.
    pub outputs: *const Port,
    /// How many outputs.
    pub output_count: usize,
    /// How many floats of state each character has for it.
    pub state_size: usize,
    /// Called once a frame for each character whose stage runs, from any of a crowd's threads.
    pub evaluate: Evaluate,
    /// Passed to `evaluate`. It must last as long as any character that uses the operator.
    pub user: *mut c_void,
}

struct HostOperator {
    descriptor: &'static Descriptor,
    state_size: usize,
    evaluate: Evaluate,
    user: *mut c_void,
}

// SAFETY: `Operator::evaluate` tells the host that any thread may call it with `user`.
unsafe impl Send for HostOperator {}
// SAFETY: as above.
unsafe impl Sync for HostOperator {}

impl kinerig::Operator for HostOperator {
    fn descriptor(&self) -> &'static Descriptor {
        self.descriptor
    }

    fn state_size(&self) -> usize {
        self.state_size
    }

    fn evaluate(&self, frame: OperatorFrame<'_>) {
        let inputs = frame.inputs.as_ptr();
        let state = frame.state.as_mut_ptr();
        let outputs = frame.outputs.as_mut_ptr();
        if let Some(evaluate) = self.evaluate {
            // SAFETY: the three arrays have the sizes that the host declared.
            unsafe { evaluate(self.user, frame.dt, inputs, state, outputs) }
        }
    }
}

/// A port's name, type and fallback.
type Declared<'a> = (&'a str, kinerig::Type, Option<&'a str>);

/// # Safety
/// As for [`array`] and [`text`].
unsafe fn declared<'a>(ports: *const Port, count: usize, name: &str) -> Outcome<Vec<Declared<'a>>> {
    if count > 256 {
        return Err(Failure::new(Status::WrongLength, format!("an operator may have up to 256 {name}")));
    }
    // SAFETY: the caller sees to it.
    unsafe {
        let declare = |port: &Port| {
            let fallback = (!port.fallback.is_null()).then(|| text(port.fallback, "fallback")).transpose()?;
            Ok((text(port.name, "a port's name")?, value_type(port.value_type)?, fallback))
        };
        array(ports, count, name)?.iter().map(declare).collect()
    }
}

/// Descriptors are never freed, so each distinct one is made only once.
fn intern(name: &str, inputs: &[Declared<'_>], outputs: &[Declared<'_>]) -> &'static Descriptor {
    static KNOWN: Mutex<Vec<(String, &Descriptor)>> = Mutex::new(Vec::new());
    let key = format!("{:?}", (name, inputs, outputs));
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, descriptor)) = known.iter().find(|(other, _)| *other == key) {
        return descriptor;
    }
    let keep = |text: &str| &*text.to_owned().leak();
    let attributes = inputs.iter().map(|&(name, ty, fallback)| {
        let port = Attribute::port(keep(name), ty, "");
        fallback.map_or(port.required(), |fallback| port.or(keep(fallback)))
    });
    let groups = vec![&*attributes.collect::<Vec<_>>().leak()].leak();
    let outputs = outputs.iter().map(|&(name, ty, _)| Output::new(keep(name), ty, "")).collect::<Vec<_>>().leak();
    let descriptor = Box::leak(Box::new(Descriptor::new(keep(name), "The host's operator.", groups).outputs(outputs)));
    known.push((key, descriptor));
    descriptor
}

/// Lets rigs use a host's operator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_options_add_operator(
    options: Option<&mut Options>,
    definition: Option<&Operator>,
) -> Status {
    guard(|| {
        let options = non_null(options, "options")?;
        let host = non_null(definition, "definition")?;
        let evaluate = Some(non_null(host.evaluate, "evaluate")?);
        // SAFETY: the header's contract.
        let descriptor = unsafe {
            let inputs = declared(host.inputs, host.input_count, "inputs")?;
            intern(text(host.name, "name")?, &inputs, &declared(host.outputs, host.output_count, "outputs")?)
        };
        Ok(options.bind.registry.add(HostOperator {
            descriptor,
            state_size: host.state_size,
            evaluate,
            user: host.user,
        })?)
    })
}
