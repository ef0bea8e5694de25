//! The table at the end of a run under `--coverage`.

use ztrial_coverage::FileTotals;
use ztrial_engine::Row;

use super::lines::{INFO, STRONG, WARY, headed, title};
use super::print::say;
use super::text::{counted, plain};

const MAX_NAMED: usize = 30;

pub(crate) fn show_coverage(files: &[FileTotals], rows: &[Row]) {
    let counts =
        |it: &FileTotals| [it.regions.covered, it.regions.total, it.lines.covered, it.lines.total];
    let line = |[regions, all_regions, lines, all_lines]: [u64; 4], name: &str| {
        format!(
            "{:>24}{:>16}  {name}",
            format!("{regions}/{all_regions}"),
            format!("{lines}/{all_lines}")
        )
    };
    say(&format!(
        "\n{}",
        headed(INFO, "Coverage", &format!("{:>11}{:>16}  File", "Regions", "Lines"))
    ));
    files.iter().for_each(|file| say(&line(counts(file), &plain(&file.path))));
    let sums = std::array::from_fn(|at| files.iter().map(|file| counts(file)[at]).sum());
    say(&format!("{STRONG}{}{STRONG:#}", line(sums, "total")));

    let lost: Vec<_> = rows.iter().filter(|row| row.lost_counts()).map(Row::result).collect();
    if !lost.is_empty() {
        let text = format!("{} died before writing coverage counts:", counted(lost.len(), "test"));
        say(&headed(WARY, "Uncounted", &text));
        lost.iter()
            .take(MAX_NAMED)
            .for_each(|it| say(&headed(WARY, "", &title(it.suite(), it.name()))));
        if lost.len() > MAX_NAMED {
            say(&headed(WARY, "", &format!("and {} more", lost.len() - MAX_NAMED)));
        }
    }
}
