//! An expression on a pose operator, which runs only when that operator asks for it.

use kinerig_expr::Code;
use kinerig_math::Rows;

/// The names that a condition can read beside the rig's own, in the order of the first registers.
pub const LOCALS: [&str; 2] = ["state_time", "finished"];

/// Fills one register from a character's data.
#[derive(Clone, Copy)]
pub struct Load {
    pub register: u32,
    pub offset: u32,
    /// Loads whether the float equals this option of a choice.
    pub option: Option<f32>,
}

#[derive(Default)]
pub struct Port {
    pub loads: Vec<Load>,
    /// `None` for a constant or a plain wire.
    pub code: Option<Code>,
    /// The first register of its value.
    pub result: u32,
    /// Which of [`LOCALS`] it reads.
    pub reads: [bool; 2],
}

impl Port {
    /// The registers from its value on.
    #[inline]
    pub(super) fn evaluate<'r>(&self, data: &[f32], registers: &'r mut [f32]) -> &'r [f32] {
        for load in &self.loads {
            let value = data[load.offset as usize];
            registers[load.register as usize] = load.option.map_or(value, |option| (value == option).into());
        }
        if let Some(code) = &self.code {
            run(code, registers);
        }
        &registers[self.result as usize..]
    }
}

#[inline(never)]
fn run(code: &Code, registers: &mut [f32]) {
    code.run::<f32>(&mut Rows { rows: registers });
}
