//! The manual agrees with the program. With `UPDATE_DOCS=1` the generated pages are written again.

use std::path::{Path, PathBuf};

use crate::support::{World, has};

/// From the top down. A module may import only those after it.
const LAYERS: &str = "cli tui app land review verify ingest llm syntax forge git sandbox store config progress runtime diagnostics files render domain error";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    path.read_dir().map_or_else(
        |_| vec![path.into()],
        |entries| {
            entries
                .flat_map(|entry| files_in(&entry.unwrap().path()))
                .collect()
        },
    )
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(root().join(path)).unwrap()).into()
}

fn pages() -> Vec<PathBuf> {
    let all = files_in(&root().join("docs"))
        .into_iter()
        .chain([root().join("README.md")]);
    all.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

fn is_generated_as(page: &str, content: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(root().join(page), content).unwrap();
    }
    assert!(
        read(page.as_ref()) == content,
        "{page} is out of date: run the tests with UPDATE_DOCS=1"
    );
}

fn help_of(world: &World, command: &str) -> String {
    let help = world.ok(&format!("{command} --help"));
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let below: String = names
        .filter(|name| *name != "help")
        .map(|name| help_of(world, &format!("{command} {name}")))
        .collect();
    let lines: String = world
        .ok(&format!("{command} -h"))
        .lines()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect();
    // The options that every command takes are shown once, at the top.
    let own: String = lines
        .split_inclusive('\n')
        .scan(false, |is_shared, line| {
            if !line.starts_with("        ") {
                *is_shared = !command.is_empty()
                    && ["--format", "--floor", "--theme", "-h,"]
                        .iter()
                        .any(|name| line.trim_start().starts_with(name));
            }
            Some(if *is_shared { "" } else { line })
        })
        .collect();
    format!(
        "\n## tribunal{command}\n\n```text\n{}\n```\n{below}",
        own.trim_end().trim_end_matches("Options:").trim_end()
    )
}

#[test]
fn the_pages_of_commands_and_keys_are_the_programs_own_words() {
    let world = World::plain();
    is_generated_as(
        "docs/commands.md",
        &format!(
            "# Commands\n\nEvery command takes the options of the first.\n{}",
            help_of(&world, "")
        ),
    );
    is_generated_as("docs/keys.md", &world.ok("keys"));
    has(&world.ok("man"), ".TH tribunal");
    has(&world.ok("completions bash"), "findings");
}

#[test]
fn every_setting_in_the_commented_file_is_accepted() {
    let world = World::plain();
    let printed = world.ok("config");
    let settings = printed.lines().map(|line| {
        line.strip_prefix('#')
            .filter(|rest| !rest.starts_with([' ', '#']))
            .unwrap_or(line)
    });
    let settings = settings.collect::<Vec<_>>().join("\n");
    has(&settings, "\nfloor =");
    world.settings(&settings);
    world.ok("findings topic");
}

#[test]
fn the_readmes_walk_through_the_demo_runs() {
    let readme = read("README.md".as_ref());
    let script = readme
        .split("```")
        .find(|block| block.contains("demo --into"))
        .unwrap()
        .trim_start_matches("sh");
    let mut world = World::plain();
    world.set(
        "PATH",
        format!(
            "{}:{}",
            Path::new(crate::support::BINARY)
                .parent()
                .unwrap()
                .display(),
            world.env["PATH"]
        ),
    );
    let ran = world
        .command("sh")
        .args(["-ec", script])
        .current_dir(world.root.path())
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    has(&String::from_utf8_lossy(&ran.stdout), "(reproduced");
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages() {
        for event in pulldown_cmark::Parser::new(&read(&page)) {
            use pulldown_cmark::{Event, Tag};
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                let file = page.with_file_name(dest_url.split('#').next().unwrap());
                assert!(
                    dest_url.contains("://") || file.exists(),
                    "{} links to {dest_url}",
                    page.display()
                );
            }
        }
    }
}

#[test]
fn imports_point_down() {
    let layers: Vec<&str> = LAYERS.split(' ').collect();
    for (depth, layer) in layers.iter().enumerate() {
        let place = Some(root().join("src").join(layer))
            .filter(|folder| folder.exists())
            .unwrap_or_else(|| root().join(format!("src/{layer}.rs")));
        for file in files_in(&place) {
            let source = read(&file);
            for above in &layers[..depth] {
                assert!(
                    !source.contains(&format!("crate::{above}::")),
                    "{} imports {above}",
                    file.display()
                );
            }
            assert!(
                *layer == "tui" || !source.contains("ratatui"),
                "{} knows ratatui",
                file.display()
            );
        }
    }
}

#[test]
fn a_mistyped_command_or_console_setting_is_named() {
    let world = World::plain();
    has(&world.fails(2, "fndings topic"), "did you mean `findings`?");
    has(&world.fails(2, "doctr"), "Did you mean `tribunal doctor`?");
    has(&world.fails(2, "findings"), "<TARGET>");
    world.settings("[keys]\nconfrim = [\"y\"]\n");
    has(&world.ok("doctor"), "`confrim`, which is no action");
}
