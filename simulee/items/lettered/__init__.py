"""A question paper with lettered options, as Aiken, Respondus and Word banks are laid out."""
