//! A damaged repository gives an error, and never a plain "no".

use tribunal::domain::ids::CommitId;
use tribunal::error::ErrorKind;
use tribunal::git::Repo;

use crate::support::{World, has};

fn open(world: &World) -> Repo {
    Repo::open(&world.repo.join(".git")).unwrap()
}

fn id_of(world: &World, revision: &str) -> CommitId {
    CommitId::new(world.git(&format!("rev-parse {revision}")))
}

/// Deletes an object's file, or replaces it with `content`.
fn damage(world: &World, revision: &str, content: Option<&str>) {
    let id = id_of(world, revision);
    let (folder, name) = id.as_str().split_at(2);
    let path = format!(".git/objects/{folder}/{name}");
    std::fs::remove_file(world.repo.join(&path)).unwrap();
    if let Some(content) = content {
        world.write(&path, content);
    }
}

#[test]
fn the_repositorys_settings_cannot_vanish() {
    for revision in ["main:.tribunal.toml", "main^{tree}"] {
        for content in [None, Some("garbage")] {
            let world = World::new(&[(".tribunal.toml", "floor = 0.9")], &[("a.py", "")]);
            assert_eq!(world.json("findings topic")["floor"], 0.9);
            damage(&world, revision, content);
            has(&world.fails(3, "findings topic"), "git: ");
        }
    }
}

#[test]
fn a_damaged_commit_is_not_an_unknown_name_or_unrelated_history() {
    for content in [None, Some("garbage")] {
        let world = World::plain();
        world.git("tag release main");
        let base = id_of(&world, "main");
        let head = id_of(&world, "topic");
        damage(&world, "main", content);
        let repo = open(&world);
        let errors = [
            repo.resolve("main").unwrap_err(),
            repo.resolve("release").unwrap_err(),
            repo.default_branch().unwrap_err(),
            repo.merge_base(&base, &head).unwrap_err(),
            repo.try_is_ancestor(&base, &head).unwrap_err(),
        ];
        for error in errors {
            assert_eq!(error.kind, ErrorKind::Unfinished, "{error}");
        }
        // A commit that is simply absent is normal after a force push.
        assert_eq!(repo.try_has_commit(&base).is_err(), content.is_some());
    }
}

#[test]
fn in_a_sound_repository_no_is_not_an_error() {
    let world = World::plain();
    world.git("checkout -q --orphan unrelated");
    world.commit("Start again", &[]);
    let repo = open(&world);
    let base = id_of(&world, "main");
    let absent = "1".repeat(40);
    for name in [
        "nothing",
        "main~9",
        "main/x",
        "a b",
        "main:app.py",
        "main@{u}",
        "main@{x}",
        &absent,
    ] {
        assert_eq!(
            repo.resolve(name).unwrap_err().kind,
            ErrorKind::Input,
            "{name}"
        );
    }
    for path in ["nothing", "nothing/x", "app.py/x"] {
        assert_eq!(repo.read(&base, path).unwrap(), None, "{path}");
    }
    let unrelated = id_of(&world, "unrelated");
    assert!(!repo.try_is_ancestor(&base, &unrelated).unwrap());
    has(
        &repo.merge_base(&base, &unrelated).unwrap_err().message,
        "share no history",
    );
    assert!(!repo.try_has_commit(&CommitId::new(absent)).unwrap());
    assert_eq!(repo.try_setting("tribunal.nothing").unwrap(), None);
}
