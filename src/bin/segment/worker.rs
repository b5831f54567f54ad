//! Running a batch in a second process, so that the first outlives an input that kills it.
//!
//! A program that runs out of memory is aborted or killed, and can catch neither. So the command
//! starts itself again as a worker. The jobs go to the worker's standard input, and its events come
//! back on its standard error, as lines of JSON.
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

use crate::batch;
use crate::events::{Ending, Event, describe};
use crate::inputs::is_stream;
use crate::job::Job;
use crate::ledger::Ledger;
use crate::request::Request;

/// Set in the environment of a worker.
const ROLE_VARIABLE: &str = "MODESEEK_INTERNAL_WORKER";
/// How Rust's runtime says that it ran out of memory.
const NO_MEMORY: &str = "memory allocation of";

pub fn is_worker() -> bool {
    std::env::var_os(ROLE_VARIABLE).is_some()
}

/// The life of a worker.
pub fn serve(request: Result<Request>) -> ExitCode {
    let send = |event: Event| {
        let line = serde_json::to_string(&event).unwrap_or_default() + "\n";
        std::io::stderr().write_all(line.as_bytes()).ok();
    };
    let work = || -> Result<()> {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line)?;
        let jobs: Vec<Job> = serde_json::from_str(&line)?;
        // Standard input closes when the first process ends, however it ends.
        std::thread::Builder::new().spawn(|| {
            std::io::stdin().read_line(&mut String::new()).ok();
            std::process::exit(1)
        })?;
        batch::run(&Vec::from_iter(&jobs), &request?, &send, &|| false)
    };
    if let Err(error) = work() {
        send(Event::Fatal(describe(&error)));
    }
    ExitCode::SUCCESS
}

/// Does all jobs, in workers where that is possible. Fails only if the batch cannot go on.
pub fn run(jobs: &[Job], request: &Request, ledger: &mut Ledger) -> Result<()> {
    let reads_stream = |job: &Job| job.sources().any(is_stream);
    let can_delegate = !jobs.iter().any(reads_stream);
    // The lists of jobs still to do, each for a worker of its own. The last is next.
    let mut lists = vec![Vec::from_iter(jobs)];
    while let Some(list) = lists.pop() {
        let Some(worker) = can_delegate.then(start_worker).flatten() else {
            batch::run_here(&list, request, ledger)?;
            continue;
        };
        let remains = supervise(worker, &list, ledger)?;
        if !remains.not_started.is_empty() {
            lists.push(remains.not_started);
        }
        match remains.in_flight[..] {
            [culprit] => {
                ledger.finish(culprit, Ending::Failed(obituary(culprit, &remains.cause)))?
            }
            // Each gets another try, with all the memory to itself.
            _ => lists.extend(remains.in_flight.iter().rev().map(|&job| vec![job])),
        }
    }
    Ok(())
}

/// Left alone, glibc keeps much of what one stage has freed while the next takes more. Here it gives
/// that back, and huge pages make up for the page faults. Other systems ignore it.
const TUNABLES: &str = "GLIBC_TUNABLES";
const MALLOC_TUNING: &str = "glibc.malloc.mmap_threshold=2000000:glibc.malloc.trim_threshold=4000000:\
                             glibc.malloc.hugetlb=1";

fn start_worker() -> Option<Child> {
    Command::new(std::env::current_exe().ok()?)
        .args(std::env::args_os().skip(1))
        .env(ROLE_VARIABLE, "1")
        .env(
            TUNABLES,
            std::env::var_os(TUNABLES).unwrap_or(MALLOC_TUNING.into()),
        )
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .ok()
}

/// What a worker left undone.
struct Remains<'a> {
    in_flight: Vec<&'a Job>,
    not_started: Vec<&'a Job>,
    /// Why it ended.
    cause: String,
}

fn supervise<'a>(mut worker: Child, jobs: &[&'a Job], ledger: &mut Ledger) -> Result<Remains<'a>> {
    let pipes = worker.stdin.take().zip(worker.stderr.take());
    let (mut orders, events) = pipes.context("the worker process has no pipes")?;
    // If the worker is dead already, that shows below.
    orders
        .write_all((serde_json::to_string(jobs)? + "\n").as_bytes())
        .ok();

    let mut not_started = BTreeSet::from_iter(0..jobs.len());
    let mut in_flight = BTreeSet::new();
    let mut last_words = None;
    for line in BufReader::new(events).split(b'\n') {
        let line = line?;
        let Ok(event) = serde_json::from_slice(&line) else {
            let text = String::from_utf8_lossy(&line).into_owned();
            if last_words.is_none() || text.contains(NO_MEMORY) {
                last_words = Some(text);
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
    let cause = last_words.unwrap_or_else(|| status.to_string());
    if not_started.len() == jobs.len() {
        bail!("the work could not start ({cause}); allow more memory, or lower -j");
    }
    let listed = |indices: BTreeSet<usize>| indices.into_iter().map(|index| jobs[index]).collect();
    Ok(Remains {
        in_flight: listed(in_flight),
        not_started: listed(not_started),
        cause,
    })
}

fn obituary(job: &Job, cause: &str) -> String {
    let name = job.input.display();
    let remedy = "free some memory, or crop or shrink the picture";
    if cause.contains(NO_MEMORY) {
        return format!("{name}: there is not enough memory for it; {remedy}");
    }
    format!(
        "{name}: could not be processed ({cause}); if it was killed for lack of memory, {remedy}; \
         otherwise the file may be damaged"
    )
}
