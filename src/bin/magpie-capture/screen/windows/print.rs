//! Pixels through GDI, which xcap leaves out when it is built for Windows.Graphics.Capture.

use std::slice;

use jpeg_encoder::ColorType;
use windows::{
    Win32::{
        Foundation::HWND,
        Graphics::Gdi::{
            BITMAP, BITMAPINFO, BITMAPINFOHEADER, BitBlt, CreateCompatibleDC, CreateDIBSection,
            DIB_RGB_COLORS, DeleteDC, GdiFlush, GetCurrentObject, GetObjectW, GetWindowDC, HBITMAP,
            HDC, OBJ_BITMAP, ReleaseDC, SRCCOPY, SelectObject, StretchBlt,
        },
        Storage::Xps::{PRINT_WINDOW_FLAGS, PrintWindow},
        UI::WindowsAndMessaging::{GetDesktopWindow, PW_RENDERFULLCONTENT},
    },
    core::{Owned, Result},
};

use crate::screen::{
    desktop::{Refusal, Window, not_given},
    frame::Frame,
    rect::Rect,
};

/// A part of the desktop, as it is shown.
pub fn screen(area: Rect) -> std::result::Result<Frame, Refusal> {
    // SAFETY: it takes nothing.
    let desktop = Source::of(unsafe { GetDesktopWindow() });
    let desktop = desktop.ok_or_else(|| not_given("the desktop is locked or protected"))?;
    let whole = Canvas::new((area.width(), area.height())).map_err(not_given)?;
    let (to, from) = (whole.context, Some(desktop.context));
    let (width, height) = (area.width() as i32, area.height() as i32);
    // SAFETY: both contexts are alive.
    unsafe { BitBlt(to, 0, 0, width, height, from, area.left, area.top, SRCCOPY) }
        .map_err(not_given)?;
    let frame = whole.part(area, area).map_err(not_given)?;
    frame.ok_or_else(|| not_given("it is empty"))
}

/// The frame has one pixel for each pixel of the window's `content` on the screen.
pub fn window(window: &Window) -> std::result::Result<Frame, Refusal> {
    let gone = || not_given("the window is gone or protected");
    let outline = window.outline.ok_or_else(gone)?;
    // A handle is 32 bits, extended by its sign.
    let source = Source::of(HWND(window.id as i32 as _)).ok_or_else(gone)?;
    let size = source.size().unwrap_or((outline.width(), outline.height()));
    let whole = Canvas::new(size).map_err(not_given)?;
    let content = || whole.part(window.content, outline).map_err(not_given);

    let flags = PRINT_WINDOW_FLAGS(PW_RENDERFULLCONTENT);
    // SAFETY: the canvas is alive, and the call fails on a stale window.
    if unsafe { PrintWindow(source.window, whole.context, flags) }.as_bool()
        && let Some(frame) = content()?.filter(|frame| !frame.is_black())
    {
        return Ok(frame);
    }
    // Some windows do not print. The compositor still holds what they last drew.
    let (to, from) = (whole.context, Some(source.context));
    // SAFETY: both contexts are alive.
    unsafe { BitBlt(to, 0, 0, size.0 as i32, size.1 as i32, from, 0, 0, SRCCOPY) }
        .map_err(not_given)?;
    content()?.ok_or_else(|| not_given("it is empty"))
}

/// What a window draws on, border included.
struct Source {
    window: HWND,
    context: HDC,
}

impl Source {
    fn of(window: HWND) -> Option<Self> {
        // SAFETY: it fails on a stale handle.
        let context = unsafe { GetWindowDC(Some(window)) };
        (!context.is_invalid()).then(|| Self { window, context })
    }

    /// An app that ignores the monitor's scale draws fewer pixels than it covers.
    fn size(&self) -> Option<(u32, u32)> {
        let mut bitmap = BITMAP::default();
        // SAFETY: it writes no more than the size given.
        unsafe {
            let surface = GetCurrentObject(self.context, OBJ_BITMAP);
            let into = Some((&raw mut bitmap).cast());
            GetObjectW(surface, size_of::<BITMAP>() as i32, into);
        }
        // A context with no surface of its own holds a bitmap of one pixel.
        (bitmap.bmWidth > 1 && bitmap.bmHeight > 1)
            .then_some((bitmap.bmWidth as u32, bitmap.bmHeight as u32))
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        // SAFETY: the context came from this window.
        unsafe { ReleaseDC(Some(self.window), self.context) };
    }
}

/// Black pixels in memory that GDI can draw on: blue first, top row first.
struct Canvas {
    context: HDC,
    size: (u32, u32),
    pixels: *const u8,
    _bitmap: Owned<HBITMAP>,
}

impl Canvas {
    fn new(size: (u32, u32)) -> Result<Self> {
        let shape = BITMAPINFO {
            bmiHeader: BITMAPINFOHEADER {
                biSize: size_of::<BITMAPINFOHEADER>() as u32,
                biWidth: size.0 as i32,
                biHeight: -(size.1 as i32),
                biPlanes: 1,
                biBitCount: 32,
                ..Default::default()
            },
            ..Default::default()
        };
        let mut pixels = std::ptr::null_mut();
        // SAFETY: it writes only to `pixels`, and the bitmap is deleted after its context.
        unsafe {
            let bitmap = CreateDIBSection(None, &shape, DIB_RGB_COLORS, &mut pixels, None, 0)?;
            let context = CreateCompatibleDC(None);
            SelectObject(context, bitmap.into());
            Ok(Self {
                context,
                size,
                pixels: pixels.cast(),
                _bitmap: Owned::new(bitmap),
            })
        }
    }

    /// The `part` of the desktop at the screen's scale, given that this canvas shows `whole`.
    fn part(&self, part: Rect, whole: Rect) -> Result<Option<Frame>> {
        let scale = |length: i32, own: u32, all: u32| {
            (f64::from(length) * f64::from(own) / f64::from(all)).round() as i32
        };
        let across = |length| scale(length, self.size.0, whole.width());
        let down = |length| scale(length, self.size.1, whole.height());
        let cut = Self::new((part.width(), part.height()))?;
        let (width, height) = (part.width() as i32, part.height() as i32);
        // SAFETY: both contexts are alive. After the flush, `cut` holds four bytes for each pixel.
        let mut bytes = unsafe {
            StretchBlt(
                cut.context,
                0,
                0,
                width,
                height,
                Some(self.context),
                across(part.left - whole.left),
                down(part.top - whole.top),
                across(width),
                down(height),
                SRCCOPY,
            )
            .ok()?;
            GdiFlush().ok()?;
            slice::from_raw_parts(cut.pixels, width as usize * height as usize * 4).to_vec()
        };
        // A monitor's picture has red first, and this may be drawn onto one.
        for pixel in bytes.as_chunks_mut::<4>().0 {
            pixel.swap(0, 2);
        }
        Ok(Frame::new(cut.size, ColorType::Rgba, bytes))
    }
}

impl Drop for Canvas {
    fn drop(&mut self) {
        // SAFETY: the context is this canvas's own.
        let _ = unsafe { DeleteDC(self.context) };
    }
}
