-- A later page of a forum, by its key, and the total for the pager.
\set forum random(1, :scale * 50)
\set before random(:scale * 5000, :scale * 30000)
SELECT posts.id, score, created_at, title, name FROM posts JOIN users ON users.id = user_id
WHERE forum_id = :forum AND state = 'published' AND posts.id < :before ORDER BY posts.id DESC LIMIT 25;
SELECT count(*) FROM posts WHERE forum_id = :forum AND state = 'published';
