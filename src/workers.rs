//! How a call runs: its instruction set, its threads and its way of being stopped.
//!
//! Rows are cut into chunks by the problem alone, and partial sums are added along a fixed binary
//! tree. A result therefore does not depend on the number of threads.

use std::ops::Range;

use pulp::Arch;
use rayon::prelude::*;

use crate::{Error, Result};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Arch);

impl Simd {
    pub fn best() -> Self {
        Self(Arch::new())
    }

    /// Every usable instruction set with its name, the baseline first.
    pub fn available() -> Vec<(&'static str, Self)> {
        let paths = [
            ("scalar", Some(Arch::Scalar)),
            #[cfg(target_arch = "x86_64")]
            ("avx2", pulp::x86::V3::try_new().map(Arch::V3)),
            #[cfg(target_arch = "x86_64")]
            ("avx512", pulp::x86::V4::try_new().map(Arch::V4)),
            #[cfg(target_arch = "aarch64")]
            ("neon", pulp::aarch64::Neon::try_new().map(Arch::Neon)),
        ];
        paths.into_iter().filter_map(|(name, arch)| Some((name, Self(arch?)))).collect()
    }

    /// Runs a loop compiled for this instruction set. The closure must be `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        self.0.dispatch(kernel)
    }
}

/// The resources of one call.
#[derive(Clone, Copy)]
pub struct Workers<'a> {
    pub simd: Simd,
    /// Whether to spread work over the current rayon pool.
    pub parallel: bool,
    /// Asked between blocks of work; `true` ends the call with [`Error::Interrupted`].
    pub interrupted: &'a (dyn Fn() -> bool + Sync),
}

impl Workers<'_> {
    pub fn serial() -> Self {
        Self { simd: Simd::best(), parallel: false, interrupted: &|| false }
    }

    pub(crate) fn threads(&self) -> usize {
        if self.parallel { rayon::current_num_threads() } else { 1 }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if (self.interrupted)() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// The results of a task for each item, in order.
    pub(crate) fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let checked = |item| self.check().and_then(|()| task(item));
        if self.parallel {
            items.into_iter().collect::<Vec<_>>().into_par_iter().map(checked).collect()
        } else {
            items.into_iter().map(checked).collect()
        }
    }

    /// The sum of a task's vectors over chunks of at most `chunk` rows.
    pub(crate) fn sum(
        &self,
        rows: Range<usize>,
        chunk: usize,
        task: &(impl Fn(Range<usize>) -> Result<Vec<f64>> + Sync),
    ) -> Result<Vec<f64>> {
        self.check()?;
        if rows.len() <= chunk {
            return task(rows);
        }
        let middle = rows.start + rows.len() / 2;
        let first = || self.sum(rows.start..middle, chunk, task);
        let second = || self.sum(middle..rows.end, chunk, task);
        let (first, second) =
            if self.parallel { rayon::join(first, second) } else { (first(), second()) };
        let mut total = first?;
        total.iter_mut().zip(second?).for_each(|(sum, part)| *sum += part);
        Ok(total)
    }
}

/// Consecutive pieces of a range, each of at most `size`.
pub(crate) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// Rows in a chunk whose work takes `row_cost` nanoseconds a row and fills `len` sums: enough for
/// the rows to outweigh both the start of a task and the adding up of its result.
pub(crate) fn chunk_rows(row_cost: f64, len: usize) -> usize {
    ((400_000.0 + 40.0 * len as f64) / row_cost.max(1.0)).max(512.0) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_has_the_same_bits_in_parallel() {
        let task = |rows: Range<usize>| Ok(vec![rows.map(|row| (row as f64).sin()).sum()]);
        let sum = |parallel| Workers { parallel, ..Workers::serial() }.sum(0..99_999, 100, &task);
        assert_eq!(sum(false).unwrap(), sum(true).unwrap());
    }

    #[test]
    fn an_interrupt_ends_the_work() {
        let workers = Workers { interrupted: &|| true, ..Workers::serial() };
        assert!(matches!(workers.map(0..3, Ok), Err(Error::Interrupted)));
    }
}
