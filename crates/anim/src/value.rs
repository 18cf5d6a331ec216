//! What a wire carries.

use std::fmt;

use glam::{Quat, Vec3};
use serde::Serialize;

/// The type of a wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Type {
    /// A number.
    Float,
    /// True or false.
    Bool,
    /// Three numbers.
    Vec3,
    /// A rotation, as x y z w.
    Quat,
}

impl Type {
    /// How many floats hold a value of this type. A bool is held as 0 or 1.
    pub const fn width(self) -> usize {
        match self {
            Self::Float | Self::Bool => 1,
            Self::Vec3 => 3,
            Self::Quat => 4,
        }
    }

    /// Its name in a rig file.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Bool => "bool",
            Self::Vec3 => "vec3",
            Self::Quat => "quat",
        }
    }

    #[doc(hidden)]
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Float, Self::Bool, Self::Vec3, Self::Quat].into_iter().find(|ty| ty.name() == name)
    }

    /// Zero, false or the identity.
    #[doc(hidden)]
    pub fn zero(self) -> Value {
        Value::from_floats(self, &[0.0, 0.0, 0.0, 1.0])
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The value on a wire, in metres, radians and seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A number.
    Float(f32),
    /// True or false.
    Bool(bool),
    /// Three numbers.
    Vec3(Vec3),
    /// A rotation.
    Quat(Quat),
}

impl Value {
    /// Its type.
    #[inline]
    pub fn ty(&self) -> Type {
        match self {
            Self::Float(_) => Type::Float,
            Self::Bool(_) => Type::Bool,
            Self::Vec3(_) => Type::Vec3,
            Self::Quat(_) => Type::Quat,
        }
    }

    /// Its components, of which there are [`Type::width`].
    #[inline]
    pub fn floats(&self) -> &[f32] {
        match self {
            Self::Float(x) => std::slice::from_ref(x),
            Self::Bool(true) => &[1.0],
            Self::Bool(false) => &[0.0],
            Self::Vec3(v) => AsRef::<[f32; 3]>::as_ref(v),
            Self::Quat(q) => AsRef::<[f32; 4]>::as_ref(q),
        }
    }

    /// The value of type `ty` whose components start `floats`.
    ///
    /// # Panics
    /// If there are fewer than [`Type::width`] floats.
    #[inline]
    pub fn from_floats(ty: Type, floats: &[f32]) -> Self {
        match ty {
            Type::Float => Self::Float(floats[0]),
            Type::Bool => Self::Bool(floats[0] != 0.0),
            Type::Vec3 => Self::Vec3(Vec3::from_slice(floats)),
            Type::Quat => Self::Quat(Quat::from_slice(floats)),
        }
    }
}

macro_rules! value_from {
    ($($variant:ident($ty:ty)),*) => {$(
        impl From<$ty> for Value {
            fn from(value: $ty) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
value_from!(Float(f32), Bool(bool), Vec3(Vec3), Quat(Quat));

/// Components separated by spaces, each with the fewest digits that read back to the same bits.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Bool(value) = self {
            return write!(f, "{value}");
        }
        self.floats().iter().enumerate().try_for_each(|(i, x)| write!(f, "{}{x}", if i == 0 { "" } else { " " }))
    }
}

/// A number, a bool or an array of numbers.
impl Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Float(x) => x.serialize(serializer),
            Self::Bool(value) => value.serialize(serializer),
            _ => self.floats().serialize(serializer),
        }
    }
}
