"""`modeplan batch`: `inputs` finds the files, `planner` plans what `journal` lacks, `summary` reports."""
