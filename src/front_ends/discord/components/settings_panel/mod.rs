//! The `/settings` panel. A control's id is `set:<page>:<setting>[:<value>]`, and its value is what
//! `magpie settings set` would take, so both go through one parser.

mod model_page;
pub mod screen_controls;

use anyhow::{Context as _, Result};
use serenity::all::{
    ButtonStyle, ChannelType, ComponentInteractionData, ComponentInteractionDataKind,
    CreateActionRow, CreateButton, CreateSelectMenu, CreateSelectMenuKind, CreateSelectMenuOption,
};

use crate::{
    base::{
        access::OwnerInPrivate,
        text::{one_line, sentence, shorten},
    },
    front_ends::discord::{
        Interaction, MESSAGE_CONTENT_FIX,
        outgoing::{
            markdown::{literal, own_sentence},
            outlet::{Extras, Outlet},
            split::MESSAGE_LIMIT,
        },
    },
    people::{
        guests,
        settings::{SCREEN_LABEL, Settings, as_typed, on_or_off},
    },
    sight::screen::Listing,
};

/// Discord's limits on a menu: its options, and the length of each one's label and value.
const MOST_OPTIONS: usize = 25;
const OPTION_LENGTH: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Screen,
    Guests,
    Chat,
    Model,
}

struct Panel<'a> {
    interaction: &'a Interaction<'a>,
    page: Page,
    settings: Settings,
    lines: Vec<String>,
    rows: Vec<CreateActionRow>,
}

impl Page {
    const ALL: [Self; 4] = [Self::Screen, Self::Guests, Self::Chat, Self::Model];

    fn name(self) -> &'static str {
        match self {
            Self::Screen => "screen",
            Self::Guests => "guests",
            Self::Chat => "chat",
            Self::Model => "model",
        }
    }

    /// Draws this page as the response to `interaction`.
    pub async fn show(self, interaction: &Interaction<'_>, owner: OwnerInPrivate) -> Result<()> {
        let settings = interaction.bot.services.settings().await?;
        let mut panel = Panel {
            interaction,
            page: self,
            settings,
            lines: Vec::new(),
            rows: Vec::new(),
        };
        match self {
            Self::Screen => panel.screen(owner).await,
            Self::Guests => panel.guests().await?,
            Self::Chat => panel.chat(),
            Self::Model => panel.model().await,
        }
        let content = shorten(&panel.lines.join("\n"), MESSAGE_LIMIT - 200);
        let extras = Extras {
            files: Vec::new(),
            buttons: panel.rows,
        };
        Ok(Outlet::new(interaction.bot, interaction.destination(true))
            .show(&[content], &extras)
            .await?)
    }
}

pub async fn change(
    interaction: &Interaction<'_>,
    owner: OwnerInPrivate,
    control: &ComponentInteractionData,
) -> Result<()> {
    let mut parts = control.custom_id.splitn(4, ':').skip(1).map(str::to_owned);
    let page = parts
        .next()
        .and_then(|name| Page::ALL.into_iter().find(|page| page.name() == name));
    let page = page.context("that control is from another version of me; run the command again")?;
    interaction.acknowledge().await?;
    if let Some(setting) = parts.next() {
        let picked = match &control.kind {
            ComponentInteractionDataKind::StringSelect { values } => values.clone(),
            ComponentInteractionDataKind::ChannelSelect { values } => {
                values.iter().map(ToString::to_string).collect()
            }
            _ => Vec::new(),
        };
        let value = parts.chain(picked).collect::<Vec<_>>().join(" ");
        let services = &interaction.bot.services;
        services
            .change_setting(interaction.caller, setting, value)
            .await?;
    }
    page.show(interaction, owner).await
}

impl Panel<'_> {
    async fn screen(&mut self, owner: OwnerInPrivate) {
        let services = &self.interaction.bot.services;
        let (is_on, source) = (self.settings.screen, self.settings.source.clone());
        self.lines.push(format!(
            "## Screen\n**{SCREEN_LABEL}**: {}",
            on_or_off(is_on)
        ));
        match &services.model() {
            Ok(model) if model.capabilities().await.vision => {}
            Ok(model) => self.lines.push(format!(
                "{} does not read pictures, so it never looks.",
                literal(model.name())
            )),
            Err(why) => self.lines.push(own_sentence(&sentence(why))),
        }
        self.lines.push(format!(
            "**Source**: {}",
            literal(&one_line(&source.to_string()))
        ));

        let blocklist = &self.settings.blocklist;
        let listing = services.screen.list(owner, blocklist).await;
        let listing = listing.unwrap_or_else(|error| {
            self.lines.push(own_sentence(&sentence(&error.to_string())));
            Listing::default()
        });
        let sources = screen_controls::sources(&listing, &source);
        if sources.len() > MOST_OPTIONS {
            self.lines.push(
                "The list has no room for every window. Bring yours to the front, and run \
                 /settings again."
                    .to_owned(),
            );
        }
        let blocked = listed(blocklist.names().map(literal));
        self.lines.push(format!("**Blocklist**: {blocked}"));
        let toggle = self.switch("screen", is_on, "screen pictures");
        self.buttons(vec![toggle, screen_controls::blocklist_button()]);
        let options = sources
            .into_iter()
            .map(|(choice, label)| (choice.to_string(), label, choice == source));
        self.menu("source", "Source", options, false);
    }

    async fn guests(&mut self) -> Result<()> {
        let (bot, settings) = (self.interaction.bot, self.settings.clone());
        let mut servers = bot.directory.servers();
        for &server in &settings.servers {
            servers.entry(server).or_insert_with(|| server.to_string());
        }
        let allowed = settings
            .servers
            .iter()
            .map(|server| literal(&servers[server]));
        let spent = bot.services.store.read(guests::spent_today).await?;
        self.lines.extend([
            format!(
                "## Guests\n**Guest DMs**: {}",
                on_or_off(settings.guest_dms)
            ),
            format!(
                "**Rate limit**: {} turns a guest an hour",
                settings.guest_rate
            ),
            format!(
                "**Daily cap**: {} tokens for all guests, {spent} used today",
                settings.guest_cap
            ),
            format!("**Allowed servers**: {}", listed(allowed)),
            format!(
                "**Answers everything in**: {}",
                listed(settings.channels.iter().map(|id| format!("<#{id}>")))
            ),
        ]);
        if !bot.application.reads_all_messages {
            self.lines.push(format!(
                "For me to answer everything in a channel, {MESSAGE_CONTENT_FIX}."
            ));
        }

        let mut buttons = vec![self.switch("guest-dms", settings.guest_dms, "guest DMs")];
        if let Some((_, here)) = self.interaction.venue {
            let (edit, label) = match settings.channels.contains(&here) {
                true => ("remove", "Stop answering everything here"),
                false => ("add", "Answer everything here"),
            };
            buttons
                .push(CreateButton::new(self.id(&format!("channels:{edit} {here}"))).label(label));
        }
        self.buttons(buttons);

        // Allowed servers come first, so that a cut list never drops one from the selection.
        let mut servers: Vec<_> = servers
            .into_iter()
            .map(|(id, name)| (id.to_string(), name, settings.servers.contains(&id)))
            .collect();
        servers.sort_by_key(|(_, _, is_allowed)| !is_allowed);
        if settings.servers.len() <= MOST_OPTIONS {
            self.menu("servers", "Allowed servers", servers, true);
        }
        self.channel_menu();
        let rates =
            [5, 10, 20, 40, 100, 1000].map(|rate| (rate, format!("{rate} turns a guest an hour")));
        self.number_menu("guest-rate", "Rate limit", rates, settings.guest_rate);
        let caps = [0, 50, 200, 500, 2000, 10_000]
            .map(|cap| (cap * 1000, format!("{} tokens a day", cap * 1000)));
        self.number_menu("guest-cap", "Daily cap", caps, settings.guest_cap);
        Ok(())
    }

    fn chat(&mut self) {
        let (reads, opens) = (self.settings.channel_context, self.settings.guest_links);
        let footer = as_typed(&self.settings.values()["footer"]);
        self.lines.extend([
            format!("## Chat\n**Channel context**: {}", on_or_off(reads)),
            "-# When someone calls me in a channel, I send the model the talk just above."
                .to_owned(),
            format!("**Follow-ups**: {}", on_or_off(self.settings.follow_ups)),
            "-# I need no mention just after my answer, or when a message opens with my name."
                .to_owned(),
            format!("**Guest links**: {}", on_or_off(opens)),
            "-# Opening a guest's link shows this computer's address to the site.".to_owned(),
            format!("**Footer**: {footer}"),
        ]);
        if reads && !self.interaction.bot.application.reads_all_messages {
            self.lines.push(format!(
                "For me to see the talk in a channel, {MESSAGE_CONTENT_FIX}."
            ));
        }
        self.buttons(vec![
            self.switch("channel-context", reads, "channel context"),
            self.switch("guest-links", opens, "guest links"),
        ]);
        let follow_ups = self.switch("follow-ups", self.settings.follow_ups, "follow-ups");
        self.rows.push(CreateActionRow::Buttons(vec![follow_ups]));
        let lengths = [
            ("auto", "Full footer in private, none in a channel"),
            ("full", "Full footer: model, pictures and cost"),
            ("short", "Short footer: the cost"),
            ("off", "No footer, but for screen pictures"),
        ];
        let options =
            lengths.map(|(value, label)| (value.to_owned(), label.to_owned(), value == footer));
        self.menu("footer", "Footer", options, false);
    }

    /// Discord can list channels only inside a server. Elsewhere the menu takes them off the list.
    fn channel_menu(&mut self) {
        if self.interaction.venue.is_some() {
            let channel_types = Some(vec![
                ChannelType::Text,
                ChannelType::PublicThread,
                ChannelType::PrivateThread,
            ]);
            let kind = CreateSelectMenuKind::Channel {
                channel_types,
                default_channels: None,
            };
            let menu = CreateSelectMenu::new(self.id("channels:add"), kind)
                .placeholder("Answer everything in…");
            return self.rows.push(CreateActionRow::SelectMenu(menu));
        }
        let directory = &self.interaction.bot.directory;
        let channels = self.settings.channels.iter();
        let options = channels.map(|&id| {
            (
                id.to_string(),
                directory.channel_name(id).unwrap_or(id.to_string()),
                false,
            )
        });
        self.menu(
            "channels:remove",
            "Stop answering everything in…",
            options.collect::<Vec<_>>(),
            false,
        );
    }

    /// Adds a row of these and of a button for each other page. A row holds five.
    fn buttons(&mut self, mut buttons: Vec<CreateButton>) {
        let others = Page::ALL.into_iter().filter(|&page| page != self.page);
        buttons.extend(others.map(|page| {
            let (first, rest) = page.name().split_at(1);
            CreateButton::new(format!("set:{}", page.name()))
                .label(format!("{}{rest}…", first.to_uppercase()))
                .style(ButtonStyle::Secondary)
        }));
        self.rows.push(CreateActionRow::Buttons(buttons));
    }

    fn switch(&self, setting: &str, is_on: bool, noun: &str) -> CreateButton {
        let next = on_or_off(!is_on);
        let style = if is_on {
            ButtonStyle::Danger
        } else {
            ButtonStyle::Primary
        };
        CreateButton::new(self.id(&format!("{setting}:{next}")))
            .label(format!("Turn {next} {noun}"))
            .style(style)
    }

    fn number_menu(
        &mut self,
        setting: &str,
        title: &str,
        choices: [(u32, String); 6],
        current: u32,
    ) {
        self.menu(
            setting,
            title,
            choices.map(|(number, label)| (number.to_string(), label, number == current)),
            false,
        );
    }

    /// Each choice is its value, its label, and whether it is chosen now.
    fn menu(
        &mut self,
        setting: &str,
        title: &str,
        choices: impl IntoIterator<Item = (String, String, bool)>,
        is_multiple: bool,
    ) {
        let mut seen = std::collections::HashSet::new();
        let mut choices = Vec::from_iter(
            choices
                .into_iter()
                .filter(|(value, ..)| seen.insert(value.clone())),
        );
        let count = choices.len();
        choices.retain(|(value, ..)| value.len() <= OPTION_LENGTH);
        if is_multiple && choices.len() > MOST_OPTIONS {
            // What is chosen stays in the menu, so that it can be taken out.
            choices.sort_by_key(|(.., is_chosen)| !is_chosen);
        }
        choices.truncate(MOST_OPTIONS);
        // The page of sources has a sentence of its own for this.
        if choices.len() < count && setting != "source" {
            let shown = choices.len();
            self.lines.push(format!(
                "-# {title}: the menu holds {shown} of {count}. `magpie settings` reaches the rest."
            ));
        }
        let options: Vec<_> = choices
            .into_iter()
            .map(|(value, label, is_chosen)| {
                CreateSelectMenuOption::new(shorten(&one_line(&label), OPTION_LENGTH / 2), value)
                    .default_selection(is_chosen)
            })
            .collect();
        let (least, most) = if is_multiple {
            (0, options.len() as u8)
        } else {
            (1, 1)
        };
        if !options.is_empty() {
            let menu =
                CreateSelectMenu::new(self.id(setting), CreateSelectMenuKind::String { options });
            self.rows.push(CreateActionRow::SelectMenu(
                menu.placeholder(title).min_values(least).max_values(most),
            ));
        }
    }

    fn id(&self, change: &str) -> String {
        format!("set:{}:{change}", self.page.name())
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    let list = items.collect::<Vec<_>>().join(", ");
    if list.is_empty() {
        "none".to_owned()
    } else {
        list
    }
}
