//! A child process that reads and writes lines.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

const MAX_ANSWER: u64 = 32 << 20;

/// For how long a process that has done its work may tidy up, once its input is closed.
const TIME_TO_END: Duration = Duration::from_secs(1);

/// No event tells that a pipe is empty. It is polled without a pause for `SPIN_TIME`, which is
/// enough for a process that is waiting for input, and then every `POLL_INTERVAL`.
const SPIN_TIME: Duration = Duration::from_micros(200);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Dropping it ends the process, and all that it has started.
pub(super) struct Process {
    child: Child,
    /// The process group, whose id the child no longer gives once it has ended.
    group: Option<u32>,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    pub is_at_rest: bool,
}

/// What a process's output has next, apart from white space.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Text,
    End,
}

impl Process {
    pub fn start(command: &str) -> io::Result<Self> {
        let mut child = shell(command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Self { group: child.id(), input: child.stdin.take(), output, child, is_at_rest: false })
    }

    /// Writes `bytes` and waits until the process has read them. Returns its output if it has any by then.
    pub async fn write_and_drain(&mut self, bytes: &[u8]) -> Option<Output> {
        let input = self.input.as_mut().expect("it is taken only on drop");
        let drain = async {
            input.write_all(bytes).await?;
            let start = Instant::now();
            while count_unread_bytes(&*input) > 0 {
                if start.elapsed() < SPIN_TIME {
                    std::thread::yield_now();
                } else {
                    tokio::time::sleep(POLL_INTERVAL).await;
                }
            }
            io::Result::Ok(())
        };
        tokio::select! {
            output = wait_for_output(&mut self.output) => return Some(output),
            result = drain => if result.is_err() {
                return Some(Output::End);
            },
        }
        // The runtime may not have seen yet that the pipe is readable.
        while count_unread_bytes(self.output.get_ref()) > 0 {
            if let Some(output) = self.poll_output() {
                return Some(output);
            }
            tokio::task::yield_now().await;
        }
        self.poll_output()
    }

    /// The output that has already arrived.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.wait_for_output().now_or_never()
    }

    pub async fn wait_for_output(&mut self) -> Output {
        wait_for_output(&mut self.output).await
    }

    /// Writes `bytes`, and reads until a line for which `parse_line` returns something. `None` at
    /// the end of the output.
    pub async fn exchange<T>(
        &mut self,
        bytes: &[u8],
        mut parse_line: impl FnMut(&[u8]) -> Result<Option<T>, String>,
    ) -> Result<Option<T>, String> {
        let input = self.input.as_mut().expect("it is taken only on drop");
        let read = async {
            while wait_for_output(&mut self.output).await == Output::Text {
                let (mut line, mut output) = (Vec::new(), (&mut self.output).take(MAX_ANSWER));
                output.read_until(b'\n', &mut line).await.map_err(|error| error.to_string())?;
                if line.len() as u64 >= MAX_ANSWER {
                    return Err("its answer is over 32 MiB".into());
                }
                if let Some(parsed) = parse_line(&line)? {
                    return Ok(Some(parsed));
                }
            }
            Ok(None)
        };
        // Both at once, or a program that writes before it has read all would wait for us forever.
        let write = input.write_all(bytes).map(|_| Ok(()));
        tokio::try_join!(write, read).map(|((), parsed)| parsed)
    }

    pub async fn wait_for_exit(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }
}

/// Consumes white space only.
async fn wait_for_output(output: &mut BufReader<ChildStdout>) -> Output {
    while let Ok(buffer @ [_, ..]) = output.fill_buf().await {
        if !buffer.trim_ascii().is_empty() {
            return Output::Text;
        }
        let length = buffer.len();
        output.consume(length);
    }
    Output::End
}

/// Linux answers for either end of a pipe. Other systems may answer 0 for the end that is written.
#[cfg(unix)]
fn count_unread_bytes(pipe: impl std::os::fd::AsFd) -> u64 {
    rustix::io::ioctl_fionread(pipe).unwrap_or(0)
}

#[cfg(not(unix))]
fn count_unread_bytes<T>(_: T) -> u64 {
    0
}

impl Drop for Process {
    fn drop(&mut self) {
        self.input = None;
        let closed = Instant::now();
        while self.is_at_rest
            && closed.elapsed() < TIME_TO_END
            && matches!(self.child.try_wait(), Ok(None))
        {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.group.into_iter().for_each(end_group);
    }
}

/// In a group of its own, so that Ctrl-C reaches only us, and its children can be found.
#[cfg(unix)]
fn shell(command: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).process_group(0);
    shell
}

#[cfg(windows)]
fn shell(command: &str) -> Command {
    let mut shell = Command::new("cmd");
    shell.arg("/C").raw_arg(command);
    shell
}

#[cfg(unix)]
fn end_group(group: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    Pid::from_raw(group.cast_signed()).map(|group| kill_process_group(group, Signal::KILL));
}

#[cfg(not(unix))]
fn end_group(_: u32) {}
