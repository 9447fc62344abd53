"""From the samples' parts to the splice-site map and the count tiles."""
