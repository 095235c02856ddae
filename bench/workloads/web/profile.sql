-- A user's latest posts and comments, and how many there are.
\set user random(1, :scale * 2000)
SELECT * FROM users WHERE id = :user LIMIT 1;
SELECT id, score, created_at, title FROM posts WHERE user_id = :user ORDER BY created_at DESC LIMIT 10;
SELECT comments.id, comments.body, title FROM comments JOIN posts ON posts.id = post_id
WHERE comments.user_id = :user ORDER BY comments.created_at DESC LIMIT 10;
SELECT count(*), sum(score) FROM posts WHERE user_id = :user;
SELECT count(*) FROM comments WHERE user_id = :user;
