//! Parallel loops whose results do not depend on the number of threads.

use std::sync::{Mutex, PoisonError};

use kinerig_anim::CollectVec;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// A pool starts all of its threads at once, so a huge request must not be taken at its word.
const MAX_THREADS: usize = 256;

/// The threads of one offline job, such as a decomposition.
///
/// Each job has a pool of its own. Rayon's global pool would ignore the job's `threads` option, and would have no
/// threads left in a forked Python process.
pub struct Workers(Option<ThreadPool>);

impl Workers {
    /// Works on the calling thread only.
    pub const SERIAL: Self = Self(None);

    /// Works on at most `threads` threads, or on the calling thread if the system refuses to start them.
    pub fn new(threads: usize) -> Self {
        if threads < 2 {
            return Self::SERIAL;
        }
        Self(ThreadPoolBuilder::new().num_threads(threads.min(MAX_THREADS)).build().ok())
    }

    /// Calls `work` on each item, and returns the results in the items' order. The items are collected first, on the
    /// calling thread, so their iterator may draw random numbers.
    pub fn map<T: Send, R: Send>(&self, items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        let jobs = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect_vec();
        self.for_each_index(jobs.len(), &|index| {
            let (item, result) = &mut *jobs[index].lock().unwrap_or_else(PoisonError::into_inner);
            *result = item.take().map(&work);
        });
        jobs.into_iter().filter_map(|job| job.into_inner().ok()?.1).collect_vec()
    }

    /// Not generic, so that rayon's scope is compiled once.
    fn for_each_index(&self, count: usize, work: &(dyn Fn(usize) + Sync)) {
        match self.0.as_ref().filter(|_| count > 1) {
            Some(pool) => pool.scope(|scope| (0..count).for_each(|index| scope.spawn(move |_| work(index)))),
            None => (0..count).for_each(work),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::{Mutex, mpsc};
    use std::thread;
    use std::time::Duration;

    use super::Workers;

    #[test]
    fn results_keep_their_order_and_use_no_more_threads_than_asked() {
        for threads in [0, 1, 2, 5, usize::MAX] {
            let results = Workers::new(threads).map(0..200, |item| (item, thread::current().id()));
            assert!(results.iter().map(|result| result.0).eq(0..200));
            let used: HashSet<_> = results.iter().map(|result| result.1).collect();
            assert!(used.len() <= threads.max(1));
        }
    }

    #[test]
    fn two_threads_work_at_the_same_time() {
        let channels = [(); 2].map(|()| mpsc::channel()).map(|(sender, receiver)| (sender, Mutex::new(receiver)));
        let met = Workers::new(2).map(0..2, |item: usize| {
            channels[1 - item].0.send(()).unwrap();
            channels[item].1.lock().unwrap().recv_timeout(Duration::from_secs(30)).is_ok()
        });
        assert_eq!(met, [true, true]);
    }
}
