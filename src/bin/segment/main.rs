//! The `segment` command.

mod advice;
mod args;
mod batch;
mod choices;
mod console;
mod events;
mod guards;
mod inputs;
mod job;
mod jobs;
mod ledger;
mod loading;
mod outcome;
mod pages;
mod plan;
mod report;
mod tables;
mod template;
mod values;
#[cfg(feature = "view")]
mod view;
mod worker;
mod writing;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser};
use modeseek::{Device, Options};

use args::Args;
use console::Console;
use ledger::Ledger;
use plan::Plan;
use report::Report;

fn main() -> ExitCode {
    let args = Args::parse();
    if args.man || args.completions.is_some() {
        return if print_manual(&args).is_ok() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        };
    }
    // A panic is reported as the failure of its input.
    let silence_panics = || std::panic::set_hook(Box::new(|_| {}));
    if worker::is_worker() {
        silence_panics();
        return worker::serve(&args);
    }
    let checked = args
        .options()
        .and_then(|options| Ok((options, Plan::new(&args)?)));
    let (options, plan) = checked.unwrap_or_else(|error| {
        clap::Error::raw(
            clap::error::ErrorKind::ValueValidation,
            format!("{error}\n"),
        )
        .exit()
    });
    silence_panics();
    let console = Console::new(args.quiet, plan.jobs.len());
    run(&args, &options, &plan, &console).unwrap_or_else(|error| {
        console.error(events::describe(&error));
        ExitCode::FAILURE
    })
}

fn print_manual(args: &Args) -> std::io::Result<()> {
    let mut text = Vec::new();
    match args.completions {
        Some(shell) => clap_complete::generate(shell, &mut Args::command(), "segment", &mut text),
        None => clap_mangen::Man::new(Args::command()).render(&mut text)?,
    }
    std::io::stdout().write_all(&text)
}

fn run(args: &Args, options: &Options, plan: &Plan, console: &Console) -> Result<ExitCode> {
    let jobs = &plan.jobs;
    for warning in &plan.warnings {
        console.say(format_args!("warning: {warning}"));
    }
    ensure!(
        !jobs.is_empty(),
        "{}: no images were found there",
        args.inputs[0].display()
    );
    #[cfg(feature = "view")]
    if args.view {
        return view::serve(args, jobs).map(|()| ExitCode::SUCCESS);
    }
    // A missing GPU must leave no empty report behind.
    if args.report.is_some() && args.device == Device::Gpu {
        args.device.adapter()?;
    }
    let mut ledger = Ledger::new(console, Report::open(args.report.as_deref())?);
    worker::run(jobs, args, options, &mut ledger)?;
    ledger.write_shared_tables(jobs)?;
    let Ledger {
        done,
        skipped,
        failed,
        ..
    } = ledger;
    let summary = format!("{done} done, {skipped} skipped, {failed} failed");
    ensure!(failed == 0 || jobs.len() == 1, summary);
    if jobs.len() > 1 || skipped > 0 {
        console.say(summary);
    }
    Ok(if failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
