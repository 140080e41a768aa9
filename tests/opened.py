"""A file as the command would fit it."""

from dppca_lit.data.validate import validate
from dppca_lit.io.opening import open_table


def read_records(path, *, labels=None, missing="pairwise", **options):
    """The validated table of a file. `options` are those of `open_table`."""
    file = open_table(path, **options)
    roles = "id", "groups", "person", "weights", "supplementary"
    study = {name: options.get(name) for name in roles}
    study |= {"columns": file.variables, "codebook": file.codebook}
    return validate(file.table, labels=labels, missing=missing, **study)
