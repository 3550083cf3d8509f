//! The built-in Linux back end, which needs no other program and no namespaces.
//!
//! Landlock limits which files a job can open. It does not cover a file's metadata, sockets or other processes, so
//! seccomp filters cover those. A filter either refuses a system call, or *forwards* it: the kernel pauses the caller
//! and asks the supervisor, whose *responder* thread gives the answer.
//!
//! A paused caller's other threads can still change its memory and its descriptors. So wherever safety depends on
//! either, the responder takes a copy, checks the copy, and makes the call itself with that copy.

mod address;
mod call;
mod filters;
mod folders;
mod metadata;
mod responder;
mod signals;
mod sockets;
mod start;

pub(super) use self::start::start;
