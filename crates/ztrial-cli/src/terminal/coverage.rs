//! The table at the end of a run under `--coverage`.

use ztrial_engine::Row;
use ztrial_reports::{Coverage, Share};

use super::lines::{INFO, STRONG, WARY, headed, title};
use super::print::say;
use super::text::{counted, one_line};

const MAX_NAMED: usize = 30;

pub(crate) fn show_coverage(coverage: &Coverage, rows: &[Row]) {
    let line =
        |regions: Share, lines: Share, name: &str| format!("{regions:>24}{lines:>16}  {name}");
    let columns = format!("{:>11}{:>16}  File", "Regions", "Lines");
    say(&format!("\n{}", headed(INFO, "Coverage", &columns)));
    for file in coverage.files() {
        say(&line(file.regions(), file.lines(), &one_line(file.path())));
    }
    say(&format!("{STRONG}{}{STRONG:#}", line(coverage.regions(), coverage.lines(), "total")));
    say(&headed(INFO, "Covered", &coverage.to_string()));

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
