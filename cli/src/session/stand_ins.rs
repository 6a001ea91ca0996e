//! The warning about generated files.

use crate::output;
use std::collections::BTreeSet;

const STAND_INS_NAMED: usize = 3;

/// Tells the user that a run did not have the game's own files.
pub fn warn_of_stand_ins<'n>(names: impl IntoIterator<Item = &'n str>) {
    let names = BTreeSet::from_iter(names);
    if names.is_empty() {
        return;
    }
    let named = Vec::from_iter(names.iter().copied().take(STAND_INS_NAMED)).join(", ");
    let rest = match names.len().saturating_sub(STAND_INS_NAMED) {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    output::warn(format!(
        "generated stand-ins took the place of missing files: {named}{rest}"
    ));
}
