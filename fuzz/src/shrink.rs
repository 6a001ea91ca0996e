//! Makes a failing case small enough to read.

use crate::Case;

/// The longest run of lines tried at every position. Longer ones are tried only side by side.
const SHORT_RUN: usize = 8;

/// Deletes lines for as long as the case still loads and `fails`.
///
/// Deleting can make a tame program wild, so shrink a difference between frame models with care.
pub fn shrink(mut case: Case, fails: impl Fn(&Case) -> bool) -> Case {
    let mut lines = Vec::from_iter(case.assembly.lines().map(str::to_owned));
    loop {
        let before = lines.len();
        let halving = std::iter::successors(Some(before / 2), |run| Some(run * 2 / 3));
        for run in halving
            .take_while(|&run| run > SHORT_RUN)
            .chain((1..=SHORT_RUN).rev())
        {
            let mut start = 0;
            while start + run <= lines.len() {
                let kept = [&lines[..start], &lines[start + run..]].concat();
                let candidate = Case {
                    assembly: kept.join("\n") + "\n",
                    ..case.clone()
                };
                if candidate.loads() && fails(&candidate) {
                    (case, lines) = (candidate, kept);
                } else {
                    start += (run / SHORT_RUN).max(1);
                }
            }
        }
        if lines.len() == before {
            return case;
        }
    }
}
