//! `settings`, `status`, `privacy` and `audit`.

use std::sync::Arc;

use anyhow::Result;

use super::{arguments::SettingsChange, output::Output};
use crate::{
    app::{config::Config, services::Services, status::Status},
    base::{
        access::identity::{terminal_caller, terminal_owner},
        text::{local_time, one_line},
    },
    people::{audit, settings::as_typed},
};

pub async fn settings(
    services: &Arc<Services>,
    change: Option<SettingsChange>,
    output: Output,
) -> Result<()> {
    if let Some(SettingsChange::Set { name, value }) = change {
        services
            .change_setting(terminal_caller(), name, value.join(" "))
            .await?;
    }
    let mut values = services.settings().await?.values();
    let model = services.model();
    values["model"] = model.as_ref().map_or("none", |model| model.name()).into();
    output.print(
        &values,
        values
            .iter()
            .map(|(name, value)| format!("{name:<15} {}", as_typed(value))),
    )
}

pub async fn status(services: &Services, output: Output) -> Result<()> {
    let status = Status::gather(services, terminal_owner()).await?;
    let lines = status
        .lines()
        .map(|(title, text)| format!("{title:<11} {text}"));
    output.print(&status, lines)
}

pub async fn privacy(config: &Config, services: &Arc<Services>, output: Output) -> Result<()> {
    let discord = config.discord()?.map(|discord| match discord.origin {
        Some(origin) => format!("Discord, through {}", origin.origin().ascii_serialization()),
        None => "Discord".to_owned(),
    });
    let report = services.privacy(terminal_caller(), discord).await?;
    let mut lines = vec!["What leaves".to_owned()];
    lines.extend(
        report
            .leaves
            .iter()
            .map(|flow| format!("  {}, to {}. {}.", flow.title(), flow.to, flow.when)),
    );
    lines.push("What stays".to_owned());
    lines.extend(report.stays.iter().map(|fact| format!("  {fact}")));
    if !report.recent.is_empty() {
        lines.push("Sent lately".to_owned());
        lines.extend(
            report
                .recent
                .iter()
                .map(|egress| format!("  {}  {}", local_time(egress.time), egress.in_words())),
        );
    }
    output.print(&report, lines)
}

pub async fn audit(services: &Arc<Services>, limit: u32, output: Output) -> Result<()> {
    let mut entries =
        audit::latest(&services.store, terminal_owner(), limit.saturating_add(1)).await?;
    if entries.len() > limit as usize {
        entries.remove(0);
        eprintln!("These are the latest {limit}; --limit shows earlier ones.");
    }
    let lines = entries.iter().map(|entry| {
        let (time, arguments) = (local_time(entry.time), one_line(&entry.arguments));
        format!(
            "{time}  {}  {}  {}  {arguments}",
            entry.who, entry.tool, entry.outcome
        )
    });
    output.print(&entries, lines)
}
