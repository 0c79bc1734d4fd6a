//! The gateway and the REST API.

pub mod application;
pub mod backoff;
pub mod buckets;
pub mod close_codes;
pub mod gateway;
pub mod logins;
pub mod parse;
pub mod permissions;
pub mod rest;

pub mod socket;
