//! JPEG XL. Its decoder turns the picture upright, and brings its colours and its range to sRGB.

use image::{DynamicImage, ImageBuffer, metadata::Orientation};
use jxl_oxide::{AuxBoxData, EnumColourEncoding, JxlImage, RenderingIntent};

use super::{
    PictureError,
    colour::{self, Alpha},
    reader::{PixelBudget, Stored},
};

/// Of an animation, this is the first frame.
pub fn read(bytes: &[u8], budget: &mut PixelBudget) -> Result<Stored, PictureError> {
    let mut file = JxlImage::read_with_defaults(bytes).map_err(PictureError::damaged)?;
    let (width, height) = (file.width(), file.height());
    budget.spend(width, height)?;
    if file.num_loaded_keyframes() == 0 {
        return Err(PictureError::missing_end());
    }
    file.request_color_encoding(EnumColourEncoding::srgb(RenderingIntent::Relative));
    let frame = file.render_frame(0).map_err(PictureError::damaged)?;
    let mut stream = frame.stream();
    let channels = stream.channels();
    let mut samples = vec![0_u8; width as usize * height as usize * channels as usize];
    stream.write_to_buffer(&mut samples);
    let picture = match channels {
        1 => ImageBuffer::from_vec(width, height, samples).map(DynamicImage::ImageLuma8),
        2 => ImageBuffer::from_vec(width, height, samples).map(DynamicImage::ImageLumaA8),
        3 => ImageBuffer::from_vec(width, height, samples).map(DynamicImage::ImageRgb8),
        4 => ImageBuffer::from_vec(width, height, samples).map(DynamicImage::ImageRgba8),
        _ => None,
    };
    let mut extra_channels = file.image_header().metadata.ec_info.iter();
    let alpha = match extra_channels.find_map(|it| it.alpha_associated()) {
        Some(true) => Alpha::Premultiplied,
        _ => Alpha::Straight,
    };
    let pixels = colour::opaque(picture.ok_or(PictureError::NotAPicture)?, alpha);
    let exif_block = match file.aux_boxes().first_exif() {
        Ok(AuxBoxData::Data(exif)) => exif.payload().get(exif.tiff_header_offset() as usize..),
        _ => None,
    };
    Ok(Stored {
        orientation: Orientation::NoTransforms,
        ..Stored::with_exif(pixels, exif_block)
    })
}
