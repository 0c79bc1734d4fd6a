//! The command line.

mod arguments;
mod checks;
mod completions;
mod decoder_check;
mod doctor;
mod eval;
mod import;
mod input;
mod live_checks;
mod lookups;
mod memory;
mod ocr_check;
mod output;
mod pictures;
mod progress;
mod reminders;
mod reports;
mod screen_consent;
mod setup;
mod shareable;
mod talk;
mod upkeep;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use arguments::{Arguments, Command, MemoryCommand};
use clap::Parser;
use output::Output;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{
    agent,
    app::{config::Config, moving, services::Services},
    base::{
        access::Mode,
        activity, disk, heap, limits,
        store::folder,
        text::{self, one_line},
    },
    engines::{
        decoding::{self, Handler},
        inference,
        picture::{PictureJob, Region},
        voice::SoundJob,
    },
    front_ends::{commands, discord, mcp, terminal},
    tools::RememberArguments,
};

/// Runs `magpie` with this process's arguments, and returns its exit code.
pub fn run() -> ExitCode {
    // It reads no configuration, so a mistake made there since its parent started is no matter.
    if std::env::args_os().nth(1) == Some(inference::WORKER_SUBCOMMAND.into()) {
        return exit_code(inference::serve_worker());
    }
    if std::env::args_os().nth(1) == Some(inference::OCR_SUBCOMMAND.into()) {
        return exit_code(inference::serve_ocr_worker());
    }
    if std::env::args_os().nth(1) == Some(decoding::WORKER_SUBCOMMAND.into()) {
        let jobs = [
            Handler::of::<PictureJob>(),
            Handler::of::<crate::engines::places::PlaceJob>(),
            Handler::of::<SoundJob>(),
            Handler::of::<crate::engines::document::DocumentJob>(),
        ];
        return exit_code(decoding::serve_worker(&jobs));
    }
    if std::env::args_os().nth(1) == Some(decoding::LAUNCHER_SUBCOMMAND.into()) {
        return exit_code(decoding::launch());
    }
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            let text = error.to_string();
            let cause = text
                .split("\nUsage:")
                .next()
                .and_then(|cause| cause.split("\nFor more").next());
            eprintln!(
                "{}; see `magpie --help`",
                one_line(cause.unwrap_or_default())
            );
            return ExitCode::from(2);
        }
    };
    exit_code(in_runtime(start(arguments)))
}

fn exit_code(ended: Result<()>) -> ExitCode {
    match ended {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading, such as `head`, has had enough.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", one_line(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

/// One async thread: Discord's events then start in the order that they arrived. Disk and pixel
/// work runs on the blocking pool.
fn in_runtime(work: impl Future<Output = Result<()>>) -> Result<()> {
    heap::prepare();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    // A read of stdin cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    result
}

async fn start(
    Arguments {
        json,
        env_file,
        command,
    }: Arguments,
) -> Result<()> {
    let (output, mut config) = (Output { json }, Config::load(env_file.as_deref())?);
    if !matches!(
        command,
        Some(Command::Upkeep(upkeep::Command::MoveHome { .. }))
    ) {
        for note in moving::at_start(&config)? {
            eprintln!("{note}");
        }
        config = Config::load(env_file.as_deref())?;
    }
    start_log(&config)?;
    for warning in config.warnings() {
        tracing::warn!("{warning}");
    }
    let command = match command {
        Some(command) => command,
        None => first_run_or_default(&mut config).await?,
    };
    // The chat draws its own progress, and a bar would write over its prompt.
    let shows_downloads =
        !(matches!(command, Command::Chat { .. }) && terminal::draws_in_place(&config, json));
    let open = async || {
        // She may not own the file. `doctor` says so then.
        let _ = disk::make_private(config.env_file());
        let services = Services::open(&config).await?;
        if shows_downloads {
            tokio::spawn(progress::show_downloads(services.inference.clone()));
        }
        anyhow::Ok(Arc::new(services))
    };
    match command {
        Command::Setup => {
            setup::run(&mut config).await?;
            output.print(
                &json!({ "saved": config.env_file() }),
                ["Start her with `magpie`.".to_owned()],
            )
        }
        Command::Talk { command } => talk::run(&config, command, output),
        Command::Mcp => mcp::serve(open().await?).await,
        Command::Doctor { live } => doctor::run(&config, live, output).await,
        Command::Eval(arguments) => Box::pin(eval::run(&config, arguments, output)).await,
        Command::Serve => serve(&config, open().await?, output).await,
        Command::Chat { voice } => {
            let services = open().await?;
            import::follow_in_background(&services);
            terminal::chat(&config, &services, json, voice).await
        }
        Command::Ask {
            text,
            image,
            file,
            region,
            work,
        } => {
            let text = text.join(" ");
            ask(&open().await?, text, &image, &file, region, work, output).await
        }
        Command::Remember {
            file,
            about,
            note,
            kind,
        } => {
            let arguments = RememberArguments {
                about,
                note,
                kind,
                source: None,
            };
            pictures::remember(&open().await?, &file, arguments, output).await
        }
        Command::Import(arguments) => import::run(&*open().await?, arguments, output).await,
        Command::Recall(search) => pictures::recall(&open().await?, search, output).await,
        Command::List(list) => pictures::list(&open().await?, list, output).await,
        Command::Forget { id } => pictures::forget(&open().await?, &id.join(" "), output).await,
        Command::Memory { command } => {
            memory::run(
                &open().await?,
                command.unwrap_or(MemoryCommand::Show),
                output,
            )
            .await
        }
        Command::Reminders { command } => reminders::run(&*open().await?, command, output).await,
        Command::Capture => pictures::capture(&open().await?, output).await,
        Command::Settings { change } => reports::settings(&open().await?, change, output).await,
        Command::Upkeep(command) => upkeep::run(command, &config, output).await,
        Command::Completions { shell } => completions::print(shell, output),
        Command::Status => reports::status(&*open().await?, output).await,
        Command::Privacy => reports::privacy(&config, &open().await?, output).await,
        Command::Audit { limit } => reports::audit(&open().await?, limit, output).await,
    }
}

async fn first_run_or_default(config: &mut Config) -> Result<Command> {
    if config.model()?.is_none() {
        setup::run(config).await?;
    }
    Ok(if config.discord()?.is_some() {
        Command::Serve
    } else {
        Command::Chat { voice: false }
    })
}

/// Libraries stay at warnings whatever the level: their debug lines can hold tokens.
fn start_log(config: &Config) -> Result<()> {
    let level = config
        .get("MAGPIE_LOG")
        .map_or(Ok(Level::INFO), |level| level.parse());
    let level = level.map_err(|_| anyhow!("MAGPIE_LOG must be error, warn, info or debug"))?;
    let targets = Targets::new()
        .with_default(Level::WARN.min(level))
        .with_target("magpie", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(targets)
        .init();
    Ok(())
}

async fn serve(config: &Config, services: Arc<Services>, output: Output) -> Result<()> {
    let discord = config
        .discord()?
        .context("DISCORD_TOKEN is not set; run `magpie setup`")?;
    let _only_bot = folder::claim_for_bot(&services.data_folder)?.with_context(|| {
        let folder = services.data_folder.display();
        format!("another `magpie serve` is already running on {folder}, and two would answer every message twice; stop that one first, or set MAGPIE_DATA_DIR")
    })?;
    import::follow_in_background(&services);
    if let Err(why) = &services.model() {
        tracing::warn!("she cannot chat yet: {why}");
    }
    let announce = |application: &discord::Application| {
        let link = application.invite_link();
        let line = format!(
            "{} is starting. Invite her to a server: {link}",
            application.name
        );
        // A closed stdout is no reason to stop the bot.
        let _ = output.print(&json!({ "name": application.name, "invite": link }), [line]);
    };
    let activity = services.activity.clone();
    let stop = async {
        activity::stop_signal().await?;
        activity.wind_down().await;
        Ok(())
    };
    tokio::select! {
        ended = discord::serve(discord, services, commands::all(), announce) => ended,
        stopped = stop => stopped,
    }
}

async fn ask(
    services: &Arc<Services>,
    mut text: String,
    images: &[PathBuf],
    files: &[PathBuf],
    region: Option<Region>,
    work: bool,
    output: Output,
) -> Result<()> {
    let has_files = !images.is_empty() || !files.is_empty();
    if text == "-" || (text.is_empty() && !has_files && !io::stdin().is_terminal()) {
        let mut bytes = Vec::new();
        tokio::io::stdin()
            .take(limits::MESSAGE_BYTES as u64 + 4)
            .read_to_end(&mut bytes)
            .await?;
        text = text::in_any_encoding(&bytes)
            .context("stdin is not text; pass a picture with --image, or a file with --file")?
            .text;
    }
    ensure!(
        !text.trim().is_empty() || has_files,
        "there is nothing to ask; give some text, or --image FILE or --file FILE"
    );
    agent::Question::check_picture_count(images.len())?;
    let pictures =
        futures_util::future::try_join_all(images.iter().map(|path| terminal::open_picture(path)))
            .await?;
    let mut attached = Vec::from_iter(pictures.into_iter().map(agent::File::Picture));
    for path in files {
        attached.push(terminal::open_file(path).await?);
    }
    let mut request = terminal::request(&text, attached);
    request.mode = Some(if work { Mode::Work } else { Mode::Conversation });
    if let Some(region) = region {
        request.focus_on(region).await?;
    }
    let answer = terminal::ask(services, &request, output.json).await?;
    let kept = answer.steps.iter().filter(|step| step.done).count() as u32;
    if kept > 0 {
        progress::index(services, kept).await;
    }
    services.learn_what_is_due().await;
    Ok(())
}
