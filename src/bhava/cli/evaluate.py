"""`bhava evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from bhava.cli import options as opt
from bhava.cli.inspect import print_json
from bhava.errors import BhavaError


def evaluate(
    data: opt.Data,
    model: opt.ModelFolder = None,
    form: opt.Summary = opt.TableOrJson.TABLE,
    report: Annotated[
        Path | None, typer.Option("--report", metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option("--predictions", metavar="FILE.csv", help="Also write each clip's answer.")
    ] = None,
    labels: opt.Labels = None,
    voice: opt.VoiceFile = None,
    whole: opt.Whole = False,
    assume: opt.Assume = None,
    jobs: opt.Jobs = None,
) -> None:
    """Score a model on labelled clips."""
    from bhava.corpora.read import manifest_in, read_dataset
    from bhava.evaluation.evaluate import evaluate as run
    from bhava.files import write_whole
    from bhava.inference.pipeline import Pipeline
    from bhava.inference.recognizer import load
    from bhava.reports.evaluation import evaluation_html, predictions_csv, print_evaluation

    pipeline = Pipeline(load(model).model, labels=labels, voice=voice, whole=whole)
    inputs = [*data, *map(manifest_in, data), *(model.iterdir() if model else ()), voice]
    _check_outputs([path for path in (report, predictions) if path], inputs)
    evaluation = run(pipeline, read_dataset(data, assume), jobs=jobs)
    if form is opt.TableOrJson.JSON:
        print_json(evaluation)
    else:
        print_evaluation(evaluation)
    if report:
        write_whole(report, evaluation_html(evaluation))
    if predictions:
        write_whole(predictions, predictions_csv(evaluation))


def _check_outputs(outputs: list[Path], inputs: list[Path | None]) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise BhavaError("--report and --predictions name the same file.")
    for path in outputs:
        opt.check_output(path, *inputs)
