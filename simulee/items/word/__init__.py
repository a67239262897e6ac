"""A Word document as the lines of a question paper."""
