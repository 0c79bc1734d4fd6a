//! Hyprland's windows, as `hyprctl -j clients` and `hyprctl -j monitors` give them.

use std::{
    io::{Read, Write},
    os::unix::net::UnixStream,
    path::Path,
};

use anyhow::Result;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::stacking::Stacked;
use crate::screen::{
    desktop::{Kind, Window},
    rect::Rect,
};

/// Layers, from the lowest up. A special workspace has its own, above all of these.
const TILED: u8 = 0;
const FLOATING: u8 = 1;
const FULL_SCREEN: u8 = 2;
const OVER_FULL_SCREEN: u8 = 3;
const SPECIAL: u8 = 4;
const PINNED: u8 = 2 * SPECIAL;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Client {
    address: String,
    mapped: bool,
    hidden: bool,
    at: (i32, i32),
    size: (i32, i32),
    workspace: Workspace,
    floating: bool,
    pinned: bool,
    /// A mode, of which 0 is none. Older versions give a boolean.
    fullscreen: Value,
    /// Older versions do not tell.
    #[serde(alias = "overFullscreen")]
    allowed_over_fullscreen: Option<bool>,
    class: String,
    initial_class: String,
    title: String,
    pid: i64,
    /// 0 for the focused window, and -1 for one that never was.
    #[serde(rename = "focusHistoryID")]
    focus_history_id: i32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    active_workspace: Workspace,
    /// While none is showing, it may hold no workspace.
    special_workspace: Value,
}

#[derive(Deserialize, PartialEq)]
#[serde(untagged)]
enum Workspace {
    /// From version 0.57. A named workspace and a numbered one may share an address.
    Addressed {
        address: String,
        #[serde(rename = "type")]
        kind: Option<String>,
    },
    Numbered {
        id: i64,
    },
}

/// The most recently focused first.
pub fn windows(socket: &Path) -> Result<Vec<Stacked>> {
    let outputs: Vec<Output> = ask(socket, "j/monitors")?;
    let mut clients: Vec<Client> = ask(socket, "j/clients")?;
    clients.retain(|client| client.mapped);
    // They are listed in the order that they are drawn.
    let mut by_focus: Vec<_> = clients.iter().enumerate().collect();
    by_focus.sort_by_key(|(_, client)| client.focus_rank());
    let stacked = by_focus.into_iter().map(|(place, client)| {
        let (layer, is_drawn) = client.layer(&clients, &outputs);
        Ok(Stacked {
            window: client.window(is_drawn)?,
            height: (layer, place),
        })
    });
    stacked.collect()
}

fn ask<T: DeserializeOwned>(socket: &Path, question: &str) -> Result<T> {
    let (mut hyprland, mut answer) = (UnixStream::connect(socket)?, Vec::new());
    hyprland.write_all(question.as_bytes())?;
    hyprland.read_to_end(&mut answer)?;
    // A title is whatever bytes its program sent.
    Ok(serde_json::from_str(&String::from_utf8_lossy(&answer))?)
}

impl Client {
    fn area(&self) -> Rect {
        let ((left, top), (width, height)) = (self.at, self.size);
        Rect::new(left, top, width.unsigned_abs(), height.unsigned_abs())
    }

    fn focus_rank(&self) -> u32 {
        self.focus_history_id.try_into().unwrap_or(u32::MAX)
    }

    fn is_full_screen(&self) -> bool {
        !self.hidden && self.fullscreen != 0 && self.fullscreen != false
    }

    /// Its layer, and whether it is drawn. In doubt it counts as drawn, so that it is masked.
    fn layer(&self, clients: &[Self], outputs: &[Output]) -> (u8, bool) {
        if self.pinned && !self.is_full_screen() {
            return (PINNED, !self.hidden);
        }
        let is_special = outputs.iter().any(|output| {
            Workspace::deserialize(&output.special_workspace).is_ok_and(|it| it == self.workspace)
        });
        let is_active = |output: &Output| output.active_workspace == self.workspace;
        let is_shown = is_special || outputs.iter().any(is_active);
        let full_screen = clients.iter().find(|other| {
            other.is_full_screen()
                && other.workspace == self.workspace
                && other.area().overlap(self.area()).is_some()
        });
        let (layer, is_drawn) = match (full_screen, self.floating, self.allowed_over_fullscreen) {
            _ if self.is_full_screen() => (FULL_SCREEN, true),
            (None, false, _) => (TILED, true),
            (None, true, _) => (FLOATING, true),
            (Some(over), false, _) | (Some(over), true, Some(false)) => {
                (TILED, !over.area().holds(self.area()))
            }
            (Some(over), true, None) if over.focus_rank() < self.focus_rank() => (FLOATING, true),
            (Some(_), true, _) => (OVER_FULL_SCREEN, true),
        };
        let lowest = if is_special { SPECIAL } else { TILED };
        (lowest + layer, is_drawn && is_shown && !self.hidden)
    }

    fn window(&self, is_drawn: bool) -> Result<Window> {
        let address = u64::from_str_radix(self.address.trim_start_matches("0x"), 16)?;
        // An address's lowest bits are all zero, and its highest are the same for every window.
        let id = (address >> 3) as u32;
        let process = u32::try_from(self.pid).ok().filter(|&pid| pid > 0);
        Ok(Window {
            id,
            // Hyprland does not name a dialog's parent, but it makes every dialog float.
            kind: if self.floating {
                Kind::Dialog
            } else {
                Kind::Main
            },
            app: self.class.clone(),
            program: self.initial_class.clone(),
            title: self.title.clone(),
            process,
            family: process.unwrap_or(id),
            outline: is_drawn.then(|| self.area()),
            content: self.area(),
            is_minimised: !is_drawn,
            is_blocked: false,
            may_show_unlisted_menu: is_drawn && self.focus_rank() == 0,
        })
    }
}
