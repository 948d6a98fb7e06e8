"""Parts of reading that the product runs only inside larger steps."""

from core.reading.reader import Reading, new_subjects


def read_table(source):
    """A file's table, with no option set."""
    return Reading().table(source)


def read_new_subjects(source, recipe, reading=None):
    """A file's subjects, prepared for prediction as a training file with this recipe was."""
    reading = reading or Reading()
    table = reading.table(source, usual=recipe.conventions)
    return new_subjects(table, reading.second(usual=recipe.conventions), recipe.inputs_only())[0]
