//! `export` and `restore`.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Result, bail, ensure};
use indicatif::DecimalBytes;

use crate::{
    app::{backup, backup::Progress, config::Config},
    base::{
        access::identity::terminal_owner,
        text::{counted, local_time, one_line},
    },
    front_ends::cli::{output::Output, progress},
};

pub async fn export(config: &Config, file: Option<PathBuf>, output: Output) -> Result<()> {
    let mut target = std::path::absolute(file.unwrap_or_else(|| ".".into()))?;
    if target.is_dir() {
        let now = jiff::ZonedDateTime::now();
        target.push(now.strftime("magpie-%Y-%m-%d-%H%M%S.zip").to_string());
    }
    let (data, persona) = (config.data_folder()?, config.persona_folder()?);
    let owner = terminal_owner();
    let exported = stoppable("Exporting", |progress| {
        backup::export(owner, data, persona, target, progress)
    })
    .await?;
    for warning in &exported.warnings {
        eprintln!("warning: {}", one_line(warning));
    }
    let line = format!(
        "Wrote {} ({}): her database, {}.",
        exported.path,
        DecimalBytes(exported.bytes),
        contents(exported.pictures, exported.files)
    );
    output.print(&exported, [line])
}

pub async fn restore(config: &Config, file: PathBuf, output: Output) -> Result<()> {
    let (owner, data) = (terminal_owner(), config.data_folder()?);
    let restored = stoppable("Restoring", |progress| {
        backup::restore(owner, file, data.clone(), progress)
    })
    .await?;
    let mut lines = vec![format!(
        "Restored {} as it was at {}: her database, {}.",
        data.display(),
        local_time(restored.made),
        contents(restored.pictures, restored.files)
    )];
    if restored.screen_turned_off {
        lines.push("Screen pictures were on, and are now off; `magpie settings set screen on` turns them on.".to_owned());
    }
    if restored.talk_key_turned_off {
        lines.push("The talk key is now off; `magpie setup` chooses one again.".to_owned());
    }
    let persona = data.join(backup::PERSONA);
    if restored.has_persona && config.persona_folder()? != persona {
        lines.push(format!(
            "To use the restored persona, set MAGPIE_PERSONA_DIR to {}.",
            persona.display()
        ));
    }
    output.print(&restored, lines)
}

fn contents(pictures: usize, files: usize) -> String {
    format!(
        "{} and {}",
        counted(pictures, "kept picture"),
        counted(files, "other file")
    )
}

/// Draws a bar. Ctrl-C lets the work clear up after itself, and a second one does not wait for that.
async fn stoppable<T, Work>(title: &'static str, start: impl FnOnce(Progress) -> Work) -> Result<T>
where
    Work: Future<Output = Result<T>>,
{
    let (bar, is_stopped) = (progress::bar(title, 0), Arc::new(AtomicBool::new(false)));
    let stop = Arc::clone(&is_stopped);
    let work = start(Arc::new(move |done, all| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        ensure!(
            !is_stopped.load(Ordering::Relaxed),
            "it was stopped, and left nothing behind"
        );
        Ok(())
    }));
    let interruptions = async {
        tokio::signal::ctrl_c().await?;
        stop.store(true, Ordering::Relaxed);
        tokio::signal::ctrl_c().await?;
        bail!("it was stopped")
    };
    tokio::select! {
        biased;
        stopped = interruptions => stopped,
        result = work => result,
    }
}
