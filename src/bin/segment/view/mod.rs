//! `segment --view`: a viewer in the browser, in which to tune, cut out and save.
//!
//! The page sends the values of its controls as options by name. The library's pipeline does the
//! work, so a saved file has the same bytes as the command that the page shows.

mod choices;
mod command;
mod layers;
mod open;
mod query;
mod screen;
mod server;
mod session;
mod source;
mod tab;

use anyhow::{Context, Result, ensure};
use modeseek::Model;

use crate::inputs::is_pipe;
use crate::job::Job;
use crate::request::Request;

/// Serves the viewer for the inputs of `jobs` and opens a browser. It runs until the process is stopped.
pub fn serve(request: Request, jobs: Vec<Job>) -> Result<()> {
    ensure!(
        !jobs.iter().flat_map(Job::sources).any(is_pipe),
        "--view takes files, and not standard input"
    );
    ensure!(
        !request.reading.asks_for_several(),
        "--view shows one page; give --page one number"
    );
    if let [only] = &jobs[..] {
        std::fs::metadata(&only.input)
            .with_context(|| format!("{}: cannot be read", only.input.display()))?;
    }
    request.options.given_model().map(Model::load).transpose()?;
    let quiet = request.quiet;
    server::run(session::Session::new(request, jobs), |address| {
        println!("{address}");
        if !quiet {
            eprintln!("Open that address if no browser does. Ctrl-C ends the program.");
        }
        ::open::that_detached(address).ok();
    })
}
