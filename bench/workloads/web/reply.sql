-- A new comment.
\set user random(1, :scale * 2000)
\set author random(1, :scale * 2000)
\set post random(1, :scale * 30000)
BEGIN;
SELECT state FROM posts WHERE id = :post LIMIT 1;
INSERT INTO comments (post_id, user_id, created_at, body) VALUES (:post, :user, now(), repeat('reply ', 16));
INSERT INTO notifications (user_id, post_id, unread) VALUES (:author, :post, true);
UPDATE posts SET score = score + 1 WHERE id = :post;
UPDATE users SET seen_at = now() WHERE id = :user;
COMMIT;
