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
    let book =
        format!("<workbook {main}><sheets><sheet name='Bills' r:id='a'/></sheets></workbook>");
    let styles = format!(
        "<styleSheet {main}><numFmts><numFmt numFmtId='164' formatCode='yyyy-mm-dd'/></numFmts><cellXfs><xf/><xf numFmtId='164'/></cellXfs></styleSheet>"
    );
    let sheet = format!(
        "<worksheet {main}><sheetData><row r='1'><c r='A1' t='inlineStr'><is><t>Rent</t></is></c>\
         <c r='C1' s='1'><v>45366</v></c><c r='D1'><f>1-2.5</f><v>-1.5</v></c></row></sheetData></worksheet>"
    );
    zip(&[
        ("xl/workbook.xml", book),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "sheet.xml")),
        ("xl/styles.xml", styles),
        ("xl/sheet.xml", sheet),
    ])
}

pub fn pptx(words: &str) -> Vec<u8> {
    let main = format!(
        "xmlns='{OPEN_XML}/presentationml/2006/main' xmlns:a='{OPEN_XML}/drawingml/2006/main' {}",
        links()
    );
    let slides =
        format!("<presentation {main}><sldIdLst><sldId r:id='a'/></sldIdLst></presentation>");
    let slide = format!(
        "<sld {main}><cSld><spTree><sp><txBody><a:p><a:r><a:t>{words}</a:t></a:r></a:p></txBody></sp></spTree></cSld></sld>"
    );
    zip(&[
        ("ppt/presentation.xml", slides),
        (
            "ppt/_rels/presentation.xml.rels",
            link("slide", "slide.xml"),
        ),
        ("ppt/slide.xml", slide),
    ])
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

fn link(kind: &str, target: &str) -> String {
    format!(
        "<Relationships xmlns='{OPEN_XML}/package/2006/relationships'><Relationship Id='a' \
         Type='{OPEN_XML}/officeDocument/2006/relationships/{kind}' Target='{target}'/></Relationships>"
    )
}
