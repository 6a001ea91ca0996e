//! The last step on x86-64, where [`relayout`] improves Cranelift's machine code.

use super::workspace::{Marked, Workspace};
use crate::layout::Mark;
use crate::relayout::{self, Layout};
use crate::{CompileError, Options};
use cranelift_codegen::isa::TargetIsa;

/// Makes the code that runs from Cranelift's.
#[derive(Debug)]
pub(super) struct Finisher {
    keep_layout: bool,
    jcc_erratum: bool,
}

impl Finisher {
    pub fn new(options: &Options) -> Self {
        Self {
            keep_layout: options.keep_layout,
            jcc_erratum: relayout::has_jcc_erratum(),
        }
    }

    /// `None` if the code is to stay as Cranelift made it.
    fn layout(&self, code: &[u8], marked: &Marked) -> Option<Layout> {
        if self.keep_layout {
            return None;
        }
        Layout::new(code, marked, self.jcc_erratum)
    }

    /// Gives the improved code, and moves the ends of its calls to match.
    pub fn finish(&self, code: &[u8], marked: &Marked, calls: &mut [(u32, Mark)]) -> Vec<u8> {
        let Some(layout) = self.layout(code, marked) else {
            return code.to_vec();
        };
        let improved = layout.encode();
        for (end, _) in calls {
            *end = layout.moved_end(*end);
        }
        improved
    }

    /// Decodes the bytes that would run.
    pub fn listing(
        &self,
        workspace: &mut Workspace,
        marked: &Marked,
        _isa: &dyn TargetIsa,
    ) -> Result<String, CompileError> {
        let code = workspace.machine_code().code_buffer();
        Ok(match self.layout(code, marked) {
            Some(layout) => layout.listing(),
            None => relayout::listing_as_it_is(code, marked),
        })
    }
}
