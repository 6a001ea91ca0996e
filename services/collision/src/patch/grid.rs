//! Flattens a patch's quadratic curves into a grid of points.

use crate::vector::{length, midpoint, sub};
use crate::{Damage, Vec3};

/// The most points along one side of a grid, before or after flattening.
pub(crate) const MAX_GRID_SIDE: usize = 129;

/// A curve that strays this far from its chord is halved.
const FLATNESS: f32 = 16.0;

/// Points that differ by no more than this on each axis are one point.
const SAME_POINT: f64 = 0.1;

type Line = Vec<Vec3>;

pub(super) struct Grid {
    /// Never empty, and all of one length.
    pub rows: Vec<Line>,
    /// Whether the last row meets the first, and whether the last column does.
    pub closed: [bool; 2],
}

impl Grid {
    /// `points` holds an odd number of rows, each of an odd `width`.
    pub fn flatten(points: &[Vec3], width: usize) -> Result<Self, Damage> {
        let rows: Vec<Line> = points.chunks(width).map(<[Vec3]>::to_vec).collect();
        let columns = transpose(&rows);
        let rows = transpose(&flatten_across(&columns)?);
        Ok(Self {
            closed: [is_closed(&rows), is_closed(&columns)],
            rows: flatten_across(&rows)?,
        })
    }

    /// The number of cells down and across.
    pub fn cells(&self) -> [usize; 2] {
        [self.rows.len() - 1, self.rows[0].len() - 1]
    }
}

fn transpose(lines: &[Line]) -> Vec<Line> {
    (0..lines[0].len())
        .map(|n| lines.iter().map(|line| line[n]).collect())
        .collect()
}

fn coincide(a: &Line, b: &Line) -> bool {
    let mut gaps = a.iter().zip(b).flat_map(|(&a, &b)| sub(a, b));
    !gaps.any(|gap| f64::from(gap.abs()) > SAME_POINT)
}

fn is_closed(lines: &[Line]) -> bool {
    coincide(&lines[0], &lines[lines.len() - 1])
}

fn between(a: &Line, b: &Line) -> Line {
    a.iter().zip(b).map(|(&a, &b)| midpoint(a, b)).collect()
}

/// Replaces the control lines, which are every second one, with lines that lie on the curves.
fn flatten_across(lines: &[Line]) -> Result<Vec<Line>, Damage> {
    let mut flat = vec![lines[0].clone()];
    // The control line and the end line of each curve still to do, nearest last.
    let mut pending: Vec<_> = lines[1..]
        .rchunks(2)
        .map(|pair| (pair[0].clone(), pair[1].clone()))
        .collect();
    while let Some((control, end)) = pending.pop() {
        let start = &flat[flat.len() - 1];
        let (early, late) = (between(start, &control), between(&control, &end));
        let summit = between(&early, &late);
        let chord = between(start, &end);
        if summit
            .iter()
            .zip(chord)
            .any(|(&summit, chord)| length(sub(summit, chord)) >= FLATNESS)
        {
            pending.extend([(late, end), (early, summit)]);
            Damage::check_limit(
                flat.len() + pending.len(),
                MAX_GRID_SIDE,
                "points along a flattened patch",
            )?;
        } else {
            flat.push(end);
        }
    }
    flat.dedup_by(|line, kept| coincide(kept, line));
    Ok(flat)
}
