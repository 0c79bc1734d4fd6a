//! `SOUL.md`: her name, her character, her voice, and the owner's own wording of tool lines.

use std::collections::HashMap;

use crate::base::text::{one_line, quoted, shorten, unquoted};

/// The one section that is read as settings. All else is her character, and goes to the model.
const SECTION: &str = "voice and lines";
const DEFAULT_NAME: &str = "Magpie";

/// When a tool's line is spoken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    Before,
    /// The call is taking a while.
    Heartbeat,
    Success,
    Failure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Soul {
    pub name: String,
    pub character: String,
    pub voice: Option<String>,
    lines: HashMap<(&'static str, Moment), String>,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Mistake {
    line: usize,
    problem: String,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Voice,
    Line(&'static str, Moment),
}

impl Soul {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let (mut name, mut character, mut settings) = (None, Vec::new(), HashMap::new());
        let mut is_in_section = false;
        for (line, number) in without_comments(text).lines().zip(1..) {
            let mistake = |problem| Mistake {
                line: number,
                problem,
            };
            if let Some((level, title)) = heading(line) {
                is_in_section = title.to_lowercase().replace('&', "and") == SECTION;
                if level == 1 && !is_in_section {
                    name.get_or_insert(shorten(&title, 32));
                }
                character.extend((!is_in_section).then(|| line.trim_end().to_owned()));
            } else if !is_in_section {
                character.push(line.trim_end().to_owned());
            } else if !line.trim().is_empty() && !line.trim().starts_with("```") {
                let (key, value) = setting(line).map_err(mistake)?;
                if let Some((first, _)) = settings.insert(key, (number, value)) {
                    return Err(mistake(format!("line {first} already sets this; keep one")));
                }
            }
        }
        let name = name.unwrap_or_else(|| DEFAULT_NAME.to_owned());
        let voice = settings.remove(&Key::Voice).map(|(_, voice)| voice);
        let lines = settings
            .into_iter()
            .filter_map(|(key, (_, line))| match key {
                Key::Line(tool, moment) => Some(((tool, moment), line)),
                Key::Voice => None,
            });
        Ok(Self {
            character: character.join("\n").trim().replace("{name}", &name),
            voice: voice.filter(|voice| !voice.is_empty()),
            lines: lines.collect(),
            name,
        })
    }

    /// The owner's wording, if they gave one. An empty one silences the line.
    pub fn line(&self, tool: &'static str, moment: Moment) -> Option<&str> {
        self.lines.get(&(tool, moment)).map(String::as_str)
    }
}

/// Line numbers stay as they were. A comment that is never closed is text.
fn without_comments(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut kept, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once("<!--")
        && let Some((comment, after)) = after.split_once("-->")
    {
        kept += before;
        kept.extend(comment.matches('\n'));
        rest = after;
    }
    kept + rest
}

fn heading(line: &str) -> Option<(usize, String)> {
    let line = line.trim();
    let title = line.trim_start_matches('#');
    let words = one_line(title.trim_end_matches(['#', ':']));
    (title.len() < line.len() && !words.is_empty()).then_some((line.len() - title.len(), words))
}

/// Takes `tool.moment: words`, with or without the marks of a Markdown list.
fn setting(line: &str) -> Result<(Key, String), String> {
    let example = "such as `recall_image.before: Let me dig that out.`";
    let (key, value) = line
        .split_once([':', '：'])
        .ok_or_else(|| format!("this section takes a name, a colon and a value, {example}"))?;
    let value = one_line(value.trim_start_matches("**"));
    let value = unquoted(&value).to_owned();

    let key = key.to_lowercase();
    let words = key.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let moment = match words.as_slice() {
        ["voice"] => return Ok((Key::Voice, value)),
        [_, .., "before"] => Moment::Before,
        [_, .., "heartbeat"] => Moment::Heartbeat,
        [_, .., "success"] => Moment::Success,
        [_, .., "failure"] => Moment::Failure,
        _ => {
            return Err(format!(
                "{} is neither `voice` nor a tool with `.before`, `.heartbeat`, `.success` or \
                 `.failure`, {example}",
                quoted(&key)
            ));
        }
    };
    let typed = words[..words.len() - 1].join("_");
    let tool = super::tool_names().find(|name| *name == typed);
    let tool = tool.ok_or_else(|| {
        let names = super::tool_names().collect::<Vec<_>>().join(", ");
        format!("there is no tool {}; the tools are {names}", quoted(&typed))
    })?;
    if moment == Moment::Heartbeat && !tool.contains("search") {
        return Err(format!("{tool} has no heartbeat line; only lookups do"));
    }
    Ok((Key::Line(tool, moment), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "# Pica\n\nYou are {name}.\n\n## Voice and lines\n\nvoice: en_GB-cori-high\nrecall_image.before: Digging: one moment.\n";

    #[test]
    fn the_settings_stay_out_of_her_character() {
        let soul = Soul::parse(CLEAN).unwrap();
        assert_eq!(soul.name, "Pica");
        assert_eq!(soul.character, "# Pica\n\nYou are Pica.");
        assert_eq!(soul.voice.as_deref(), Some("en_GB-cori-high"));
        let line = soul.line("recall_image", Moment::Before);
        assert_eq!(line, Some("Digging: one moment."));
    }

    #[test]
    fn a_file_as_people_type_it_reads_as_the_clean_one() {
        let listed = "- **Recall_Image before:** “Digging: one moment.”";
        for typed in [
            CLEAN.replace('\n', "\r\n"),
            CLEAN.replace('\n', "\r"),
            CLEAN.replace('\n', " \t\n"),
            CLEAN.replace("## Voice and lines", "### VOICE & LINES:"),
            CLEAN.replace("recall_image.before: Digging: one moment.", listed),
            CLEAN.replace("voice: ", "<!-- a\nnote -->\n  `voice` :\u{a0}"),
        ] {
            assert_eq!(Soul::parse(&typed).unwrap(), Soul::parse(CLEAN).unwrap());
        }
    }

    #[test]
    fn prose_under_any_other_heading_is_character() {
        let prose = "Be brief.\n\n## Voice\n\nSpeak softly: never shout.";
        let soul = Soul::parse(prose).unwrap();
        assert_eq!((&*soul.name, &*soul.character), ("Magpie", prose));
    }

    #[test]
    fn a_mistake_names_its_line() {
        for (line, problem) in [
            ("just words", "a colon"),
            ("recal_image.before: Hm.", "no tool “recal_image”"),
            ("recall_image.after: Hm.", "neither `voice` nor"),
            (": Hm.", "neither `voice` nor"),
            ("look_at_screen.heartbeat: Hm.", "no heartbeat"),
            ("voice: again", "line 7 already"),
        ] {
            let mistake = Soul::parse(&format!("{CLEAN}<!--\n-->\n{line}")).unwrap_err();
            let said = mistake.to_string();
            assert!(
                said.starts_with("line 11: ") && said.contains(problem),
                "{said}"
            );
        }
    }
}
