//! Banded systems that need no pivoting: triangular, diagonally dominant or positive definite.

/// The LU factors of a band matrix, by rows.
#[derive(Debug)]
pub struct Band {
    size: usize,
    lower: usize,
    upper: usize,
    values: Vec<f64>,
}

impl Band {
    /// Factors the matrix with these (row, column, value) entries.
    pub fn factored(size: usize, entries: &[(usize, usize, f64)]) -> Self {
        let lower = entries.iter().map(|e| e.0.saturating_sub(e.1)).max().unwrap_or(0);
        let upper = entries.iter().map(|e| e.1.saturating_sub(e.0)).max().unwrap_or(0);
        let mut values = vec![0.0; size * (lower + upper + 1)];
        let at = |row: usize, column: usize| row * (lower + upper) + lower + column;
        for &(row, column, value) in entries {
            values[at(row, column)] = value;
        }
        for pivot in 0..size {
            for row in pivot + 1..size.min(pivot + lower + 1) {
                values[at(row, pivot)] /= values[at(pivot, pivot)];
                for column in pivot + 1..size.min(pivot + upper + 1) {
                    values[at(row, column)] -= values[at(row, pivot)] * values[at(pivot, column)];
                }
            }
        }
        Self { size, lower, upper, values }
    }

    /// Replaces a right-hand side by the solution.
    pub fn solve(&self, x: &mut [f64]) {
        let Self { size, lower, upper, .. } = *self;
        let at = |row: usize, column: usize| self.values[row * (lower + upper) + lower + column];
        for row in 0..size {
            x[row] -= (row.saturating_sub(lower)..row).map(|k| at(row, k) * x[k]).sum::<f64>();
        }
        for row in (0..size).rev() {
            x[row] -= (row + 1..size.min(row + upper + 1)).map(|k| at(row, k) * x[k]).sum::<f64>();
            x[row] /= at(row, row);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Band;

    #[test]
    fn a_system_with_unequal_bandwidths_is_solved() {
        let entries =
            [(0, 0, 4.0), (0, 1, 1.0), (1, 0, 2.0), (1, 1, 5.0), (2, 0, 1.0), (2, 2, 3.0)];
        let mut x = [6.0, 12.0, 10.0];
        Band::factored(3, &entries).solve(&mut x);
        assert!(x.iter().zip([1.0, 2.0, 3.0]).all(|(x, exact)| (x - exact).abs() < 1e-14));
    }
}
