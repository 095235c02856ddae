# Seeded choices for the tests that generate their cases.
package Random;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT = qw(pick one_in seeds);

sub pick { return $_[ rand @_ ]; }
sub one_in { return rand($_[0]) < 1; }

# seeds($rounds): one for each round, counting from PG_TEST_SEED.  PG_TEST_ROUNDS overrides
# their number.
sub seeds
{
	my $first = $ENV{PG_TEST_SEED} // 1;
	my $rounds = $ENV{PG_TEST_ROUNDS} // $_[0];

	"$first $rounds" =~ /\A\d{1,9} [1-9]\d{0,6}\z/
	  or die 'PG_TEST_SEED and PG_TEST_ROUNDS must be numbers, of at most 9 and 7 digits';
	return $first .. $first + $rounds - 1;
}

1;
