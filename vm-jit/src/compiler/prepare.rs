//! From bytecode to IR that the mask checker has accepted.

use super::stop::Stop;
use crate::budget::{Budget, OverBudget};
use crate::build::{self, Guide, Refuted};
use crate::check::{self, Checked};
use crate::ir::{Body, Tier};
use crate::optimise::{self, Proofs};
use crate::retreat::{Attempt, Form, Generation};
use crate::{CompileError, Options};
use qvm_core::{Accesses, Program};

/// Longer functions are compiled frugally: register allocation grows faster than they do.
const MAX_OPTIMISED_INSTRUCTIONS: usize = 131_072;

/// A function that is ready to be emitted.
pub(super) struct Prepared {
    pub checked: Checked,
    /// The tier that it got, which may be lower than the one asked for.
    pub tier: Tier,
    pub accesses: Accesses,
}

/// All that decides what IR a function gets.
pub(super) struct Preparer<'a> {
    pub program: &'a Program,
    /// Has the profile of each function.
    pub interpreted: &'a qvm_interp::Code,
    pub refuted: &'a Refuted,
    pub options: &'a Options,
}

impl Preparer<'_> {
    /// Builds, optimises and checks a function.
    pub fn prepare(
        &self,
        attempt: Attempt,
        tier: Tier,
        budget: Budget<'_>,
    ) -> Result<Prepared, Stop> {
        let body = match tier {
            Tier::Optimised => self.optimised(attempt, budget)?,
            Tier::Frugal => self.frugal(attempt.form, Proofs::FixedAddresses, budget)?,
        };
        self.checked(attempt.form, body, tier, budget)
    }

    /// The body, if the checker accepts it, and otherwise a new one with every mask.
    fn checked(
        &self,
        form: Form,
        body: Body,
        tier: Tier,
        budget: Budget<'_>,
    ) -> Result<Prepared, Stop> {
        let function = self.program.function(form.function);
        let check = |body| check::check(self.program, function, body);
        let rejected = |cause| {
            let entry = function.entry;
            CompileError::new(format_args!(
                "the mask checker rejects the function at {entry}: {cause}"
            ))
        };
        let mut accesses = count_accesses(&body);
        match check(body) {
            Ok(checked) => Ok(Prepared {
                checked,
                tier,
                accesses,
            }),
            Err(cause) if self.options.verify => Err(rejected(cause).into()),
            Err(_) => {
                accesses.rejected = std::mem::take(&mut accesses.proved);
                accesses.rejected_functions = 1;
                let masked = self.frugal(form, Proofs::Nothing, budget)?;
                let checked = check(masked).map_err(rejected)?;
                Ok(Prepared {
                    checked,
                    tier: Tier::Frugal,
                    accesses,
                })
            }
        }
    }

    fn optimised(&self, attempt: Attempt, budget: Budget<'_>) -> Result<Body, OverBudget> {
        let Attempt { form, effort, .. } = attempt;
        let function = self.program.function(form.function);
        let is_too_long = function.range().len() > MAX_OPTIMISED_INSTRUCTIONS;
        if self.options.only_frugal || is_too_long || function.has_open_jump {
            return Err(OverBudget);
        }
        // Where code is not interpreted first, a profile would show only what retreats have run.
        let is_profiled = self.options.mode.interprets_first();
        let may_guess = attempt.generation != Generation::LAST;
        let guide = Guide {
            effort: Some(effort),
            interpreted: is_profiled.then_some(self.interpreted),
            refuted: may_guess.then_some(self.refuted),
        };
        let built = build::build(self.program, form.function, form.head, guide, budget)?;
        optimise::optimise(self.program, function, built, effort, budget)
    }

    fn frugal(&self, form: Form, proofs: Proofs, budget: Budget<'_>) -> Result<Body, OverBudget> {
        let function = self.program.function(form.function);
        let built = build::build(
            self.program,
            form.function,
            form.head,
            Guide::default(),
            budget,
        )?;
        Ok(optimise::frugal(self.program, function, built, proofs))
    }
}

/// Counts a body's accesses, supposing that the checker accepts it.
fn count_accesses(body: &Body) -> Accesses {
    let mut accesses = Accesses::default();
    for place in body.placed_ops().flat_map(|op| op.places()) {
        match place.proved {
            Some(_) => accesses.proved += 1,
            None => accesses.masked += 1,
        }
    }
    accesses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Effort, Op};
    use crate::testing;
    use qvm_core::FunctionIndex;
    use std::sync::Arc;

    /// Prepares `return p[1] + p[0] + **(int **)64`, with the check of `p` cut short.
    fn prepare_unsound(verify: bool) -> Result<Prepared, Stop> {
        let source = "ENTER 8|LOCAL 16|LOAD4|CONST 4|ADD|LOAD4|LOCAL 16|LOAD4|LOAD4|ADD
            CONST 64|LOAD4|LOAD4|ADD|LEAVE 8";
        let program = testing::program(source, &testing::private_frames());
        let program = Arc::new(program);
        let preparer = Preparer {
            program: &program,
            interpreted: &qvm_interp::Code::new(Arc::clone(&program)),
            refuted: &Refuted::default(),
            options: &Options {
                verify,
                ..Options::default()
            },
        };
        let form = Form::of_call(FunctionIndex(0));
        let attempt = Attempt::first(form, Effort::Full);
        let mut body = preparer.optimised(attempt, Budget::full()).unwrap();
        for op in &mut body.ops {
            if let Op::Check(_, pointer, _) = op {
                pointer.end = 4;
            }
        }
        preparer.checked(form, body, Tier::Optimised, Budget::full())
    }

    #[test]
    fn a_rejected_function_is_counted_and_gets_every_mask() {
        let prepared = prepare_unsound(false).unwrap();
        let Accesses {
            masked,
            proved,
            rejected,
            rejected_functions,
            ..
        } = prepared.accesses;
        assert_eq!([masked, proved, rejected, rejected_functions], [1, 0, 3, 1]);
        let compiled = count_accesses(prepared.checked.body());
        assert_eq!([compiled.masked, compiled.proved], [4, 0]);
    }

    #[test]
    fn a_rejection_is_an_error_when_verifying() {
        let Err(Stop::Failed(error)) = prepare_unsound(true) else {
            panic!("it is not an error");
        };
        let error = error.to_string();
        assert!(
            error.contains("the mask checker rejects the function at 0"),
            "{error}"
        );
    }
}
