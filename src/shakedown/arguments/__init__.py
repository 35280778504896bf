"""The body of a report: one module for each subject, whose `arguments` make its claims."""
