//! Lets the model ask for more code before it answers. Tribunal answers from the head's git objects.

use super::session::{ModelSession, Question, ReplyQuality};
use crate::app::OpenChange;
use crate::domain::anchor::{Anchor, Lines};
use crate::domain::ids::digest;
use crate::domain::path::is_inside_checkout;
use crate::domain::text::clip;
use crate::error::Result;
use crate::review::context::{ContextFinder, RelatedCode, definitions_named, users_of};
use crate::review::prompts;
use crate::review::replies::{CodeRequest, ModelReply};

/// How often one question is asked again with more code.
const ROUNDS: usize = 2;
const REQUESTS_PER_ROUND: usize = 6;
const BYTES_PER_REQUEST: usize = 8_000;
const LINE_CHARS: usize = 400;

/// As [`ModelSession::ask`], but a reply that asks for code leads to the same question with that code.
///
/// `on_reply` gets the last reply to each question, even if the call after it fails.
pub(super) fn ask_and_show_code(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
    mut questions: Vec<Question>,
    mut on_reply: impl FnMut(&mut OpenChange, usize, ModelReply) -> Result<ReplyQuality>,
) -> Result<()> {
    let mut indices: Vec<usize> = (0..questions.len()).collect();
    let mut unfinished_replies: Vec<Option<ModelReply>> = indices.iter().map(|_| None).collect();
    let mut requested_code = vec![String::new(); questions.len()];
    for round in 0..=ROUNDS {
        let mut next_round = Vec::new();
        session.ask(open, &questions, |open, position, mut reply| {
            let index = indices[position];
            reply.requested_code.clone_from(&requested_code[index]);
            let requests = reply.requests();
            if requests.is_empty() || round == ROUNDS {
                unfinished_replies[index] = None;
                return on_reply(open, index, reply);
            }
            let mut code = String::new();
            for request in requests.iter().take(REQUESTS_PER_ROUND) {
                code += &prompts::fenced(
                    "Code that you asked for",
                    &code_for_request(open, finder, request)?,
                );
            }
            requested_code[index] += &code;
            if round + 1 == ROUNDS {
                code += prompts::NO_MORE_CODE;
            }
            next_round.push((index, extended(&questions[position], &code)));
            unfinished_replies[index] = Some(reply);
            Ok(ReplyQuality::Usable)
        })?;
        (indices, questions) = next_round.into_iter().unzip();
        if questions.is_empty() {
            break;
        }
    }
    for (index, reply) in unfinished_replies.into_iter().enumerate() {
        if let Some(reply) = reply {
            on_reply(open, index, reply)?;
        }
    }
    Ok(())
}

fn extended(question: &Question, text: &str) -> Question {
    Question {
        user: format!("{}{text}", question.user),
        cache_key: digest([&question.cache_key, text]),
        ..question.clone()
    }
}

fn code_for_request(
    open: &OpenChange,
    finder: &ContextFinder<'_>,
    request: &CodeRequest,
) -> Result<String> {
    let listing =
        |found: RelatedCode| prompts::excerpts(&found.excerpts) + &prompts::mentions(&found);
    let (subject, name, code) = match request {
        CodeRequest::Definition(name) => (
            "The definition of",
            name,
            listing(definitions_named(finder.corpus, name, BYTES_PER_REQUEST)?),
        ),
        CodeRequest::Callers(name) => (
            "The uses of",
            name,
            listing(users_of(finder.corpus, name, BYTES_PER_REQUEST)?),
        ),
        CodeRequest::File(place) => (
            "The file",
            place,
            numbered_file(open, finder, &Anchor::parse(place))?,
        ),
    };
    let code = if code.is_empty() {
        "There is none that can be shown."
    } else {
        &code
    };
    Ok(format!("{subject} {}:\n{code}", clip(name, LINE_CHARS)))
}

/// Empty if the head has no such file, or if the file may hold secrets.
fn numbered_file(open: &OpenChange, finder: &ContextFinder<'_>, place: &Anchor) -> Result<String> {
    let path = place.path().unwrap_or_default();
    let is_withheld = finder
        .subject
        .file(path)
        .is_some_and(|changed| changed.withheld.is_some());
    if !is_inside_checkout(path) || is_withheld || finder.subject.is_secret(path) {
        return Ok(String::new());
    }
    let Some(entry) = open.repo.entry(&open.change.head, path)? else {
        return Ok(String::new());
    };
    let text = open.repo.text(entry)?;
    let lines = place.lines().unwrap_or(Lines::new(1, text.len()));
    let mut listing = String::new();
    for number in lines.start..=lines.end.min(text.len()) {
        if listing.len() > BYTES_PER_REQUEST {
            listing += &format!("Cut here. The file has {} lines.\n", text.len());
            break;
        }
        listing += &format!("{number} {}\n", clip(text.line(number), LINE_CHARS));
    }
    Ok(listing)
}
