//! The live view: a full screen that scrolls, and leaves the terminal as it found it.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};

use super::watch::{FIRST_INTERVAL, Watch};
use crate::cli::outcome::Outcome;
use crate::process;
use crate::report::format::{shortened, visible};

const INTERVAL: Duration = Duration::from_secs(1);

pub fn show(watch: &mut Watch) -> Outcome {
    let is_ended = Arc::new(AtomicBool::new(false));
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGQUIT] {
        signal_hook::flag::register(signal, is_ended.clone())?;
    }
    let _screen = Screen::enter()?;
    let (mut first_line, mut due) = (0, Instant::now() + FIRST_INTERVAL);
    while !is_ended.load(Ordering::Relaxed) {
        let (width, height) = size();
        let (lines, room) = (watch.lines(width), height.saturating_sub(1));
        first_line = first_line.min(lines.len().saturating_sub(room));
        draw(&lines, first_line, width, room)?;
        let has_event = event::poll(due.saturating_duration_since(Instant::now()))?;
        if let Some(KeyEvent { code, modifiers, .. }) =
            has_event.then(event::read).transpose()?.and_then(|it| it.as_key_event())
        {
            first_line = match code {
                KeyCode::Char('q') | KeyCode::Esc => break,
                KeyCode::Char('c') if modifiers == KeyModifiers::CONTROL => break,
                KeyCode::Down | KeyCode::Char('j') => first_line + 1,
                KeyCode::Up | KeyCode::Char('k') => first_line.saturating_sub(1),
                KeyCode::PageDown | KeyCode::Char(' ') => first_line + room,
                KeyCode::PageUp => first_line.saturating_sub(room),
                KeyCode::Home => 0,
                KeyCode::End => lines.len(),
                _ => first_line,
            };
        }
        if Instant::now() >= due {
            watch.read()?;
            due = Instant::now() + INTERVAL;
        }
    }
    Ok(())
}

/// Columns and rows. A terminal that was never given a size says 0.
pub fn size() -> (usize, usize) {
    let (columns, rows) = terminal::size().ok().filter(|size| size.0 > 0 && size.1 > 0).unwrap_or((80, 24));
    (columns.into(), rows.into())
}

fn draw(lines: &[String], first_line: usize, width: usize, room: usize) -> io::Result<()> {
    let mut frame = Vec::new();
    let shown = lines.iter().skip(first_line).map(String::as_str).chain(std::iter::repeat("")).take(room);
    for (row, line) in (0..).zip(shown) {
        queue!(frame, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine), Print(shortened(line, width)))?;
    }
    let scrolling = if lines.len() > room {
        format!("  lines {}-{} of {}, arrows scroll", first_line + 1, first_line + room, lines.len())
    } else {
        String::new()
    };
    let time = chrono::Local::now().format("%H:%M:%S");
    let status = format!("mpiprof top  {}  {time}{scrolling}  q quits", visible(&process::host()));
    queue!(
        frame,
        cursor::MoveTo(0, room as u16),
        SetAttribute(Attribute::Reverse),
        Print(format!("{:width$}", shortened(&status, width))),
        SetAttribute(Attribute::Reset)
    )?;
    io::stdout().write_all(&frame)?;
    io::stdout().flush()
}

struct Screen;

impl Screen {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self;
        execute!(io::stdout(), terminal::EnterAlternateScreen, terminal::DisableLineWrap, cursor::Hide)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ =
            execute!(io::stdout(), cursor::Show, terminal::EnableLineWrap, terminal::LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}
