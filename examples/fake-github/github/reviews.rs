//! Reviews and their comments, with the rules by which GitHub refuses them.

use serde_json::{Value, json};

use super::shapes::now;
use super::state::{File, Pull};
use super::{Reply, Request, State};

pub const BODY_LIMIT: usize = 65_536;

/// Here GitHub's `errors` are strings, and do not say which comment is at fault.
pub fn refusal(why: &str) -> Reply {
    Reply::json(
        422,
        &json!({ "message": "Unprocessable Entity", "errors": [why], "documentation_url": "https://docs.github.com/rest" }),
    )
}

/// The hunk of `patch` that has `line` on `side`.
fn hunk_of(patch: &str, side: &str, line: u64) -> Option<usize> {
    let (mut hunk, mut old, mut new) = (0, 0, 0);
    for text in patch.split('\n') {
        if let Some(header) = text.strip_prefix("@@ -") {
            let start = |range: &str| range.split([',', ' ']).next()?.parse::<u64>().ok();
            (hunk, old, new) = (hunk + 1, start(header)?, start(header.split_once('+')?.1)?);
            continue;
        }
        let (is_old, is_new) = (text.starts_with([' ', '-']), text.starts_with([' ', '+']));
        if (side == "LEFT" && is_old && old == line) || (side == "RIGHT" && is_new && new == line) {
            return Some(hunk);
        }
        (old, new) = (old + u64::from(is_old), new + u64::from(is_new));
    }
    None
}

pub fn check_comment(files: &[File], comment: &Value) -> Result<(), &'static str> {
    let known = [
        "path",
        "body",
        "line",
        "side",
        "start_line",
        "start_side",
        "position",
        "commit_id",
    ];
    if comment
        .as_object()
        .is_none_or(|fields| fields.keys().any(|field| !known.contains(&field.as_str())))
    {
        return Err("Field is not defined on DraftPullRequestReviewThread");
    }
    if comment["body"]
        .as_str()
        .is_none_or(|body| body.trim().is_empty() || body.chars().count() > BODY_LIMIT)
    {
        return Err("Body is too long (maximum is 65536 characters), or blank");
    }
    let patch = files
        .iter()
        .find(|file| comment["path"] == file.path)
        .and_then(|file| file.patch.as_ref())
        .ok_or("Path could not be resolved")?;
    let (side, line) = (
        comment["side"].as_str().unwrap_or("RIGHT"),
        comment["line"]
            .as_u64()
            .ok_or("Line could not be resolved")?,
    );
    let hunk = hunk_of(patch, side, line).ok_or("Line could not be resolved")?;
    match comment["start_line"].as_u64() {
        Some(start) if start >= line => Err("Start line must precede the end line"),
        Some(start)
            if hunk_of(patch, comment["start_side"].as_str().unwrap_or(side), start)
                != Some(hunk) =>
        {
            Err("Start line must be part of the same hunk as the line")
        }
        _ => Ok(()),
    }
}

fn state_for(pull: &Pull, request: &Request) -> Result<&'static str, Reply> {
    let body = request.body["body"].as_str().unwrap_or_default();
    match request.body["event"].as_str() {
        _ if body.chars().count() > BODY_LIMIT => {
            Err(refusal("Body is too long (maximum is 65536 characters)"))
        }
        Some("APPROVE") if request.login() == pull.author => {
            Err(refusal("Can not approve your own pull request"))
        }
        Some("REQUEST_CHANGES") if request.login() == pull.author => {
            Err(refusal("Can not request changes on your own pull request"))
        }
        Some("REQUEST_CHANGES" | "COMMENT")
            if body.is_empty()
                && request.body["comments"]
                    .as_array()
                    .is_none_or(Vec::is_empty) =>
        {
            Err(refusal("You need to leave a comment"))
        }
        Some("APPROVE") => Ok("APPROVED"),
        Some("REQUEST_CHANGES") => Ok("CHANGES_REQUESTED"),
        Some("COMMENT") => Ok("COMMENTED"),
        Some(_) => Err(refusal(
            "Variable $event of type PullRequestReviewEvent was provided invalid value",
        )),
        None => Ok("PENDING"),
    }
}

impl State {
    pub fn is_pending(&self, review: &Value) -> bool {
        self.reviews
            .iter()
            .any(|(_, known)| known["id"] == *review && known["state"] == "PENDING")
    }

    pub fn create_review(&mut self, pull: &Pull, request: &Request) -> Result<Reply, Reply> {
        let state = state_for(pull, request)?;
        if self.reviews.iter().any(|(number, review)| {
            *number == pull.number
                && review["state"] == "PENDING"
                && review["user"]["login"] == request.login()
        }) {
            return Err(refusal(
                "User can only have one pending review per pull request",
            ));
        }
        // An old commit is accepted, so this is no guard against a head that moved.
        let commit = request.body["commit_id"].as_str().unwrap_or(&pull.head);
        let files = self
            .files(commit)
            .ok_or_else(|| refusal("The commitOID is not part of the pull request"))?;
        let comments = request.body["comments"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        comments
            .iter()
            .try_for_each(|comment| check_comment(&files, comment))
            .map_err(refusal)?;
        let mut review = self.writing(
            "pullrequestreview",
            request.login(),
            request.body["body"].as_str().unwrap_or_default(),
            &format!("pull/{}", pull.number),
        );
        review
            .as_object_mut()
            .map(|fields| fields.remove("created_at"));
        (review["state"], review["commit_id"]) = (state.into(), commit.into());
        if state != "PENDING" {
            review["submitted_at"] = now().into();
        }
        comments.iter().for_each(|comment| {
            drop(self.add_inline(pull.number, request.login(), comment, commit, &review["id"]))
        });
        self.reviews.push((pull.number, review.clone()));
        Ok(Reply::json(200, &review))
    }

    pub fn submit_review(
        &mut self,
        pull: &Pull,
        id: u64,
        request: &Request,
    ) -> Result<Reply, Reply> {
        let state = state_for(pull, request)?;
        let is_theirs = |review: &Value| {
            review["id"] == id
                && review["state"] == "PENDING"
                && review["user"]["login"] == request.login()
        };
        let (_, review) = self
            .reviews
            .iter_mut()
            .find(|(_, review)| is_theirs(review))
            .ok_or_else(|| refusal("Could not submit the review: it is not pending"))?;
        (review["state"], review["body"], review["submitted_at"]) =
            (state.into(), request.body["body"].clone(), now().into());
        Ok(Reply::json(200, review))
    }

    pub fn add_inline(
        &mut self,
        number: u64,
        login: &str,
        request: &Value,
        commit: &str,
        review: &Value,
    ) -> Value {
        let mut comment = self.writing(
            "discussion",
            login,
            request["body"].as_str().unwrap_or_default(),
            &format!("pull/{number}"),
        );
        let fields = json!({
            "path": request["path"], "line": request["line"], "original_line": request["line"], "start_line": request["start_line"], "original_start_line": request["start_line"],
            "side": request["side"].as_str().unwrap_or("RIGHT"), "start_side": request["start_side"], "commit_id": commit, "original_commit_id": commit,
            "pull_request_review_id": review, "diff_hunk": "", "position": 1, "original_position": 1, "subject_type": "line",
        });
        fields
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| comment[name] = value.clone());
        self.inline.push((number, comment.clone()));
        comment
    }
}
