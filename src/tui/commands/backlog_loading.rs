//! Jobs that fill the backlog screen.

use crate::app::backlog::{self, Backlog, BacklogQuery};
use crate::domain::backlog::BacklogRow;
use crate::domain::backlog::RowResults;
use crate::tui::backlog::BacklogScreen;
use crate::tui::console::{Console, Ui};

/// Shows the rows that were last read, and refreshes them in the background.
pub fn show(console: &mut Console, query: BacklogQuery, cached: Backlog, results: RowResults) {
    console.backlog = Some(BacklogScreen::new(query, cached, results));
    console.with_backlog(refresh);
}

/// Reads the backlog from the forge.
pub fn refresh(screen: &mut BacklogScreen, ui: &mut Ui) {
    if screen.is_refreshing {
        return;
    }
    screen.is_refreshing = true;
    let query = screen.query.clone();
    ui.app_job(move |app, outbox| {
        let show_so_far = |so_far| {
            outbox.reply(|console| console.with_backlog(|screen, _| screen.set_backlog(so_far)))
        };
        let refreshed = backlog::refresh_backlog(app, &query, Some(&show_so_far));
        outbox.reply(|console| {
            console.with_backlog(|screen, ui| {
                screen.finish_refresh(refreshed);
                load_results(screen, ui);
                prefetch(screen, ui, screen.selected);
            });
        });
        Ok(())
    });
}

/// Reads the backlog from the store alone, to show the decisions that were made since.
pub fn reload(screen: &mut BacklogScreen, ui: &mut Ui) {
    let query = screen.query.clone();
    ui.app_job(move |app, outbox| {
        let cached = backlog::cached_backlog(app, &query)?;
        outbox.reply(|console| {
            console.with_backlog(|screen, ui| {
                screen.set_cached(cached);
                load_results(screen, ui);
            });
        });
        Ok(())
    });
}

/// Reads what the rows' runs show. Only one such job runs at a time, so that an old answer never replaces a newer one.
pub fn load_results(screen: &mut BacklogScreen, ui: &mut Ui) {
    let Some(rows) = screen.begin_loading_results() else {
        return;
    };
    ui.app_job(move |app, outbox| {
        let results = backlog::current_results(app, &rows);
        outbox.reply(|console| {
            console.with_backlog(|screen, ui| {
                let is_outdated = screen.end_loading_results();
                if is_outdated {
                    load_results(screen, ui);
                    return;
                }
                match results {
                    Ok(results) => screen.set_results(results),
                    Err(error) => ui.fail(&error),
                }
            });
        });
        Ok(())
    });
}

/// Fetches the pull request at `index` of the list, so that it opens at once.
pub fn prefetch(screen: &mut BacklogScreen, ui: &mut Ui, index: usize) {
    let Some(target) = screen.take_for_prefetch(index) else {
        return;
    };
    ui.app_job(move |app, _| {
        // Opening the change will try again, and tell the user if that fails too.
        if let Err(error) = backlog::prefetch(app, &target) {
            tracing::debug!(%target, %error, "prefetching failed");
        }
        Ok(())
    });
}

/// Reads the selected change's files, findings and runs, unless that is done or another such job is running.
pub fn request_preview(screen: &mut BacklogScreen, ui: &mut Ui) {
    let is_wanted = |row: &&BacklogRow| {
        !screen.preview.is_loading && screen.preview.requested.as_ref() != Some(&row.key)
    };
    let Some(row) = screen.current().filter(is_wanted).cloned() else {
        return;
    };
    screen.preview.requested = Some(row.key.clone());
    screen.preview.is_loading = true;
    let to_fetch = if screen.is_refreshing {
        None
    } else {
        screen.take_for_prefetch(screen.selected)
    };
    ui.app_job(move |app, outbox| {
        let fetched = to_fetch.map_or(Ok(()), |target| backlog::prefetch(app, &target));
        let loaded = fetched.and_then(|()| backlog::preview(app, &row)).unwrap_or_else(|error| {
            tracing::debug!(target = %row.target, %error, "the preview has only what the row has");
            None
        });
        outbox.reply(|console| {
            console.with_backlog(|screen, _| {
                screen.preview.is_loading = false;
                screen.preview.loaded = loaded;
            });
        });
        Ok(())
    });
}
