"""Page 1 of a report: one module for each kind of question, whose `answer` replies to it."""
