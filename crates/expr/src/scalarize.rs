//! What each built-in means, in operations on scalars.

use kinerig_anim::{CollectVec, Type, Value};
use kinerig_math::{EulerOrder, Q, Real, V3};

use crate::builtin::Builtin;
use crate::trace::Traced;
use crate::vm::Opcode;

/// A value's components. A float or a bool fills all four, so that it mixes with a vector component by component.
pub(crate) type Components<'a> = [Traced<'a>; 4];

pub(crate) fn components<'a>(ty: Type, component: impl Fn(usize) -> Traced<'a>) -> Components<'a> {
    std::array::from_fn(|i| component(i.min(ty.width() - 1)))
}

pub(crate) fn constant(value: &Value) -> Components<'static> {
    components(value.ty(), |i| Traced::splat(value.floats()[i]))
}

/// The value of a built-in on constants.
pub(crate) fn fold(builtin: Builtin, arguments: &[Value], ty: Type) -> Value {
    let arguments = arguments.iter().map(|value| (constant(value), value.ty())).collect_vec();
    Value::from_floats(ty, &expand(builtin, &arguments, ty).map(|part| part.constant().unwrap_or_default()))
}

/// Traces a built-in on the components of its arguments, giving the components of a result of type `ty`.
pub(crate) fn expand<'a>(builtin: Builtin, arguments: &[(Components<'a>, Type)], ty: Type) -> Components<'a> {
    use Builtin as B;
    let float = |i: usize| arguments[i].0[0];
    let vector = |i: usize| V3::new(arguments[i].0[0], arguments[i].0[1], arguments[i].0[2]);
    let quat = |i: usize| Q::from_array(arguments[i].0);
    let from_vector = |v: V3<Traced<'a>>| [v.x, v.y, v.z, v.z];
    let zero = V3::splat(V3::ZERO);
    match (builtin, arguments[0].1, ty) {
        (B::Multiply, Type::Quat, Type::Quat) => (quat(0) * quat(1)).to_array(),
        (B::Multiply | B::Rotate, Type::Quat, _) => from_vector(quat(0).rotate(vector(1))),
        (B::X, ..) => [arguments[0].0[0]; 4],
        (B::Y, ..) => [arguments[0].0[1]; 4],
        (B::Z, ..) => [arguments[0].0[2]; 4],
        (B::W, ..) => [arguments[0].0[3]; 4],
        (B::Vec3 | B::Quat, ..) => components(ty, float),
        (B::Dot, Type::Quat, _) => [quat(0).dot(quat(1)); 4],
        (B::Dot, ..) => [vector(0).dot(vector(1)); 4],
        (B::Cross, ..) => from_vector(vector(0).cross(vector(1))),
        (B::Length, ..) => [vector(0).length(); 4],
        (B::Distance, ..) => [(vector(0) - vector(1)).length(); 4],
        (B::Normalize, Type::Quat, _) => quat(0).normalized().to_array(),
        (B::Normalize, ..) => from_vector(vector(0).normalized_or(zero)),
        (B::AxisAngle, ..) => Q::from_expmap(vector(0).normalized_or(zero) * float(1)).to_array(),
        (B::Euler, ..) => EulerOrder::XYZ.rotation(V3::new(float(0), float(1), float(2))).to_array(),
        (B::Slerp, ..) => quat(0).slerp(quat(1), float(2)).to_array(),
        (B::Inverse, ..) => quat(0).conjugate().to_array(),
        (B::Expmap, ..) => from_vector(quat(0).expmap()),
        (B::FromExpmap, ..) => Q::from_expmap(vector(0)).to_array(),
        _ => components(ty, |component| scalar(builtin, |i| arguments[i].0[component])),
    }
}

/// The built-ins that work component by component.
fn scalar<'a>(builtin: Builtin, argument: impl Fn(usize) -> Traced<'a>) -> Traced<'a> {
    use Builtin as B;
    let a = argument(0);
    let b = || argument(1);
    let c = || argument(2);
    let zero = Traced::splat(0.0);
    let one = Traced::splat(1.0);
    let cosine_from_sine = || ((one - a) * (one + a)).sqrt();
    match builtin {
        B::Add => a + b(),
        B::Subtract => a - b(),
        B::Multiply | B::And => a * b(),
        B::Divide => a / b(),
        B::Modulo => {
            // Bounding the divisor keeps 0 · ∞ out of `a % ∞`.
            let remainder = a - (a / b()).floor() * b().clamp(Traced::splat(f32::MIN), Traced::splat(f32::MAX));
            // Rounding can leave the remainder just outside its range, on either side.
            let remainder = Traced::select((remainder * b()).below(0.0), remainder + b(), remainder);
            Traced::select(b().abs().le(remainder.abs()), zero, remainder)
        }
        B::Negate => -a,
        B::Less => a.lt(b()),
        B::LessOrEqual => a.le(b()),
        B::Greater => b().lt(a),
        B::GreaterOrEqual => b().le(a),
        B::Equal => a.equals(b()),
        B::NotEqual => !a.equals(b()),
        B::Or | B::Max => a.max(b()),
        B::Not => !a,
        B::Select => Traced::select(a, b(), c()),
        B::Sin => a.sin_cos().0,
        B::Cos => a.sin_cos().1,
        B::Tan => a.sin_cos().0 / a.sin_cos().1,
        B::Asin => Traced::atan2(a, cosine_from_sine()),
        B::Acos => Traced::atan2(cosine_from_sine(), a),
        B::Atan => Traced::atan2(a, one),
        B::Atan2 => Traced::atan2(a, b()),
        B::Sqrt => a.sqrt(),
        B::Exp => a.exp(),
        B::Log => a.ln(),
        // These shortcuts give the same bits as the general instruction.
        B::Pow => match b().constant() {
            Some(2.0) => a * a,
            Some(3.0) => a * (a * a),
            Some(0.5) => a.sqrt(),
            _ => Traced::record(Opcode::Power, [a, b()]),
        },
        B::Abs => a.abs(),
        B::Sign => a.above(0.0) - a.below(0.0),
        B::Floor => a.floor(),
        B::Ceil => -(-a).floor(),
        B::Round => a.round_ties_even(),
        B::Min => a.min(b()),
        B::Clamp => a.clamp(b(), c()),
        B::Lerp => a.mix(b(), c()),
        B::Smoothstep => Traced::record(Opcode::Smoothstep, [a, b(), c()]),
        B::Remap => argument(3).mix(argument(4), (a - b()) / (c() - b())),
        _ => unreachable!("`expand` handles {builtin:?}"),
    }
}
