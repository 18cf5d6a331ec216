//! Why a search chose what it did.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::matching::{Quantity, Schema};
use kinerig_runtime::pose_tree::StateHandle;
use kinerig_solve::search::distance;
use serde::Serialize;

use super::search::{BoundDatabases, PoseRef, Rules};
use crate::bind::TypedElement;

/// The last search, in a character's data.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// Counted from 1, and wrapping.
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
    Databases(Arc<BoundDatabases>),
    /// With the offsets of the query, the playing features and the projected ones, and the continuing bias.
    Model(String, Schema, [Range<usize>; 3], f32),
}

pub struct Explainer {
    id: String,
    pub record: StateHandle<Record>,
    source: Source,
}

fn candidate(schema: &Schema, query: &[f32], features: &[f32], bias: f32) -> Candidate {
    let channels =
        schema.spans().map(|(channel, at)| (channel.name.clone(), distance(&query[at.clone()], &features[at])));
    let column =
        |(at, label): (usize, String)| (label, schema.measured(at, query[at]), schema.measured(at, features[at]));
    let cost = distance(query, features) + bias;
    let features = Vec::from_iter(schema.labels().into_iter().enumerate().map(column));
    let paths = schema.spans().filter(|(channel, _)| channel.quantity == Quantity::TrajectoryPosition);
    let point = |pair: &[(String, f32, f32)]| [glam::vec2(pair[0].1, pair[1].1), glam::vec2(pair[0].2, pair[1].2)];
    let trajectory = paths.flat_map(|(_, at)| features[at].chunks_exact(2).map(point)).collect();
    Candidate { cost, bias, channels: channels.collect(), features, trajectory, ..Candidate::default() }
}

impl Explainer {
    fn new(item: TypedElement<'_>, record: &StateHandle<Record>, source: Source) -> Self {
        Self { id: item.element.attribute("id").unwrap_or_default().to_owned(), record: record.again(), source }
    }

    pub fn of_databases(item: TypedElement<'_>, record: &StateHandle<Record>, shelves: Arc<BoundDatabases>) -> Self {
        Self::new(item, record, Source::Databases(shelves))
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
        let head = Explanation {
            operator: self.id.clone(),
            number: record.count as u32,
            jumped: record.jumps != 0.0,
            ..Explanation::default()
        };
        match &self.source {
            Source::Databases(shelves) => {
                Search { shelves, rules: &record.rules, data }.explain(head, &record, runners_up, named)
            }
            Source::Model(file, schema, floats, bias) => {
                let [query, playing, projected] =
                    floats.each_ref().map(|floats| &data[floats.clone()][..schema.width()]);
                let [playing, projected] = [(playing, *bias), (projected, 0.0)].map(|(features, bias)| Candidate {
                    database: file.clone(),
                    ..candidate(schema, query, features, bias)
                });
                let (winner, other) = if head.jumped { (projected, None) } else { (playing.clone(), Some(projected)) };
                Explanation {
                    winner: Some(winner),
                    continuing: Some(playing),
                    runners_up: other.into_iter().take(runners_up).collect(),
                    ..head
                }
            }
        }
    }
}

struct Search<'a> {
    shelves: &'a BoundDatabases,
    rules: &'a Rules,
    data: &'a [f32],
}

/// A database and a pose in it.
type Pose = (usize, usize);

impl Search<'_> {
    fn describe(&self, (index, pose): Pose, bias: f32, filter: Option<&'static str>) -> Candidate {
        let shelf = &self.shelves.all[index];
        let costed = candidate(&shelf.schema, &self.data[shelf.query.clone()], shelf.index.features(pose), bias);
        Candidate {
            database: shelf.name.clone(),
            clip: shelf.take(pose).label(),
            time: shelf.time(pose),
            filter,
            ..costed
        }
    }

    fn as_jump(&self, pose: Pose) -> Candidate {
        let verdict = self.shelves.verdict(self.rules, pose);
        self.describe(pose, self.shelves.all[pose.0].bias(pose.1) + verdict.unwrap_or(0.0), verdict.err())
    }

    fn is_same_stretch(&self, a: Pose, b: Pose) -> bool {
        let shelf = &self.shelves.all[a.0];
        a.0 == b.0 && shelf.take_of[a.1] == shelf.take_of[b.1] && (shelf.time(a.1) - shelf.time(b.1)).abs() < 0.25
    }

    /// The cost of a pose with this bias, less that of the channel of this name.
    fn cost(&self, ((index, pose), bias): (Pose, f32), without: Option<&str>) -> f32 {
        let shelf = &self.shelves.all[index];
        let query = &self.data[shelf.query.clone()];
        let features = shelf.index.features(pose);
        let left_out = shelf.schema.spans().filter(|(channel, _)| Some(channel.name.as_str()) == without);
        distance(query, features) + bias
            - left_out.map(|(_, at)| distance(&query[at.clone()], &features[at])).sum::<f32>()
    }

    fn explain(&self, head: Explanation, record: &Record, runners_up: usize, named: &[(&str, f32)]) -> Explanation {
        let shelves = self.shelves;
        let rules = self.rules;
        let playing = shelves.locate(rules.playing);
        let chosen = shelves.locate(record.winner);
        let filter = (rules.standing < 2.0).then(|| shelves.objection(rules, playing).unwrap_or("its clip has ended"));
        let continuing =
            (rules.standing > 0.0).then(|| self.describe(playing, shelves.continuing_bias(playing), filter));
        let winner = if head.jumped {
            Some(self.as_jump(chosen))
        } else {
            continuing.clone().filter(|_| record.has_winner != 0.0)
        };

        let poses = || {
            shelves
                .all
                .iter()
                .enumerate()
                .flat_map(|(index, shelf)| (0..shelf.marks.len()).map(move |pose| (index, pose)))
        };
        let allowed = poses()
            .filter_map(|pose| Some((pose, shelves.all[pose.0].bias(pose.1) + shelves.verdict(rules, pose).ok()?)));
        let mut field: Vec<(Pose, f32)> = (rules.standing > 1.0)
            .then(|| (playing, shelves.continuing_bias(playing)))
            .into_iter()
            .chain(allowed)
            .collect();
        let mut names: Vec<&str> =
            shelves.all.iter().flat_map(|shelf| &shelf.schema.channels).map(|channel| channel.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let best = |field: &[(Pose, f32)], without: Option<&str>| {
            field.iter().map(|&entry| (self.cost(entry, without), entry.0)).min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let decides =
            |name: &&str| best(&field, Some(name)).is_some_and(|(_, pose)| !self.is_same_stretch(pose, chosen));
        let deciding = names.into_iter().filter(decides).map(str::to_owned).collect();

        field.retain(|&(pose, _)| pose != playing || rules.standing == 0.0);
        let next = |last: &Pose| {
            field.retain(|&(pose, _)| !self.is_same_stretch(pose, *last));
            best(&field, None).map(|(_, pose)| pose)
        };
        let runners_up =
            std::iter::successors(Some(chosen), next).skip(1).take(runners_up).map(|pose| self.as_jump(pose)).collect();
        let find = |&(clip, time): &(&str, f32)| {
            let own = poses().filter(|&(index, pose)| shelves.all[index].take(pose).label() == clip);
            let apart = |&(index, pose): &Pose| (shelves.all[index].time(pose) - time).abs();
            own.min_by(|a, b| apart(a).total_cmp(&apart(b)))
        };
        let named = named.iter().filter_map(find).map(|pose| self.as_jump(pose)).collect();
        let clips = shelves.all.iter().flat_map(|shelf| &shelf.takes).map(|take| take.label()).collect();
        Explanation { winner, continuing, runners_up, named, deciding, clips, ..head }
    }
}
