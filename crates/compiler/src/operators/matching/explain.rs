//! Explains why a motion matching search chose the pose that it did.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, MapEach};
use kinerig_playback::matching::{Quantity, Schema};
use kinerig_runtime::pose_tree::StateHandle;
use kinerig_solve::search::distance;
use serde::Serialize;

use super::goal::Goal;
use super::search::{BoundDatabases, PoseRef, Rules};
use crate::bind::TypedElement;

/// The last search, as it is stored in a character's data.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// The number of searches, counted from 1. It wraps at 16 million.
    pub count: f32,
    pub rules: Rules,
    pub winner: PoseRef,
    pub jumps: f32,
    pub has_winner: f32,
}

impl Record {
    pub fn next(count: f32) -> f32 {
        if count < 16_000_000.0 { count + 1.0 } else { 1.0 }
    }
}

/// One pose, as a search saw it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The file, as the rig names it.
    pub database: String,
    /// The clip, with ` mirrored` after its name if it is that. A learned model has none.
    pub clip: String,
    /// In the source clip, in seconds.
    pub time: f32,
    /// The sum of the channels' costs and the bias.
    pub cost: f32,
    /// All of its biases together.
    pub bias: f32,
    /// Each channel's name and cost.
    pub channels: Vec<(String, f32)>,
    /// Each column's label, the query's value and this pose's, in metres, radians and seconds.
    pub features: Vec<(String, f32, f32)>,
    /// The points of its trajectory channels: the query's and this pose's, each to the root's left and ahead of it.
    #[serde(skip)]
    pub trajectory: Vec<[glam::Vec2; 2]>,
    /// Why it could not be chosen.
    pub filter: Option<&'static str>,
}

/// The last search of one `<motion-matching>`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The operator's id.
    pub operator: String,
    /// Which search it was, from 1. The count wraps at 16 million.
    pub number: u32,
    /// Whether the winner was jumped to.
    pub jumped: bool,
    /// `None` if every pose was barred.
    pub winner: Option<Candidate>,
    /// The pose that was playing.
    pub continuing: Option<Candidate>,
    /// The next best, each from another stretch of motion.
    pub runners_up: Vec<Candidate>,
    /// The poses that were asked about.
    pub named: Vec<Candidate>,
    /// The channels without which another stretch of motion would have won.
    pub deciding: Vec<String>,
    /// Every clip that it can play.
    #[serde(skip)]
    pub clips: Vec<String>,
}

enum Source {
    Databases(Arc<BoundDatabases>, StateHandle<Goal>),
    /// A learned model: its file, its schema, where the query, the playing features and the projected features are
    /// stored, and the continuing bias.
    Model(String, Schema, [Range<usize>; 3], f32),
}

/// The probe through which a host asks one `<motion-matching>` about its last search.
pub struct Explainer {
    id: String,
    pub record: StateHandle<Record>,
    source: Source,
}

fn candidate(schema: &Schema, query: &[f32], features: &[f32], bias: f32) -> Candidate {
    let channels =
        schema.spans().map(|(channel, at)| (channel.name.clone(), distance(&query[at.clone()], &features[at])));
    let column =
        |(at, label): (usize, String)| (label, schema.denormalize(at, query[at]), schema.denormalize(at, features[at]));
    let cost = distance(query, features) + bias;
    let features = schema.labels().into_iter().enumerate().map(column).collect_vec();
    let paths = schema.spans().filter(|(channel, _)| channel.quantity == Quantity::TrajectoryPosition);
    let point = |pair: &[(String, f32, f32)]| [glam::vec2(pair[0].1, pair[1].1), glam::vec2(pair[0].2, pair[1].2)];
    let trajectory = paths.flat_map(|(_, at)| features[at].chunks_exact(2).map(point)).collect_vec();
    Candidate { cost, bias, channels: channels.collect_vec(), features, trajectory, ..Candidate::default() }
}

impl Explainer {
    fn new(item: TypedElement<'_>, record: &StateHandle<Record>, source: Source) -> Self {
        Self { id: item.element.attribute("id").unwrap_or_default().to_owned(), record: record.duplicate(), source }
    }

    pub fn of_databases(
        item: TypedElement<'_>,
        record: &StateHandle<Record>,
        goal: &StateHandle<Goal>,
        databases: Arc<BoundDatabases>,
    ) -> Self {
        Self::new(item, record, Source::Databases(databases, goal.duplicate()))
    }

    pub fn of_model(
        item: TypedElement<'_>,
        record: &StateHandle<Record>,
        schema: Schema,
        searched: [Range<usize>; 3],
        bias: f32,
    ) -> Self {
        let file = item.element.attribute("database").unwrap_or_default().to_owned();
        Self::new(item, record, Source::Model(file, schema, searched, bias))
    }

    pub fn explain(&self, data: &[f32], runners_up: usize, named: &[(&str, f32)]) -> Explanation {
        let record = self.record.get(data);
        let summary = Explanation {
            operator: self.id.clone(),
            number: record.count as u32,
            jumped: record.jumps != 0.0,
            ..Explanation::default()
        };
        match &self.source {
            Source::Databases(databases, goal) => {
                Search { databases, rules: &record.rules, goal: &goal.get(data), data }
                    .explain(summary, &record, runners_up, named)
            }
            Source::Model(file, schema, floats, bias) => {
                let [query, playing, projected] =
                    floats.each_ref().map_each(|floats| &data[floats.clone()][..schema.width()]);
                let [playing, projected] = [(playing, *bias), (projected, 0.0)].map_each(|(features, bias)| {
                    Candidate { database: file.clone(), ..candidate(schema, query, features, bias) }
                });
                let (winner, other) =
                    if summary.jumped { (projected, None) } else { (playing.clone(), Some(projected)) };
                Explanation {
                    winner: Some(winner),
                    continuing: Some(playing),
                    runners_up: other.into_iter().take(runners_up).collect_vec(),
                    ..summary
                }
            }
        }
    }
}

struct Search<'a> {
    databases: &'a BoundDatabases,
    rules: &'a Rules,
    goal: &'a Goal,
    data: &'a [f32],
}

/// A database and a pose in it.
type Pose = (usize, usize);

impl Search<'_> {
    fn describe(&self, (index, pose): Pose, bias: f32, filter: Option<&'static str>) -> Candidate {
        let database = &self.databases.all[index];
        let costed =
            candidate(&database.schema, &self.data[database.query.clone()], database.index.features(pose), bias);
        Candidate {
            database: database.name.clone(),
            clip: database.clip(pose).label(),
            time: database.time(pose),
            filter,
            ..costed
        }
    }

    fn as_jump(&self, pose: Pose) -> Candidate {
        let jump_bias = self.databases.jump_bias(self.rules, self.goal, pose);
        self.describe(pose, self.databases.all[pose.0].bias(pose.1) + jump_bias.unwrap_or(0.0), jump_bias.err())
    }

    fn is_same_stretch(&self, a: Pose, b: Pose) -> bool {
        let database = &self.databases.all[a.0];
        a.0 == b.0
            && database.poses[a.1].clip == database.poses[b.1].clip
            && (database.time(a.1) - database.time(b.1)).abs() < 0.25
    }

    /// The cost of a pose with this bias, less that of the channel of this name.
    fn cost(&self, ((index, pose), bias): (Pose, f32), without: Option<&str>) -> f32 {
        let database = &self.databases.all[index];
        let query = &self.data[database.query.clone()];
        let features = database.index.features(pose);
        let left_out = database.schema.spans().filter(|(channel, _)| Some(channel.name.as_str()) == without);
        distance(query, features) + bias
            - left_out.map(|(_, at)| distance(&query[at.clone()], &features[at])).sum::<f32>()
    }

    fn explain(&self, summary: Explanation, record: &Record, runners_up: usize, named: &[(&str, f32)]) -> Explanation {
        let databases = self.databases;
        let rules = self.rules;
        let playing = databases.locate(rules.playing);
        let chosen = databases.locate(record.winner);
        let rejection = (rules.playing_state < 2.0)
            .then(|| databases.filter_rejection(rules, playing).unwrap_or("its clip has ended"));
        let continuing = (rules.playing_state > 0.0)
            .then(|| self.describe(playing, databases.continuing_bias(self.goal, playing), rejection));
        let winner = if summary.jumped {
            Some(self.as_jump(chosen))
        } else {
            continuing.clone().filter(|_| record.has_winner != 0.0)
        };

        let poses = || {
            databases
                .all
                .iter()
                .enumerate()
                .flat_map(|(index, database)| (0..database.poses.len()).map(move |pose| (index, pose)))
        };
        let allowed = poses().filter_map(|pose| {
            Some((pose, databases.all[pose.0].bias(pose.1) + databases.jump_bias(rules, self.goal, pose).ok()?))
        });
        let mut contenders: Vec<(Pose, f32)> = (rules.playing_state > 1.0)
            .then(|| (playing, databases.continuing_bias(self.goal, playing)))
            .into_iter()
            .chain(allowed)
            .collect_vec();
        let mut names: Vec<&str> = databases
            .all
            .iter()
            .flat_map(|database| &database.schema.channels)
            .map(|channel| channel.name.as_str())
            .collect_vec();
        tiny_sort::stable::sort(&mut names);
        names.dedup();
        let best = |contenders: &[(Pose, f32)], without: Option<&str>| {
            contenders.iter().map(|&entry| (self.cost(entry, without), entry.0)).min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let decides =
            |name: &&str| best(&contenders, Some(name)).is_some_and(|(_, pose)| !self.is_same_stretch(pose, chosen));
        let deciding = names.into_iter().filter(decides).map(str::to_owned).collect_vec();

        contenders.retain(|&(pose, _)| pose != playing || rules.playing_state == 0.0);
        let next = |last: &Pose| {
            contenders.retain(|&(pose, _)| !self.is_same_stretch(pose, *last));
            best(&contenders, None).map(|(_, pose)| pose)
        };
        let runners_up = std::iter::successors(Some(chosen), next)
            .skip(1)
            .take(runners_up)
            .map(|pose| self.as_jump(pose))
            .collect_vec();
        let find = |&(clip, time): &(&str, f32)| {
            let own = poses().filter(|&(index, pose)| databases.all[index].clip(pose).label() == clip);
            let time_gap = |&(index, pose): &Pose| (databases.all[index].time(pose) - time).abs();
            own.min_by(|a, b| time_gap(a).total_cmp(&time_gap(b)))
        };
        let named = named.iter().filter_map(find).map(|pose| self.as_jump(pose)).collect_vec();
        let clips = databases.all.iter().flat_map(|database| &database.clips).map(|clip| clip.label()).collect_vec();
        Explanation { winner, continuing, runners_up, named, deciding, clips, ..summary }
    }
}
