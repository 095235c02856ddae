CREATE EXTENSION buffers;

-- Twenty pages of one row each.
CREATE TABLE item (id int, name char(900)) WITH (fillfactor = 10, autovacuum_enabled = off);
INSERT INTO item SELECT n, 'item ' || n FROM generate_series(0, 19) AS n;

-- Scans use copies of all-visible pages only.
SELECT buffers.prewarm('item');
VACUUM item;
SELECT buffers.prewarm('item', 0, 7), buffers.prewarm('item', 15);
SELECT buffers.residency('item', 20), buffers.residency('item', 4);
SELECT relation, pages, source FROM buffers.relations WHERE relation = 'item'::regclass;

-- A copy is never outdated.
SELECT position('renamed' IN buffers.read('item', 3)) > 0 AS renamed;
UPDATE item SET name = 'renamed' WHERE id = 3;
SELECT position('renamed' IN buffers.read('item', 3)) > 0 AS renamed;

SELECT buffers.pin('item', 10) AS frame \gset
SELECT relation, block, pins, dirty FROM buffers.pages WHERE frame = :frame;
SELECT buffers.unpin(:frame);

SELECT buffers.drop_relation('item', 5);
SELECT buffers.residency('item', 20);

-- The messages for bad input.
CREATE VIEW item_view AS TABLE item;
CREATE TABLE item_parent (LIKE item) PARTITION BY HASH (id);
CREATE UNLOGGED TABLE item_unlogged (LIKE item);
CREATE TEMPORARY TABLE item_temporary (LIKE item);
CREATE INDEX item_hash ON item USING hash (id);
SELECT buffers.prewarm('item_view');
SELECT buffers.prewarm('item_parent');
SELECT buffers.prewarm('item_unlogged');
SELECT buffers.prewarm('item_temporary');
SELECT buffers.prewarm('item_hash');
SELECT buffers.prewarm(0);
SELECT buffers.read('item', -1);
SELECT buffers.read('item', 20);
SELECT buffers.residency('item', 0);
SELECT buffers.unpin(0);

-- TRUNCATE clears the old pages.
SELECT buffers.prewarm('item') AS loaded \gset
SELECT used FROM buffers.summary \gset
TRUNCATE item;
SELECT :loaded > 0 AND used <= :used - :loaded AS cleared FROM buffers.summary;
SELECT * FROM buffers.verify();

DROP VIEW item_view;
DROP TABLE item, item_parent, item_unlogged, item_temporary;
DROP EXTENSION buffers;
