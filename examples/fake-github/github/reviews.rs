//! Reviews and their comments, with the rules by which GitHub refuses them. An error here is GitHub's reason.

use serde_json::{Value, json};

use super::message::{BODY_LIMIT, Reply, Request};
use super::shapes::{copy_fields, now};
use super::state::{File, Pull, State};

const COMMENT_FIELDS: [&str; 8] = [
    "path",
    "body",
    "line",
    "side",
    "start_line",
    "start_side",
    "position",
    "commit_id",
];

/// The number of the hunk of `patch` that has `line` on `side`.
fn hunk_of(patch: &str, side: &str, line: u64) -> Option<usize> {
    let (own_sign, range_start) = match side {
        "LEFT" => ('-', "@@ -"),
        "RIGHT" => ('+', " +"),
        _ => return None,
    };
    let mut hunk = 0;
    let mut current_line = 0;
    for text in patch.split('\n') {
        if text.starts_with("@@ -") {
            let (_, range) = text.split_once(range_start)?;
            current_line = range.split([',', ' ']).next()?.parse().ok()?;
            hunk += 1;
        } else if text.starts_with([' ', own_sign]) {
            if current_line == line {
                return Some(hunk);
            }
            current_line += 1;
        }
    }
    None
}

pub fn check_comment(files: &[File], comment: &Value) -> Result<(), &'static str> {
    let has_only_known_fields = comment.as_object().is_some_and(|fields| {
        fields
            .keys()
            .all(|name| COMMENT_FIELDS.contains(&name.as_str()))
    });
    if !has_only_known_fields {
        return Err("Field is not defined on DraftPullRequestReviewThread");
    }
    let body = comment["body"].as_str().unwrap_or_default();
    if body.trim().is_empty() || body.chars().count() > BODY_LIMIT {
        return Err("Body is too long (maximum is 65536 characters), or blank");
    }
    let file = files.iter().find(|file| comment["path"] == file.path);
    let patch = file
        .and_then(|file| file.patch.as_ref())
        .ok_or("Path could not be resolved")?;
    let side = comment["side"].as_str().unwrap_or("RIGHT");
    let line = comment["line"]
        .as_u64()
        .ok_or("Line could not be resolved")?;
    let hunk = hunk_of(patch, side, line).ok_or("Line could not be resolved")?;
    let Some(start_line) = comment["start_line"].as_u64() else {
        return Ok(());
    };
    if start_line >= line {
        return Err("Start line must precede the end line");
    }
    let start_side = comment["start_side"].as_str().unwrap_or(side);
    if hunk_of(patch, start_side, start_line) != Some(hunk) {
        return Err("Start line must be part of the same hunk as the line");
    }
    Ok(())
}

fn comments_in(request: &Request) -> &[Value] {
    request.body["comments"]
        .as_array()
        .map_or(&[], Vec::as_slice)
}

/// The state that the request's `event` gives a review.
fn state_for(pull: &Pull, request: &Request) -> Result<&'static str, &'static str> {
    let body = request.text("body");
    if body.chars().count() > BODY_LIMIT {
        return Err("Body is too long (maximum is 65536 characters)");
    }
    let is_own = request.login() == pull.author;
    let is_empty = body.is_empty() && comments_in(request).is_empty();
    match request.body["event"].as_str() {
        Some("APPROVE") if is_own => Err("Can not approve your own pull request"),
        Some("REQUEST_CHANGES") if is_own => {
            Err("Can not request changes on your own pull request")
        }
        Some("REQUEST_CHANGES" | "COMMENT") if is_empty => Err("You need to leave a comment"),
        Some("APPROVE") => Ok("APPROVED"),
        Some("REQUEST_CHANGES") => Ok("CHANGES_REQUESTED"),
        Some("COMMENT") => Ok("COMMENTED"),
        Some(_) => Err("Variable $event of type PullRequestReviewEvent was provided invalid value"),
        None => Ok("PENDING"),
    }
}

fn is_pending_by(review: &Value, login: &str) -> bool {
    review["state"] == "PENDING" && review["user"]["login"] == login
}

impl State {
    pub fn is_pending(&self, review_id: &Value) -> bool {
        self.reviews
            .iter()
            .any(|(_, review)| review["id"] == *review_id && review["state"] == "PENDING")
    }

    pub fn create_review(&mut self, pull: &Pull, request: &Request) -> Result<Reply, &'static str> {
        let login = request.login();
        let state = state_for(pull, request)?;
        let mut reviews = self.reviews.iter();
        if reviews.any(|(number, review)| *number == pull.number && is_pending_by(review, login)) {
            return Err("User can only have one pending review per pull request");
        }
        // An old commit is accepted, so this is no guard against a head that moved.
        let commit = request.body["commit_id"].as_str().unwrap_or(&pull.head);
        let files = self
            .files(pull, commit)
            .ok_or("The commitOID is not part of the pull request")?;
        for comment in comments_in(request) {
            check_comment(&files, comment)?;
        }

        let page = format!("pull/{}", pull.number);
        let mut review = self.authored("pullrequestreview", login, request.text("body"), &page);
        if let Some(fields) = review.as_object_mut() {
            fields.remove("created_at");
        }
        review["state"] = state.into();
        review["commit_id"] = commit.into();
        if state != "PENDING" {
            review["submitted_at"] = now().into();
        }
        for comment in comments_in(request) {
            self.add_inline(pull.number, login, comment, commit, &review["id"]);
        }
        self.reviews.push((pull.number, review.clone()));
        Ok(Reply::json(200, &review))
    }

    pub fn submit_review(
        &mut self,
        pull: &Pull,
        id: u64,
        request: &Request,
    ) -> Result<Reply, &'static str> {
        let state = state_for(pull, request)?;
        let (_, review) = self
            .reviews
            .iter_mut()
            .find(|(_, review)| review["id"] == id && is_pending_by(review, request.login()))
            .ok_or("Could not submit the review: it is not pending")?;
        review["state"] = state.into();
        review["body"] = request.body["body"].clone();
        review["submitted_at"] = now().into();
        Ok(Reply::json(200, review))
    }

    /// Adds a comment with the place and body in `fields` to the pull request `number`.
    pub fn add_inline(
        &mut self,
        number: u64,
        login: &str,
        fields: &Value,
        commit: &str,
        review_id: &Value,
    ) -> &mut Value {
        let body = fields["body"].as_str().unwrap_or_default();
        let mut comment = self.authored("discussion", login, body, &format!("pull/{number}"));
        let place = json!({
            "path": fields["path"], "subject_type": "line", "diff_hunk": "",
            "line": fields["line"], "original_line": fields["line"],
            "start_line": fields["start_line"], "original_start_line": fields["start_line"],
            "side": fields["side"].as_str().unwrap_or("RIGHT"), "start_side": fields["start_side"],
            "commit_id": commit, "original_commit_id": commit,
            "position": 1, "original_position": 1, "pull_request_review_id": review_id,
        });
        copy_fields(&mut comment, &place);
        let index = self.inline.len();
        self.inline.push((number, comment));
        &mut self.inline[index].1
    }
}
