"""Run attempts in Apptainer or Singularity, with no root and no daemon."""
