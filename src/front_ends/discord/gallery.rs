//! `/recall`'s pages of pictures. A button's id is `gallery:<action>:<position>:<ids>`: it carries
//! the whole result, so a gallery needs no memory and outlives a restart.

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use serenity::all::{
    ButtonStyle, CreateActionRow, CreateButton, CreateInputText, CreateModal, InputTextStyle,
};

use super::{Interaction, components::share_button, reply::Buttons};
use crate::{
    agent::Answer,
    base::{access::Audience, store::Erasure, text::quoted},
    people::memory::Observation,
    sight::keepsakes::{Description, Found},
    tools::{MOST_PICTURES, NONE_SAVED, Recalled, RememberArguments},
};

pub const PREFIX: &str = "gallery";
/// What Discord's 100 characters of id leave for the list.
const LIST_LENGTH: usize = 80;

pub struct Gallery {
    ids: Vec<i64>,
    /// The picture that is acted on; its page is the one shown.
    position: usize,
}

impl Gallery {
    /// As many as the list has room for, when ids have up to five digits.
    pub const MOST_HITS: usize = 12;

    pub async fn open(
        interaction: &Interaction<'_>,
        found: Found,
        notes: &[Observation],
    ) -> Result<()> {
        let mut gallery = Self {
            ids: found.hits.iter().map(|hit| hit.keepsake.id).collect(),
            position: 0,
        };
        while gallery.list().len() > LIST_LENGTH {
            gallery.ids.pop();
        }
        let mut notices = Vec::from_iter(gallery.ids.is_empty().then(|| NONE_SAVED.to_owned()));
        notices.extend(
            notes
                .iter()
                .map(|note| format!("Your note #{}: {}", note.id, quoted(&note.text))),
        );
        gallery
            .show(
                interaction,
                Answer {
                    notices,
                    caveat: found.caveat,
                    ..Answer::default()
                },
                false,
            )
            .await
    }

    /// Carries out a button or a form. `id` is what follows the prefix.
    pub async fn act(
        interaction: &Interaction<'_>,
        id: &str,
        typed: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let (action, gallery) =
            Self::parse(id).context("that button is from another version of me; search again")?;
        let (keepsakes, id) = (
            &interaction.bot.services.keepsakes,
            gallery.ids[gallery.position],
        );
        let current = async || {
            keepsakes
                .get(interaction.caller, vec![id])
                .await?
                .pop()
                .context("that picture has been forgotten")
        };
        let mut notices = Vec::new();
        match action {
            "edit" => {
                interaction.owner()?;
                let keepsake = current().await?;
                return Ok(interaction
                    .show_form(gallery.form(&keepsake.description, keepsake.audience))
                    .await?);
            }
            "save" => {
                let owner = interaction.owner()?.owner();
                let (about, note, kind) = (
                    typed("about").unwrap_or_default(),
                    typed("note"),
                    current().await?.description.kind,
                );
                let description = RememberArguments {
                    about,
                    note,
                    kind,
                    source: None,
                }
                .description()?;
                interaction.acknowledge().await?;
                let erasure = keepsakes.describe(owner, id, description).await?;
                if erasure != Erasure::Finished {
                    notices.push(erasure.report("I replaced the old description."));
                }
            }
            "erase" => {
                let owner = interaction.owner()?.owner();
                interaction.acknowledge().await?;
                let erasure = keepsakes
                    .forget(owner, id)
                    .await?
                    .unwrap_or(Erasure::Finished);
                notices.push(erasure.report(&format!("Forgot picture #{id}.")));
            }
            "forget" => notices.push(format!("Forget picture #{id} for good?")),
            _ => {}
        }
        interaction.acknowledge().await?;
        gallery
            .show(
                interaction,
                Answer {
                    notices,
                    ..Answer::default()
                },
                action == "forget",
            )
            .await
    }

    fn parse(id: &str) -> Option<(&str, Self)> {
        let [action, position, list] = id.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let ids: Vec<_> = list
            .split(',')
            .map(|id| id.parse().ok())
            .collect::<Option<_>>()?;
        let position = position
            .parse()
            .ok()
            .filter(|&position| position < ids.len())?;
        Some((action, Self { ids, position }))
    }

    /// Pictures that are gone, or that the viewer may not see, drop out of the list here.
    async fn show(
        mut self,
        interaction: &Interaction<'_>,
        mut answer: Answer,
        is_confirming: bool,
    ) -> Result<()> {
        let chosen = self.ids.get(self.position).copied();
        let keepsakes = interaction
            .bot
            .services
            .keepsakes
            .get(interaction.caller, self.ids)
            .await?;
        self.ids = keepsakes.iter().map(|keepsake| keepsake.id).collect();
        if self.ids.is_empty() && answer.notices.is_empty() {
            answer.notices.push("Those pictures are gone.".to_owned());
        }
        let still_there = self.ids.iter().position(|&id| Some(id) == chosen);
        self.position = still_there.unwrap_or(self.position.min(self.ids.len().saturating_sub(1)));

        let (page, pages) = (
            self.position / MOST_PICTURES,
            self.ids.len().div_ceil(MOST_PICTURES),
        );
        let shown = keepsakes
            .into_iter()
            .skip(page * MOST_PICTURES)
            .take(MOST_PICTURES);
        answer.pictures = Recalled::load(&interaction.tools(), shown).await;
        if pages > 1 {
            answer.footer = format!("Page {} of {pages}", page + 1);
        }
        let rows = match still_there.filter(|_| is_confirming) {
            Some(at) => vec![vec![
                self.button("erase", at, "Forget it")
                    .style(ButtonStyle::Danger),
                self.button("page", at, "Keep it"),
            ]],
            None => self.rows(page, interaction.owner().is_ok()),
        };
        let mut reply = interaction.reply();
        (reply.answer, reply.buttons) = (
            answer,
            Buttons::These(rows.into_iter().map(CreateActionRow::Buttons).collect()),
        );
        reply.send().await;
        Ok(())
    }

    fn rows(&self, page: usize, is_for_owner: bool) -> Vec<Vec<CreateButton>> {
        let first = page * MOST_PICTURES;
        let shown = self
            .ids
            .iter()
            .enumerate()
            .skip(first)
            .take(MOST_PICTURES)
            .filter(|_| is_for_owner);
        let actions = shown.map(|(at, &id)| {
            let (edit, forget) = (format!("Edit #{id}"), format!("Forget #{id}"));
            vec![
                share_button(id, self.ids.len() == 1),
                self.button("edit", at, &edit),
                self.button("forget", at, &forget),
            ]
        });
        let previous = first
            .checked_sub(MOST_PICTURES)
            .map(|at| self.button("page", at, "Previous"));
        let next = Some(first + MOST_PICTURES)
            .filter(|&at| at < self.ids.len())
            .map(|at| self.button("page", at, "Next"));
        let paging: Vec<_> = previous.into_iter().chain(next).collect();
        actions
            .chain([paging])
            .filter(|row| !row.is_empty())
            .collect()
    }

    fn form(&self, description: &Description, audience: Audience) -> Value {
        let title = match audience {
            Audience::OwnerAlone => "Describe this picture",
            Audience::Channel(_) => "Describe it (its channel can see this)",
        };
        let field = |label, id, value: Option<&String>| {
            let input = CreateInputText::new(InputTextStyle::Paragraph, label, id)
                .max_length(2000)
                .required(id == "about");
            CreateActionRow::InputText(value.into_iter().fold(input, CreateInputText::value))
        };
        let fields = vec![
            field("What does it show?", "about", Some(&description.about)),
            field("Note", "note", description.note.as_ref()),
        ];
        json!(CreateModal::new(self.id("save", self.position), title).components(fields))
    }

    fn button(&self, action: &str, position: usize, label: &str) -> CreateButton {
        CreateButton::new(self.id(action, position))
            .label(label)
            .style(ButtonStyle::Secondary)
    }

    fn id(&self, action: &str, position: usize) -> String {
        format!("{PREFIX}:{action}:{position}:{}", self.list())
    }

    fn list(&self) -> String {
        self.ids
            .iter()
            .map(i64::to_string)
            .collect::<Vec<_>>()
            .join(",")
    }
}
