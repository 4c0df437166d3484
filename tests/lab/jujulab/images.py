"""`lab setup`: this machine's tools, the hosts' roots, and their package archives."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .common import CACHE, PATH, LabError

# Each with Debian's name for it.
BASES = {"debian@12": "bookworm", "debian@13": "trixie"}
MIRROR = os.environ.get("LAB_MIRROR", "http://deb.debian.org/debian")

# Installed on every host, as on a cloud image. A change rebuilds the roots.
INSTALLED = [
    *("systemd", "systemd-sysv", "dbus", "udev", "netplan.io", "iproute2", "iputils-ping"),
    *("python3", "python3-yaml", "procps", "netbase", "adduser", "libxml2", "libgssapi-krb5-2"),
]
# What a charm can apt-get install, with their dependencies. A change rebuilds the archives only.
OFFERED = [
    *("bind9", "bind9-utils", "bind9-dnsutils", "prometheus-bind-exporter", "apache2"),
    *("corosync", "pacemaker", "pacemaker-cli-utils", "crmsh", "resource-agents"),
    *("keepalived", "bird2", "frr", "nsd", "knot"),
]
# What a charm can apt-get download and unpack. Prometheus's web pages depend on 240 MB more.
OFFERED_BARE = ["prometheus"]

# Run in each new root. Everything masked costs CPU at boot and serves no test.
TUNING = """
systemctl enable systemd-networkd
systemctl set-default multi-user.target
systemctl mask systemd-networkd-wait-online.service systemd-logind.service getty.target \
    console-getty.service timers.target e2scrub_reap.service ldconfig.service \
    systemd-update-utmp.service systemd-update-utmp-runlevel.service systemd-sysusers.service \
    systemd-journal-catalog-update.service systemd-journal-flush.service \
    systemd-update-done.service systemd-firstboot.service systemd-hostnamed.service \
    systemd-hostnamed.socket systemd-network-generator.service dev-hugepages.mount \
    sys-fs-fuse-connections.mount systemd-remount-fs.service systemd-user-sessions.service
mkdir -p /etc/systemd/system-generators /etc/systemd/journald.conf.d /etc/netplan /srv/archive
for generator in /lib/systemd/system-generators/systemd-*; do
    ln -s /dev/null "/etc/systemd/system-generators/${generator##*/}"
done
printf '[Journal]\\nStorage=volatile\\n' > /etc/systemd/journald.conf.d/lab.conf
# /sys is read-only, where `udevadm trigger` would end `netplan apply`.
ln -s /bin/true /usr/local/sbin/udevadm
sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf
rm -f /etc/resolv.conf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/70debconf
touch /etc/resolv.conf
echo 'deb [trusted=yes] file:/srv/archive ./' > /etc/apt/sources.list
echo 'APT::Install-Recommends "false"; Acquire::Languages "none";' > /etc/apt/apt.conf.d/lab
python3 -m compileall -q /usr/lib/python3* /usr/share/netplan || true
"""
DPKG_OPTIONS = [
    "force-unsafe-io",
    *(f"path-exclude=/usr/share/{name}/*" for name in ("man", "doc", "locale", "info")),
]

# This machine's side: a program or file, and the package that brings it.
TOOLS = {
    "mmdebstrap": "mmdebstrap",
    "apt-ftparchive": "apt-utils",
    "systemd-nspawn": "systemd-container",
    "dnsmasq": "dnsmasq-base",
    "ip": "iproute2",
    "dig": "bind9-dnsutils",
    "ping": "iputils-ping",
    "arping": "iputils-arping",
    "ndisc6": "ndisc6",
    "nft": "nftables",
    "/usr/lib/python3/dist-packages/yaml": "python3-yaml",
    "/usr/share/keyrings/debian-archive-keyring.gpg": "debian-archive-keyring",
}
KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"
SETUP_LOCK = "/run/lock/jujulab-setup"


def cached(kind, base, *recipe):
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
    return Path(CACHE, kind, f"{BASES[base]}-{key}")


def root(base):
    return cached("roots", base, INSTALLED, TUNING, DPKG_OPTIONS)


def archive(base):
    return cached("archives", base, root(base).name, OFFERED, OFFERED_BARE)


def require(base):
    """Refuse a base that the lab lacks, or has not built yet."""
    if base not in BASES:
        raise LabError(f'base "{base}" is not one of {", ".join(BASES)}')
    if not archive(base).exists():
        raise LabError(f"{base} is not built yet: run tests/lab/bin/lab setup")


def run(*command, cwd=None, **env):
    """Run a build step, showing its output only when it fails."""
    env = {**os.environ, "PATH": PATH, "DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C", **env}
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise LabError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-3000:]}")
    return done.stdout


@contextlib.contextmanager
def locked(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def build_once(target, build):
    """Have `build` fill a directory that becomes `target` only once it is whole."""
    with locked(f"{target}.lock"):
        if not target.exists():
            partial = Path(f"{target}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            partial.chmod(0o755)
            build(partial)
            partial.rename(target)
    return target


@contextlib.contextmanager
def step(what):
    print(f"lab setup: {what} ...\n", end="", flush=True)
    began = time.monotonic()
    yield
    print(f"lab setup: {what}: done in {time.monotonic() - began:.0f} s\n", end="", flush=True)


def install_tools(tools):
    missing = [
        package
        for tool, package in tools.items()
        if not (os.path.exists(tool) if "/" in tool else shutil.which(tool, path=PATH))
    ]
    if missing:
        # None of these packages starts a service.
        with step(f"installing {' '.join(missing)}"):
            apt = ("apt-get", "-qy", "-o", "DPkg::Lock::Timeout=300")
            # One unreachable third-party source should not stop us; install tells if it matters.
            with contextlib.suppress(LabError):
                run(*apt, "update")
            run(*apt, "install", "--no-install-recommends", *missing, NEEDRESTART_SUSPEND="1")


def bootstrap(base, directory, packages):
    """Install Debian and these packages in an empty directory."""
    suite = BASES[base]
    keyring = Path("/", KEYRING)
    oldest = next(iter(BASES))
    if base != oldest and not any(keyring.parent.glob(f"debian-archive-{suite}-*")):
        # This machine predates the suite's keys; the older root has them.
        keyring = _prepare(oldest) / KEYRING
    # In a mount namespace, so that an interrupted build leaves nothing mounted.
    run(
        *("unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=minbase"),
        f"--keyring={keyring}",
        f"--include={','.join(packages)}",
        *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
        *(suite, directory, f"deb {MIRROR} {suite} main"),
        INITRD="No",  # A full machine boots without one.
    )


def _build_root(base, directory):
    with step(f"building the {base} root (a minute or two)"):
        bootstrap(base, directory, INSTALLED)
        run("chroot", directory, "sh", "-ec", TUNING)


def download(base, packages, apt):
    """Fetch what the root lacks of `packages`, with an apt that sees none of this machine's state.

    Returns the directory of the .deb files, under the scratch directory `apt`.
    """
    for name in ("etc/apt/apt.conf.d", "var/lib/apt/lists/partial", "var/cache/apt/archives"):
        (apt / name).mkdir(parents=True)
    (apt / "etc/apt/sources.list").write_text(
        f"deb [signed-by={root(base) / KEYRING}] {MIRROR} {BASES[base]} main\n"
    )
    (apt / "conf").write_text(
        f'Dir "{apt}"; Dir::State::status "{root(base)}/var/lib/dpkg/status";\n'
        'APT::Sandbox::User "root"; Acquire::Languages "none"; Acquire::Retries "3";\n'
    )
    for verb in (["update"], ["install", "-dy", "--no-install-recommends", *packages]):
        run("apt-get", *verb, APT_CONFIG=str(apt / "conf"))
    return apt / "var/cache/apt/archives"


def _build_archive(base, directory):
    with step(f"filling the {base} package archive"):
        apt = directory / "apt"
        debs = download(base, OFFERED, apt)
        run("apt-get", "download", *OFFERED_BARE, cwd=debs, APT_CONFIG=str(apt / "conf"))
        # Uncompressed, since every test would otherwise pay for xz again.
        for deb in debs.glob("*.deb"):
            run("dpkg-deb", "--raw-extract", deb, apt / "deb")
            name = deb.name.split("_")[0] + ".deb"
            run("dpkg-deb", "--nocheck", "-Znone", "--build", apt / "deb", directory / name)
            shutil.rmtree(apt / "deb")
        shutil.rmtree(apt)
        for index in ("Packages", "Release"):
            text = run("apt-ftparchive", index.lower(), ".", cwd=directory)
            (directory / index).write_text(text)


def _prepare(base):
    build_once(root(base), lambda directory: _build_root(base, directory))
    build_once(archive(base), lambda directory: _build_archive(base, directory))
    return root(base)


def setup():
    os.umask(0o022)
    with locked(SETUP_LOCK):
        install_tools(TOOLS)
    with ThreadPoolExecutor() as pool:
        list(pool.map(_prepare, BASES))
