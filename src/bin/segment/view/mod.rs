//! `segment --view`: a page on which to tune, cut out and save.
//!
//! The page sends the values of its controls. [`line`] makes a command line of them, which is
//! parsed and checked like any other. So its errors are the command's, and a saved file is that
//! line's.

mod line;
mod screen;
mod server;
mod session;
mod stage;

use anyhow::{Context, Result, ensure};

use crate::args::Args;
use crate::inputs::is_pipe;
use crate::jobs::Job;

/// Runs until the process is stopped.
pub fn serve(args: &Args, jobs: &[Job]) -> Result<()> {
    ensure!(
        !jobs.iter().flat_map(Job::sources).any(is_pipe),
        "--view takes files, and not standard input"
    );
    ensure!(
        args.pages().is_none(),
        "--view shows one page; give --page one number"
    );
    if let [only] = jobs {
        std::fs::metadata(&only.input)
            .with_context(|| format!("{}: cannot be read", only.input.display()))?;
    }
    let session = session::Session::new(line::Launch::new(jobs), crate::batch::thread_pool(args)?);
    server::run(session, |address| {
        println!("{address}");
        if !args.quiet {
            eprintln!("Open that address if no browser does. Ctrl-C ends the program.");
        }
        open::that_detached(address).ok();
    })
}
