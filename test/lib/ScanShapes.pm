# One query for each way to read a range of keys, on a table t (k, v) with an index t_k on k.
package ScanShapes;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT = qw(scan_shapes only_plan);

# only_plan(@kinds): settings that leave the planner these kinds of scan and join.
sub only_plan
{
	my %wanted = map { $_ => 1 } @_;

	$wanted{indexscan} = 1 if $wanted{indexonlyscan};
	$wanted{nestloop} = 1 unless $wanted{mergejoin};
	return join '; ',
	  map { "SET enable_$_ = " . ($wanted{$_} ? 'on' : 'off') }
	  qw(seqscan indexscan indexonlyscan bitmapscan nestloop mergejoin sort);
}

# scan_shapes($low, $high): each shape returns k for the rows with keys from $low to $high, which
# are integers.  It has a {name}, the {setup} that gets its {plan}, and its {sql}.  Its {order}
# is 1 or -1 by key, or 0 for the table's.  {own_scan} says that the index's own scan gives its
# entries, and not our cursor, so that it reads no copy of the index.
sub scan_shapes
{
	my ($low, $high) = @_;
	my %conditions = (
		range => "k BETWEEN $low AND $high",
		list => "k = ANY (ARRAY(SELECT generate_series($low, $high)))"
	);
	my @shapes;

	for my $keys (sort keys %conditions)
	{
		for my $scan ('Index Scan', 'Index Only Scan')
		{
			push @shapes, map {
				{
					name => "$scan$_ of a $keys",
					setup => only_plan(lc $scan =~ s/ //gr),
					sql => "SELECT k FROM t WHERE $conditions{$keys} ORDER BY k" . ($_ && ' DESC'),
					plan => qr/$scan$_ using t_k/,
					order => $_ ? -1 : 1,
					own_scan => !!$_ && $keys eq 'list'
				}
			} '', ' Backward';
		}
		push @shapes,
		  {
			name => "Bitmap Heap Scan of a $keys",
			setup => only_plan('bitmapscan'),
			sql => "SELECT k FROM t WHERE $conditions{$keys}",
			plan => qr/Bitmap Index Scan on t_k/,
			order => 0
		  };
	}
	return @shapes,
	  {
		name => 'the inner side of a merge join',
		setup => only_plan(qw(indexscan mergejoin)),
		sql => "SELECT k FROM (SELECT generate_series($low, $high) AS g ORDER BY 1) _
			LEFT JOIN t ON k = g WHERE k IS NOT DISTINCT FROM g ORDER BY g",
		plan => qr/Merge Left Join(?s:.*)\n  ->  Index Scan using t_k/,
		order => 1,
		own_scan => 1
	  },
	  {
		name => 'the inner side of a nested loop',
		setup => only_plan('indexscan'),
		sql => "SELECT k FROM generate_series($low, $high) g JOIN t ON k = g",
		plan => qr/Nested Loop(?s:.*)Index Scan using t_k/,
		order => 1
	  };
}

1;
