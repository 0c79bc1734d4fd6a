//! One AV1 frame, in the form that the HEVC decoder gives, so that AVIF and HEIC share the rest.

use heifer::heifer_hevc_dec::recon::Frame;
use rusty_av1d::{
    Decoder, Picture, PixelLayout, PlanarImageComponent, Rav1dError, Settings, pixel::YUVRange,
};

use super::PictureError;

pub fn decode(stream: &[u8], max_pixels: u64) -> Result<Frame, PictureError> {
    let picture = first_picture(stream, max_pixels)
        .map_err(|_| PictureError::damaged("its AV1 data is invalid"))?;
    let luma = (picture.width(), picture.height());
    let (chroma_format, across, down) = match picture.pixel_layout() {
        PixelLayout::I400 => (0, 1, 1),
        PixelLayout::I420 => (1, 2, 2),
        PixelLayout::I422 => (2, 2, 1),
        PixelLayout::I444 => (3, 1, 1),
    };
    let chroma = match chroma_format {
        0 => (0, 0),
        _ => (luma.0.div_ceil(across), luma.1.div_ceil(down)),
    };
    // Unlike AV1, HEVC has no odd sizes where colour is subsampled, and the converter counts on it.
    let padded = (
        luma.0.next_multiple_of(across),
        luma.1.next_multiple_of(down),
    );
    Ok(Frame {
        widths: [padded.0, chroma.0, chroma.0],
        heights: [padded.1, chroma.1, chroma.1],
        planes: [
            plane(&picture, PlanarImageComponent::Y, luma, padded),
            plane(&picture, PlanarImageComponent::U, chroma, chroma),
            plane(&picture, PlanarImageComponent::V, chroma, chroma),
        ],
        bit_depth: [picture.bit_depth() as u8; 2],
        chroma_format,
        full_range: picture.color_range() == YUVRange::Full,
        matrix_coeffs: picture.matrix_coefficients() as u8,
    })
}

fn first_picture(stream: &[u8], max_pixels: u64) -> Result<Picture, Rav1dError> {
    let mut settings = Settings::new();
    // Damaged data makes the decoder panic. On this thread that is caught; on one of its own it
    // would leave this one waiting for ever.
    settings.set_n_threads(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(max_pixels as u32);
    let mut decoder = Decoder::with_settings(&settings)?;
    match decoder.send_data(stream.into(), None, None, None) {
        Ok(()) | Err(Rav1dError::TryAgain) => decoder.get_picture(),
        Err(error) => Err(error),
    }
}

fn plane(
    picture: &Picture,
    component: PlanarImageComponent,
    (width, height): (u32, u32),
    (padded_width, padded_height): (u32, u32),
) -> Vec<u16> {
    let mut samples = vec![0; padded_width as usize * padded_height as usize];
    if samples.is_empty() {
        return samples;
    }
    let stride = picture.stride(component) as usize;
    let rows = picture
        .plane(component)
        .chunks(stride)
        .take(height as usize);
    for (to, from) in samples.chunks_exact_mut(padded_width as usize).zip(rows) {
        let to = to[..width as usize].iter_mut();
        if picture.bit_depth() == 8 {
            to.zip(from).for_each(|(to, &from)| *to = from.into());
        } else {
            to.zip(from.as_chunks().0)
                .for_each(|(to, &from)| *to = u16::from_ne_bytes(from));
        }
    }
    samples
}
