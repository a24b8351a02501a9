//! One statement with its parameters, in any of the three dialects.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use serde::Serialize;

/// The most that one statement carries, unless the server takes less.
const BATCH_BYTES: usize = 4 << 20;
const BATCH_ROWS: usize = 2000;
/// Room for a number, or for what goes around a text.
const CELL_BYTES: usize = 24;
/// Room for the part of a statement that does not grow with its batch.
const SQL_BYTES: usize = 2048;
/// The most that MySQL's protocol adds to a value, and to a packet.
const PARAMETER_OVERHEAD: usize = 16;

/// A kind of database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Database {
    /// SQLite.
    Sqlite,
    /// PostgreSQL.
    Postgres,
    /// MySQL or MariaDB.
    MySql,
}

/// A database's dialect and limits, and where the store's tables are in it.
#[derive(Clone, Debug)]
pub(crate) struct Tables {
    pub(crate) database: Database,
    pub(crate) prefix: Arc<str>,
    /// On PostgreSQL, the schema that every statement names, so that no connection's `search_path` matters.
    pub(crate) schema: Option<Arc<str>>,
    /// MySQL's `max_allowed_packet`.
    pub(crate) max_packet: usize,
    /// Whether the server has MariaDB's setting `innodb_snapshot_isolation`.
    pub(crate) has_snapshot_isolation: bool,
}

#[derive(Debug)]
pub(crate) enum Parameter<'a> {
    Int(i64),
    Text(Cow<'a, str>),
    /// Only PostgreSQL has arrays.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    Array(Values<'a>),
}

/// One column of a batch.
#[derive(Debug)]
pub(crate) enum Values<'a> {
    Ints(Vec<Option<i64>>),
    Texts(Vec<Option<Cow<'a, str>>>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Int(Option<i64>),
    Text(Option<Cow<'a, str>>),
}

/// How to get one column of a batch from an item.
pub(crate) enum Column<T> {
    Int(fn(&T) -> Option<i64>),
    Text(fn(&T) -> Option<&str>),
}

/// The named columns of a batch.
pub(crate) type Columns<T> = [(&'static str, Column<T>)];

#[derive(Debug)]
pub struct Statement<'a> {
    tables: &'a Tables,
    pub(crate) text: String,
    pub(crate) parameters: Vec<Parameter<'a>>,
    /// Whether the connection keeps it prepared. That pays only if the same text is likely to run again.
    pub(crate) is_cached: bool,
}

impl Tables {
    pub(crate) fn statement(&self, text: &str) -> Statement<'_> {
        Statement { tables: self, text: String::new(), parameters: Vec::new(), is_cached: true }.sql(text)
    }

    /// What the name of a table starts with, in a statement.
    pub(crate) fn qualified_prefix(&self) -> Cow<'_, str> {
        self.quoted_schema().map_or(Cow::Borrowed(&self.prefix), |schema| format!("{schema}.{}", self.prefix).into())
    }

    pub(crate) fn quoted_schema(&self) -> Option<String> {
        self.schema.as_ref().map(|schema| format!("\"{}\"", schema.replace('"', "\"\"")))
    }

    /// The name of a lock or a channel, which no schema holds. Those of `public` have no suffix.
    pub(crate) fn global_name(&self, name: &str) -> String {
        let Some(schema) = self.schema.as_deref().filter(|schema| *schema != "public") else {
            return format!("{}{name}", self.prefix);
        };
        // FNV-1a, since both names together may be longer than PostgreSQL allows.
        let hash = schema
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        format!("{}{name}_{hash:x}", self.prefix)
    }

    /// The channel for `LISTEN` and `NOTIFY`.
    pub(crate) fn channel(&self) -> String {
        self.global_name("jobs")
    }

    /// Splits items into batches that each fit one statement. An item that is too large by itself is a batch of its own.
    pub(crate) fn batches<'a, T>(
        &self,
        mut items: &'a [T],
        columns: &'a Columns<T>,
    ) -> impl Iterator<Item = &'a [T]> + use<'a, T> {
        let room = BATCH_BYTES.min(self.max_packet.saturating_sub(SQL_BYTES));
        let length = self.dialect::<fn(&str) -> usize>(str::len, str::len, escaped_len);
        let weight = move |item: &T| -> usize {
            let size =
                |column: &Column<T>| if let Column::Text(get) = column { get(item).map_or(0, length) } else { 0 };
            CELL_BYTES + columns.iter().map(|(_, column)| CELL_BYTES + size(column)).sum::<usize>()
        };
        std::iter::from_fn(move || {
            let mut bytes = 0;
            let fits = |item: &&T| {
                bytes += weight(item);
                bytes <= room
            };
            let count = items.iter().take(BATCH_ROWS).take_while(fits).count();
            items.split_off(..count.max(1))
        })
    }

    /// Returns the argument that is meant for this database.
    pub(crate) fn dialect<T>(&self, sqlite: T, postgres: T, mysql: T) -> T {
        match self.database {
            Database::Sqlite => sqlite,
            Database::Postgres => postgres,
            Database::MySql => mysql,
        }
    }
}

impl<'a> Statement<'a> {
    /// Appends SQL, in which `{prefix}` stands for the tables' schema and prefix. For a channel, see [`Tables::channel`].
    pub(crate) fn sql(mut self, text: &str) -> Self {
        if text.contains("{prefix}") {
            self.text += &text.replace("{prefix}", &self.tables.qualified_prefix());
        } else {
            self.text += text;
        }
        self
    }

    /// Refuses a statement that is too large for MySQL, which would hang up, often without a reason.
    pub(crate) fn check_size(&self) -> sqlx::Result<()> {
        let size = |parameter: &Parameter<'_>| if let Parameter::Text(text) = parameter { text.len() } else { 0 };
        let values: usize = self.parameters.iter().map(|parameter| size(parameter) + PARAMETER_OVERHEAD).sum();
        // The text and the values go in separate packets.
        let (size, limit) = (values.max(self.text.len()) + PARAMETER_OVERHEAD, self.tables.max_packet);
        if size > limit {
            let why = format!("{size} bytes are more than the server's `max_allowed_packet` of {limit}");
            return Err(sqlx::Error::InvalidArgument(format!("{why}; raise it, or store less")));
        }
        Ok(())
    }

    pub(crate) fn int(self, value: i64) -> Self {
        self.bind(Parameter::Int(value))
    }

    pub(crate) fn count(self, value: impl TryInto<i64>) -> Self {
        self.int(value.try_into().unwrap_or(i64::MAX))
    }

    pub(crate) fn text(self, value: &'a str) -> Self {
        self.bind(Parameter::Text(without_nul(value)))
    }

    fn bind(mut self, parameter: Parameter<'a>) -> Self {
        self.parameters.push(parameter);
        match self.tables.database {
            Database::Postgres => _ = write!(self.text, "${}", self.parameters.len()),
            Database::Sqlite | Database::MySql => self.text.push('?'),
        }
        self
    }

    /// Appends `IN (..)` with these numbers, after a column's name.
    pub(crate) fn in_ints(self, values: impl IntoIterator<Item = i64>) -> Self {
        self.in_list(values.into_iter().map(|value| Cell::Int(Some(value))).collect(), Values::Ints(Vec::new()))
    }

    /// Appends `IN (..)` with these texts, after a column's name.
    pub(crate) fn in_texts(self, values: impl IntoIterator<Item = &'a String>) -> Self {
        let cells = values.into_iter().map(|value| Cell::Text(Some(without_nul(value))));
        self.in_list(cells.collect(), Values::Texts(Vec::new()))
    }

    fn in_list(mut self, cells: Vec<Cell<'a>>, empty: Values<'a>) -> Self {
        match self.tables.database {
            Database::Postgres => self.sql(" = ANY(").bind(Parameter::Array(empty.with(cells))).sql(")"),
            Database::Sqlite => self.sql(" IN (SELECT value FROM json_each(").json(&cells).sql("))"),
            // A subquery here could be planned as a scan, which would lock every row.
            Database::MySql => {
                let is_long = cells.len() > 16;
                self.is_cached &= !is_long;
                let list = cells.into_iter().fold(self.sql(" IN ("), |list, cell| match cell {
                    // A statement takes only 65,535 parameters.
                    Cell::Int(value) if is_long => list.sql(&format!("{}, ", value.unwrap_or_default())),
                    Cell::Int(value) => list.int(value.unwrap_or_default()).sql(", "),
                    Cell::Text(value) => list.bind(Parameter::Text(value.unwrap_or_default())).sql(", "),
                });
                list.sql("NULL)")
            }
        }
    }

    /// Appends `VALUES`, with a row for each item.
    pub(crate) fn values<T>(mut self, items: &'a [T], columns: &Columns<T>) -> Self {
        self.is_cached &= items.len() == 1;
        for (index, item) in items.iter().enumerate() {
            self.text += if index == 0 { "VALUES (" } else { ", (" };
            for (index, (_, column)) in columns.iter().enumerate() {
                self.text += if index == 0 { "" } else { ", " };
                self = match column.cell(item) {
                    Cell::Int(Some(value)) => self.int(value),
                    Cell::Text(Some(value)) => self.bind(Parameter::Text(value)),
                    Cell::Int(None) | Cell::Text(None) => self.sql("NULL"),
                };
            }
            self.text += ")";
        }
        self
    }

    /// Appends a table called `b`, with a row for each item.
    pub(crate) fn batch<T>(self, items: &'a [T], columns: &Columns<T>) -> Self {
        let list = |each: &dyn Fn(usize, &str, bool) -> String| {
            let entries =
                columns.iter().zip(0..).map(|((name, column), at)| each(at, name, matches!(column, Column::Int(_))));
            entries.collect::<Vec<_>>().join(", ")
        };
        let rows = || -> Vec<Vec<Cell<'_>>> {
            items.iter().map(|item| columns.iter().map(|(_, column)| column.cell(item)).collect()).collect()
        };
        match self.tables.database {
            Database::Postgres => {
                // `unnest` is in the select list because in `FROM`, PostgreSQL first copies each array into a buffer.
                let arrays = columns.iter().enumerate().fold(self, |arrays, (index, (name, column))| {
                    let values = column.empty().with(items.iter().map(|item| column.cell(item)));
                    let array = arrays.sql(if index == 0 { "(SELECT unnest(" } else { ", unnest(" });
                    array.bind(Parameter::Array(values)).sql(") AS ").sql(name)
                });
                arrays.sql(") AS b")
            }
            Database::Sqlite => {
                let fields = list(&|index, name, _| format!("value ->> {index} AS {name}"));
                self.sql(&format!("(SELECT {fields} FROM json_each(")).json(&rows()).sql(")) AS b")
            }
            Database::MySql => {
                let kind = |is_int| if is_int { "BIGINT" } else { "MEDIUMTEXT CHARACTER SET utf8mb4" };
                let fields = list(&|index, name, is_int| format!("{name} {} PATH '$[{index}]'", kind(is_int)));
                self.sql("JSON_TABLE(").json(&rows()).sql(&format!(", '$[*]' COLUMNS ({fields})) AS b"))
            }
        }
    }

    fn json(self, value: &impl Serialize) -> Self {
        self.bind(Parameter::Text(serde_json::to_string(value).expect("numbers and texts are JSON").into()))
    }
}

impl<T> Column<T> {
    fn cell<'a>(&self, item: &'a T) -> Cell<'a> {
        match self {
            Self::Int(get) => Cell::Int(get(item)),
            Self::Text(get) => Cell::Text(get(item).map(without_nul)),
        }
    }

    fn empty<'a>(&self) -> Values<'a> {
        match self {
            Self::Int(_) => Values::Ints(Vec::new()),
            Self::Text(_) => Values::Texts(Vec::new()),
        }
    }
}

impl<'a> Values<'a> {
    fn with(mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Self {
        for cell in cells {
            match (&mut self, cell) {
                (Self::Ints(values), Cell::Int(value)) => values.push(value),
                (Self::Texts(values), Cell::Text(value)) => values.push(value),
                _ => unreachable!("a column has one type"),
            }
        }
        self
    }
}

/// How long a text is in JSON, at most.
fn escaped_len(text: &str) -> usize {
    text.bytes().map(|byte| if byte < b' ' { 6 } else { 1 + usize::from(byte == b'"' || byte == b'\\') }).sum()
}

/// PostgreSQL refuses text with a NUL, and an error's message can hold one.
fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}
