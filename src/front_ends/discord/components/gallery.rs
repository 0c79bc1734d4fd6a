//! The pages of pictures of `/recall` and `/pictures`.
//!
//! A button's id is `gallery:<action>:<position>:<ids>`: it carries the whole result, so it outlives
//! a restart. For a long list it is `gallery:<action>:<id>:~<key>`, and the list stays in memory.

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use serenity::all::{
    ButtonStyle, CreateActionRow, CreateButton, CreateInputText, CreateModal, InputTextStyle,
};

use super::interaction::Interaction;
use crate::{
    agent::{Acceptance, Answer, ShownOffer},
    base::{
        access::Audience,
        store::Erasure,
        text::{counted, quoted},
    },
    front_ends::discord::outgoing::{buttons, reply::Buttons},
    people::memory::Observation,
    sight::keepsakes::{Change, Description, Listing},
    tools::{MOST_PICTURES, NONE_SAVED, Offer, Recalled, RememberArguments},
};

pub const PREFIX: &str = "gallery";
/// What Discord's 100 characters of id leave for the list.
const LIST_LENGTH: usize = 72;

/// With more pages than this, there are buttons for the first and the last.
const FEW_PAGES: usize = 4;
const GUESSES: &str = "Nothing matched, so these are only guesses: the pictures that come nearest.";
const LIST_LOST: &str = "I no longer have the rest of that list. Run the command again.";

pub struct Gallery {
    ids: Vec<i64>,
    /// The picture that is acted on; its page is the one shown.
    position: usize,
    /// Set if the list is in memory.
    key: Option<u64>,
}

impl Gallery {
    pub const MOST_NOTES: usize = 3;

    pub async fn open(
        interaction: &Interaction<'_>,
        Listing {
            ids,
            guesses,
            caveat,
            ..
        }: Listing,
        notes: &[Observation],
    ) -> Result<()> {
        let mut gallery = Self::of(ids);
        if gallery.ids.len() > LIST_LENGTH || gallery.list().len() > LIST_LENGTH {
            let lists = &interaction.bot.gallery_lists;
            gallery.key = Some(lists.add(interaction.caller.asker, &gallery.ids));
        }
        let mut notices = Vec::from_iter(gallery.ids.is_empty().then(|| NONE_SAVED.to_owned()));
        notices.extend(
            notes
                .iter()
                .take(Self::MOST_NOTES)
                .map(|note| format!("Your note #{}: {}", note.id, quoted(&note.text))),
        );
        if notes.len() > Self::MOST_NOTES {
            notices.push("More of your notes match. /memory lists them all.".to_owned());
        }
        let answer = Answer {
            notices,
            caveat,
            ..Answer::default()
        };
        if guesses.is_empty() {
            return gallery.show(interaction, answer, None).await;
        }
        let nearest = Self::of(guesses).button("guesses", 0, "Show the nearest");
        send(interaction, answer, vec![vec![nearest]]).await;
        Ok(())
    }

    fn of(ids: Vec<i64>) -> Self {
        Self {
            ids,
            position: 0,
            key: None,
        }
    }

    /// Carries out a button or a form. `id` is what follows the prefix.
    pub async fn act(
        interaction: &Interaction<'_>,
        id: &str,
        typed: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let mut notices = Vec::new();
        let (action, gallery) = Self::parse(interaction, id, &mut notices)
            .context("that button is from another version of me; search again")?;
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
        let mut offer = None;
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
                current().await?;
                let typed = RememberArguments {
                    about: typed("about").unwrap_or_default(),
                    note: typed("note"),
                    ..RememberArguments::default()
                };
                let Description { about, note, .. } = typed.description()?;
                let change = Change {
                    about: Some(about),
                    note: Some(note),
                    ..Change::default()
                };
                interaction.acknowledge().await?;
                let erasure = keepsakes.change(owner, vec![id], change, None).await?;
                if erasure != Erasure::Finished {
                    notices.push(erasure.report("I replaced the old description."));
                }
            }
            "forget" => {
                interaction.owner()?;
                let takes_a_capture = keepsakes.takes_a_capture(vec![id]).await?;
                offer = Some(
                    interaction.offer(Offer::forget_picture(id).with_capture(takes_a_capture)),
                );
            }
            "guesses" => notices.push(GUESSES.to_owned()),
            // The button that accepts that offer has the offer's id for its action.
            _ => {
                if let Ok(offer) = action.parse() {
                    interaction.owner()?;
                    let agent = &interaction.bot.agent;
                    let offer = agent.take_offer(offer, interaction.caller.asker).await?;
                    interaction.acknowledge().await?;
                    if let Acceptance::Done(sentence) =
                        agent.carry_out(offer, interaction.arrival()).await?
                    {
                        notices.push(sentence);
                    }
                }
            }
        }
        notices.extend(offer.as_ref().map(|it| it.question.clone()));
        interaction.acknowledge().await?;
        gallery
            .show(
                interaction,
                Answer {
                    notices,
                    ..Answer::default()
                },
                offer,
            )
            .await
    }

    fn parse<'a>(
        interaction: &Interaction<'_>,
        id: &'a str,
        notices: &mut Vec<String>,
    ) -> Option<(&'a str, Self)> {
        let [action, position, list] = id.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        if let Some(key) = list.strip_prefix('~') {
            let (key, picture) = (key.parse().ok()?, position.parse().ok()?);
            let Some(ids) = interaction
                .bot
                .gallery_lists
                .get(interaction.caller.asker, key)
            else {
                notices.push(LIST_LOST.to_owned());
                return Some((action, Self::of(vec![picture])));
            };
            let position = ids.iter().position(|&id| id == picture)?;
            let (ids, key) = (ids.to_vec(), Some(key));
            return Some((action, Self { ids, position, key }));
        }
        let ids: Vec<_> = list
            .split(',')
            .map(|id| id.parse().ok())
            .collect::<Option<_>>()?;
        let position = position
            .parse()
            .ok()
            .filter(|&position| position < ids.len())?;
        Some((
            action,
            Self {
                position,
                ..Self::of(ids)
            },
        ))
    }

    /// Pictures that are gone, or that the viewer may not see, drop out of the list here.
    async fn show(
        mut self,
        interaction: &Interaction<'_>,
        mut answer: Answer,
        offer: Option<ShownOffer>,
    ) -> Result<()> {
        let chosen = self.ids.get(self.position).copied();
        let onwards = self.ids.get(self.position..).unwrap_or_default().to_vec();
        let keepsakes = &interaction.bot.services.keepsakes;
        self.ids = keepsakes.still_kept(interaction.caller, self.ids).await?;
        if self.ids.is_empty() && answer.notices.is_empty() {
            answer.notices.push("Those pictures are gone.".to_owned());
        }
        let still_there = self.ids.iter().position(|&id| Some(id) == chosen);
        // A list in memory still holds what was forgotten, so a position in it cannot be reused.
        let next = || {
            onwards
                .iter()
                .find_map(|next| self.ids.iter().position(|id| id == next))
        };
        self.position = still_there
            .or_else(next)
            .unwrap_or(self.ids.len().saturating_sub(1));

        let (page, pages) = (
            self.position / MOST_PICTURES,
            self.ids.len().div_ceil(MOST_PICTURES),
        );
        let shown = self.ids.chunks(MOST_PICTURES).nth(page).unwrap_or_default();
        let shown = keepsakes.get(interaction.caller, shown.to_vec()).await?;
        answer.pictures = Recalled::load(&interaction.tools(), shown, "").await?;
        // A picture's own line may be posted with it, so its place is told apart from that.
        answer
            .notices
            .extend(answer.pictures.iter().filter_map(|it| {
                let place = it.circumstances.place.as_ref()?;
                Some(format!("#{} was taken in or near {place}.", it.keepsake.id))
            }));
        if pages > 1 {
            let count = counted(self.ids.len(), "picture");
            answer.footer = format!("Page {} of {pages} · {count}", page + 1);
        }
        let rows = match still_there.zip(offer) {
            Some((at, offer)) => vec![vec![
                self.button(&offer.id.to_string(), at, &offer.label)
                    .style(ButtonStyle::Danger),
                self.button("page", at, "Keep it"),
            ]],
            None => self.rows(page, interaction.owner().is_ok()),
        };
        send(interaction, answer, rows).await;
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
                buttons::share(id, self.ids.len() == 1),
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
        let last = self.ids.len().saturating_sub(1) / MOST_PICTURES;
        // Two buttons must not have one id, so these act on a page that the others do not reach.
        let start = (last >= FEW_PAGES && page > 1).then(|| self.button("page", 0, "First"));
        let end = (last >= FEW_PAGES && page + 1 < last)
            .then(|| self.button("page", last * MOST_PICTURES, "Last"));
        let paging = Vec::from_iter([start, previous, next, end].into_iter().flatten());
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
        match self.key {
            Some(key) => format!("{PREFIX}:{action}:{}:~{key}", self.ids[position]),
            None => format!("{PREFIX}:{action}:{position}:{}", self.list()),
        }
    }

    fn list(&self) -> String {
        self.ids
            .iter()
            .map(i64::to_string)
            .collect::<Vec<_>>()
            .join(",")
    }
}

async fn send(interaction: &Interaction<'_>, answer: Answer, rows: Vec<Vec<CreateButton>>) {
    let mut reply = interaction.reply();
    reply.answer = answer;
    reply.buttons = Buttons::These(rows.into_iter().map(CreateActionRow::Buttons).collect());
    reply.send().await;
}
