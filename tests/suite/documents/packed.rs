//! Small zips and office files, written by hand.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

const OPEN_XML: &str = "http://schemas.openxmlformats.org";

pub fn zip(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let quick = SimpleFileOptions::default().compression_level(Some(1));
        zip.start_file(*name, quick).unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Rewrites the unpacked size that the zip's list gives for its last file.
pub fn declaring(size: u32, mut zip: Vec<u8>) -> Vec<u8> {
    let entry = zip.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    zip[entry + 24..][..4].copy_from_slice(&size.to_le_bytes());
    zip
}

/// A heading, and a table of one row.
pub fn docx(heading: &str) -> Vec<u8> {
    let paragraph = |words: &str| format!("<w:p><w:r><w:t>{words}</w:t></w:r></w:p>");
    let [heading, name, sum] = [heading, "net_sum", "12*3"].map(paragraph);
    let document = format!(
        "<w:document xmlns:w='{OPEN_XML}/wordprocessingml/2006/main'><w:body>{heading}\
         <w:tbl><w:tr><w:tc>{name}</w:tc><w:tc>{sum}</w:tc></w:tr></w:tbl></w:body></w:document>"
    );
    zip(&[("word/document.xml", document)])
}

/// A name, an empty cell, a date and a formula's value.
pub fn xlsx() -> Vec<u8> {
    let main = format!("xmlns='{OPEN_XML}/spreadsheetml/2006/main' {}", links());
    let book = format!(
        "<workbook {main}><sheets><sheet name='Bills' r:id='sheet.xml'/></sheets></workbook>"
    );
    let styles = format!(
        "<styleSheet {main}><numFmts><numFmt numFmtId='164' formatCode='yyyy-mm-dd'/></numFmts><cellXfs><xf/><xf numFmtId='164'/></cellXfs></styleSheet>"
    );
    let sheet = format!(
        "<worksheet {main}><sheetData><row r='1'><c r='A1' t='inlineStr'><is><t>Rent</t></is></c>\
         <c r='C1' s='1'><v>45366</v></c><c r='D1'><f>1-2.5</f><v>-1.5</v></c></row></sheetData></worksheet>"
    );
    zip(&[
        ("xl/workbook.xml", book),
        (
            "xl/_rels/workbook.xml.rels",
            link("worksheet", &["sheet.xml".to_owned()]),
        ),
        ("xl/styles.xml", styles),
        ("xl/sheet.xml", sheet),
    ])
}

/// A slide for each text. Their files are numbered backwards, as after the slides were reordered.
pub fn pptx(texts: &[&str]) -> Vec<u8> {
    let main = format!(
        "xmlns='{OPEN_XML}/presentationml/2006/main' xmlns:a='{OPEN_XML}/drawingml/2006/main' {}",
        links()
    );
    let names = Vec::from_iter((1..=texts.len()).rev().map(|it| format!("slides/{it}.xml")));
    let ids = String::from_iter(names.iter().map(|it| format!("<sldId r:id='{it}'/>")));
    let slides = format!("<presentation {main}><sldIdLst>{ids}</sldIdLst></presentation>");
    let mut files = vec![
        ("ppt/presentation.xml".to_owned(), slides),
        (
            "ppt/_rels/presentation.xml.rels".to_owned(),
            link("slide", &names),
        ),
    ];
    for (name, words) in names.iter().zip(texts) {
        let slide = format!(
            "<sld {main}><cSld><spTree><sp><txBody><a:p><a:r><a:t>{words}</a:t></a:r></a:p></txBody></sp></spTree></cSld></sld>"
        );
        let list = format!("ppt/{}.rels", name.replace('/', "/_rels/"));
        files.extend([(format!("ppt/{name}"), slide), (list, link("slide", &[]))]);
    }
    zip(&Vec::from_iter(
        files.iter().map(|(name, xml)| (&**name, xml)),
    ))
}

/// `kind` is "text", "spreadsheet" or "presentation".
pub fn open_document(kind: &str, body: &str) -> Vec<u8> {
    let names = ["office", "text", "table", "drawing"]
        .map(|it| format!(" xmlns:{it}='urn:oasis:names:tc:opendocument:xmlns:{it}:1.0'"));
    let content = format!(
        "<office:document-content{}><office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>",
        names.concat()
    );
    let mimetype = format!("application/vnd.oasis.opendocument.{kind}");
    zip(&[("mimetype", mimetype), ("content.xml", content)])
}

/// One cell, repeated across and down.
pub fn ods(words: &str, columns: u32, rows: u32) -> Vec<u8> {
    let table = format!(
        "<table:table><table:table-row table:number-rows-repeated='{rows}'>\
         <table:table-cell table:number-columns-repeated='{columns}'><text:p>{words}</text:p>\
         </table:table-cell></table:table-row></table:table>"
    );
    open_document("spreadsheet", &table)
}

fn links() -> String {
    format!("xmlns:r='{OPEN_XML}/officeDocument/2006/relationships'")
}

/// Each target is its own id.
fn link(kind: &str, targets: &[String]) -> String {
    let links = String::from_iter(targets.iter().map(|target| {
        format!("<Relationship Id='{target}' Type='{OPEN_XML}/officeDocument/2006/relationships/{kind}' Target='{target}'/>")
    }));
    format!("<Relationships xmlns='{OPEN_XML}/package/2006/relationships'>{links}</Relationships>")
}
