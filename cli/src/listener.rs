//! The socket, the clock and the standard input of `qvm serve`.

use crate::flight::FlightRecorder;
use crate::{editor, stop};
use qvm_server::{Error, NetServer};
use std::io::{self, BufRead, Read};
use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

/// Datagrams are left to gather for up to this many milliseconds. Waking for each costs more than
/// serving it, and no client sees anything of its input before the next frame.
const GATHERING: u64 = 10;
/// After so many datagrams, a frame that is due comes first.
const MAX_BATCH: usize = 256;
/// With so many in a batch, a pause might overfill the socket's buffer.
const BUSY_BATCH: usize = 96;
/// More than any datagram that is valid.
const DATAGRAM_BYTES: usize = 16_400;
const MAX_LINE_BYTES: u64 = 8192;

pub struct Listener {
    socket: UdpSocket,
    start: Instant,
    typed: Receiver<Vec<u8>>,
}

impl Listener {
    pub fn new(socket: UdpSocket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let (sender, typed) = mpsc::sync_channel(16);
        // The debugger speaks on standard input.
        if editor::debugger().is_none() {
            thread::Builder::new().spawn(move || read_lines(&sender))?;
        }
        Ok(Self {
            socket,
            start: Instant::now(),
            typed,
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Serves until the console quits, a stop is requested, or the time is up.
    pub fn run(
        &mut self,
        server: &mut NetServer,
        flight: &FlightRecorder<'_>,
        length: Option<Duration>,
    ) -> Result<(), Error> {
        let started = Instant::now();
        let mut buffer = vec![0; DATAGRAM_BYTES];
        let mut ticked = self.now();
        while !server.game().wants_to_quit() && stop::reason().is_none() {
            if length.is_some_and(|length| started.elapsed() >= length) {
                break;
            }
            // The wait is no part of a ping, so they count as having come halfway through it.
            let arrival = ticked.midpoint(self.now());
            let count = self.receive(server, arrival, &mut buffer)?;
            match self.typed.try_recv() {
                Ok(line) if FlightRecorder::is_asked_to_save(&line) => {
                    flight.save(server.game_mut().instance_mut());
                }
                Ok(line) => server.execute(&line)?,
                Err(_) => {}
            }
            ticked = self.now();
            let due = server.tick(ticked, &mut self.sender())?;
            if count < BUSY_BATCH {
                let pause = due.saturating_sub(self.now()).min(GATHERING);
                thread::sleep(Duration::from_millis(pause));
            }
        }
        Ok(())
    }

    pub fn shut_down(&self, server: &mut NetServer, reason: &str) -> Result<(), Error> {
        server.shut_down(self.now(), reason, &mut self.sender())
    }

    /// Takes a batch of datagrams, and says how many.
    fn receive(&self, server: &mut NetServer, now: u64, buffer: &mut [u8]) -> Result<usize, Error> {
        for count in 0..MAX_BATCH {
            match self.socket.recv_from(buffer) {
                Ok((length, from)) => {
                    server.receive(now, from, &buffer[..length], &mut self.sender())?;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(count),
                // Windows reports here that some client has gone.
                Err(_) => {}
            }
        }
        Ok(MAX_BATCH)
    }

    /// A datagram that cannot be sent is lost, as any may be.
    fn sender(&self) -> impl FnMut(SocketAddr, &[u8]) {
        |to, datagram| drop(self.socket.send_to(datagram, to))
    }

    fn now(&self) -> u64 {
        self.start.elapsed().as_millis() as u64
    }
}

/// The server goes on when its input ends, as it does under a service manager.
fn read_lines(lines: &SyncSender<Vec<u8>>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let length = (&mut input)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?;
        if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        if length == 0 || lines.send(line).is_err() {
            return Ok(());
        }
    }
}
