"""Reading and changing the running cluster."""

import functools
import shutil
import subprocess
import time
from xml.etree import ElementTree

from . import juju
from .juju import HOSTNAME

# What `crm configure show` prints that the XML does not spell the same way.
CRM_WORDS = "params property colocation location order ms xml inf -inf not_defined attributes"


def attempt(line):
    """Run a command as the real charm does: split on spaces, with no shell, come what may."""
    return subprocess.run(line.split()).returncode == 0


def insist(line):
    subprocess.run(line.split(), check=True)


def _output(line):
    return subprocess.run(line.split(), capture_output=True, text=True).stdout


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.25)
    return True


def _is_idle():
    coordinator = _output("timeout 2 crmadmin --dc_lookup").split()[-1:]
    return coordinator and "S_IDLE" in _output(f"timeout 2 crmadmin --status {coordinator[0]}")


def change(words):
    """Like `crm -w -F`, whose own wait never ends if it begins during an election."""
    done = attempt(f"crm -F {words}")
    if done and juju.config("wait-hangs") and not juju.recall("has hung"):
        juju.remember("has hung", True)
        attempt(f"{shutil.copy('/bin/sleep', './crmadmin')} 3600")
    if done:
        wait_until(_is_idle, 120)
    return done


def _configuration():
    return _output("cibadmin --query --scope configuration")


def _parse(text):
    return ElementTree.fromstring(text or "<nothing/>")


def configuration():
    return _parse(_configuration())


def nodes():
    return {node.get("uname") for node in configuration().iterfind("nodes/node")}


def comes_up():
    return wait_until(lambda: HOSTNAME in nodes(), 120)


def wait_until_up():
    if not comes_up():
        raise RuntimeError("Pacemaker is down")


def runs_resources():
    state = _parse(_output("crm_mon --output-as=xml"))
    return state.find(f".//resource/node[@name='{HOSTNAME}']") is not None


def setting(cib, section, name):
    pair = cib.find(f"{section}/*/nvpair[@name='{name}']")
    return None if pair is None else pair.get("value")


def _set(section, options, values):
    cib = configuration()
    for name, value in values.items():
        if setting(cib, section, name) != value:
            change = "--delete" if value is None else f"--update {value}"
            insist(f"crm_attribute --quiet --type {section} {options} --name {name} {change}")


def set_properties(values):
    """Set cluster properties; None removes one."""
    _set("crm_config", "", values)


def set_resource_defaults(values):
    _set("rsc_defaults", "--set-name rsc-options", values)


def _objects(cib):
    resources = (
        found for tag in ("primitive", "group", "clone", "master") for found in cib.iter(tag)
    )
    return {
        **{found.get("id"): "resource" for found in resources},
        **{found.get("id"): "constraint" for found in cib.iterfind("constraints/*")},
    }


def kind_of(name):
    """What has exactly this id: "resource", "constraint" or None."""
    return _objects(configuration()).get(name)


@functools.cache
def _shown(_xml):
    return _output("crm configure show")


def seems_to_exist(name):
    """Whether the name is anywhere in `crm configure show`, even as part of a longer one.

    crmsh is slow, so it is asked only when the XML leaves the answer open.
    """
    xml = _configuration()
    if name in _objects(_parse(xml)):
        return True
    return (name in xml or name in CRM_WORDS) and name in _shown(xml)


def delete_node(name):
    """Remove a node. Maintenance comes first, so its resources are never stopped."""
    _delete_node(name)
    if juju.config("stop-fails"):
        # The real charm deletes again, and knows the error only without crmsh's colours.
        insist(f"crm -F node delete {name}")


def _delete_node(name):
    insist(f"crm -F node maintenance {name}")
    # Briefly: when every unit leaves at once, there may be no coordinator again.
    wait_until(_is_idle, 10)
    for _ in range(3):
        if attempt(f"crm -F node delete {name}") or name not in nodes():
            return
    # crmsh 5 does it over ssh, which hosts lack.
    for element in ("node_state", "node"):
        insist(f"cibadmin --delete-all --force --xpath //{element}[@uname='{name}']")
