//! An X server with no screen and no network, for a client to draw on.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

pub struct Screen {
    server: Child,
    /// What `DISPLAY` is set to.
    pub display: String,
}

impl Screen {
    pub fn start() -> std::io::Result<Self> {
        let mut xvfb = Command::new("Xvfb");
        // It prints the number that it has found free.
        xvfb.args("-nolisten tcp -displayfd 1 -screen 0 640x480x24".split(' '));
        let mut server = xvfb.stdout(Stdio::piped()).spawn()?;
        let output = server.stdout.take().expect("it is piped");
        let mut number = String::new();
        BufReader::new(output).read_line(&mut number)?;
        let display = format!(":{}", number.trim());
        Ok(Self { server, display })
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
