"""All that opens pipelines of formats 1 to 3, and lets them go on learning."""
