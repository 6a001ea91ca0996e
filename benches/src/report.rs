//! Medians with their spread, in Markdown tables.

use std::fmt;

/// One figure from every round.
#[derive(Clone)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    /// The figure that `pick` finds in each of a contender's runs.
    pub fn of<T>(runs: &[T], pick: impl Fn(&T) -> f64) -> Self {
        Self(runs.iter().map(pick).collect())
    }

    /// Each round's figure over the other's in the same round.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a / b).collect())
    }

    /// The middle figure, or the mean of the two in the middle.
    pub fn median(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }
}

/// Shows the median, then the lowest and the highest.
impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(2);
        let lowest = self.0.iter().copied().fold(f64::INFINITY, f64::min);
        let highest = self.0.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let median = self.median();
        write!(
            f,
            "{median:.digits$} ({lowest:.digits$} to {highest:.digits$})"
        )
    }
}

/// Starts a table whose first column is names, and whose others are figures.
pub fn print_heading(first: &str, columns: impl IntoIterator<Item = impl ToString>) {
    let columns = Vec::from_iter(columns);
    let count = columns.len();
    print_row(first, columns);
    print_row("---", vec!["---:"; count]);
}

/// Prints one row.
pub fn print_row(first: &str, cells: impl IntoIterator<Item = impl ToString>) {
    let cells = Vec::from_iter(cells.into_iter().map(|cell| cell.to_string()));
    println!("| {first} | {} |", cells.join(" | "));
}
