//! Brings the editor's requests to the thread that runs the guest.

use super::wire::{self, Outbox, Request};
use qvm_core::QuietThread;
use std::io::{self, BufReader, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

pub(super) enum Mail {
    Request(Request),
    /// No more requests will come.
    End,
}

#[derive(Clone)]
pub(super) struct Postbox {
    sender: mpsc::Sender<Mail>,
    has_mail: Arc<AtomicBool>,
}

impl Postbox {
    pub fn post(&self, mail: Mail) {
        // Once the debugger has gone, nobody misses it.
        let _ = self.sender.send(mail);
        self.has_mail.store(true, Ordering::Release);
    }

    /// Starts a thread that posts what comes in, and calls `hung_up` after the last.
    pub fn listen(
        self,
        input: impl Read + Send + 'static,
        outbox: Outbox,
        hung_up: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let listen = move || {
            let mut input = BufReader::new(input);
            while let Some(request) = wire::read_request(&mut input, &outbox) {
                let is_last = request.command == "disconnect";
                self.post(Mail::Request(request));
                if is_last {
                    break;
                }
            }
            self.post(Mail::End);
            hung_up();
        };
        QuietThread::spawn("qvm-debug", listen).map(drop)
    }
}

pub(super) struct Inbox {
    receiver: mpsc::Receiver<Mail>,
    has_mail: Arc<AtomicBool>,
}

impl Inbox {
    pub fn new() -> (Self, Postbox) {
        let (sender, receiver) = mpsc::channel();
        let has_mail = Arc::<AtomicBool>::default();
        let postbox = Postbox {
            sender,
            has_mail: Arc::clone(&has_mail),
        };
        (Self { receiver, has_mail }, postbox)
    }

    pub fn wait(&self) -> Mail {
        self.receiver.recv().unwrap_or(Mail::End)
    }

    /// It is cheap enough to call before every instruction.
    pub fn poll(&self) -> Option<Mail> {
        if !self.has_mail.load(Ordering::Relaxed) {
            return None;
        }
        self.has_mail.swap(false, Ordering::Acquire);
        let mail = self.receiver.try_recv().ok()?;
        // There may be more.
        self.has_mail.store(true, Ordering::Relaxed);
        Some(mail)
    }
}
