"""`bhava inspect`."""

import typer

from bhava.cli import options as opt


def inspect(
    data: opt.Data,
    form: opt.Summary = opt.TableOrJson.TABLE,
    assume: opt.Assume = None,
    jobs: opt.Jobs = None,
) -> None:
    """Count a dataset's clips, speakers and labels, and list its defects."""
    from bhava.corpora.audit import audit
    from bhava.corpora.read import read_dataset
    from bhava.reports.audit import print_audit

    found = audit(read_dataset(data, assume), jobs=jobs)
    if form is opt.TableOrJson.JSON:
        print_json(found)
    else:
        print_audit(found)
    raise typer.Exit(int(bool(found.unreadable)))


def print_json(record: object) -> None:
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(record), ensure_ascii=False, indent=1))
