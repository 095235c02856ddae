-- Signing in, and the unread notifications.
\set user random(1, :scale * 2000)
SELECT * FROM users WHERE email = 'user' || :user::int || '@example.org' LIMIT 1;
SELECT count(*) FROM notifications WHERE user_id = :user AND unread;
SELECT notifications.id, title FROM notifications JOIN posts ON posts.id = post_id
WHERE notifications.user_id = :user ORDER BY notifications.id DESC LIMIT 20;
