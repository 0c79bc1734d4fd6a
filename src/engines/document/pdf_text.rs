//! Turns a page's glyphs into text. A PDF often holds no spaces or line breaks, only positions.

use hayro::{
    hayro_interpret::{
        BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
        InterpreterCache, InterpreterSettings, SoftMask,
        font::{Glyph, GlyphRun, PositionedGlyph},
        hayro_cmap::BfString,
        interpret_page,
    },
    hayro_syntax::page::Page,
    kurbo::{Affine, BezPath, Point, Rect},
};
use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::{CodePointMapData, props::BidiClass};
use unicode_bidi::{Level, ParagraphBidiInfo};

/// The size of the type, in a glyph's own units. The gaps below are in these too.
const EM: f64 = 1000.0;
const WORD_GAP: f64 = 0.15 * EM;
const COLUMN_GAP: f64 = 2.0 * EM;
/// More than a superscript is raised.
const LINE_GAP: f64 = 0.6 * EM;
/// A scanner's stamp or a page number has fewer characters than this.
const STAMP_CHARACTERS: usize = 100;
/// A logo has fewer pixels than this.
const SCAN_PIXELS: u64 = 200_000;
/// A logo spans less than this share of the page's width, and a sentence more.
const LOGO_SHARE: f64 = 0.25;

struct PlacedGlyph {
    place: Affine,
    width: f64,
    /// A ligature has several.
    characters: String,
}

#[derive(Default)]
pub struct PageText {
    text: String,
    /// The glyphs of the line that is being drawn.
    line: Vec<PlacedGlyph>,
    /// The place and length of the last run. Outlined text is drawn twice.
    last_run: Option<(Affine, usize)>,
    glyphs: usize,
    /// Glyphs whose font does not say which characters they are.
    unknown_glyphs: usize,
    image_pixels: u64,
    /// The longest side of any picture, as it is drawn.
    longest_image: f64,
    page_width: f64,
    has_drawing: bool,
    has_right_to_left: bool,
}

impl PageText {
    pub fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Self {
        let everywhere = Rect::new(-1e6, -1e6, 1e6, 1e6);
        let settings = InterpreterSettings::default();
        let mut context = Context::new(Affine::IDENTITY, everywhere, cache, page.xref(), settings);
        let mut read = Self {
            page_width: page.render_dimensions().0.into(),
            ..Self::default()
        };
        interpret_page(page, &mut context, &mut read);
        read.end_line();
        read
    }

    pub fn is_scanned(&self) -> bool {
        self.is_illegible()
            || (self.glyphs == 0 && self.has_drawing)
            || (self.glyphs < STAMP_CHARACTERS && self.image_pixels >= SCAN_PIXELS)
    }

    /// Whether the model needs a picture of the page beside its text.
    pub fn is_doubtful(&self) -> bool {
        let has_large_picture = self.longest_image > LOGO_SHARE * self.page_width;
        !self.is_scanned() && (self.has_right_to_left || has_large_picture)
    }

    /// What its text lacks, to follow the page's number.
    pub fn remark(&self) -> String {
        if self.is_scanned() {
            return ", scanned".to_owned();
        }
        let remarks = [
            (
                self.has_right_to_left,
                ", written right to left, so words and numbers may be out of order",
            ),
            (
                self.image_pixels > 0,
                ", with a picture whose words are not in this text",
            ),
        ];
        remarks.iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    pub fn legible_text(&self) -> String {
        let lines = self.text.lines().map(str::trim);
        let lines = lines.filter(|line| !line.is_empty() && !self.is_illegible());
        Vec::from_iter(lines).join("\n")
    }

    fn is_illegible(&self) -> bool {
        self.unknown_glyphs * 4 > self.glyphs
    }

    fn add(&mut self, glyph: &PositionedGlyph<'_>, place: Affine) {
        let is_new_line = |last: &PlacedGlyph| offset(last.place, place).y.abs() > LINE_GAP;
        if self.line.last().is_some_and(is_new_line) {
            self.end_line();
        }
        let width = match &**glyph {
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        let characters = match glyph.as_unicode() {
            Some(BfString::Char(character)) => legible(character),
            Some(BfString::String(characters)) => characters.chars().map(legible).collect(),
            None => char::REPLACEMENT_CHARACTER.into(),
        };
        self.glyphs += 1;
        self.unknown_glyphs += characters.matches(char::REPLACEMENT_CHARACTER).count();
        self.line.push(PlacedGlyph {
            place,
            width: width.map_or(EM / 2.0, f64::from),
            characters,
        });
    }

    fn end_line(&mut self) {
        let mut line = std::mem::take(&mut self.line);
        let is_backwards = line
            .iter()
            .any(|it| it.characters.contains(is_right_to_left));
        if is_backwards {
            // Programs draw the words of such a line in any order, so only their places count.
            let first = line[0].place;
            line.sort_by(|a, b| {
                offset(first, a.place)
                    .x
                    .total_cmp(&offset(first, b.place).x)
            });
        }
        let (mut pieces, mut last) = (Vec::new(), None::<&PlacedGlyph>);
        for glyph in &line {
            match last
                .replace(glyph)
                .map(|it| offset(it.place, glyph.place).x - it.width)
            {
                Some(gap) if gap.abs() > COLUMN_GAP => pieces.push("\t"),
                Some(gap) if gap > WORD_GAP => pieces.push(" "),
                _ => {}
            }
            pieces.push(glyph.characters.as_str());
        }
        pieces.retain(|piece| !piece.is_empty());
        if is_backwards {
            pieces = in_reading_order(&pieces);
            self.has_right_to_left = true;
        }
        for character in pieces.concat().chars() {
            if character != ' ' || !self.text.ends_with([' ', '\t']) {
                self.text.push(character);
            }
        }
        self.text.push('\n');
    }
}

/// Measured in the first glyph's own units, turned text reads like any other.
fn offset(from: Affine, to: Affine) -> Point {
    from.inverse() * to * Point::ZERO
}

fn legible(character: char) -> String {
    match character {
        _ if character.is_whitespace() => ' '.into(),
        // Ligatures, such as "ﬁ", would hide a word from a search.
        '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => {
            let letters = ComposingNormalizerBorrowed::new_nfkc();
            letters.normalize_iter([character].into_iter()).collect()
        }
        '\0'..='\u{1f}' => char::REPLACEMENT_CHARACTER.into(),
        _ => character.into(),
    }
}

fn is_right_to_left(character: char) -> bool {
    let class = CodePointMapData::<BidiClass>::new().get(character);
    [BidiClass::RightToLeft, BidiClass::ArabicLetter].contains(&class)
}

/// `pieces` run from left to right. The algorithm that laid them out also undoes that, for all but
/// some mixtures of numbers and scripts.
fn in_reading_order<'a>(pieces: &[&'a str]) -> Vec<&'a str> {
    let line = pieces.concat();
    let letters = line.chars().filter(|it| it.is_alphabetic());
    let lean: i64 = letters
        .map(|it| if is_right_to_left(it) { 1 } else { -1 })
        .sum();
    let direction = if lean < 0 { Level::ltr() } else { Level::rtl() };
    let levels = ParagraphBidiInfo::new(&line, Some(direction)).reordered_levels(0..line.len());
    let mut end = 0;
    let levels = Vec::from_iter(pieces.iter().map(|piece| {
        end += piece.len();
        levels[end - piece.len()]
    }));
    let order = ParagraphBidiInfo::reorder_visual(&levels);
    order.into_iter().map(|index| pieces[index]).collect()
}

impl<'a> Device<'a> for PageText {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let place = |glyph: &PositionedGlyph<'_>| props.transform * glyph.transform();
        let this_run = run
            .glyphs()
            .first()
            .map(|it| (place(it), run.glyphs().len()));
        if std::mem::replace(&mut self.last_run, this_run) == this_run {
            return;
        }
        for glyph in run.glyphs() {
            self.add(glyph, place(glyph));
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let whole = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let drawn = props.transform.transform_rect_bbox(whole);
        self.longest_image = self.longest_image.max(drawn.size().max_side());
        let pixels = u64::from(image.width()) * u64::from(image.height());
        self.image_pixels = self.image_pixels.saturating_add(pixels);
        self.has_drawing = true;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.has_drawing = true;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
