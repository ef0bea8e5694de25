//! The view of the coverage: a table of the files, and the data from which a script draws each.

use std::io::{self, Write};

use html_escape::encode_text as text;

use super::markup::{gauge, json_string, source_link};
use crate::{Coverage, CoveredFile};

pub(super) fn write_view(coverage: &Coverage, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "<section id=coverage>\n<div id=overview>\n<h2>{} lines ran</h2>\n<p>That is {coverage}.</p>\n{}\
         <input type=search id=file-search class=scripted autocomplete=off \
         aria-label=\"Search the files\" placeholder=\"Search paths (press /)\">\n\
         <p id=files-shown role=status></p>\n\
         <table id=files><thead><tr><th>File<th colspan=3>Lines<th>Regions<tbody>",
        coverage.lines(),
        coverage
            .caveat()
            .map(|caveat| format!("<p class=notice>{caveat}</p>\n"))
            .unwrap_or_default()
    )?;
    coverage.files().iter().try_for_each(|file| write_file(file, out))?;
    writeln!(out, "</table>")?;
    if !coverage.unmeasured().is_empty() {
        writeln!(
            out,
            "<details id=unmeasured><summary>Not measured ({})</summary>\
             <p>No test was built from these files, or they hold no code that could run.</p><ul>",
            coverage.unmeasured().len()
        )?;
        for path in coverage.unmeasured() {
            writeln!(out, "<li>{}</li>", text(path))?;
        }
        writeln!(out, "</ul></details>")?;
    }
    writeln!(
        out,
        "</div>\n<div id=source hidden>\n<a id=all-files href=#view=coverage>All files</a>\n\
         <h2 id=source-path tabindex=-1></h2>\n<p id=source-totals></p>\n\
         <button id=next-gap>Next lines that did not run</button>\n<div id=lines></div>\n</div>\n</section>"
    )
}

fn write_file(file: &CoveredFile, out: &mut impl Write) -> io::Result<()> {
    let (link, path, lines) = (source_link(file.path()), text(file.path()), file.lines());
    writeln!(
        out,
        "<tr><td><a href=\"{link}\">{path}</a><td>{}<td>{}<td>{lines}<td>{}",
        gauge(lines.percent()),
        lines.percent_text(),
        file.regions()
    )
}

/// For each file: its path, a sentence on its totals, its text if that is known, and its hits by line.
pub(super) fn write_data(coverage: Option<&Coverage>, out: &mut impl Write) -> io::Result<()> {
    write!(out, "<script type=application/json id=file-data>[")?;
    for (at, file) in coverage.map_or(&[][..], Coverage::files).iter().enumerate() {
        out.write_all(if at == 0 { b"[" } else { b",\n[" })?;
        json_string(file.path(), out)?;
        write!(out, ",\"{}\",", totals(file))?;
        match &file.source {
            Some(source) => json_string(source, out)?,
            None => write!(out, "null")?,
        }
        write!(out, ",{}]", serde_json::to_string(&file.hits)?)?;
    }
    writeln!(out, "]</script>")
}

fn totals(file: &CoveredFile) -> String {
    let (lines, distinct) = (file.lines(), file.distinct_lines());
    let totals =
        format!("{lines} lines ran ({}), and {} regions.", lines.percent_text(), file.regions());
    if lines == distinct {
        return totals;
    }
    format!(
        "{totals} Of the lines that are marked here, {distinct} ran: the total counts a closure's \
         lines again, and code that is compiled more than once by its best copy."
    )
}
