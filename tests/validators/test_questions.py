import shutil
from typing import get_args

import pytest

import daypack
from daypack_validators.workspace import FixtureError, Question, load_questions
from tests.support import ROOT

FOLDER = ROOT / "fixtures" / "questions"
QUESTIONS = load_questions(FOLDER).questions.values()

each_question = pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question.id)


def text_of(path):
    return "\n".join(occurrence.text for occurrence in daypack.load(path).occurrences)


def test_twelve_model_labelled_questions_of_every_kind_cover_six_sessions():
    assert load_questions(FOLDER).labelled_by == "model"
    assert len(QUESTIONS) == 12
    assert len({question.session for question in QUESTIONS}) == 6
    assert {question.kind for question in QUESTIONS} == set(get_args(Question.model_fields["kind"].annotation))


def test_half_of_the_sessions_have_a_recorded_summary():
    histories = map(daypack.load, {question.session for question in QUESTIONS})
    assert sum(any(o.kind == "summary" for o in history.occurrences) for history in histories) == 3


@each_question
def test_the_evidence_lies_before_the_cut_in_more_text_than_an_envelope_holds(question, tmp_path):
    (tmp_path / "cut.jsonl").write_bytes(question.transcript())
    before = text_of(tmp_path / "cut.jsonl")
    assert [quote for quote in question.evidence if quote not in before] == []
    assert len(before.encode()) > 8192


@each_question
def test_a_leak_from_after_the_cut_would_show(question):
    allowed = question.transcript().decode() + question.question + question.reference
    assert question.after_cut
    for quote in question.after_cut:
        assert quote in text_of(question.session)
        assert quote not in allowed


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cut = ", "cut = 99", "thumbnailer-pool is cut at line 99"),
        ("thumbnailer-libvips", "thumbnailer-pool", "more than one question has the id thumbnailer-pool"),
        ('kind = "dead_end"', 'kind = "absent"', "thumbnailer-pool must have evidence, or"),
        ('kind = "dead_end"', 'kind = "riddle"', "questions.0.kind: Input should be 'rule'"),
        ("sessions/thumbnailer", "sessions/gone", "no file .*gone.jsonl"),
    ],
)
def test_a_faulty_set_is_refused_with_the_cause(tmp_path, old, new, cause):
    path = shutil.copytree(FOLDER, tmp_path / "mine") / "questions.toml"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(FixtureError, match=cause):
        load_questions(path.parent)
