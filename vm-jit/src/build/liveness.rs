//! Which private slots a function may yet read. The interpreter is handed only those.

use qvm_core::{Function, InstructionIndex, Meaning, Node, Opcode, PrivateSlot, Program, rules};

/// Loops nested deeper than about this leave every slot live.
const MAX_ROUNDS: usize = 8;

const WORD_BITS: usize = u64::BITS as usize;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Slots([u64; rules::PRIVATE_WORDS / WORD_BITS]);

impl Slots {
    fn of(slots: impl Iterator<Item = PrivateSlot>) -> Self {
        let mut set = Self::default();
        slots.for_each(|slot| set.set(slot, true));
        set
    }

    fn set(&mut self, slot: PrivateSlot, is_member: bool) {
        let word = &mut self.0[usize::from(slot.0) / WORD_BITS];
        let bit = 1 << (usize::from(slot.0) % WORD_BITS);
        *word = if is_member { *word | bit } else { *word & !bit };
    }

    pub fn contains(self, slot: PrivateSlot) -> bool {
        let word = self.0[usize::from(slot.0) / WORD_BITS];
        (word >> (usize::from(slot.0) % WORD_BITS)) & 1 == 1
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

pub(super) fn private_slots(function: &Function) -> impl Iterator<Item = PrivateSlot> + use<> {
    (0..function.private_slots).map(|slot| PrivateSlot(slot as u8))
}

/// For each instruction of a function, the slots that are live before it.
pub(super) struct Liveness {
    entry: InstructionIndex,
    before: Vec<Slots>,
}

impl Liveness {
    pub fn of(program: &Program, function: &Function) -> Self {
        let mut liveness = Self {
            entry: function.entry,
            before: vec![Slots::default(); function.range().len()],
        };
        let is_settled =
            !function.has_open_jump && (0..MAX_ROUNDS).any(|_| !liveness.sweep(program, function));
        if !is_settled {
            liveness.before.fill(Slots::of(private_slots(function)));
        }
        liveness
    }

    pub fn before(&self, at: InstructionIndex) -> Slots {
        self.before[at.index() - self.entry.index()]
    }

    /// Goes backwards over the function once. Returns whether a jump back may have more to learn.
    fn sweep(&mut self, program: &Program, function: &Function) -> bool {
        let nodes = &program.nodes()[function.range()];
        let mut has_changed = false;
        let mut live = Slots::default();
        for (offset, node) in nodes.iter().enumerate().rev() {
            live = self.step_back(program, function, node, live);
            has_changed |= node.landing && self.before[offset] != live;
            self.before[offset] = live;
        }
        has_changed
    }

    /// What is live before an instruction, given what is before the `next`.
    fn step_back(&self, program: &Program, function: &Function, node: &Node, next: Slots) -> Slots {
        match (node.opcode, node.meaning) {
            (opcode, Meaning::Private(slot, _)) => {
                let mut live = next;
                // A narrow store keeps the rest of its word.
                live.set(slot, opcode != Opcode::Store4);
                live
            }
            (Opcode::Leave, _) => {
                let parameters = function.parameters.iter();
                let copied_back = parameters.filter(|parameter| parameter.written);
                Slots::of(copied_back.map(|parameter| parameter.slot))
            }
            (_, Meaning::Goto(target)) => self.before(target),
            (_, Meaning::Table(table)) => {
                let targets = program.jump_tables()[table as usize].targets.iter();
                let each = targets.map(|&target| self.before(target));
                each.fold(Slots::default(), Slots::union)
            }
            (opcode, _) if opcode.is_branch() => {
                next.union(self.before(InstructionIndex(node.operand as u32)))
            }
            _ => next,
        }
    }
}
