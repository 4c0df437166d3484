"""named's configuration, with every option pasted in as it was typed."""

import shutil
from pathlib import Path

import unit

ETC = Path("/etc/bind")
ACLS = {
    "allow_query": "allowed_nets",
    "allow_recursion": "allowed_recursion_nets",
    "allow_transfer": "allow_transfer_nets",
}


def _main(config, address, clients, egress):
    # Debian 13 has no default-zones file; the Ubuntu releases of the real charm do.
    zones = "default-zones" if (ETC / "named.conf.default-zones").exists() else "root-hints"
    for part in ("options", "local", zones):
        yield f'include "{ETC}/named.conf.{part}";'
    yield "controls {"
    yield "  inet 127.0.0.1 allow {localhost;};"
    yield f"  inet {address} allow {{ {clients}; }};"
    yield "};"
    for acl, option in ACLS.items():
        if config.get(option):
            extra = f" {egress};" if acl == "allow_query" else ""
            yield f"acl {acl} {{ {config[option]};{extra} }};"


def _options(config, clients):
    acls = [acl for acl, option in ACLS.items() if config.get(option)]
    recursive = config["forwarders"] or config["recursion"]
    lines = ['directory "/var/cache/bind"']
    if config["forwarders"]:
        lines += [f"forwarders {{ {config['forwarders']}; }}", "forward only"]
    lines += [
        f"dnssec-validation {'no' if config['disable-dnssec-validation'] else 'auto'}",
        "auth-nxdomain no",
        "listen-on-v6 { any; }",
        "allow-new-zones yes",
        "request-ixfr no",
        f"recursion {'yes' if recursive else 'no'}",
    ]
    if recursive:
        who = next((acl for acl in ("allow_recursion", "allow_query") if acl in acls), "any")
        lines.append(f"allow-recursion {{ {who}; }}")
    lines += [
        'statistics-file "/var/cache/bind/named.stats"',
        "zone-statistics yes",
        f"allow-notify {{ {clients}; }}",
    ]
    if "allow_query" in acls:
        lines.append("allow-query { allow_query; }")
    lines.append(
        f"allow-transfer {{ {'allow_transfer' if 'allow_transfer' in acls else 'none'}; }}"
    )
    yield from ("options {", *(f"  {line};" for line in lines), "};")
    if config["debug"]:
        yield "logging {"
        yield "  channel charm_log { syslog daemon; severity debug; };"
        yield "  category default { charm_log; };"
        yield "};"


def render(config, key, address, remotes):
    """Write the files unchecked, and restart named if any differs."""
    clients = ";".join(remote["private-address"] for remote in remotes)
    subnets = filter(None, (remote.get("egress-subnets") for remote in remotes))
    egress = ";".join(subnets).replace(",", ";")
    files = {
        "named.conf": _main(config, address, clients, egress),
        "named.conf.options": _options(config, clients),
        "rndc.key": ['key "rndc-key" {', "\talgorithm hmac-md5;", f'\tsecret "{key}";', "};"],
    }
    changed = False
    for name, lines in files.items():
        file, text = ETC / name, "\n".join(lines)
        if file.read_text() != text:
            file.write_text(text)
            changed = True
        shutil.chown(file, "root", "bind")
        file.chmod(0o640)
    if changed:
        unit.named("stop", "start")
