//! The debug log that users can turn on, and the report that is printed after a panic.

use std::sync::Mutex;

use crate::error::{ErrorContext, Result};

/// The variable that names the file to append the debug log to.
const LOG_VARIABLE: &str = "TRIBUNAL_LOG";

/// Starts the debug log, if the user asked for one. It goes to a file because the console owns the terminal.
pub fn start_log() -> Result<()> {
    use std::os::unix::fs::OpenOptionsExt;
    use tracing_subscriber::filter::{LevelFilter, Targets};
    use tracing_subscriber::layer::SubscriberExt;

    let Some(path) = std::env::var_os(LOG_VARIABLE).filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let mut options = std::fs::File::options();
    let file = options
        .create(true)
        .append(true)
        .mode(0o600)
        .open(&path)
        .context(format!("{LOG_VARIABLE}={}", path.display()))?;
    // Libraries are left out, since an HTTP client's log can hold a token.
    let only_tribunal = Targets::new().with_target("tribunal", LevelFilter::DEBUG);
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(LevelFilter::DEBUG)
        .with_writer(Mutex::new(file))
        .finish()
        .with(only_tribunal);
    tracing::subscriber::set_global_default(subscriber).expect("the log is started only once");
    Ok(())
}

/// Has color-eyre report panics. Its hook is built only when one happens, so that start-up stays quick.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let mut builder = color_eyre::config::HookBuilder::default()
            .panic_section(format!("This is a fault in Tribunal. Every decision that was shown as saved is safe.\nTo record what leads to it, run the command again with {LOG_VARIABLE}=FILE."));
        if !std::io::IsTerminal::is_terminal(&std::io::stderr()) {
            builder = builder.theme(color_eyre::config::Theme::new());
        }
        tracing::error!(%panic);
        match builder.try_into_hooks() {
            Ok((hook, _)) => eprintln!("{}", hook.panic_report(panic)),
            Err(_) => eprintln!("{panic}"),
        }
    }));
}
