"""Where the charm keeps its own files. A mode has its own below these directories."""

from pathlib import Path

CODE = Path("/usr/local/lib/designate-bind")
BACKUPS = Path("/var/backups/designate-bind")

# These outlast a boot. docs/explanation/design.md has their formats.
STATE = Path("/var/lib/designate-bind")
# `designate-bind-keeper.service` runs this before networkd adds the service IPs at boot.
ANCHORS = STATE / "anchors"
DELETED_ZONES = STATE / "deleted-zones.json"
EXPECTED = STATE / "watched.json"
EXPORTERS = STATE / "exporters.json"
LAST_GOOD_OPTIONS = STATE / "bind-options.json"
LAST_LIST = STATE / "in-force.json"
LEDGER = STATE / "addresses.json"
MIGRATIONS = STATE / "migrations.json"
UNIT_FLAGS = STATE / "standing.json"
UNIT_NAME = STATE / "unit-name"
ZONE_BRIEF = STATE / "zone-brief.json"
# Each is written last, so that the next hook finishes an installation that died half-way.
NAMED_INSTALLED = STATE / "installed"
STARTED = STATE / "tasks-started"

# A boot loses these.
RUNTIME = Path("/run/designate-bind")
# While this exists, the service IPs stay down. See agent/keeper.py.
ADDRESSES_WITHHELD = RUNTIME / "addresses-withheld"
ANNOUNCING = RUNTIME / "announcing.json"
AWAITING_DESIGNATE = RUNTIME / "awaiting-designate.json"
BASELINE = RUNTIME / "baseline.json"
BLOCKED = RUNTIME / "blocked.json"
BOOT_CHECKED = RUNTIME / "boot-checked"
COMPILED = RUNTIME / "compiled"
CONFLICTS = RUNTIME / "awaited.json"
EXPORTER_FAILURES = RUNTIME / "exporter-failures.json"
HANDOVER_RETRIES = RUNTIME / "handover-retries.json"
KEEPER_STARTED = RUNTIME / "keeper-started"
# named fails on a service IP that is up here, or did so lately. The failover managers read this.
NAMED_DEAF = RUNTIME / "named-deaf"
NAMED_FAILED_LOAD = RUNTIME / "named-failed-load.json"
NAMED_BLAME = RUNTIME / "named-blame.json"
NAMED_LACKS_KEY = RUNTIME / "named-lacks-key"
# Lost at boot on purpose: named may have started before its control address was up.
NAMED_LOADED = RUNTIME / "named-configuration"
NAMED_REFUSAL = RUNTIME / "named-refusal.json"
NAMED_VERSION = RUNTIME / "named-version"
NOTIFY_SOURCES = RUNTIME / "notify-sources"
PEER_FINDINGS = RUNTIME / "peer-findings.json"
RECONFIGURING = RUNTIME / "named-reconfiguring"
WATCHLIST = RUNTIME / "watchlist.json"
ZONE_RESULT = RUNTIME / "zone-result.json"
# Has the process id of a named whose zones are level. Pacemaker's health agent reads this too.
ZONES_LEVEL = RUNTIME / "zones-level"

# In a mode's own directory below RUNTIME. A change of the first wakes the charm, and the second
# is added to the metrics.
MODE_FINDINGS, MODE_METRICS = "findings.json", "metrics.prom"
