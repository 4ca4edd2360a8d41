"""Tasks and their hidden answers: coding families with the judge of their workspaces, and question sets."""

from daypack_validators.workspace.family import Family, Labels, Mutant, Profile, load_family
from daypack_validators.workspace.files import FixtureError
from daypack_validators.workspace.judging import CheckResult, Limits, Verdict, judge
from daypack_validators.workspace.questions import Question, QuestionSet, load_questions

__all__ = [
    "CheckResult",
    "Family",
    "FixtureError",
    "Labels",
    "Limits",
    "Mutant",
    "Profile",
    "Question",
    "QuestionSet",
    "Verdict",
    "judge",
    "load_family",
    "load_questions",
]
