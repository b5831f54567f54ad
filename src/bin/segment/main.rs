//! The `segment` command.

mod advice;
mod args;
mod batch;
mod console;
mod inputs;
mod job;
mod plan;
mod report;
mod template;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser};
use modeseek::Adapter;

use args::Args;
use batch::Batch;
use console::Console;
use plan::Job;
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
    let checked = args
        .options()
        .and_then(|options| Ok((options, plan::jobs(&args)?)));
    let (options, jobs) = checked.unwrap_or_else(|error| {
        clap::Error::raw(
            clap::error::ErrorKind::ValueValidation,
            format!("{error}\n"),
        )
        .exit()
    });
    // A panic is reported as the failure of its input.
    std::panic::set_hook(Box::new(|_| {}));
    let console = Console::new(args.quiet, jobs.len());
    run(&args, &options, &jobs, &console).unwrap_or_else(|error| {
        console.error(&error);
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

fn run(
    args: &Args,
    options: &modeseek::Options,
    jobs: &[Job],
    console: &Console,
) -> Result<ExitCode> {
    ensure!(
        !jobs.is_empty(),
        "{}: no images were found there",
        args.inputs[0].display()
    );
    // Opened once, before any input, so that a missing GPU is one error.
    if let Some(adapter) = args.device.adapter()?.filter(Adapter::is_software) {
        console.say(format_args!(
            "warning: {} is a software adapter, and slower than --device cpu",
            adapter.name()
        ));
    }
    let threads = args.threads.map_or(0, |threads| threads.get().into());
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?;
    let report = Report::open(args.report.as_deref())?;
    let batch = Batch {
        args,
        options,
        console,
        report: &report,
        pool: &pool,
    };
    let tally = batch.run(jobs)?;
    let failed = tally.failed.into_inner();
    let skipped = tally.skipped.into_inner();
    let summary = format!(
        "{} done, {skipped} skipped, {failed} failed",
        jobs.len() - failed - skipped
    );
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
