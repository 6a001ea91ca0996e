//! Answers what the editor asks about the values of a stopped guest.

use super::expression::{self, Names};
use super::frame::Frame;
use super::subject::Subject;
use super::values::{Place, Region};
use super::watchpoints;
use super::wire::{Answer, body};
use emmy_dap_types::requests::{
    DataBreakpointInfoArguments, EvaluateArguments, ScopesArguments, VariablesArguments,
};
use emmy_dap_types::responses::{
    DataBreakpointInfoResponse, EvaluateResponse, ScopesResponse, VariablesResponse,
};
use emmy_dap_types::types::{DataBreakpointAccessType, Scope, Variable, VariablesArgumentsFilter};
use qvm_runtime::Step;

/// The most variables in one response. A last one leads to the rest.
const PAGE: usize = 1000;

/// A frame's number, counting out from the innermost. The editor's numbers start at 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Distance(pub usize);

impl Distance {
    pub fn id(self) -> i64 {
        self.0 as i64 + 1
    }

    fn of(id: Option<i64>) -> Self {
        let id = id.map_or(0, |id| usize::try_from(id).unwrap_or(usize::MAX));
        Self(id.saturating_sub(1))
    }
}

#[derive(Clone, Copy)]
enum Container {
    Arguments(Distance),
    Locals(Distance),
    Operands(Distance),
    Globals,
    Words(Region),
}

/// What a `variablesReference` stands for: a container's entries from the `first` on.
#[derive(Clone, Copy)]
struct Listing {
    container: Container,
    first: usize,
}

/// The values at one stop.
pub(super) struct Variables<'a> {
    subject: &'a Subject,
    step: Step<'a>,
    /// By `variablesReference`, less one.
    listings: Vec<Listing>,
}

impl<'a> Variables<'a> {
    pub fn new(subject: &'a Subject, step: Step<'a>) -> Self {
        Self {
            subject,
            step,
            listings: Vec::new(),
        }
    }

    pub fn scopes(&mut self, asked: &ScopesArguments) -> Answer {
        let frame = Distance::of(Some(asked.frame_id));
        self.frame(frame)?;
        let scopes = [
            ("Arguments", Container::Arguments(frame)),
            ("Locals", Container::Locals(frame)),
            ("Operands", Container::Operands(frame)),
            ("Globals", Container::Globals),
        ];
        let scopes = scopes.map(|(name, container)| Scope {
            name: name.into(),
            variables_reference: self.refer_to(container, 0),
            expensive: matches!(container, Container::Globals),
            ..Scope::default()
        });
        body(ScopesResponse {
            scopes: scopes.into(),
        })
    }

    pub fn variables(&mut self, asked: &VariablesArguments) -> Answer {
        let Listing { container, first } = self.listing(asked.variables_reference)?;
        let is_indexed = matches!(container, Container::Words(_));
        let is_filtered_out = match asked.filter {
            Some(VariablesArgumentsFilter::Indexed) => !is_indexed,
            Some(VariablesArgumentsFilter::Named) => is_indexed,
            None => false,
        };
        if is_filtered_out {
            return body(VariablesResponse::default());
        }
        let start = first.saturating_add(amount(asked.start).unwrap_or(0));
        let wanted = amount(asked.count).unwrap_or(usize::MAX);
        let entries = self.entries(container, start, wanted.min(PAGE + 1))?;
        let has_more = entries.len() > PAGE;
        let page = entries.into_iter().take(PAGE);
        let mut variables = Vec::from_iter(page.map(|(name, place)| self.variable(name, place)));
        if has_more {
            variables.push(Variable {
                name: "more".into(),
                value: "...".into(),
                variables_reference: self.refer_to(container, start + PAGE),
                ..Variable::default()
            });
        }
        body(VariablesResponse { variables })
    }

    pub fn evaluate(&mut self, asked: &EvaluateArguments) -> Answer {
        let place = self.place_of(&asked.expression, asked.frame_id)?;
        let variable = self.variable(String::new(), place);
        body(EvaluateResponse {
            result: variable.value,
            variables_reference: variable.variables_reference,
            indexed_variables: variable.indexed_variables,
            memory_reference: variable.memory_reference,
            ..EvaluateResponse::default()
        })
    }

    pub fn data_breakpoint_info(&self, asked: &DataBreakpointInfoArguments) -> Answer {
        let place = match asked.variables_reference.filter(|&it| it != 0) {
            Some(reference) => self.entry_named(self.listing(reference)?.container, &asked.name),
            None => self.place_of(&asked.name, asked.frame_id),
        };
        let describe = |region: Region| {
            let name = self.subject.name_of(region.address);
            Ok(DataBreakpointInfoResponse {
                data_id: Some(watchpoints::data_id(region)?),
                description: name.unwrap_or(region.address.to_string()),
                access_types: Some(vec![DataBreakpointAccessType::Write]),
                can_persist: Some(false),
            })
        };
        let info = place.and_then(expression::region_of).and_then(describe);
        body(
            info.unwrap_or_else(|description| DataBreakpointInfoResponse {
                description,
                ..DataBreakpointInfoResponse::default()
            }),
        )
    }

    fn frame(&self, distance: Distance) -> Result<Frame<'a>, String> {
        let activation = self.step.caller(distance.0);
        let activation = activation.ok_or("there is no such frame")?;
        Ok(Frame::new(self.step.program(), activation))
    }

    fn place_of(&self, expression: &str, frame: Option<i64>) -> Result<Place, String> {
        let names = Names {
            subject: self.subject,
            frame: self.frame(Distance::of(frame))?,
            memory: self.step.memory(),
        };
        names.evaluate(expression)
    }

    fn refer_to(&mut self, container: Container, first: usize) -> i64 {
        self.listings.push(Listing { container, first });
        self.listings.len() as i64
    }

    fn listing(&self, reference: i64) -> Result<Listing, String> {
        let listing = amount(Some(reference)).and_then(|number| self.listings.get(number - 1));
        let stale = "that variablesReference is not from this stop";
        listing.copied().ok_or(stale.into())
    }

    fn entries(
        &self,
        container: Container,
        start: usize,
        count: usize,
    ) -> Result<Vec<(String, Place)>, String> {
        let all = match container {
            Container::Arguments(frame) => self.frame(frame)?.arguments(),
            Container::Locals(frame) => self.frame(frame)?.locals(),
            Container::Operands(frame) => self.frame(frame)?.operands(),
            Container::Globals => self.globals(),
            Container::Words(region) => return Ok(words(region, start, count)),
        };
        Ok(all.into_iter().skip(start).take(count).collect())
    }

    fn entry_named(&self, container: Container, name: &str) -> Result<Place, String> {
        let index = name.trim_matches(['[', ']']).parse();
        let (start, count) = match container {
            Container::Words(_) => (index.unwrap_or(usize::MAX), 1),
            _ => (0, usize::MAX),
        };
        let entries = self.entries(container, start, count)?;
        let entry = entries.into_iter().find(|(own, _)| own == name);
        let (_, place) = entry.ok_or(format!("nothing there is named {name}"))?;
        Ok(place)
    }

    /// By name. Static variables that share one are told apart by their addresses.
    fn globals(&self) -> Vec<(String, Place)> {
        let variables = self.subject.variables.iter();
        let mut named = Vec::from_iter(variables.filter_map(|it| Some((it.name.as_ref()?, it))));
        named.sort_by_key(|&(name, _)| name);
        let mut globals = Vec::new();
        for namesakes in named.chunk_by(|(one, _), (other, _)| one == other) {
            for &(name, variable) in namesakes {
                let (address, size) = (variable.address, variable.size);
                let name = match namesakes.len() {
                    1 => name.clone(),
                    _ => format!("{name} at {address}"),
                };
                globals.push((name, Place::Memory(Region { address, size })));
            }
        }
        globals
    }

    fn variable(&mut self, name: String, place: Place) -> Variable {
        let memory = self.step.memory();
        let contents = place.contents(self.subject, memory);
        let reference = contents.map(|region| self.refer_to(Container::Words(region), 0));
        // The editor's view of a pointer's memory is of what it points at.
        let viewed = contents.or(place.region());
        Variable {
            name,
            value: place.show(self.subject, memory),
            variables_reference: reference.unwrap_or(0),
            indexed_variables: contents.map(|region| region.size.div_ceil(4).into()),
            memory_reference: viewed.map(|region| region.address.to_string()),
            ..Variable::default()
        }
    }
}

fn words(region: Region, start: usize, count: usize) -> Vec<(String, Place)> {
    let word = |index: u32| {
        let address = region.address.offset(4 * index);
        let size = (region.size - 4 * index).min(4);
        (
            format!("[{index}]"),
            Place::Memory(Region { address, size }),
        )
    };
    let indices = (0..region.size.div_ceil(4)).skip(start);
    indices.take(count).map(word).collect()
}

/// In the protocol, a count or an offset of 0 is the same as none.
pub(super) fn amount(given: Option<i64>) -> Option<usize> {
    usize::try_from(given?).ok().filter(|&amount| amount > 0)
}
