"""Parse and dispatch `riskswarm` arguments. The engine is imported only after parsing."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..errors import RiskSwarmError
from . import commands
lazy from .launch import launch_app

OPTIMIZERS_HELP = "pso, gsa, hgsapso, sflo, bfo, eo-ssa, eho, random or none"
CLASSIFIERS_HELP = (
    "ensemble, logistic, naive-bayes, knn, svm, tree, forest, boosting, ann, grid-svm, grid-ann, "
    "aegru, acnn-lstm, cnn, resnet or inception-resnet"
)
PUBLISHED_RECIPES_HELP = "hgsapso, sflodl-dss, probability-grid, fshdl-hddc or eho-inception"


class _ArgumentParser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise RiskSwarmError(f"{message}. See '{self.prog} --help'.")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _build_parser().parse_args(argv)
        if arguments.command in (None, "app"):
            return launch_app(arguments.port)
        commands.configure_streams()
        arguments.handler(arguments)
        sys.stdout.flush()  # Here, a failed write is still reported as an error.
    except BrokenPipeError:
        _discard_output()  # The consumer, such as `head`, closed the pipe.
    except RiskSwarmError as error:
        return _report_error(str(error))
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
            return _report_error(f"Cannot write the output: {error.strerror or error}")
        return _report_error(f"{error.filename or 'A file'}: {error.strerror or error}")
    except KeyboardInterrupt:
        return 130
    return 0


def _discard_output() -> None:
    """Otherwise the buffered output fails again at exit, with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _report_error(message: str) -> int:
    print("riskswarm:", " ".join(message.split()), file=sys.stderr)
    return 2


def _build_parser() -> argparse.ArgumentParser:
    parser = _ArgumentParser(
        prog="riskswarm", description="From a clinical table to a checked risk model."
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--port", type=int, metavar="N", help="the app's port")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")

    def add_command(
        name: str, handler: Callable[[argparse.Namespace], None], summary: str, *paths: str
    ) -> argparse.ArgumentParser:
        command_parser = subparsers.add_parser(name, help=summary, description=summary)
        command_parser.set_defaults(handler=handler)
        for path in paths:
            command_parser.add_argument(path, type=Path, metavar=path.upper())
        if "file" in paths:
            _add_read_options(command_parser)
        return command_parser

    app = subparsers.add_parser("app", help="open the app (the default)")
    app.add_argument("--port", type=int, metavar="N", default=argparse.SUPPRESS)
    inspect = add_command(
        "inspect",
        commands.run_inspect,
        "show how a table is read, and what the audit finds",
        "file",
    )
    _add_outcome_options(inspect)
    inspect.add_argument("--out", type=Path, metavar="PARSED.csv", help="save the table as parsed")
    train = add_command(
        "train", commands.run_train, "build a model and check it on held-out patients", "file"
    )
    _add_outcome_options(train)
    _add_training_options(train)
    predict = add_command(
        "predict", commands.run_predict, "write each patient's risk as CSV", "model", "file"
    )
    validate = add_command(
        "validate", commands.run_validate, "check a saved model on another cohort", "model", "file"
    )
    validate.add_argument("--outcome", metavar="COL", help="this table's outcome column")
    validate.add_argument(
        "--event", action="append", default=[], metavar="VALUE", help="its event; repeatable"
    )
    for subparser in (predict, validate):
        _add_mapping_options(subparser)
    report = add_command(
        "report", commands.run_report, "write a model's report as one HTML file", "model"
    )
    report.add_argument("--out", type=Path, required=True, metavar="FILE.html")
    export = add_command("export", commands.run_export, "write a model's study file", "model")
    export.add_argument("--out", type=Path, required=True, metavar="STUDY.toml")
    replicate = add_command(
        "replicate", commands.run_replicate, "rerun the published systems on their papers' data"
    )
    replicate.add_argument("recipe", nargs="?", metavar="RECIPE", help=PUBLISHED_RECIPES_HELP)
    replicate.add_argument("--data", type=Path, metavar="DIR", help="a directory of the UCI files")
    replicate.add_argument("--store", type=Path, metavar="FILE", help="also save it as JSON")
    for subparser in (train, replicate):
        subparser.add_argument(
            "--jobs", type=int, metavar="N", help="processes; default: one a core"
        )
        subparser.add_argument(
            "--cluster", metavar="ADDRESS", help="send the work to a Dask scheduler"
        )
    for subparser in (inspect, train, validate):
        subparser.add_argument(
            "--prevalence",
            metavar="P",
            help="for a case-control table, how common the event is: 0.06 or 6%%; 'sample' uses "
            "the table's own share",
        )
        _add_expression_options(subparser)
        subparser.add_argument("--json", action="store_true", help="write JSON instead of text")
    return parser


def _add_read_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the table, where it is ambiguous").add_argument
    add("--separator", type=_parse_separator, metavar="CHARACTER")
    add("--encoding", metavar="NAME")
    add("--header-row", type=int, metavar="N", help="the row of column names; 0 for none")
    add("--sheet", metavar="NAME")
    add("--decimal", choices=("point", "comma"), help="how to read a number such as 1,234")


def _add_mapping_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("matching the table to the model; repeatable").add_argument
    add("--mapping", type=Path, metavar="MAPPING.toml", help="a file of all of these answers")
    repeatable = {
        "--column": ("PREDICTOR=COL", "the column that holds a predictor; leave COL out for none"),
        "--unit": ("PREDICTOR=UNIT", "its unit in this table, a factor such as x18, or 'same'"),
    }
    for flag, (metavar, summary) in repeatable.items():
        add(flag, action="append", default=[], metavar=metavar, help=summary)
    add(
        "--recode",
        action="append",
        nargs="+",
        default=[],
        metavar=("PREDICTOR", "VALUE=CATEGORY"),
        help="what this table's values mean; PREDICTOR alone confirms the model's own codes",
    )


def _parse_separator(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text


def _add_outcome_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--study", type=Path, metavar="STUDY.toml", help="a study file; other options override it")
    add("--outcome", metavar="COL", help="the column to predict")
    repeatable = {
        "--event": ("VALUE", "an outcome value that counts as the event"),
        "--exclude": ("COL", "never use this column"),
        "--keep": ("COL", "always use this column, whatever the audit says"),
    }
    for flag, (metavar, summary) in repeatable.items():
        add(flag, action="append", default=[], metavar=metavar, help=f"{summary}; repeatable")
    add(
        "--patient",
        dest="patient_column",
        metavar="COL",
        help="the column that says which rows are one patient's",
    )


def _add_expression_options(parser: argparse.ArgumentParser) -> None:
    repeatable = {
        "--where": ("EXPRESSION", "use only the rows that meet this, such as 'age >= 18'"),
        "--derive": ("NAME=EXPRESSION", "add a column, such as 'bmi=weight / height ** 2'"),
    }
    for flag, (metavar, summary) in repeatable.items():
        parser.add_argument(
            flag, action="append", default=[], metavar=metavar, help=f"{summary}; repeatable"
        )


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--recipe", metavar="NAME", help=f"recommended (the default), {PUBLISHED_RECIPES_HELP}")
    add("--selector", metavar="NAME", help=OPTIMIZERS_HELP)
    add("--classifier", metavar="NAME", help=CLASSIFIERS_HELP)
    add("--tuner", metavar="NAME", help=OPTIMIZERS_HELP)
    add("--budget", type=int, metavar="N", help="candidates in each search; default: 1000")
    add("--max-features", type=int, metavar="N", help="use at most this many predictors")
    add("--costs", type=Path, metavar="COSTS.csv", help="columns: predictor, cost, optionally test")
    add("--max-cost", type=float, metavar="N", help="the most that the model's tests may cost")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--out", type=Path, metavar="MODEL.riskmodel", help="save the model here")
