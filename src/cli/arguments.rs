//! The command line's grammar. `docs/commands.md` is a snapshot of its help.

use crate::domain::rule::ToolRule;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use super::ci::Ci;
use super::fix::Fix;
use super::land::Land;
use super::output::OutputFormat;
use crate::app::backlog::BacklogQuery;
use crate::domain::filter::{self, Filter, SortOrder};
use crate::domain::log::Decision;
use crate::domain::run::RunKind;
use crate::domain::target::Target;
use crate::domain::verdict::Verdict;

const EXAMPLES: &str = "\
Examples:
  tribunal demo                         try it; needs no account, network or model
  tribunal                              the backlog of this repository
  tribunal .                            your uncommitted work
  tribunal 128                          a pull request; also owner/repo#128, or its URL
  tribunal main...topic                 a local change; also a branch alone
  tribunal import 128 ruff.sarif        add a tool's findings
  tribunal verify 128                   run its tests on both sides, sandboxed
  tribunal verify --backlog             verify every change that waits, the most urgent first
  tribunal post 128 --dry-run           show what would be posted

Exit codes: 0 done, whatever was found; 1 a gate did not pass; 2 bad usage or input; 3 could not finish.";

/// A terminal review console: the diff, machine findings and real verification runs, side by side.
#[derive(Parser)]
#[command(name = "tribunal", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    /// The change to open in the console; with none, the backlog
    pub target: Option<Target>,
    #[command(subcommand)]
    pub command: Option<Command>,
    /// With the target `.`: only what is staged
    #[arg(long, global = true, conflicts_with = "branch")]
    pub staged: bool,
    /// With the target `.`: the branch's commits too
    #[arg(long, global = true)]
    pub branch: bool,
    /// How results are printed
    #[arg(long, global = true, default_value = "text", ignore_case = true)]
    pub format: OutputFormat,
    /// Findings whose stated confidence is under this are below the floor [default: 0.6]
    #[arg(long, global = true, env = "TRIBUNAL_FLOOR", hide_env_values = true)]
    pub floor: Option<f64>,
    /// auto, terminal, dark, light, colour-blind, colour-blind-light, or one of your own
    #[arg(
        long,
        global = true,
        env = "TRIBUNAL_THEME",
        hide_env_values = true,
        hide_short_help = true
    )]
    pub theme: Option<String>,
}

/// The command that `word` is probably a mistyping of. At most one letter in three may differ.
pub fn likely_command(word: &str) -> Option<String> {
    let typed = word.to_lowercase();
    let cli = Cli::command();
    let names = cli.get_subcommands().map(clap::Command::get_name);
    let distances = names.map(|name| (strsim::damerau_levenshtein(&typed, name), name));
    let (distance, name) = distances.min()?;
    (distance <= name.len() / 3 && name != word).then(|| name.into())
}

#[derive(Subcommand)]
pub enum Command {
    /// Print the backlog: open pull requests, else local branches
    #[command(
        after_help = "Examples:\n  tribunal list --filter is:moved\n  tribunal list --search 'org:acme review-requested:@me' --console"
    )]
    List(List),
    /// Open the console on a built-in repository, with sample findings and real runs
    Demo {
        /// Only build the demo repository, in this new folder, to try commands in
        #[arg(long, value_name = "FOLDER")]
        into: Option<PathBuf>,
    },
    /// Add findings: a linter's JSON or text, SARIF, Checkstyle, rdjson, Tribunal JSON, prxref, Codex or GitHub comments
    #[command(
        after_help = "Examples:\n  ruff check --output-format sarif | tribunal import topic -\n  tribunal import 128 eslint.sarif review.json"
    )]
    Import {
        target: Target,
        /// `-` is standard input
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// The tool that wrote them, if they do not say
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
    },
    /// Print every finding, in all states
    #[command(
        after_help = "Example:\n  tribunal findings 128 --filter 'state:open severity:error' --format json"
    )]
    Findings(FindingsArguments),
    /// Confirm, drop, escalate or reopen a finding, or say that it is addressed
    #[command(
        after_help = "Examples:\n  tribunal decide 128 3f9c2a71d0 confirm\n  tribunal decide 128 3f9c,77ab drop --reason intended"
    )]
    Decide(Decide),
    /// Say what was done about a finding; the maintainer sees it, and it decides nothing
    #[command(
        after_help = "Example:\n  tribunal answer . 3f9c2a71d0 'Fixed: the list is copied first.'"
    )]
    Answer {
        target: Target,
        id: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Who answers
        #[arg(long, value_name = "NAME", default_value = "agent")]
        source: String,
    },
    /// Put a rule's findings below the floor, in every change of this repository
    #[command(
        after_help = "Examples:\n  tribunal mute ruff:E501 clippy:clippy::too_many_lines\n  tribunal mute --undo ruff:E501"
    )]
    Mute {
        /// As TOOL:RULE; with none, the muted rules are listed
        rules: Vec<ToolRule>,
        /// Unmute them instead
        #[arg(long, requires = "rules")]
        undo: bool,
    },
    /// Undo the last decision, comment or edit
    Undo {
        target: Target,
        /// Redo it instead
        #[arg(long)]
        redo: bool,
    },
    /// Split a merged finding into its claims
    Split { target: Target, id: String },
    /// Join other findings to the first
    Join {
        target: Target,
        #[arg(required = true, num_args = 2..)]
        ids: Vec<String>,
    },
    /// Run Tribunal's own review: its checks, and the model if you have chosen one
    #[command(
        after_help = "Example:\n  TRIBUNAL_MODEL=ollama:qwen3-coder tribunal review topic --deep"
    )]
    Review {
        target: Target,
        /// Add three more lenses
        #[arg(long)]
        deep: bool,
        /// Verify the change, and have the model prove and fix each error and warning
        #[arg(long)]
        verify: bool,
        /// Agree to fetch the dependencies that the change adds
        #[arg(long, requires = "verify")]
        fetch: bool,
    },
    /// Print the unchanged code that a change affects, or that a finding names
    Context {
        target: Target,
        /// Only for this place, as path or path:line
        #[arg(long, value_name = "PLACE")]
        at: Option<String>,
        /// Look up what this finding could not see; a model, if chosen, then settles it
        #[arg(long, value_name = "ID", conflicts_with = "at")]
        finding: Option<String>,
    },
    /// Run the change's tests on its base and its head, or one finding's proof
    #[command(
        after_help = "Examples:\n  tribunal verify topic\n  tribunal verify --backlog --only tests --filter -is:draft\n  tribunal verify 128 --finding 3f9c2a71d0 --proof tests/test_window.py"
    )]
    Verify(Verify),
    /// Post the review; for a local change, print it as Markdown
    #[command(
        after_help = "Examples:\n  tribunal post 128 --dry-run\n  tribunal post 128 --verdict APPROVE --yes"
    )]
    Post(Post),
    /// Fix the confirmed findings in a scratch checkout, behind a strict gate
    #[command(after_help = "Examples:\n  tribunal fix 128\n  tribunal fix apply 4b825dc.json")]
    Fix(Fix),
    /// A queue that tests changes together and lands them
    #[command(
        subcommand,
        after_help = "Example:\n  tribunal land add 128 131 && tribunal land run"
    )]
    Land(Land),
    /// Unattended review on GitHub Actions
    #[command(subcommand)]
    Ci(Ci),
    /// Chart how often you confirmed each source and rule
    Stats,
    /// Say whether the verification lane is worth running on this repository
    Assess,
    /// Check git, the store, the token, the sandbox, the runners, the model and the console's settings
    Doctor,
    /// Print a skill that teaches a coding agent to work with Tribunal
    Skill,
    /// Print a settings file with every key
    Config,
    /// Print every key of the console, with your remappings
    Keys,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    pub selection: BacklogSelection,
    /// Open it in the console instead
    #[arg(long)]
    pub console: bool,
}

#[derive(Args, Default)]
pub struct BacklogSelection {
    /// A repository, as owner/name; may be repeated
    #[arg(long)]
    pub repo: Vec<String>,
    /// A search on the forge
    #[arg(long)]
    pub search: Option<String>,
    /// Local branches, even where a remote is on a forge
    #[arg(long, conflicts_with_all = ["repo", "search"])]
    pub local: bool,
    /// Words, author:NAME, or is:moved, is:draft, is:failing, is:regression and the like
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    pub filter: String,
    /// Use the list that was last read, and do not read it again
    #[arg(long)]
    pub cached: bool,
}

impl BacklogSelection {
    pub fn query(&self) -> BacklogQuery {
        BacklogQuery {
            repos: self.repo.clone(),
            search: self.search.clone(),
            local: self.local,
        }
    }
}

#[derive(Args)]
pub struct FindingsArguments {
    pub target: Target,
    #[arg(long, allow_hyphen_values = true, help = filter::SYNTAX)]
    pub filter: Option<Filter>,
    /// severity, confidence, file, source, rule or state
    #[arg(long, default_value = "severity")]
    pub sort: SortOrder,
    /// Print the confirmed ones as a brief for a coding agent
    #[arg(long)]
    pub brief: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DecisionArgument {
    Confirm,
    Drop,
    Escalate,
    #[value(alias = "addressed")]
    Address,
    Reopen,
}

impl From<DecisionArgument> for Decision {
    fn from(argument: DecisionArgument) -> Self {
        match argument {
            DecisionArgument::Confirm => Self::Confirm,
            DecisionArgument::Drop => Self::Drop,
            DecisionArgument::Escalate => Self::Escalate,
            DecisionArgument::Address => Self::Address,
            DecisionArgument::Reopen => Self::Reopen,
        }
    }
}

#[derive(Args)]
pub struct Decide {
    pub target: Target,
    /// Its id or the start of it; several, joined by commas, are one step
    pub id: String,
    #[arg(ignore_case = true)]
    pub decision: DecisionArgument,
    /// Also decide the other findings of its rule that are in the same undecided state
    #[arg(long)]
    pub group: bool,
    /// Why it is dropped
    #[arg(long)]
    pub reason: Option<String>,
    /// The owner that its issue names, and is assigned to if the forge allows that
    #[arg(long)]
    pub owner: Option<String>,
    /// Its risk class, such as security or data_path
    #[arg(long)]
    pub risk: Option<String>,
}

#[derive(Args)]
pub struct Verify {
    #[arg(
        required_unless_present = "backlog",
        conflicts_with_all = ["backlog", "repo", "search", "local", "filter", "cached"]
    )]
    pub target: Option<Target>,
    /// Run this finding's proof
    #[arg(long, value_name = "ID")]
    pub finding: Option<String>,
    /// A test file that should pass on the base and fail on the head
    #[arg(long, value_name = "FILE", requires = "finding")]
    pub proof: Option<PathBuf>,
    /// An existing test as the proof, named as runs name it
    #[arg(
        long,
        value_name = "NAME",
        requires = "finding",
        conflicts_with = "proof"
    )]
    pub test: Option<String>,
    /// Verify only the high-risk findings
    #[arg(long, conflicts_with = "finding")]
    pub high_risk: bool,
    /// Make only these kinds of run
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub only: Vec<KindArgument>,
    /// Test every project in the repository, not only those that the change can reach
    #[arg(long)]
    pub all: bool,
    /// Run again what could be reused
    #[arg(long)]
    pub again: bool,
    /// Agree to fetch the dependencies that the change adds
    #[arg(long)]
    pub fetch: bool,
    /// Print the tests' output as they run
    #[arg(long)]
    pub log: bool,
    /// Verify every change that `list` would print, the most urgent first
    #[arg(long, conflicts_with_all = ["finding", "proof", "test", "high_risk"], help_heading = "The backlog")]
    pub backlog: bool,
    #[command(flatten, next_help_heading = "The backlog")]
    pub selection: BacklogSelection,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum KindArgument {
    Tests,
    #[value(alias = "check")]
    Checks,
    #[value(alias = "reverted_fix")]
    Reverted,
    #[value(alias = "proof")]
    Proofs,
    Lint,
    Coverage,
    Mutants,
    #[value(alias = "behavior")]
    Behaviour,
}

impl From<KindArgument> for RunKind {
    fn from(kind: KindArgument) -> Self {
        match kind {
            KindArgument::Tests => Self::Tests,
            KindArgument::Checks => Self::Check,
            KindArgument::Reverted => Self::RevertedFix,
            KindArgument::Proofs => Self::Proof,
            KindArgument::Lint => Self::Lint,
            KindArgument::Coverage => Self::Coverage,
            KindArgument::Mutants => Self::Mutants,
            KindArgument::Behaviour => Self::Behaviour,
        }
    }
}

#[derive(Args)]
pub struct Post {
    pub target: Target,
    /// APPROVE, REQUEST-CHANGES, COMMENT, superseded or wrong-approach [default: the suggested one]
    #[arg(long)]
    pub verdict: Option<Verdict>,
    /// Show what would be sent, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first. It approves only with --verdict APPROVE
    #[arg(long, short)]
    pub yes: bool,
    /// What the change does, and whether it does it
    #[arg(long)]
    pub summary: Option<String>,
    /// What should hold beyond this change
    #[arg(long)]
    pub guidance: Option<String>,
    /// Accept this commit as the head that you have reviewed
    #[arg(long, value_name = "COMMIT")]
    pub head: Option<String>,
    /// File no issue for this escalated finding
    #[arg(long, value_name = "ID")]
    pub no_issue: Vec<String>,
    /// Publish this security finding, though the repository is public
    #[arg(long, value_name = "ID")]
    pub publish: Vec<String>,
    /// Answer and resolve the bots' threads of dropped findings
    #[arg(long)]
    pub answer_dropped: bool,
    /// Resolve the threads of addressed findings
    #[arg(long)]
    pub resolve_addressed: bool,
    /// Add to the review that you began in the browser, and submit both
    #[arg(long)]
    pub join_pending: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_command_is_recognised() {
        let cases = [
            ("fndings", Some("findings")),
            ("psot", Some("post")),
            ("LIST", Some("list")),
            ("list", None),
            ("topic", None),
        ];
        for (word, expected) in cases {
            assert_eq!(likely_command(word).as_deref(), expected, "{word}");
        }
    }
}
