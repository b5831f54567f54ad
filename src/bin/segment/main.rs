//! The `segment` command.

mod args;
mod console;
mod job;
mod plan;
mod report;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use args::Args;
use console::Console;
use plan::Job;
use report::Report;

fn main() -> ExitCode {
    let args = Args::parse();
    let checked = args.options().and_then(|options| Ok((options, plan::job(&args)?)));
    let (options, job) = checked.unwrap_or_else(|error: anyhow::Error| {
        Args::command().error(clap::error::ErrorKind::ValueValidation, error).exit()
    });
    let console = Console::new(args.quiet, 1);
    match run(&args, &options, &job, &console) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console.error(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args, options: &modeseek::Options, job: &Job, console: &Console) -> Result<()> {
    let threads = args.threads.map_or(0, |threads| threads.get().into());
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    let report = Report::open(args.report.as_deref())?;
    let outcome = console.track(|progress| job::run(job, args, &options.clone().progress(progress), console));
    report.add(&job.input, args, &outcome)?;
    console.say(format_args!("{}: {}", job.input.display(), outcome?));
    Ok(())
}
