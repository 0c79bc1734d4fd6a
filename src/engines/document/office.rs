//! The text of a document, a spreadsheet or a presentation. It is not written as Markdown, whose
//! escapes would hide words from a search.

use anydoc::{
    ConvertError, Format,
    model::{Block, CellSlot, Inline, LinkTarget, Table, inlines_to_plain_text},
};

use super::{DocumentError, office_warnings, slide_numbers};
use crate::base::{limits, text::one_line};

pub fn read(bytes: &[u8], format: Format) -> Result<String, DocumentError> {
    let linked = (format == Format::Pptx).then(|| slide_numbers::linked(bytes));
    let linked = linked.transpose().map_err(DocumentError::damaged)?;
    let bytes = linked.as_deref().unwrap_or(bytes);
    let (document, warnings) = office_warnings::during(|| anydoc::to_document(bytes, format));
    let mut document = document.map_err(|error| match error {
        ConvertError::Encrypted => DocumentError::Encrypted,
        ConvertError::ResourceLimit { .. } => DocumentError::TooIntricate,
        other => DocumentError::damaged(other),
    })?;
    if format == Format::Pptx {
        slide_numbers::write_out(&mut document.blocks);
    }
    let mut text = lines(&document.blocks)?;
    if !warnings.is_empty() {
        let warnings = warnings.join("; ");
        text.insert_str(
            0,
            &format!("[Not all of it could be read, so parts may be missing here: {warnings}.]\n"),
        );
    }
    for note in &document.notes {
        text += &format!("[Note {}] {}", note.id, lines(&note.blocks)?);
    }
    let left_out = match format {
        Format::Excel | Format::Ods => {
            "Cells are a tab apart, and hold values and not formulas. Empty rows and margins are dropped, so row numbers and column letters are unknown. Pictures, charts, comments and anything hidden may be left out"
        }
        Format::Pptx => "Speaker's notes start with >. Pictures and comments are left out",
        Format::Ppt | Format::Odp => {
            "Slides are in order, but their numbers and where each starts are unknown. Speaker's notes start with >. Pictures and comments are left out"
        }
        _ => "Pictures, comments, headers and footers may be left out",
    };
    Ok(format!(
        "{text}[{left_out}. A PDF of it would show its pages.]"
    ))
}

/// With a password, a docx, xlsx or pptx is no zip, and does not say which of them it is.
pub fn is_encrypted(bytes: &[u8]) -> bool {
    let opened = || anydoc::to_document(bytes, Format::Excel);
    infer::doc::is_doc(bytes) && matches!(opened(), Err(ConvertError::Encrypted))
}

/// Each line ends with a line break.
fn lines(blocks: &[Block]) -> Result<String, DocumentError> {
    let mut text = String::new();
    for block in blocks {
        let written = match block {
            Block::Heading { level, content, .. } => {
                format!("{} {}", "#".repeat((*level).into()), words(content))
            }
            Block::Paragraph(content) => words(content),
            Block::List(list) => {
                let mut items = String::new();
                for (item, place) in list.items.iter().zip(0..) {
                    let counted = || list.marker.label(list.start.saturating_add(place));
                    let label = item.marker_label.clone().unwrap_or_else(counted);
                    let item = lines(&item.blocks)?.trim_end().replace('\n', "\n  ");
                    add_line(&mut items, &format!("{label} {item}"))?;
                }
                items
            }
            Block::Table(table) => rows(table)?,
            Block::BlockQuote(quoted) => {
                format!("> {}", lines(quoted)?.trim_end().replace('\n', "\n> "))
            }
            Block::CodeBlock { text, .. } | Block::Math(text) => text.clone(),
            Block::Rule => "---".to_owned(),
        };
        add_line(&mut text, &written)?;
    }
    Ok(text)
}

fn rows(table: &Table) -> Result<String, DocumentError> {
    let mut text = String::new();
    for row in &table.grid {
        let mut line = String::new();
        for slot in row {
            if let CellSlot::Origin(cell) = slot {
                line += &one_line(&lines(&cell.blocks)?);
            }
            line.push('\t');
            check_length(&line)?;
        }
        add_line(&mut text, &line)?;
    }
    Ok(text)
}

fn words(inlines: &[Inline]) -> String {
    let written = inlines.iter().map(|inline| match inline {
        Inline::Link {
            content,
            target: LinkTarget::External(address),
        } => match words(content) {
            label if label == *address => label,
            label => format!("{label} ({address})"),
        },
        Inline::Image { alt, .. } if alt.is_empty() => "[Picture]".to_owned(),
        Inline::Image { alt, .. } => format!("[Picture: {}]", one_line(alt)),
        Inline::NoteRef(id) => format!("[Note {id}]"),
        other => inlines_to_plain_text(std::slice::from_ref(other)),
    });
    written.collect()
}

/// An empty line is left out.
fn add_line(text: &mut String, line: &str) -> Result<(), DocumentError> {
    let line = line.trim_end();
    if !line.is_empty() {
        text.extend([line, "\n"]);
    }
    check_length(text)
}

fn check_length(text: &str) -> Result<(), DocumentError> {
    match text.len() > limits::TEXT_FILE_BYTES {
        true => Err(DocumentError::TooMuchText),
        false => Ok(()),
    }
}
