"""What the system tests and benchmarks share: built programs, MPI jobs kept on this host, and tables.

One test by hand: cd tests/system && python3 -m unittest -v test_NAME[.Class.test_method]
PEAT_BUILD names the build folder (default: build), PEAT_LONG_TESTS=1 adds the long tests, and
PEAT_KEEP=1 keeps each test's folder.
"""
import configparser
import contextlib
import ctypes
import functools
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PEAT_BUILD", SOURCE / "build")).resolve()
LONG = os.environ.get("PEAT_LONG_TESTS") == "1"
TIMEOUT = int(os.environ.get("PEAT_TIMEOUT", 120))  # seconds for one command

_configuration = configparser.ConfigParser()
_configuration.read_string((BUILD / "tests/harness.ini").read_text())
FLAVOURS = list(_configuration["mpiexec"])
FLAVOUR = "openmpi" if FLAVOURS == ["openmpi"] else "mpich"  # where a test names none
PMAT_FLAVOUR = _configuration["build"]["pmat_flavour"] or FLAVOUR
SANITIZED = _configuration["build"].getboolean("sanitized")
ANOTHER_MPI = bool(_configuration["build"]["another_mpi"])  # than the one of the system's packages

_ON_THIS_HOST = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1", "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none", "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0", "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_topo": "basic",  # the default now and then hangs in MPI_Dist_graph_create
    "UCX_TLS": "self,sm", "FI_TCP_IFACE": "lo", "FI_SOCKETS_IFACE": "lo", "HYDRA_IFACE": "lo",
    "I_MPI_FABRICS": "shm", "I_MPI_HYDRA_IFACE": "lo", "I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1",
    "HWLOC_COMPONENTS": "-gl,-opencl,-pci",  # probing for devices is most of a small job's time
    "ASAN_OPTIONS": "verify_asan_link_order=0:exitcode=99", "UBSAN_OPTIONS": "print_stacktrace=1:exitcode=99",
}


def tool(name):
    return BUILD / "bin" / name


def app(name, flavour=FLAVOUR):
    """A program built by peat_test_app."""
    return BUILD / "tests/apps" / flavour / name


def preload(name):
    """A library built by peat_test_preload."""
    return BUILD / "tests" / f"lib{name}.so"


def collector(flavour):
    return BUILD / "lib" / f"libtractor.{flavour}.so"


def environment(extra=None):
    """The caller's variables without PEAT's settings. A value of None in `extra` removes one."""
    result = {name: value for name, value in os.environ.items() if not name.startswith("PEAT_TRACTOR_")}
    result = {**result, **_ON_THIS_HOST, **(extra or {})}
    return {name: str(value) for name, value in result.items() if value is not None}


def mpiexec(ranks, flavour=FLAVOUR, preloads=(), spin=False):
    """The words before a program. Unless `spin`, an idle MPICH rank sleeps for 50 us at a time."""
    libraries = list(preloads) + ([preload("yield")] if flavour == "mpich" and not spin else [])
    words = [_configuration["mpiexec"][flavour], "-n", str(ranks)]
    assignments = ["LD_PRELOAD=" + ":".join(map(str, libraries))] * bool(libraries)
    assignments += ["MPIR_CVAR_ENABLE_HEAVY_YIELD=1"] * (ANOTHER_MPI and not spin)
    return words + (["env", *assignments] if assignments else [])


def _end_with_parent(prctl=ctypes.CDLL(None).prctl):
    """A job must not spin on after its test was killed."""
    prctl(1, int(signal.SIGTERM))  # PR_SET_PDEATHSIG


def start(command, cwd=None, env=None):
    return subprocess.Popen([str(word) for word in command], cwd=cwd, env=environment(env), text=True,
                            errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, start_new_session=True, preexec_fn=_end_with_parent)


def finish(process, check=True, timeout=TIMEOUT):
    """Waits for what `start` began. A hang or a sanitizer's report fails whatever `check` says."""
    command = " ".join(process.args)
    try:
        out, err = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGTERM)  # which mpiexec passes on to its ranks
        try:
            out, err = process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            out = err = ""
        raise AssertionError(f"{command} ran for more than {timeout} s\n{out}{err}") from None
    if (check and process.returncode) or "Sanitizer" in err or "runtime error:" in err:
        raise AssertionError(f"{command} ended with status {process.returncode}\n{out}{err}")
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(command, cwd=None, env=None, check=True, timeout=TIMEOUT):
    return finish(start(command, cwd, env), check, timeout)


def _column(dataset):
    values = dataset[:]
    return dataset.asstr()[:] if values.dtype.kind == "S" else values


def read_tables(path):
    """A matched file as {table: {column: array}}, with strings decoded and the root's attributes in "attrs"."""
    with h5py.File(path, "r") as file:
        tables = {name: {key: _column(item) for key, item in group.items() if isinstance(item, h5py.Dataset)}
                  for name, group in file.items() if isinstance(group, h5py.Group)}
        return {**tables, "attrs": dict(file.attrs)}


def rows(table):
    """A table as a list of {column: value}."""
    return [dict(zip(table, values)) for values in zip(*(column.tolist() for column in table.values()))]


def each_flavour(test):
    """Runs test(self, flavour) for each MPI that was built, in a new folder each time."""
    @functools.wraps(test)
    def run_each(self):
        for flavour in FLAVOURS:
            with self.subTest(flavour):
                self.new_folder()
                test(self, flavour)
    return run_each


long_test = unittest.skipUnless(LONG, "set PEAT_LONG_TESTS=1")


@contextlib.contextmanager
def temporary_folder():
    folder = Path(tempfile.mkdtemp(prefix="peat-test-"))
    try:
        yield folder
    finally:
        if os.environ.get("PEAT_KEEP") == "1":
            print("kept", folder)
        else:
            shutil.rmtree(folder, ignore_errors=True)


class Case(unittest.TestCase):
    """Each test runs its commands in its own `self.folder`. Options are those of `run`."""

    def setUp(self):
        self.new_folder()

    def new_folder(self):
        self.folder = self.enterContext(temporary_folder())

    def command(self, *words, cwd=None, **options):
        return run(words, cwd=cwd or self.folder, **options)

    def tool(self, name, *arguments, **options):
        return self.command(tool(name), *arguments, **options)

    def trace(self, program, *arguments, ranks=2, flavour=FLAVOUR, flags=(), preloads=(), spin=False, **options):
        """Runs `program`, a Path or the name of a test app, under tractor with `flags`."""
        program = program if isinstance(program, Path) else app(program, flavour)
        return self.command(*mpiexec(ranks, flavour, preloads, spin), tool("tractor"), *flags, program,
                            *arguments, **options)

    def parallel_tool(self, name, processes, *arguments, env=None, **options):
        """Runs a tool under mpiexec. MPI's own leaks would drown the leak check."""
        env = {"LSAN_OPTIONS": "detect_leaks=0", **(env or {})}
        return self.command(*mpiexec(processes, PMAT_FLAVOUR), tool(name), *arguments, env=env, **options)

    def on_a_small_disk(self, script, **options):
        """Returns what a shell script prints. It has a tmpfs of its own at small/, which `resize KIB` changes."""
        (self.folder / "small").mkdir(exist_ok=True)
        shell = "unshare", "-rm", "sh", "-ec"
        setup = ("mount -t tmpfs none small\n"
                 "resize() { mount --options-mode ignore -o remount,size=$1k small; }\n")
        if self.command(*shell, setup, check=False).returncode:
            self.skipTest("no private mount is allowed here")
        return self.command(*shell, setup + script, **options).stdout

    def matched(self, *arguments, path="out/tractor_t.trace.h5", **options):
        """Runs mat and returns its tables."""
        self.tool("mat", *arguments, **options)
        return read_tables(self.folder / path)
