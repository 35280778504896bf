"""shakedown bundle"""

import argparse
import io
import os
import tempfile
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path

from shakedown.bundle.anonymizing import anonymize
from shakedown.bundle.archive import is_archive
from shakedown.bundle.image_transfer import image_files
from shakedown.bundle.layout import IMAGES, REPORTS
from shakedown.bundle.opening import opened
from shakedown.bundle.packing import gather, seal
from shakedown.bundle.verification import verify_folder
from shakedown.cli.main import dispatch
from shakedown.cli.printing import print_lines
from shakedown.core.errors import InputError, ShakedownError
from shakedown.core.files import file_sha256
from shakedown.core.messages import for_terminal
from shakedown.core.wording import size
from shakedown.measure.journal import DATABASE
from shakedown.store.read import load_dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", type=Path, metavar="OUTDIR", help="a results folder, a database or a bundle"
    )
    parser.add_argument(
        "--output", type=Path, required=True, metavar="FILE", help="the archive, a .tar.gz"
    )
    parser.add_argument(
        "--with-images", action="store_true", help="add the images, for a site with no network"
    )
    parser.add_argument(
        "--anonymize",
        action="store_true",
        help="replace host names, users, paths, addresses, accounts and serial numbers",
    )
    parser.add_argument(
        "--hide",
        action="append",
        default=[],
        metavar="TEXT",
        help="with --anonymize, replace this too; may be given again",
    )
    parser.add_argument("--runtime", choices=["host"], help="use the site's Python and Quarto")


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    output, anonymized = arguments.output, arguments.anonymize
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shakedown-pack-")))
        results, folder = arguments.results, scratch / "gathered"
        if is_archive(results):
            given = stack.enter_context(opened(results, lambda name: not name.startswith(IMAGES)))
            if given.damage:
                raise InputError(f"{results}: damaged; `shakedown verify` says where")
            if arguments.with_images and given.manifest.anonymized:
                raise InputError(f"--with-images: {results} is anonymized, and names no images")
            results, anonymized = given.folder, anonymized or given.manifest.anonymized
        outdated = gather(results, folder)
        reports = [name for name in REPORTS if name in outdated or (folder / name).exists()]
        problems = verify_folder(folder).problems
        print_lines("will not verify: ", problems)
        if arguments.anonymize:
            if problems:
                raise ShakedownError(
                    "only results that follow from their evidence can be anonymized"
                )
            folder = _anonymized(folder, scratch / "anonymized", arguments.hide)
            _render(folder, reports)
        elif outdated:
            _render_or_leave_out(folder, outdated)
        dataset = load_dataset(folder / DATABASE)
        images = image_files(folder, scratch / IMAGES) if arguments.with_images else {}
        if arguments.with_images and not images:
            print("note: nothing here ran in a lock's image, so there are none to add")
        files = seal(folder, images, output, anonymized=anonymized)
    packed = size(output.stat().st_size)
    print(for_terminal(f"{output}: runs: {len(dataset.runs):,}, files: {files:,}, {packed}"))
    print(f"SHA-256: {file_sha256(output)}")
    return 0


def _check(arguments: argparse.Namespace) -> None:
    output = arguments.output
    if (
        output.exists()
        and not is_archive(output)
        and (not output.is_file() or output.stat().st_size)
    ):
        raise InputError(f"--output: {output} is there already, and is not a bundle")
    if output.exists() and arguments.results.exists() and output.samefile(arguments.results):
        raise InputError(f"--output: {output} is the bundle that is being read")
    if arguments.hide and not arguments.anonymize:
        raise InputError("--hide needs --anonymize")
    if any(len(text.strip()) < 2 for text in arguments.hide):
        raise InputError("--hide takes at least two characters")
    if arguments.anonymize and arguments.with_images:
        raise InputError(
            "--anonymize cannot go with --with-images: an image records the folder that it was "
            "built in"
        )


def _anonymized(original: Path, folder: Path, hidden: list[str]) -> Path:
    print_lines("note: ", anonymize(original, folder, [text.strip() for text in hidden]))
    if problems := verify_folder(folder).problems:
        raise ShakedownError(f"the anonymized results do not verify: {problems[0]}")
    return folder


def _render_or_leave_out(folder: Path, reports: list[str]) -> None:
    try:
        _render(folder, reports)
    except (ShakedownError, ModuleNotFoundError) as error:
        why = f"they may show withheld values, and cannot be rendered again here: {error}"
        print(for_terminal(f"note: {', '.join(reports)} left out: {why}"))


def _render(folder: Path, reports: list[str]) -> None:
    if formats := [Path(name).suffix[1:] for name in reports]:
        os.environ["SOURCE_DATE_EPOCH"] = "315532800"  # or each rendering has other bytes
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            dispatch(["report", "--db", str(folder / DATABASE), "--format", ",".join(formats)])
