//! The IR as text, for listings and golden files.

use super::{
    Anchor, BlockId, Body, Callee, CheckId, Claim, Consequence, Exit, Graph, Op, Place, Pointer,
    SiteId, Test, Value, Zone,
};
use std::fmt::{self, Display, Formatter};

/// Numbers values and blocks in order, so that a small change makes a small diff.
struct Printer<'a> {
    body: &'a Body,
    graph: Graph,
    numbers: Vec<u32>,
}

fn has_result(op: &Op) -> bool {
    op.is_removable()
        || matches!(
            op,
            Op::Call(..) | Op::Trap(..) | Op::Direct(..) | Op::Observed(..) | Op::Check(..)
        )
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let graph = Graph::of(self);
        let mut numbers = vec![0; self.ops.len()];
        let values = graph
            .order
            .iter()
            .flat_map(|&block| self[block].phis.iter().chain(&self[block].ops));
        for (number, value) in (0..).zip(values.filter(|&&value| has_result(&self[value]))) {
            numbers[value.index()] = number;
        }
        let printer = Printer {
            body: self,
            graph,
            numbers,
        };
        for &block in &printer.graph.order {
            let cold = if self[block].is_cold { " cold" } else { "" };
            writeln!(f, "{}:{cold}", printer.target(block, &self[block].phis))?;
            for &value in &self[block].ops {
                let op = printer.op(self[value]);
                if has_result(&self[value]) {
                    writeln!(f, "    {} = {op}", printer.value(value))?;
                } else {
                    writeln!(f, "    {op}")?;
                }
            }
            writeln!(f, "    {}", printer.exit(block))?;
        }
        Ok(())
    }
}

impl Printer<'_> {
    fn value(&self, value: Value) -> String {
        match self.body[value] {
            Op::Const(constant) => constant.to_string(),
            Op::Frame(offset) => format!("sp{offset:+}"),
            _ => format!("v{}", self.numbers[value.index()]),
        }
    }

    fn values<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> String {
        Vec::from_iter(values.into_iter().map(|&value| self.value(value))).join(", ")
    }

    fn target(&self, block: BlockId, values: &[Value]) -> String {
        match values {
            [] => format!("b{}", self.graph.position(block)),
            _ => format!("b{}({})", self.graph.position(block), self.values(values)),
        }
    }

    fn test(&self, Test(opcode, a, b): Test) -> String {
        format!("{} {}", opcode.mnemonic(), self.values(&[a, b]))
    }

    fn place(&self, place: Place) -> String {
        let anchor = match place.anchor {
            Anchor::Zero => String::new(),
            Anchor::Frame => "sp+".to_owned(),
            Anchor::Checked(CheckId(check)) => self.value(check) + "+",
        };
        let index = match place.index {
            Some(index) => self.value(index) + "+",
            None => String::new(),
        };
        let sum = format!("{anchor}{index}{}", place.offset).replace("+-", "-");
        let mask = if place.proved.is_some() { "" } else { "mask " };
        format!("[{mask}{sum}; {}]", place.bytes)
    }

    fn site(&self, site: SiteId) -> String {
        format!("@{}", self.body[site].at)
    }

    fn consequence(&self, consequence: Consequence, site: SiteId) -> String {
        let what = match consequence {
            Consequence::DivisionByZero => "division by zero",
            Consequence::OutOfBounds(_) => "out of bounds",
            Consequence::Bulk(..) => "bad buffer",
            Consequence::Wrong(_) => return format!("resume {}", self.site(site)),
        };
        format!("fault {what} {}", self.site(site))
    }

    fn check(&self, checked: Value, pointer: Pointer, site: SiteId) -> String {
        let zone = match pointer.checked_zone() {
            Zone::Globals => " below the stack".to_owned(),
            Zone::OutsideFrame { end } => format!(" outside the frame up to sp{end:+}"),
            Zone::Local { .. } | Zone::Anywhere => String::new(),
        };
        let Pointer { start, end, .. } = pointer;
        let (checked, site) = (self.value(checked), self.site(site));
        format!("check {checked} for {start}..{end}{zone}, or resume {site}")
    }

    fn op(&self, op: Op) -> String {
        match op {
            Op::Const(_) | Op::Frame(_) | Op::Phi | Op::Forget(_) | Op::Assume(..) => {
                format!("{op:?}")
            }
            Op::Entered(_) | Op::Hint(..) => format!("{op:?}"),
            Op::Save(variable, a) => format!("save {}, {}", variable.0, self.value(a)),
            Op::Check(checked, pointer, site) => self.check(checked, pointer, site),
            Op::Claim(Claim { value, low, high }) => {
                format!("claim {} in {low}..={high}", self.value(value))
            }
            Op::Resumed(variable) => format!("resumed {}", variable.0),
            Op::Parameter(word) => format!("parameter {word}"),
            Op::Get(variable) => format!("get {}", variable.0),
            Op::Set(variable, a) => format!("set {}, {}", variable.0, self.value(a)),
            Op::Unary(opcode, a) => format!("{} {}", opcode.mnemonic(), self.value(a)),
            Op::Binary(opcode, a, b) => format!("{} {}", opcode.mnemonic(), self.values(&[a, b])),
            Op::Select(test, yes, no) => {
                format!("select {} ? {}", self.test(test), self.values(&[yes, no]))
            }
            Op::Maths(builtin, a, b) => {
                format!("{builtin:?} {}", self.values(&[a, b][..builtin.arity()]))
            }
            Op::Load(place) => format!("load {}", self.place(place)),
            Op::Store(place, a) => format!("store {}, {}", self.place(place), self.value(a)),
            Op::Flush(place, a) => format!("flush {}, {}", self.place(place), self.value(a)),
            Op::Move(to, from) => format!("move {}, {}", self.place(to), self.place(from)),
            Op::Fill(place, byte) => format!("fill {}, {byte}", self.place(place)),
            Op::Bulk(builtin, all, site) => {
                format!("{builtin:?} {} {}", self.values(&all), self.site(site))
            }
            Op::Observed(trap, all, site) => {
                format!("builtin {trap}({}) {}", self.values(&all), self.site(site))
            }
            Op::Guard(test, consequence, site) => {
                format!(
                    "if {} {}",
                    self.test(test),
                    self.consequence(consequence, site)
                )
            }
            Op::Charge(units, site) => format!("charge {units} {}", self.site(site)),
            Op::Count(block) => format!("count {block}"),
            Op::Poll(site) => format!("poll {}", self.site(site)),
            Op::CheckJump(target, site) => {
                format!("check jump {} {}", self.value(target), self.site(site))
            }
            Op::Call(callee, arguments, site) => {
                let callee = match callee {
                    Callee::Function(index) => format!("function {index}"),
                    Callee::Indirect(target) => self.value(target),
                };
                format!(
                    "call {callee}({}) {}",
                    self.values(arguments.iter().flatten()),
                    self.site(site)
                )
            }
            Op::Direct(trap, all, site) => {
                let (all, site) = (self.values(&all), self.site(site));
                format!("direct trap {trap}({all}) {site}")
            }
            Op::Trap(trap, first, site) => {
                format!("trap {trap}({}) {}", self.value(first), self.site(site))
            }
        }
    }

    fn exit(&self, block: BlockId) -> String {
        let edges = self.body[block].edges.iter().map(|edge| {
            let target = self.target(edge.to, &edge.arguments);
            match edge.chance {
                Some(chance) => format!("{target} {:.0}%", 100.0 * chance),
                None => target,
            }
        });
        let edges = Vec::from_iter(edges).join(", ");
        match self.body[block].exit {
            Exit::Jump => format!("jump {edges}"),
            Exit::Branch(test) => format!("branch {} ? {edges}", self.test(test)),
            Exit::Switch { entry, .. } => format!("switch {} ? {edges}", self.value(entry)),
            Exit::Dispatch(target) => format!("dispatch {} ? {edges}", self.value(target)),
            Exit::Resume(site) => format!("resume {}", self.site(site)),
            Exit::Return(value) => format!("return {}", self.value(value)),
        }
    }
}
