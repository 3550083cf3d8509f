//! The one table of actions. Dispatch, remapping, the footer, the palette, help and `docs/keys.md` all read it.

/// Actions that belong together. Each screen or overlay takes the keys of some groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Group {
    Triage,
    Evidence,
    Reading,
    Moving,
    General,
    Backlog,
    Verdict,
    Thread,
    Typing,
}

pub struct Definition {
    pub action: Action,
    /// Its name in the settings.
    pub name: &'static str,
    pub group: Group,
    pub keys: &'static [&'static str],
    /// A word or two, for the footer.
    pub label: &'static str,
    pub help: &'static str,
}

/// Defines `Action` and `ACTIONS`. Each row has the variant, the name, the default keys, the label and the help.
macro_rules! actions {
    ($($group:ident { $($action:ident $name:literal [$($key:literal),*] $label:literal $help:literal)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action { $($($action,)*)* }

        pub const ACTIONS: &[Definition] = &[$($(
            Definition { action: Action::$action, name: $name, group: Group::$group, keys: &[$($key),*], label: $label, help: $help },
        )*)*];
    };
}

actions! {
    Triage {
        Confirm "confirm" ["a"] "confirm" "confirm the finding, and go to the next open one"
        Drop "drop" ["d"] "drop" "drop it, and go on"
        Escalate "escalate" ["e"] "escalate" "escalate it, queue its verification, and go on"
        Address "addressed" [";"] "addressed" "say that a later head has dealt with it, and go on"
        DropWithReason "drop_with_reason" ["D"] "drop, saying why" "drop it with a reason"
        Reopen "reopen" ["U"] "reopen" "make it undecided again"
        DecideAll "decide_all" ["A"] "decide all" "decide every undecided finding in the list, as one step"
        ConfirmGroup "confirm_group" ["*"] "confirm group" "confirm the finding with the others of its rule"
        DropGroup "drop_group" ["#"] "drop group" "drop the finding with the others of its rule"
        Mute "mute" ["H"] "mute" "mute the finding's rule in this repository, or unmute it"
        Groups "groups" ["B"] "groups" "give each rule's findings one row, or list them one by one"
        Undo "undo" ["u"] "undo" "undo the last step"
        Redo "redo" ["ctrl-r"] "redo" "redo it"
        Next "next" ["n"] "next" "next finding, or next match during a search"
        Previous "previous" ["N"] "previous" "previous finding or match"
        BelowFloor "below_floor" ["b"] "below floor" "step through the doubtful findings, below the confidence floor"
        RaiseFloor "raise_floor" ["+", "="] "raise floor" "raise the confidence floor"
        LowerFloor "lower_floor" ["-"] "lower floor" "lower it"
        Filter "filter" ["F"] "filter" "filter the findings"
        Sort "sort" ["S"] "sort" "sort the findings"
        Comment "comment" ["c"] "comment" "comment on the line or the range"
        Suggest "suggest" ["s"] "suggest" "suggest other code for the line or the range"
        Range "range" ["V"] "range" "select a range of lines"
        Edit "edit" ["i"] "edit" "edit the finding: text, severity, line, drop reason, owner"
        Drafts "drafts" ["W"] "unsaved" "go back to text that you began and did not save"
        Split "split_finding" ["K"] "split" "split a merged finding into its claims"
        Join "join_findings" ["J"] "join" "join another finding to this one"
        Post "post" ["p"] "post" "compose the verdict, preview it and post it"
        Brief "copy_brief" ["Y"] "copy brief" "copy the confirmed findings as a brief for a coding agent"
    }
    Evidence {
        Run "run" ["r"] "run" "run the change's tests and the finding's proof, or reuse their runs"
        RunAgain "run_again" ["ctrl-g"] "run again" "run them again, and reuse nothing"
        RunHighRisk "run_high_risk" ["R"] "high risk" "verify only the high-risk findings"
        Prove "prove" ["P"] "proof" "give the finding a proof: write one, or choose a file or a test"
        Observations "observations" ["O"] "observations" "list the behaviour differences, the edits that the tests miss, and the lines that no test ran"
        NextMissed "next_not_run" ["."] "not run" "next changed lines that no test ran"
        PreviousMissed "previous_not_run" [","] "not run" "previous changed lines that no test ran"
        LineTests "tests_of_line" ["L"] "tests" "list the tests that run this line"
        MakeTest "make_test" ["I"] "as test" "turn a behaviour difference into a test, to post, to run as a proof or to copy"
        RunInCi "run_in_ci" [] "run in CI" "send the finding's verification to CI"
        Review "review" ["m"] "review" "run Tribunal's own review"
        DeepReview "deep_review" ["M"] "deep review" "run it with three more lenses"
        LookUp "look_up" ["f"] "look up" "look up what the finding could not see"
        Affected "affected" ["x"] "affected" "list the unchanged code that this line affects"
        Conversation "conversation" ["v"] "conversation" "description, issues, commits, checks and threads"
        Fix "fix" [] "fix" "have the confirmed findings fixed, and test the fix"
        Land "land" [] "land" "add this change to the landing queue"
    }
    Reading {
        Overview "overview" ["1"] "overview" "what the change is for, its files, how much needs reading, and what the runs show"
        NextHunk "next_hunk" ["]"] "next hunk" "next hunk"
        PreviousHunk "previous_hunk" ["["] "previous hunk" "previous hunk"
        NextFile "next_file" ["}"] "next file" "next file"
        PreviousFile "previous_file" ["{"] "previous file" "previous file"
        FindFile "find_file" ["ctrl-p"] "find file" "go to a file by name"
        GoToLine "go_to_line" [] "line" "go to a line of this file by its number"
        Tree "file_tree" ["T"] "tree" "show or hide the file tree"
        Viewed "viewed" ["space"] "viewed" "mark the file as viewed, and go to the next"
        WholeFile "whole_file" ["z"] "whole file" "show the whole file, or only its hunks"
        Folds "folds" ["~"] "folds" "show or fold the lines that were only moved, reformatted or renamed"
        WhiteSpace "white_space" ["ctrl-w"] "white space" "ignore changes in white space, or show them again"
        Definition "definition" [">"] "definition" "go to the definition of a name on this line"
        JumpBack "jump_back" ["<"] "jump back" "go back to where you were before that"
        Blame "blame" ["@"] "blame" "show the commit that last touched this line"
        SplitView "split_view" ["t"] "split" "split or unified view"
        Wrap "wrap" ["w"] "wrap" "wrap long lines or not"
        Left "left" ["h", "left"] "old side" "go to the old side of the split view, or scroll left"
        Right "right" ["l", "right"] "new side" "go to its new side, or scroll right"
        Parts "commits" ["C"] "commits" "one commit at a time, or what is new since your review"
        NextPane "next_pane" ["tab"] "pane" "next pane"
        PreviousPane "previous_pane" ["backtab"] "pane" "previous pane"
        Zoom "zoom" ["Z"] "zoom" "give the pane the whole screen"
        OpenEditor "editor" ["E"] "editor" "open the file in your editor"
    }
    Moving {
        Down "down" ["j", "down"] "down" "down"
        Up "up" ["k", "up"] "up" "up"
        PageDown "page_down" ["ctrl-d", "pagedown"] "page down" "half a page down"
        PageUp "page_up" ["ctrl-u", "pageup"] "page up" "half a page up"
        Top "top" ["g", "home"] "top" "to the start"
        Bottom "bottom" ["G", "end"] "end" "to the end"
    }
    General {
        Enter "open" ["enter"] "open" "expand context, unfold a file, or open what is selected"
        Search "search" ["/"] "search" "search the diff, or filter the backlog"
        Palette "palette" [":"] "palette" "find any action by name"
        Browse "browser" ["o"] "browser" "open it in the browser"
        Copy "copy" ["y"] "copy" "copy the lines, the finding, the run or the text shown"
        Refresh "refresh" ["ctrl-l", "f5"] "refresh" "read it again, and take up a new head"
        Cancel "cancel" ["X"] "cancel" "cancel what is running"
        Stats "stats" ["%"] "stats" "your record with each source and rule"
        Queue "queue" ["Q"] "queue" "the landing queue"
        Help "help" ["?"] "help" "this list"
        Escape "escape" ["esc"] "close" "close, end a search or range, or cancel a run; typed text is kept"
        Back "back" ["q"] "back" "back, or quit"
        Quit "quit" ["ctrl-c"] "quit" "quit"
        Suspend "suspend" ["ctrl-z"] "suspend" "suspend"
    }
    Backlog {
        VerifyBacklog "verify_backlog" ["r"] "verify all" "verify every listed change in the background, the most urgent first"
        Narrow "narrow" ["F"] "filter" "filter by a common choice"
    }
    Verdict {
        NextVerdict "next_verdict" ["v"] "verdict" "choose another verdict"
        Summary "summary" ["s"] "summary" "edit the summary"
        Guidance "guidance" ["d"] "guidance" "edit the durable guidance"
        Send "send" ["p"] "post" "post what the preview shows, after one confirmation"
    }
    Thread {
        Reply "reply" ["c"] "reply" "reply to the thread"
        Resolve "resolve" ["x"] "resolve" "resolve it"
    }
    Typing {
        Save "save" ["ctrl-s"] "save" "save the text"
        Severity "severity" ["ctrl-t"] "severity" "change a comment's severity, or make it a question"
        External "external_editor" ["ctrl-o"] "editor" "go on in your editor"
    }
}

impl Action {
    pub fn definition(self) -> &'static Definition {
        &ACTIONS[self as usize]
    }
}

/// The groups whose keys work on each screen. If two groups bind a key, the earlier one gets it.
pub const REVIEW: &[Group] = &[
    Group::Triage,
    Group::Evidence,
    Group::Reading,
    Group::Moving,
    Group::General,
];
pub const BACKLOG: &[Group] = &[Group::Backlog, Group::Moving, Group::General];
pub const COMPOSER: &[Group] = &[Group::Verdict, Group::Moving, Group::General];
pub const PAGER: &[Group] = &[Group::Thread, Group::Moving, Group::General];
