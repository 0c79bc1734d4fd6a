//! The chat as plain lines, for pipes, programs and terminals that cannot move their cursor.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use tokio::io::{AsyncBufReadExt, BufReader, Split, Stdin};

use super::{
    chat::Chat,
    commands::{self, Obeyed},
    courier::{BELL, Incoming},
    printable,
    printer::{Printer, json_line},
};
use crate::{
    agent::{Answer, Question},
    base::text::one_line,
    engines::voice::LONGEST_CLIP,
    front_ends::{sound::Heard, turn::Ending},
};

type Lines = Split<BufReader<Stdin>>;

pub async fn run(mut chat: Chat, as_json: bool) -> Result<()> {
    let is_typed = io::stdin().is_terminal();
    if is_typed {
        eprintln!("Talk to Magpie. /help lists the commands.");
    }
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    loop {
        if chat.sound.is_speaking() {
            tokio::select! {
                () = chat.push_to_talk.presses.next() => chat.sound.cut_off(),
                problem = chat.sound.until_quiet() => if let Some(problem) = problem {
                    eprintln!("{}", printable(&problem));
                },
            }
        }
        if is_typed {
            eprint!("\n> ");
        }
        let handled = tokio::select! {
            biased;
            () = chat.push_to_talk.presses.next() => {
                chat.sound.cut_off();
                continue;
            }
            Some(heard) = chat.push_to_talk.heard.recv() => answer_aloud(&mut chat, heard, as_json).await,
            Some(incoming) = chat.inbox.recv() => {
                print_delivery(&mut chat, incoming, is_typed, as_json)?;
                continue;
            }
            line = lines.next_segment() => match line? {
                Some(line) => handle(&mut chat, &as_text(&line), &mut lines, as_json).await,
                None => return Ok(()),
            },
        };
        match handled {
            Ok(Next::Line) => {}
            Ok(Next::Quit) => return Ok(()),
            Err(error) => eprintln!("error: {}", printable(&one_line(&format!("{error:#}")))),
        }
    }
}

/// The terminal keeps what has been typed so far, and still sends it with the next Enter.
fn print_delivery(
    chat: &mut Chat,
    incoming: Incoming,
    is_typed: bool,
    as_json: bool,
) -> io::Result<()> {
    if is_typed {
        eprintln!("{BELL}");
    }
    print_aside(&incoming.lines(), as_json)?;
    print_aside(&chat.questions.ask(&incoming.delivery.offers), as_json)?;
    incoming.confirm_printed();
    Ok(())
}

/// Runs one turn, and prints it as it streams, or at its end as one line of JSON.
pub async fn answer(chat: &mut Chat, request: Question, as_json: bool) -> Result<Answer> {
    let (mut turn, mut printer) = (chat.start_turn(request).await, Printer::new(as_json));
    // A reader that has left does not stop the turn.
    let mut printed = Ok(());
    loop {
        let event = tokio::select! {
            biased;
            () = chat.push_to_talk.presses.next() => {
                chat.sound.cut_off();
                turn.stop();
                continue;
            }
            event = turn.next() => event,
        };
        let Some(event) = event else { break };
        chat.follow(&turn, &event);
        printed = printed.and_then(|()| printer.show(&turn, &event));
    }
    let ending = chat.end_turn(&mut turn).await;
    printed?;
    printer.finish(&turn)?;
    if let Ending::Stopped(stopped) = ending {
        return Err(stopped.into());
    }
    if as_json {
        writeln!(io::stdout(), "{}", json_line(&turn.answer))?;
    }
    Ok(std::mem::take(&mut turn.answer))
}

enum Next {
    Line,
    Quit,
}

async fn handle(chat: &mut Chat, line: &str, lines: &mut Lines, as_json: bool) -> Result<Next> {
    let text = match (line, chat.has_voice) {
        ("", _) if !chat.attached.is_empty() => String::new(),
        ("", false) => return Ok(Next::Line),
        ("", true) => match listen(chat, lines).await? {
            Said::Aloud(heard) => heard,
            Said::Typed(line) => return Box::pin(handle(chat, &line, lines, as_json)).await,
        },
        (order, _) if order.starts_with('/') => return obey(chat, order, as_json).await,
        (text, _) => text.to_owned(),
    };
    if let Some(request) = chat.read(&text).await? {
        answer_and_ask(chat, request, as_json).await?;
    }
    Ok(Next::Line)
}

async fn answer_aloud(chat: &mut Chat, heard: Heard, as_json: bool) -> Result<Next> {
    if let Ok(words) = &heard.words {
        eprintln!("Heard: {}", printable(words));
    }
    if let Some(request) = chat.read_heard(heard).await? {
        answer_and_ask(chat, request, as_json).await?;
    }
    Ok(Next::Line)
}

async fn answer_and_ask(chat: &mut Chat, request: Question, as_json: bool) -> Result<()> {
    let offers = answer(chat, request, as_json).await?.offers;
    Ok(print_aside(&chat.questions.ask(&offers), as_json)?)
}

/// With `--json`, each line of stdout is a turn, so these go to stderr.
fn print_aside(lines: &[String], as_json: bool) -> io::Result<()> {
    lines.iter().try_for_each(|line| match as_json {
        true => writeln!(io::stderr(), "{}", printable(line)),
        false => writeln!(io::stdout(), "{}", printable(line)),
    })
}

async fn obey(chat: &mut Chat, order: &str, as_json: bool) -> Result<Next> {
    let table = |rows: Vec<(String, String)>| {
        let width = rows.iter().map(|(label, _)| label.len()).max();
        let width = width.unwrap_or_default();
        let row = |(label, value)| printable(&format!("{label:<width$}  {value}\n"));
        rows.into_iter().map(row).collect::<String>()
    };
    match commands::obey(chat, order).await? {
        Obeyed::Done(_) => eprintln!("Done."),
        Obeyed::Reset(erasure) => eprintln!("{}", erasure.report("Done.")),
        // With `--json`, each line of stdout is a turn.
        Obeyed::Listing(rows) if as_json => eprint!("{}", table(rows)),
        Obeyed::Listing(rows) => write!(io::stdout(), "{}", table(rows))?,
        Obeyed::Ordered(request) => answer_and_ask(chat, *request, as_json).await?,
        Obeyed::Help => eprint!("{}", table(commands::help())),
        Obeyed::Quit => return Ok(Next::Quit),
    }
    Ok(Next::Line)
}

enum Said {
    Aloud(String),
    /// They typed instead, so the recording is dropped.
    Typed(String),
}

async fn listen(chat: &mut Chat, lines: &mut Lines) -> Result<Said> {
    let mut recording = chat.record().await?;
    eprintln!("Listening. An empty line ends it.");
    let line = tokio::select! {
        line = lines.next_segment() => as_text(&line?.unwrap_or_default()),
        () = recording.up_to(LONGEST_CLIP) => String::new(),
    };
    if !line.is_empty() {
        return Ok(Said::Typed(line));
    }
    let heard = recording.transcribe().await?;
    eprintln!("Heard: {}", printable(&heard));
    Ok(Said::Aloud(heard))
}

fn as_text(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim().to_owned()
}
