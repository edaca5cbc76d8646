//! Sparse matrices in the hierarchical basis: the design matrix and the mass matrix.
//!
//! No fit needs either; they are for users who study a grid. Each is counted before it is built.

use std::collections::HashMap;

use crate::block::{BLOCK, Block, Slots};
use crate::error::Limit;
use crate::index_set::{depth_in, join};
use crate::workers::pieces;
use crate::{Axis, Grid, Index, Points, Result, Workers};

pub(crate) const ENTRIES: Limit = Limit {
    what: "the matrix",
    unit: "or more entries",
    limit: 1 << 28,
    remedy: "use a smaller grid or fewer rows; fitting does not need this matrix",
};

/// Row, column and value.
pub(crate) type Entry = (u32, u32, f64);

/// Compressed sparse rows with sorted columns, in SciPy's types.
#[derive(Default)]
pub struct Csr {
    pub starts: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<f64>,
}

impl Csr {
    /// A symmetric matrix from one of each mirrored pair of entries.
    pub(crate) fn symmetric(size: usize, lists: Vec<Vec<Entry>>, workers: Workers) -> Result<Self> {
        let mut starts = vec![0; size + 1];
        for list in &lists {
            workers.check()?;
            for &(i, j, _) in list {
                starts[i as usize + 1] += 1;
                starts[j as usize + 1] += i32::from(i != j);
            }
        }
        (0..size).for_each(|row| starts[row + 1] += starts[row]);
        let len = starts[size] as usize;
        let (mut columns, mut values, mut next) = (vec![0; len], vec![0.0; len], starts.clone());
        for list in lists {
            for part in list.chunks(1 << 16) {
                workers.check()?;
                for &(i, j, value) in part {
                    for &(i, j) in &[(i, j), (j, i)][..1 + usize::from(i != j)] {
                        let place = next[i as usize] as usize;
                        (columns[place], values[place]) = (j as i32, value);
                        next[i as usize] += 1;
                    }
                }
            }
        }
        let mut row_values = vec![0.0; size];
        for row in starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize) {
            workers.check()?;
            row.clone().for_each(|k| row_values[columns[k] as usize] = values[k]);
            columns[row.clone()].sort_unstable();
            row.for_each(|k| values[k] = row_values[columns[k] as usize]);
        }
        Ok(Self { starts, columns, values })
    }
}

/// For each cell of a depth, the functions that do not vanish on it, with their two nodal values.
fn by_cell(axis: &Axis, depth: usize) -> Vec<Vec<(usize, [f64; 2])>> {
    let mut cells = vec![vec![]; axis.nodes(depth)];
    for (number, f) in axis.own(depth).iter().enumerate() {
        let first = f.start.saturating_sub(axis.degree());
        for (cell, list) in (first..).zip(&mut cells[first..f.end()]) {
            list.push((number, [f.at(cell), f.at(cell + 1)]));
        }
    }
    cells
}

/// Φ, rows by functions.
pub fn design(grid: &Grid, points: Points, workers: Workers) -> Result<Csr> {
    points.check(&grid.axes)?;
    let mut slots = Slots::default();
    let mut tables = vec![];
    let mut slot = |&(column, depth): &(usize, usize)| {
        let (axis, slot) = (&grid.axes[column], slots.of((column, depth)));
        if slot == tables.len() {
            let cells = by_cell(axis, depth);
            let widest = cells.iter().map(Vec::len).max().unwrap_or(0);
            tables.push((cells, axis.functions(depth).len(), widest as f64));
        }
        slot
    };
    let subspaces: Vec<Vec<usize>> =
        grid.subspaces().iter().map(|index| index.iter().map(&mut slot).collect()).collect();
    let width: f64 =
        subspaces.iter().map(|s| s.iter().map(|&k| tables[k].2).product::<f64>()).sum();
    let most = ENTRIES.check(width * points.rows() as f64)?;
    let part = |rows: std::ops::Range<usize>| {
        let mut block = Block::new(&grid.axes, &slots, rows.len(), workers.simd);
        block.load(points, rows);
        let (mut part, mut products, mut longer) = (Csr::default(), vec![], vec![]);
        for row in 0..block.len {
            workers.check()?;
            for (own, offset) in subspaces.iter().zip(grid.offsets()) {
                products.clear();
                products.push((0, 1.0));
                for &slot in own {
                    let (cells, size, _) = &tables[slot];
                    let (cell, t) = (block.cells(slot)[row] as usize, block.fractions(slot)[row]);
                    longer.clear();
                    for &(number, value) in &products {
                        longer.extend(cells[cell].iter().map(|&(f, [low, high])| {
                            (number * size + f, value * (low * (1.0 - t) + high * t))
                        }));
                    }
                    std::mem::swap(&mut products, &mut longer);
                }
                for &(number, value) in products.iter().filter(|product| product.1 != 0.0) {
                    part.columns.push((offset + number) as i32);
                    part.values.push(value);
                }
            }
            part.starts.push(part.values.len() as i32);
        }
        Ok(part)
    };
    let (columns, values) = (Vec::with_capacity(most), Vec::with_capacity(most));
    let mut matrix = Csr { starts: vec![0], columns, values };
    // A few blocks at a time, so that the matrix is never held twice.
    for rows in pieces(0..points.rows(), 32 * BLOCK) {
        for part in workers.map(pieces(rows, BLOCK), part)? {
            let before = matrix.values.len() as i32;
            matrix.starts.extend(part.starts.iter().map(|end| before + end));
            matrix.columns.extend(part.columns);
            matrix.values.extend(part.values);
        }
    }
    matrix.columns.shrink_to_fit();
    matrix.values.shrink_to_fit();
    Ok(matrix)
}

/// Inner products between the functions of two depths of an axis, wherever they overlap.
struct Overlaps<'a> {
    grid: &'a Grid,
    known: HashMap<(*const Axis, usize, usize), Vec<Entry>>,
}

impl Overlaps<'_> {
    fn along(&mut self, column: usize, first: usize, second: usize) -> &[Entry] {
        let axis = &*self.grid.axes[column];
        self.known.entry((axis, first, second)).or_insert_with(|| {
            let depth = first.max(second);
            let (basis, mass) = (axis.basis(depth), &axis.level(depth).mass);
            let others = &basis[axis.functions(second)];
            // Running extremes make both ends sorted, so that each function's partners are a range.
            let ends: Vec<usize> = others
                .iter()
                .scan(0, |top, g| Some(*top.max(&mut g.end())).inspect(|v| *top = *v))
                .collect();
            let mut starts: Vec<usize> = others.iter().map(|g| g.start).collect();
            (1..starts.len()).rev().for_each(|k| starts[k - 1] = starts[k - 1].min(starts[k]));
            let mut entries = vec![];
            for (i, f) in basis[axis.functions(first)].iter().enumerate() {
                let range = ends.partition_point(|&end| end < f.start)
                    ..starts.partition_point(|&start| start <= f.end());
                entries.extend(range.map(|j| (i as u32, j as u32, f.inner(&others[j], mass))));
            }
            entries
        })
    }

    /// Refuses a matrix with a block for each pair within each group, if it is too large.
    fn check(&mut self, groups: &[Vec<usize>], workers: Workers) -> Result<()> {
        // Every block has an entry, so the first test keeps the second short.
        ENTRIES.check(groups.iter().map(|group| (group.len() as f64).powi(2)).sum())?;
        let (subspaces, mut total) = (self.grid.subspaces(), 0.0);
        for (a, others) in groups.iter().flat_map(|g| g.iter().map(move |a| (&subspaces[*a], g))) {
            workers.check()?;
            for b in others.iter().map(|&b| &subspaces[b]) {
                let along = |&(c, _): &(usize, usize)| {
                    self.along(c, depth_in(a, c), depth_in(b, c)).len() as f64
                };
                total += join(a, b).iter().map(along).product::<f64>();
            }
            ENTRIES.check(total)?;
        }
        Ok(())
    }
}

/// Refuses a grid whose Gram matrix could be too large: any two functions that overlap may meet.
pub(crate) fn check_overlaps(grid: &Grid, workers: Workers) -> Result<()> {
    ENTRIES.check((grid.size() as f64).powi(2)).map(drop).or_else(|_| {
        let all = [(0..grid.subspaces().len()).collect()];
        Overlaps { grid, known: HashMap::new() }.check(&all, workers)
    })
}

/// The inner products of the functions under the product of the axes' measures.
pub fn mass(grid: &Grid, workers: Workers) -> Result<Csr> {
    // Subspaces are orthogonal unless they agree in every depth that is orthogonal to the others.
    let mut groups: HashMap<Index, Vec<usize>> = HashMap::new();
    for (number, index) in grid.subspaces().iter().enumerate() {
        let key = index.iter().copied().filter(|f| f.1 >= grid.axes[f.0].orthogonal_from());
        groups.entry(key.collect()).or_default().push(number);
    }
    let groups: Vec<Vec<usize>> = groups.into_values().collect();
    let mut overlaps = Overlaps { grid, known: HashMap::new() };
    overlaps.check(&groups, workers)?;
    let mut lists = vec![];
    for (group, k) in groups.iter().flat_map(|group| (0..group.len()).map(move |k| (group, k))) {
        let mut list = vec![];
        for &b in &group[..=k] {
            workers.check()?;
            let [first, second] = [group[k], b].map(|s| &grid.subspaces()[s]);
            let mut block = vec![(0, 0, 1.0)];
            for (column, _) in join(first, second) {
                let depths = [first, second].map(|index| depth_in(index, column));
                let [height, width] = depths.map(|d| grid.axes[column].functions(d).len() as u32);
                let along = overlaps.along(column, depths[0], depths[1]);
                let kronecker = |(i, j, u): Entry| {
                    along.iter().map(move |&(p, q, v)| (i * height + p, j * width + q, u * v))
                };
                block = block.into_iter().flat_map(kronecker).collect();
            }
            let [down, across] = [group[k], b].map(|s| grid.range(s).start as u32);
            let placed = block.into_iter().map(|(i, j, value)| (down + i, across + j, value));
            list.extend(placed.filter(|&(i, j, value)| j <= i && value != 0.0));
        }
        lists.push(list);
    }
    Csr::symmetric(grid.size(), lists, workers)
}
