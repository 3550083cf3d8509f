//! Giving a side the trusted commit's settings for a linter, since a change cannot set the rules that judge it.

use serde_json::Value;

use crate::domain::diff::FileMode;
use crate::domain::path::{extension, file_name};
use crate::error::Result;
use crate::git::FileEdits;
use crate::verify::file_tree::FileTree;
use crate::verify::linter::LinterSettings;

/// The edits that give `side` the settings of `trusted`.
pub fn trusted_settings(
    settings: &LinterSettings,
    trusted: &FileTree,
    side: &FileTree,
) -> Result<FileEdits> {
    let mut edits = FileEdits::new();
    let changed = side.repo().files(&trusted.commit, &side.commit)?;
    for file in changed {
        if settings.is_whole_file(&file.path) {
            let content = trusted.repo().read(&trusted.commit, &file.path)?;
            edits.insert(file.path, content.map(|content| (FileMode::File, content)));
            continue;
        }
        let sections = settings
            .sections
            .iter()
            .filter(|(name, _)| *name == file_name(&file.path));
        let pointers: Vec<&str> = sections.map(|(_, pointer)| *pointer).collect();
        if !pointers.is_empty()
            && let Some(text) = with_sections(&file.path, &pointers, trusted, side)?
        {
            edits.insert(file.path, Some((FileMode::File, text.into_bytes())));
        }
    }
    Ok(edits)
}

/// The side's file with the trusted sections in it. `None` if it has those already, or does not parse.
fn with_sections(
    path: &str,
    pointers: &[&str],
    trusted: &FileTree,
    side: &FileTree,
) -> Result<Option<String>> {
    let is_toml = extension(path) == "toml";
    let parse = |files: &FileTree| -> Result<Value> {
        if is_toml {
            Ok(serde_json::to_value(files.toml(path)?).unwrap_or_default())
        } else {
            files.json(path)
        }
    };
    let (wanted, own) = (parse(trusted)?, parse(side)?);
    let mut edited = own.clone();
    for pointer in pointers {
        set_section(&mut edited, pointer, wanted.pointer(pointer));
    }
    if edited == own || own.as_object().is_none_or(serde_json::Map::is_empty) {
        return Ok(None);
    }
    Ok(if is_toml {
        toml::to_string(&edited).ok()
    } else {
        Some(edited.to_string())
    })
}

/// Sets or, with `None`, removes the value at `pointer`.
fn set_section(document: &mut Value, pointer: &str, section: Option<&Value>) {
    let Some((parent, key)) = pointer.rsplit_once('/') else {
        return;
    };
    if section.is_some() && document.pointer(parent).is_none() {
        set_section(
            document,
            parent,
            Some(&Value::Object(serde_json::Map::new())),
        );
    }
    if let Some(Value::Object(table)) = document.pointer_mut(parent) {
        match section {
            Some(section) => table.insert(key.into(), section.clone()),
            None => table.remove(key),
        };
    }
}
