-- The tables and steps of test/t/pool_stress.pl.  Each step raises an error if it sees
-- something wrong.

-- Never changes: one row to a page, in four times the pool.
CREATE TABLE fixed (mark text, filler char(900) DEFAULT '') WITH (fillfactor = 10);
INSERT INTO fixed SELECT format('<fixed %s>', n) FROM generate_series(0, 511) AS n;
VACUUM fixed;

-- Clients change their own rows, on pages that they share.
CREATE TABLE changing (client int, id int, mark text, PRIMARY KEY (client, id));
INSERT INTO changing
SELECT client, id, '' FROM generate_series(0, 99) AS id, generate_series(0, 7) AS client;

CREATE SEQUENCE marks;

CREATE FUNCTION expect(rel regclass, block bigint, mark text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF position(convert_to(mark, 'UTF8') IN buffers.read(rel, block)) = 0 THEN
        RAISE 'block % of % lacks %', block, rel, mark;
    END IF;
END $$;

CREATE FUNCTION read_run(first bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM expect('fixed', n % 512, format('<fixed %s>', n % 512))
    FROM generate_series(first, first + 15) AS n;
END $$;

-- A pinned page may be dropped, but its frame may not be given to another.
CREATE FUNCTION hold_pin(wanted bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    held int := buffers.pin('fixed', wanted);
BEGIN
    PERFORM buffers.read('fixed', n) FROM generate_series(256, 400) AS n;
    IF EXISTS (SELECT FROM buffers.pages WHERE frame = held
               AND (relation IS DISTINCT FROM 'fixed'::regclass OR block <> wanted OR pins < 1))
    THEN
        RAISE 'pinned frame % was reused', held;
    END IF;
    PERFORM buffers.unpin(held);
END $$;

CREATE FUNCTION change_row(who int, which int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    fresh text := format('<change %s>', nextval('marks'));
    place tid;
BEGIN
    UPDATE changing SET mark = fresh WHERE client = who AND id = which
    RETURNING ctid INTO STRICT place;
    PERFORM expect('changing', (place::text::point)[0]::bigint, fresh);
END $$;

CREATE FUNCTION create_and_drop(who int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    name text := 'brief' || who;
    fresh text := format('<brief %s>', nextval('marks'));
BEGIN
    EXECUTE format('CREATE TABLE %I AS SELECT %L::varchar(30) AS mark', name, fresh);
    PERFORM expect(name::regclass, 0, fresh);
    EXECUTE format('DROP TABLE %I', name);
END $$;

CREATE FUNCTION inspect() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    problems text := (SELECT string_agg(problem, '; ') FROM buffers.verify() AS problem);
BEGIN
    IF problems IS NOT NULL THEN
        RAISE 'verify() under load: %', problems;
    END IF;
    PERFORM buffers.residency('fixed') FROM buffers.relations, buffers.summary LIMIT 1;
END $$;
