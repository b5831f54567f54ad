//! Breadth-first flood fill from many seeds at once.

use std::collections::VecDeque;

/// Spreads from the `seeds`, each a pixel and a value to pass on, to ever more distant pixels.
///
/// `enter` is called with each of a reached pixel's `neighbours` and with the value that the pixel
/// passes on. It returns the value for the neighbour to pass on in turn, or `None` to stop there.
/// It must record where it has been, and refuse to enter a pixel twice.
#[inline]
pub(crate) fn flood<P: Copy, V: Copy, N: Iterator<Item = P>>(
    seeds: impl IntoIterator<Item = (P, V)>,
    neighbours: impl Fn(P) -> N,
    mut enter: impl FnMut(P, V) -> Option<V>,
) {
    let mut queue = VecDeque::from_iter(seeds);
    while let Some((pixel, value)) = queue.pop_front() {
        for neighbour in neighbours(pixel) {
            queue.extend(enter(neighbour, value).map(|next| (neighbour, next)));
        }
    }
}
