"""A folder for each subject. CONTRIBUTING.md lists them, from the top down."""
