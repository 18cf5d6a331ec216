//! Plays databases: the place in a clip, and the clips that are fading out.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::matching::{Database, DatabaseClip, MOST_COLUMNS, Use};
use kinerig_anim::playback::{Chain, PoseRows, RootMotionDelta, pose};
use kinerig_math::{Real, WideRow};
use kinerig_runtime::pose_tree::{EvalContext, OutputSlot, Port, StateHandle};
use kinerig_solve::search::{MOST_NEIGHBOURS, SearchMode};

use super::explain::{Explainer, Record};
use super::fit::Fit;
use super::library::{Choice, Library, Stride};
use super::query::QueryInput;
use super::search::{BoundDatabase, BoundDatabases, PoseRef, REMEMBERED, Rules};
use crate::bind::{PoseNodeContext, TypedElement};
use crate::operators::motion::amount;

pub(super) const MOST_DATABASES: usize = 16;
const MOST_TAGS: usize = 24;
const MOST_BLENDS: usize = 8;

/// A place between two poses.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cursor {
    spot: PoseRef,
    /// Towards the next pose, within 0…1.
    fraction: f32,
    /// Of its fading in over those before it; a duration of 0 covers them.
    elapsed: f32,
    duration: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct BlendStack {
    /// The playing clip, and then those that fade out, newest first.
    cursors: [Cursor; MOST_BLENDS + 1],
    recent: [PoseRef; REMEMBERED],
    barred: [f32; REMEMBERED],
}

pub(super) struct Databases {
    /// False if a file is faulty or there is no model.
    pub is_whole: bool,
    shelves: Arc<BoundDatabases>,
    feet: Vec<Chain>,
    /// For each pair of databases, each column of the second among those of the first.
    columns: Vec<Vec<Vec<Option<usize>>>>,
    when: Vec<Option<Port>>,
    /// `require` and `exclude`.
    tags: Vec<[Port; 2]>,
    /// Of a jump, and of one that changes the mirror.
    durations: [f32; 2],
    /// The coefficients of the fade's cubic, and how many may fade out.
    fade: Option<([f32; 3], usize)>,
    reselect: f32,
    deck: StateHandle<BlendStack>,
    record: StateHandle<Record>,
    active: OutputSlot,
}

fn search_mode(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> SearchMode {
    match cx.read.word(item, "search") {
        "brute-force" => SearchMode::BruteForce,
        "approximate" => {
            let limits = [("components", MOST_COLUMNS), ("leaf-size", 4096), ("neighbours", MOST_NEIGHBOURS)];
            let [components, leaf_size, neighbours] = limits.map(|(name, most)| count(cx, item, name, most));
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

impl Databases {
    /// `named` are the elements and attributes that name the `decoded` files.
    pub fn new(
        cx: &PoseNodeContext<'_>,
        item: TypedElement<'_>,
        named: &[(TypedElement<'_>, &str)],
        decoded: Vec<Option<(Fit, Database)>>,
    ) -> Self {
        let number = |item: TypedElement<'_>, name| cx.read.float(item, name).unwrap_or(0.0).clamp(-1e9, 1e9);
        let mode = search_mode(cx, item);
        let base_bias = number(item, "base-bias");
        let is_whole = !named.is_empty() && decoded.iter().all(Option::is_some);
        let tag_names: Vec<&str> =
            item.children("tag").map(|tag| cx.read.name(tag, "name").unwrap_or_default()).collect();
        let known: Vec<&str> =
            decoded.iter().flatten().flat_map(|(_, database)| &database.tags).map(String::as_str).collect();
        for (index, (tag, name)) in item.children("tag").zip(&tag_names).enumerate() {
            if index >= MOST_TAGS {
                cx.read.report(tag.element.error(format!("`<motion-matching>` takes up to {MOST_TAGS} tags")));
            } else if is_whole && !known.contains(name) {
                cx.read.report(tag.error_at("name", format!("no pose has the tag `{name}`")).suggesting(
                    name,
                    "the database",
                    known.iter().copied(),
                ));
            }
        }
        let mut all = Vec::new();
        let mut when = Vec::new();
        let mut feet = None;
        for (&(element, attribute), decoded) in named.iter().zip(decoded) {
            let is_child = attribute == "src";
            when.push(is_child.then(|| cx.port(element, "when")));
            let bias = if is_child { number(element, "bias") } else { 0.0 };
            let Some((mut fit, database)) = decoded else { continue };
            let bit = |name: &&str| database.tags.iter().position(|tag| tag == name).map_or(0, |bit| 1 << bit);
            let tag_bits = tag_names.iter().take(MOST_TAGS).map(bit).collect();
            let name = element.element.attribute(attribute).unwrap_or_default();
            let query = cx.floats(&format!("query {name}"), database.schema.width());
            let mut shelf =
                BoundDatabase::new(name, database, &mut fit, [base_bias, number(item, "idle-bias"), bias], mode);
            shelf.tag_bits = tag_bits;
            shelf.query = query;
            all.push(shelf);
            feet.get_or_insert(fit.feet);
        }
        let labels: Vec<Vec<String>> = all.iter().map(|shelf| shelf.schema.labels()).collect();
        let map = |from: &Vec<String>, to: &Vec<String>| {
            to.iter().map(|label| from.iter().position(|other| other == label)).collect()
        };
        let names: Vec<String> = all.iter().flat_map(|shelf| shelf.takes.iter().map(DatabaseClip::label)).collect();
        let deck =
            cx.state(&format!("deck {names:?} {:?}", all.iter().map(|shelf| shelf.marks.len()).collect::<Vec<_>>()));

        let duration = amount(cx, item, "duration");
        let fade = (cx.read.word(item, "blend") == "fade").then(|| {
            let curve = match cx.read.word(item, "curve") {
                "linear" => [1.0, 0.0, 0.0],
                "ease-out" => [3.0, -3.0, 1.0],
                _ => [0.0, 3.0, -2.0],
            };
            (curve, count(cx, item, "max-blends", MOST_BLENDS))
        });
        let [continuing_bias, mirror_bias] = ["continuing-bias", "mirror-bias"].map(|name| number(item, name));
        let [contact_bias, jump_threshold] = ["contact-bias", "jump-threshold"].map(|name| amount(cx, item, name));
        let shelves = Arc::new(BoundDatabases { all, continuing_bias, mirror_bias, contact_bias, jump_threshold });
        let record = cx.state("record");
        if is_whole {
            cx.probe(Explainer::of_databases(item, &record, Arc::clone(&shelves)));
        }
        Self {
            columns: labels.iter().map(|from| labels.iter().map(|to| map(from, to)).collect()).collect(),
            feet: feet.unwrap_or_default(),
            tags: item.children("tag").map(|tag| ["require", "exclude"].map(|name| cx.port(tag, name))).collect(),
            durations: [
                duration,
                if item.has("mirror-duration") { amount(cx, item, "mirror-duration") } else { duration },
            ],
            reselect: amount(cx, item, "reselect"),
            active: cx.states(names),
            is_whole,
            shelves,
            when,
            fade,
            deck,
            record,
        }
    }

    fn shelf(&self, cursor: &Cursor) -> (&BoundDatabase, usize) {
        let (shelf, pose) = self.shelves.locate(cursor.spot);
        (&self.shelves.all[shelf], pose)
    }

    /// The pose that playing goes on from when it reaches the end of a run.
    fn sequel(shelf: &BoundDatabase, end: usize) -> Option<usize> {
        let index = shelf.take_of[end] as usize;
        let take = &shelf.takes[index];
        let is_last = end + 1 == shelf.starts[index] + shelf.takes[index].poses;
        let next = shelf.starts[if take.is_loop { index } else { take.follow_up? }];
        (is_last && shelf.marks[next].usage != Use::Excluded && shelf.run_ends[next] as usize > next).then_some(next)
    }

    /// Moves a cursor on by seconds of its clip, and gives the root's motion.
    fn run(&self, cursor: &mut Cursor, mut seconds: f64) -> RootMotionDelta {
        const MOST_POSES: usize = 4096;
        let (shelf, mut pose) = self.shelf(cursor);
        let mut fraction = f64::from(cursor.fraction.clamp(0.0, 1.0));
        let mut step = RootMotionDelta::ZERO;
        for _ in 0..MOST_POSES {
            if shelf.run_ends[pose] as usize == pose {
                // Only a loop ends where its sequel starts. Any other is jumped to, so that the seam is blended.
                let Some(next) = Self::sequel(shelf, pose).filter(|_| shelf.take(pose).is_loop) else { break };
                pose = next;
            }
            let interval = f64::from(shelf.take(pose).interval);
            let part = (seconds / interval).min(1.0 - fraction);
            step = step.then(shelf.steps[pose] * part as f32);
            fraction = fraction + part;
            seconds = seconds - part * interval;
            if fraction < 1.0 - 1e-4 {
                break;
            }
            pose = pose + 1;
            fraction = 0.0;
        }
        cursor.spot.pose = pose as f32;
        cursor.fraction = fraction as f32;
        step
    }

    fn sample_at(&self, eval: &EvalContext<'_>, cursor: &Cursor, ahead: f32, out: &mut PoseRows) {
        let (shelf, pose) = self.shelf(cursor);
        let take = shelf.take(pose);
        let first = shelf.starts[shelf.take_of[pose] as usize];
        let place = (pose - first) as f32 + cursor.fraction + ahead / take.interval;
        let last = (take.poses - 1) as f32;
        let place = if take.is_loop && !(0.0..=last).contains(&place) { place.rem_euclid(last) } else { place }
            .max(0.0)
            .min(last);
        let key = (place as usize).min(take.poses - 2);
        shelf.keys.sample_between(eval.set, [first + key, first + key + 1], place - key as f32, out);
    }

    /// Only the tags and the databases.
    fn filters(&self, eval: &mut EvalContext<'_>) -> Rules {
        let mut bits = |ports: &mut dyn Iterator<Item = Option<&Port>>| {
            ports
                .enumerate()
                .fold(0u32, |bits, (bit, port)| bits | u32::from(port.is_none_or(|port| eval.is_true(port))) << bit)
                as f32
        };
        let [required, excluded] = [0, 1].map(|i| bits(&mut self.tags.iter().map(|tag| Some(&tag[i]))));
        Rules { required, excluded, enabled: bits(&mut self.when.iter().map(Option::as_ref)), ..Rules::zeroed() }
    }

    /// The pose that a cursor is nearest to, and how far it is from that.
    fn nearest(&self, cursor: &Cursor) -> (PoseRef, f32) {
        let (shelf, pose) = self.shelf(cursor);
        let on = f32::from(cursor.fraction > 0.5 && shelf.run_ends[pose] as usize > pose);
        (PoseRef { pose: pose as f32 + on, ..cursor.spot }, cursor.fraction - on)
    }

    /// How many cursors are in use.
    fn depth(deck: &BlendStack) -> usize {
        deck.cursors.iter().take(MOST_BLENDS).take_while(|cursor| cursor.duration > 0.0).count() + 1
    }
}

impl Library for Databases {
    type Jump = Cursor;

    fn feet(&self) -> &[Chain] {
        &self.feet
    }

    fn memory(&self) -> f32 {
        self.shelves.all.iter().map(|shelf| shelf.schema.memory()).fold(0.0, f32::max)
    }

    fn measures_bones(&self) -> bool {
        self.shelves.all.len() > 1
    }

    fn remaining(&self, eval: &mut EvalContext<'_>) -> f64 {
        let cursor = eval.edit(&self.deck).cursors[0];
        let (shelf, pose) = self.shelf(&cursor);
        let end = shelf.run_ends[pose] as usize;
        if shelf.take(pose).is_loop && Self::sequel(shelf, end).is_some_and(|next| shelf.run_ends[next] as usize == end)
        {
            return f64::INFINITY;
        }
        let wrapped = Self::sequel(shelf, end)
            .filter(|_| shelf.take(pose).is_loop)
            .map_or(0, |next| shelf.run_ends[next] as usize - next);
        ((end - pose + wrapped) as f64 - f64::from(cursor.fraction)).max(0.0) * f64::from(shelf.take(pose).interval)
    }

    fn is_refused(&self, eval: &mut EvalContext<'_>) -> bool {
        if self.tags.is_empty() && self.when.iter().all(Option::is_none) {
            return false;
        }
        let rules = self.filters(eval);
        let playing = self.shelves.locate(eval.edit(&self.deck).cursors[0].spot);
        // If no pose passes, the regular searches are enough to find out when one does.
        self.shelves.objection(&rules, playing).is_some() && eval.edit(&self.record).has_winner != 0.0
    }

    fn search(&self, eval: &mut EvalContext<'_>, ask: &QueryInput<'_>) -> Choice<Cursor> {
        let deck = eval.get(&self.deck);
        let shelves = &*self.shelves;
        let (mut playing, mut fraction) = self.nearest(&deck.cursors[0]);
        let (index, pose) = shelves.locate(playing);
        let has_ended = self.remaining(eval) <= 0.0;
        let sequel = Self::sequel(&shelves.all[index], pose).filter(|_| has_ended && !ask.is_start);
        let pose = sequel.unwrap_or(pose);
        playing.pose = pose as f32;
        fraction = if sequel.is_some() { 0.0 } else { fraction };
        let mut rules = Rules { playing, ..self.filters(eval) };
        if !ask.is_start {
            let can_go_on = (!has_ended || sequel.is_some()) && shelves.objection(&rules, (index, pose)).is_none();
            rules = Rules { standing: 1.0 + f32::from(can_go_on), recent: deck.recent, barred: deck.barred, ..rules };
        }
        for (shelf, columns) in shelves.all.iter().zip(&self.columns[index]) {
            let own = &shelves.all[index];
            let value = |column: usize| {
                columns[column]
                    .filter(|_| !ask.is_start)
                    .map(|at| own.schema.measured(at, own.index.features(pose)[at]))
            };
            ask.fill(
                &shelf.schema,
                &shelf.bones,
                &value,
                shelf.index.features(shelf.stillest),
                &mut eval.data[shelf.query.clone()],
            );
        }
        let mut found = shelves.search(eval.set, &rules, eval.data);
        if found.1 == f32::INFINITY {
            rules.is_lenient = 1.0;
            found = shelves.search(eval.set, &rules, eval.data);
        }
        let (winner, cost) = found;
        let count = eval.get(&self.record).count;
        let chosen = winner.unwrap_or(playing);
        let jumps = f32::from(winner.is_some());
        eval.put(
            &self.record,
            Record { count: Record::next(count), rules, winner: chosen, jumps, has_winner: cost.is_finite().into() },
        );

        let still = ask.is_start.then(|| PoseRef { shelf: 0.0, pose: shelves.all[0].stillest as f32 });
        let target = winner.or(sequel.map(|_| playing)).or(still);
        let flips = target
            .is_some_and(|target| shelves.is_mirrored(shelves.locate(target)) != shelves.is_mirrored((index, pose)));
        let duration = self.durations[usize::from(flips)];
        // The jump lands as far from its pose as the old cursor was from its own, since that is what was compared.
        let jump = target.map(|spot| {
            let (shelf, pose) = self.shelf(&Cursor { spot, ..Cursor::zeroed() });
            let is_behind = fraction < 0.0 && pose > 0 && shelf.run_ends[pose - 1] as usize >= pose;
            let (back, fraction) =
                if is_behind { (1.0, 1.0 + fraction) } else { (0.0, fraction.max(0.0) * f32::from(!ask.is_start)) };
            Cursor {
                spot: PoseRef { pose: pose as f32 - back, ..spot },
                fraction,
                elapsed: 0.0,
                duration: if self.fade.is_some() { duration } else { 0.0 },
            }
        });
        Choice { jump, duration, inertializes: self.fade.is_none_or(|(_, most)| Self::depth(&deck) > most), cost }
    }

    fn jump(&self, eval: &mut EvalContext<'_>, cursor: Cursor, is_cut: bool) {
        let mut deck = if is_cut { BlendStack::zeroed() } else { eval.get(&self.deck) };
        deck.cursors.rotate_right(1);
        deck.cursors[0] = cursor;
        deck.cursors[if is_cut { 0 } else { self.fade.map_or(0, |(_, most)| most) }].duration = 0.0;
        deck.recent.rotate_right(1);
        deck.barred.rotate_right(1);
        deck.recent[0] = cursor.spot;
        deck.barred[0] = self.reselect;
        eval.put(&self.deck, deck);
    }

    fn advance(&self, eval: &mut EvalContext<'_>, dt: f64, rate: f64) -> Stride {
        let deck = eval.edit(&self.deck);
        let mut own = RootMotionDelta::ZERO;
        let mut mixed = RootMotionDelta::ZERO;
        deck.barred.iter_mut().for_each(|left| *left = (*left - dt as f32).max(0.0));
        let depth = Self::depth(deck);
        let (shelf, before) = self.shelf(&deck.cursors[0]);
        let contact = |cursor: &Cursor, pose: usize, foot: usize| {
            let [from, to] = [pose, (pose + 1).min(shelf.run_ends[pose] as usize)]
                .map(|pose| f32::from(shelf.marks[pose].contacts >> foot & 1));
            from.mix(to, cursor.fraction)
        };
        let first = deck.cursors[0];
        for (age, cursor) in deck.cursors[..depth].iter_mut().enumerate().rev() {
            own = self.run(cursor, dt * rate);
            let middle = (cursor.elapsed + dt as f32 * 0.5) / cursor.duration;
            let weight = self.fade.filter(|_| age + 1 < depth).map_or(1.0, |(curve, _)| pose::eased(middle, curve));
            mixed = mixed.mix(own, weight);
            cursor.elapsed = (cursor.elapsed + dt as f32).min(cursor.duration);
            cursor.duration *= f32::from(cursor.elapsed < cursor.duration);
        }
        let last = deck.cursors[0];
        let after = self.shelf(&deck.cursors[0]).1;
        let contacts = std::array::from_fn(|foot| (contact(&first, before, foot) + contact(&last, after, foot)) * 0.5);
        Stride { own, fading: mixed - own, contacts }
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) {
        let cursor = eval.edit(&self.deck).cursors[0];
        self.sample_at(eval, &cursor, ahead, out);
    }

    fn velocity(&self, eval: &EvalContext<'_>) -> RootMotionDelta {
        let cursor = eval.get(&self.deck).cursors[0];
        let (shelf, pose) = self.shelf(&cursor);
        shelf.steps[pose] * (1.0 / shelf.take(pose).interval)
    }

    fn is_fading(&self, eval: &EvalContext<'_>) -> bool {
        self.fade.is_some() && Self::depth(&eval.get(&self.deck)) > 1
    }

    fn sample_faded(&self, eval: &mut EvalContext<'_>, ahead: f32, rate: f32, profile: &[WideRow], out: &mut PoseRows) {
        let Some((curve, _)) = self.fade else { return self.sample(eval, ahead * rate, out) };
        let deck = eval.get(&self.deck);
        let oldest = Self::depth(&deck) - 1;
        let newer = &deck.cursors;
        self.sample_at(eval, &newer[oldest], ahead * rate, out);
        eval.with_pose(|eval, over| {
            for cursor in newer[..oldest].iter().rev() {
                self.sample_at(eval, cursor, ahead * rate, over);
                pose::fade(eval.set, out, over, (cursor.elapsed + ahead) / cursor.duration, curve, profile);
            }
        });
    }

    fn show(&self, eval: &mut EvalContext<'_>) -> f32 {
        let cursor = eval.edit(&self.deck).cursors[0];
        let (index, pose) = self.shelves.locate(cursor.spot);
        let shelves = &self.shelves.all;
        let earlier: usize = shelves[..index].iter().map(|shelf| shelf.takes.len()).sum();
        eval.set_output(self.active, (earlier + shelves[index].take_of[pose] as usize + 1) as f32);
        shelves[index].time(pose) + cursor.fraction * shelves[index].take(pose).interval
    }
}
