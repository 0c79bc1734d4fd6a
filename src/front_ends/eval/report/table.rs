//! The report as lines of text.

use super::{Report, Row};
use crate::front_ends::eval::{
    Condition, failure_lines,
    measures::{JUDGE_FREE, JUDGED, Measure},
    statistics::Mean,
};

const NO_VALUE: &str = "-";

impl Report {
    pub fn lines(&self) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("Note: {note}"));
        let closing = [format!("These results cost {}.", self.spent)]
            .into_iter()
            .chain(notes)
            .chain(failure_lines(&self.failures));
        let sections = [
            vec![format!("{}.", self.heading())],
            self.scores(),
            self.categories(),
            self.judge_free(),
            closing.collect(),
        ];
        let sections: Vec<_> = sections.into_iter().filter(|it| !it.is_empty()).collect();
        sections.join(&String::new())
    }

    fn scores(&self) -> Vec<String> {
        if !JUDGED.iter().any(|measure| self.has(measure)) {
            return Vec::new();
        }
        let titles = JUDGED.iter().flat_map(|it| [it.title, "Versus full"]);
        let rows = self.conditions.iter().map(|row| {
            let cells = JUDGED.iter().flat_map(|measure| {
                let figure = row.get(measure);
                let versus_full = figure.and_then(|figure| figure.versus_full);
                [figure.map(|figure| figure.own), versus_full]
                    .map(|mean| with_interval(mean, measure, row.judged))
            });
            let first = [row.condition.clone(), self.out_of_all(row.judged)];
            first.into_iter().chain(cells).collect()
        });
        let mut lines = aligned(["Condition", "Judged"].into_iter().chain(titles), rows);
        lines.push("Means with 95% bootstrap intervals; differences are paired by case.".into());
        lines
    }

    fn categories(&self) -> Vec<String> {
        let is_full = |row: &&Row| row.condition == Condition::Full.name();
        let full = self.conditions.iter().find(is_full);
        let Some(Row { categories, .. }) = full.filter(|row| row.categories.len() > 1) else {
            return Vec::new();
        };
        let rows = categories.iter().map(|(category, scores)| {
            let judged = scores.values().flatten().map(|mean| mean.n).max();
            let judged = judged.unwrap_or_default();
            let cells = JUDGED
                .iter()
                .map(|measure| with_interval(scores[measure.name], measure, judged));
            let first = [(*category).to_owned(), judged.to_string()];
            first.into_iter().chain(cells).collect()
        });
        let titles = JUDGED.iter().map(|measure| measure.title);
        aligned(
            ["Full, by category", "Judged"].into_iter().chain(titles),
            rows,
        )
    }

    fn judge_free(&self) -> Vec<String> {
        let rows = self.conditions.iter().map(|row| {
            let cells = JUDGE_FREE.iter().map(|measure| match row.get(measure) {
                None => NO_VALUE.to_owned(),
                Some(figure) => {
                    let mark = if figure.differs_from_full() { "*" } else { "" };
                    format!("{:.*}{mark}", measure.decimals, figure.own.mean)
                }
            });
            let first = [row.condition.clone(), self.out_of_all(row.finished)];
            first.into_iter().chain(cells).collect()
        });
        let titles = JUDGE_FREE.iter().map(|measure| measure.title);
        let mut lines = aligned(["Condition", "Turns"].into_iter().chain(titles), rows);
        lines.push(
            "Means for a turn. Figures are those that no tool result holds. \
             * The paired interval against full excludes 0."
                .into(),
        );
        lines
    }

    fn out_of_all(&self, count: usize) -> String {
        format!("{count}/{}", self.cases)
    }
}

/// It names its count where that is not the row's.
fn with_interval(mean: Option<Mean>, &Measure { decimals, .. }: &Measure, usual: usize) -> String {
    let Some(Mean { n, mean, interval }) = mean else {
        return NO_VALUE.to_owned();
    };
    let interval = interval.map(|[low, high]| format!(" [{low:.decimals$}, {high:.decimals$}]"));
    let count = (n != usual).then(|| format!(" n={n}"));
    let after: String = interval.into_iter().chain(count).collect();
    format!("{mean:.decimals$}{after}")
}

pub fn aligned<'a>(
    titles: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> Vec<String> {
    let titles: Vec<_> = titles.into_iter().map(str::to_owned).collect();
    let rows: Vec<_> = [titles].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max();
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate();
        let cells = cells.map(|(at, cell)| format!("{cell:0$}  ", width(at).unwrap_or_default()));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
