//! Writing a file of tests for a project's runner, with the kind of import that its other tests use.

use relative_path::RelativePath;

use super::package::NodeRunner;
use crate::domain::path::folder_of;
use crate::domain::pattern::pattern;
use crate::verify::probing::{Call, CallEnding, CallResult, Import};

/// In milliseconds. Tribunal's own limits end a replay long before this.
const NO_TIME_LIMIT: u32 = 600_000;

pub struct TestSource<'a> {
    runner: NodeRunner,
    /// Where the file will be.
    path: &'a str,
    uses_import_statements: bool,
}

impl<'a> TestSource<'a> {
    /// `example` is the text of one of the project's files of tests.
    pub fn like(example: &str, runner: NodeRunner, path: &'a str) -> Self {
        Self {
            runner,
            path,
            uses_import_statements: pattern!(r"(?m)^import\b").is_match(example),
        }
    }

    fn specifier(&self, module: &str) -> String {
        let Some(path) = module.strip_prefix("./") else {
            return module.into();
        };
        let relative = RelativePath::new(folder_of(self.path))
            .relative(path)
            .into_string();
        if relative.starts_with("..") {
            relative
        } else {
            format!("./{relative}")
        }
    }

    fn import(&self, module: &str, member: Option<&str>, local: &str) -> String {
        let specifier = self.specifier(module);
        match (self.uses_import_statements, member) {
            (true, None) => format!("import * as {local} from {specifier:?};\n"),
            (true, Some("default")) => format!("import {local} from {specifier:?};\n"),
            (true, Some(member)) if member == local => {
                format!("import {{ {member} }} from {specifier:?};\n")
            }
            (true, Some(member)) => {
                format!("import {{ {member} as {local} }} from {specifier:?};\n")
            }
            (false, None) => format!("const {local} = require({specifier:?});\n"),
            (false, Some(member)) if member == local => {
                format!("const {{ {member} }} = require({specifier:?});\n")
            }
            (false, Some(member)) => format!("const {local} = require({specifier:?}).{member};\n"),
        }
    }

    fn import_default(&self, module: &str, local: &str) -> String {
        self.import(
            module,
            self.uses_import_statements.then_some("default"),
            local,
        )
    }

    /// The import that the runner needs, and the function that declares a test.
    fn declaration(&self) -> (String, &'static str) {
        match self.runner {
            NodeRunner::Vitest => (
                self.import("vitest", Some("expect, test"), "expect, test"),
                "test",
            ),
            NodeRunner::Jest => (String::new(), "test"),
            NodeRunner::Mocha => (String::new(), "it"),
            NodeRunner::NodeTest => (self.import_default("node:test", "test"), "test"),
            NodeRunner::Ava => (self.import_default("ava", "test"), "test"),
            NodeRunner::Tape => (self.import_default("tape", "test"), "test"),
            NodeRunner::Tap => (self.import_default("tap", "t"), "t.test"),
        }
    }

    /// One test that loads `modules` as the project's own tests would, and hands them to the replay.
    pub fn replay_driver(&self, modules: &[&str]) -> String {
        let (mut source, declare) = self.declaration();
        let mut entries = String::new();
        for (index, module) in modules.iter().enumerate() {
            source += &self.import(module, None, &format!("module{index}"));
            entries += &format!("{module:?}: module{index}, ");
        }
        let (first, last) = match self.runner {
            NodeRunner::Mocha => ("this.timeout(0); ", String::new()),
            NodeRunner::Vitest | NodeRunner::Jest => ("", format!(", {NO_TIME_LIMIT}")),
            _ => ("", String::new()),
        };
        let replay =
            format!("globalThis.process.tribunalProbes(globalThis).replay({{ {entries}}})");
        format!(
            "// @ts-nocheck\n{source}{declare}(\"replay\", function () {{ {first}return {replay}; }}{last});\n"
        )
    }

    /// A test that passes if `call` gives `base`, and fails if it gives `head`.
    pub fn test_of(&self, call: &Call, base: &CallResult, head: &CallResult) -> Option<String> {
        let (mut source, declare) = self.declaration();
        let has_expect = matches!(self.runner, NodeRunner::Vitest | NodeRunner::Jest);
        let has_own_assertions = matches!(
            self.runner,
            NodeRunner::Ava | NodeRunner::Tap | NodeRunner::Tape
        );
        if !has_expect && !has_own_assertions {
            source += &self.import_default("node:assert", "assert");
        }
        for Import {
            module,
            member,
            local,
            ..
        } in &call.imports
        {
            source += &self.import(module, member.as_deref(), local);
        }
        let mut statements: String = call
            .statements
            .iter()
            .map(|statement| format!("  {statement};\n"))
            .collect();
        let view = base.view.as_ref()?;
        let (actual, expected) = (
            view.of_call.replacen("{}", &call.expression, 1),
            &view.equals,
        );
        let assert_equal = |actual: &str| match self.runner {
            _ if has_expect => format!("expect({actual}).toStrictEqual({expected})"),
            NodeRunner::Tap => format!("t.strictSame({actual}, {expected})"),
            _ if has_own_assertions => format!("t.deepEqual({actual}, {expected})"),
            _ => format!("assert.deepStrictEqual({actual}, {expected})"),
        };
        let assertion = if base.ending == CallEnding::Returns {
            assert_equal(&actual)
        } else {
            let body = format!(
                "{}    {actual};\n",
                textwrap::indent(&std::mem::take(&mut statements), "  ")
            );
            if head.ending == CallEnding::Raises || actual.contains("await ") {
                let catch = "catch (error) {\n    thrown = String(error);\n  }";
                format!(
                    "let thrown;\n  try {{\n{body}  }} {catch}\n  {}",
                    assert_equal("thrown")
                )
            } else if has_expect {
                format!("expect(() => {{\n{body}  }}).toThrow()")
            } else {
                format!(
                    "{}.throws(() => {{\n{body}  }})",
                    if has_own_assertions { "t" } else { "assert" }
                )
            }
        };
        let parameter = if has_own_assertions { "t" } else { "" };
        let is_async = assertion.contains("await ")
            || matches!(self.runner, NodeRunner::Tap | NodeRunner::Tape);
        let keyword = if is_async { "async " } else { "" };
        Some(format!(
            "{source}\n{declare}(\"the result is unchanged\", {keyword}({parameter}) => {{\n{statements}  {assertion};\n}});\n"
        ))
    }
}
