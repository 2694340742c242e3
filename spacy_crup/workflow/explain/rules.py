"""Which rule stands behind each thing that a `Ruling` decides."""

import json

from spacy.tokens import Doc

from spacy_crup.annotations import Entity, mentions_of
from spacy_crup.corpus.rules import Rule
from spacy_crup.pipeline.rules import Ruler
from spacy_crup.pipeline.ruling import Ruling
from spacy_crup.pipeline.trace import Decision, Outcome


def rule_decisions(ruler: Ruler, doc: Doc) -> list[Decision]:
    """The matches in a doc that `ruler` has yet to see, and then what is forbidden there."""
    matches = list(ruler.matcher(doc))
    wanted = {entity: rule for rule, entity in matches if not rule.forbid}
    decisions = [Decision(Outcome.MATCHED, one, 1.0, rule=_text(wanted[one])) for one in wanted]
    bans = [(rule, Ruling([(rule, entity)])) for rule, entity in matches if rule.forbid]
    entities = {*wanted, *map(Entity.of, doc.ents), *mentions_of(doc)} if bans else ()
    for entity in filter(Ruling(matches).forbids, entities):
        rule = next(rule for rule, ban in bans if ban.forbids(entity))
        decisions.append(Decision(Outcome.FORBIDDEN, entity, rule=_text(rule)))
    return decisions


def _text(rule: Rule) -> str:
    return json.dumps(rule.to_dict(), ensure_ascii=False)
