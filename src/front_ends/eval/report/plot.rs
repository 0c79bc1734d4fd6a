//! The report as an SVG: a row for each condition, and a panel of means and intervals for each of
//! the most telling measures that have any.

use super::{Figure, Report};
use crate::{
    base::text::{one_line, shorten},
    front_ends::eval::{
        Condition,
        measures::{JUDGE_FREE, JUDGED, Measure},
    },
};

/// The first few of these that have figures are drawn.
const PANELS: [(&str, &str); 5] = [
    ("relevance", "Relevance of lookups, 1 to 5"),
    ("utility", "Utility of the answer, 0 to 1"),
    ("lookup_difference", "Lookups unlike full's, 0 to 1"),
    ("tokens", "Tokens a turn"),
    ("rounds", "Rounds a turn"),
];
const MOST_PANELS: usize = 3;

const MARGIN: f64 = 20.0;
const NAMES_WIDTH: f64 = 190.0;
const PANEL_WIDTH: f64 = 300.0;
const AXIS_WIDTH: f64 = 210.0;
const TOP: f64 = 76.0;
const ROW_HEIGHT: f64 = 26.0;

const INK: &str = "#1f2933";
const FAINT: &str = "#6b7785";
const GRID: &str = "#dde2e8";
const MARK: &str = "#1c64b8";

impl Report {
    pub fn plot(&self) -> String {
        let panels = PANELS.iter().filter_map(|&(name, title)| {
            let measure = JUDGED.iter().chain(JUDGE_FREE).find(|it| it.name == name)?;
            self.has(measure).then_some((measure, title))
        });
        let panels = panels
            .take(MOST_PANELS)
            .zip(0..)
            .map(|((measure, title), at)| {
                self.panel(measure, title, NAMES_WIDTH + f64::from(at) * PANEL_WIDTH)
            });
        let panels: Vec<_> = panels.collect();
        let names = self.conditions.iter().enumerate();
        let names = names.map(|(at, row)| text(MARGIN, middle(at) + 4.0, INK, "", &row.condition));

        let width = NAMES_WIDTH + PANEL_WIDTH * panels.len() as f64;
        let height = self.bottom() + 64.0;
        let legend = "Means with 95% bootstrap intervals. Dashed: full. \
                      Filled: the paired interval against full excludes 0.";
        let heading = shorten(&self.heading(), (width / 9.5) as usize);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"13\">\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n{}{}{}{}</svg>\n",
            text(
                MARGIN,
                30.0,
                INK,
                r#"font-size="16" font-weight="bold""#,
                &heading
            ),
            names.collect::<String>(),
            panels.concat(),
            text(MARGIN, height - 16.0, FAINT, "", legend),
        )
    }

    fn panel(&self, measure: &Measure, title: &str, left: f64) -> String {
        let figures = self.conditions.iter().map(|row| row.get(measure));
        let ends = |it: Figure| it.own.interval.unwrap_or([it.own.mean; 2]);
        let axis = Axis::around(figures.clone().flatten().flat_map(ends), left);
        let (bottom, centred) = (self.bottom(), r#"text-anchor="middle" font-size="11""#);

        let mut svg = text(left, TOP - 12.0, INK, r#"font-weight="bold""#, title);
        for (x, label) in axis.ticks() {
            svg += &line([x, TOP], [x, bottom], GRID, "");
            svg += &text(x, bottom + 16.0, FAINT, centred, &label);
        }
        for (at, (row, figure)) in self.conditions.iter().zip(figures).enumerate() {
            let (y, beside) = (middle(at), left + AXIS_WIDTH + 12.0);
            let Some(figure) = figure else {
                svg += &text(beside, y + 4.0, FAINT, "", "-");
                continue;
            };
            let (x, [low, high]) = (axis.x(figure.own.mean), ends(figure).map(|it| axis.x(it)));
            if row.condition == Condition::Full.name() {
                svg += &line([x, TOP], [x, bottom], FAINT, r#"stroke-dasharray="4 3""#);
            }
            let fill = if figure.differs_from_full() {
                MARK
            } else {
                "white"
            };
            let value = format!("{:.*}", measure.decimals, figure.own.mean);
            svg += &line([low, y], [high, y], MARK, r#"stroke-width="2""#);
            svg += &format!(
                "<circle cx=\"{x:.1}\" cy=\"{y}\" r=\"4\" fill=\"{fill}\" stroke=\"{MARK}\" stroke-width=\"2\"/>\n"
            );
            svg += &text(beside, y + 4.0, INK, "", &value);
        }
        svg
    }

    fn bottom(&self) -> f64 {
        TOP + ROW_HEIGHT * self.conditions.len() as f64
    }
}

/// From one multiple of a round step to another.
struct Axis {
    left: f64,
    step: f64,
    first: i64,
    last: i64,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>, left: f64) -> Self {
        let (least, most) = values.fold((f64::MAX, f64::MIN), |(least, most), value| {
            (least.min(value), most.max(value))
        });
        let rough = (most - least).max(most / 10.0).max(0.1) / 3.0;
        let power = 10_f64.powf(rough.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
        let step = steps.into_iter().find(|&step| step >= rough);
        let step = step.unwrap_or(10.0 * power);
        let last = (most / step).ceil().max(1.0) as i64;
        Self {
            first: ((least / step).floor() as i64).min(last - 1),
            last,
            left,
            step,
        }
    }

    fn x(&self, value: f64) -> f64 {
        let steps = value / self.step - self.first as f64;
        self.left + AXIS_WIDTH * steps / (self.last - self.first) as f64
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let values = (self.first..=self.last).map(|multiple| multiple as f64 * self.step);
        values.map(move |value| (self.x(value), format!("{value:.decimals$}")))
    }
}

fn middle(row: usize) -> f64 {
    TOP + ROW_HEIGHT * (row as f64 + 0.5)
}

fn line([x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str, style: &str) -> String {
    format!(
        "<line x1=\"{x1:.1}\" y1=\"{y1}\" x2=\"{x2:.1}\" y2=\"{y2}\" stroke=\"{colour}\" {style}/>\n"
    )
}

fn text(x: f64, y: f64, colour: &str, style: &str, words: &str) -> String {
    let words = one_line(words).replace('&', "&amp;").replace('<', "&lt;");
    let words = words.replace('>', "&gt;");
    format!("<text x=\"{x:.1}\" y=\"{y}\" fill=\"{colour}\" {style}>{words}</text>\n")
}
