//! Finds out whether a list is a table, and in which column its URLs are.

use std::cmp::Reverse;

use csv::StringRecord;

use super::ListError;
use super::cells::{filled, is_meant_as_url, is_url, names_urls, position, rank_of_name, trimmed};
use super::sample::{MAX_TITLE_ROWS, Sample};

/// The rarer in URLs and titles first, which decides a tie.
const DELIMITERS: [u8; 4] = *b"\t;,|";

/// For a table of one column, in which a comma is part of the URL.
const NO_DELIMITER: u8 = 0x1f;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub delimiter: u8,
    pub header: Option<StringRecord>,
    /// The number of rows, empty ones aside, before the first with data.
    pub skipped: usize,
    pub column: usize,
    /// What was settled without the user's word, and could have been otherwise.
    pub remarks: Vec<String>,
}

/// `None` if the text has a URL a line. `named` is the user's word for the URL column.
pub(super) fn find(
    text: &str,
    named: Option<&str>,
    is_said_to_be_table: bool,
) -> Result<Option<Layout>, ListError> {
    let samples = DELIMITERS.map(|delimiter| Sample::of(text, delimiter, named));
    let sample = samples.iter().min_by_key(|sample| Reverse(sample.fit())).expect("there are some");
    if sample.is_table(is_said_to_be_table) {
        return layout(sample, named).map(Some);
    }
    let single = Sample::of(text, NO_DELIMITER, named);
    match named {
        Some(name) => layout(&single, named).map(Some).map_err(|_| no_such_column(sample, name)),
        None if is_said_to_be_table && single.header().is_some() => layout(&single, None).map(Some),
        None => Ok(None),
    }
}

fn layout(sample: &Sample, named: Option<&str>) -> Result<Layout, ListError> {
    let (columns, mut remarks) = (Columns::of(sample), Vec::new());
    let column = match named {
        Some(named) => {
            let by_number =
                || named.parse::<usize>().ok()?.checked_sub(1).filter(|&n| n < columns.0.len());
            let by_name = sample.header().and_then(|header| position(header, named));
            by_name.or_else(by_number).ok_or_else(|| no_such_column(sample, named))?
        }
        None => columns.of_urls(&mut remarks)?,
    };
    let title = columns.0[column].title;
    if sample.header().is_some() && named.is_none() && !names_urls(title) {
        remarks.push(format!(
            "`{title}` is taken for the header of the URLs, and not for one of them."
        ));
    }
    let (delimiter, header, skipped) =
        (sample.delimiter, sample.header().cloned(), sample.skipped());
    Ok(Layout { delimiter, header, skipped, column, remarks })
}

struct Columns<'a>(Vec<Column<'a>>);

/// A column's title, and how many of its cells are of each kind.
#[derive(Default)]
struct Column<'a> {
    title: &'a str,
    urls: usize,
    near_urls: usize,
    filled: usize,
}

impl<'a> Columns<'a> {
    fn of(sample: &'a Sample) -> Self {
        let rows = sample.header().into_iter().chain(sample.body());
        let column = |number| {
            let title = sample.header().and_then(|header| header.get(number)).map_or("", trimmed);
            Column { title, ..Column::default() }
        };
        let mut columns: Vec<_> =
            (0..rows.map(StringRecord::len).max().unwrap_or(0)).map(column).collect();
        for row in sample.body() {
            for (column, cell) in columns.iter_mut().zip(row) {
                column.urls += usize::from(is_url(cell));
                column.near_urls += usize::from(is_meant_as_url(cell));
                column.filled += usize::from(!trimmed(cell).is_empty());
            }
        }
        Self(columns)
    }

    /// The one that is named for URLs, or else the only one that holds them.
    fn of_urls(&self, remarks: &mut Vec<String>) -> Result<usize, ListError> {
        // An earlier check has added that one.
        let mut holding = self.those(|column| column.urls > 0 && column.title != "check_final_url");
        // Notes may mention a URL now and then.
        if holding.iter().any(|&number| self.0[number].is_mostly_urls()) {
            holding.retain(|&number| self.0[number].is_mostly_urls());
        }
        let mut named = self.those(|column| {
            names_urls(column.title) && (column.near_urls > 0 || holding.is_empty())
        });
        let rank = |&number: &usize| (self.0[number].urls == 0, rank_of_name(self.0[number].title));
        let best = named.iter().map(rank).min();
        named.retain(|number| Some(rank(number)) == best);

        let cause = match if named.is_empty() { &holding[..] } else { &named[..] } {
            &[column] => {
                holding.retain(|&other| other != column);
                remarks.extend((!holding.is_empty()).then(|| {
                    let (taken, others) = (self.labels(&[column]), self.labels(&holding));
                    format!("Column {taken} is checked, and not {others}; --column chooses.")
                }));
                return Ok(column);
            }
            [] => "no column holds URLs".into(),
            several => format!("columns {} all hold URLs", self.labels(several)),
        };
        Err(ListError::Column(format!("{cause}; name one with --column")))
    }

    fn those(&self, is_one: impl Fn(&Column<'_>) -> bool) -> Vec<usize> {
        (0..self.0.len()).filter(|&number| is_one(&self.0[number])).collect()
    }

    fn labels(&self, numbers: &[usize]) -> String {
        let label = |&number: &usize| match self.0[number].title {
            "" => (number + 1).to_string(),
            title => format!("{} ({title})", number + 1),
        };
        Vec::from_iter(numbers.iter().map(label)).join(", ")
    }
}

impl Column<'_> {
    fn is_mostly_urls(&self) -> bool {
        self.urls * 2 > self.filled
    }
}

fn no_such_column(sample: &Sample, named: &str) -> ListError {
    let first = sample.rows.iter().take(MAX_TITLE_ROWS).min_by_key(|row| Reverse(filled(row)));
    let titles = Vec::from_iter(first.into_iter().flatten().map(trimmed).take(30)).join(", ");
    ListError::Column(format!("it has no column `{named}`; its first row is: {titles}"))
}
