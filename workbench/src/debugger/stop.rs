//! Why the guest has stopped.

use super::wire::THREAD;
use emmy_dap_types::events::StoppedEventBody;
use emmy_dap_types::types::StoppedEventReason;

/// The number by which the editor knows a breakpoint or a watchpoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct BreakpointId(pub i64);

impl BreakpointId {
    pub fn advance(&mut self) -> Self {
        self.0 += 1;
        *self
    }
}

#[derive(Clone, Debug)]
pub(super) enum Stop {
    Entry,
    Step,
    Pause,
    /// The frame of a game time that was asked for.
    Time,
    /// The last instruction of a recording.
    End,
    /// The protocol's name for its kind, and which it is.
    Breakpoint(&'static str, BreakpointId),
    /// What has changed, and which watchpoint saw it.
    Watchpoint(String, BreakpointId),
    Exception(Exception),
}

/// A fault, or a finding of the sanitizer.
#[derive(Clone, Debug)]
pub(super) struct Exception {
    pub kind: String,
    pub message: String,
}

impl Stop {
    pub fn description(&self) -> Option<&str> {
        match self {
            Self::End => Some("the recording ends here"),
            Self::Watchpoint(change, _) => Some(change),
            Self::Exception(exception) => Some(&exception.message),
            _ => None,
        }
    }

    pub fn event(&self) -> StoppedEventBody {
        let (reason, hit) = match *self {
            Self::Entry => ("entry", None),
            Self::Step => ("step", None),
            Self::Pause => ("pause", None),
            Self::Time => ("goto", None),
            Self::End => ("end", None),
            Self::Breakpoint(kind, id) => (kind, Some(id)),
            Self::Watchpoint(_, id) => ("data breakpoint", Some(id)),
            Self::Exception(_) => ("exception", None),
        };
        let description = self.description().map(str::to_owned);
        StoppedEventBody {
            reason: StoppedEventReason::String(reason.into()),
            text: description.clone(),
            description,
            thread_id: Some(THREAD),
            preserve_focus_hint: None,
            all_threads_stopped: Some(true),
            hit_breakpoint_ids: hit.map(|id| vec![id.0]),
        }
    }
}
