//! The macro that defines a kernel, and the function that emits it as a step.

/// Defines functions that emit a step. In `fn name[settings](operands) -> slots { body }`, settings are fixed at bind
/// and operands are slots; the body sees the operands' values, over the lane type `L`. The function takes an
/// [`Emitter`](super::Emitter), then the settings, then the operands.
///
/// On one character, only steps with equal settings share a vector. So a number that differs from one operator to the
/// next should be an operand.
#[macro_export]
macro_rules! kernel {
    ($(
        $(#[$meta:meta])*
        $visibility:vis fn $name:ident $([$($setting:ident: $setting_type:ty),*])? ($($operand:ident: $slot:ty),*) -> $output:ty
        $body:block
    )*) => {$(
        $(#[$meta])*
        $visibility fn $name(
            code: &$crate::executor::Emitter,
            $($($setting: $setting_type,)*)?
            $($operand: $slot),*
        ) -> $output {
            // Named after the function, so that profiles tell kernels apart.
            #[allow(non_camel_case_types)]
            #[derive(Clone)]
            struct $name { $($($setting: $setting_type),*)? }
            impl $crate::executor::Kernel for $name {
                type In = ($($slot,)*);
                type Out = $output;

                #[inline(always)]
                fn run<L: kinerig_math::Lane>(
                    &self,
                    ($($operand,)*): <Self::In as $crate::executor::Slots>::Value<L>,
                ) -> <$output as $crate::executor::Slots>::Value<L> {
                    $($(let $setting = &self.$setting;)*)?
                    $body
                }
            }
            let settings = $crate::executor::step::debug_text(&[$($(&$setting),*)?]);
            code.apply($name { $($($setting),*)? }, settings, ($($operand,)*))
        }
    )*};
}
pub use kernel;
