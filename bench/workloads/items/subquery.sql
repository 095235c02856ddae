\set first random(1, :scale * 100000 - 1000)
\set last :first + 999
SELECT sum(price * (SELECT tax FROM kinds WHERE kinds.id = kind)) FROM items WHERE id BETWEEN :first AND :last;
