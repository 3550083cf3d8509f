//! CMake, Ruby and JVM projects, each with its real runner.

use serde_json::Value;

use crate::support::{World, has, list, text};

type Files<'a> = &'a [(&'a str, &'a str)];

/// A small project whose function `add` subtracts.
struct Sample<'a> {
    /// Its build files, and a test that passes in spite of the bug.
    files: Files<'a>,
    source_path: &'a str,
    /// The source with the bug. It contains `a - b`.
    source: &'a str,
    /// The files that add a test of the fix.
    new_test: Files<'a>,
    new_test_name: &'a str,
    /// A file of code that the project neither builds nor loads.
    unused_file: (&'a str, &'a str),
}

impl Sample<'_> {
    fn fixed_source(&self) -> String {
        self.source.replace("a - b", "a + b")
    }

    /// `main` has the bug, and `topic` has the fix and its test.
    fn world(&self) -> World {
        let fixed = self.fixed_source();
        World::new(
            &[self.files, &[(self.source_path, self.source)]].concat(),
            &[self.new_test, &[(self.source_path, &fixed)]].concat(),
        )
    }

    fn assert_every_verdict(&self, world: &World) {
        let fix = world.json("verify topic");
        assert_eq!(outcomes(&fix), ["pass", "caught"], "{fix:#}");
        assert_eq!(class_of(&fix, self.new_test_name), "pass", "{fix:#}");

        world.git("branch -f main topic");
        let undone = verify_tests(world, "undone", &[(self.source_path, self.source)]);
        assert_eq!(
            class_of(&undone, self.new_test_name),
            "regression",
            "{undone:#}"
        );

        let unfinished = self.source.replace("a - b", "a + (");
        let broken = verify_tests(world, "broken", &[(self.source_path, &unfinished)]);
        assert_eq!(outcomes(&broken), ["regression"], "{broken:#}");
        has(text(&broken["runs"][0]["excerpt"]), self.source_path);

        let unused = verify_tests(world, "unused", &[self.unused_file]);
        assert_eq!(outcomes(&unused), ["inconclusive"], "{unused:#}");
        let expected = format!("no run built or loaded {}", self.unused_file.0);
        has(text(&unused["runs"][0]["summary"]), &expected);
    }
}

fn verify_tests(world: &World, branch: &str, change: Files<'_>) -> Value {
    world.commit_on(branch, "Change it", change);
    world.json(&format!("verify {branch} --only tests"))
}

fn outcomes(verified: &Value) -> Vec<&str> {
    let runs = list(&verified["runs"]).iter();
    runs.map(|run| text(&run["outcome"])).collect()
}

fn class_of<'a>(verified: &'a Value, name: &str) -> &'a str {
    let mut tests = list(&verified["runs"][0]["tests"]).iter();
    let test = tests.find(|test| test["name"] == name);
    test.map_or("absent", |test| text(&test["class"]))
}

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.16)
project(calc C)
option(CALC_BUILD_TESTS \"Build the tests\" OFF)
add_library(calc calc.c)
add_library(extra EXCLUDE_FROM_ALL extra.c)
if(CALC_BUILD_TESTS)
  enable_testing()
  file(GLOB sources tests/*.c)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} calc)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
";

#[test]
fn cmake_with_a_fix_in_a_header_and_tests_that_are_off_by_default() {
    let sample = Sample {
        files: &[
            ("CMakeLists.txt", CMAKE_LISTS),
            (
                "calc.c",
                "#include \"sum.h\"\nint add(int a, int b) { return sum(a, b); }\n",
            ),
            ("extra.c", "int extra = 1;\n"),
            (
                "tests/zero.c",
                "int add(int, int);\nint main(void) { return add(2, 0) != 2; }\n",
            ),
        ],
        source_path: "sum.h",
        source: "static int sum(int a, int b) { return a - b; }\n",
        new_test: &[(
            "tests/adds.c",
            "int add(int, int);\nint main(void) { return add(2, 1) != 3; }\n",
        )],
        new_test_name: "adds",
        unused_file: ("extra.c", "int extra = 2;\n"),
    };
    sample.assert_every_verdict(&sample.world());
}

#[test]
fn build_files_without_tests_make_no_project() {
    let world = World::new(
        &[
            (
                "CMakeLists.txt",
                "project(native C)\nfind_package(Missing REQUIRED)\n",
            ),
            ("native.c", "int native;\n"),
            ("Gemfile", "gem 'jekyll'\n"),
            ("_plugins/site.rb", "SITE = 1\n"),
            ("pom.xml", "<project/>\n"),
            ("build.gradle", "plugins { id 'java' }\n"),
            ("src/main/java/Binding.java", "class Binding {}\n"),
            ("calc.py", "ONE = 1\n"),
            (
                "test_calc.py",
                "import calc\n\ndef test_one():\n    assert calc.ONE == 1\n",
            ),
        ],
        &[("calc.py", "ONE = 2 - 1\n"), ("data.txt", "1\n")],
    );
    let verified = world.json("verify topic");
    assert_eq!(outcomes(&verified), ["pass"], "{verified:#}");
}

const RUBY_SOURCE: &str = "module Calc\n  def self.add(a, b)\n    a - b\n  end\nend\n";
const RUBY_UNUSED: (&str, &str) = ("lib/extra.rb", "EXTRA = 1\n");

#[test]
fn rspec_under_bundler() {
    let spec = |name: &str, check: &str| {
        format!("require 'calc'\nRSpec.describe Calc do\n  it('{name}') {{ {check} }}\nend\n")
    };
    let sample = Sample {
        files: &[
            ("Gemfile", "gem 'rspec'\n"),
            (
                "spec/zero_spec.rb",
                &spec("keeps", "expect(Calc.add(2, 0)).to eq 2"),
            ),
        ],
        source_path: "lib/calc.rb",
        source: RUBY_SOURCE,
        new_test: &[(
            "spec/calc_spec.rb",
            &spec("adds", "expect(Calc.add(2, 1)).to eq 3"),
        )],
        new_test_name: "spec/calc_spec.rb::Calc adds",
        unused_file: RUBY_UNUSED,
    };
    sample.assert_every_verdict(&sample.world());
}

#[test]
fn minitest_without_a_gemfile() {
    let start = "require 'minitest/autorun'\nrequire 'calc'\n";
    let zero =
        format!("{start}describe(Calc) {{ it('keeps') {{ assert_equal 2, Calc.add(2, 0) }} }}\n");
    let adds = format!(
        "{start}class CalcTest < Minitest::Test\n  def test_adds\n    assert_equal 3, Calc.add(2, 1)\n  end\nend\n"
    );
    let sample = Sample {
        files: &[("test/test_zero.rb", &zero)],
        source_path: "lib/calc.rb",
        source: RUBY_SOURCE,
        new_test: &[("test/calc_test.rb", &adds)],
        new_test_name: "test/calc_test.rb::CalcTest#test_adds",
        unused_file: RUBY_UNUSED,
    };
    let world = sample.world();
    sample.assert_every_verdict(&world);

    let exits = RUBY_SOURCE.replace("a - b", "exit!(0)");
    let verified = verify_tests(&world, "exits", &[("lib/calc.rb", &exits)]);
    assert_eq!(outcomes(&verified), ["regression"], "{verified:#}");
}

/// Debian's Java packages fill this folder, so the tests need no registry.
const DEBIAN_REPOSITORY: &str = "/usr/share/maven-repo";
pub const POM: &str = "<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>calc</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
  </dependency></dependencies>
</project>
";

pub fn junit_class(name: &str, check: &str) -> String {
    format!(
        "package example;\npublic class {name} {{\n  @org.junit.Test public void works() {{ org.junit.Assert.assertTrue({check}); }}\n}}\n"
    )
}

pub fn use_debians_maven_repository(world: &World) {
    let mirror =
        format!("<id>debian</id><mirrorOf>*</mirrorOf><url>file://{DEBIAN_REPOSITORY}</url>");
    let settings = format!("<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>");
    world.write("../home/.m2/settings.xml", settings);
}

fn assert_java_verdicts(build_file: (&str, &str)) {
    let sample = Sample {
        files: &[
            build_file,
            (
                "src/test/java/example/ZeroTest.java",
                &junit_class("ZeroTest", "Calc.add(2, 0) == 2"),
            ),
        ],
        source_path: "src/main/java/example/Calc.java",
        source: "package example;\nclass Calc {\n  static int add(int a, int b) { return a - b; }\n}\n",
        new_test: &[(
            "src/test/java/example/AddTest.java",
            &junit_class("AddTest", "Calc.add(2, 1) == 3"),
        )],
        new_test_name: "example.AddTest::works",
        unused_file: (
            "src/extra/java/example/Extra.java",
            "package example;\nclass Extra {}\n",
        ),
    };
    let world = sample.world();
    use_debians_maven_repository(&world);
    sample.assert_every_verdict(&world);

    let exits = sample
        .source
        .replace("return a - b", "System.exit(3); return 0");
    let verified = verify_tests(&world, "exits", &[(sample.source_path, &exits)]);
    assert_eq!(outcomes(&verified), ["regression"], "{verified:#}");
}

#[test]
fn maven_with_the_users_mirror() {
    assert_java_verdicts(("pom.xml", POM));
}

#[test]
#[ignore = "needs Gradle on PATH, which is too large for .ci/test to download"]
fn gradle_with_junit() {
    let script = format!(
        "plugins {{ id 'java' }}
repositories {{ maven {{ url = 'file://{DEBIAN_REPOSITORY}' }} }}
dependencies {{ testImplementation 'junit:junit:4.x' }}
"
    );
    assert_java_verdicts(("build.gradle", &script));
}

#[test]
fn a_file_that_the_runner_takes_for_tests_needs_no_usual_name() {
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nenable_testing()\n\
                 add_executable(calctest calctest.c calc.c)\nadd_test(NAME all COMMAND calctest)\n";
    let in_c = |check: &str| format!("int add(int, int);\nint main(void) {{ return {check}; }}\n");
    let c_project = World::new(
        &[
            ("CMakeLists.txt", lists),
            ("calc.c", "int add(int a, int b) { return a - b; }\n"),
            ("calctest.c", &in_c("add(2, 0) != 2")),
        ],
        &[
            ("calc.c", "int add(int a, int b) { return a + b; }\n"),
            ("calctest.c", &in_c("add(2, 1) != 3")),
        ],
    );
    let in_python = |check: &str| {
        format!(
            "import calc, unittest\nclass Add(unittest.TestCase):\n    def test_add(self): assert {check}\n"
        )
    };
    let python_project = World::new(
        &[
            ("calc.py", "def add(a, b): return a - b\n"),
            ("testcalc.py", &in_python("calc.add(2, 0) == 2")),
        ],
        &[
            ("calc.py", "def add(a, b): return a + b\n"),
            ("testcalc.py", &in_python("calc.add(2, 1) == 3")),
        ],
    );
    for world in [c_project, python_project] {
        let verified = world.json("verify topic --only tests,reverted");
        assert_eq!(outcomes(&verified), ["pass", "caught"], "{verified:#}");
    }
}

#[test]
fn rspec_goes_on_after_an_old_failure() {
    let spec = "require_relative '../rate'\nRSpec.describe 'rate' do\n  it('is old') { raise }\n  it('is one') { expect(RATE).to eq(1) }\nend\n";
    let world = World::new(
        &[
            (".rspec", "--fail-fast\n"),
            ("spec/rate_spec.rb", spec),
            ("rate.rb", "RATE = 1\n"),
        ],
        &[("rate.rb", "RATE = 2\n")],
    );
    assert_eq!(
        world.json("verify topic --only tests")["runs"][0]["outcome"],
        "regression"
    );
}
