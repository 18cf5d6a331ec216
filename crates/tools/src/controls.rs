//! A rig's inputs and its character's root over time, from a table and from settings that override it.

use std::path::Path;
use std::sync::Arc;

use glam::{Quat, Vec3};
use kinerig_anim::{CollectVec, Diagnostic, Limits, Report, Result, Transform, Type, Value};
use kinerig_formats::{InputColumn, InputKind as Cells, Inputs, Terrain};
use kinerig_host::{Character, Rig};
use kinerig_math::Q;
use kinerig_runtime::pose_tree::Asset;
use kinerig_runtime::{Input, InputId, InputKind};

use crate::formula::Formula;

/// What the host would do to a character during a [`bake`](crate::bake()). Values are in metres and radians.
///
/// Beside the rig's inputs there are `root.x`, `root.y`, `root.z`, `root.qx` … `root.qw`, `root.yaw` and the trigger
/// `teleport`. Where an input of the rig has taken such a name, they are `character.root.x` and so on.
#[derive(Clone, Debug)]
pub struct Controls {
    channels: Vec<Channel>,
    table: Option<Arc<Inputs>>,
    /// In the order of their times.
    swaps: Vec<(f64, InputId, Asset)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Input(InputId, InputKind),
    RootPosition,
    RootRotation,
    RootYaw,
    Teleport,
}

#[derive(Clone, Debug)]
struct Channel {
    column: InputColumn,
    target: Target,
    /// In the host's unit.
    default: Value,
    /// Each gives the components from its index on. Later ones win.
    settings: Vec<(usize, Formula)>,
}

fn components(prefix: &str, count: usize) -> Cells {
    Cells::Components(["x", "y", "z", "w"][..count].iter().map(|axis| format!("{prefix}{axis}")).collect_vec())
}

impl Channel {
    fn new(name: &str, cells: Cells, target: Target, default: impl Into<Value>) -> Self {
        Self { column: InputColumn::new(name, cells), target, default: default.into(), settings: Vec::new() }
    }

    fn of_input(id: InputId, input: &Input) -> Option<Self> {
        let cells = match (input.kind, input.kind.ty()) {
            (InputKind::Curve | InputKind::Asset, _) => return None,
            (InputKind::Trigger, _) => Cells::Trigger,
            (InputKind::Choice, _) => Cells::Choice(input.options.clone()),
            (_, Type::Bool) => Cells::Bool,
            (_, Type::Float) => Cells::Number,
            (_, ty) => components("", ty.width()),
        };
        Some(Self::new(&input.name, cells, Target::Input(id, input.kind), input.default))
    }

    /// The names of its components, if it has any.
    fn part_names(&self) -> Vec<String> {
        let Cells::Components(suffixes) = &self.column.kind else { return Vec::new() };
        suffixes.iter().map(|suffix| format!("{}.{suffix}", self.column.name)).collect_vec()
    }

    fn formula(&self, name: &str, text: &str, ty: Type, limits: &Limits) -> Result<Formula> {
        let source = match (&self.column.kind, text.trim().to_lowercase().as_str()) {
            (Cells::Choice(options), _) => option_number(name, text.trim(), options)?.to_string(),
            (Cells::Bool | Cells::Trigger, "true" | "yes" | "on" | "1") => "true".to_owned(),
            (Cells::Bool | Cells::Trigger, "false" | "no" | "off" | "0") => "false".to_owned(),
            _ => text.to_owned(),
        };
        let formula = Formula::new(&source, limits)?;
        if formula.ty() != ty {
            let example = match ty {
                Type::Bool => "`true` or `false`",
                Type::Vec3 => "`0,1,0`",
                Type::Quat => "`0,0,0,1` or `euler(0, 90deg, 0)`",
                _ => "`0.5`, `30deg` or `12cm`",
            };
            let error = Diagnostic::error(format!("`{name}` takes a {ty}, but `{text}` is a {}", formula.ty()));
            return Err(error.with_help(format!("write it like {example}")).into());
        }
        Ok(formula)
    }

    /// Its value in the host's unit, or `None` if nothing gives it one.
    fn value(&mut self, from_table: impl Fn(usize) -> Option<f32>, frame_time: FrameTime) -> Option<Value> {
        let ty = self.default.ty();
        let mut given: [Option<f32>; 4] = std::array::from_fn(from_table);
        for (first, formula) in &mut self.settings {
            let mut value = formula.at(frame_time.time(frame_time.frame));
            if self.column.kind == Cells::Trigger && frame_time.frame > 0 {
                let was_true = formula.at(frame_time.time(frame_time.frame - 1)) == Value::Bool(true);
                value = Value::Bool(value == Value::Bool(true) && !was_true);
            }
            given[*first..].iter_mut().zip(value.floats()).for_each(|(slot, x)| *slot = Some(*x));
        }
        given.iter().flatten().next()?;
        let is_length =
            matches!(self.target, Target::RootPosition | Target::Input(_, InputKind::Position | InputKind::Direction));
        let unit = if is_length { frame_time.unit } else { 1.0 };
        let floats = given.iter().zip(self.default.floats()).map(|(x, default)| x.map_or(*default, |x| x / unit));
        Some(match Value::from_floats(ty, &floats.collect_vec()) {
            Value::Quat(q) => Value::Quat(Q::from(q).normalized().into()),
            value => value,
        })
    }
}

fn option_number(name: &str, text: &str, options: &[String]) -> Result<usize, Diagnostic> {
    let named = options.iter().position(|option| option == text);
    named.or(text.parse().ok().filter(|number| *number < options.len())).ok_or_else(|| {
        let error = Diagnostic::error(format!("`{name}` has no option named `{text}`"));
        error.suggesting(text, "it", options.iter().map(String::as_str))
    })
}

/// A frame of a bake.
#[derive(Clone, Copy)]
pub struct FrameTime {
    pub frame: usize,
    pub fps: f64,
    /// Metres in the host's unit.
    pub unit: f32,
}

impl FrameTime {
    pub fn time(self, frame: usize) -> f32 {
        (frame as f64 / self.fps) as f32
    }
}

impl Controls {
    /// Controls for `rig` that leave everything at its default.
    pub fn new(rig: &Rig) -> Self {
        let inputs = rig.inputs().iter().enumerate();
        let mut channels: Vec<Channel> =
            inputs.filter_map(|(index, input)| Channel::of_input(rig.input_at(index), input)).collect_vec();
        let is_root = |c: &Channel| c.part_names().iter().chain([&c.column.name]).any(|name| name.starts_with("root."));
        let root = if channels.iter().any(is_root) { "character.root" } else { "root" };
        let teleport = if rig.input("teleport").is_some() { "character.teleport" } else { "teleport" };
        channels.extend([
            Channel::new(root, components("", 3), Target::RootPosition, Vec3::ZERO),
            Channel::new(root, components("q", 4), Target::RootRotation, Quat::IDENTITY),
            Channel::new(&format!("{root}.yaw"), Cells::Number, Target::RootYaw, 0.0),
            Channel::new(teleport, Cells::Trigger, Target::Teleport, false),
        ]);
        Self { channels, table: None, swaps: Vec::new() }
    }

    /// Reads a CSV file as [`Inputs::load`] does, in place of any earlier one, and gives its warnings.
    pub fn load(&mut self, path: &Path, encoding: Option<&str>, limits: &Limits) -> Result<&[Diagnostic]> {
        let columns: Vec<InputColumn> = self.channels.iter().map(|channel| channel.column.clone()).collect_vec();
        Ok(self.table.insert(Arc::new(Inputs::load(path, &columns, encoding, limits)?)).warnings())
    }

    /// Sets an input, or a component such as `goal.x`, whatever the table says. `text` is an option's name or as for
    /// [`parse_value`](crate::parse_value), and may use `time`. A trigger fires when its value turns true.
    pub fn set(&mut self, name: &str, text: &str, limits: &Limits) -> Result<()> {
        let found = self.channels.iter().enumerate().find_map(|(index, channel)| {
            let whole = (channel.column.name == name).then(|| (index, 0, channel.default.ty()));
            whole.or_else(|| Some((index, channel.part_names().iter().position(|part| part == name)?, Type::Float)))
        });
        let (index, first, ty) = found.ok_or_else(|| self.unknown(name))?;
        let channel = &mut self.channels[index];
        let formula = channel.formula(name, text, ty, limits).map_err(|error| {
            let mut report = Report::default();
            for problem in error.diagnostics().iter().cloned() {
                report.push(problem.with_note(format!("in the setting `{name}={text}`")));
            }
            report.fail(None)
        })?;
        channel.settings.push((first, formula));
        Ok(())
    }

    /// Sets an `asset` input on the first frame at or after `time`, in seconds.
    pub fn swap(&mut self, time: f64, input: InputId, asset: Asset) {
        self.swaps.insert(self.swaps.partition_point(|swap| swap.0 <= time), (time, input, asset));
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("no input named `{name}`"));
        let stem = name.rsplit_once('.').map(|(stem, _)| stem);
        let owners = self.channels.iter().filter(|channel| Some(channel.column.name.as_str()) == stem);
        let parts: Vec<String> = owners.flat_map(Channel::part_names).collect_vec();
        if !parts.is_empty() {
            return error.with_help(format!("the components are `{}`", parts.join("`, `")));
        }
        let inputs = self.channels.iter().filter(|channel| matches!(channel.target, Target::Input(..)));
        let mut error = error.suggesting(name, "the rig", inputs.map(|channel| channel.column.name.as_str()));
        error.help.get_or_insert_with(|| "`kinerig inspect` lists a rig's inputs".to_owned());
        error
    }

    /// Whether every frame gets the same, and nothing fires.
    pub(crate) fn is_steady(&self) -> bool {
        let is_steady = |channel: &Channel| {
            channel.settings.iter().all(|(_, formula)| !formula.reads_time && channel.column.kind != Cells::Trigger)
        };
        self.table.is_none() && self.swaps.is_empty() && self.channels.iter().all(is_steady)
    }

    /// Whether a frame teleports the character.
    pub(crate) fn teleports(&mut self, frame_time: FrameTime) -> bool {
        let mut channels = self.channels.iter_mut().enumerate().filter(|(_, own)| own.target == Target::Teleport);
        channels.any(|(index, channel)| {
            let from_table = |component| self.table.as_ref()?.value(index, component, frame_time.frame, frame_time.fps);
            channel.value(from_table, frame_time) == Some(Value::Bool(true))
        })
    }

    /// Forgets the assets that are set up to a frame, for a character that has them already.
    pub(crate) fn skip_assets(&mut self, frame_time: FrameTime) {
        self.swaps.retain(|swap| swap.0 * frame_time.fps > frame_time.frame as f64 + 0.001);
    }

    /// The latest time in the table, in seconds.
    #[doc(hidden)]
    pub fn last_time(&self) -> Option<f64> {
        self.table.as_deref().map(Inputs::last_time)
    }

    /// Leaves the root alone unless something gives it, or the `ground` its height, so that the rig's own root motion adds up.
    #[doc(hidden)]
    pub fn apply(
        &mut self,
        character: &mut Character,
        frame_time: FrameTime,
        mut ground: Option<&Terrain>,
    ) -> Result<()> {
        let due = self.swaps.partition_point(|swap| swap.0 * frame_time.fps <= frame_time.frame as f64 + 0.001);
        for (_, input, asset) in self.swaps.drain(..due) {
            let refuse = |error| Diagnostic::error(format!("cannot set an asset: {error}"));
            character.set_asset(input, Some(&asset)).map_err(refuse)?;
        }
        let mut position = None;
        let mut rotation = None;
        let mut teleports = false;
        for (index, channel) in self.channels.iter_mut().enumerate() {
            let from_table = |component| self.table.as_ref()?.value(index, component, frame_time.frame, frame_time.fps);
            let sets_y = |(first, formula): &(usize, Formula)| (*first..first + formula.ty().width()).contains(&1);
            if channel.target == Target::RootPosition
                && (from_table(1).is_some() || channel.settings.iter().any(sets_y))
            {
                ground = None;
            }
            match (channel.target, channel.value(from_table, frame_time)) {
                (Target::Input(id, _), Some(value)) => character
                    .set_input(id, value)
                    .map_err(|error| Diagnostic::error(format!("cannot set `{}`: {error}", channel.column.name)))?,
                (Target::RootPosition, Some(Value::Vec3(v))) => position = Some(v),
                (Target::RootRotation, Some(Value::Quat(q))) => rotation = Some(q),
                (Target::RootYaw, Some(Value::Float(yaw))) => {
                    let yaw_rotation = Q::from(Quat::from_xyzw(0.0, libm::sinf(yaw / 2.0), 0.0, libm::cosf(yaw / 2.0)));
                    rotation = Some((yaw_rotation * Q::from(rotation.unwrap_or(Quat::IDENTITY))).into());
                }
                (Target::Teleport, Some(Value::Bool(true))) => teleports = true,
                _ => {}
            }
        }
        let old = character.root();
        let mut position = position.unwrap_or(old.translation());
        if let Some(ground) = ground {
            // It looks from a metre up, so that it passes under a bridge. A character that arrives stands on the top.
            let from = |height: f32| ground.under((position * frame_time.unit).with_y(height));
            let near = from(old.translation().y * frame_time.unit + 1.0).filter(|_| frame_time.frame > 0 && !teleports);
            position.y =
                near.or_else(|| from(f32::MAX)).map_or(old.translation().y, |(height, _)| height / frame_time.unit);
        }
        let root = Transform::new(position, rotation.unwrap_or(old.rotation()), Vec3::ONE);
        if teleports {
            character.teleport(root);
        } else {
            character.set_root(root);
        }
        Ok(())
    }
}
