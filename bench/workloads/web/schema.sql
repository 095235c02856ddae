-- A forum.  Per unit of scale: 2,000 users, 30,000 posts, 100,000 comments and 50,000
-- notifications.  Rows are in order of time, so those of one user or post are scattered.
SELECT setseed(0);

CREATE TABLE users (id serial, email text, name text, bio text, seen_at timestamptz);
INSERT INTO users (email, name, bio, seen_at)
SELECT 'user' || n || '@example.org', 'User ' || n, repeat(md5(n::text), 3), '2024-01-01'
FROM generate_series(1, :scale * 2000) n;

CREATE TABLE posts (id bigserial, forum_id int, user_id int, state text, score int,
	created_at timestamptz, title text, body text);
INSERT INTO posts (forum_id, user_id, state, score, created_at, title, body)
SELECT 1 + floor(random() * :scale * 50), 1 + floor(random() ^ 1.5 * :scale * 2000),
	CASE WHEN random() < 0.9 THEN 'published' ELSE 'draft' END, random() * 100,
	timestamptz '2024-01-01' + n * interval '1 minute', md5(n::text), repeat(md5(n::text), 8)
FROM generate_series(1, :scale * 30000) n;

-- A post gets its comments while the next 3,000 are written.
CREATE TABLE comments (id bigserial, post_id bigint, user_id int, created_at timestamptz, body text);
INSERT INTO comments (post_id, user_id, created_at, body)
SELECT greatest(1, n * 0.3 - random() * 3000), 1 + floor(random() ^ 1.5 * :scale * 2000),
	timestamptz '2024-01-01' + n * interval '18 seconds', repeat(md5(n::text), 3)
FROM generate_series(1, :scale * 100000) n;

CREATE TABLE notifications (id bigserial, user_id int, post_id bigint, unread boolean);
INSERT INTO notifications (user_id, post_id, unread)
SELECT 1 + floor(random() * :scale * 2000), 1 + n * 0.59, random() < 0.3
FROM generate_series(1, :scale * 50000) n;

ALTER TABLE users ADD PRIMARY KEY (id), ADD UNIQUE (email);
ALTER TABLE posts ADD PRIMARY KEY (id);
ALTER TABLE comments ADD PRIMARY KEY (id), ADD FOREIGN KEY (post_id) REFERENCES posts,
	ADD FOREIGN KEY (user_id) REFERENCES users;
ALTER TABLE notifications ADD PRIMARY KEY (id);
CREATE INDEX ON posts (forum_id, id);
CREATE INDEX ON posts (user_id, created_at);
CREATE INDEX ON comments (post_id);
CREATE INDEX ON comments (user_id, created_at);
CREATE INDEX ON notifications (user_id);

VACUUM ANALYZE users, posts, comments, notifications;

-- A live site is never freshly vacuumed.
UPDATE users SET seen_at = '2024-06-01' WHERE id % 20 = 0;
UPDATE posts SET score = score + 1 WHERE id % 50 = 0;
UPDATE notifications SET unread = false WHERE id % 50 = 0;
