//! The operators and built-in functions, with their types.

use kinerig_anim::CollectVec;
use kinerig_anim::Type::{self, Bool as B, Float as F, Quat as Q, Vec3 as V};

type Signature = (&'static [Type], Type);

const UNARY: &[Signature] = &[(&[F], F)];
const BINARY: &[Signature] = &[(&[F, F], F)];
const ANY_UNARY: &[Signature] = &[(&[F], F), (&[V], V)];
const SAME_BINARY: &[Signature] = &[(&[F, F], F), (&[V, V], V)];
const MIXED_BINARY: &[Signature] = &[(&[F, F], F), (&[V, V], V), (&[V, F], V), (&[F, V], V)];
const ORDERING: &[Signature] = &[(&[F, F], B)];
const EQUALITY: &[Signature] = &[(&[F, F], B), (&[B, B], B)];
const LOGIC: &[Signature] = &[(&[B, B], B)];
const COMPONENT: &[Signature] = &[(&[V], F), (&[Q], F)];

macro_rules! builtins {
    ($($variant:ident $mnemonic:literal $spelling:literal $signatures:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Builtin { $($variant),* }

        impl Builtin {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in assembly text, which never changes.
            pub fn mnemonic(self) -> &'static str {
                match self { $(Self::$variant => $mnemonic),* }
            }

            /// An operator's symbol; empty for a function.
            fn symbol(self) -> &'static str {
                match self { $(Self::$variant => $spelling),* }
            }

            fn signatures(self) -> &'static [Signature] {
                match self { $(Self::$variant => $signatures),* }
            }
        }
    };
}

builtins! {
    Add "add" "+" SAME_BINARY;
    Subtract "sub" "-" SAME_BINARY;
    Multiply "mul" "*" &[(&[F, F], F), (&[V, V], V), (&[V, F], V), (&[F, V], V), (&[Q, Q], Q), (&[Q, V], V)];
    Divide "div" "/" MIXED_BINARY;
    Modulo "mod" "%" BINARY;
    Negate "neg" "-" &[(&[F], F), (&[V], V), (&[Q], Q)];
    Less "lt" "<" ORDERING;
    LessOrEqual "le" "<=" ORDERING;
    Greater "gt" ">" ORDERING;
    GreaterOrEqual "ge" ">=" ORDERING;
    Equal "eq" "==" EQUALITY;
    NotEqual "ne" "!=" EQUALITY;
    And "and" "and" LOGIC;
    Or "or" "or" LOGIC;
    Not "not" "not" &[(&[B], B)];
    Select "select" "? :" &[(&[B, F, F], F), (&[B, B, B], B), (&[B, V, V], V), (&[B, Q, Q], Q)];
    X "x" ".x" COMPONENT;
    Y "y" ".y" COMPONENT;
    Z "z" ".z" COMPONENT;
    W "w" ".w" &[(&[Q], F)];
    Sin "sin" "" UNARY;
    Cos "cos" "" UNARY;
    Tan "tan" "" UNARY;
    Asin "asin" "" UNARY;
    Acos "acos" "" UNARY;
    Atan "atan" "" UNARY;
    Atan2 "atan2" "" BINARY;
    Sqrt "sqrt" "" UNARY;
    Exp "exp" "" ANY_UNARY;
    Log "log" "" ANY_UNARY;
    Pow "pow" "" BINARY;
    Abs "abs" "" ANY_UNARY;
    Sign "sign" "" UNARY;
    Floor "floor" "" UNARY;
    Ceil "ceil" "" UNARY;
    Round "round" "" UNARY;
    Min "min" "" MIXED_BINARY;
    Max "max" "" MIXED_BINARY;
    Clamp "clamp" "" &[(&[F, F, F], F), (&[V, V, V], V), (&[V, F, F], V)];
    Lerp "lerp" "" &[(&[F, F, F], F), (&[V, V, F], V)];
    Smoothstep "smoothstep" "" &[(&[F, F, F], F)];
    Remap "remap" "" &[(&[F, F, F, F, F], F)];
    Vec3 "vec3" "" &[(&[F, F, F], V)];
    Dot "dot" "" &[(&[V, V], F), (&[Q, Q], F)];
    Cross "cross" "" &[(&[V, V], V)];
    Length "length" "" &[(&[V], F)];
    Normalize "normalize" "" &[(&[V], V), (&[Q], Q)];
    Distance "distance" "" &[(&[V, V], F)];
    Quat "quat" "" &[(&[F, F, F, F], Q)];
    AxisAngle "axis_angle" "" &[(&[V, F], Q)];
    Euler "euler" "" &[(&[F, F, F], Q)];
    Slerp "slerp" "" &[(&[Q, Q, F], Q)];
    Inverse "inverse" "" &[(&[Q], Q)];
    Rotate "rotate" "" &[(&[Q, V], V)];
    Expmap "expmap" "" &[(&[Q], V)];
    FromExpmap "from_expmap" "" &[(&[V], Q)];
}

impl Builtin {
    /// The built-ins that are called by name, and not written as an operator.
    pub fn functions() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|builtin| builtin.symbol().is_empty())
    }

    pub fn function(name: &str) -> Option<Self> {
        Self::functions().find(|function| function.mnemonic() == name)
    }

    pub fn component(name: &str) -> Option<Self> {
        [Self::X, Self::Y, Self::Z, Self::W].into_iter().find(|component| component.mnemonic() == name)
    }

    pub fn arity(self) -> usize {
        self.signatures()[0].0.len()
    }

    /// The type of the result, or an error message if no signature takes these arguments.
    pub fn result_type(self, arguments: &[Type]) -> Result<Type, String> {
        if let Some((_, result)) = self.signatures().iter().find(|(accepted, _)| *accepted == arguments) {
            return Ok(*result);
        }
        let list = |types: &[Type]| format!("({})", types.iter().map(|ty| ty.name()).collect_vec().join(", "));
        let accepted: Vec<String> = self.signatures().iter().map(|(accepted, _)| list(accepted)).collect_vec();
        let name = if self.symbol().is_empty() { self.mnemonic() } else { self.symbol() };
        Err(format!("`{name}` takes {}, not {}", accepted.join(" or "), list(arguments)))
    }
}
