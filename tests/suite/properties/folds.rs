//! A fold never hides a real edit. The languages' own parsers are the judges.

use std::sync::Arc;

use serde_json::json;
use tribunal::domain::diff::{FileDiff, Text};
use tribunal::domain::folds::moves::{LineSummaries, LineSummary, find_moves};
use tribunal::domain::folds::{Rewrite, candidates, without_rewrites};
use tribunal::domain::lines::Side;
use tribunal::git::diff_texts;
use tribunal::syntax::Language;
use tribunal::syntax::rewrites::confirmed_rewrites;

use crate::support::{World, tools};

const CASES: usize = 4_000;

const PYTHON: &str = r#"from os import (path, sep)

class Cart(Base):
    """Holds items,
    and counts them."""

    def total(self, rate=2, *rest):
        value = (self.a + self.b) * rate
        for (item,) in self.items[1:, ]:
            if item > 3 and not item.sold:
                value += item.price(rate, "a b")
            log(f"{value} of {item}", 'it', [1, 2])
        try:
            pair = (value,)
        except (KeyError, OSError):
            return -value ** 2
        else:
            assert value, "no value"
        table = {
            'a': 1,
            'b': lambda x: (x, 2)
        }
        return table[value]
"#;

const JAVASCRIPT: &str = r#"import { a, b } from 'lib';

export function total(items, rate = 2) {
  let value = (a + b) * rate;
  const holes = [, a, , b];
  for (let i = 0; i < 3; i++) {
    if (items[i]?.sold) continue;
    value += items[i].price(rate, "a b") - -1;
    value++;
    log(`${value} of
      ${i}`, /a b/, { a: 1, b });
  }
  const next = (x) => ({ x });
  [a, b].forEach(next);
  while (wait());
  const view = <p>Total <b>{value}</b> <i>now</i></p>;
  return value;
}
"#;

/// Each judge reads pairs of texts, and complains of each pair that does not mean the same.
const PYTHON_JUDGE: &str = r#"
import ast, difflib, json, sys, warnings
warnings.simplefilter("ignore")
def meaning(code):
    try:
        return ast.dump(ast.parse(code))
    except SyntaxError:
        return None
for old, new in json.load(open(sys.argv[1])):
    if meaning(old) != meaning(new):
        print([line for line in difflib.unified_diff(old.split("\n"), new.split("\n"), n=0) if line[0] == "+"], file=sys.stderr)
"#;

const JAVASCRIPT_JUDGE: &str = r#"
const { parse } = require(process.argv[2]);
const options = { ecmaVersion: "latest", sourceType: "module", ecmaFeatures: { jsx: true } };
const jsxText = (node) => node.value.replace(/\s*\n\s*/g, "");
const replacer = (key, value) =>
  ["start", "end", "raw"].includes(key) ? undefined
  : key === "children" ? value.map((node) => (node.type === "JSXText" ? jsxText(node) : node)).filter(Boolean)
  : value;
const meaning = (code) => { try { return JSON.stringify(parse(code, options), replacer); } catch { return null; } };
for (const [old, changed] of JSON.parse(require("fs").readFileSync(process.argv[1]))) {
  if (meaning(old) !== meaning(changed)) console.error(JSON.stringify(changed.split("\n").filter((line) => !old.split("\n").includes(line))));
}
"#;

/// Adds and removes what a formatter would, at random places, where it often changes the meaning.
fn reformatted_at_random(source: &str, random: &mut fastrand::Rng) -> String {
    let mut text = source.to_owned();
    for _ in 0..random.usize(1..4) {
        let place = random.usize(..text.len());
        let next = |set: &str| {
            text[place..]
                .find(|c| set.contains(c))
                .map(|offset| place + offset)
        };
        match (
            random.usize(..6),
            next(" \n,;"),
            next(")]}\n"),
            next("\n"),
            next("("),
        ) {
            (0, Some(at), ..) => drop(text.remove(at)),
            (1, _, Some(at), ..) => text.insert(at, random.choice([',', ';', '\n']).unwrap()),
            (2, _, _, Some(at), _) => {
                text.insert_str(at + 1, random.choice([" ", "    ", "\n", "\t"]).unwrap())
            }
            (3, _, _, Some(at), _) if text[at + 1..].starts_with("    ") => {
                text.replace_range(at + 1..at + 5, "")
            }
            (4, .., Some(at)) => {
                text.remove(at);
                text.replace_range(at.., &text[at..].replacen(')', "", 1));
            }
            _ => text.insert_str(
                place,
                random.choice([" ", "\n", "\n        ", " \\\n"]).unwrap(),
            ),
        }
    }
    if random.usize(..8) == 0 {
        text.replace('\'', "\"")
    } else {
        text
    }
}

fn diff_of(old: &str, new: &str) -> FileDiff {
    diff_texts(
        Arc::new(Text::new(old.into())),
        Arc::new(Text::new(new.into())),
    )
    .unwrap()
}

fn rewrites_of(language: Language, diff: &FileDiff) -> Vec<Rewrite> {
    let candidates = candidates::formatting(diff)
        .into_iter()
        .map(|lines| Rewrite {
            lines,
            renames: Vec::new(),
        });
    confirmed_rewrites(language, diff, candidates.collect())
}

/// Wherever nothing is left to read, the judge must find no difference.
fn check_against(language: Language, source: &str, program: &str, arguments: [&str; 2]) {
    let mut random = fastrand::Rng::with_seed(17);
    let mut pairs = Vec::new();
    for _ in 0..CASES {
        let changed = reformatted_at_random(source, &mut random);
        let diff = diff_of(source, &changed);
        if without_rewrites(&diff.edits, &rewrites_of(language, &diff)).is_empty() {
            pairs.push((source, changed));
        }
    }
    assert!(
        (CASES / 20..CASES * 3 / 4).contains(&pairs.len()),
        "{} cases were folded",
        pairs.len()
    );
    let world = World::new(&[], &[]);
    let file = world.write("../pairs.json", json!(pairs).to_string());
    let parser = tools().join("node/node_modules/espree");
    let judged = world
        .command(program)
        .args(arguments)
        .arg(file)
        .arg(parser)
        .output()
        .unwrap();
    assert!(
        judged.status.success() && judged.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&judged.stderr)
    );
}

#[test]
fn folded_python_means_the_same_to_python() {
    check_against(Language::Python, PYTHON, "python3", ["-c", PYTHON_JUDGE]);
}

#[test]
fn folded_javascript_means_the_same_to_eslints_parser() {
    check_against(
        Language::JavaScript,
        JAVASCRIPT,
        "node",
        ["-e", JAVASCRIPT_JUDGE],
    );
}

#[test]
fn a_dedent_or_a_space_in_a_string_is_never_folded() {
    let cases = [
        (
            Language::Python,
            "if a:\n    b()\n\n    c()\n\n    d()\n",
            "if a:\n    b()\n\nc()\n\nd()\n",
            false,
        ),
        (
            Language::Python,
            "if a:\n  b('x')\n",
            "if a:\n    b(\n        \"x\",\n    )\n",
            true,
        ),
        (Language::Python, "x = a[1,]\n", "x = a[1]\n", false),
        (
            Language::Rust,
            "fn f() { g(\"a b\") }\n",
            "fn f() { g(\"a  b\") }\n",
            false,
        ),
        (
            Language::Rust,
            "fn f() { g(r\"a\n b\") }\n",
            "fn f() { g(r\"a\n\n b\") }\n",
            false,
        ),
        (
            Language::Rust,
            "fn f() { g() }\n",
            "fn f() { g(); }\n",
            false,
        ),
        (
            Language::Rust,
            "fn f() { (a.g)() }\n",
            "fn f() { a.g() }\n",
            false,
        ),
        (Language::Rust, "type A = (B,);\n", "type A = (B);\n", false),
        (
            Language::Rust,
            "fn f() { g(a) }\n",
            "fn f() {\n    g(\n        a,\n    )\n}\n",
            true,
        ),
        (
            Language::Go,
            "package a\nvar b = `x\ny`\n",
            "package a\nvar b = `x\n\ty`\n",
            false,
        ),
        (
            Language::Go,
            "//go:build a\npackage a\n",
            "// go:build a\npackage a\n",
            false,
        ),
        (
            Language::Go,
            "package a\n// #include <x.h>\nimport \"C\"\n",
            "package a\n// #include <x.h>\n\nimport \"C\"\n",
            false,
        ),
        (Language::Python, "x = r'\\D'\n", "x = r\"\\D\"\n", true),
        (Language::Python, "x = 'a\\''\n", "x = \"a\\\"\"\n", false),
        (Language::C, "#define F(x) x\n", "#define F (x) x\n", false),
        (
            Language::Java,
            "class A { char c = ' '; }\n",
            "class A { char c = '\t'; }\n",
            false,
        ),
        (
            Language::Ruby,
            "a = <<X\n b\nX\n",
            "a = <<X\n  b\nX\n",
            false,
        ),
        (Language::Ruby, "a = '#{b}'\n", "a = \"#{b}\"\n", false),
        (
            Language::Tsx,
            "const a = <p>b <i /></p>;\n",
            "const a = <p>b<i /></p>;\n",
            false,
        ),
    ];
    for (language, old, new, is_folded) in cases {
        let diff = diff_of(old, new);
        let rewrites = rewrites_of(language, &diff);
        assert_eq!(!rewrites.is_empty(), is_folded, "{new}");
        assert_eq!(
            without_rewrites(&diff.edits, &rewrites).is_empty(),
            is_folded,
            "{new}"
        );
    }
}

#[test]
fn a_moved_line_is_the_same_at_both_ends_and_moves_once() {
    let mut random = fastrand::Rng::with_seed(17);
    let mut moved_lines = 0;
    for _ in 0..300 {
        let function = |number: usize| {
            (0..8).map(move |line| {
                if line == 0 {
                    format!("def function_{number}():\n")
                } else {
                    format!("    step({}, {line})\n", number % 4)
                }
            })
        };
        let mut file = |edits: usize| {
            let mut lines: Vec<String> = (0..3).flat_map(|_| function(random.usize(..6))).collect();
            for _ in 0..edits {
                let place = random.usize(..lines.len());
                lines[place] =
                    lines[place].replacen(random.choice(["    ", "1", "step"]).unwrap(), " ", 1);
            }
            lines.concat()
        };
        let diffs: Vec<FileDiff> = (0..3).map(|_| diff_of(&file(0), &file(2))).collect();
        let summarise = |diff: &FileDiff, wanted: Side| {
            diff.changed_lines()
                .filter(|(side, ..)| *side == wanted)
                .map(|(_, number, line)| LineSummary::new(number, line))
                .collect()
        };
        let summaries: Vec<LineSummaries> = diffs
            .iter()
            .map(|diff| LineSummaries {
                removed: summarise(diff, Side::Old),
                added: summarise(diff, Side::New),
            })
            .collect();
        let mut used = std::collections::HashSet::new();
        for found in find_moves(&summaries.iter().collect::<Vec<_>>()) {
            let (from, to) = (&diffs[found.from_file], &diffs[found.to_file]);
            for block in found.blocks {
                assert!(from.old.lines(block.old).eq(to.new.lines(block.new)));
                for (old, new) in (block.old.start..=block.old.end).zip(block.new.start..) {
                    assert!(from.new_line_of(old).is_err() && to.edit_that_adds(new).is_some());
                    assert!(
                        used.insert((Side::Old, found.from_file, old))
                            && used.insert((Side::New, found.to_file, new))
                    );
                    moved_lines += 1;
                }
            }
        }
    }
    assert!(moved_lines > 1_000);
}
