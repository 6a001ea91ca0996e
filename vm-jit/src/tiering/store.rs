//! A module's finished code: where it lies, and what each place in it stands for.

use super::code_memory::CodeMemory;
use super::perf_map::PerfMap;
use crate::CompileError;
use crate::compiler::Compiled;
use crate::ir::SiteId;
use crate::layout::{Mark, TrapSite, UnitId};
use qvm_core::{Backtrace, Program};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Where one compilation's address is announced. It is 0 until the code is executable.
pub(crate) type Announcement = Arc<AtomicUsize>;

#[derive(Default)]
pub(crate) struct Store {
    memory: CodeMemory,
    unpublished: Vec<(Arc<Compiled>, Announcement)>,
    by_address: BTreeMap<usize, Arc<Compiled>>,
    by_unit: FxHashMap<UnitId, Arc<Compiled>>,
    perf_map: Option<PerfMap>,
}

impl Store {
    pub fn new(perf_map: Option<PerfMap>) -> Self {
        Self {
            perf_map,
            ..Self::default()
        }
    }

    pub fn add(&mut self, compiled: Arc<Compiled>, announcement: Announcement) {
        self.unpublished.push((compiled, announcement));
    }

    /// Makes all added code executable, if there is more than `threshold` bytes of it.
    pub fn publish(&mut self, program: &Program, threshold: usize) -> Result<(), CompileError> {
        let waiting = self.unpublished.iter();
        let functions = Vec::from_iter(waiting.map(|(compiled, _)| &compiled.code[..]));
        let bytes: usize = functions.iter().map(|code| code.len()).sum();
        if bytes <= threshold {
            return Ok(());
        }
        let addresses = self.memory.publish(&functions).map_err(CompileError::new)?;
        for ((compiled, announcement), address) in self.unpublished.drain(..).zip(addresses) {
            if let Some(perf_map) = &self.perf_map {
                let function = compiled.retreats.attempt.form.function;
                let entry = program.function(function).entry;
                perf_map.add(address..address + compiled.code.len(), entry);
            }
            self.by_unit.insert(compiled.unit, Arc::clone(&compiled));
            self.by_address.insert(address, compiled);
            announcement.store(address, Ordering::Release);
        }
        Ok(())
    }

    /// Code that has been published.
    pub fn unit(&self, unit: UnitId) -> &Arc<Compiled> {
        &self.by_unit[&unit]
    }

    /// Adds the guest frames, inlined ones included, of the native frame that returns here.
    pub fn add_frames(&self, program: &Program, return_address: usize, backtrace: &mut Backtrace) {
        let mut before = self.by_address.range(..return_address);
        let (start, compiled) = before.next_back().expect("only published code runs");
        let offset = (return_address - start) as u32;
        let call = compiled.calls.partition_point(|&(end, _)| end < offset);
        if let (_, Mark::Site(site)) = compiled.calls[call] {
            add_site(program, compiled, site, backtrace);
        }
    }

    /// The same for the native frame that has called a trap.
    pub fn add_frames_of_trap(&self, program: &Program, trap: TrapSite, backtrace: &mut Backtrace) {
        add_site(program, self.unit(trap.unit), trap.site, backtrace);
    }
}

fn add_site(program: &Program, compiled: &Compiled, innermost: SiteId, backtrace: &mut Backtrace) {
    for site in compiled.retreats.frames_at(innermost) {
        backtrace.push(program, site.at);
    }
}
