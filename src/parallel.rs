//! Parallel loops for code that is compiled once for each sample type.
//!
//! rayon's machinery is compiled anew for every closure, and is far larger than most of them. Here
//! it sees the closures only through a pointer, and so is compiled once for each type of value.

use rayon::prelude::*;

/// A call through the pointer covers about this many values, unless one chunk has more.
const VALUES_PER_CALL: usize = 1 << 12;

/// Calls `task` with the index and the values of each chunk of `len`.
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

/// The value of each index up to `len`, where each takes little work.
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

/// The result of each of `count` tasks.
pub(crate) fn map<R: Send>(count: usize, task: &(dyn Fn(usize) -> R + Sync)) -> Vec<R> {
    (0..count).into_par_iter().map(task).collect()
}

/// Calls `task` with the index of each item, and the item. Returns the first error in their order,
/// whichever thread meets it.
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
