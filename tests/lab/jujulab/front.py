"""The `juju` and `lab` commands: hand the command line to the model's controller.

Tests poll with these, so the usual path imports nothing that is slow to load.
"""

import _socket
import marshal
import os
import sys

from .common import HOSTS, JUJU_VERSION, LAB, MODELS, PATH, REAL_JUJU, LabError


def model_directory(name):
    return f"{MODELS}/{name.removeprefix('lab:').removeprefix('admin/')}"


def current_model():
    """The model last added."""
    names = os.listdir(MODELS) if os.path.isdir(MODELS) else []
    sockets = {name: f"{MODELS}/{name}/socket" for name in names}
    added = [(os.stat(path).st_mtime, n) for n, path in sockets.items() if os.path.exists(path)]
    if not added:
        raise LabError("no model: run `juju add-model NAME`")
    return max(added)[1]


def take_model(args):
    """Split the -m option from the other arguments."""
    model, rest, words = os.environ.get("JUJU_MODEL"), [], iter(args)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word in ("-m", "--model"):
            model = next(words, None)
            if not model:
                raise LabError(f"option needs an argument: {word}", 2)
        elif word.startswith(("-m=", "--model=")):
            model = word.partition("=")[2]
        else:
            rest.append(word)
    return model, rest


def ask(model, program, args, stdin=""):
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(f"{model_directory(model)}/socket")
        connection.sendall(marshal.dumps((program, args, os.getcwd(), stdin)))
        connection.shutdown(_socket.SHUT_WR)
        reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    except PermissionError:
        raise LabError("the lab needs root") from None
    except OSError:
        raise LabError(f'model "{model}" not found') from None
    finally:
        connection.close()
    if not reply:
        raise LabError(f'model "{model}" went away')
    return marshal.loads(reply)


def _enter(model, command):
    """Become a command of the controller's choosing, inside the model's namespaces."""
    with open(f"{model_directory(model)}/pid") as file:
        init = f"/proc/{file.read()}"
    command = [word.replace("{init}", init) for word in command[0]] + command[1]
    os.execvpe(command[0], command, {**os.environ, "PATH": PATH})


def _load_packages():
    import site

    site.main()  # For YAML: these commands start without the installed packages.


def _build_layer(recipe):
    _load_packages()
    from . import layers

    layers.from_recipe(recipe).build()


def _run(program, args):
    model, args = take_model(args)
    if not args or args[0] in ("help", "-h", "--help"):
        page = os.path.normpath(LAB + "/../../docs/development/lab.md")
        print(f"The commands are listed in {page}")
        return 0 if args else 2
    command = (program, args[0])
    if command in (("juju", "version"), ("juju", "--version")):
        if REAL_JUJU and os.path.exists(f"{REAL_JUJU}/juju"):
            os.execv(f"{REAL_JUJU}/juju", ["juju", *args])
        version = f"{JUJU_VERSION}-genericlinux-amd64"
        print(f'{{"version": "{version}"}}' if "json" in " ".join(args) else version)
        return 0
    if os.geteuid():
        raise LabError("the lab needs root")
    if command == ("lab", "setup"):
        from . import images

        images.setup()
        if HOSTS == "vm":
            from .vm import image

            image.setup()
        _load_packages()
        from . import charms, layers, models

        if REAL_JUJU:
            models.prepare_real_juju("debian@12")
        for name in args[1:]:
            layers.build(charms.locate(name, os.getcwd()))
        return 0
    if args[0] in {"juju": ("add-model", "destroy-model"), "lab": ("clean",)}[program]:
        if REAL_JUJU:
            _load_packages()
        from . import models

        return models.main(args, model)
    model = model or current_model()
    options = args[: args.index("--")] if "--" in args else args
    piped = program == "juju" and any(word in ("-", "--file=-") for word in options)
    # A real client reads its own input.
    is_real = os.path.exists(f"{model_directory(model)}/real")
    stdin = sys.stdin.read() if piped and not is_real else ""
    reply = ask(model, program, args, stdin)
    while "build" in reply:
        _build_layer(reply["build"])
        reply = ask(model, program, args, stdin)
    if "enter" in reply:
        _enter(model, reply["enter"])
    sys.stdout.write(reply.get("stdout", ""))
    sys.stderr.write(reply.get("stderr", ""))
    return reply.get("code", 0)


def main(program, args):
    try:
        return _run(program, args)
    except LabError as error:
        print(f"ERROR {error}", file=sys.stderr)
        return error.code
    except KeyboardInterrupt:
        return 130
