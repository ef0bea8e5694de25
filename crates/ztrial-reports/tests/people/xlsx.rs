use std::io::Cursor;

use calamine::{Data, Reader};
use ztrial_reports::Xlsx;

use crate::*;

fn open(xlsx: Xlsx, document: &Document) -> calamine::Xlsx<Cursor<Vec<u8>>> {
    calamine::Xlsx::new(Cursor::new(render(xlsx, document).unwrap())).unwrap()
}

#[test]
fn results_are_guarded_strings_and_totals_are_numbers() {
    let mut workbook = open(Xlsx::new(), &document(hostile(Status::Failed)));
    assert_eq!(workbook.sheet_names(), ["Results", "Summary"]);
    assert!(workbook.worksheet_formula("Results").unwrap().is_empty());
    let results = workbook.worksheet_range("Results").unwrap();
    assert!(results.used_cells().all(|(.., cell)| matches!(cell, Data::String(_))));
    let names: Vec<_> = results.rows().map(|row| row[2].to_string()).collect();
    assert_eq!(names, [&["name", "'=cmd|' /C calc'!A0"], &HOSTILE[1..]].concat());
    let summary = workbook.worksheet_range("Summary").unwrap();
    assert_eq!(summary[3], [Data::String("failed".into()), Data::Float(9.0)]);
    assert_eq!(summary[6], [Data::String("durationMs".into()), Data::Float(1500.0)]);
}

#[test]
fn the_header_is_frozen_and_filters_in_the_chosen_font() {
    let bytes = render(Xlsx::new().font_family("Report Font"), &document(rows(2, Status::Passed)));
    let unzip = "import io, sys, zipfile\n\
                 book = zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read()))\n\
                 for name in book.namelist(): print(book.read(name))";
    let parts = through(&["python3", "-c", unzip], &bytes.unwrap());
    for part in [
        r#"state="frozen""#,
        r#"<autoFilter ref="A1:K3""#,
        "customWidth",
        "Report Font",
        ">ztrial</dc:creator>",
    ] {
        assert!(parts.contains(part), "{part}");
    }
}

#[test]
fn limits_are_errors_unless_cells_may_be_clipped() {
    assert_eq!(
        render(Xlsx::new(), &document(rows(1001, Status::Passed))),
        Err(ErrorCode::RowLimit)
    );
    let wide = document([covering((0..400).map(|it| it.to_string()))]);
    assert_eq!(render(Xlsx::new(), &wide), Err(ErrorCode::SpreadsheetCellLimit));
    let results = open(Xlsx::new().shorten(true), &wide).worksheet_range("Results").unwrap();
    assert!(results[1][9].to_string().ends_with("[... clipped]"));
}
