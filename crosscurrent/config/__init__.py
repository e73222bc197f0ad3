"""The job file."""

from crosscurrent.config.job import DrillSettings, Job, NamingSettings, job_from, load_job, overridden, validated

__all__ = ["DrillSettings", "Job", "NamingSettings", "job_from", "load_job", "overridden", "validated"]
