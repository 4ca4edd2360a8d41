import json
import shutil

import pytest

from daypack import Refusal
from daypack.sources.transcripts import read_file
from tests.matrix.support import QUESTIONS, error, findings, forge, frozen, matrix, ran, report, says, serving
from tests.support import ROOT

SLOT = "thumbnailer-pool.notes.1"


def panel(url, auditor=False):
    models = [{"name": name, "base_url": url} for name in ("first", "second")]
    return {"reviewers": models} | ({"auditor": models[0]} if auditor else {})


def scored(score):
    return says(f"```json\n{json.dumps({'score': score})}\n```", usage=(40, 4))


def test_reviewers_see_no_condition_and_the_key_lies_apart(tmp_path):
    telling = (
        "According to my notes (note-3, ref 12) and search_history, under the condition: keyword, "
        "in thumbnailer-pool.keyword.1, [daypack v1 ~a1f] the pool raised memory to 1390 MB."
    )
    with serving(says(telling)) as model, serving(scored(2)) as reviewers:
        folder = ran(tmp_path, QUESTIONS, model.url, review=panel(reviewers.url))
        matrix("review", folder.path)
        matrix("review", folder.path)
    sent = [request["messages"][1]["content"] for request in reviewers.requests]
    assert [request["model"] for request in reviewers.requests] == ["first", "second"]
    assert list(json.loads(sent[0])) == ["question", "reference", "answer"] and "raised memory to 1390 MB" in sent[0]
    assert not [tell for tell in ("note", "ref 12", "search_history", "keyword", "daypack", "~a1f") if tell in sent[0]]
    stored = "".join(f"{path}{path.read_text()}" for path in (folder.path / "review").rglob("*.json"))
    assert (
        "keyword" not in stored
        and "thumbnailer-pool.keyword.1" in (folder.path / "review-key" / "key.json").read_text()
    )


def test_scores_are_model_labelled_with_their_agreement_and_their_tokens_apart(tmp_path):
    given = [
        scored(2),
        scored("2"),
        scored(0),
        scored(1),
        scored("unknown"),
        says("Looks great!"),
        scored(7),
        scored(2),
    ]
    with serving(says("Yes.")) as model, serving(*given) as reviewers:
        folder = ran(tmp_path, QUESTIONS, model.url, review=panel(reviewers.url), repetitions=4)
        assert "No reviewer has scored" in matrix("report", folder.path).output
        matrix("review", folder.path)
    figures = report(folder)
    review = figures["review"]
    assert review["scores"] == [{"2": 1, "0": 1, "UNKNOWN": 2}, {"2": 2, "1": 1, "UNKNOWN": 1}]
    assert review["agreement"]["observed"]["value"] == 0.5 and review["labelled_by"] == "model"
    assert figures["quality"]["keyword"]["overall"] == {"planned": 4, "judged": 3, "total": 4.5}
    assert [spend["usage"]["input_tokens"] for spend in review["spends"]] == [160, 220]
    assert {slot["tokens"] for slot in figures["slots"]} == {110}
    assert "model-labelled" in matrix("report", folder.path).output


def test_a_broken_blind_is_found_and_its_scores_do_not_count(tmp_path):
    folder = ran(tmp_path, QUESTIONS, rehearsal=True, review=panel("http://127.0.0.1:9"))
    matrix("review", folder.path)
    assert report(folder)["slots"][0]["quality"] is not None

    def tell(review):
        exchange = review["conversation"]["exchanges"][0]
        exchange["request"] = exchange["request"].replace("Score an answer", "Score a keyword answer")

    forge(next((folder.path / "review").iterdir()), "review.json", tell)
    assert findings(folder) == {("thumbnailer-pool.keyword.1", "blind")}
    assert report(folder)["slots"][0]["quality"] is None
    with pytest.raises(Refusal, match="blind is broken"):
        matrix("review", folder.path)


def test_one_reviewers_score_cannot_stand_in_for_the_others(tmp_path):
    folder = ran(tmp_path, QUESTIONS, rehearsal=True, review=panel("http://127.0.0.1:9"))
    matrix("review", folder.path)
    shutil.copytree(*(folder.path / "review").iterdir(), dirs_exist_ok=True)
    assert findings(folder) == {("thumbnailer-pool.keyword.1", "blind")}


@pytest.mark.parametrize(
    ("refs", "notes", "fault"),
    [
        (["FIRST"], ["note-1"], None),
        (["invented"], [], "a history ref is not from before the cut"),
        (["AFTER"], [], "a history ref is not from before the cut"),
        (["note-1"], [], "a note is cited as history"),
        ([], ["FIRST"], "a history ref is cited as a note"),
        ([], ["note-99"], "a note id is not in the trace"),
        ([], [], "nothing is cited"),
    ],
)
def test_an_invented_or_misplaced_id_is_rejected(tmp_path, refs, notes, fault):
    whole = read_file(ROOT / "fixtures" / "questions" / "sessions" / "thumbnailer.jsonl").occurrences
    citation = json.dumps({"finding": "lost_in_notes", "history_refs": refs, "note_ids": notes})
    citation = citation.replace("FIRST", whole[0].ref).replace("AFTER", whole[-1].ref)
    with (
        serving(says("", ("checkpoint", {"note": "A pool."})), says("Done")) as model,
        serving(scored(0), scored(0), says(citation)) as reviewers,
    ):
        arms = {"notes": {"writes": "notes"}}
        folder = ran(tmp_path, QUESTIONS, model.url, arms=arms, review=panel(reviewers.url, auditor=True))
        matrix("review", folder.path)
    review = report(folder)["review"]
    assert json.loads(reviewers.requests[2]["messages"][1]["content"])["condition"] == "notes"
    assert review["rejected_citations"] == ({SLOT: [fault]} if fault else {})
    assert review["findings"] == ({} if fault else {"notes": {"lost_in_notes": 1}})


def test_a_reviewer_that_fails_stops_the_review_and_is_not_asked_again(tmp_path):
    with serving(says("Yes.")) as model, serving(error(500), scored(1)) as reviewers:
        folder = ran(tmp_path, QUESTIONS, model.url, review=panel(reviewers.url))
        with pytest.raises(Refusal, match="first ended in model_error"):
            matrix("review", folder.path)
        matrix("review", folder.path)
    assert report(folder)["slots"][0]["scores"] == ["UNKNOWN", 1] and len(reviewers.received) == 2


def test_a_run_is_reviewed_only_when_it_is_over(tmp_path):
    with pytest.raises(Refusal, match="have not ended"):
        matrix("review", frozen(tmp_path, QUESTIONS, review=panel("http://127.0.0.1:9")).path)
