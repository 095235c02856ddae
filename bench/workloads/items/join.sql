\set first random(1, :scale * 100000 - 1000)
\set last :first + 199
SELECT count(*), sum(other.price) FROM items JOIN items other ON other.id = items.related
WHERE items.id BETWEEN :first AND :last;
