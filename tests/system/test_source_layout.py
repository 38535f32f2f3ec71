"""Each folder includes only what docs/architecture.md allows it, and the docs that the source names exist."""
import re
import unittest

from harness import SOURCE

FORMAT = {"collect/format"}
CORE = FORMAT | {"collect/core"}
ANALYSES = FORMAT | {"analyses"}
MAY_USE = {
    "collect/api": set(),
    "collect/format": set(),
    "collect/core": FORMAT,
    "collect/linked": {"collect/mpi/stubs.h"},
    "collect/mpi": CORE | {"collect/linked/linked.h"},
    "collect/openmp": CORE,
    "collect/gpu": CORE,
    "collect/transport": CORE,
    "collect/launcher": {"collect/core/command.h", "collect/core/settings.h"},
    "analyses": FORMAT,
    "pmat": ANALYSES,
    "estimator": ANALYSES | {"pmat"},
    "viewer-gtk": ANALYSES,
}
# A library's header, and the only places that may include it.
CONFINED = {
    r"hdf5.*\.h": ("collect/format/",),
    r"mpi\.h": ("collect/", "analyses/parallel/", "estimator/measure/"),
    r"(glib|gio/).*": ("analyses/", "pmat/", "estimator/", "viewer-gtk/"),
    r"gtk/.*": ("viewer-gtk/ui/", "viewer-gtk/main.c"),
}


def sources():
    tops = {folder.split("/")[0] for folder in MAY_USE}
    return sorted(str(path.relative_to(SOURCE)) for top in tops for path in (SOURCE / top).rglob("*.[ch]"))


def is_within(path, place):
    return path == place or path.startswith(place + "/")


def breaches(path, text):
    folder = next((folder for folder in MAY_USE if is_within(path, folder)), None)
    if not folder:
        yield f"{path} is in no known folder"
        return
    for quote, header in re.findall(r'^\s*#\s*include\s*(["<])(.*?)[">]', text, re.M):
        is_ours = ".." in header or any(is_within(header, place) for place in MAY_USE)
        if is_ours and not any(is_within(header, place) for place in MAY_USE[folder] | {folder}):
            yield f"{path} includes {header}"
        for pattern, places in CONFINED.items():
            if quote == "<" and re.fullmatch(pattern, header) and not path.startswith(places):
                yield f"{path} includes {header}"


class Layout(unittest.TestCase):
    maxDiff = None

    def test_includes_follow_the_layers(self):
        self.assertGreater(len(sources()), 50)
        self.assertEqual([line for path in sources() for line in breaches(path, (SOURCE / path).read_text())], [])

    def test_a_breach_is_seen(self):
        for path, header in [("collect/core/x.c", '"collect/mpi/call.h"'), ("analyses/x.c", "<hdf5.h>"),
                             ("pmat/x.c", '"../estimator/x.h"'), ("collect/mpi/x.c", "<glib.h>")]:
            self.assertEqual(len(list(breaches(path, f"#include {header}\n"))), 1, path)

    def test_cited_pages_exist(self):
        cited = {page for path in sources() for page in re.findall(r"docs/[\w/-]+\.md", (SOURCE / path).read_text())}
        self.assertEqual([page for page in sorted(cited) if not (SOURCE / page).exists()], [])
