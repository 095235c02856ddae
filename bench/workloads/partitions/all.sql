SELECT * FROM events WHERE device >= 50000 ORDER BY device LIMIT 10;
