//! Recording and replaying calls of [plain functions](crate::syntax::plain_functions), for the compiled languages.
//!
//! A call passes between Tribunal and the compiled code as one line: the function's number and then each argument in
//! hexadecimal, with tabs between them. In a batch, the call's own number comes first.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::domain::path::RepoPath;
use crate::error::Result;
use crate::syntax::plain_functions::{PlainFunction, PlainType, plain_functions};
use crate::syntax::probes::{Insertion, insert};
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::probing::{CallBatch, PROBES_FOLDER, take_files};
use crate::verify::workspace::{TREE, Workspace};

/// Some files' plain functions. Each one's number is its index.
pub struct FunctionTable(pub Vec<(RepoPath, PlainFunction)>);

impl FunctionTable {
    pub fn of<'a>(files: &FileTree, paths: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut functions = Vec::new();
        for path in std::collections::BTreeSet::from_iter(paths) {
            functions.extend(
                plain_functions(path, &files.text(path)?)
                    .into_iter()
                    .map(|function| (path.into(), function)),
            );
        }
        Ok(Self(functions))
    }

    /// The functions of the files that `batch` calls into, as this side has them.
    pub fn for_batch(files: &FileTree, batch: &CallBatch<'_>) -> Result<Self> {
        Self::of(
            files,
            batch
                .calls
                .iter()
                .flat_map(|call| &call.imports)
                .map(|import| import.module.as_str()),
        )
    }

    pub fn by_file(&self) -> Vec<(&RepoPath, Vec<(usize, &PlainFunction)>)> {
        let numbered: Vec<_> = self.0.iter().enumerate().collect();
        let files = numbered.chunk_by(|(_, (one, _)), (_, (other, _))| one == other);
        files
            .map(|file| {
                (
                    &file[0].1.0,
                    file.iter()
                        .map(|(number, (_, function))| (*number, function))
                        .collect(),
                )
            })
            .collect()
    }

    /// Starts each function with the statement that `statement` gives for it.
    pub fn insert_recording(
        &self,
        context: &RunContext<'_>,
        statement: impl Fn(usize, &PlainFunction) -> String,
    ) -> Result<()> {
        for (path, functions) in self.by_file() {
            let after_brace = |(number, function): (usize, &PlainFunction)| {
                Insertion::new(
                    function.body_start..function.body_start + 1,
                    "",
                    statement(number, function),
                )
            };
            let source = insert(
                &context.files().text(path)?,
                functions.into_iter().map(after_brace).collect(),
            );
            context
                .workspace()
                .overwrite(format!("{TREE}/{path}"), source)?;
        }
        Ok(())
    }

    /// Writes what the compiled code recorded as the calls that any adapter would have written.
    pub fn finish_recording(&self, workspace: &Workspace) -> Result<()> {
        let recorded = take_files(workspace, "recorded-")?.concat();
        let calls = recorded
            .lines()
            .enumerate()
            .filter_map(|(id, line)| self.recorded_call(id, line, workspace));
        workspace.write(
            format!("{PROBES_FOLDER}/calls-plain.jsonl"),
            calls.map(|call| format!("{call}\n")).collect::<String>(),
        )?;
        Ok(())
    }

    fn recorded_call(&self, id: usize, line: &str, workspace: &Workspace) -> Option<Value> {
        let mut fields = line.split('\t');
        let (path, function) = self.0.get(fields.next()?.parse::<usize>().ok()?)?;
        let mut arguments = Vec::new();
        for (_, kind) in &function.parameters {
            let text = String::from_utf8(hex::decode(fields.next()?).ok()?).ok()?;
            arguments.push(match kind {
                PlainType::Text => json!({ "text": text }),
                PlainType::Integer => json!({ "int": text.parse::<i64>().ok()? }),
                PlainType::Float => json!({ "float": text.parse::<f64>().ok()? }),
                PlainType::Boolean => json!({ "bool": text == "true" }),
            });
        }
        let name = &function.name;
        let callee = json!({ "name": { "text": name, "import": { "module": path, "member": name, "local": name } } });
        let value = json!({ "join": [callee, { "code": "(" }, { "arguments": arguments }, { "code": ")" }] });
        Some(
            json!({ "id": id, "label": name, "value": value, "raised": false, "test_file": workspace.sandbox_tree_path("") }),
        )
    }

    /// Writes the calls that fit a function's signature. The first line has the batch's two time limits.
    pub fn write_batch(&self, workspace: &Workspace, batch: &CallBatch<'_>) -> Result<()> {
        let number_of: HashMap<(&str, &str), usize> = self
            .0
            .iter()
            .map(|(path, function)| (path.as_str(), function.name.as_str()))
            .zip(0..)
            .collect();
        let mut lines = format!("{}\t{}\n", batch.call_limit_ms, batch.batch_limit_ms);
        for (index, call) in batch.calls.iter().enumerate() {
            let number = call
                .imports
                .first()
                .and_then(|import| number_of.get(&(import.module.as_str(), import.local.as_str())));
            let Some((number, arguments)) = number.zip(call.plain_arguments.as_ref()) else {
                continue;
            };
            let parameters = self.0[*number].1.parameters.iter().map(|(_, kind)| kind);
            if arguments.iter().map(|(kind, _)| kind).eq(parameters) {
                let arguments: String = arguments
                    .iter()
                    .map(|(_, text)| format!("\t{}", hex::encode(text)))
                    .collect();
                lines += &format!("{index}\t{number}{arguments}\n");
            }
        }
        workspace.write(format!("{PROBES_FOLDER}/batch.txt"), lines)?;
        Ok(())
    }
}

/// Writes the results in the form that any adapter would. The compiled code reports each as the call's number, its
/// ending, and its type and text in hexadecimal. The probes take the call's number for the name of a test.
pub fn finish_replay(workspace: &Workspace) -> Result<()> {
    let hits = take_files(workspace, "hits-")?.concat();
    let mut probes_of: HashMap<&str, Vec<usize>> = HashMap::new();
    for (probe, call) in hits.lines().filter_map(|line| line.split_once("\t\t")) {
        probes_of
            .entry(call)
            .or_default()
            .extend(probe.parse::<usize>());
    }
    let text_of =
        |field: &str| Some(String::from_utf8_lossy(&hex::decode(field).ok()?).into_owned());
    let mut result_of = |line: &str| {
        let [call, ending, type_name, text] = line.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (index, probes) = (
            call.parse::<usize>().ok()?,
            probes_of.remove(call).unwrap_or_default(),
        );
        Some(
            json!({ "index": index, "ending": ending, "type": text_of(type_name)?, "text": text_of(text)?, "probes": probes }),
        )
    };
    let outcomes = take_files(workspace, "outcomes-")?.concat();
    let results: String = outcomes
        .lines()
        .filter_map(&mut result_of)
        .map(|result| format!("{result}\n"))
        .collect();
    workspace.write(format!("{PROBES_FOLDER}/results.jsonl"), results)?;
    Ok(())
}
