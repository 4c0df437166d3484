"""What hacluster is told about service IPs."""

import ipaddress
import json

import unit

WAITING = "service_ip.waiting_for_hacluster"
COLOCATION = "service_ip_colocation"
MAPPINGS = "resources resource_params groups ms orders colocations clones locations"
LISTS = "delete_resources init_services systemd_services"


def parse(text):
    """The addresses, or None if any is malformed."""
    try:
        return [ipaddress.ip_address(word.strip()) for word in text.split(",") if word]
    except ValueError:
        return None


def _payload(store, addresses):
    payload = {key: {} for key in MAPPINGS.split()} | {key: [] for key in LISTS.split()}
    for address in addresses:
        name, agent = f"service_ip_{address}", "IPaddr2" if address.version == 4 else "IPv6addr"
        payload["resources"][name] = f"ocf:heartbeat:{agent}"
        payload["resource_params"][name] = f'  params ip={address}  op monitor interval="10s"'
    names = list(payload["resources"])
    dropped = [name for name in sorted(store.get("ha.published", [])) if name not in names]
    doomed = list(dict.fromkeys([*store.get("ha.doomed", []), *dropped, COLOCATION]))
    store.set("ha.published", names)
    store.set("ha.doomed", doomed)
    # The real charm overwrites its delete list whenever an address remains, so an address that
    # was dropped stays in Pacemaker until the option is emptied.
    if names:
        payload["colocations"][COLOCATION] = f"-10: {' '.join(names)}"
    else:
        payload["delete_resources"] = doomed
    return {f"json_{key}": json.dumps(value, sort_keys=True) for key, value in payload.items()}


def configure(store, text, changed):
    """Publish when the option has changed, or was set before hacluster came."""
    addresses = parse(text)
    if addresses is None or not (changed or store.flag(WAITING)):
        return
    related = unit.relations("ha")
    store.set_flag(WAITING, bool(addresses and not related))
    for relation in related:
        unit.publish(relation, {"corosync_mcastport": 4440, **_payload(store, addresses)})
