//! `--dry-run`: listing on standard output what a run would write, skip and refuse.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use crate::USAGE_ERROR;
use crate::console::{Console, printable};
use crate::events::describe;
use crate::guards::planned;
use crate::job::Verdict;
use crate::loading::check_headers;
use crate::plan::Plan;
use crate::request::Request;
use crate::template::with_page;

/// Lists the plan's files, and returns the exit status that the run would have as far as the
/// inputs' headers tell. It writes no file.
pub fn list(plan: &Plan, request: &Request, console: &Console) -> ExitCode {
    let print = |action: &str, text: &dyn Display| {
        // A closed pipe only means that the reader has seen enough.
        writeln!(
            std::io::stdout(),
            "{action:6}  {}",
            printable(&text.to_string())
        )
        .ok();
    };
    let to_do = plan.jobs.iter().filter(|job| !job.is_skipped());
    let failures = to_do.filter_map(|job| Some((&*job.input, check_headers(job, request).err()?)));
    let failures = Vec::from_iter(failures);
    let failing_inputs: HashSet<_> = failures.iter().map(|(input, _)| *input).collect();
    let refused_paths: HashSet<_> = plan.refusals.iter().map(|refusal| &*refusal.path).collect();

    let (mut written, mut skipped) = (0, 0);
    for file in planned(&plan.jobs, request.report.as_deref()) {
        let lacks_input = !file.is_shared && failing_inputs.contains(file.source);
        let path = with_page(file.path, "{page}");
        if file.verdict != Verdict::Write {
            print(
                "skip",
                &format_args!("{}: {}", path.display(), file.verdict.reason()),
            );
            skipped += 1;
        } else if !lacks_input && !refused_paths.contains(file.path) {
            print("write", &path.display());
            written += 1;
        }
    }
    let errors = failures.iter().map(|(_, error)| error);
    for error in errors.chain(plan.refusals.iter().map(|refusal| &refusal.error)) {
        print("refuse", &describe(error));
    }

    let refused = failures.len() + plan.refusals.len();
    console.say(format_args!(
        "{written} to write, {skipped} to skip, {refused} refused"
    ));
    if plan.refusals.is_empty() {
        return u8::from(refused > 0).into();
    }
    console.error("an output is refused, so the run would stop before any work");
    USAGE_ERROR.into()
}
