\set first random(1, :scale * 10000 - 200)
\set last :first + 199
SELECT count(*), sum(score) FROM logins JOIN users USING (token) WHERE n BETWEEN :first AND :last;
