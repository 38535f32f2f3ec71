"""Writes a program's manual page and bash completion from its --help.

usage: describe.py EXECUTABLE NAME PAGE COMPLETION
"""
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import List, Union

PURPOSES = {
    "tractor": "trace an MPI program",
    "pmat": "match and analyse a trace in parallel",
    "mat": "match and analyse a trace on one process",
    "ctt": "list the calls of a trace by function and call stack",
    "pet": "estimate a traced run on another network",
    "urpu": "find the regions and the main loop of a traced run",
    "gtv": "view a matched trace",
    "ompstat": "summarise the OpenMP regions of a program",
    "tconv": "convert a trace from or to another format",
}
FLAG = re.compile(r"(?<![\w-])(--?[A-Za-z][\w-]*)(\[?=\S+| [A-Z]+\b)?")


@dataclass
class Option:
    forms: str
    text: str


@dataclass
class Help:
    usage: List[str] = field(default_factory=list)
    blocks: List[Union[str, Option]] = field(default_factory=list)


def ask(executable: str, question: str) -> str:
    return subprocess.run([executable, question], check=True, stdout=subprocess.PIPE, encoding="utf-8",
                          env={**os.environ, "LC_ALL": "C.UTF-8"}).stdout.replace("\u2026", "...")


def parse(text: str) -> Help:
    head, _, body = text.partition("\n\n")
    result = Help([line.strip() for line in re.sub(r"(?i)^usage:\s*", "", head).splitlines()])
    for line in body.splitlines():
        last = result.blocks[-1] if result.blocks else ""
        if re.match(r" {1,4}-", line):
            forms, _, about = line.strip().partition("  ")
            result.blocks.append(Option(forms, about.strip()))
        elif isinstance(last, Option) and line.startswith("     "):
            last.text = f"{last.text} {line.strip()}".strip()
        elif not line.endswith("Options:"):
            result.blocks.append(line)
    return result


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def manual_page(name: str, version: str, described: Help) -> str:
    lines = [f'.TH {name.upper()} 1 "" "PEAT {version}" "User Commands"', ".SH NAME",
             f"{name} \\- {PURPOSES[name]}", ".SH SYNOPSIS", ".nf", *map(roff, described.usage), ".fi",
             ".SH DESCRIPTION"]
    for block in described.blocks:
        if isinstance(block, Option):
            lines += [".SH OPTIONS"] * (".SH OPTIONS" not in lines)
            lines += [".TP", f"\\fB{roff(block.forms)}\\fR", roff(block.text)]
        else:
            lines += [".nf", roff(block), ".fi"] if block.startswith(" ") else [roff(block) if block else ".PP"]
    others = ",\n".join(f".BR {other} (1)" for other in PURPOSES if other != name)
    return "\n".join([*lines, ".SH SEE ALSO", others, ".PP", "The manual is in share/doc/peat.", ""])


def completion(name: str, described: Help) -> str:
    values = {}
    for option in (block for block in described.blocks if isinstance(block, Option)):
        forms = FLAG.findall(option.forms)
        for flag, value in forms:
            value = value or forms[-1][1]  # GLib shows it once, after the long form
            values[flag] = "" if value.startswith("[") else value.lstrip("= ")
    cases = ""
    for flag, value in values.items():
        words = f"compgen -W '{value.replace('|', ' ')}'" if re.fullmatch(r"[\w-]+(\|[\w-]+)+", value) else ""
        command = "compgen -d" if value == "DIR" else words
        if command:
            cases += (f"    {flag}) compopt -o filenames 2>/dev/null; "
                      f'mapfile -t COMPREPLY < <({command} -- "$word"); return ;;\n')
    with_value = "|".join(flag for flag, value in values.items() if value)
    cases += f"    {with_value}) return ;;\n" if with_value else ""
    otherwise = ('    elif [[ $word != */* ]]; then\n        mapfile -t COMPREPLY < <(compgen -c -- "$word")\n'
                 * (name == "tractor"))  # its options are followed by a command
    return f"""# shellcheck shell=bash
# Generated from {name} --help. Where this offers nothing, bash completes file names.
_peat_{name}() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} flag=${{COMP_WORDS[COMP_CWORD - 1]}}
    COMPREPLY=()
    [[ $word != = ]] || word=
    [[ $flag != = ]] || flag=${{COMP_WORDS[COMP_CWORD - 2]}}
    case $flag in
{cases}    esac
    if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W '{" ".join(values)}' -- "$word")
{otherwise}    fi
}}
complete -o default -F _peat_{name} {name}
"""


def main(executable: str, name: str, page: str, completer: str) -> None:
    described = parse(ask(executable, "--help"))
    described.usage = [re.sub(rf"\b{Path(executable).name}\b", name, line) for line in described.usage]
    version = ask(executable, "--version").split()[-1]
    os.umask(0o022)
    for path, text in (page, manual_page(name, version, described)), (completer, completion(name, described)):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
