//! The threads that carry effects out, so that the drawing thread never waits.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{JoinHandle, spawn};
use std::time::{Duration, Instant};

use notify::Watcher;

use super::highlight::{self, Wanted};
use super::message::{ChangeWork, Effect, Message, Outbox, ReaderWork};
use crate::app::viewing::FileReader;
use crate::app::{App, OpenChange, ResolvedChange};
use crate::error::Result;
use crate::runtime::Cancel;

/// How long cancelled tasks get to clean up once the console has closed.
const GRACE: Duration = Duration::from_millis(400);

/// The workers of one open change.
struct ChangeWorkers {
    opened: ResolvedChange,
    store_job: Sender<(Option<String>, ChangeWork)>,
    reader: Sender<ReaderWork>,
}

pub struct Workers {
    app: Arc<App>,
    outbox: Outbox,
    colours: Sender<Vec<Wanted>>,
    attendants: Option<ChangeWorkers>,
    desks: Vec<JoinHandle<()>>,
    tasks: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn new(app: &Arc<App>, sender: Sender<Message>) -> Self {
        let outbox = Outbox {
            sender,
            epoch: 0,
            closed: Cancel::new(),
        };
        let (colours, requests) = mpsc::channel();
        let replies = outbox.clone();
        spawn(move || {
            highlight::serve(&requests, |coloured| {
                replies.console(|console| {
                    console
                        .review
                        .iter_mut()
                        .for_each(move |review| review.diff.take_colours(&coloured))
                })
            });
        });
        Self {
            app: app.clone(),
            outbox,
            colours,
            attendants: None,
            desks: Vec::new(),
            tasks: Vec::new(),
        }
    }

    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    /// Wakes the console whenever anything writes to the store.
    pub fn watch_store(&self) {
        let (app, outbox) = (self.app.clone(), self.outbox.clone());
        spawn(move || {
            let (rung, rings) = mpsc::channel();
            let watch = |mut watcher: Box<dyn Watcher>| {
                watcher
                    .watch(
                        &app.notify_file().ok()?,
                        notify::RecursiveMode::NonRecursive,
                    )
                    .ok()
                    .map(|()| watcher)
            };
            let polling = notify::Config::default().with_poll_interval(Duration::from_millis(300));
            let watcher = notify::recommended_watcher(rung.clone())
                .ok()
                .and_then(|watcher| watch(Box::new(watcher)));
            // A system can run out of inotify instances.
            let _watcher =
                watcher.or_else(|| watch(Box::new(notify::PollWatcher::new(rung, polling).ok()?)));
            while outbox.sender.send(Message::Stored).is_ok() && rings.recv().is_ok() {
                std::thread::sleep(Duration::from_millis(5));
                rings.try_iter().for_each(drop);
            }
        });
    }

    pub fn start(&mut self, effect: Effect) {
        let (app, outbox) = (self.app.clone(), self.outbox.clone());
        match (effect, &self.attendants) {
            (Effect::Attend(opened, epoch), _) => self.attend(*opened, epoch),
            (Effect::Colour(wanted), _) => drop(self.colours.send(wanted)),
            (Effect::AppJob(work), _) => {
                self.track(spawn(move || outbox.report(work(&app, &outbox))))
            }
            (Effect::Browse(url), _) => {
                drop(spawn(move || outbox.report(super::desktop::browse(&url))))
            }
            (Effect::StoreJob(name, work), Some(attendants)) => {
                drop(attendants.store_job.send((name, work)))
            }
            (Effect::Read(work), Some(attendants)) => drop(attendants.reader.send(work)),
            (Effect::Task(work), Some(ChangeWorkers { opened, .. })) => {
                let opened = opened.clone();
                self.track(spawn(move || {
                    outbox.report(
                        OpenChange::new(&app, &opened)
                            .and_then(|mut open| work(&mut open, &outbox)),
                    )
                }));
            }
            (Effect::Background(work), Some(ChangeWorkers { opened, .. })) => {
                let opened = opened.clone();
                spawn_behind(move || {
                    outbox.report(
                        OpenChange::new(&app, &opened)
                            .and_then(|mut open| work(&mut open, &outbox)),
                    )
                });
            }
            (Effect::Survey(work), Some(ChangeWorkers { opened, .. })) => {
                let opened = opened.clone();
                spawn_behind(move || {
                    outbox
                        .report(FileReader::new(&opened).and_then(|reader| work(&reader, &outbox)))
                });
            }
            _ => {}
        }
    }

    fn track(&mut self, task: JoinHandle<()>) {
        self.tasks.retain(|task| !task.is_finished());
        self.tasks.push(task);
    }

    fn attend(&mut self, opened: ResolvedChange, epoch: u64) {
        self.outbox.closed.cancel();
        (self.outbox.epoch, self.outbox.closed) = (epoch, Cancel::new());
        let ((store_job, jobs), (reader, reads)) = (mpsc::channel(), mpsc::channel::<ReaderWork>());
        let (app, outbox, for_desk) = (self.app.clone(), self.outbox.clone(), opened.clone());
        self.desks.retain(|store_job| !store_job.is_finished());
        self.desks.push(spawn(move || {
            serve_desk(|| OpenChange::new(&app, &for_desk), &jobs, &outbox)
        }));
        let (outbox, for_reader) = (self.outbox.clone(), opened.clone());
        spawn(move || {
            let serve = |reader: FileReader| {
                // The newest request is for what is on screen now.
                let mut waiting = Vec::new();
                while let Some(work) = waiting.pop().or_else(|| reads.recv().ok()) {
                    outbox.report(work(&reader, &outbox));
                    waiting.extend(reads.try_iter());
                }
            };
            outbox.report(FileReader::new(&for_reader).map(serve));
        });
        self.attendants = Some(ChangeWorkers {
            opened,
            store_job,
            reader,
        });
    }

    /// Waits until every decision and draft is saved.
    pub fn finish(mut self) {
        self.outbox.closed.cancel();
        self.attendants = None;
        self.desks
            .drain(..)
            .for_each(|store_job| drop(store_job.join()));
        let started = Instant::now();
        while started.elapsed() < GRACE && self.tasks.iter().any(|task| !task.is_finished()) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Starts a thread that gives way to keys and colours.
fn spawn_behind(work: impl FnOnce() + Send + 'static) {
    spawn(move || {
        // Only on Linux does this lower the calling thread alone.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
        work();
    });
}

fn serve_desk(
    open_change: impl Fn() -> Result<OpenChange>,
    jobs: &Receiver<(Option<String>, ChangeWork)>,
    outbox: &Outbox,
) {
    let mut open = None;
    let mut waiting = std::collections::VecDeque::new();
    while let Some((name, work)) = waiting.pop_front().or_else(|| jobs.recv().ok()) {
        waiting.extend(jobs.try_iter());
        if name.is_some() && waiting.iter().any(|(later, _)| *later == name) {
            continue;
        }
        // A store that could not be opened is tried again for each job, so that mending it is enough.
        let result = open
            .take()
            .map_or_else(&open_change, Ok)
            .and_then(|opened| work(open.insert(opened), outbox));
        if let Err(error) = &result {
            let error = error.clone();
            outbox.review(|review, _| review.findings.desk_failed(error));
        }
        outbox.report(result);
    }
}
