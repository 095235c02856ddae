-- A forum's newest posts, with their authors and their numbers of comments preloaded.
\set forum random(1, :scale * 50)
\set u1 random(1, :scale * 2000)
\set u2 random(1, :scale * 2000)
\set u3 random(1, :scale * 2000)
\set u4 random(1, :scale * 2000)
\set u5 random(1, :scale * 2000)
\set u6 random(1, :scale * 2000)
\set u7 random(1, :scale * 2000)
\set u8 random(1, :scale * 2000)
\set u9 random(1, :scale * 2000)
\set u10 random(1, :scale * 2000)
\set p1 random(1, :scale * 30000)
\set p2 random(1, :scale * 30000)
\set p3 random(1, :scale * 30000)
\set p4 random(1, :scale * 30000)
\set p5 random(1, :scale * 30000)
\set p6 random(1, :scale * 30000)
\set p7 random(1, :scale * 30000)
\set p8 random(1, :scale * 30000)
\set p9 random(1, :scale * 30000)
\set p10 random(1, :scale * 30000)
SELECT id, user_id, score, created_at, title FROM posts WHERE forum_id = :forum AND state = 'published'
ORDER BY id DESC LIMIT 25;
SELECT * FROM users WHERE id IN (:u1, :u2, :u3, :u4, :u5, :u6, :u7, :u8, :u9, :u10);
SELECT post_id, count(*) FROM comments WHERE post_id IN (:p1, :p2, :p3, :p4, :p5, :p6, :p7, :p8, :p9, :p10)
GROUP BY post_id;
