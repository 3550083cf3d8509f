//! The threads that do the console's work, so that the drawing thread never waits.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{JoinHandle, sleep, spawn};
use std::time::{Duration, Instant};

use notify::{PollWatcher, RecursiveMode, Watcher};

use super::console::Console;
use super::desktop;
use super::highlight::{self, ColourRequest};
use super::message::{ChangeJob, Message, OpeningId, Outbox, ReaderJob, StoreJob, Work};
use crate::app::viewing::FileReader;
use crate::app::{App, OpenChange, ResolvedChange, seen};
use crate::error::{Error, Result};

/// How long cancelled tasks get to clean up once the console has closed.
const CLEAN_UP_TIME: Duration = Duration::from_millis(400);
const CLEAN_UP_POLL: Duration = Duration::from_millis(5);
/// Writes to the store that come this close together wake the console once.
const WRITE_BURST: Duration = Duration::from_millis(5);
/// How often the store is checked on a system that cannot report changes to files.
const STORE_POLL: Duration = Duration::from_millis(300);

/// The two threads that serve the open change. They end when this is dropped.
struct ChangeWorkers {
    resolved: ResolvedChange,
    store_jobs: Sender<StoreJob<Console>>,
    reader_jobs: Sender<ReaderJob<Console>>,
}

pub struct Workers {
    app: Arc<App>,
    outbox: Outbox<Console>,
    colour_requests: Sender<Vec<ColourRequest>>,
    change: Option<ChangeWorkers>,
    /// Includes those of changes that are closed, which may still be saving.
    store_threads: Vec<JoinHandle<()>>,
    tasks: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn new(app: &Arc<App>, outbox: Outbox<Console>) -> Self {
        let (colour_requests, requests) = mpsc::channel();
        let replies = outbox.clone();
        spawn(move || {
            highlight::serve(&requests, |coloured| {
                replies.reply(move |console| {
                    console.with_review(|review, _| review.diff.set_colours(&coloured))
                });
            });
        });
        Self {
            app: app.clone(),
            outbox,
            colour_requests,
            change: None,
            store_threads: Vec::new(),
            tasks: Vec::new(),
        }
    }

    /// Wakes the console whenever any process writes to the store.
    pub fn watch_store(&self) {
        let app = self.app.clone();
        let outbox = self.outbox.clone();
        spawn(move || {
            let (sender, writes) = mpsc::channel();
            let watcher = watch_notify_file(&app, sender);
            // This first message covers whatever was written before the watch began.
            outbox.send(Message::StoreChanged);
            if let Err(error) = &watcher {
                tracing::debug!(%error, "writes by other processes will not appear by themselves");
            }
            while writes.recv().is_ok() {
                sleep(WRITE_BURST);
                while writes.try_recv().is_ok() {}
                outbox.send(Message::StoreChanged);
            }
        });
    }

    pub fn start(&mut self, work: Work<Console>) {
        let app = self.app.clone();
        let outbox = self.outbox.clone();
        match (work, &self.change) {
            (Work::SwitchChange(resolved, opening_id), _) => {
                self.switch_change(*resolved, opening_id)
            }
            (Work::Colour(requests), _) => send_to_worker(&self.colour_requests, requests),
            (Work::App(job), _) => self.spawn_task(move || outbox.report(job(&app, &outbox))),
            (Work::Browse(url), _) => {
                spawn(move || outbox.report(desktop::browse(&url)));
            }
            (Work::Store(job), Some(change)) => send_to_worker(&change.store_jobs, job),
            (Work::ReadVisible(job), Some(change)) => send_to_worker(&change.reader_jobs, job),
            (Work::Task(job), Some(change)) => {
                let resolved = change.resolved.clone();
                self.spawn_task(move || run_change_job(&app, &resolved, job, &outbox));
            }
            (Work::LowPriorityTask(job), Some(change)) => {
                let resolved = change.resolved.clone();
                spawn_at_low_priority(move || run_change_job(&app, &resolved, job, &outbox));
            }
            (Work::ReadAll(job), Some(change)) => {
                let resolved = change.resolved.clone();
                spawn_at_low_priority(move || {
                    let reader = FileReader::new(&resolved);
                    outbox.report(reader.and_then(|reader| job(&reader, &outbox)));
                });
            }
            (_, None) => tracing::debug!("a job was dropped, because no change is open"),
        }
    }

    /// Starts a thread that gets some time to clean up when the console closes.
    fn spawn_task(&mut self, task: impl FnOnce() + Send + 'static) {
        self.tasks.retain(|task| !task.is_finished());
        self.tasks.push(spawn(task));
    }

    fn switch_change(&mut self, resolved: ResolvedChange, opening_id: OpeningId) {
        self.outbox.opening_id = opening_id;
        self.change = Some(ChangeWorkers {
            store_jobs: self.spawn_store_thread(resolved.clone()),
            reader_jobs: self.spawn_reader_thread(resolved.clone()),
            resolved,
        });
    }

    fn spawn_store_thread(&mut self, resolved: ResolvedChange) -> Sender<StoreJob<Console>> {
        let (sender, jobs) = mpsc::channel();
        let app = self.app.clone();
        let outbox = self.outbox.clone();
        self.store_threads.retain(|thread| !thread.is_finished());
        self.store_threads.push(spawn(move || {
            serve_store_jobs(&app, &resolved, &jobs, &outbox)
        }));
        sender
    }

    fn spawn_reader_thread(&self, resolved: ResolvedChange) -> Sender<ReaderJob<Console>> {
        let (sender, jobs) = mpsc::channel();
        let outbox = self.outbox.clone();
        spawn(move || outbox.report(serve_reader_jobs(&resolved, &jobs, &outbox)));
        sender
    }

    /// Waits until every decision and draft is saved.
    pub fn finish(mut self) {
        self.change = None;
        for thread in self.store_threads {
            if thread.join().is_err() {
                tracing::debug!("a store thread panicked");
            }
        }
        let started = Instant::now();
        while started.elapsed() < CLEAN_UP_TIME && !self.tasks.iter().all(JoinHandle::is_finished) {
            sleep(CLEAN_UP_POLL);
        }
    }
}

fn send_to_worker<T>(worker: &Sender<T>, job: T) {
    // A worker ends early only after it has reported why.
    if worker.send(job).is_err() {
        tracing::debug!("a job was dropped, because its worker has ended");
    }
}

fn spawn_at_low_priority(work: impl FnOnce() + Send + 'static) {
    spawn(move || {
        // On other systems this would slow the whole process, not only this thread.
        #[cfg(target_os = "linux")]
        if let Err(error) = rustix::process::nice(10) {
            tracing::debug!(%error, "a thread's priority could not be lowered");
        }
        work();
    });
}

/// `sender` gets an event for each write to the store, for as long as the returned watcher is kept.
fn watch_notify_file(
    app: &App,
    sender: Sender<notify::Result<notify::Event>>,
) -> Result<Box<dyn Watcher>> {
    let path = app.notify_file()?;
    if let Ok(mut watcher) = notify::recommended_watcher(sender.clone())
        && watcher.watch(&path, RecursiveMode::NonRecursive).is_ok()
    {
        return Ok(Box::new(watcher));
    }
    tracing::debug!("polling the store; the system may have run out of inotify instances");
    let config = notify::Config::default().with_poll_interval(STORE_POLL);
    let mut watcher = PollWatcher::new(sender, config).map_err(cannot_watch)?;
    watcher
        .watch(&path, RecursiveMode::NonRecursive)
        .map_err(cannot_watch)?;
    Ok(Box::new(watcher))
}

fn cannot_watch(error: notify::Error) -> Error {
    Error::unfinished(format!("the store cannot be watched: {error}")).caused_by(error)
}

fn run_change_job(
    app: &Arc<App>,
    resolved: &ResolvedChange,
    job: ChangeJob<Console>,
    outbox: &Outbox<Console>,
) {
    let open = seen::open_change(app, resolved);
    outbox.report(open.and_then(|mut open| job(&mut open, outbox)));
}

/// Runs the newest job first, because that one is for what is on screen now.
fn serve_reader_jobs(
    resolved: &ResolvedChange,
    jobs: &Receiver<ReaderJob<Console>>,
    outbox: &Outbox<Console>,
) -> Result<()> {
    let reader = FileReader::new(resolved)?;
    let mut waiting = Vec::new();
    while let Some(job) = waiting.pop().or_else(|| jobs.recv().ok()) {
        outbox.report(job(&reader, outbox));
        waiting.extend(jobs.try_iter());
    }
    Ok(())
}

fn serve_store_jobs(
    app: &Arc<App>,
    resolved: &ResolvedChange,
    jobs: &Receiver<StoreJob<Console>>,
    outbox: &Outbox<Console>,
) {
    let mut open: Option<OpenChange> = None;
    let mut waiting: VecDeque<StoreJob<Console>> = VecDeque::new();
    while let Some(StoreJob { name, job }) = waiting.pop_front().or_else(|| jobs.recv().ok()) {
        waiting.extend(jobs.try_iter());
        let is_replaced = name.is_some() && waiting.iter().any(|later| later.name == name);
        if is_replaced {
            continue;
        }
        // If the store cannot be opened, each job tries again, so that the user need only repair the store.
        let result = match &mut open {
            Some(open) => job(open, outbox),
            None => {
                seen::open_change(app, resolved).and_then(|opened| job(open.insert(opened), outbox))
            }
        };
        if let Err(error) = result {
            let for_pane = error.clone();
            outbox.reply_to_review(|review, _| review.findings.store_job_failed(for_pane));
            outbox.send(Message::Failed(error));
        }
    }
}
