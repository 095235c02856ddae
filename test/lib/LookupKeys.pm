# The kinds of key that the generated tests build indexes on.
package LookupKeys;

use strict;
use warnings;

use Exporter 'import';
use RandomFilter;

our @EXPORT = qw(key_kinds);

my $types = q{
	CREATE TYPE shade AS ENUM ('c', 'a', 'e');
	ALTER TYPE shade ADD VALUE 'b' BEFORE 'a';
	ALTER TYPE shade ADD VALUE 'd' BEFORE 'c';
	CREATE DOMAIN serial_number AS int8;
	CREATE TYPE pair AS (x int, y text);
	CREATE FUNCTION reverse_order(int, int) RETURNS int
		IMMUTABLE STRICT LANGUAGE sql AS 'SELECT btint4cmp($2, $1)';
	CREATE OPERATOR CLASS reverse_ops FOR TYPE int USING btree AS
		OPERATOR 1 >, OPERATOR 2 >=, OPERATOR 3 =, OPERATOR 4 <=, OPERATOR 5 <,
		FUNCTION 1 reverse_order(int, int)};

my %limit = (int2 => '32767', int4 => '2147483647', int8 => '9223372036854775807');
my @infinities = qw(infinity -infinity);
my @floats = (@infinities, qw(NaN 0 -0));
my @strings = ('', ' ', 'a', 'a ', 'A', "\xc3\xa9", "e\xcc\x81", "\xf4\x8f\xbf\xbf");
my $word = q{CASE WHEN n % 3 = 0 THEN 'Key' ELSE 'key' END || n / 2};
my $accented = qq{(ARRAY['resume', 'r\xc3\xa9sum\xc3\xa9', 'RESUME'])[1 + abs(n) % 3] || n / 6};
my $hyphenated = q{CASE WHEN n % 13 = 0 THEN 'a-' ELSE 'a' END || n};

# Short, past the one-byte length word, and long enough to be compressed.
my $mixed = q{CASE WHEN n % 97 = 0 THEN repeat('ab', 1500) WHEN n % 5 = 0 THEN repeat('x', 130)
	ELSE '' END || n};
my $instant = q{timestamp '2000-01-01' + n * interval '6 hours'};

# Around the hour that New York skipped, and the one that it had twice.
my $clock_change = q{CASE WHEN n % 4 = 0 THEN timestamp '2024-11-03 00:00' ELSE '2024-03-10 01:15' END
	+ abs(n) * 7 % 180 * interval '1 minute'};

# Search keys at the ends of each type of an operator family, as [literal, type].
my @integer_extremes = map { ([ $limit{$_}, $_ ], [ -$limit{$_} - 1, $_ ]) } sort keys %limit;
my @float_extremes = ([ '1e300', 'float8' ], map { ([ $_, 'float4' ], [ $_, 'float8' ]) } @floats);
my @time_extremes = (
	[ '5874897-12-31', 'date' ],
	[ '294276-12-30', 'timestamp' ],
	map { ([ $_, 'date' ], [ $_, 'timestamp' ], [ $_, 'timestamptz' ]) } @infinities
);

# kind($type, $value, $edges, %more): $value makes a key from an integer n within 30,000 of 0,
# and $edges are literals to mix in.  More: the column's collation, the index's opclass, and
# probe => [type, expression], which makes a search key of another type from a key v.
#
# A kind is "unsound" if an index scan need not find the rows that its conditions are true of.
# One that "drifts" to another collation is searched under that, and so is out of order.
sub kind
{
	my ($type, $value, $edges, %more) = @_;
	my $probe = $more{probe} // [ $type, 'v' ];

	return {
		name => join(' ', $type, grep { defined } @more{qw(label collation opclass)})
		  . ($more{probe} ? " by $probe->[0]" : ''),
		type => $type,
		column => $type . ($more{collation} ? qq{ COLLATE "$more{collation}"} : ''),
		value => $value,
		edges => $edges,
		extremes => $type =~ /^int\d$/ ? \@integer_extremes
		: $type =~ /^float/ ? \@float_extremes
		: $type =~ /^(date|timestamp)/ ? \@time_extremes
		: [],
		like => scalar($type =~ /^(text|varchar|char|name)/) && ($more{collation} // '') ne 'caseless',
		opclass => $more{opclass} // '',
		unsound => $more{unsound} || $more{drifts},
		collation => $more{collation},
		drifts => $more{drifts},
		probe_type => $probe->[0],
		probe => $probe->[1]
	};
}

# A wider search key is often out of range, by just so much that truncating it would match.
sub integer_kinds
{
	my @kinds;

	for my $type (sort keys %limit)
	{
		my @edges = (0, -1, $limit{$type}, -$limit{$type} - 1);
		my $wrap = $type eq 'int2' ? 65536 : 4294967296;

		for my $other (sort keys %limit)
		{
			my $probe =
			  $other gt $type
			  ? "v::int8 + $wrap * (id % 4 / 3) * (1 - id % 8 / 4 * 2)"
			  : "greatest(-$limit{$other} - 1, least(v, $limit{$other}))";

			push @kinds, kind($type, 'n', \@edges, probe => [ $other, $probe ]);
		}
	}
	return @kinds, kind('int4', 'n * abs(n)', [], label => 'squares'),
	  kind('int8', 'n::int8 * n * n * abs(n)', [ $limit{int8} ], label => 'powers'),
	  kind('int8', 'n * 300000000000000', [], label => 'whole range'),
	  kind('int8', 'n + n / 100 * 1000000000000', [], label => 'clusters'),
	  kind('int4', 'n', [ $limit{int4} ], opclass => 'reverse_ops');
}

sub icu_kinds
{
	my ($session) = @_;

	return unless $session->sql(q{SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'});
	$session->sql(
		q{CREATE COLLATION caseless
			(provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE COLLATION letters
			(provider = icu, locale = 'und-u-ks-level1', deterministic = false);
		CREATE COLLATION shifted (provider = icu, locale = 'und-u-ka-shifted');
		CREATE EXTENSION citext}
	);
	return kind('text', $word, \@strings, collation => 'und-x-icu'),
	  kind('text', $word, \@strings, collation => 'caseless', probe => [ 'text', 'upper(v)' ]),
	  kind('char(12)', $word, \@strings, collation => 'caseless'),
	  kind('citext', $word, \@strings),
	  kind('citext', $accented, \@strings, collation => 'letters', unsound => 1),
	  kind('text', $hyphenated, \@strings, label => 'misordered', collation => 'shifted', drifts => 'und-x-icu');
}

# key_kinds($session): creates the types that the kinds need, and returns them all.
sub key_kinds
{
	my ($session) = @_;
	my $is_strict = $session->asserts_index_order;

	$session->sql("$types; $RandomFilter::operators");
	return grep { !($is_strict && $_->{unsound}) } integer_kinds(), icu_kinds($session),
	  kind('date', q{date '2000-01-01' + n}, \@infinities),
	  kind('date', q{date '2000-01-01' + n},
		\@infinities, probe => [ 'timestamp', q{v + id % 4 / 3 * interval '1 hour'} ]),
	  kind('time', q{time '12:00' + n * interval '1 second'}, [ '00:00', '24:00' ]),
	  kind('timestamp', $instant, \@infinities),
	  kind('timestamp', $instant, \@infinities, probe => [ 'date', 'v' ]),
	  kind('timestamptz', $instant, \@infinities),
	  kind('timestamptz', $instant, \@infinities, probe => [ 'timestamp', 'v' ]),
	  kind('timestamp', $clock_change, [], label => 'at clock changes', probe => [ 'timestamptz', 'v' ], unsound => 1),
	  kind('timestamptz', $clock_change, [], label => 'at clock changes', unsound => 1,
		probe => [ 'timestamp', q{v::timestamp - id % 3 / 2 * interval '1 hour'} ]),
	  kind('interval', q{n * interval '12 hours'}, [ '1 day', '24 hours', '1 mon', '30 days' ]),
	  kind('oid', 'n', [ 0, 2147483647, 2147483648, 4294967295 ]),
	  kind('uuid', 'md5(n::text)', [ '0' x 32, 'f' x 32, '0' x 31 . '1', '0' x 16 . 'f' x 16 ]),
	  kind('"char"', 'n % 128', ['']),
	  kind('bool', 'n % 2 = 0', []),
	  kind('text', $word, \@strings),
	  kind('text', $mixed, \@strings, label => 'long'),
	  kind('text', $mixed, \@strings, collation => 'C'),
	  kind('text', $word, \@strings, opclass => 'text_pattern_ops'),
	  kind('text', $word, \@strings, collation => 'C', probe => [ 'name', 'v' ]),
	  kind('varchar', $mixed, \@strings, probe => [ 'text', 'v' ]),
	  kind('char(12)', $word, \@strings, collation => 'C', probe => [ 'char(20)', 'v' ]),
	  kind('name', $word, \@strings),
	  kind('name', $word, \@strings, probe => [ 'text', 'v' ]),
	  kind('bytea', "convert_to($mixed, 'UTF8')", [ '', '\x00', '\x0000', '\xff', '\x80' ]),
	  kind('numeric', 'n / 4.0', [ @floats, '1.0', '1.000' ]),
	  kind('float8', 'n / 4.0', \@floats),
	  kind('float4', 'n / 3.0', \@floats, probe => [ 'float8', 'v' ]),
	  kind('shade', 'chr(97 + abs(n) % 5)', []),
	  kind('serial_number', 'n', [ $limit{int8} ], probe => [ 'int8', 'v' ]),
	  kind('int[]', 'ARRAY[n / 10, nullif(n % 10, 3)]', [ '{}', '{NULL}', '[2:3]={0,1}' ]),
	  kind('pair', 'ROW(n / 10, nullif(n % 10, 3)::text)', ['(,)']);
}

1;
