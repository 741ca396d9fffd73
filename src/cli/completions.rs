//! `webtraverser completions`.

use std::io::Write;

use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;

use super::Exit;
use super::output::Destination;

#[derive(Args)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut command: Command) -> Result<Exit> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, env!("CARGO_BIN_NAME"), &mut script);
        Destination::default().write_all(|out| out.write_all(&script)).map(|()| Exit::Fine)
    }
}
