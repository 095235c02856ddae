# Statements whose time on each side is known, for the tests of buffers.gains and buffers.compare().
package GainsTest;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT = qw(create_pause);

# create_pause($session): needs a table "item (id, n)".  is_served() tells from the counters whether
# the scan in it was.  pause() computes for as long as it is told for the side on which it runs.
sub create_pause
{
	my ($session) = @_;

	$session->sql(
		q{CREATE FUNCTION is_served() RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE STABLE AS $$
		  DECLARE
			  before bigint := (SELECT lookups FROM buffers.stats);
		  BEGIN
			  PERFORM n FROM item WHERE id = 1;
			  RETURN lookups > before FROM buffers.stats;
		  END $$;
		  CREATE FUNCTION pause(served_ms float8, stock_ms float8) RETURNS boolean
		  LANGUAGE plpgsql PARALLEL SAFE AS $$
		  DECLARE
			  served boolean := is_served();
			  until timestamptz := clock_timestamp()
				  + CASE WHEN served THEN served_ms ELSE stock_ms END * interval '1 ms';
		  BEGIN
			  WHILE clock_timestamp() < until LOOP END LOOP;
			  RETURN served;
		  END $$});
	return;
}

1;
