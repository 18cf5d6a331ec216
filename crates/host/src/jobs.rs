//! The work of a crowd's frame, in parts that any thread can run.

use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use kinerig_math::{LANES, with_standard_floats};
use kinerig_runtime::Program;

use crate::character::{Activity, Character};
use crate::frame::{Worker, run_group};
use crate::group::{Group, Groups, Member};
use crate::matrices::MatrixRequest;
use crate::request::Request;
use crate::rig::Rig;
use crate::threads::Threads;

/// Takes some characters of a crowd through a frame, or through their matrices, or through both.
pub(crate) struct Work<'a> {
    pub rig: &'a Rig,
    /// The place in the crowd of the first of `characters`.
    pub first: usize,
    pub characters: &'a mut [Character],
    pub request: Option<Request<'a>>,
    pub wanted: Option<MatrixRequest<'a>>,
    /// Where the matrices go.
    pub floats: &'a mut [f32],
}

/// One part of a crowd's frame, from [`Crowd::jobs`](crate::Crowd::jobs). It shares nothing that changes with the other
/// parts, so they can run in any order and on any threads.
#[must_use = "a job's characters miss the frame unless it is run"]
pub struct Job<'a> {
    work: Work<'a>,
    worker: &'a mut Worker,
}

impl Job<'_> {
    /// The places in the crowd of its characters.
    pub fn characters(&self) -> Range<usize> {
        self.work.first..self.work.first + self.work.characters.len()
    }

    /// Runs it on the caller's thread. It never allocates or waits.
    pub fn run(self) {
        self.work.run(std::slice::from_mut(self.worker), &Threads::default());
    }
}

impl fmt::Debug for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Job").field(&self.characters()).finish()
    }
}

impl<'a> Work<'a> {
    /// One job for each worker, each with whole groups.
    pub fn into_jobs(mut self, workers: &'a mut [Worker]) -> impl ExactSizeIterator<Item = Job<'a>> + Send {
        let floats_each = self.floats.len() / self.characters.len().max(1);
        let mut jobs_left = workers.len();
        workers.iter_mut().map(move |worker| {
            let count = (self.characters.len().div_ceil(LANES).div_ceil(jobs_left) * LANES).min(self.characters.len());
            let characters = self.characters.split_off_mut(..count).unwrap_or_default();
            let floats = self.floats.split_off_mut(..count * floats_each).unwrap_or_default();
            let work = Work {
                rig: self.rig,
                first: self.first,
                characters,
                request: self.request.clone(),
                wanted: self.wanted,
                floats,
            };
            self.first += count;
            jobs_left -= 1;
            Job { work, worker }
        })
    }

    /// `workers` has one for each of the `threads`.
    pub fn run(self, workers: &mut [Worker], threads: &Threads) {
        let Self { rig, first, characters, request, wanted, floats } = self;
        let request = request.as_ref();
        let count = characters.len();
        let mut floats = floats.chunks_mut((floats.len() / count.max(1)).max(1));
        let member = |(index, character)| Member { index, character, matrices: floats.next().unwrap_or_default() };
        let members = (first..first + count).zip(characters).map(member).filter_map(|mut member: Member<'_>| {
            if request.is_none() || member.character.activity != Activity::Sleep {
                return Some(member);
            }
            // A recording has a call for each frame, also in sleep.
            member.matrices = &mut [];
            member.character.recorder.is_on().then_some(member)
        });
        let work = |worker: &mut Worker, group: &mut Group<'_>| {
            group.iter_mut().for_each(|member| member.character.rebind_if_foreign(rig));
            request.into_iter().for_each(|request| run_group(&rig.program, worker, group, request));
            wanted.into_iter().for_each(|wanted| wanted.write(group, &mut worker.executor));
        };
        if count <= LANES {
            let mut group = Group::default();
            members.for_each(|member| group.push(member));
            return with_standard_floats(|| work(&mut workers[0], &mut group));
        }
        let groups = Mutex::new(Groups::new(members));
        // A thread claims its next group early, to prefetch it. It stops doing so near the end, where that would leave
        // other threads idle.
        let reserve = 2 * (workers.len() - 1);
        let claim = |reserve: usize| {
            let mut groups = groups.lock().unwrap_or_else(PoisonError::into_inner);
            if groups.remaining() >= reserve { groups.next() } else { None }
        };
        threads.each(workers, |worker| {
            with_standard_floats(|| {
                let mut claimed = None;
                while let Some(mut group) = claimed.take().or_else(|| claim(0)) {
                    claimed = claim(reserve);
                    prefetch(worker, claimed.as_ref(), &rig.program, request);
                    work(worker, &mut group);
                }
            });
        });
    }
}

/// Queues the memory of the next group.
fn prefetch(worker: &mut Worker, next: Option<&Group<'_>>, program: &Program, request: Option<&Request<'_>>) {
    let prefetch = &mut worker.executor.prefetch;
    prefetch.clear();
    for Member { index, character, .. } in next.into_iter().flat_map(Group::iter) {
        let runs = matches!(character.activity, Activity::Plain | Activity::Update);
        match request.filter(|_| runs) {
            Some(request) => {
                prefetch.add(request.pose_of(program, *index));
                for floats in worker.footprint.at(character.running_lod) {
                    prefetch.add(character.data.get(floats.clone()).unwrap_or_default());
                }
            }
            None => prefetch.add(character.local_pose()),
        }
        if character.activity != Activity::Plain {
            prefetch.add(&character.data[program.schedule.plain_data(&character.data).len()..]);
        }
    }
}
