SELECT sum((SELECT value FROM counters WHERE id = n)) FROM generate_series(1, 200) n;
