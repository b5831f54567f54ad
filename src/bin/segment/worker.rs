//! Running a batch in a second process, so that the first outlives an input that kills it.
//!
//! A program that runs out of memory is aborted or killed, and can catch neither. So the command
//! starts itself again as a worker. The arguments and the jobs go to the worker's standard input,
//! and its events come back on its standard error, as lines of JSON.
//!
//! ```text
//! Request ─ Plan → jobs ─ worker::run ──jobs──▶ batch::run, in a worker process
//!                              Ledger ◀─events──┘
//! ```
//!
//! If the worker dies, each input in flight is tried again alone, and one that kills its worker
//! alone is named as failed. A pipe can be read only once, so such a run stays in one process.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};

use crate::events::{Event, JobEnding, describe};
use crate::inputs::is_stream;
use crate::job::Job;
use crate::ledger::Ledger;
use crate::request::Request;
use crate::{args, batch};

/// The environment variable that tells a process that it is a worker: a copy of this program that
/// was started to run the jobs, so that the first process survives a crash.
const WORKER_VARIABLE: &str = "MODESEEK_INTERNAL_WORKER";
/// The start of the message that Rust's runtime prints when it runs out of memory.
const NO_MEMORY: &str = "memory allocation of";

/// Whether this process is a worker: a copy of this program that was started to run the jobs, so
/// that the first process survives a crash.
pub fn is_worker() -> bool {
    std::env::var_os(WORKER_VARIABLE).is_some()
}

/// The main function of a worker: reads the arguments and the jobs from standard input, runs the
/// jobs, and writes their events to standard error.
pub fn serve() -> ExitCode {
    let send = |event: Event| {
        let line = serde_json::to_string(&event).unwrap_or_default() + "\n";
        std::io::stderr().write_all(line.as_bytes()).ok();
    };
    let work = || -> Result<()> {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line)?;
        let (words, jobs): (_, Vec<Job>) = serde_json::from_str(&line)?;
        let request = args::parse_again(words)?;
        // Standard input closes when the first process ends, however it ends.
        std::thread::Builder::new().spawn(|| {
            std::io::stdin().read_line(&mut String::new()).ok();
            std::process::exit(1)
        })?;
        batch::run(&Vec::from_iter(&jobs), &request, &send, &|| false)
    };
    if let Err(error) = work() {
        send(Event::Fatal(describe(&error)));
    }
    ExitCode::SUCCESS
}

/// Runs the jobs, in worker processes where that is possible. Fails only if the batch cannot go on.
pub fn run(jobs: Vec<&Job>, request: &Request, ledger: &mut Ledger) -> Result<()> {
    let reads_stream = |job: &&Job| job.sources().any(is_stream);
    let can_delegate = !jobs.iter().any(reads_stream);
    // The lists of jobs still to do, each for a worker of its own. The last is next.
    let mut lists = vec![jobs];
    while let Some(list) = lists.pop() {
        let Some(worker) = can_delegate.then(start_worker).flatten() else {
            batch::run_here(&list, request, ledger)?;
            continue;
        };
        let unfinished = supervise(worker, &list, request, ledger)?;
        if !unfinished.not_started.is_empty() {
            lists.push(unfinished.not_started);
        }
        match unfinished.in_flight[..] {
            [culprit] => ledger.finish(
                culprit,
                JobEnding::Failed(crash_message(culprit, &unfinished.cause)),
            )?,
            // Each gets another try, with all the memory to itself.
            _ => lists.extend(unfinished.in_flight.iter().rev().map(|&job| vec![job])),
        }
    }
    Ok(())
}

/// The environment variable that configures glibc. Other C libraries ignore it.
const TUNABLES: &str = "GLIBC_TUNABLES";
/// Settings for a worker's memory allocator, in bytes. By default glibc keeps much of what one stage
/// has freed while the next stage takes more. With these thresholds it returns large blocks at once,
/// and huge pages make up for the additional page faults. The padding grows each heap in large steps.
/// On camera photos that saves a tenth of the time, for about 1.5 bytes a pixel.
const MALLOC_TUNING: &str = "glibc.malloc.mmap_threshold=2000000:glibc.malloc.trim_threshold=4000000:\
                             glibc.malloc.top_pad=16000000:glibc.malloc.hugetlb=1";

/// Starts this program again as a worker. Returns `None` if it cannot be started.
fn start_worker() -> Option<Child> {
    Command::new(std::env::current_exe().ok()?)
        .env(WORKER_VARIABLE, "1")
        .env(
            TUNABLES,
            std::env::var_os(TUNABLES).unwrap_or(MALLOC_TUNING.into()),
        )
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .ok()
}

/// The jobs that a worker had not finished when it ended.
struct Unfinished<'a> {
    in_flight: Vec<&'a Job>,
    not_started: Vec<&'a Job>,
    /// Why the worker process ended: a line of its error output, or else its exit status.
    cause: String,
}

/// Sends `jobs` to a worker, records its events until it ends, and returns the jobs that it left
/// unfinished.
fn supervise<'a>(
    mut worker: Child,
    jobs: &[&'a Job],
    request: &Request,
    ledger: &mut Ledger,
) -> Result<Unfinished<'a>> {
    let pipes = worker.stdin.take().zip(worker.stderr.take());
    let (mut job_pipe, events) = pipes.context("the worker process has no pipes")?;
    // If the worker is dead already, that shows below.
    let orders = serde_json::to_string(&(&request.words, jobs))? + "\n";
    job_pipe.write_all(orders.as_bytes()).ok();

    let mut not_started = BTreeSet::from_iter(0..jobs.len());
    let mut in_flight = BTreeSet::new();
    let mut crash_output = None;
    for line in BufReader::new(events).split(b'\n') {
        let line = line?;
        let Ok(event) = serde_json::from_slice(&line) else {
            let text = String::from_utf8_lossy(&line).into_owned();
            if crash_output.is_none() || text.contains(NO_MEMORY) {
                crash_output = Some(text);
            }
            continue;
        };
        match event {
            Event::Started(index) => {
                not_started.remove(&index);
                in_flight.insert(index);
            }
            Event::Finished(index, _) => {
                in_flight.remove(&index);
            }
            _ => {}
        }
        ledger.record(event, jobs)?;
    }
    let status = worker.wait()?;
    let cause = crash_output.unwrap_or_else(|| status.to_string());
    if not_started.len() == jobs.len() {
        bail!("the work could not start ({cause}); allow more memory, or lower -j");
    }
    let listed = |indices: BTreeSet<usize>| indices.into_iter().map(|index| jobs[index]).collect();
    Ok(Unfinished {
        in_flight: listed(in_flight),
        not_started: listed(not_started),
        cause,
    })
}

/// Returns the error message for a job that killed its worker. `cause` is the worker's error output
/// or exit status.
fn crash_message(job: &Job, cause: &str) -> String {
    let name = job.input.display();
    let remedy = "free some memory, or crop or shrink the image";
    if cause.contains(NO_MEMORY) {
        return format!("{name}: there is not enough memory for it; {remedy}");
    }
    format!(
        "{name}: could not be processed ({cause}); if it was killed for lack of memory, {remedy}; \
         otherwise the file may be damaged"
    )
}
