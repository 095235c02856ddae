\set device random(0, 99999)
SELECT * FROM events WHERE device >= :device ORDER BY device LIMIT 10;
