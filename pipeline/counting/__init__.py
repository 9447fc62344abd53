"""From alignment files to a cohort's count tiles."""
