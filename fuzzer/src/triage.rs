//! From a symptom to a finding: confirmed, shrunk and written once.

use crate::case::{self, Case, Line};
use crate::runner::{Outcome, Runner};
use crate::shrink::Shrinker;
use crate::symptom::{Kind, Signature, Symptom};
use crate::{Error, Fuzzer};
use std::time::Duration;

const SHRINKING_TIME: Duration = Duration::from_secs(5);
/// A signature that has failed this often to show on a new server is given up.
const MAX_DOUBTS: u32 = 3;
/// With these amounts of fuel more, a hang stops at other points of its loop.
const EXTRA_FUEL: [u64; 6] = [1, 2, 7, 101, 1009, 10_007];

pub(crate) struct Triage<'a> {
    pub fuzzer: &'a Fuzzer,
    pub counting: Runner,
    pub sanitizing: Runner,
}

impl Triage<'_> {
    /// Whether nobody has had this signature yet.
    fn claim(&self, signature: Signature) -> bool {
        self.fuzzer.pool().claimed.insert(signature)
    }

    /// Runs an earlier finding, to know it again even if the module has been rebuilt.
    pub fn recall(&mut self, case: &[Line]) {
        let mut symptoms = self.counting.run(case, 0).symptoms;
        match symptoms.pop() {
            Some(hang) if hang.signature.kind == Kind::Hang => {
                symptoms.push(self.located(hang, case));
            }
            fault => {
                symptoms.extend(fault);
                symptoms.extend(self.sanitizing.run(case, 0).symptoms);
            }
        }
        if case == case::opening() {
            symptoms.extend(self.sanitizing.background.iter().cloned());
        }
        for symptom in symptoms {
            self.claim(symptom.signature);
        }
    }

    pub fn report_background(&self) -> Result<(), Error> {
        let symptoms = self.sanitizing.background.iter();
        let mut new = symptoms.filter(|symptom| self.claim(symptom.signature));
        new.try_for_each(|symptom| self.report(symptom, &case::opening()))
    }

    /// For a case that has failed as generated code.
    pub fn look_into_failure(&mut self, outcome: &Outcome) -> Result<(), Error> {
        let (Some(symptom), case) = (outcome.symptoms.last(), &outcome.case) else {
            return Ok(());
        };
        if !self.claim(symptom.signature) {
            return Ok(());
        }
        if symptom.signature.kind == Kind::Hang {
            let hang = self.located(symptom.clone(), case);
            if self.claim(hang.signature) {
                let hangs = |it: &Symptom| it.signature.kind == Kind::Hang;
                let case = shrunk(&mut self.counting, case, hangs);
                self.report(&hang, &case)?;
            }
            return Ok(());
        }
        let is_same = |it: &Symptom| it.signature == symptom.signature;
        let case = shrunk(&mut self.counting, case, is_same);
        // The sanitizer may know the cause, which is then the finding.
        let mut closer = self.sanitizing.run(&case, 0);
        let fault = closer.symptoms.pop_if(|it| is_same(it));
        self.look_into(&closer)?;
        match fault {
            Some(fault) => self.report(&fault, &case),
            None if closer.symptoms.is_empty() => self.report(symptom, &case),
            None => Ok(()),
        }
    }

    /// For a case that has run under the sanitizer.
    pub fn look_into(&mut self, outcome: &Outcome) -> Result<(), Error> {
        for symptom in &outcome.symptoms {
            let signature = symptom.signature;
            if !self.claim(signature) {
                continue;
            }
            let is_same = |it: &Symptom| it.signature == signature;
            let whole = &outcome.case[..symptom.lines];
            let short = shrunk(&mut self.sanitizing, whole, is_same);
            if !self.confirm(signature, &short)? && !self.confirm(signature, whole)? {
                let mut pool = self.fuzzer.pool();
                let doubts = pool.doubts.entry(signature).or_default();
                *doubts += 1;
                if *doubts < MAX_DOUBTS {
                    pool.claimed.remove(&signature);
                }
            }
        }
        Ok(())
    }

    /// Reports a case if it shows the symptom on a new server too. The sanitizer's shadows are not
    /// part of a snapshot, so those of earlier cases can mislead it.
    fn confirm(&self, signature: Signature, case: &[Line]) -> Result<bool, Error> {
        let mut runner = Runner::sanitizing(&self.fuzzer.target)?;
        // It has no snapshot to start from.
        runner.patience *= 10;
        let outcome = runner.run(case, case::opening_length(case));
        let found = outcome.symptoms.iter().find(|it| it.signature == signature);
        found.map(|it| self.report(it, &outcome.case)).transpose()?;
        Ok(found.is_some())
    }

    /// Blames a hang on the innermost function that stays active, which has the loop.
    fn located(&mut self, mut hang: Symptom, case: &[Line]) -> Symptom {
        let mut lasting =
            Vec::from_iter(hang.backtrace.frames().iter().rev().map(|it| it.function));
        for extra in EXTRA_FUEL {
            self.counting.fuel += extra;
            let again = self.counting.run(case, case.len() - 1).symptoms.pop();
            self.counting.fuel -= extra;
            if let Some(again) = again {
                let pairs = again.backtrace.frames().iter().rev().zip(&lasting);
                let common = pairs.take_while(|(frame, function)| frame.function == **function);
                lasting.truncate(common.count());
            }
        }
        if let Some(&function) = lasting.last() {
            hang.signature.culprit = function;
        }
        hang
    }

    fn report(&self, symptom: &Symptom, case: &[Line]) -> Result<(), Error> {
        let fuzzer = self.fuzzer;
        let finding =
            fuzzer
                .folder
                .add_finding(&fuzzer.target, symptom, case, self.counting.fuel)?;
        fuzzer.pool().findings.push(finding);
        Ok(())
    }
}

fn shrunk(runner: &mut Runner, case: &[Line], is_sought: impl Fn(&Symptom) -> bool) -> Case {
    let test = |case: &[Line]| {
        let outcome = runner.run(case, case::opening_length(case));
        let symptom = outcome.symptoms.iter().find(|it| is_sought(it))?;
        Some(outcome.case[..symptom.lines].into())
    };
    let mut shrinker = Shrinker::new(case.into(), SHRINKING_TIME, test);
    let opening = case::opening_length(case);
    shrinker.shorten_waits(opening);
    shrinker.drop_lines(opening);
    shrinker.shorten_messages(opening);
    shrinker.drop_lines(0);
    shrinker.case
}
