//! Runs core calls without the interpreter lock, on the caller's share of threads, and listens for
//! Ctrl-C meanwhile.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Simd, Workers};

const POLL: Duration = Duration::from_millis(50);
/// Below this many nanoseconds of work, waking other threads costs more than it saves.
const PARALLEL_FROM: f64 = 300_000.0;

thread_local! {
    static THREADS: Cell<usize> = const { Cell::new(1) };
    static SIMD: Cell<Simd> = Cell::new(Simd::best());
}

/// Sets how many threads this thread's calls may use, and returns the number before.
#[pyfunction]
pub fn set_threads(threads: usize) -> usize {
    THREADS.replace(threads.max(1))
}

/// How many threads this thread's calls may use.
#[pyfunction]
pub fn threads() -> usize {
    THREADS.get()
}

/// The instruction sets that this processor has, the baseline first.
#[pyfunction]
pub fn simd_paths() -> Vec<&'static str> {
    Simd::available().into_iter().map(|path| path.0).collect()
}

/// Makes this thread's calls use one of `simd_paths()`.
#[pyfunction]
pub fn set_simd(path: &str) -> PyResult<()> {
    let found = Simd::available().into_iter().find(|known| known.0 == path);
    SIMD.set(found.ok_or_else(|| PyValueError::new_err(format!("no SIMD path {path:?} here")))?.1);
    Ok(())
}

/// A forked child inherits a pool without its threads, so pools are kept by process.
fn pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    type Pools = HashMap<(u32, usize), Arc<ThreadPool>>;
    static POOLS: LazyLock<Mutex<Pools>> = LazyLock::new(Mutex::default);
    let mut pools = POOLS.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let key = (std::process::id(), threads);
    if let Some(pool) = pools.get(&key) {
        return Ok(pool.clone());
    }
    let built = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = Arc::new(built.map_err(|error| PyOSError::new_err(error.to_string()))?);
    Ok(pools.entry(key).or_insert(pool).clone())
}

/// Runs a task that takes roughly `cost` nanoseconds on one core.
pub fn run<T: Send>(
    py: Python<'_>,
    cost: f64,
    task: impl FnOnce(Workers) -> crate::Result<T> + Send,
) -> PyResult<T> {
    let (threads, simd) = (THREADS.get(), SIMD.get());
    let raised = OnceLock::new();
    // Signal handlers run on the main thread alone, so only the calling thread polls.
    let poll = || {
        if let Err(error) = Python::attach(|py| py.check_signals()) {
            raised.get_or_init(|| error);
        }
    };
    let result = if threads > 1 && cost > PARALLEL_FROM {
        let pool = pool(threads)?;
        let workers = Workers { simd, parallel: true, interrupted: &|| raised.get().is_some() };
        let mut result = Err(crate::Error::Interrupted);
        py.detach(|| {
            pool.in_place_scope(|scope| {
                let (running, ended) = mpsc::channel::<()>();
                let result = &mut result;
                scope.spawn(move |_| {
                    *result = task(workers);
                    drop(running);
                });
                while ended.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    poll();
                }
            })
        });
        result
    } else {
        let next = Mutex::new(Instant::now() + POLL);
        let interrupted = || {
            let mut next = next.lock().expect("only this thread locks it");
            if Instant::now() > *next {
                poll();
                *next = Instant::now() + POLL;
            }
            raised.get().is_some()
        };
        py.detach(|| task(Workers { simd, parallel: false, interrupted: &interrupted }))
    };
    match raised.into_inner() {
        Some(error) => Err(error),
        None => Ok(result?),
    }
}
