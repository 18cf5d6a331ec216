//! Evaluates the driven keys of the `curve` operator.

use kinerig_math::Lane8;
use kinerig_runtime::executor::{Access, Emitter, Float, Frame, Packing, Slot, Step, Visit, kernel};
use kinerig_solve::curve::{Curve, ShortCurve};

kernel! {
    pub fn evaluate[curve: Curve](x: Float) -> Float { curve.value(x) }
}

/// Its keys are an operand, so that different curves can share a vector.
#[derive(Clone)]
struct EvaluateShort {
    x: u32,
    segments: u32,
    count: u32,
    y: u32,
    is_straight: bool,
}

/// Evaluates a curve that has the compact form of a [`ShortCurve`].
pub fn evaluate_short(code: &Emitter, curve: &ShortCurve, x: Float) -> Float {
    let segments = code.constants(curve.segments.as_flattened());
    let y = code.allocate(1);
    code.step(EvaluateShort {
        x: x.row(),
        segments,
        count: curve.segments.len() as u32,
        y,
        is_straight: curve.is_straight,
    });
    Float::at(y)
}

impl Step for EvaluateShort {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        visit(&mut self.x, Access::Read(1));
        visit(&mut self.segments, Access::Read(self.count as usize * ShortCurve::FIELDS));
        visit(&mut self.y, Access::Write(1));
    }

    fn packing(&self) -> Packing {
        Packing::Shared(format!("{} {}", self.count, self.is_straight))
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
        let segments = &rows.rows[self.segments as usize..][..self.count as usize * ShortCurve::FIELDS];
        let y = ShortCurve::value(segments.as_chunks().0, self.is_straight, rows.get(self.x));
        rows.set(self.y, y);
    }
}
