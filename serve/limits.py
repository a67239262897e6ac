"""What the service refuses. docs/service.md states each figure."""

JSON_BYTES, UPLOAD_BYTES = 2**20, 64 * 2**20
CONTEXT = 8192  # tokens of a prompt and its reply
MESSAGES, CHARACTERS = 500, 100_000  # in a conversation
REPLY_TOKENS, CHOICES = 2048, 16
STOPS, STOP_CHARACTERS = 4, 200
PLACES = 64  # replies being written or waiting on a replica, unless it is told otherwise

ITEMS, RATIOS, RESPONSES = 20, 100, 20_000  # in a call for answers
ANSWERING = 8  # such calls at once

JOB_ITEMS, JOB_RESPONSES = 100_000, 2_000_000
JOBS_AT_ONCE, JOBS_UNFINISHED = 4, 100
