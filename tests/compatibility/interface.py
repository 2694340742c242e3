"""The public interface as a set of facts, each of which a later release must still make true."""

import dataclasses
import inspect

import spacy
import typer

import spacy_crup
from spacy_crup.cli import app

MEMBERS = ("labels", "annotated_labels", "thresholds", "add_label", "begin_task", "initialize")


def describe():
    facts = []
    for name in spacy_crup.__all__:
        member = getattr(spacy_crup, name)
        facts.append(f"python {name}")
        if inspect.isfunction(member) or dataclasses.is_dataclass(member):
            facts += _parameters(f"python {name}", member)
    nlp = spacy.blank("en")
    for factory in ("crup_ner", "fscil_crf_ner"):
        component = nlp.add_pipe(factory)
        facts += _settings(f"setting {factory}", nlp.get_pipe_config(factory))
        for name in MEMBERS:
            facts.append(f"member {factory}.{name}")
            if inspect.ismethod(member := getattr(component, name)):
                facts += _parameters(f"member {factory}.{name}", member)
    facts += [f"callback {name}" for name in spacy.registry.callbacks.get_all() if "crup" in name]
    return sorted(facts + _command("command", typer.main.get_command(app)))


def _parameters(prefix, function):
    return [
        f"{prefix}({'*' if one.kind is one.KEYWORD_ONLY else position}: {one.name}"
        f"{'' if one.default is one.empty else '=...'})"
        for position, one in enumerate(inspect.signature(function).parameters.values())
    ]


def _settings(prefix, block):
    facts = []
    for key, value in block.items():
        if key.startswith("@"):
            facts.append(f"{prefix} {value}")
        elif isinstance(value, dict) and value:
            facts += _settings(f"{prefix}.{key}", value)
        else:
            facts.append(f"{prefix}.{key}")
    return facts


def _command(prefix, command):
    facts = [prefix]
    for position, parameter in enumerate(command.params):
        flags = [flag for flag in parameter.opts if flag.startswith("-")]
        facts += [f"{prefix} {flag}" for flag in flags or [f"<{position}: {parameter.name}>"]]
    for name, inner in getattr(command, "commands", {}).items():
        facts += _command(f"{prefix} {name}", inner)
    return facts
