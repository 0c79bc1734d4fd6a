//! Random gateway faults, with messages sent throughout, on a clock that libfaketime speeds up.
//!
//! The benchmark is `cargo test --test suite five_hundred -- --ignored --nocapture`.
//! `MAGPIE_TEST_SEED` changes the faults. A busy machine needs a `MAGPIE_TEST_SPEED` below 40.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::json;
use tokio::time::sleep;

use super::{
    catch_up::{echo_numbers, pings_in},
    connection::{behind_a_network, spawn},
};
use crate::{
    harness::Magpie,
    stand_ins::discord::{GENERAL, GUEST, Network, OWNER, Outage, SERVER, State, THREAD, dm},
};

/// Discord's codes that allow reconnecting, two of the WebSocket's own, and one that nobody knows.
const CLOSE_CODES: [u16; 11] = [
    4000, 4001, 4002, 4003, 4005, 4007, 4008, 4009, 1001, 1011, 4999,
];
const PLACES: [(u64, u64); 3] = [(OWNER, dm(OWNER)), (GUEST, GENERAL), (OWNER, THREAD)];
/// The unit of the times in `/proc`.
const TICKS_A_SECOND: f64 = 100.0;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Close(u16),
    Reconnect,
    InvalidSession,
    MissedAck,
    /// The socket stays open and brings nothing.
    Zombie,
    Outage(Outage),
}

struct Trial {
    magpie: Magpie,
    network: Network,
    random: StdRng,
    speed: u32,
    /// In seconds of the fast clock.
    longest_outage: u64,
    asked: usize,
}

impl Trial {
    fn ask(&mut self) {
        let (user, channel) = PLACES[self.random.random_range(0..PLACES.len())];
        self.ask_in(user, channel);
    }

    fn ask_in(&mut self, user: u64, channel: u64) {
        let chatter = self.magpie.chatter(user, channel);
        chatter.writes(&format!("ping#{}", self.asked)).send();
        self.asked += 1;
    }

    async fn pass(&self, seconds: f64) {
        sleep(Duration::from_secs_f64(seconds) / self.speed).await;
    }

    /// Causes a fault, with a message before or in it, and waits until she has connected again.
    async fn cause(&mut self, fault: Fault) {
        if self.random.random_bool(0.5) {
            self.ask();
        }
        let discord = &self.magpie.discord;
        let sessions = discord.read(|state| state.identifies + state.resumes);
        if self.random.random_bool(0.2) {
            discord.forget_session();
        }
        match fault {
            Fault::Close(code) => discord.close_gateway(code),
            Fault::Reconnect => discord.send_frame(&json!({ "op": 7 }).to_string()),
            Fault::InvalidSession => {
                discord.forget_session();
                discord.send_frame(&json!({ "op": 9, "d": false }).to_string());
            }
            Fault::MissedAck => discord.drop_next_ack(),
            Fault::Zombie => discord.go_silent(),
            Fault::Outage(kind) => {
                self.network.fail(kind).await;
                let seconds = self.random.random_range(1..=self.longest_outage) as f64;
                for _ in 0..2 {
                    self.ask();
                    self.pass(seconds / 2.0).await;
                }
                self.network.restore();
            }
        }
        self.ask();
        let is_back = |state: &State| (state.identifies + state.resumes > sessions).then_some(());
        self.magpie.discord.wait_for("her return", is_back).await;
        // The next fault may come while she is catching up.
        let pause = self.random.random_range(0.0..2.0);
        self.pass(pause).await;
    }

    /// How many of her finished messages answer each number.
    fn answers(&self) -> Vec<usize> {
        let mut counts = vec![0; self.asked];
        self.magpie.discord.read(|state| {
            for message in PLACES.iter().flat_map(|place| state.bot_history(place.1)) {
                let is_finished = message.content.contains("ANSWERED VIA");
                for pong in message.content.split("pong#").skip(1) {
                    let number = pong
                        .split_once('.')
                        .and_then(|(it, _)| it.parse::<usize>().ok());
                    if let Some(number) = number {
                        counts[number] += usize::from(is_finished);
                    }
                }
            }
        });
        counts
    }

    /// Waits until all is answered, or until a minute of real time has brought no answer.
    async fn settle(&self) {
        let unanswered = || self.answers().iter().filter(|&&count| count == 0).count();
        let (mut left, mut since) = (unanswered(), Instant::now());
        while left > 0 && since.elapsed() < Duration::from_secs(60) {
            sleep(Duration::from_millis(25)).await;
            if unanswered() < left {
                (left, since) = (unanswered(), Instant::now());
            }
        }
        assert_eq!(left, 0, "unanswered, of {}", self.asked);
    }
}

/// Never use the `faketime` command. It fails when a killed process with the same id left a semaphore.
pub fn libfaketime() -> PathBuf {
    let folders = fs::read_dir("/usr/lib").unwrap().flatten();
    folders
        .map(|folder| folder.path().join("faketime/libfaketimeMT.so.1"))
        .find(|library| library.exists())
        .expect("libfaketime is not installed; run scripts/test")
}

/// Records the largest share of one core that the process uses in any two real seconds.
async fn watch_cpu(process: u32, peak: &mut f64) -> ! {
    let seconds_used = || {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
        let user_and_system = stat
            .rsplit(") ")
            .next()
            .unwrap()
            .split(' ')
            .skip(11)
            .take(2);
        let ticks: f64 = user_and_system.map(|it| it.parse::<f64>().unwrap()).sum();
        ticks / TICKS_A_SECOND
    };
    loop {
        let (before, since) = (seconds_used(), Instant::now());
        sleep(Duration::from_secs(2)).await;
        *peak = peak.max((seconds_used() - before) / since.elapsed().as_secs_f64());
    }
}

async fn run(faults: usize, speed: u32, longest_outage: u64, seed: u64) {
    let (mut magpie, network) = behind_a_network().await;
    echo_numbers(&magpie);
    magpie.open_server().await;
    for (setting, value) in [
        ("servers", SERVER),
        ("guest-rate", 100_000),
        ("guest-cap", 1_000_000_000),
        ("history-days", 0),
    ] {
        let value = value.to_string();
        magpie.json(&["settings", "set", setting, &value]).await;
    }
    magpie.set("MAGPIE_LOG", "info");
    magpie.set("MAGPIE_MODEL_TIMEOUT", 3000);
    magpie.set("LD_PRELOAD", libfaketime().display());
    magpie.set("FAKETIME", format!("+0 x{speed}"));
    magpie.discord.speed_up_clock(speed);
    let bot = spawn(&magpie);
    magpie.discord.wait_until_connected().await;
    let mut trial = Trial {
        magpie,
        network,
        random: StdRng::seed_from_u64(seed),
        speed,
        longest_outage,
        asked: 0,
    };
    for (user, channel) in PLACES {
        trial.ask_in(user, channel);
    }
    trial.settle().await;

    let kinds = CLOSE_CODES.map(Fault::Close).into_iter().chain([
        Fault::Reconnect,
        Fault::InvalidSession,
        Fault::MissedAck,
        Fault::Zombie,
        Fault::Outage(Outage::Refusing),
        Fault::Outage(Outage::Silent),
    ]);
    // Each kind comes equally often, in a random order.
    let mut plan = Vec::from_iter(kinds.cycle().take(faults));
    rand::seq::SliceRandom::shuffle(&mut plan[..], &mut trial.random);
    let (mut peak, mut seconds_down) = (0.0, BTreeMap::<String, Vec<f64>>::new());
    let started = Instant::now();
    let suffer = async {
        for fault in plan {
            // Two in a row could age a message past the two minutes in which it is owed an answer.
            if matches!(fault, Fault::Outage(_)) {
                trial.settle().await;
            }
            let began = Instant::now();
            trial.cause(fault).await;
            let took = (began.elapsed() * speed).as_secs_f64();
            seconds_down
                .entry(format!("{fault:?}"))
                .or_default()
                .push(took);
        }
        trial.settle().await;
        // A second answer would come with the next catch-up.
        trial.cause(Fault::InvalidSession).await;
        trial.settle().await;
    };
    tokio::select! {
        () = suffer => {}
        _ = watch_cpu(bot.id().unwrap(), &mut peak) => {}
    }

    let repeated = trial.answers().iter().filter(|&&count| count > 1).count();
    let requests = trial.magpie.model.requests();
    let (turns, asked_of_the_model) = (requests.len(), requests.iter().flat_map(pings_in).count());
    let (logins, resumes) = trial.magpie.discord.read(|it| (it.identifies, it.resumes));
    for (fault, times) in seconds_down {
        let longest = times.iter().copied().fold(0.0, f64::max);
        println!("{fault}: {} times, the longest {longest:.0} s", times.len());
    }
    println!(
        "{faults} faults in {:.0} s at {speed} times the speed, seed {seed}: {logins} logins, {resumes} resumes",
        started.elapsed().as_secs_f64()
    );
    println!(
        "{} messages, all answered; {repeated} answered twice; {turns} model requests; at most {:.0}% of a core",
        trial.asked,
        peak * 100.0
    );
    // A nonce would hide a second answer, so what the model was asked is counted too.
    assert_eq!((repeated, asked_of_the_model), (0, trial.asked));
    assert!(peak < 0.9);
}

#[tokio::test]
async fn through_one_fault_of_each_kind_every_message_is_answered_once() {
    run(17, 10, 10, 1).await;
}

#[tokio::test]
#[ignore = "a benchmark of some minutes"]
async fn through_five_hundred_faults_every_message_is_answered_once() {
    let setting =
        |name, default: u32| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    run(
        500,
        setting("MAGPIE_TEST_SPEED", 40),
        90,
        setting("MAGPIE_TEST_SEED", 1).into(),
    )
    .await;
}
