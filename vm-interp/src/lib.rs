//! The reference interpreter for QVM modules.
