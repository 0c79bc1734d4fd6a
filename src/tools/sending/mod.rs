//! The tool that hands a file to the person, and the kinds of file that it makes.

mod archive;
pub mod delivery;
mod file_name;
pub mod send_file;
mod table;
