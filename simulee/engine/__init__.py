"""Decodes a class of students as a tree over two language models.

Read in this order: `requests` (what goes in and comes out), `mixing` (what a student is), `local`
(a step), `scheduler` and `tree` (what a step holds), `runner` and `attention` (the forward pass).
"""
