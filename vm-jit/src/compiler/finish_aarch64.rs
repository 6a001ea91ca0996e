//! The last step on aarch64, where the code that runs is Cranelift's own.

use super::workspace::{Marked, Workspace};
use crate::layout::Mark;
use crate::{CompileError, Options};
use cranelift_codegen::isa::TargetIsa;

/// Leaves Cranelift's code as it is.
#[derive(Debug)]
pub(super) struct Finisher;

impl Finisher {
    pub fn new(_options: &Options) -> Self {
        Self
    }

    pub fn finish(&self, code: &[u8], _marked: &Marked, _calls: &mut [(u32, Mark)]) -> Vec<u8> {
        code.to_vec()
    }

    /// Compiles the function again, to have Cranelift list it.
    pub fn listing(
        &self,
        workspace: &mut Workspace,
        _marked: &Marked,
        isa: &dyn TargetIsa,
    ) -> Result<String, CompileError> {
        workspace.context.set_disasm(true);
        workspace.compile(isa)?;
        Ok(workspace.machine_code().vcode.clone().unwrap_or_default())
    }
}
