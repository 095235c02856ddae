SELECT min(k) FROM jobs;
