//! Small PDFs, written by hand.

/// A page that shows one line.
pub fn line(words: &str) -> String {
    format!("BT /F 12 Tf 20 100 Td ({words}) Tj ET")
}

/// A page that shows one line in any script, from left to right.
pub fn glyphs(characters: &str) -> String {
    format!("BT /U 12 Tf 20 100 Td <{}> Tj ET", codes(characters))
}

/// As the fonts `U` and `J` take them. The file holds neither font, and `J` is Japanese.
pub fn codes(characters: &str) -> String {
    String::from_iter(characters.encode_utf16().map(|code| format!("{code:04x}")))
}

/// A page that is one red picture, as a scanner makes them.
pub fn scan() -> String {
    "200 0 0 200 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /RGB /F /AHx ID ff0000> EI".to_owned()
}

pub fn of(pages: &[String]) -> Vec<u8> {
    written(pages, "", "")
}

pub fn with_a_password() -> Vec<u8> {
    let key = "5a".repeat(32);
    let lock = format!("/Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}>");
    written(
        &[line("x")],
        "",
        &format!("/ID [<01> <01>] /Encrypt << {lock} >>"),
    )
}

pub fn filled_in() -> Vec<u8> {
    let field = "<< /Subtype /Widget /T (Name) /V <feff005a006f00eb> >>";
    let comment = "<< /Subtype /Text /Contents (Sign here) >>";
    written(&[line("A form")], &format!("{field} {comment}"), "")
}

fn written(pages: &[String], annotations: &str, trailer: &str) -> Vec<u8> {
    let kids = (0..pages.len()).map(|page| format!("{} 0 R ", 7 + 2 * page));
    let (kids, count) = (String::from_iter(kids), pages.len());
    let font = |encoding: &str, ordering: &str, more: &str| {
        let system = format!("/CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) >>");
        let glyphs = format!("<< /Subtype /CIDFontType0 /BaseFont /Absent {system} >>");
        format!(
            "<< /Type /Font /Subtype /Type0 /BaseFont /Absent /Encoding /{encoding} /DescendantFonts [{glyphs}] {more} >>"
        )
    };
    let ranges = ["00", "05", "06", "fe"].map(|it| format!("<{it}00> <{it}ff> <{it}00> "));
    let to_unicode = format!(
        "begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange 4 beginbfrange {}endbfrange endcmap",
        ranges.concat()
    );
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {count} /MediaBox [0 0 200 200] >>"),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
        font("Identity-H", "Identity", "/ToUnicode 6 0 R"),
        font("UniJIS-UCS2-H", "Japan1", ""),
        format!(
            "<< /Length {} >>\nstream\n{to_unicode}\nendstream",
            to_unicode.len()
        ),
    ];
    for page in pages {
        let (content, length) = (objects.len() + 2, page.len());
        let fonts = "/Resources << /Font << /F 3 0 R /U 4 0 R /J 5 0 R >> >>";
        objects.extend([
            format!("<< /Type /Page /Parent 2 0 R {fonts} /Annots [{annotations}] /Contents {content} 0 R >>"),
            format!("<< /Length {length} >>\nstream\n{page}\nendstream"),
        ]);
    }
    let size = objects.len() + 1;
    let mut file = "%PDF-1.4\n".to_owned();
    let mut places = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (object, number) in objects.iter().zip(1..) {
        places += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!("trailer\n<< /Size {size} /Root 1 0 R {trailer} >>");
    format!(
        "{file}{places}{trailer}\nstartxref\n{}\n%%EOF\n",
        file.len()
    )
    .into()
}
