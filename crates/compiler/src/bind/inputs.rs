//! The rig's `<input>` elements.

use kinerig_anim::{Type, Value};
use kinerig_math::Q;
use kinerig_runtime::{Input, InputKind, Layout};

use super::reader::{Reader, TypedElement};
use super::space::Space;

pub(super) fn declare(item: TypedElement<'_>, from_host: Space, layout: &mut Layout, read: &Reader<'_>) -> Input {
    let name = read.name(item, "name").unwrap_or_default();
    let word = read.word(item, "type");
    let kind = match word {
        "position" => InputKind::Position,
        "direction" => InputKind::Direction,
        "rotation" => InputKind::Rotation,
        "trigger" => InputKind::Trigger,
        "choice" => InputKind::Choice,
        "asset" => InputKind::Asset,
        plain => InputKind::Plain(Type::from_name(plain).unwrap_or(Type::Float)),
    };
    let options = options(item, kind, read);
    let default = match kind {
        _ if word.is_empty() || !item.has("default") => None,
        InputKind::Asset => {
            read.report(item.error_at("default", "an asset has no default: its readers name their own clips"));
            None
        }
        InputKind::Choice => read.name(item, "default").and_then(|chosen| {
            let index = options.iter().position(|option| option == chosen);
            if index.is_none() {
                let error = item.error_at("default", format!("`{name}` has no option named `{chosen}`"));
                read.report(error.suggesting(chosen, "it", options.iter().map(String::as_str)));
            }
            Some(Value::Float(index? as f32))
        }),
        _ if kind.ty() == Type::Quat => read.rotation(item, "default").map(|q| Value::Quat(q.into())),
        _ => read.value(item, "default", kind.ty(), false),
    };
    // The character holds it as the host sets it.
    let to_host = from_host.inverse();
    let default = match (kind, default.unwrap_or(kind.ty().zero())) {
        (InputKind::Position | InputKind::Direction, Value::Vec3(v)) => {
            Value::Vec3(to_host.lengths().vector(v.into()).into())
        }
        (InputKind::Rotation, Value::Quat(q)) => {
            Value::Quat((to_host.rotation * Q::from(q) * from_host.rotation).into())
        }
        (_, value) => value,
    };
    Input::new(name, kind, default, options, layout)
}

fn options(item: TypedElement<'_>, kind: InputKind, read: &Reader<'_>) -> Vec<String> {
    let mut names = Vec::new();
    for option in item.children("option") {
        match read.name(option, "name").map(str::to_owned) {
            _ if kind != InputKind::Choice => read.report(option.element.error("only a `choice` has options")),
            Some(name) if names.contains(&name) => {
                read.report(option.error_at("name", format!("`{name}` is listed twice")))
            }
            name => names.extend(name),
        }
    }
    if kind == InputKind::Choice && names.is_empty() {
        read.report(item.element.error("a `choice` needs at least one `<option name=\"…\"/>`"));
    }
    names
}
