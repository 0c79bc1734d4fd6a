//! The tools for kept, shared and library pictures.

pub mod edit_pictures;
pub mod forget_pictures;
pub mod list_pictures;
pub mod nearest;
pub mod numbered;
pub mod pdf_page;
pub mod recall_image;
pub mod recalled;
pub mod remember_image;
pub mod seen;
pub mod shared_pictures;
pub mod show_picture;
pub mod view_capture;
mod when_and_where;
