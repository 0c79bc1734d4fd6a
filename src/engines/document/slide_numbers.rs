//! The office library runs a pptx's slides together, and marks the start of one only if a slide
//! links to it. So each slide is given a link to itself.

use std::io::{Cursor, Read, Write};

use anydoc::model::{Block, Inline};
use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipResult, write::SimpleFileOptions};

const SLIDE_LINK: &str =
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide";
const LIST_END: &str = "</Relationships>";
const LARGEST_LIST_BYTES: u64 = 1 << 20;

/// A copy of the file in which every slide links to itself.
pub fn linked(pptx: &[u8]) -> ZipResult<Vec<u8>> {
    let mut zip = ZipArchive::new(Cursor::new(pptx))?;
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index)?;
        let name = entry.name()?.into_owned();
        let slide = name.strip_prefix("ppt/slides/_rels/");
        let Some(slide) = slide.and_then(|it| it.strip_suffix(".rels")) else {
            copy.raw_copy_file(entry)?;
            continue;
        };
        drop(entry);
        let mut list = String::new();
        let entry = zip.by_index(index)?;
        entry.take(LARGEST_LIST_BYTES).read_to_string(&mut list)?;
        let link = format!(r#"<Relationship Id="self" Type="{SLIDE_LINK}" Target="{slide}"/>"#);
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        copy.start_file(&name, options)?;
        copy.write_all(list.replacen(LIST_END, &(link + LIST_END), 1).as_bytes())?;
    }
    Ok(copy.finish()?.into_inner())
}

/// Turns the library's marks into lines such as "[Slide 3]".
pub fn write_out(blocks: &mut [Block]) {
    for block in blocks {
        if let Block::Paragraph(content) = block
            && let [Inline::Anchor(mark)] = &content[..]
            && let Some(number) = mark.strip_prefix("slide-")
        {
            *content = vec![Inline::plain(format!("[Slide {number}]"))];
        }
    }
}
