//! Files that are not quite what they seem: unfinished JPEGs, thumbnails, raw files, transparency and HDR.

use std::{fs, path::Path};

use image::{ImageFormat, Rgba, RgbaImage, imageops::FilterType};
use serde_json::json;

use crate::{
    assert_holds,
    harness::{
        Magpie,
        pictures::{decode, encode, look_alike, photo, with_exif},
    },
};

const REDUCED_COPY: (u16, u32) = (254, 1);
const DNG_VERSION: (u16, u32) = (50_706, 0x0401);
const SENSOR_VALUES: (u16, u32) = (262, 32_803);
/// Its value is filled in with the place of the next image.
const SUB_IMAGE: (u16, u32) = (330, 0);

/// A TIFF of grey squares, each given by its side and by the tags that set it apart.
fn tiff(images: &[(u32, &[(u16, u32)])]) -> Vec<u8> {
    let mut file = b"II*\0\x08\0\0\0".to_vec();
    for (index, &(side, own)) in images.iter().enumerate() {
        let plain = [
            (256, side),
            (257, side),
            (258, 8),
            (259, 1),
            (262, 1),
            (273, 0),
            (277, 1),
            (278, side),
            (279, side * side),
        ];
        let mut tags =
            std::collections::BTreeMap::from_iter(plain.into_iter().chain(own.iter().copied()));
        let pixels = (file.len() + 2 + tags.len() * 12 + 4) as u32;
        let mut next = if index + 1 < images.len() {
            pixels + side * side
        } else {
            0
        };
        tags.insert(273, pixels);
        if let Some(child) = tags.get_mut(&SUB_IMAGE.0) {
            *child = std::mem::take(&mut next);
        }
        file.extend((tags.len() as u16).to_le_bytes());
        for (tag, value) in tags {
            let kind = if [258, 259, 262, 277].contains(&tag) {
                3
            } else {
                4
            };
            file.extend(
                [
                    &tag.to_le_bytes()[..],
                    &[kind, 0, 1, 0, 0, 0],
                    &value.to_le_bytes(),
                ]
                .concat(),
            );
        }
        file.extend(next.to_le_bytes());
        file.extend((0..side * side).map(|at| at as u8));
    }
    file
}

impl Magpie {
    async fn shown_to_the_model(&self, file: &[u8]) -> Vec<u8> {
        self.write("file", file);
        self.json(&["ask", "--image", "file"]).await;
        self.model.last_request().pictures[0].clone()
    }
}

#[tokio::test]
async fn a_whole_jpeg_opens_without_its_end_marker() {
    let (magpie, whole) = (Magpie::new().await, photo(1));

    let seen = magpie.shown_to_the_model(&whole[..whole.len() - 2]).await;

    assert!(seen == magpie.shown_to_the_model(&whole).await);
    magpie.write("cut", &whole[..whole.len() - 40]);
    assert_holds!(magpie.error(&["ask", "--image", "cut"]).await, "cut short");
}

#[tokio::test]
async fn a_large_jpeg_that_is_decoded_small_keeps_its_look_and_its_own_size() {
    let magpie = Magpie::new().await;
    let large = decode(&photo(1)).resize_exact(3601, 2701, FilterType::Nearest);
    let on_its_side = with_exif(&encode(large, ImageFormat::Jpeg), 6);

    let seen = magpie.shown_to_the_model(&on_its_side).await;
    magpie.keep(&on_its_side, "large").await;

    assert!(look_alike(
        &seen,
        &encode(decode(&photo(1)).rotate90(), ImageFormat::Png)
    ));
    assert_eq!((decode(&seen).width(), decode(&seen).height()), (929, 1238));
    assert_eq!(
        magpie.count("pictures WHERE (width, height) = (2701, 3601)"),
        1
    );
}

#[tokio::test]
async fn a_tiff_opens_at_its_main_image_and_not_at_a_thumbnail() {
    let magpie = Magpie::new().await;
    for (kind, file) in [
        ("marked", tiff(&[(16, &[REDUCED_COPY]), (100, &[])])),
        ("unmarked", tiff(&[(16, &[]), (100, &[])])),
        (
            "nested",
            tiff(&[(16, &[REDUCED_COPY, SUB_IMAGE]), (100, &[])]),
        ),
        ("pages", tiff(&[(100, &[]), (104, &[])])),
    ] {
        assert_eq!(
            decode(&magpie.shown_to_the_model(&file).await).width(),
            100,
            "{kind}"
        );
    }
}

#[tokio::test]
async fn the_unread_pages_of_a_tiff_are_named_to_the_model_and_the_person() {
    const UNREAD: &str = "only one of the 3 pages";
    let magpie = Magpie::start().await;
    let (owner, page) = (magpie.owner(), (300, &[][..]));
    let scan = tiff(&[(16, &[REDUCED_COPY]), page, (600, &[]), page]);
    magpie.write("scans/lease.tif", tiff(&[page, page, page]));
    let library = magpie.path("scans");
    let library = library.to_str().unwrap();

    let photo = tiff(&[(16, &[]), page]);
    let answer = owner.shares("and this?", "photo.tif", &photo).await;
    assert!(!answer.content.contains("pages"), "{}", answer.content);

    magpie
        .model
        .calls("remember_image", json!({ "about": "lease" }));
    let answer = owner.shares("keep my lease", "scan.tif", &scan).await;
    assert_holds!(magpie.model.last_request().text, UNREAD);
    assert_holds!(answer.content, UNREAD, "only one page of a TIFF");

    magpie
        .model
        .calls("recall_image", json!({ "query": "lease" }));
    let answer = owner.says("what does it say of pets?").await;
    assert_holds!(answer.content, "3 pages of this file");
    assert_holds!(magpie.model.last_request().text, "3 pages of this file");

    let imported = magpie.run(&["import", library], "").await;
    assert_holds!(imported.stderr, UNREAD, "lease.tif");
}

#[tokio::test]
async fn a_raw_file_or_a_lone_thumbnail_is_refused_by_name() {
    let magpie = Magpie::new().await;
    for (file, name) in [
        (
            tiff(&[
                (16, &[REDUCED_COPY, SUB_IMAGE, DNG_VERSION]),
                (100, &[SENSOR_VALUES]),
            ]),
            "(DNG)",
        ),
        (
            tiff(&[(16, &[REDUCED_COPY, SUB_IMAGE]), (100, &[SENSOR_VALUES])]),
            "NEF",
        ),
        (tiff(&[(16, &[REDUCED_COPY])]), "only a thumbnail"),
    ] {
        magpie.write("in/file", file);

        assert_holds!(
            magpie
                .error(&["remember", "in/file", "--about", "raw"])
                .await,
            name,
            "as a JPEG"
        );
        assert_holds!(magpie.json(&["import", "in"]).await["reasons"], name);
    }
    assert_eq!(magpie.count("keepsakes"), 0);
}

#[tokio::test]
async fn strokes_on_a_transparent_picture_show_whatever_their_shade() {
    let magpie = Magpie::new().await;
    for shades in [[255, 255], [0, 0], [255, 0]] {
        let strokes = RgbaImage::from_fn(64, 32, |x, _| {
            let shade = shades[x as usize / 32];
            Rgba([shade, shade, shade, if x % 32 < 16 { 255 } else { 0 }])
        });
        let seen = magpie
            .shown_to_the_model(&encode(strokes, ImageFormat::Png))
            .await;
        let seen = decode(&seen).into_luma8();
        for stroke in [8, 40] {
            let contrast = seen[(stroke, 8)].0[0].abs_diff(seen[(stroke + 16, 8)].0[0]);
            assert!(contrast > 100, "{shades:?} has a contrast of {contrast}");
        }
    }
}

/// Each file is red on the left, and white or transparent on the right.
#[tokio::test]
async fn jpeg_xl_and_hdr_pictures_keep_their_colours() {
    let magpie = Magpie::new().await;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/colours");
    for name in ["plain.jxl", "alpha.jxl", "pq.avif", "hlg.avif"] {
        let file = fs::read(folder.join(name)).unwrap();
        let seen = decode(&magpie.shown_to_the_model(&file).await).into_rgb8();
        let (red, white) = (seen[(12, 16)].0, seen[(52, 16)].0);
        let is_red = red
            .iter()
            .zip([200, 40, 40])
            .all(|(it, own)| it.abs_diff(own) < 16);
        assert!(
            is_red && white.iter().all(|&it| it > 220),
            "{name}: {red:?}, {white:?}"
        );
    }
    let whole = fs::read(folder.join("plain.jxl")).unwrap();
    magpie.write("cut", &whole[..whole.len() - 20]);
    assert_holds!(magpie.error(&["ask", "--image", "cut"]).await, "cut short");
}
