//! HEIC and AVIF: one container, which holds HEVC or AV1 frames, alone or as a grid of tiles.

use std::{num::NonZero, panic::resume_unwind, sync::Mutex, thread};

use heifer::{
    color::{ColorParams, frame_to_rgba_sized},
    heifer_hevc_dec::decoder::{DecodeOptions, decode_picture},
    heifer_isobmff::{
        self, HeifFile, ItemId,
        boxes::{ColorInfo, Property},
    },
};
use image::{DynamicImage, RgbImage, imageops, metadata::Orientation};
use moxcms::{CicpProfile, ColorProfile, MatrixCoefficients};

use super::{
    PictureError, av1,
    colour::{self, Alpha},
    exif,
    reader::{PixelBudget, Stored, check_size},
};

/// Encoders pad a frame to whole blocks, and some to a least size.
const MAX_PADDING: u64 = 512;
const ALPHA_LABELS: [&str; 2] = [
    "urn:mpeg:hevc:2015:auxid:1",
    "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha",
];

impl From<heifer_isobmff::Error> for PictureError {
    fn from(error: heifer_isobmff::Error) -> Self {
        Self::damaged(error)
    }
}

pub fn read(bytes: &[u8], budget: &mut PixelBudget) -> Result<Stored, PictureError> {
    let file = HeifFile::parse(bytes)?;
    let primary = Item {
        file: &file,
        id: file.primary_id,
    };
    let pixels = primary.pixels(budget)?;
    let pixels = primary.opaque(pixels, budget)?;
    // The container's own turns are binding. EXIF's orientation only repeats them.
    let (pixels, orientation) = primary.framed(pixels)?;
    let exif_block = file.exif(primary.id).ok().flatten();
    Ok(Stored {
        pixels,
        orientation,
        profile: primary.profile(),
        taken_at: exif_block.as_deref().and_then(exif::taken_at),
    })
}

/// A picture in the file: the main one, its transparency, or a tile of either.
#[derive(Clone, Copy)]
struct Item<'a> {
    file: &'a HeifFile<'a>,
    id: ItemId,
}

impl<'a> Item<'a> {
    fn properties(self) -> impl Iterator<Item = &'a Property> {
        self.file.item_properties(self.id).into_iter().flatten()
    }

    fn size(self) -> Result<(u32, u32), PictureError> {
        let (width, height) = self.file.image_size(self.id)?.unwrap_or_default();
        check_size(width, height)?;
        Ok((width, height))
    }

    fn pixels(self, budget: &mut PixelBudget) -> Result<RgbImage, PictureError> {
        match &self.file.item(self.id)?.item_type.0 {
            b"grid" => self.grid(budget),
            _ => {
                let (width, height) = self.size()?;
                budget.spend(width, height)?;
                self.frame(None)
            }
        }
    }

    fn frame(self, of_grid: Option<ColorParams>) -> Result<RgbImage, PictureError> {
        let (width, height) = self.size()?;
        let max_pixels = (u64::from(width) + MAX_PADDING) * (u64::from(height) + MAX_PADDING);
        let frame = match &self.file.item(self.id)?.item_type.0 {
            b"av01" => av1::decode(&self.file.item_data(self.id)?, max_pixels)?,
            b"hvc1" => {
                let options = DecodeOptions {
                    max_pixels,
                    ..DecodeOptions::default()
                };
                decode_picture(&self.file.hevc_bitstream(self.id)?, options)
                    .map_err(PictureError::damaged)?
            }
            _ => return Err(PictureError::NotAPicture),
        };
        let coding = self.colour_coding().or(of_grid);
        let coding = coding.unwrap_or_else(|| ColorParams::from_frame(&frame));
        let mut rgb = frame_to_rgba_sized::<u8>(&frame, coding, width, height).into_rgb8();
        if frame.chroma_format == 0 && !coding.full_range {
            // The converter leaves greys in video's range of 16 to 235.
            for grey in &mut rgb {
                *grey = (u16::from((*grey).clamp(16, 235) - 16) * 255 / 219) as u8;
            }
        }
        RgbImage::from_raw(width, height, rgb).ok_or_else(PictureError::missing_pixels)
    }

    fn grid(self, budget: &mut PixelBudget) -> Result<RgbImage, PictureError> {
        let grid = self.file.grid(self.id)?;
        let (width, height) = (grid.output_width, grid.output_height);
        check_size(width, height)?;
        let ids = self.file.referenced_items(self.id, b"dimg");
        let tiles: Vec<_> = ids.iter().map(|&id| Self { id, ..self }).collect();
        let first = tiles.first().ok_or_else(PictureError::missing_pixels)?;
        let (tile_width, tile_height) = first.size()?;
        let (columns, rows) = (width.div_ceil(tile_width), height.div_ceil(tile_height));
        if (columns, rows) != (grid.columns.into(), grid.rows.into())
            || tiles.len() != (columns * rows) as usize
            || tiles
                .iter()
                .any(|tile| tile.size().ok() != first.size().ok())
        {
            return Err(PictureError::damaged("its tiles do not fit together"));
        }
        // Tiles are decoded whole, however little of them shows.
        budget.spend_unchecked(u64::from(tile_width * tile_height) * tiles.len() as u64)?;

        let canvas = Mutex::new(RgbImage::new(width, height));
        on_all_cores(tiles.len(), |index| {
            let tile = tiles[index].frame(self.colour_coding())?;
            let (column, row) = (index as u32 % columns, index as u32 / columns);
            let mut canvas = canvas.lock().map_err(PictureError::damaged)?;
            paste(&mut canvas, &tile, column * tile_width, row * tile_height);
            Ok(())
        })?;
        canvas.into_inner().map_err(PictureError::damaged)
    }

    fn colour_coding(self) -> Option<ColorParams> {
        self.properties().find_map(|property| match *property {
            Property::Color(ColorInfo::Nclx {
                matrix, full_range, ..
            }) => Some(ColorParams { matrix, full_range }),
            _ => None,
        })
    }

    fn profile(self) -> Option<ColorProfile> {
        const BT_2020: u16 = 9;
        const DISPLAY_P3: u16 = 12;
        const PQ: u16 = 16;
        const HLG: u16 = 18;
        if let Ok(Some(icc)) = self.file.icc_profile(self.id) {
            return colour::profile(icc);
        }
        let (primaries, transfer) = self.properties().find_map(|property| match *property {
            Property::Color(ColorInfo::Nclx {
                primaries,
                transfer,
                ..
            }) => Some((primaries, transfer)),
            _ => None,
        })?;
        let mut profile = match primaries {
            BT_2020 => ColorProfile::new_bt2020(),
            DISPLAY_P3 => ColorProfile::new_display_p3(),
            _ => ColorProfile::new_srgb(),
        };
        if [PQ, HLG].contains(&transfer) {
            profile.cicp = Some(CicpProfile {
                color_primaries: u8::try_from(primaries).ok()?.try_into().ok()?,
                transfer_characteristics: u8::try_from(transfer).ok()?.try_into().ok()?,
                matrix_coefficients: MatrixCoefficients::Identity,
                full_range: true,
            });
        }
        Some(profile)
    }

    fn is_alpha(&self) -> bool {
        self.properties().any(|property| {
            matches!(property, Property::AuxiliaryType(label) if ALPHA_LABELS.contains(&&**label))
        })
    }

    fn opaque(self, pixels: RgbImage, budget: &mut PixelBudget) -> Result<RgbImage, PictureError> {
        let ids = self.file.referencing_items(self.id, b"auxl").into_iter();
        let Some(mask) = ids.map(|id| Self { id, ..self }).find(Self::is_alpha) else {
            return Ok(pixels);
        };
        let mut mask = mask.pixels(budget)?;
        if mask.dimensions() != pixels.dimensions() {
            mask = DynamicImage::from(mask)
                .thumbnail_exact(pixels.width(), pixels.height())
                .into_rgb8();
        }
        let alpha = match self.file.referenced_items(self.id, b"prem") {
            [] => Alpha::Straight,
            _ => Alpha::Premultiplied,
        };
        let mut layered = DynamicImage::from(pixels).into_rgba8();
        for (pixel, grey) in layered.chunks_exact_mut(4).zip(mask.chunks_exact(3)) {
            pixel[3] = grey[1];
        }
        drop(mask);
        Ok(colour::opaque(layered.into(), alpha))
    }

    /// Crops now, and sums the turns and mirrorings into one orientation for later.
    fn framed(self, mut pixels: RgbImage) -> Result<(RgbImage, Orientation), PictureError> {
        let mut pose = Pose::default();
        for property in self.properties() {
            match *property {
                Property::Rotation(quarters) => pose.turn_left(quarters),
                Property::Mirror(top_to_bottom) => pose.mirror(top_to_bottom),
                Property::CleanAperture {
                    width,
                    height,
                    horiz_offset,
                    vert_offset,
                } => {
                    let mut turned = DynamicImage::from(pixels);
                    turned.apply_orientation(std::mem::take(&mut pose).orientation());
                    let whole = turned.into_rgb8();
                    let (left, width) = span(whole.width(), width, horiz_offset)?;
                    let (top, height) = span(whole.height(), height, vert_offset)?;
                    pixels = imageops::crop_imm(&whole, left, top, width, height).to_image();
                }
                _ => {}
            }
        }
        Ok((pixels, pose.orientation()))
    }
}

/// Quarter turns to the right, and then perhaps a mirroring of left and right.
#[derive(Default)]
struct Pose {
    quarters: u8,
    mirrored: bool,
}

impl Pose {
    fn turn_left(&mut self, quarters: u8) {
        // Seen in a mirror, a turn goes the other way.
        let each = if self.mirrored { 1 } else { 3 };
        self.quarters = (self.quarters + quarters % 4 * each) % 4;
    }

    fn mirror(&mut self, top_to_bottom: bool) {
        self.mirrored = !self.mirrored;
        if top_to_bottom {
            self.turn_left(2);
        }
    }

    fn orientation(&self) -> Orientation {
        match (self.quarters, self.mirrored) {
            (0, false) => Orientation::NoTransforms,
            (1, false) => Orientation::Rotate90,
            (2, false) => Orientation::Rotate180,
            (_, false) => Orientation::Rotate270,
            (0, true) => Orientation::FlipHorizontal,
            (1, true) => Orientation::Rotate90FlipH,
            (2, true) => Orientation::FlipVertical,
            (_, true) => Orientation::Rotate270FlipH,
        }
    }
}

/// A crop's start and length, from two fractions: its length, and its offset from the middle.
fn span(whole: u32, length: (u32, u32), offset: (i32, u32)) -> Result<(u32, u32), PictureError> {
    let length = length.0.checked_div(length.1).unwrap_or(0).min(whole);
    if length == 0 {
        return Err(PictureError::damaged("its crop is empty"));
    }
    let start = f64::from(whole - length) / 2.0 + f64::from(offset.0) / f64::from(offset.1);
    Ok(((start as u32).min(whole - length), length))
}

/// Tiles on the right and bottom edges overhang, and are cut.
fn paste(canvas: &mut RgbImage, tile: &RgbImage, left: u32, top: u32) {
    let bytes = |pixels: u32| pixels as usize * 3;
    let (stride, length) = (canvas.width(), tile.width().min(canvas.width() - left));
    let rows = canvas.chunks_exact_mut(bytes(stride)).skip(top as usize);
    for (to, from) in rows.zip(tile.chunks_exact(bytes(tile.width()))) {
        to[bytes(left)..bytes(left + length)].copy_from_slice(&from[..bytes(length)]);
    }
}

fn on_all_cores(
    jobs: usize,
    work: impl Fn(usize) -> Result<(), PictureError> + Sync,
) -> Result<(), PictureError> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let work = &work;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..cores.min(jobs))
            .map(|first| scope.spawn(move || (first..jobs).step_by(cores).try_for_each(work)))
            .collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
