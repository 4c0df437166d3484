"""Check named's configuration, put it in place, and have named load it."""

import logging
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from designate_bind.named import liveness, rendering, service
from designate_bind.named.bind_options import BindOptions
from designate_bind.named.rendering import EXTRA_FILES, Designate, Surroundings
from designate_bind.named.rotation import Keys
from designate_bind.named.service import ETC, Refused
from designate_bind.plan.model import LOOPBACK, digest
from designate_bind.system import files, paths, store, systemd
from designate_bind.system.commands import HostError, run

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 600
_LOGGED_LINES, _LOGGED_WIDTH = 6, 160
# named-checkconf looks into an ACL only if a zone uses it for transfers. named always does.
_USE_OF_EACH_ACL = """
zone "check.designate-bind.invalid" {
    type primary; file "none"; allow-transfer { allow_query; allow_recursion; allow_transfer; };
};
"""


@dataclass(frozen=True)
class _Attempt:
    """A configuration that named did not accept. It is remembered, so not tried in every hook."""

    configuration: str = ""
    complaint: str = ""
    retry_at: int = 0

    def stands_for(self, configuration: str) -> bool:
        return configuration == self.configuration and time.time() < self.retry_at


def apply(options: BindOptions, keys: Keys, designate: Designate, around: Surroundings) -> bool:
    """Put the configuration in place, and return whether a running named has loaded it.

    If named refuses the configuration, put the earlier files back.
    """
    rendered = rendering.render(options, keys, designate, around)
    earlier = {name: files.read(ETC / name) for name in rendered}
    if rendered == earlier:
        return _load()
    configuration = _check(rendered)
    if (refusal := store.load_or_default(_Attempt, paths.NAMED_REFUSAL)).stands_for(configuration):
        raise Refused(refusal.complaint)
    try:
        _put_in_place(rendered)
        is_loaded = _load()
        has_new_text = any(rendered[name] != (earlier[name] or "\n") for name in EXTRA_FILES)
        if is_loaded and has_new_text and not _works():
            raise Refused("named loads its configuration: it then stops answering")
    except HostError as error:
        _put_in_place(earlier)
        if isinstance(error, Refused):
            _remember(paths.NAMED_REFUSAL, configuration, error)
        raise
    had_query_log = "querylog" in (earlier[EXTRA_FILES[0]] or "").lower()
    if is_loaded and (options.logs_queries is not None or had_query_log):
        run("rndc", "querylog", "on" if options.logs_queries else "off")
    logger.info("Changed named's configuration: %s", describe_change(earlier, rendered))
    return is_loaded


def undefined_key(options: BindOptions) -> tuple[str, str] | None:
    """Return an option and a key that it names, if no file on this machine defines that key.

    named accepts such an option, and then refuses every request that is signed with the key.
    """
    defined = re.findall(r'^key "([^"]+)"', service.check(), re.M) if options.keys else []
    known = {name.lower().removesuffix(".") for name in defined}
    missing = [pair for pair in options.keys if pair[1].lower().removesuffix(".") not in known]
    if not missing and paths.NAMED_LACKS_KEY.exists() and service.reconfigure():
        logger.info("Reloaded named's configuration, because a missing key is now defined")
        files.remove(paths.NAMED_LACKS_KEY)
    if missing:
        files.write(paths.NAMED_LACKS_KEY, "")
    return next(iter(missing), None)


def forget_refusals() -> None:
    """Make the next `apply` try a refused configuration again."""
    files.remove(paths.NAMED_REFUSAL)
    files.remove(paths.NAMED_FAILED_LOAD)


def describe_change(earlier: Mapping[str, str | None], rendered: Mapping[str, str]) -> str:
    """Return what has changed, for the log.

    Quote no key's file. An operator's own text and an earlier line may hold a key too.
    """
    changes = []
    for name, text in rendered.items():
        before = (earlier[name] or "").splitlines()
        new = [line.strip()[:_LOGGED_WIDTH] for line in text.splitlines() if line not in before]
        if text == earlier[name]:
            continue
        if name.endswith((".key", *EXTRA_FILES)) or len(new) > _LOGGED_LINES or not before:
            changes.append(f"{name} is new")
        else:
            changes.append(f"{name} now has `{' '.join(new)}`" if new else f"{name} is shorter")
    return "; ".join(changes)


def _check(rendered: dict[str, str]) -> str:
    """Check our files in a scratch directory, with the operator's. Return a digest of them all."""
    with files.scratch_directory() as scratch:
        for name, text in rendered.items():
            for ours in rendered:
                text = text.replace(f'"{ETC / ours}"', f'"{scratch / ours}"')
            files.write(scratch / name, text + _USE_OF_EACH_ACL * (name == "named.conf"), 0o600)
        try:
            return digest(service.check(scratch / "named.conf").replace(str(scratch), ""))
        except Refused as error:
            raise Refused(str(error).replace(str(scratch), str(ETC))) from None


def _put_in_place(texts: Mapping[str, str | None]) -> None:
    files.remove(paths.NAMED_LOADED)
    for name, text in texts.items():
        if text is not None:
            files.write(ETC / name, text, 0o640, "bind")


def _load() -> bool:
    """Make named load the files. Return False if named is stopped, or does not answer."""
    if paths.NAMED_LOADED.exists() and liveness.named_answers_at_once():
        return True
    state = systemd.state("named")
    if state == "inactive":
        return False  # somebody has stopped it on purpose
    if state != "failed" and paths.NAMED_LOADED.exists():
        return True
    configuration = digest(service.check(), state == "failed")
    if (failure := store.load_or_default(_Attempt, paths.NAMED_FAILED_LOAD)).stands_for(
        configuration
    ):
        raise Refused(failure.complaint)
    try:
        if state == "failed":  # systemd has given up on named, and the cause may have gone since
            service.launch("start")
            logger.info("Started named, which had failed")
        if service.reconfigure():
            files.write(paths.NAMED_LOADED, "")
    except Refused as error:
        _remember(paths.NAMED_FAILED_LOAD, configuration, error)
        raise
    return paths.NAMED_LOADED.exists()


def _works() -> bool:
    return liveness.named_answers() and bool(liveness.answering([LOOPBACK], timeout=5))


def _remember(path: Path, configuration: str, error: Refused) -> None:
    store.save(path, _Attempt(configuration, str(error), int(time.time()) + _RETRY_SECONDS))
