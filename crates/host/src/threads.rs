//! A crowd's threads. They come from micropool because rayon's queue allocates now and then, and a frame must not.

#[cfg(feature = "threads")]
use micropool::iter::*;

#[derive(Default)]
pub(crate) struct Threads {
    #[cfg(feature = "threads")]
    pool: Option<micropool::ThreadPool>,
}

impl Threads {
    /// The caller's own thread counts as one.
    #[cfg(feature = "threads")]
    pub fn new(threads: usize) -> Self {
        let pool = (threads > 1).then(|| micropool::ThreadPoolBuilder::default().num_threads(threads - 1).build());
        let threads = Self { pool };
        // The pool allocates a few bytes for a thread the first time that it hands out work.
        threads.each(&mut [(); 2], |()| {});
        threads
    }

    /// Calls `work` on each item, of which there is one for each thread.
    pub fn each<T: Send>(&self, items: &mut [T], work: impl Fn(&mut T) + Sync) {
        #[cfg(feature = "threads")]
        if let Some(pool) = &self.pool {
            return items.par_iter_mut().with_thread_pool(pool.split_per_item()).for_each(work);
        }
        items.iter_mut().for_each(work);
    }
}
