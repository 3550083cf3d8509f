//! Parses one JSON value of a file. An error names the line and the field that are wrong.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::domain::text::clip;
use crate::error::{Error, Result};

pub(super) const CORRECT_IT_HINT: &str = "Correct it and import again; nothing was imported.";
const CAUSE_CHARS: usize = 300;

#[derive(Clone, Copy)]
pub(super) struct JsonDocument<'a> {
    /// The text of the whole file.
    pub file: &'a str,
    /// The text of this value. It must be a slice of `file`.
    pub text: &'a str,
}

impl<'a> JsonDocument<'a> {
    pub fn first_line(&self) -> usize {
        let offset = self.text.as_ptr().addr() - self.file.as_ptr().addr();
        1 + self.file[..offset].matches('\n').count()
    }

    pub fn is_list(&self) -> bool {
        self.text.starts_with('[')
    }

    pub fn parse<T: Deserialize<'a>>(&self) -> Result<T> {
        if let Ok(parsed) = serde_json::from_str(self.text) {
            return Ok(parsed);
        }
        // Tracking the path to each field is slow, so it is done only to explain a failure.
        let mut json = serde_json::Deserializer::from_str(self.text);
        serde_path_to_error::deserialize(&mut json).map_err(|error| self.explain(error))
    }

    /// Parses a list. A single item counts as a list of one.
    pub fn list<T: Deserialize<'a>>(&self) -> Result<Vec<T>> {
        if self.is_list() {
            self.parse()
        } else {
            Ok(vec![self.parse()?])
        }
    }

    /// The items of a list, not yet parsed. A single item counts as a list of one.
    pub fn items(&self) -> Result<Vec<Self>> {
        Ok(self
            .list()?
            .into_iter()
            .map(|item| self.part(item))
            .collect())
    }

    /// The value of one field of an object, not yet parsed.
    pub fn field(&self, name: &str) -> Result<Self> {
        let fields: HashMap<String, &RawValue> = self.parse()?;
        let missing = || {
            Error::input(format!("line {}: `{name}` is missing", self.first_line()))
                .hint(CORRECT_IT_HINT)
        };
        Ok(self.part(fields.get(name).ok_or_else(missing)?))
    }

    fn part(&self, value: &'a RawValue) -> Self {
        Self {
            file: self.file,
            text: value.get(),
        }
    }

    fn explain(&self, error: serde_path_to_error::Error<serde_json::Error>) -> Error {
        let line = self.first_line() + error.inner().line().saturating_sub(1);
        let mut place = format!("line {line}");
        if error.path().iter().len() > 0 {
            place.push_str(&format!(", at {}", error.path()));
        }
        // serde_json ends its message with a position in this value, which is not the position in the file.
        let message = error.inner().to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(message.as_str(), |(cause, _)| cause);
        Error::input(format!("{place}: {}", clip(cause, CAUSE_CHARS)))
            .hint(CORRECT_IT_HINT)
            .caused_by(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_the_line_in_the_file_and_the_field() {
        let cases = [
            (
                "[]\n[1,\ntrue]",
                "line 3, at [1]: invalid type: boolean `true`, expected u8",
            ),
            (
                "[]\ntrue",
                "line 2: invalid type: boolean `true`, expected u8",
            ),
        ];
        for (file, expected) in cases {
            let second = JsonDocument {
                file,
                text: &file[3..],
            };
            assert_eq!(second.list::<u8>().unwrap_err().message, expected);
        }
    }
}
