"""Zones in bulk: the rows that central would write, and the commands the worker would send."""

import contextlib
import hashlib
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dns.exception
import dns.message
import dns.query
import pool
import pymysql
import rndc

PROJECT = "noauth-project"  # Whose zones a request with no headers sees.
NAMESERVER = "ns1.lab.test."
WWW = "203.0.113.1"
TIMERS = {"refresh": 3550, "retry": 600, "expire": 86400, "minimum": 3600}
STALL_SECONDS = 120


def _rows(name, zone_id, serial):
    """Pairs of a table and a row, for one zone."""
    common = {"version": 1, "created_at": time.strftime("%F %T"), "tenant_id": PROJECT}
    settled = {"status": "ACTIVE", "action": "NONE", "serial": serial}
    shard = int(zone_id[:3], 16)
    zone = {"id": zone_id, "name": name, "reverse_name": name[::-1], "shard": shard}
    zone |= {"email": "hostmaster@lab.test", "type": "PRIMARY", "ttl": 3600, "delayed_notify": 0}
    yield "zones", zone | {"pool_id": pool.ID.replace("-", "")} | common | settled | TIMERS
    soa = " ".join(map(str, (NAMESERVER, "hostmaster.lab.test.", serial, *TIMERS.values())))
    common |= {"zone_id": zone_id, "zone_shard": shard}
    contents = [(name, "SOA", soa), (name, "NS", NAMESERVER), (f"www.{name}", "A", WWW)]
    for owner, kind, data in contents:
        set_id = uuid.uuid4()
        recordset = {"id": set_id.hex, "name": owner, "reverse_name": owner[::-1], "type": kind}
        yield "recordsets", recordset | common
        digest = hashlib.md5(f"{set_id}:{data}".encode()).hexdigest()
        record = {"id": uuid.uuid4().hex, "recordset_id": set_id.hex, "data": data, "hash": digest}
        yield "records", record | {"managed": kind != "A"} | common | settled


def _store(names):
    """Write the zones that the database lacks, and return the id of each name."""
    login = dict.fromkeys(("user", "password", "database"), "designate")
    with pymysql.connect(host="127.0.0.1", **login) as database, database.cursor() as cursor:
        cursor.execute("select name, id from zones where deleted = '0'")
        ids = dict(cursor.fetchall())
        tables = {"zones": [], "recordsets": [], "records": []}
        for name in set(names) - set(ids):
            ids[name] = uuid.uuid4().hex
            for table, row in _rows(name, ids[name], int(time.time())):
                tables[table].append(row)
        for table, rows in tables.items():
            if rows:
                columns = ", ".join(f"`{column}`" for column in rows[0])
                values = ", ".join(f"%({column})s" for column in rows[0])
                cursor.executemany(f"insert into {table} ({columns}) values ({values})", rows)
        database.commit()
    return {name: uuid.UUID(ids[name]) for name in names}


def _add(target, zones):
    options = target["options"]
    secret = re.search(r'secret "(.*)"', Path(options["rndc_key_file"]).read_text())[1]
    masters = "; ".join(f"{master['host']} port {master['port']}" for master in target["masters"])
    with contextlib.closing(rndc.Connection(options["rndc_host"], secret)) as connection:
        for name, zone_id in zones.items():
            body = f'type slave; masters {{ {masters};}}; file "slave.{name}{zone_id}";'
            error = connection.call(f"addzone {name[:-1]}  {{ {body} }};")
            if error not in (None, "already exists"):
                raise ValueError(f"addzone {name} on {options['rndc_host']}: {error}")


def _serves(host, name):
    try:
        return bool(dns.query.udp(dns.message.make_query(name, "SOA"), host, timeout=2).answer)
    except dns.exception.Timeout:
        return False


def _await(target, zones):
    host = target["options"]["host"]
    for name in zones:
        deadline = time.monotonic() + STALL_SECONDS
        while not _serves(host, name):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{host} does not answer for {name}")
            time.sleep(0.2)


def add_zones(loaded_pool, count, prefix, wait):
    """Return the seconds from the start to the end of each stage."""
    if count < 1 or not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,50}", prefix):
        raise ValueError("count must be positive, and prefix the start of a lower-case label")
    began = time.monotonic()
    zones = _store([f"{prefix}{number}.test." for number in range(count)])
    seconds = {"stored": time.monotonic() - began}
    targets = loaded_pool["targets"]
    with ThreadPoolExecutor(len(targets)) as threads:
        for stage, work in [("added", _add), ("served", _await)][: 1 + wait]:
            list(threads.map(work, targets, [zones] * len(targets)))
            seconds[stage] = time.monotonic() - began
    return {f"seconds.{stage}": f"{value:.1f}" for stage, value in seconds.items()}
