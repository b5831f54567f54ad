//! Parallel loops that keep compile times short.
//!
//! rayon's machinery is compiled again for every closure, and is far larger than most closures.
//! These functions pass it the closure as a trait object, so it is compiled only once for each type
//! of value. That matters most for code that is generic over the sample type.

use rayon::prelude::*;

/// Number of values that a parallel loop hands to a thread in one call, unless a single chunk has
/// more. A larger value has less overhead and balances the threads less well. Set by hand.
const VALUES_PER_CALL: usize = 1 << 12;

/// Splits `values` into chunks of `len`, and calls `task` in parallel with each chunk's index and
/// contents. The last chunk may be shorter.
pub(crate) fn for_chunks<T: Send>(
    values: &mut [T],
    len: usize,
    task: impl Fn(usize, &mut [T]) + Sync,
) {
    fn share_out<T: Send>(values: &mut [T], len: usize, task: &(dyn Fn(usize, &mut [T]) + Sync)) {
        let pieces = values.par_chunks_mut(len).enumerate();
        pieces.for_each(|(index, piece)| task(index, piece));
    }
    let chunks_per_call = (VALUES_PER_CALL / len).max(1);
    share_out(values, chunks_per_call * len, &|piece, values| {
        for (index, chunk) in (piece * chunks_per_call..).zip(values.chunks_mut(len)) {
            task(index, chunk);
        }
    });
}

/// Returns `value(index)` for each index in `0..len`, computed in parallel. It batches the calls,
/// and so suits a `value` that is cheap.
pub(crate) fn tabulate<T: Send + Clone + Default>(
    len: usize,
    value: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); len];
    for_chunks(&mut values, VALUES_PER_CALL, |piece, values| {
        for (index, out) in (piece * VALUES_PER_CALL..).zip(values) {
            *out = value(index);
        }
    });
    values
}

/// Returns `task(index)` for each index in `0..count`, computed in parallel. Each call is dynamic,
/// so this suits a `task` that does much work.
pub(crate) fn map<R: Send>(count: usize, task: &(dyn Fn(usize) -> R + Sync)) -> Vec<R> {
    (0..count).into_par_iter().map(task).collect()
}

/// Calls `task` in parallel with each item's index and the item. If several calls fail, it returns
/// the error of the earliest item, whichever thread finished first.
#[cfg(feature = "io")]
pub(crate) fn try_each<T: Send>(
    items: impl Iterator<Item = T>,
    task: impl Fn(usize, T) -> crate::Result<()> + Sync,
) -> crate::Result<()> {
    fn share_out(
        count: usize,
        task: &(dyn Fn(usize) -> crate::Result<()> + Sync),
    ) -> crate::Result<()> {
        let results = (0..count).into_par_iter().map(task);
        results.find_first(Result::is_err).unwrap_or(Ok(()))
    }
    let items = Vec::from_iter(items.map(|item| std::sync::Mutex::new(Some(item))));
    share_out(items.len(), &|index| {
        let item = items[index].lock().ok().and_then(|mut item| item.take());
        item.map_or(Ok(()), |item| task(index, item))
    })
}
