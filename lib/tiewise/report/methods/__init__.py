"""The methods section of the report, with a module for each subject."""
