//! Risk classes, which decide what is worth a run and what must not be published without asking.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Risk {
    Security,
    UntestedBehaviour,
    Configuration,
    DataPath,
    /// Naming, layout or documentation: no run can settle it.
    Structural,
    /// A class from the repository's own path rules, or a source's.
    Named(String),
}

impl From<String> for Risk {
    fn from(name: String) -> Self {
        match name.trim().to_lowercase().replace(['-', ' '], "_").as_str() {
            "security" => Self::Security,
            "untested_behaviour" | "untested_behavior" => Self::UntestedBehaviour,
            "configuration" | "config" | "routing" => Self::Configuration,
            "data_path" | "data" => Self::DataPath,
            "structural" => Self::Structural,
            _ => Self::Named(name),
        }
    }
}

impl From<Risk> for String {
    fn from(risk: Risk) -> Self {
        risk.name().into()
    }
}

impl Risk {
    /// The name in JSON and in the settings.
    pub fn name(&self) -> &str {
        match self {
            Self::Security => "security",
            Self::UntestedBehaviour => "untested_behaviour",
            Self::Configuration => "configuration",
            Self::DataPath => "data_path",
            Self::Structural => "structural",
            Self::Named(name) => name,
        }
    }

    /// The name on screen.
    pub fn label(&self) -> &str {
        match self {
            Self::UntestedBehaviour => "behaviour change without a test",
            Self::Configuration => "configuration or routing",
            Self::DataPath => "data path",
            other => other.name(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_name_the_same_class() {
        let cases = [
            (" Security ", "security"),
            ("untested-behavior", "untested_behaviour"),
            ("routing", "configuration"),
            ("data path", "data_path"),
            ("Billing", "Billing"),
        ];
        for (written, name) in cases {
            assert_eq!(Risk::from(written.to_owned()).name(), name);
        }
    }
}
