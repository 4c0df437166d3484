"""Give named the operator's options, or else the last good ones."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from designate_bind.named.bind_options import BindOptions
from designate_bind.named.service import Refused
from designate_bind.plan import codec
from designate_bind.plan.model import digest
from designate_bind.system import paths, store, systemd

logger = logging.getLogger(__name__)

_IN_ANOTHER_FILE = re.compile(
    r"(?<!\S)(?!/etc/bind/(named\.conf\.(options|charm-)|charm-transfer\.key))/\S+:\d+:"
)


@dataclass(frozen=True)
class Outcome:
    # None if the options are bad, and there were never any good ones.
    options: BindOptions | None
    is_loaded: bool
    # Which option named has refused, if the last good options are in use for that reason.
    refused_option: str | None = None


@dataclass(frozen=True)
class _Blame:
    """Which field named has refused, of the options with this digest."""

    options: str = ""
    culprit: str = ""


def apply(options: BindOptions | None, load: Callable[[BindOptions], bool]) -> Outcome:
    """Load the options, or else the last good ones: a new Designate unit must still get in."""
    blame = None
    if options is not None:
        options = _without_untried_text(options)
        try:
            if is_loaded := load(options):  # only named can tell that the options are good
                store.save(paths.LAST_GOOD_OPTIONS, options, 0o600)
            return Outcome(options, is_loaded)
        except Refused as error:
            if _IN_ANOTHER_FILE.search(str(error)):
                raise
            if (blame := options.blame(str(error)) or _find_culprit(options, error, load)) is None:
                raise
            logger.error("%s", error)
    if not paths.LAST_GOOD_OPTIONS.exists():
        return Outcome(None, False, blame)
    # If named refuses these too, no option is at fault.
    last_good = store.load(BindOptions, paths.LAST_GOOD_OPTIONS)
    return Outcome(last_good, load(last_good), blame)


def is_stopped() -> bool:
    return systemd.state("named") == "inactive"


def _find_culprit(
    options: BindOptions, error: Refused, load: Callable[[BindOptions], bool]
) -> str | None:
    """Give named the changed options one by one, until it refuses. Return the message for that."""
    trial, known = _last_good(), store.load_or_default(_Blame, paths.NAMED_BLAME)
    if not (suspects := options.suspects(trial, str(error))):
        return None
    if known.options != digest(codec.dumps(options)) or known.culprit not in suspects:
        *others, culprit = suspects
        for option in others:
            trial = replace(trial, **{option: getattr(options, option)})
            try:
                load(trial)
            except Refused:
                culprit = option
                break
        store.save(paths.NAMED_BLAME, known := _Blame(digest(codec.dumps(options)), culprit))
    return suspects[known.culprit]


def _last_good() -> BindOptions:
    return store.load_or_default(BindOptions, paths.LAST_GOOD_OPTIONS)


def _without_untried_text(options: BindOptions) -> BindOptions:
    """Keep new extra text from a stopped named. Only a load shows whether named can start."""
    if not ((options.extra_options or options.extra_config) and is_stopped()):
        return options
    tried = _last_good()
    return replace(options, extra_options=tried.extra_options, extra_config=tried.extra_config)
