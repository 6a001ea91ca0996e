//! Watchpoints. They compare memory between instructions, and so see a change whoever makes it.

use super::stop::{BreakpointId, Stop};
use super::subject::{self, Subject};
use super::values::{self, Region};
use qvm_core::{Address, InstructionIndex, Memory, Opcode};
use std::ops::Range;

const MAX_BYTES: u32 = 4096;

struct Watchpoint {
    id: BreakpointId,
    region: Region,
    /// What it held when it was last looked at.
    seen: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Watchpoints(Vec<Watchpoint>);

/// The name by which the editor asks for a watchpoint on a region.
pub(super) fn data_id(region: Region) -> Result<String, String> {
    if !(1..=MAX_BYTES).contains(&region.size) {
        return Err(format!(
            "a watchpoint covers 1 to {MAX_BYTES} bytes: watch one of its words"
        ));
    }
    Ok(format!("{}/{}", region.address, region.size))
}

/// The region that [`data_id`] has named.
pub(super) fn region_of(id: &str) -> Result<Region, String> {
    let (address, size) = id.split_once('/').ok_or("expected ADDRESS/SIZE")?;
    let region = Region {
        address: Address(subject::number(address)?),
        size: subject::number(size)?,
    };
    data_id(region).map(|_| region)
}

impl Watchpoints {
    /// Where each lies in a memory.
    pub fn ranges(&self, memory: Memory<'_>) -> Vec<Range<usize>> {
        self.0.iter().map(|it| it.region.range(memory)).collect()
    }

    pub fn add(&mut self, id: BreakpointId, region: Region) {
        let seen = None;
        self.0.push(Watchpoint { id, region, seen });
    }

    /// Memory is about to be another instance's.
    pub fn forget(&mut self) {
        for watchpoint in &mut self.0 {
            watchpoint.seen = None;
        }
    }

    /// Takes memory as it is, so that only later changes count.
    pub fn settle(&mut self, memory: Memory<'_>) {
        for watchpoint in &mut self.0 {
            watchpoint.seen = Some(watchpoint.region.bytes(memory).to_vec());
        }
    }

    /// Looks for a change by the instruction that has just run or, if none has, by the host.
    pub fn check(
        &mut self,
        subject: &Subject,
        memory: Memory<'_>,
        writer: Option<InstructionIndex>,
    ) -> Option<Stop> {
        let mut stop = None;
        for watchpoint in &mut self.0 {
            if watchpoint.seen.is_some() && writer.is_some_and(|at| !may_write(subject, at)) {
                continue;
            }
            let now = watchpoint.region.bytes(memory);
            let seen = watchpoint.seen.get_or_insert_with(|| now.to_vec());
            if seen != now {
                let change = describe(subject, watchpoint.region.address, seen, now);
                let writer =
                    writer.map_or("the host, between calls".into(), |at| subject.place(at));
                let description = format!("{change} by {writer}");
                stop.get_or_insert(Stop::Watchpoint(description, watchpoint.id));
                *seen = now.to_vec();
            }
        }
        stop
    }
}

/// A LEAVE puts parameters back, and may return to a trap.
fn may_write(subject: &Subject, at: InstructionIndex) -> bool {
    use Opcode::*;
    let opcode = subject.program().nodes()[at.index()].opcode;
    matches!(
        opcode,
        Store1 | Store2 | Store4 | BlockCopy | Arg | Call | Leave
    )
}

/// Tells of the first word that differs.
fn describe(subject: &Subject, start: Address, old: &[u8], new: &[u8]) -> String {
    let addresses = (start.0..).step_by(4).map(Address);
    let mut words = addresses.zip(old.chunks(4).zip(new.chunks(4)));
    let changed = words.find(|(_, (old, new))| old != new);
    let (address, (old, new)) = changed.unwrap_or((start, (old, new)));
    let name = subject.name_of(address).unwrap_or(address.to_string());
    let [old, new] = [old, new].map(|bytes| values::as_number(values::word_of(bytes)));
    format!("{name} is changed from {old} to {new}")
}
