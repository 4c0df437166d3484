"""Give named the operator's options, or else the last good ones."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from designate_bind.named.bind_options import BindOptions
from designate_bind.named.service import Refused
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
            blame = options.blame(str(error), _last_good())
            if blame is None or _IN_ANOTHER_FILE.search(str(error)):
                raise
            logger.error("%s", error)
    if not paths.LAST_GOOD_OPTIONS.exists():
        return Outcome(None, False, blame)
    # If named refuses these too, no option is at fault.
    last_good = store.load(BindOptions, paths.LAST_GOOD_OPTIONS)
    return Outcome(last_good, load(last_good), blame)


def is_stopped() -> bool:
    return systemd.state("named") == "inactive"


def _last_good() -> BindOptions:
    return store.load_or_default(BindOptions, paths.LAST_GOOD_OPTIONS)


def _without_untried_text(options: BindOptions) -> BindOptions:
    """Keep new extra text from a stopped named. Only a load shows whether named can start."""
    if not ((options.extra_options or options.extra_config) and is_stopped()):
        return options
    tried = _last_good()
    return replace(options, extra_options=tried.extra_options, extra_config=tried.extra_config)
