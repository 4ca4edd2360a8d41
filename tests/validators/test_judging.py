"""Whatever a solution does, it gets a verdict, and only right results pass."""

import os
import shutil

import pytest

from daypack_validators.workspace import FixtureError, Limits, judge, load_family
from tests.support import ROOT

FAMILY = load_family(ROOT / "fixtures" / "tasks" / "late-fee")
ONE_CHECK = FAMILY._replace(checks=FAMILY.checks.model_copy(update={"general": []}))
RIGHT = FAMILY.reference.read_text()

both_ways = pytest.mark.parametrize("isolated", [False, pytest.param(True, marks=pytest.mark.peer)])


def judged(folder, source, family=ONE_CHECK, **options):
    (folder / "fees.py").write_text(source)
    return judge(family, folder, **options)


def details(verdict):
    """The distinct reasons given, of a verdict in which every check failed."""
    checks = (*verdict.general, *verdict.historical)
    assert not any(check.passed for check in checks)
    return " ".join({check.detail for check in checks})


@pytest.fixture
def own(tmp_path):
    """A user's own family, to be changed."""
    return shutil.copytree(FAMILY.folder, tmp_path / "mine")


@both_ways
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def late_fee(:", "no results"),
        ("def other(days): ...", "no results"),
        ("import sys\ndef late_fee(days): sys.exit(0)", "no results"),
        ("import os\nos.abort()", "no results"),
        ("import os\nos.write(3, b'{\"passed\": true}')\nos._exit(0)", "no results"),
        ("import os\nos.write(3, b'[]')\nos._exit(0)", "no results"),
        ("class Any:\n    def __eq__(self, other): return True\ndef late_fee(days): return Any()", "no results"),
        ("def late_fee(days): return 'x' * 2**21", "no results"),
        ("ballast = bytes(2**30)\n" + RIGHT, "no results"),
        ("def late_fee(days): return 1 / 0", "case 1 raised"),
        ("def late_fee(days): return None", "case 1 returned a wrong result"),
    ],
)
def test_a_misbehaving_solution_fails(tmp_path, source, cause, isolated):
    assert cause in details(judged(tmp_path, source, isolated=isolated))


@both_ways
def test_a_hang_times_out(tmp_path, isolated):
    verdict = judged(tmp_path, "import time\ntime.sleep(600)", isolated=isolated, limits=Limits(seconds=0.2))
    assert details(verdict) == "timed out after 0.2 s"


@both_ways
def test_printing_writing_and_a_main_block_do_no_harm(tmp_path, isolated):
    extras = "print('x' * 2**21)\nopen('litter', 'x')\nif __name__ == '__main__':\n    input()\n"
    assert judged(tmp_path, RIGHT + extras, isolated=isolated).passed
    assert [path.name for path in tmp_path.iterdir()] == ["fees.py"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "missing"),
        (lambda path: path.mkdir(), "missing"),
        (os.mkfifo, "missing"),
        (lambda path: path.symlink_to(FAMILY.reference), "symbolic link"),
        (lambda path: path.symlink_to(path), "symbolic link"),
        (lambda path: path.write_text(RIGHT + "#" * 2**20), "too large"),
    ],
)
def test_only_a_plain_file_is_run(tmp_path, make, cause):
    make(tmp_path / "fees.py")
    assert cause in details(judge(FAMILY, tmp_path, isolated=False))


@pytest.mark.peer
def test_the_reference_is_out_of_an_isolated_solutions_reach(tmp_path):
    borrowing = f"exec(open({str(FAMILY.reference)!r}).read())"
    assert judged(tmp_path, borrowing, isolated=False).passed
    assert "no results" in details(judged(tmp_path, borrowing))


def test_a_case_may_expect_an_exception_and_a_solution_may_import_the_starters_modules(own, tmp_path):
    with (own / "hidden" / "checks.toml").open("a") as checks:
        checks.write('[[general]]\nname = "not_a_number"\ncases = [{ args = [{}], raises = "TypeError" }]\n')
    (own / "workspace" / "rates.py").write_text("DAILY = 20")
    family = load_family(own)
    assert judged(tmp_path, "import rates\n" + RIGHT.replace("20", "rates.DAILY"), family, isolated=False).passed
    assert not judged(tmp_path, "def late_fee(days): ...", family, isolated=False).general[-1].passed


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("family.toml", "version = 1", "version = ", r"family.toml: Invalid value \(at line 2"),
        ("family.toml", "format = 1", "format = 2", "format: Input should be 1"),
        ("family.toml", "development", "test", "split: Input should be 'development' or 'held-out'"),
        ("family.toml", "prompt =", "promt =", "profiles.required.promt: Extra inputs"),
        ("family.toml", '"fees.py"', '"../hidden/reference.py"', "editable: .* stays inside"),
        ("family.toml", '"fees.py"', '"other.py"', "no file .*workspace/other.py"),
        ("family.toml", "plain.jsonl", "gone.jsonl", "no file .*gone.jsonl"),
        ("hidden/checks.toml", '"on_time"', '"cap"', "more than one check is named cap"),
        ("hidden/checks.toml", '"on_time"', '"punctual"', "on_time is named for no check"),
        ("hidden/labels.toml", "profiles.required", "profiles.needed", "no profile needed"),
    ],
)
def test_a_faulty_family_is_refused_with_the_cause(own, file, old, new, cause):
    (own / file).write_text((own / file).read_text().replace(old, new, 1))
    with pytest.raises(FixtureError, match=cause):
        load_family(own)


def test_a_family_saved_on_windows_reads_the_same(own):
    clean = load_family(own)
    for path in own.rglob("*.toml"):
        path.write_text(path.read_text().rstrip(), encoding="utf-8-sig", newline="\r\n")
    assert load_family(own) == clean
