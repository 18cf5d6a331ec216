//! The operator that plays a clip.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, Interpolation, MapEach, Track, TrackTarget, Type};
use kinerig_playback::{ClipSettings, CompressedClip, PoseRows, RootMotionDelta, RootOptions};
use kinerig_runtime::event_list::{EventId, MAX_CLIP_EVENTS, event_id};
use kinerig_runtime::pose_tree::{
    Child, ClipBuildId, Clock, EvalContext, Node, OutputSlot, Port, Start, StateHandle, Status, Tick, TypicalClip,
    UpdateResult,
};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, NamedValue, Output, Role, Unit};

use super::non_negative;
use crate::bind::{PoseNodeContext, TypedElement};
use crate::registry::PoseBuiltin;

pub(crate) const CLIP: PoseBuiltin = (
    &Descriptor::new(
        "clip",
        "Plays a clip, from its start each time that it becomes active. Times are the clip's own, whatever `from` is.",
        &[&[
            Attribute::new("clip", Kind::Name, "The name of one of the model's clips, or of one in `src` or `set`."),
            Attribute::new("src", Kind::Path, "A file that holds the clip, which is retargeted to the model."),
            Attribute::constant(
                "unit",
                Type::Float,
                "The unit of that file's lengths, such as `1cm`; else as it says.",
            )
            .unit(Unit::Length),
            Attribute::new(
                "set",
                Kind::Asset,
                "Clips from the host. The one named `clip`, else the first, plays instead.",
            ),
            Attribute::constant("from", Type::Float, "Where it starts.").or("0").unit(Unit::Time),
            Attribute::constant("to", Type::Float, "Where it ends; else at the last key.").unit(Unit::Time),
            Attribute::new("loop", Kind::Flag, "Repeats it, with any gap at the seam spread over the cycle.")
                .or("false"),
            Attribute::port("rate", Type::Float, "A factor on its speed, within ±100.").or("1"),
            Attribute::port("start", Type::Float, "Its time as it becomes active. A loop wraps it.").unit(Unit::Time),
            Attribute::port(
                "time",
                Type::Float,
                "Its time in each frame, in place of playing. The root follows, and events fire as it passes them forwards.",
            )
            .unit(Unit::Time),
            Attribute::new("root-motion", Kind::Flag, "Hands its travel and turn over the ground to the root.")
                .or("false"),
            Attribute::new(
                "root",
                Kind::Joint,
                "The joint that travels; else one above the hips that moves, or the hips.",
            ),
            Attribute::new("root-height", Kind::Flag, "Hands over its rise too, for a climb.").or("false"),
            Attribute::new("mirrored", Kind::Flag, "Exchanges left and right.").or("false"),
            Attribute::constant("error", Type::Float, "The most that compression may move a point within 5 cm of a joint.")
                .or("0.1mm")
                .unit(Unit::Length),
        ]],
    )
    .role(Role::Pose)
    .children(&[
        Descriptor::new(
            "event",
            "A moment or a stretch. The host is told once as it begins. Several may share a name.",
            &[&[
                Attribute::new("name", Kind::Name, "Its name, for the host and as a port.").required(),
                Attribute::constant("time", Type::Float, "When it begins.").required().unit(Unit::Time),
                Attribute::constant("until", Type::Float, "When it ends. In a loop this may be before `time`.")
                    .unit(Unit::Time),
            ]],
        )
        .naming_output(),
        Descriptor::new(
            "curve",
            "A number that travels with the pose, for `source-curve` to read. It replaces the clip's own of that name.",
            &[&[
                Attribute::new("name", Kind::Name, "Its name.").required(),
                Attribute::new("interpolation", Kind::Choice(&["linear", "step"]), "How it goes from key to key.")
                    .or("linear"),
            ]],
        )
        .children(&[Descriptor::new(
            "key",
            "One key, in any order.",
            &[&[
                Attribute::constant("time", Type::Float, "Its time.").required().unit(Unit::Time),
                Attribute::constant("value", Type::Float, "Its value.").required(),
            ]],
        )]),
    ])
    .outputs(&[
        Output::new("time", Type::Float, "Where it is in the clip.").unit(Unit::Time),
        Output::new("phase", Type::Float, "The same as a share of its range."),
        Output::new("finished", Type::Bool, "Whether it holds at its end, or has looped in this frame."),
        Output::new("NAME", Type::Bool, "An event: true from `time` to `until`, and for one frame at least."),
    ])
    .example(
        r#"<clip id="walk" clip="walk" loop="true" root-motion="true">
  <event name="step" time="0.1s"/>
  <event name="planted" time="0.1s" until="0.5s"/>
</clip>
<set-pose pose="walk"/>"#,
    ),
    clip,
);

/// Times this close to each other count as one, since time steps are rounded.
const TIME_EPSILON: f64 = 1e-6;
/// A `time` that changes more than this many times as fast as the clock has jumped.
const MAX_DRIVEN_RATE: f64 = 8.0;
/// The furthest from 0 that a port can set the time, in seconds.
const MAX_TIME: f32 = 1e9;

struct Event {
    /// In seconds from the start of the clip's range.
    time: f64,
    until: f64,
    output: OutputSlot,
    flag: Option<usize>,
    id: EventId,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// The position as a fraction of the range, so that another clip can take over at the same point.
    phase: Clock,
    /// Cycles a second; 0 while it holds at an end.
    tempo: f32,
}

/// What a clip whose `time` is set remembers of that.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GivenTime {
    time: f32,
    /// The frame in which it was read.
    frame: f32,
}

/// One advance, in cycles from the start of the clip's range.
struct Span {
    /// Where it starts and ends, not wrapped.
    before: f64,
    after: f64,
    /// Its end, wrapped into the clip.
    phase: f64,
    is_finished: bool,
    /// See [`State::tempo`].
    tempo: f64,
    /// The cycles a second at which it passes events.
    pace: f64,
}

struct Player {
    clip: Option<Arc<CompressedClip>>,
    supplied: Option<ClipBuildId>,
    rate: Port,
    start: Option<Port>,
    time: Option<(Port, StateHandle<GivenTime>)>,
    events: Vec<Event>,
    state: StateHandle<State>,
    time_output: OutputSlot,
    phase_output: OutputSlot,
    finished_output: OutputSlot,
}

fn clip(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Child {
    let settings = clip_settings(cx, item);
    let set = cx.asset(item, "set");
    if !["clip", "src", "set"].iter().any(|source| item.has(source)) {
        cx.read.report(item.element.error("`<clip>` needs `clip`, `src` or `set`"));
    }
    if let Some(other) = ["rate", "start"].into_iter().find(|other| item.has("time") && item.has(other)) {
        cx.read.report(item.error_at(other, format!("a clip whose `time` is set has no `{other}`")));
    }
    let clip = cx.compressed_clip(item, &settings, item.has("set"));
    let length = settings
        .to
        .map(|to| f64::from(to - settings.from))
        .or(clip.as_ref().filter(|_| set.is_none()).map(|c| c.length));
    let events = item.children("event").filter_map(|child| event(cx, child, &settings, length)).collect_vec();
    Arc::new(Player {
        clip,
        supplied: set.map(|input| cx.clip_build(input, item.element.attribute("clip"), &settings)),
        rate: cx.port(item, "rate"),
        start: cx.optional_port(item, "start"),
        time: cx.optional_port(item, "time").map(|port| (port, cx.state("given time"))),
        events,
        state: cx.state("clock"),
        time_output: cx.output_slot("time"),
        phase_output: cx.output_slot("phase"),
        finished_output: cx.output_slot("finished"),
    })
}

fn clip_settings(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> ClipSettings {
    let from = non_negative(cx, item, "from");
    let to = cx.read.float(item, "to");
    let error = cx.read.float(item, "error");
    if to.is_some_and(|to| to < from) {
        cx.read.report(item.error_at("to", "`to` lies before `from`"));
    }
    if error.is_some_and(|error| error < 0.99e-5) {
        cx.read.report(item.error_at("error", "`error` must be at least 0.01mm"));
    }
    let root = || RootOptions { joint: cx.host_joint(item, "root"), has_height: cx.read.flag(item, "root-height") };
    ClipSettings {
        from,
        to: to.map(|to| to.max(from)),
        is_loop: cx.read.flag(item, "loop"),
        is_mirrored: cx.read.flag(item, "mirrored"),
        root: cx.read.flag(item, "root-motion").then(root),
        error: error.unwrap_or(1e-4).max(1e-5),
        curves: item.children("curve").filter_map(|child| curve(cx, child)).collect_vec(),
        overwritten: Vec::new(),
    }
}

fn curve(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Option<Track> {
    let key = |key: TypedElement<'_>| cx.read.float(key, "time").zip(cx.read.float(key, "value"));
    let mut keys: Vec<(f32, f32)> = item.children("key").filter_map(key).collect_vec();
    tiny_sort::stable::sort_by(&mut keys, |a, b| a.0.total_cmp(&b.0));
    super::require_child(cx, item, "key");
    let name = cx.read.name(item, "name")?;
    let is_step = cx.read.word(item, "interpolation") == "step";
    if !cx.reads_curve(name) {
        let warning =
            kinerig_anim::Diagnostic::warning(format!("nothing reads the curve `{name}`")).at(&item.element.span);
        cx.read.report(warning.with_help(format!("`<source-curve id=\"…\" name=\"{name}\"/>` does")));
    }
    let (times, values) = keys.into_iter().unzip();
    let interpolation = if is_step { Interpolation::Step } else { Interpolation::Linear };
    Track::new(TrackTarget::Curve(name.to_owned()), interpolation, times, values).ok()
}

/// Reads an `<event>`. `length` is that of the clip's range, if it is known.
fn event(
    cx: &PoseNodeContext<'_>,
    item: TypedElement<'_>,
    settings: &ClipSettings,
    length: Option<f64>,
) -> Option<Event> {
    let [time, until] = ["time", "until"].map_each(|name| {
        let time = f64::from(cx.read.float(item, name)? - settings.from);
        let length = length.unwrap_or(f64::INFINITY);
        if !(-1e-3..=length + 1e-3).contains(&time) {
            let range = format!("{} s to {} s", settings.from, settings.from + length as f32);
            let error = item.error_at(name, format!("`{name}` lies outside the clip's range, {range}"));
            cx.read.report(error.with_help("times count from the clip's own start, whatever `from` is"));
        }
        Some(time.clamp(0.0, length))
    });
    if !settings.is_loop && time.zip(until).is_some_and(|(time, until)| until < time) {
        cx.read.report(item.error_at("until", "`until` lies before `time`, and the clip does not loop"));
    }
    let (name, output) = cx.named_output(item)?;
    Some(Event {
        time: time?,
        until: until.or(time)?,
        output,
        flag: cx.event(name),
        id: event_id(NamedValue::key_of(name)),
    })
}

impl Player {
    #[inline(always)]
    fn clip<'a, 'p: 'a>(&'a self, eval: &EvalContext<'p>) -> Option<&'a CompressedClip> {
        match self.supplied {
            Some(clip_build) => eval.supplied_clip(clip_build).or(self.clip.as_deref()),
            None => self.clip.as_deref(),
        }
    }

    /// Fires the events of one advance. `span` is the clip's time before and after it, not wrapped, and `now` is the
    /// latter wrapped into the clip. `speed` is the clip's seconds for each real one.
    fn fire_events(
        &self,
        eval: &mut EvalContext<'_>,
        clip: &CompressedClip,
        tick: Tick,
        span: [f64; 2],
        now: f64,
        speed: f64,
    ) {
        // A clip that is being entered includes its first moment. Otherwise that moment belongs to the frame before.
        let direction = if span[1] < span[0] { -1.0 } else { 1.0 };
        let after = span[0] * direction + if tick.start.is_some() { -TIME_EPSILON } else { TIME_EPSILON };
        let upto = span[1] * direction + TIME_EPSILON;
        for event in &self.events {
            let at = if direction < 0.0 { -event.until } else { event.time };
            let begins = match clip.is_loop {
                true => ((upto - at) / clip.length).floor() > ((after - at) / clip.length).floor(),
                false => after < at && at <= upto,
            };
            let has_begun = now + TIME_EPSILON >= event.time;
            let has_ended = now + TIME_EPSILON >= event.until;
            let holds_at_end = !clip.is_loop && event.until > event.time && event.until + TIME_EPSILON >= clip.length;
            let is_inside = if event.until < event.time {
                has_begun || !has_ended
            } else {
                has_begun && (!has_ended || holds_at_end)
            };
            if begins || is_inside {
                eval.set_output(event.output, true);
            }
            if let Some(flag) = event.flag.filter(|_| begins && tick.fires_events) {
                eval.data[flag] = 1.0;
                let first =
                    if clip.is_loop { at + (((after - at) / clip.length).floor() + 1.0) * clip.length } else { at };
                let passes =
                    if clip.is_loop { (((upto - first) / clip.length).max(0.0) as usize).saturating_add(1) } else { 1 };
                for pass in 0..passes.min(MAX_CLIP_EVENTS) {
                    let played = first + pass as f64 * clip.length - span[0] * direction;
                    let seconds = if speed > 0.0 { (played / speed).clamp(0.0, tick.dt) } else { 0.0 };
                    eval.list_event(event.id, tick.elapsed + seconds);
                }
            }
        }
    }

    /// Plays on at its own pace, or at its parent's.
    #[inline]
    fn play(&self, eval: &mut EvalContext<'_>, clip: &CompressedClip, tick: Tick) -> Span {
        let rate = f64::from(eval.float(&self.rate).clamp(-100.0, 100.0));
        let own_tempo = if clip.length > 0.0 { (tick.rate * rate).clamp(-1e4, 1e4) / clip.length } else { 0.0 };
        let tempo =
            tick.tempo.filter(|_| clip.length > 0.0 && rate != 0.0).map_or(own_tempo, |tempo| tempo * rate.signum());
        let before = match (tick.start, &self.start) {
            (None, _) => eval.get(&self.state).phase.get().clamp(0.0, 1.0),
            (Some(Start::Beginning), Some(start)) => wrapped(clip, cycles_at(clip, given_time(eval, start))),
            (Some(Start::Beginning), None) => f64::from(tempo < 0.0 && !clip.is_loop),
            (Some(Start::Phase(phase)), _) if rate < 0.0 => 1.0 - phase,
            (Some(Start::Phase(phase)), _) => phase,
        };
        let end = f64::from(tempo >= 0.0);
        let unwrapped = before + tempo * tick.dt;
        let (after, phase, is_finished) = if clip.is_loop {
            let phase = if (0.0..1.0).contains(&unwrapped) { unwrapped } else { unwrapped - unwrapped.floor() };
            (unwrapped, phase, phase != unwrapped)
        } else {
            let has_arrived =
                (end - unwrapped) * tempo.signum() * clip.length <= if tick.dt > 0.0 { TIME_EPSILON } else { 0.0 };
            let phase = if has_arrived { end } else { unwrapped };
            (phase, phase, has_arrived)
        };
        let holds = !clip.is_loop && before == end && (tick.dt > 0.0 || eval.get(&self.state).tempo == 0.0);
        Span { before, after, phase, is_finished, tempo: if holds { 0.0 } else { tempo }, pace: tempo.abs() }
    }

    /// Goes to the time that its port gives.
    fn follow(
        &self,
        eval: &mut EvalContext<'_>,
        clip: &CompressedClip,
        tick: &mut Tick,
        (port, handle): &(Port, StateHandle<GivenTime>),
    ) -> Span {
        let last = eval.get(handle);
        let time = given_time(eval, port);
        eval.put(handle, GivenTime { time, frame: eval.frame });
        let continues = tick.start.is_none() && eval.is_this_or_last_frame(last.frame);
        let from = cycles_at(clip, if continues { last.time } else { time });
        let to = cycles_at(clip, time);
        let fastest = MAX_DRIVEN_RATE * f64::from(eval.dt) / clip.length.max(TIME_EPSILON);
        let mut cycles = to - from;
        // A host may wrap a loop's time itself, and then a small step over the seam is no jump back.
        let over_seam = cycles - cycles.signum();
        let is_in_range = (0.0..=1.0).contains(&from) && (0.0..=1.0).contains(&to);
        if clip.is_loop && is_in_range && over_seam.abs() < cycles.abs().min(fastest) {
            cycles = over_seam;
        }
        let tempo = match continues && last.frame == eval.frame && cycles == 0.0 {
            true => eval.get(&self.state).tempo.into(),
            false if cycles.abs() < fastest => cycles / f64::from(eval.dt),
            false => 0.0,
        };
        tick.fires_events &= cycles >= 0.0;
        let before = wrapped(clip, from);
        let after = before + cycles;
        let is_finished = if clip.is_loop { after >= 1.0 } else { to >= 1.0 };
        let pace = if tick.dt > 0.0 { cycles.abs() / tick.dt } else { 0.0 };
        Span { before, after, phase: wrapped(clip, to), is_finished, tempo, pace }
    }
}

fn given_time(eval: &mut EvalContext<'_>, port: &Port) -> f32 {
    let time = eval.float(port);
    if time.is_nan() { 0.0 } else { time.clamp(-MAX_TIME, MAX_TIME) }
}

/// How many cycles a time of the clip lies from the start of its range. It is within 0…1 unless the clip loops.
fn cycles_at(clip: &CompressedClip, time: f32) -> f64 {
    let cycles = if clip.length > 0.0 { (f64::from(time) - f64::from(clip.from)) / clip.length } else { 0.0 };
    // A time that the host has rounded still reaches the end.
    let is_at_end = (1.0 - cycles) * clip.length <= TIME_EPSILON;
    match clip.is_loop {
        true => cycles,
        false if is_at_end => 1.0,
        false => cycles.max(0.0),
    }
}

fn wrapped(clip: &CompressedClip, cycles: f64) -> f64 {
    if clip.is_loop { cycles - cycles.floor() } else { cycles }
}

impl Node for Player {
    fn advance(&self, eval: &mut EvalContext<'_>, mut tick: Tick) -> UpdateResult {
        let Some(clip) = self.clip(eval) else {
            eval.set_output(self.finished_output, true);
            return UpdateResult::default();
        };
        let Span { before, after, phase, is_finished, tempo, pace } = match &self.time {
            Some(time) => self.follow(eval, clip, &mut tick, time),
            None => self.play(eval, clip, tick),
        };
        eval.put(&self.state, State { phase: Clock::new(phase), tempo: tempo as f32 });

        let span = [before * clip.length, after * clip.length];
        let now = phase * clip.length;
        if !self.events.is_empty() && !eval.is_probing {
            self.fire_events(eval, clip, tick, span, now, pace * clip.length);
        }
        eval.set_output(self.time_output, clip.from + now as f32);
        eval.set_output(self.phase_output, phase as f32);
        if is_finished {
            eval.set_output(self.finished_output, true);
        }
        UpdateResult { step: clip.travel(span[0], span[1]), replaced_share: 0.0 }
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        let Some(clip) = self.clip(eval) else {
            out.parts_mut().0.copy_from_slice(eval.rest.parts().0);
            out.contacts_mut().fill(0.0);
            return RootMotionDelta::ZERO;
        };
        let State { phase, tempo } = eval.get(&self.state);
        let time = phase.get().clamp(0.0, 1.0) * clip.length;
        let speed = f64::from(tempo) * clip.length;
        clip.sample(eval.sampler(), time + f64::from(ahead) * speed, out);
        if eval.is_capturing { clip.velocity(time) * speed as f32 } else { RootMotionDelta::ZERO }
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        let Some(clip) = self.clip(eval).filter(|clip| clip.length > 0.0) else {
            return Status { remaining: 0.0, is_loop: false, ..Status::ENDLESS };
        };
        let State { phase, tempo } = eval.get(&self.state);
        let rate = f64::from(eval.float(&self.rate).clamp(-100.0, 100.0));
        let phase = phase.get().clamp(0.0, 1.0);
        let phase = if rate < 0.0 { 1.0 - phase } else { phase };
        let left = if clip.is_loop && phase == 1.0 { 1.0 } else { 1.0 - phase };
        Status {
            period: if rate.abs() > 1e-6 { clip.length / rate.abs() } else { 0.0 },
            phase,
            remaining: if left > 0.0 { left / f64::from(tempo.abs()) } else { 0.0 },
            is_loop: clip.is_loop,
        }
    }

    fn is_driven(&self) -> bool {
        self.time.is_some()
    }

    fn given_phase(&self, eval: &mut EvalContext<'_>) -> Option<f64> {
        let port = self.time.as_ref().map(|(port, _)| port).or(self.start.as_ref())?;
        let clip = self.clip(eval)?;
        let phase = wrapped(clip, cycles_at(clip, given_time(eval, port)));
        Some(if eval.float(&self.rate) < 0.0 { 1.0 - phase } else { phase })
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        self.clip.as_deref().map(|clip| TypicalClip { clip, cycles: 1 })
    }
}
