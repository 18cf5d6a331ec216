//! Plays motion databases: the position in the playing clip, and the clips that are fading out.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, MapEach};
use kinerig_math::{Real, WideRow};
use kinerig_playback::matching::{Database, DatabaseClip, MAX_COLUMNS, PoseUsage};
use kinerig_playback::storage::Reader;
use kinerig_playback::{Chain, PoseRows, RootMotionDelta, pose};
use kinerig_runtime::pose_tree::{EvalContext, OutputSlot, Port, StateHandle};
use kinerig_solve::search::{MAX_NEIGHBOURS, SearchMode};
use kinerig_solve::steering::wrap_angle;

use super::explain::{Explainer, Record};
use super::goal::Goal;
use super::library::{Advance, Choice, Library, Outlook, Pace, Wish};
use super::query::QueryInput;
use super::search::{BoundDatabase, BoundDatabases, PoseRef, RECENT_JUMPS, Rules};
use super::skeleton_map::SkeletonMap;
use super::tables::{TableSettings, Tables};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::cooked::SectionKey;
use crate::document::Text;
use crate::operators::motion::non_negative;

pub(super) const MAX_DATABASES: usize = 16;
const MAX_TAGS: usize = 24;
const MAX_BLENDS: usize = 8;

/// A playback position between two poses of a database.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cursor {
    pose_ref: PoseRef,
    /// How far it is towards the next pose, within 0…1.
    fraction: f32,
    /// The progress of its fade over the older cursors. A duration of 0 hides them.
    elapsed: f32,
    duration: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct BlendStack {
    /// The playing clip, and then those that fade out, newest first.
    cursors: [Cursor; MAX_BLENDS + 1],
    /// The poses that were last jumped to, and the seconds for which each is still barred.
    recent: [PoseRef; RECENT_JUMPS],
    barred: [f32; RECENT_JUMPS],
}

pub(super) struct DatabaseLibrary {
    /// False if a file is faulty or there is no model.
    pub is_complete: bool,
    databases: Arc<BoundDatabases>,
    feet: Vec<Chain>,
    /// For each pair of databases, where each feature column of the second is among those of the first.
    columns: Vec<Vec<Vec<Option<usize>>>>,
    when: Vec<Option<Port>>,
    /// Each tag's `require` and `exclude` ports.
    tags: Vec<[Port; 2]>,
    /// The blend time of a jump, and that of a jump between a mirrored clip and a plain one.
    durations: [f32; 2],
    /// If jumps fade: the coefficients of the fade's cubic, and how many clips may fade out at once.
    fade: Option<([f32; 3], usize)>,
    reselect: f32,
    stack: StateHandle<BlendStack>,
    record: StateHandle<Record>,
    goal: StateHandle<Goal>,
    active: OutputSlot,
}

fn search_mode(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> SearchMode {
    match cx.read.word(item, "search") {
        "brute-force" => SearchMode::BruteForce,
        "approximate" => {
            let limits = [("components", MAX_COLUMNS), ("leaf-size", 4096), ("neighbours", MAX_NEIGHBOURS)];
            let [components, leaf_size, neighbours] = limits.map_each(|(name, max)| count(cx, item, name, max));
            SearchMode::Approximate { components, leaf_size, neighbours }
        }
        _ => SearchMode::Exact,
    }
}

fn count(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, name: &str, most: usize) -> usize {
    let count = cx.read.integer(item, name).unwrap_or(1);
    if !(1..=most as i32).contains(&count) {
        cx.read.report(item.error_at(name, format!("`{name}` must lie within 1…{most}")));
    }
    count.clamp(1, most as i32) as usize
}

/// The tables of the database at `path`: those that are cached, or else new ones.
fn tables(cx: &PoseNodeContext<'_>, path: String, database: &Database, settings: TableSettings) -> Tables {
    let key = SectionKey::cache(&path, &format!("{settings:?}"));
    let read = |mut input: Reader| Tables::read(&mut input, database, settings.mode);
    cx.cached(&key).and_then(read).unwrap_or_else(|| {
        let tables = Tables::new(database, settings);
        // Those that are kept are shared with the next rig.
        cx.keep_section(&key, &|out| tables.write(out)).and_then(read).unwrap_or(tables)
    })
}

impl DatabaseLibrary {
    /// `sources` are the elements and attributes that name the `decoded` files.
    pub fn new(
        cx: &PoseNodeContext<'_>,
        item: TypedElement<'_>,
        sources: &[(TypedElement<'_>, &str)],
        decoded: Vec<Option<(SkeletonMap, Database)>>,
    ) -> Self {
        let number = |item: TypedElement<'_>, name| cx.read.float(item, name).unwrap_or(0.0).clamp(-1e9, 1e9);
        let mode = search_mode(cx, item);
        let base_bias = number(item, "base-bias");
        let is_complete = !sources.is_empty() && decoded.iter().all(Option::is_some);
        let tag_names: Vec<&str> =
            item.children("tag").map(|tag| cx.read.name(tag, "name").unwrap_or_default()).collect_vec();
        let known: Vec<&str> =
            decoded.iter().flatten().flat_map(|(_, database)| &database.tags).map(String::as_str).collect_vec();
        for (index, (tag, name)) in item.children("tag").zip(&tag_names).enumerate() {
            if index >= MAX_TAGS {
                cx.read.report(tag.element.error(format!("`<motion-matching>` takes up to {MAX_TAGS} tags")));
            } else if is_complete && !known.contains(name) {
                cx.read.report(tag.error_at("name", format!("no pose has the tag `{name}`")).suggesting(
                    name,
                    "the database",
                    known.iter().copied(),
                ));
            }
        }
        let stored = || decoded.iter().flatten().map(|(_, database)| database);
        let needs_idle = stored().all(|database| !database.has_idle);
        let stored_names: Vec<String> =
            stored().flat_map(|database| &database.clips).map(DatabaseClip::label).collect_vec();
        let lengths: Vec<usize> = stored().map(|database| database.marks.count()).collect_vec();
        let mut all = Vec::new();
        let mut when = Vec::new();
        let mut feet = None;
        for (&(element, attribute), decoded) in sources.iter().zip(decoded) {
            let is_child = attribute == "src";
            when.push(is_child.then(|| cx.port(element, "when")));
            let bias = if is_child { number(element, "bias") } else { 0.0 };
            let Some((mut skeleton_map, database)) = decoded else { continue };
            let bit = |name: &&str| database.tags.iter().position(|tag| tag == name).map_or(0, |bit| 1 << bit);
            let tag_bits = tag_names.iter().take(MAX_TAGS).map(bit).collect_vec();
            let name = element.element.attribute(attribute).unwrap_or_default();
            let query = cx.floats(&format!("query {name}"), database.schema.width());
            let settings = TableSettings { needs_idle, base_bias, idle_bias: number(item, "idle-bias"), bias, mode };
            let tables =
                tables(cx, element.element.value(attribute).map(Text::path).unwrap_or_default(), &database, settings);
            let mut bound = BoundDatabase::new(name, database, tables, &mut skeleton_map);
            bound.tag_bits = tag_bits;
            bound.query = query;
            all.push(bound);
            feet.get_or_insert(skeleton_map.feet);
        }
        let labels: Vec<Vec<String>> = all.iter().map(|bound| bound.schema.labels()).collect_vec();
        let map = |from: &Vec<String>, to: &Vec<String>| {
            to.iter().map(|label| from.iter().position(|other| other == label)).collect_vec()
        };
        let names: Vec<String> = all.iter().flat_map(|bound| bound.clips.iter().map(DatabaseClip::label)).collect_vec();
        let stack = cx.state(&format!("deck {stored_names:?} {lengths:?}"));

        let duration = non_negative(cx, item, "duration");
        let fade = (cx.read.word(item, "blend") == "fade").then(|| {
            let curve = match cx.read.word(item, "curve") {
                "linear" => [1.0, 0.0, 0.0],
                "ease-out" => [3.0, -3.0, 1.0],
                _ => [0.0, 3.0, -2.0],
            };
            (curve, count(cx, item, "max-blends", MAX_BLENDS))
        });
        let [continuing_bias, mirror_bias] = ["continuing-bias", "mirror-bias"].map_each(|name| number(item, name));
        let [contact_bias, jump_threshold] =
            ["contact-bias", "jump-threshold"].map_each(|name| non_negative(cx, item, name));
        let databases = Arc::new(BoundDatabases { all, continuing_bias, mirror_bias, contact_bias, jump_threshold });
        let record = cx.state("record");
        let goal = cx.state("goal");
        if is_complete {
            cx.probe(Explainer::of_databases(item, &record, &goal, Arc::clone(&databases)));
        }
        Self {
            columns: labels.iter().map(|from| labels.iter().map(|to| map(from, to)).collect_vec()).collect_vec(),
            feet: feet.unwrap_or_default(),
            tags: item
                .children("tag")
                .map(|tag| ["require", "exclude"].map_each(|name| cx.port(tag, name)))
                .collect_vec(),
            durations: [
                duration,
                if item.has("mirror-duration") { non_negative(cx, item, "mirror-duration") } else { duration },
            ],
            reselect: non_negative(cx, item, "reselect"),
            active: cx.states(names),
            is_complete,
            databases,
            when,
            fade,
            stack,
            record,
            goal,
        }
    }

    fn locate(&self, cursor: &Cursor) -> (&BoundDatabase, usize) {
        let (database, pose) = self.databases.locate(cursor.pose_ref);
        (&self.databases.all[database], pose)
    }

    /// The pose that playback continues from at the end of a run: the start of the loop, or of the follow-up clip.
    fn continuation(database: &BoundDatabase, end: usize) -> Option<usize> {
        let index = database.poses[end].clip as usize;
        let clip = &database.clips[index];
        let is_last = end + 1 == database.starts[index] + database.clips[index].poses;
        let next = database.starts[if clip.is_loop { index } else { clip.follow_up? }];
        (is_last && database.poses[next].usage() != PoseUsage::Excluded && database.poses[next].run_end as usize > next)
            .then_some(next)
    }

    /// Moves a cursor on by seconds of its clip, and gives the root's motion.
    fn advance_cursor(&self, cursor: &mut Cursor, mut seconds: f64) -> RootMotionDelta {
        const MAX_POSES: usize = 4096;
        let (database, mut pose) = self.locate(cursor);
        let mut fraction = f64::from(cursor.fraction.clamp(0.0, 1.0));
        let mut step = RootMotionDelta::ZERO;
        for _ in 0..MAX_POSES {
            if database.poses[pose].run_end as usize == pose {
                // Only a loop ends where its continuation starts. Any other is jumped to, so that the seam is blended.
                let Some(next) = Self::continuation(database, pose).filter(|_| database.clip(pose).is_loop) else {
                    break;
                };
                pose = next;
            }
            let interval = f64::from(database.clip(pose).interval);
            let part = (seconds / interval).min(1.0 - fraction);
            step = step.then(database.poses[pose].step * part as f32);
            fraction += part;
            seconds -= part * interval;
            if fraction < 1.0 - 1e-4 {
                break;
            }
            pose += 1;
            fraction = 0.0;
        }
        cursor.pose_ref.pose = pose as f32;
        cursor.fraction = fraction as f32;
        step
    }

    /// The two poses around a time near a cursor, and the way from the first to the second.
    fn keys_at(&self, cursor: &Cursor, ahead: f32) -> (&BoundDatabase, [usize; 2], f32) {
        let (database, pose) = self.locate(cursor);
        let clip = database.clip(pose);
        let first = database.starts[database.poses[pose].clip as usize];
        let position = (pose - first) as f32 + cursor.fraction + ahead / clip.interval;
        let last = (clip.poses - 1) as f32;
        let position =
            if clip.is_loop && !(0.0..=last).contains(&position) { position.rem_euclid(last) } else { position }
                .max(0.0)
                .min(last);
        let key = (position as usize).min(clip.poses - 2);
        (database, [first + key, first + key + 1], position - key as f32)
    }

    fn sample_at(&self, eval: &mut EvalContext<'_>, cursor: &Cursor, ahead: f32, out: &mut PoseRows) {
        let (database, keys, fraction) = self.keys_at(cursor, ahead);
        let clip = database.poses[keys[0]].clip as usize;
        database.joints.sample(eval.sampler(), clip, (keys[0] - database.starts[clip]) as f32 + fraction, out);
        database.write_contacts(keys, fraction, out);
    }

    /// Search rules with only the filters set: the tags, and the enabled databases.
    fn filters(&self, eval: &mut EvalContext<'_>) -> Rules {
        let mut bits = |ports: &mut dyn Iterator<Item = Option<&Port>>| {
            ports
                .enumerate()
                .fold(0u32, |bits, (bit, port)| bits | u32::from(port.is_none_or(|port| eval.is_true(port))) << bit)
                as f32
        };
        let [required, excluded] = [0, 1].map_each(|i| bits(&mut self.tags.iter().map(|tag| Some(&tag[i]))));
        Rules { required, excluded, enabled: bits(&mut self.when.iter().map(Option::as_ref)), ..Rules::zeroed() }
    }

    /// The pose that a cursor is nearest to, and how far it is from that.
    fn nearest(&self, cursor: &Cursor) -> (PoseRef, f32) {
        let (database, pose) = self.locate(cursor);
        let on = f32::from(cursor.fraction > 0.5 && database.poses[pose].run_end as usize > pose);
        (PoseRef { pose: pose as f32 + on, ..cursor.pose_ref }, cursor.fraction - on)
    }

    /// How many cursors are in use.
    fn depth(stack: &BlendStack) -> usize {
        stack.cursors.iter().take(MAX_BLENDS).take_while(|cursor| cursor.duration > 0.0).count() + 1
    }
}

impl Library for DatabaseLibrary {
    type Jump = Cursor;

    fn feet(&self) -> &[Chain] {
        &self.feet
    }

    fn history_duration(&self) -> f32 {
        self.databases.all.iter().map(|database| database.schema.history_seconds()).fold(0.0, f32::max)
    }

    fn measures_bones(&self) -> bool {
        self.databases.all.len() > 1
    }

    fn remaining(&self, eval: &mut EvalContext<'_>) -> f64 {
        let cursor = eval.edit(&self.stack).cursors[0];
        let (database, pose) = self.locate(&cursor);
        let end = database.poses[pose].run_end as usize;
        let mut wrapped = 0;
        if database.clip(pose).is_loop
            && let Some(next) = Self::continuation(database, end)
        {
            let next_end = database.poses[next].run_end as usize;
            if next_end == end {
                return f64::INFINITY;
            }
            wrapped = next_end - next;
        }
        ((end - pose + wrapped) as f64 - f64::from(cursor.fraction)).max(0.0) * f64::from(database.clip(pose).interval)
    }

    fn is_filtered_out(&self, eval: &mut EvalContext<'_>) -> bool {
        if self.tags.is_empty() && self.when.iter().all(Option::is_none) {
            return false;
        }
        let rules = self.filters(eval);
        let playing = self.databases.locate(eval.edit(&self.stack).cursors[0].pose_ref);
        // If no pose passes, the regular searches are enough to find out when one does.
        self.databases.filter_rejection(&rules, playing).is_some() && eval.edit(&self.record).has_winner != 0.0
    }

    fn search(&self, eval: &mut EvalContext<'_>, query: &QueryInput<'_>) -> Choice<Cursor> {
        let stack = eval.get(&self.stack);
        let databases = &*self.databases;
        let (mut playing, mut fraction) = self.nearest(&stack.cursors[0]);
        let (index, pose) = databases.locate(playing);
        let has_ended = self.remaining(eval) <= 0.0;
        let continuation = Self::continuation(&databases.all[index], pose).filter(|_| has_ended && !query.is_start);
        let pose = continuation.unwrap_or(pose);
        playing.pose = pose as f32;
        fraction = if continuation.is_some() { 0.0 } else { fraction };
        let mut rules = Rules { playing, ..self.filters(eval) };
        if !query.is_start {
            let can_continue =
                (!has_ended || continuation.is_some()) && databases.filter_rejection(&rules, (index, pose)).is_none();
            rules = Rules {
                playing_state: 1.0 + f32::from(can_continue),
                recent: stack.recent,
                barred: stack.barred,
                ..rules
            };
        }
        for (database, columns) in databases.all.iter().zip(&self.columns[index]) {
            let playing_database = &databases.all[index];
            let value = |column: usize| {
                columns[column]
                    .filter(|_| !query.is_start)
                    .map(|at| playing_database.schema.denormalize(at, playing_database.index.features(pose)[at]))
            };
            query.fill(
                &database.schema,
                &database.bones,
                &value,
                database.index.features(database.stillest),
                &mut eval.data[database.query.clone()],
            );
        }
        let goal = eval.get(&self.goal);
        let mut found = databases.search(eval.set, &rules, &goal, eval.data);
        if found.1 == f32::INFINITY {
            rules.is_lenient = 1.0;
            found = databases.search(eval.set, &rules, &goal, eval.data);
        }
        let (winner, cost) = found;
        let count = eval.get(&self.record).count;
        let chosen = winner.unwrap_or(playing);
        let jumps = f32::from(winner.is_some());
        eval.put(
            &self.record,
            Record { count: Record::next(count), rules, winner: chosen, jumps, has_winner: cost.is_finite().into() },
        );

        let idle_pose = query.is_start.then(|| PoseRef { database: 0.0, pose: databases.all[0].stillest as f32 });
        let target = winner.or(continuation.map(|_| playing)).or(idle_pose);
        let changes_mirror = target.is_some_and(|target| {
            databases.is_mirrored(databases.locate(target)) != databases.is_mirrored((index, pose))
        });
        let duration = self.durations[usize::from(changes_mirror)];
        // The jump lands as far from its pose as the old cursor was from its own, since that is what was compared.
        let jump = target.map(|pose_ref| {
            let (database, pose) = self.locate(&Cursor { pose_ref, ..Cursor::zeroed() });
            let is_behind = fraction < 0.0 && pose > 0 && database.poses[pose - 1].run_end as usize >= pose;
            let (back, fraction) =
                if is_behind { (1.0, 1.0 + fraction) } else { (0.0, fraction.max(0.0) * f32::from(!query.is_start)) };
            Cursor {
                pose_ref: PoseRef { pose: pose as f32 - back, ..pose_ref },
                fraction,
                elapsed: 0.0,
                duration: if self.fade.is_some() { duration } else { 0.0 },
            }
        });
        Choice { jump, duration, inertializes: self.fade.is_none_or(|(_, max)| Self::depth(&stack) > max), cost }
    }

    fn jump(&self, eval: &mut EvalContext<'_>, cursor: Cursor, is_cut: bool) {
        let mut stack = if is_cut { BlendStack::zeroed() } else { eval.get(&self.stack) };
        stack.cursors.rotate_right(1);
        stack.cursors[0] = cursor;
        stack.cursors[if is_cut { 0 } else { self.fade.map_or(0, |(_, max)| max) }].duration = 0.0;
        stack.recent.rotate_right(1);
        stack.barred.rotate_right(1);
        stack.recent[0] = cursor.pose_ref;
        stack.barred[0] = self.reselect;
        eval.edit(&self.goal).note_jump();
        eval.put(&self.stack, stack);
    }

    fn advance(&self, eval: &mut EvalContext<'_>, dt: f64, rate: f64) -> Advance {
        eval.edit(&self.goal).advance(dt as f32);
        let stack = eval.edit(&self.stack);
        let mut own = RootMotionDelta::ZERO;
        let mut mixed = RootMotionDelta::ZERO;
        stack.barred.iter_mut().for_each(|left| *left = (*left - dt as f32).max(0.0));
        let depth = Self::depth(stack);
        let (database, before) = self.locate(&stack.cursors[0]);
        let contacts_around = |pose: usize| {
            let record = &database.poses[pose];
            [record.contacts, database.poses[(pose + 1).min(record.run_end as usize)].contacts]
        };
        let contact = |cursor: &Cursor, bits: [u16; 2], foot: usize| {
            f32::from(bits[0] >> foot & 1).mix(f32::from(bits[1] >> foot & 1), cursor.fraction)
        };
        let first = stack.cursors[0];
        for (age, cursor) in stack.cursors[..depth].iter_mut().enumerate().rev() {
            own = self.advance_cursor(cursor, dt * rate);
            let middle = (cursor.elapsed + dt as f32 * 0.5) / cursor.duration;
            let weight =
                self.fade.filter(|_| age + 1 < depth).map_or(1.0, |(curve, _)| pose::cubic_ease(middle, curve));
            mixed = mixed.mix(own, weight);
            cursor.elapsed = (cursor.elapsed + dt as f32).min(cursor.duration);
            cursor.duration *= f32::from(cursor.elapsed < cursor.duration);
        }
        let last = stack.cursors[0];
        let before = contacts_around(before);
        let after = contacts_around(self.locate(&last).1);
        let contacts = std::array::from_fn(|foot| (contact(&first, before, foot) + contact(&last, after, foot)) * 0.5);
        Advance { own, fading: mixed - own, contacts }
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) {
        let cursor = eval.edit(&self.stack).cursors[0];
        self.sample_at(eval, &cursor, ahead, out);
    }

    fn velocity(&self, eval: &EvalContext<'_>) -> RootMotionDelta {
        let cursor = eval.get(&self.stack).cursors[0];
        let (database, pose) = self.locate(&cursor);
        database.poses[pose].step * (1.0 / database.clip(pose).interval)
    }

    fn aim(&self, eval: &mut EvalContext<'_>, wish: Wish, elapsed: Option<f32>) -> Pace {
        let rules = &self.filters(eval);
        let databases = &*self.databases;
        let gaits = databases.all.iter().enumerate().flat_map(|(index, database)| {
            let gaits = database.travel.gaits.iter().copied();
            gaits.filter(move |gait| databases.filter_rejection(rules, (index, gait.pose)).is_none())
        });
        let mut goal = eval.get(&self.goal);
        let pace = goal.aim(wish.velocity, gaits);
        let (database, pose) = self.locate(&eval.get(&self.stack).cursors[0]);
        match elapsed {
            Some(elapsed) => {
                goal.follow(&database.travel, pose, &database.spreads, wrap_angle(wish.yaw + pace.turn), elapsed)
            }
            None => goal.begin(),
        }
        eval.put(&self.goal, goal);
        pace
    }

    fn outlook(&self, eval: &EvalContext<'_>) -> Option<Outlook> {
        const TURN_HORIZON: f32 = 1.5;
        const SPEED_HORIZON: f32 = 0.1;
        let (database, pose) = self.locate(&eval.get(&self.stack).cursors[0]);
        let travel = &database.travel;
        let drifts = eval.get(&self.goal).is_on_course() && !database.clip(pose).is_loop;
        Some(Outlook {
            turns: travel.turns_within(pose, TURN_HORIZON),
            drifting_speed: drifts.then(|| travel.velocities[travel.later(pose, SPEED_HORIZON)].distance()),
        })
    }

    fn is_fading(&self, eval: &EvalContext<'_>) -> bool {
        self.fade.is_some() && Self::depth(&eval.get(&self.stack)) > 1
    }

    fn sample_faded(&self, eval: &mut EvalContext<'_>, ahead: f32, rate: f32, profile: &[WideRow], out: &mut PoseRows) {
        let Some((curve, _)) = self.fade else { return self.sample(eval, ahead * rate, out) };
        let stack = eval.get(&self.stack);
        let oldest = Self::depth(&stack) - 1;
        let newer = &stack.cursors;
        self.sample_at(eval, &newer[oldest], ahead * rate, out);
        eval.with_pose(|eval, over| {
            for cursor in newer[..oldest].iter().rev() {
                self.sample_at(eval, cursor, ahead * rate, over);
                pose::fade(eval.set, out, over, (cursor.elapsed + ahead) / cursor.duration, curve, profile);
            }
        });
        let (database, keys, fraction) = self.keys_at(&newer[0], ahead * rate);
        database.write_contacts(keys, fraction, out);
    }

    fn publish_state(&self, eval: &mut EvalContext<'_>) -> f32 {
        let cursor = eval.edit(&self.stack).cursors[0];
        let (index, pose) = self.databases.locate(cursor.pose_ref);
        let databases = &self.databases.all;
        let earlier: usize = databases[..index].iter().map(|database| database.clips.len()).sum();
        eval.set_output(self.active, (earlier + databases[index].poses[pose].clip as usize + 1) as f32);
        databases[index].time(pose) + cursor.fraction * databases[index].clip(pose).interval
    }
}
