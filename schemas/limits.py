"""The stated limits on input. Each is far above what real modules need."""

MAX_BYTES = 128 * 2**20
MAX_BLOCKS = 1_000_000
MAX_OPS = 4_000_000
MAX_TIME_LIMIT = 600
