"""The largest inputs that are accepted. docs/config.md lists them for users."""

CONFIG_BYTES = 256 * 1024
CONFIG_DEPTH = 20
CONFIG_VALUES = 100_000  # with aliases expanded

CELLS = 100_000
BINNED_CELLS = 2000  # with quantiles
MODELS = 10_000
MODALITIES = 6
METHODS = 12
THRESHOLDS = 1000
SITES = 100  # of one case
LESION_SHARES = 60  # the least common multiple of the numbers of lesions that a case may have
JOBS = 1024
REPLICATES = 10**12

READERS = 100_000
CASES = 5_000_000  # of each truth
READINGS = 10_000
SCORES = 10**10  # in one study
HELD_VALUES = 30_000_000  # scores or pixels of one study that are in memory together
DRAWN_VALUES = 500_000_000  # scores that are handed to the user together
PAIRED_ROWS = 2000  # readers × modalities × readings, where every pair of them is compared

RESAMPLES = 100_000

TABLE_BYTES = 512 << 20
RESAMPLED_SCORES = 2 * 10**9  # for a user's figure of merit, which is computed again each time
CATEGORIES = 10_000  # of one reading, for a jackknife that takes their square
SUBGROUPS = 100
STUDY_MODALITIES = 50
PAIRED_SCORES = 10**10  # those rows squared, times the cases

SCORE_FILE_BYTES = 32 << 20
IMAGE_SIDE = 512


def excess(*amounts: tuple[int, str, int]) -> str | None:
    """The message for the first (amount, what, limit) that is past its limit."""
    for amount, what, limit in amounts:
        if amount > limit:
            return f"{amount:,} {what} are past the limit of {limit:,}"
    return None
