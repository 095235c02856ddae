# Random conditions on the columns of a RandomTable that no index is needed for.
#
# A scan tests some of these on the page, and leaves the rest to the executor.  So each filter
# mixes both kinds in any order, with some that raise an error on certain rows and some that
# record the rows on which they ran.
package RandomFilter;

use strict;
use warnings;

use Random;

# The operators are strict and claim to be immutable, unless their names say otherwise.  All cost
# as much as a built-in one, so that the planner keeps the order in which they are written.
our $operators = q{
	CREATE FUNCTION fails_at(int, int) RETURNS bool IMMUTABLE STRICT PARALLEL SAFE COST 1
		LANGUAGE plpgsql AS 'BEGIN RETURN 1 / ($1 - $2) IS NOT NULL; END';
	CREATE FUNCTION traced(int, int) RETURNS bool IMMUTABLE STRICT COST 1 LANGUAGE plpgsql AS $$
		BEGIN
			PERFORM set_config('test.calls', hashtext(current_setting('test.calls', true) || $1)::text, true);
			RETURN $1 % $2 <> 0;
		END $$;
	CREATE FUNCTION unknown_at(int, int) RETURNS bool IMMUTABLE STRICT PARALLEL SAFE COST 1
		LANGUAGE plpgsql AS 'BEGIN RETURN nullif($1, $2) > 2; END';
	CREATE FUNCTION not_strict(int, int) RETURNS bool IMMUTABLE PARALLEL SAFE COST 1
		LANGUAGE plpgsql AS 'BEGIN RETURN coalesce($1 < $2, true); END';
	CREATE FUNCTION noise() RETURNS text IMMUTABLE PARALLEL SAFE
		RETURN (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 90) n);
	CREATE OPERATOR !/ (FUNCTION = fails_at, LEFTARG = int, RIGHTARG = int);
	CREATE OPERATOR !% (FUNCTION = traced, LEFTARG = int, RIGHTARG = int);
	CREATE OPERATOR !? (FUNCTION = unknown_at, LEFTARG = int, RIGHTARG = int);
	CREATE OPERATOR ?< (FUNCTION = not_strict, LEFTARG = int, RIGHTARG = int);
	CREATE ROLE clerk};

# Values to compare a column of each type with, as [literal, type].
my %values = (
	int => sub { [ pick(0, 1, 3, 5, 7, 9, 100, 700, -1), pick(qw(int int int2 int8)) ] },
	int8 => sub { [ pick(0, 3, 7, 4294967296, 4294967299, -4294967293), 'int8' ] },
	float8 => sub { [ pick(qw('NaN' 'NaN' 0 '-0' 0.5 2 'infinity' '-infinity')), pick(qw(float8 float4)) ] },
	bool => sub { [ pick(qw(true false)), 'bool' ] },
	text => sub {
		[
			pick(q{'story 3'}, q{'story 30'}, q{'Story 3'}, q{'note 77'}, q{'added later'}, q{''}, q{'t'},
				values %RandomTable::stories),
			pick(qw(text text varchar))
		];
	});

sub column { return pick(grep { !$_[1] || $_->{type} eq $_[1] } $_[0]{table}->plain_columns); }
sub name { return "$_[0]{alias}.$_[1]{name}"; }
sub operator { return pick(qw(= = <> <> < <= > >=)); }

sub value
{
	my ($conditions, $column) = @_;
	my ($literal, $type) = @{ $values{ $column->{type} }->() };

	return 'p.id % 11' if $conditions->{keys} eq 'outer' && $column->{type} =~ /^int/ && one_in(2);
	return $conditions->pass(one_in(25) ? 'NULL' : "($literal)", $type);
}

sub list
{
	my ($column, $length) = @_;

	return join ', ', map {
		'(' . (one_in(9) ? 'NULL' : $values{ $column->{type} }->()[0]) . ")::$column->{type}"
	} 1 .. $length;
}

# Each takes a RandomConditions, and any column.
my %forms = (
	'a comparison' => sub { join ' ', name(@_), operator(), value(@_) },
	'a commuted comparison' => sub { join ' ', value(@_), operator(), name(@_) },
	'a list of constants' => sub { name(@_) . pick(' IN (', ' NOT IN (') . list($_[1], pick(2, 3, 12, 17)) . ')' },
	'ANY or ALL' => sub {
		my ($conditions, $column) = @_;
		my $array = pick('NULL', ('ARRAY[' . list($column, pick(0, 1, 3, 12)) . ']') x 8,
			'ARRAY[[' . list($column, 2) . '], [' . list($column, 2) . ']]');

		join ' ', name(@_), operator(), pick(qw(ANY ALL)), '(', $conditions->pass($array, "$column->{type}\[]"), ')';
	},
	'a NULL test' => sub { name(@_) . pick(' IS NULL', ' IS NOT NULL', ' IS NOT NULL') },
	'a NULL test of a key or a row' => sub {
		my ($conditions) = @_;

		$conditions->{alias} . pick('', map { ".$_->{name}" } $conditions->{table}->columns)
		  . pick(' IS NULL', ' IS NOT NULL');
	},
	'a boolean' => sub {
		my $flag = name($_[0], column($_[0], 'bool'));

		pick($flag, "NOT $flag", map { ("$flag IS $_", "$flag IS NOT $_") } qw(TRUE FALSE UNKNOWN));
	},
	'text that may be toasted' => sub {
		my $text = { name => 'story', type => 'text' };

		name($_[0], $text) . pick(' = ', ' <> ') . value($_[0], $text);
	},
	'a collation' => sub {
		my $text = column($_[0], 'text');

		join ' ', name($_[0], $text), pick(qw(= = <> <)), value($_[0], $text), 'COLLATE',
		  pick('"C"', $_[0]{table}{has_icu} ? ('caseless') x 3 : ());
	},
	'a pattern' => sub {
		name($_[0], column($_[0], 'text')) . pick(q{ LIKE '%1%'}, q{ NOT LIKE 's%3'}, q{ ~ '[1-5]$'}, q{ ^@ 'no'});
	},
	'an operator that can fail' => sub {
		pick("$_[0]{alias}.id !/ " . pick(150, 230, 700), "$_[0]{alias}.note NOT LIKE 'note 23\\'");
	},
	'an operator that records its calls' => sub { "$_[0]{alias}.id !% " . pick(2, 9) },
	'an operator that returns NULL' => sub { "$_[0]{alias}.amount !? " . pick(1, 5) },
	'an operator that is not strict' => sub { "$_[0]{alias}.sparse ?< " . pick(4, 'NULL::int') },
	'a system column' => sub {
		"$_[0]{alias}." . pick(q{xmax = '0'}, q{xmin <> '2'}, 'tableoid > 0', q{cmin = '0'}, q{ctid <> '(0,3)'});
	},
	'an expression' => sub {
		my $t = $_[0]{alias};

		pick("$t.id % 3 <> 0", "$t.amount < $t.bucket", "($t.flag OR $t.sparse = 2)", "$t.sparse IS DISTINCT FROM 3");
	});

sub forms { return sort keys %forms; }

# filter($conditions): one to four conditions, in the query that this RandomConditions serves.
sub filter
{
	my ($conditions) = @_;

	return join ' AND ', map {
		my $form = pick(forms(), ('a comparison') x 3);

		$conditions->{used}{$form} = 1;
		$forms{$form}->($conditions, column($conditions));
	} 1 .. pick(1, 1, 2, 2, 3, 4);
}

1;
