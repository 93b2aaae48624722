"""Runs a scorer's script once for each request, each time in a fork of this interpreter.

The forks share a sandbox, so one is stopped before it leaves a trace there, learns which sandbox it
is, or runs code that could come from its input. Such a run, like one that fails or is slow, gets an
empty reply, and a fresh sandbox decides. The script itself is trusted: only its input is not.

Arguments: the script, and the most bytes that it may print. The frames on the standard streams are
those of ScoringContext.askSharedProgram.
"""

import sys

script, output_limit = sys.argv[1], int(sys.argv[2])
del sys.path[0]

import ast
import gc
import importlib
import itertools
import os
import re
import resource
import signal
import struct
import time
import types

RESIGNS = -1
KILL_SECONDS = 0.5
# Slower runs are better off in fresh sandboxes, of which there can be more at once.
QUICK_SECONDS = 0.1
FIRST_CREDIT, MOST_CREDIT = 5, 50

HARMLESS_EVENTS = re.compile(
    r"compile|array\.__new__|builtins\.(id|input.*)|object\.__\w+attr__|sys\._getframe\w*"
    r"|os\.(listdir|scandir|walk)|glob\..*|pathlib\.Path\.r?glob|cpython\.\w*Clear\w*"
)
IMPORTERS = {"importlib._bootstrap", "importlib._bootstrap_external"}
# These run code that they make of checked names.
CLASS_MAKERS = {"collections", "dataclasses"}
# These change things without an audit event, or do so as they are imported.
UNAUDITED_MODULES = {
    "multiprocessing",
    "dbm",
    "readline",
    "curses",
    "tkinter",
    "antigravity",
    "this",
}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
IDENTITY = re.compile(r"INSTANCE_ID|HOSTNAME|\buname\b|\bplatform\.|/etc/(host|machine-id)|/proc/")

requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")


def reply(number, data=b""):
    replies.write(struct.pack(">ii", number, len(data)) + data)
    replies.flush()


def resign():
    reply(RESIGNS)
    sys.exit(1)


def is_standard(module):
    return module.partition(".")[0] in sys.stdlib_module_names - UNAUDITED_MODULES


def leading_imports(tree):
    """Any other statement could change what the imports after it do."""
    for statement in tree.body[ast.get_docstring(tree) is not None :]:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            yield statement.module
        else:
            return


def prepare():
    """Compiles the script, and imports the standard modules that it starts with."""
    directory = os.path.dirname(script)
    if getattr(sys.flags, "safe_path", False):
        resign()  # The module path would not be as in a new interpreter.
    for _, directories, files in os.walk(directory):
        modules = directories + [name[:-3] for name in files if name.endswith(".py")]
        if sys.stdlib_module_names.intersection(modules):
            resign()  # A file of the case could hide a module that is loaded already.
    with open(script, "rb") as file:
        source = file.read()
    if IDENTITY.search(source.decode("latin-1")):
        resign()
    for module in itertools.takewhile(is_standard, leading_imports(ast.parse(source))):
        importlib.import_module(module)
    if UNAUDITED_MODULES & set(sys.modules):
        resign()
    sys.argv = [script]
    sys.path.insert(0, directory)
    sys.dont_write_bytecode = True
    return compile(source, script, "exec")


def stop(*_arguments, **_keywords):
    os._exit(1)


def audit(event, arguments):
    if event == "open":
        path, _mode, flags = arguments
        allowed = isinstance(path, int) or not (flags & WRITING or IDENTITY.search(str(path)))
    elif event == "import":
        module, native_file = arguments[:2]
        allowed = is_standard(module) or not (native_file or module in UNAUDITED_MODULES)
    elif event == "marshal.loads":
        allowed = sys._getframe(1).f_globals.get("__name__") in IMPORTERS
    elif event == "exec":
        caller, file = sys._getframe(1).f_globals.get("__name__"), arguments[0].co_filename
        imported = caller in IMPORTERS and (file.startswith("<frozen ") or os.path.isfile(file))
        allowed = arguments[0] is code or imported or caller in CLASS_MAKERS
    else:
        allowed = HARMLESS_EVENTS.fullmatch(event)
    if not allowed:
        stop()


def become_script(stdin, stdout):
    requests.close()
    replies.close()
    os.dup2(stdin, 0)
    os.dup2(stdout, 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (output_limit, output_limit))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    os.mkfifo = os.mknod = stop
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = script
    main.__builtins__ = sys.modules["builtins"]
    sys.addaudithook(audit)


def output_of(child, stdout):
    """Empty unless it succeeds in time."""
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, KILL_SECONDS)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    signal.setitimer(signal.ITIMER_REAL, 0)
    size = os.fstat(stdout).st_size
    succeeded = os.waitpid(child, 0)[1] == 0 and size < output_limit
    return os.pread(stdout, size, 0) if succeeded else b""


def serve():
    """Returns only in a fork."""
    credit = FIRST_CREDIT
    reply(0)
    while True:
        number, length = struct.unpack(">ii", requests.read(8))
        with open(os.memfd_create("stdin"), "wb", closefd=False) as file:
            file.write(requests.read(length))
            file.seek(0)
            stdin, stdout = file.fileno(), os.memfd_create("stdout")
        if not credit:
            resign()  # Only now, since output is read only while a reply is due.
        start = time.monotonic()
        child = os.fork()
        if child == 0:
            become_script(stdin, stdout)
            return
        output = output_of(child, stdout)
        os.close(stdin)
        os.close(stdout)
        reply(number, output)
        quick = time.monotonic() - start < QUICK_SECONDS
        credit = min(MOST_CREDIT, credit + 1) if output and quick else credit - 1


try:
    code = prepare()
    gc.freeze()
    serve()
except Exception:  # As before Python 3.10, or with a syntax error in the script.
    resign()
# The fork ends as any interpreter does, which waits for threads and flushes files. For that,
# nothing here may keep a reference to the script's globals.
exec(code, vars(sys.modules["__main__"]))
