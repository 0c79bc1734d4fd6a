//! Whether a page can be drawn with all its letters. A PDF may name a font and not hold it, and the
//! fonts that stand in for it have only Latin letters.

use hayro::{
    hayro_interpret::{
        BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
        InterpreterCache, InterpreterSettings, SoftMask,
        font::{Glyph, GlyphRun},
        hayro_cmap::BfString,
        interpret_page,
    },
    hayro_syntax::page::Page,
    kurbo::{Affine, BezPath, Rect},
};

pub fn lacks_letters(page: &Page<'_>) -> bool {
    let (everywhere, cache) = (Rect::new(-1e6, -1e6, 1e6, 1e6), InterpreterCache::new());
    let settings = InterpreterSettings::default();
    let mut context = Context::new(Affine::IDENTITY, everywhere, &cache, page.xref(), settings);
    let mut found = BlankLetter(false);
    interpret_page(page, &mut context, &mut found);
    found.0
}

struct BlankLetter(bool);

impl<'a> Device<'a> for BlankLetter {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, _: DrawProps<'a>, mode: &DrawMode) {
        // Scanners lay invisible text over their picture, in a font with no shapes.
        if matches!(mode, DrawMode::Invisible) {
            return;
        }
        self.0 |= run.glyphs().iter().any(|glyph| {
            matches!(glyph.as_unicode(), Some(BfString::Char(it)) if it.is_alphanumeric())
                && matches!(&**glyph, Glyph::Outline(it) if it.outline().is_empty())
        });
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {}

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
