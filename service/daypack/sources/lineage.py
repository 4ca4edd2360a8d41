"""Joins sessions, and the sessions that they were resumed from, into one history in which each appears once."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from daypack.sources.labels import is_numbered, labels_for, split_ref, stands_for
from daypack_selectors.envelope import Envelope
from daypack_selectors.history import History, SourceReport
from daypack_selectors.ledger import Ledger
from daypack_selectors.occurrence import Occurrence

MAX_GENERATIONS = 100

Finder = Callable[[str], History | None]
"""Reads the session with exactly this id, without its lineage. None: it is out of reach."""


def join(sessions: Sequence[History], find: Finder | None = None, *, bare: str | None = None) -> History:
    """The sessions in the order given, each after its ancestors.

    With no `find`, no file is opened: an ancestor is what the received envelopes quote of it. Refs are `LABEL:REF`,
    except those of a lone session, or of the session whose id is `bare`.
    """
    if len(sessions) == 1 and not sessions[0].received:
        return sessions[0]
    family = _Family(sessions, find)
    given = list(dict.fromkeys(family.add(session) for session in sessions))
    named = [strand for strand in family.strands if bare and strand.session_id == bare]
    return _merged(family.strands, given, next(iter(named), given[0] if len(given) == 1 else None))


@dataclass(eq=False)
class _Strand:
    """What is known of one session."""

    session_id: str | None = None
    label: str | None = None
    """All that an envelope says of a session that its frame does not name."""
    read: History | None = None
    quoted: dict[str, Occurrence] = field(default_factory=dict)
    """What envelopes hold of it, by ref. It serves if the session itself was not read."""
    altered: bool = False

    def occurrences(self) -> Sequence[Occurrence]:
        return self.read.occurrences if self.read else sorted(self.quoted.values(), key=_natural_order)

    def is_same(self, other: "_Strand") -> bool:
        if self.session_id and other.session_id:
            return self.session_id == other.session_id
        mine, theirs = self.session_id or self.label, other.session_id or other.label
        if mine and theirs:
            return stands_for(self.label, theirs) if self.label else stands_for(theirs, mine)
        if mine or theirs:
            return False
        # Neither has a name, so only their texts can tell.
        texts = {occurrence.ref: occurrence.text for occurrence in self.occurrences()}
        shared = [texts[item.ref] == item.text for item in other.occurrences() if item.ref in texts]
        return bool(shared) and all(shared)


class _Family:
    def __init__(self, given: Sequence[History], find: Finder | None) -> None:
        self.strands: list[_Strand] = []
        """Oldest first."""
        self._given = {_id_of(session): session for session in given}
        self._find = find
        self._descendants: list[_Strand] = []
        """The sessions whose ancestors are being followed. Meeting one again closes a cycle."""

    def add(self, session: History) -> _Strand:
        new = _Strand(_id_of(session), read=session)
        strand = self._known(new) or new
        if strand is not new and strand.read and len(strand.read.occurrences) >= len(session.occurrences):
            return strand
        strand.session_id, strand.label, strand.read = new.session_id, None, session
        self._descendants.append(strand)
        for envelope in session.received:
            self._follow(envelope)
        self._descendants.pop()
        if strand in self.strands:
            self.strands.remove(strand)
        self.strands.append(strand)
        return strand

    def _follow(self, envelope: Envelope) -> None:
        start = len(self.strands)
        for session_id in envelope.session_ids:
            known = self._known(_Strand(session_id))
            if known and known.session_id and (known.read or known.quoted):
                continue
            if session := self._read(session_id):
                self.add(session)
            elif known:
                known.session_id, known.label = session_id, None
            else:
                self.strands.append(_Strand(session_id))
        for quoted in _quoted_strands(envelope):
            if known := self._known(quoted):
                known.quoted = quoted.quoted | known.quoted
                known.altered |= quoted.altered
            else:
                # No session within reach leads to it, so it is older than they are.
                self.strands.insert(start, quoted)
                start += 1

    def _read(self, session_id: str) -> History | None:
        # Each step back is a few frames deep, and far-off sessions are quoted by the nearer ones.
        if len(self._descendants) > MAX_GENERATIONS:
            return None
        return self._given.get(session_id) or (self._find(session_id) if self._find else None)

    def _known(self, strand: _Strand) -> _Strand | None:
        return next((known for known in [*self.strands, *self._descendants] if known.is_same(strand)), None)


def _quoted_strands(envelope: Envelope) -> list[_Strand]:
    strands: dict[str | None, _Strand] = {}
    for occurrence in envelope.occurrences:
        label, ref = split_ref(occurrence.ref)
        if label not in strands:
            named = [name for name in envelope.session_ids if label is None or stands_for(label, name)]
            unnamed = _Strand(label=None if label is None or is_numbered(label) else label)
            strands[label] = _Strand(named[0]) if named else unnamed
            strands[label].altered = not envelope.intact
        strands[label].quoted[ref] = occurrence._replace(ref=ref)
    return list(strands.values())


def _merged(strands: list[_Strand], given: list[_Strand], bare: _Strand | None) -> History:
    labels = labels_for([strand.session_id or strand.label for strand in strands])
    prefixes = {strand: "" if strand is bare else f"{label}:" for strand, label in zip(strands, labels, strict=True)}
    occurrences: list[Occurrence] = []
    compacted = 0
    for strand, prefix in prefixes.items():
        if strand.read and strand.read.compacted and strand is strands[-1]:
            compacted = len(occurrences) + strand.read.compacted
        occurrences += [_labelled(item, prefix) for item in strand.occurrences()] if prefix else strand.occurrences()
    read = {prefixes[strand]: strand.read for strand in strands if strand.read}
    tops = [strand.read for strand in given if strand.read]
    return History(
        occurrences,
        session_ids=tuple(name for session in tops for name in session.session_ids),
        readings=tuple(reading for strand in strands for reading in _readings(strand)),
        received=tuple(envelope for session in tops for envelope in session.received),
        compacted=compacted,
        held=tops[0].held if given == [bare] else frozenset(),
        prefetch=tuple(exchange for session in read.values() for exchange in session.prefetch),
        verify=partial(_verify, read) if any(session.verify for session in read.values()) else None,
        origins={prefix + ref: origin for prefix, session in read.items() for ref, origin in session.origins.items()},
    )


def _labelled(occurrence: Occurrence, prefix: str) -> Occurrence:
    return occurrence._replace(ref=prefix + occurrence.ref, call_id=occurrence.call_id and prefix + occurrence.call_id)


def _readings(strand: _Strand) -> Sequence[SourceReport]:
    if strand.read:
        return strand.read.readings
    name = strand.session_id or (f"…{strand.label}" if strand.label else "without an id")
    quoted = f"{len(strand.quoted)} quoted occurrences serve" + (" (altered on the way)" if strand.altered else "")
    warning = f"the earlier session {name} is out of reach, so only its {quoted}"
    return [SourceReport(format="envelope", session_id=strand.session_id, warnings=(warning,))]


def _verify(sessions: dict[str, History], selected: Sequence[Occurrence], ledger: Ledger) -> None:
    refs = {occurrence.ref for occurrence in selected}
    for prefix, session in sessions.items():
        own = [occurrence for occurrence in session.occurrences if prefix + occurrence.ref in refs]
        if session.verify and own:
            session.verify(own, ledger)


def _id_of(session: History) -> str | None:
    return next(iter(session.session_ids), None)


def _natural_order(occurrence: Occurrence) -> list[tuple[int, str]]:
    return [(len(piece), piece) for piece in re.findall(r"\d+|\D+", occurrence.ref)]
