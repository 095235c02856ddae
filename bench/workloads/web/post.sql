-- A post, its comments, and their authors preloaded.
\set post random(1, :scale * 30000)
\set u1 random(1, :scale * 2000)
\set u2 random(1, :scale * 2000)
\set u3 random(1, :scale * 2000)
\set u4 random(1, :scale * 2000)
SELECT * FROM posts WHERE id = :post LIMIT 1;
SELECT * FROM comments WHERE post_id = :post ORDER BY created_at, id;
SELECT * FROM users WHERE id IN (:u1, :u2, :u3, :u4);
