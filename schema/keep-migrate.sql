
-- Moves the names and the user's views from the table of 1.1 to the new list.

-- The trigger must fire, whatever the session has set.
DO $$
DECLARE
    role CONSTANT text := current_setting('session_replication_role');
BEGIN
    SET LOCAL session_replication_role = origin;
    INSERT INTO buffers.keep_list SELECT schema_name, relation_name FROM buffers.old_keep_list;
    PERFORM set_config('session_replication_role', role, true);
END $$;

-- A script may replace only the extension's own views, so each is one for a moment.
DO $$
DECLARE
    reader record;
BEGIN
    FOR reader IN SELECT * FROM pg_temp.buffers_readers LOOP
        EXECUTE format('ALTER EXTENSION buffers ADD VIEW %s', reader.view);
        EXECUTE format('CREATE OR REPLACE VIEW %s %s AS %s', reader.view,
                       (SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
                        FROM pg_options_to_table(reader.reloptions)),
                       reader.query);
        EXECUTE format('ALTER EXTENSION buffers DROP VIEW %s', reader.view);
    END LOOP;
END $$;

DO $$
DECLARE
    users text;
BEGIN
    DROP TABLE buffers.old_keep_list, pg_temp.buffers_readers;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS users = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING
        MESSAGE = 'cannot replace table buffers.keep_list with a view',
        DETAIL = replace(users, 'old_keep_list', 'keep_list'),
        HINT = 'Drop those objects, update, and create them again.';
END $$;
