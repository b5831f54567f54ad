//! The `segment` command.
//!
//! The flags become a [`Request`], and that a [`Plan`] of one job per input, which is checked
//! before any work starts. A [worker] process runs the jobs as a [batch], and the [`Ledger`] turns
//! its events into messages, the report and the exit status.

mod args;
mod arguments;
mod batch;
mod console;
mod delivery;
mod dry_run;
mod events;
mod flags;
mod guards;
mod inputs;
mod job;
mod ledger;
mod loading;
mod outcome;
mod pipe;
mod plan;
mod recipe;
mod report;
mod request;
mod resume;
mod tables;
mod template;
#[cfg(feature = "view")]
mod view;
mod words;
mod work;
mod worker;

use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use modeseek::Device;

use console::Console;
use events::{JobEnding, describe};
use ledger::Ledger;
use plan::Plan;
use report::Report;
use request::Request;

/// The exit status for a wrong command line. clap uses the same one.
const USAGE_ERROR: u8 = 2;

fn main() -> ExitCode {
    // A panic is reported as the failure of its input.
    let silence_panics = || std::panic::set_hook(Box::new(|_| {}));
    if worker::is_worker() {
        silence_panics();
        return worker::serve();
    }
    let (request, plan) = match read_command_line() {
        Ok(planned) => planned,
        Err(error) => {
            Console::new(false, &[]).error(describe(&error));
            return USAGE_ERROR.into();
        }
    };
    silence_panics();
    let console = Console::new(request.quiet, &plan.jobs);
    run(request, plan, &console).unwrap_or_else(|error| {
        console.error(describe(&error));
        ExitCode::FAILURE
    })
}

/// Turns the arguments into a request and its plan. An error about an argument from a file names
/// that file and the line.
fn read_command_line() -> Result<(Request, Plan)> {
    let arguments = args::gather()?;
    args::parse(&arguments).and_then(plan_for).map_err(|error| {
        let message = describe(&error);
        anyhow!(arguments.origin_of(&message) + &message)
    })
}

/// Plans the jobs, and notes each flag that has no effect on their outputs. Fails if an output is
/// refused, unless a dry run is to list that.
fn plan_for(request: Request) -> Result<(Request, Plan)> {
    let mut plan = Plan::new(&request)?;
    if !plan.refusals.is_empty() && !request.is_dry_run {
        return Err(plan.refusals.remove(0).error);
    }
    for unused in request.check_used(&plan.jobs)? {
        let note = format!("warning: {}", unused.worded(flags::as_flag));
        plan.notes.push(note);
    }
    Ok((request, plan))
}

/// Runs the planned jobs or the viewer, prints the summary, and returns the exit status.
fn run(request: Request, plan: Plan, console: &Console) -> Result<ExitCode> {
    let jobs = &plan.jobs;
    plan.notes.iter().for_each(|note| console.say(note));
    if let ([], [first, ..]) = (&jobs[..], &request.inputs[..]) {
        bail!("{}: no images were found there", first.display());
    }
    if request.is_dry_run {
        return Ok(dry_run::list(&plan, &request, console));
    }
    let (skipped, to_do): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| job.is_skipped());
    let has_work = request.view || !to_do.is_empty();
    // Only this process has the terminal, for a download's progress.
    if let Some(model) = request.options.given_model().filter(|_| has_work) {
        model.fetch(!request.quiet)?;
    }
    #[cfg(feature = "view")]
    if request.view {
        return view::serve(request, plan.jobs).map(|()| ExitCode::SUCCESS);
    }
    // A missing GPU must leave no empty report behind.
    if request.report.is_some() && request.options.wanted_device() == Device::Gpu {
        Device::Gpu.adapter()?;
    }
    let mut ledger = Ledger::new(console, &request, Report::open(&request, jobs)?);
    for job in &skipped {
        ledger.finish(job, JobEnding::Skipped)?;
    }
    if has_work {
        worker::run(to_do, &request, &mut ledger)?;
    }
    ledger.write_shared_tables(jobs)?;
    ensure!(!ledger.has_failures() || jobs.len() == 1, ledger.summary());
    if jobs.len() > 1 || !skipped.is_empty() {
        console.say(ledger.summary());
    }
    Ok(u8::from(ledger.has_failures()).into())
}
