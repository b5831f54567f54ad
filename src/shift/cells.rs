//! Groups points by the cell of a regular grid in which they lie.

use rustc_hash::FxHashMap;

/// Returns each of the `coordinates` as a whole number of cells, for a grid whose cells are `side`
/// wide and centred on the multiples of `side`.
pub(super) fn cell(coordinates: &[f64], side: f64) -> impl Iterator<Item = f64> {
    // Adding zero turns −0 into 0, so that both have the same bits.
    let index = move |value: &f64| (value / side).round_ties_even() + 0.0;
    coordinates.iter().map(index)
}

/// Returns the `coordinates` of one or more points, each moved to the centre of its grid cell. The
/// cells are `side` wide.
pub(super) fn cell_centre(coordinates: &[f64], side: f64) -> Vec<f64> {
    cell(coordinates, side).map(|index| index * side).collect()
}

/// Returns a number for each point in `coordinates`, which holds one point after another. Points with
/// identical bits share a number, and numbers count from 0 in order of first appearance.
pub(super) fn number_distinct(coordinates: &[f64], dimensions: usize) -> Vec<usize> {
    let mut numbers: FxHashMap<&[u8], usize> = FxHashMap::default();
    let number = |point| {
        let next = numbers.len();
        *numbers.entry(bytemuck::cast_slice(point)).or_insert(next)
    };
    coordinates.chunks_exact(dimensions).map(number).collect()
}

/// Returns the indices of the points in each occupied cell of a grid whose cells are `side` wide.
/// `coordinates` holds one point after another. The groups are ordered by their first member.
pub(super) fn group_by_cell(coordinates: &[f64], dimensions: usize, side: f64) -> Vec<Vec<usize>> {
    let cells = Vec::from_iter(cell(coordinates, side));
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (member, group) in number_distinct(&cells, dimensions).into_iter().enumerate() {
        groups.resize(groups.len().max(group + 1), Vec::new());
        groups[group].push(member);
    }
    groups
}
