"""Juju secrets, their hook tools and their commands. They do not expire or rotate here."""

import base64
import copy
import os
import re
import uuid
from dataclasses import dataclass, field

from .common import LabError
from .formats import load_mapping
from .syntax import number, pairs, parse

KEY = r"[a-z](?:-?[a-z0-9]){2,}"


@dataclass
class Secret:
    owner: str  # The name of an application or a unit. Empty for a user secret.
    label: str = ""
    description: str = ""
    latest: int = 0
    revisions: dict = field(default_factory=dict)
    grants: set = field(default_factory=set)  # Of (relation id or None, reader's name).
    reported: set = field(default_factory=set)  # Revisions that secret-remove has run for.


@dataclass
class Tracking:
    revision: int
    told: int
    label: str = ""


def _manages(unit, secret):
    return secret.owner == unit.name or (secret.owner == unit.app.name and unit.leader)


def _owns(unit, secret):
    return secret.owner in (unit.name, unit.app.name)


def _label(unit, uri, secret):
    tracking = unit.secrets.get(uri)
    return (tracking and tracking.label) or (secret.label if _owns(unit, secret) else "")


def due(model, unit):
    for uri, secret in model.secrets.items():
        env = {"JUJU_SECRET_ID": uri, "JUJU_SECRET_LABEL": _label(unit, uri, secret)}
        if uri in unit.secrets and unit.secrets[uri].told < secret.latest:
            yield "secret-changed", env
        if _manages(unit, secret):
            used = {each.secrets[uri].revision for each in model.units if uri in each.secrets}
            for revision in sorted(set(secret.revisions) - used - secret.reported):
                if revision != secret.latest:
                    yield "secret-remove", {**env, "JUJU_SECRET_REVISION": str(revision)}


def told(model, unit, kind, env):
    uri = env["JUJU_SECRET_ID"]
    if uri in model.secrets and kind == "secret-changed":
        unit.secrets[uri].told = model.secrets[uri].latest
    elif uri in model.secrets:
        model.secrets[uri].reported.add(int(env["JUJU_SECRET_REVISION"]))


def _visible(context):
    every = {**context.model.secrets, **context.secrets}
    return {uri: secret for uri, secret in every.items() if secret.revisions}


def _find(context, args, label=None):
    for uri, secret in _visible(context).items():
        if args:
            if re.split("[:/]", args[0])[-1] == uri.rpartition("/")[2]:
                return uri, secret
        elif label and label == _label(context.unit, uri, secret):
            return uri, secret
    raise LabError(f'secret "{args[0] if args else label}" not found')


def _edit(context, args):
    """The hook's own copy of a secret, which replaces the original when the hook commits."""
    uri, secret = _find(context, args)
    if not _manages(context.unit, secret):
        raise LabError("permission denied")
    return context.secrets.setdefault(uri, copy.deepcopy(secret))


def _fill(context, call, uri, secret, words):
    content = {}
    for key, value in pairs(words).items():
        key, _, encoding = key.partition("#")
        if not re.fullmatch(KEY, key):
            raise LabError(f'key "{key}" not valid')
        if encoding == "file":
            value = context.unit.machine.read(os.path.join(call.cwd, value))
        content[key] = base64.b64decode(value).decode() if encoding == "base64" else value
    if content and content != secret.revisions.get(secret.latest):
        # However often a hook sets it, it makes one revision.
        committed = context.model.secrets.get(uri)
        secret.latest = committed.latest + 1 if committed else 1
        secret.revisions[secret.latest] = content
    secret.label = call.label or secret.label
    secret.description = call.description or secret.description


def add(context, call):
    unit = context.unit
    if call.owner != "unit" and not unit.leader:
        raise LabError("this unit is not the leader")
    secret = Secret(unit.name if call.owner == "unit" else unit.app.name)
    taken = {other.label for other in _visible(context).values() if other.owner == secret.owner}
    if call.label and call.label in taken:
        raise LabError(f'secret with label "{call.label}" already exists')
    uri = f"secret://{context.model.uuid}/{uuid.uuid4().hex[:20]}"
    _fill(context, call, uri, secret, call.args)
    context.secrets[uri] = secret
    return uri


def set_(context, call):
    _fill(context, call, _find(context, call.args)[0], _edit(context, call.args), call.args[1:])


def get(context, call):
    unit = context.unit
    uri, secret = _find(context, call.args, call.label)
    live = {None, *context.model.relations}
    readers = {name for relation, name in secret.grants if relation in live}
    if not _owns(unit, secret) and not readers & {unit.name, unit.app.name}:
        raise LabError("permission denied")
    tracking = unit.secrets.setdefault(uri, Tracking(secret.latest, secret.latest))
    if call.label and not _owns(unit, secret):
        tracking.label = call.label
    if call.refresh:
        tracking.revision = tracking.told = secret.latest
    revision = secret.latest if call.peek else tracking.revision
    if revision not in secret.revisions:
        raise LabError(f"secret revision {revision} not found")
    content = secret.revisions[revision]
    return content.get(call.args[1]) if call.args[1:] else content


def info(context, call):
    uri, secret = _find(context, call.args, call.label)
    if not _manages(context.unit, secret):
        raise LabError(f'secret "{uri}" not found')
    owner = "unit" if "/" in secret.owner else "application"
    details = {"label": secret.label, "description": secret.description, "owner": owner}
    return {uri.rpartition("/")[2]: {"revision": secret.latest, **details}}


def ids(context, call):
    mine = (uri for uri, secret in _visible(context).items() if _manages(context.unit, secret))
    return [uri.rpartition("/")[2] for uri in mine]


def remove(context, call):
    revisions = _edit(context, call.args).revisions
    if call.revision:
        revisions.pop(number(call.revision), None)
    else:
        revisions.clear()


def _grant(context, call):
    relation = context.relation(call.relation)
    return relation.id, call.unit or relation.other(context.unit.app).name


def grant(context, call):
    _edit(context, call.args).grants.add(_grant(context, call))


def revoke(context, call):
    _edit(context, call.args).grants.discard(_grant(context, call))


def _users(model, reference):
    for uri, secret in model.secrets.items():
        if not secret.owner and reference in (secret.label, f"secret:{uri.rpartition('/')[2]}"):
            return secret
    raise LabError(f'secret "{reference}" not found')


def _revise(secret, request, call):
    content = load_mapping(request.read(call.file)) if call.file else {}
    content = {key: str(value) for key, value in (content | pairs(call.args[1:])).items()}
    if not content or not all(re.fullmatch(KEY, key) for key in content):
        raise LabError("secret content not valid")
    secret.latest += 1
    secret.revisions[secret.latest] = content


async def add_secret(model, request):
    call, name = parse(request.words, "file=", 1, None), uuid.uuid4().hex[:20]
    secret = Secret("", call.args[0])
    _revise(secret, request, call)
    model.secrets[f"secret://{model.uuid}/{name}"] = secret
    return f"secret:{name}\n"


async def update_secret(model, request):
    call = parse(request.words, "file=", 1, None)
    _revise(_users(model, call.args[0]), request, call)


async def grant_secret(model, request):
    """As in Juju, no hook tells of a grant."""
    reference, names = parse(request.words, "", 2, 2).args
    _users(model, reference).grants |= {(None, model.app(name).name) for name in names.split(",")}


async def revoke_secret(model, request):
    reference, names = parse(request.words, "", 2, 2).args
    _users(model, reference).grants -= {(None, name) for name in names.split(",")}


TOOLS = {
    "secret-add": (add, "label= description= owner=", 1, None),
    "secret-set": (set_, "label= description= owner=", 1, None),
    "secret-get": (get, "label= peek refresh", 0, 2),
    "secret-info-get": (info, "label=", 0, 1),
    "secret-ids": (ids, "", 0, 0),
    "secret-remove": (remove, "revision=", 1, 1),
    "secret-grant": (grant, "r|relation= unit=", 1, 1),
    "secret-revoke": (revoke, "r|relation= unit= app=", 1, 1),
}
