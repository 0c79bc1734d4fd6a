//! Choosing and masking on desktops that no X server can be: HiDPI, offset, with a headset.

use std::cell::Cell;

use jpeg_encoder::ColorType;

use super::{
    capture::{Picture, take},
    desktop::{Desktop, Kind, Monitor, Refusal, Terminal, Window},
    frame::Frame,
    lens::Eye,
    protocol::{Game, Masked, Order, Purpose, Subject, Target, Task},
    rect::Rect,
};

const SECRET: u8 = 66;
const WALLPAPER: u8 = 200;
const GAME: u8 = 10;

/// A window's pixels all have its id for a value. Each monitor has 1.5 pixels a unit.
#[derive(Default)]
struct Drawn {
    windows: Vec<Window>,
    in_headset: Option<u32>,
    terminal: (Option<u32>, Vec<u32>),
    /// For how many more listings the windows slide to the right.
    slides: Cell<i32>,
    stirred: Vec<u32>,
}

fn window(id: u8, app: &str, title: &str) -> Window {
    let area = Rect::new(-75, -15, 31, 21);
    Window {
        id: id.into(),
        kind: Kind::Main,
        app: app.into(),
        title: title.into(),
        process: Some(id.into()),
        family: id.into(),
        outline: Some(area),
        content: area,
        ..Window::default()
    }
}

fn vault() -> Window {
    window(SECRET, "KeePassXC", "Bank")
}

fn game() -> Window {
    window(GAME, "steam_app", "Elite (CLIENT)")
}

fn minimised(window: Window) -> Window {
    Window {
        outline: None,
        is_minimised: true,
        ..window
    }
}

fn with(windows: impl Into<Vec<Window>>) -> Drawn {
    Drawn {
        windows: windows.into(),
        ..Drawn::default()
    }
}

impl Drawn {
    fn placed(&self) -> Vec<Window> {
        let mut windows = self.windows.clone();
        for outline in windows
            .iter_mut()
            .filter_map(|window| window.outline.as_mut())
        {
            outline.left -= self.slides.get();
            outline.right -= self.slides.get();
        }
        windows
    }

    fn take(&self, target: Target, purpose: Purpose) -> Result<Picture, Refusal> {
        let order = Order {
            task: Task::List,
            consent_file: Default::default(),
            blocklist: vec!["keepass".into(), "My Bank".into()],
            games: vec![Game {
                name: "Elite".into(),
                program: "Elite64".into(),
                window_title: "Elite (CLIENT)".into(),
            }],
        };
        take(self, &order, &target, purpose, &mut None)
    }

    fn sees(&self, target: Target) -> String {
        match self
            .take(target, Purpose::Look)
            .map(|picture| picture.subject)
        {
            Ok(Subject::Monitor(number)) => format!("screen {number}"),
            Ok(Subject::Window(name)) => name,
            Ok(Subject::Headset) => "headset".to_owned(),
            Err(refusal) => format!("refused: {refusal}"),
        }
    }

    /// How many pixels of the left monitor have each value, and what was masked.
    fn counts<const N: usize>(&self, values: [u8; N]) -> ([usize; N], Option<Masked>) {
        let picture = self.take(Target::Monitor(Some(1)), Purpose::Look).unwrap();
        let count = |value| {
            picture
                .frame
                .bytes()
                .iter()
                .filter(|&&byte| byte == value)
                .count()
                / 4
        };
        (values.map(count), picture.masked)
    }
}

fn paint(area: Rect, value_at: impl Fn(f32, f32) -> u8) -> Frame {
    let (width, height) = (area.width() * 3 / 2, area.height() * 3 / 2);
    let pixels = (0..width * height).flat_map(|at| {
        let [x, y] = [at % width, at / width].map(|pixel| (pixel as f32 + 0.5) / 1.5);
        [value_at(area.left as f32 + x, area.top as f32 + y); 4]
    });
    Frame::new((width, height), ColorType::Rgba, pixels.collect::<Vec<_>>()).unwrap()
}

impl Desktop for Drawn {
    fn monitors(&self) -> Result<Vec<Monitor>, Refusal> {
        let monitors = [(0, 0, true), (-100, -20, false)].map(|(left, top, is_primary)| Monitor {
            area: Rect::new(left, top, 100, 60),
            is_primary,
        });
        Ok(monitors.into())
    }

    fn windows(&self) -> Result<Vec<Window>, Refusal> {
        Ok(self.placed())
    }

    fn grab_monitor(&self, monitor: &Monitor) -> Result<Frame, Refusal> {
        self.slides.set((self.slides.get() - 1).max(0));
        let windows = self.placed();
        Ok(paint(monitor.area, |x, y| {
            let point = Rect::new(x.floor() as i32, y.floor() as i32, 1, 1);
            let is_here = |window: &&Window| window.outline.is_some_and(|area| area.holds(point));
            windows
                .iter()
                .find(is_here)
                .map_or(WALLPAPER, |window| window.id as u8)
        }))
    }

    fn grab_window(&self, window: &Window) -> Result<Frame, Refusal> {
        Ok(paint(window.content, |_, _| window.id as u8))
    }

    fn stirred(&self) -> Vec<u32> {
        self.stirred.clone()
    }

    fn own_terminal(&self) -> Terminal {
        let (window, ancestry) = self.terminal.clone();
        Terminal { window, ancestry }
    }

    fn headset_process(&self) -> Option<u32> {
        self.in_headset
    }

    fn left_eye(&self) -> Result<Eye, Refusal> {
        Ok(Eye {
            frame: paint(Rect::new(0, 0, 40, 40), |_, _| GAME),
            hidden: vec![[[0.5, -1.0], [0.5, 2.0], [-9.0, 0.5]]],
        })
    }
}

#[test]
fn auto_is_the_headset_then_the_games_window_then_the_primary_monitor() {
    let notes = || window(1, "Notes", "About Elite (CLIENT)");
    let in_headset = |process: u8, windows: &[Window]| Drawn {
        in_headset: Some(process.into()),
        ..with(windows)
    };
    let by_program = Window {
        program: "elite64.EXE".into(),
        ..window(GAME, "", "Loading")
    };
    assert_eq!(
        in_headset(GAME, &[notes(), minimised(game())]).sees(Target::Auto),
        "headset"
    );
    assert_eq!(
        in_headset(1, &[notes(), game()]).sees(Target::Auto),
        "Elite"
    );
    assert_eq!(with([notes(), by_program]).sees(Target::Auto), "Elite");
    assert_eq!(in_headset(1, &[notes()]).sees(Target::Auto), "screen 2");
    let refusal = with([minimised(game())]).sees(Target::Auto);
    assert!(refusal.contains("Elite is minimised") && refusal.contains("borderless"));

    // SteamVR can show the desktop, and there nothing can be blacked out.
    assert_eq!(
        in_headset(GAME, &[game(), vault()]).sees(Target::Auto),
        "Elite"
    );
    assert!(with([vault()]).sees(Target::Headset).contains("blocklist"));
    assert_eq!(with([minimised(vault())]).sees(Target::Headset), "headset");
}

#[test]
fn only_a_saved_headset_picture_is_cut_to_the_lens() {
    let width = |purpose| with([]).take(Target::Headset, purpose).unwrap().frame.width;
    assert_eq!((width(Purpose::Look), width(Purpose::Keep)), (60, 30));
}

#[test]
fn front_passes_over_discord_her_terminal_and_menus_but_not_a_blocked_window() {
    let menu = Window {
        kind: Kind::Other,
        ..window(1, "Panel", "")
    };
    let mut desktop = with([
        menu,
        window(2, "DiscordCanary", "Friends"),
        window(3, "Firefox", "(2) Discord | #general | The Nest"),
        minimised(window(4, "Mail", "Inbox")),
        window(5, "Terminal", "magpie"),
        window(6, "Files", "Home"),
    ]);
    assert_eq!(desktop.sees(Target::Front), "Terminal");
    desktop.terminal = (Some(5), vec![6]);
    assert_eq!(desktop.sees(Target::Front), "Files");
    desktop.terminal = (None, vec![99, 5, 6]);
    assert_eq!(desktop.sees(Target::Front), "Files");
    desktop.windows[5] = vault();
    assert!(desktop.sees(Target::Front).contains("blocklist"));
    desktop.windows.pop();
    assert!(desktop.sees(Target::Front).contains("no window is open"));
}

#[test]
fn an_apps_name_beats_a_title_and_no_other_window_stands_in() {
    let (browser, notes) = (
        window(1, "Browser", "Notes on birds"),
        window(2, "Notes", "List"),
    );
    let both = with([browser.clone(), notes.clone()]);
    assert_eq!(both.sees(Target::Window("notes".into())), "Notes");
    assert_eq!(both.sees(Target::Window("BIRDS".into())), "Notes on birds");
    assert!(
        both.sees(Target::Monitor(Some(3)))
            .contains("no screen 3 (2 connected)")
    );
    let tucked_away = with([browser.clone(), minimised(notes)]);
    assert!(
        tucked_away
            .sees(Target::Window("notes".into()))
            .contains("minimised")
    );
    assert!(
        with([browser])
            .sees(Target::App("notes".into()))
            .contains("no window")
    );
}

#[test]
fn a_blocked_window_is_gone_to_the_last_pixel_wherever_it_lies_on_a_scaled_monitor() {
    for (left, top) in (-125..0).step_by(13).zip((-37..).step_by(7)) {
        let outline = Some(Rect::new(left, top, 31, 21));
        let ([secret, black], masked) = with([Window { outline, ..vault() }]).counts([SECRET, 0]);
        assert_eq!((secret, masked), (0, Some(Masked::Blocked)), "{outline:?}");
        assert!((1..=48 * 33).contains(&black), "{outline:?}");
    }
    assert_eq!(with([minimised(vault())]).counts([0]), ([0], None));
}

#[test]
fn a_blocked_title_takes_its_apps_menus_with_it_but_not_its_other_windows() {
    let of_browser = |id, kind, left| {
        let area = Rect::new(left, 20, 10, 10);
        Window {
            kind,
            family: SECRET.into(),
            outline: Some(area),
            content: area,
            ..window(id, "", "")
        }
    };
    let desktop = with([
        of_browser(1, Kind::Other, -90),
        of_browser(2, Kind::Dialog, -60),
        of_browser(3, Kind::Main, -30),
        window(SECRET, "Browser", "MY\u{a0}BANK: log in"),
    ]);
    assert_eq!(desktop.counts([SECRET, 1, 2, 3]).0, [0, 0, 0, 225]);
}

#[test]
fn a_window_in_front_of_a_blocked_one_is_still_seen() {
    let area = Rect::new(-100, -20, 100, 60);
    let filling = Window {
        outline: Some(area),
        content: area,
        ..game()
    };
    let behind = with([filling.clone(), vault()]);
    assert_eq!(behind.counts([GAME]), ([150 * 90], None));
    let ([secret, black], _) = with([vault(), filling, vault()]).counts([SECRET, 0]);
    assert!(secret == 0 && black >= 46 * 31);
}

#[test]
fn a_picture_is_taken_again_or_refused_while_a_blocked_window_moves() {
    let sliding = |window, slides| Drawn {
        slides: Cell::new(slides),
        ..with([window])
    };
    let stirring = |id: u8| Drawn {
        stirred: vec![id.into()],
        ..with([vault(), game()])
    };
    let left = || Target::Monitor(Some(1));
    assert_eq!(sliding(vault(), 2).counts([SECRET]).0, [0]);
    assert_eq!(sliding(game(), 20).sees(left()), "screen 1");
    assert_eq!(stirring(GAME).sees(left()), "screen 1");
    for restless in [sliding(vault(), 20), stirring(SECRET), stirring(99)] {
        assert!(restless.sees(left()).contains("kept moving"));
    }
}
