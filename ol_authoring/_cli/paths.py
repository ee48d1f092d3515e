"""The paths that a user gives, and how paths are shown."""

import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from ol_authoring._core.errors import Finding, PolicyError, closest


def existing(given: str | Path) -> Path:
    """The absolute path, or PolicyError with the nearest one that exists."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111  (Path.expanduser raises for an unknown user)
    try:
        if given and path.exists():
            return absolute(path)
        near = closest(path.name, sorted(each.name for each in path.parent.glob("*")))
    except OSError as error:
        raise PolicyError(f"{given}: this cannot be read ({error.strerror}). Check the path.") from None
    hint = f"Did you mean {str(path.with_name(near))!r}?" if near else "Check the path."
    raise PolicyError(f"{given or repr('')}: there is no such file or folder. {hint}")


def dag_path(given: str) -> Path:
    """The absolute path of a file or folder that can be read, or PolicyError."""
    path = existing(given)
    if not os.access(path, os.R_OK):
        raise PolicyError(f"{given}: this cannot be read. Check its rights.")
    if path.is_file() and path.suffix == ".zip" and not is_python(path):
        raise PolicyError(f"{given}: this zip file is damaged. Pack it again.")
    if not path.is_dir() and not path.is_file():
        raise PolicyError(f"{given}: this is no file or folder. Check the path.")
    return path


def is_python(file: Path) -> bool:
    """Whether a file is Python source or a zip, which every Airflow takes for a DAG file."""
    return file.suffix == ".py" or zipfile.is_zipfile(file)


def absolute(path: str | Path) -> Path:
    """Links are kept, as Airflow keeps them."""
    return Path(os.path.normpath(Path(path).absolute()))


def folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


class Shortener:
    """Rewrites the absolute paths in a text. A rule's own text, which is in double quotes, stays."""

    def __init__(self, replacements: Iterable[tuple[str, str]]) -> None:
        """Each start of a path with what replaces it. The first that fits is used."""
        self._replacements: dict[str, str] = {}
        for start, replacement in replacements:
            self._replacements.setdefault(start, replacement)
        self._starts = re.compile(rf"(?<![^\s('])(?:{'|'.join(map(re.escape, self._replacements))})")

    def __call__(self, text: str) -> str:
        return self._starts.sub(lambda found: self._replacements[found[0]], text)


def shortened(findings: Iterable[Finding], shorten: Shortener) -> list[Finding]:
    """Each finding once and with short paths: errors first, then by place."""
    short = set()
    for code, place, message in findings:
        name = shorten(place.name) or "."  # nothing is left of the folder that paths start from
        short.add(Finding(code, place._replace(name=name), shorten(message)))
    return sorted(short, key=lambda finding: (finding.severity, finding.place, finding.code, finding.message))


def from_here() -> Shortener:
    """For people and for GitHub, who look for a file from the current folder."""
    return Shortener(_inside(Path.cwd()))


def portable(root: Path, rules_files: Iterable[str], import_from: Iterable[str | Path]) -> Shortener:
    """For JSON, which must not depend on the current folder or on where the checkout lies."""
    replacements = _inside(root)
    for rules_file in rules_files:
        rules = absolute(rules_file)
        name = rules.name
        if rules.is_relative_to(root):
            name = str(rules.relative_to(root))
        replacements.insert(0, (rules_file, name))
    # Other code is named from the nearest folder: one that it is imported from, or one above the DAGs.
    others = [pair for up, folder in enumerate(root.parents, 1) for pair in _inside(folder, "../" * up)]
    others += [pair for folder in import_from for pair in _inside(absolute(folder))]
    return Shortener(replacements + sorted(others, key=lambda pair: -len(pair[0])))


def _inside(folder: Path, shown: str = "") -> list[tuple[str, str]]:
    return [(f"{folder}{os.sep}", shown), (f"{folder.resolve()}{os.sep}", shown)]
