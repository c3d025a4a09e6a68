"""Sizes past which input is refused. docs/limits.md states them for users."""

VARIABLES = 500
CHOICES = 1_000  # of one variable
OBJECTIVES = 10
CONSTRAINTS = 200
CASES = 100
FORMULA_CHARACTERS = 500_000  # of all objectives, of all constraints, or of all outputs
OTHER_OUTPUTS = 1_000  # that become columns; any more are still stored
EVALUATIONS = 100_000
STUDY_RUNS = 1_000
CURVE_POINTS = 10_000
NOTE_CHARACTERS = 10_000
DESTINATIONS = 100  # of one team
DESTINATION_CHARACTERS = 4_000
COMPARED_RUNS = 8  # as many as there are colours that all can tell apart
MAP_POINTS = 10_000
PROJECT_BYTES = 200 * 1024 * 1024
READ_ONLY_BYTES = 20 * 1024**3  # of a project's read-only files, which do not count towards PROJECT_BYTES
PROBLEM_BYTES = 10 * 1024 * 1024  # ten targets of the most points fit
TABLE_BYTES = 200 * 1024 * 1024  # of a file, and of a workbook unpacked
TABLE_COLUMNS = 16_384
TABLE_CELLS = 15_000_000
JSON_PARTS = 3_000_000  # lists and objects in an export that is imported
WORKBOOK_STYLES = 200_000  # elements that are not cells; Excel itself stops at 65,490 formats of up to three each
RECORD_BYTES = 256 * 1024 * 1024  # of one evaluation with its attempts, or one run's state, in an archive
ZIP_RATIO = 300  # of an archive's, a backup's or a workbook's unpacked size to its own
