# shellcheck shell=bash disable=SC2154
# From samples to tables and plots.  Part of bench.sh.

# begin_results PREFIX: from here on, results go to PREFIX.md, PREFIX.csv, PREFIX-samples.csv
# and PREFIX-plans.md.
begin_results() {
	table=$1
	samples=$1-samples.csv
	: >"$table-plans.md"
	echo 'series,round,value' >"$samples"
	echo 'work,unit,ours,baseline,ratio,lower_quartile,upper_quartile,rounds,target,verdict' \
		>"$table.csv"
	printf '%s\n' '| Work | Ours | Baseline | Times as fast | Quartiles | Rounds | Target | Verdict |' \
		'|---|--:|--:|--:|--:|--:|--:|---|' >"$table.md"
}

# Reads numbers.  Prints their count, median and quartiles, and the ranks' 95% confidence
# interval for the median.
summarize() {
	sort --general-numeric-sort | awk '
		function at(rank, below) {
			rank = rank < 1 ? 1 : rank > NR ? NR : rank
			below = int(rank)
			return value[below] + (rank - below) * (value[below + 1] - value[below])
		}
		{ value[NR] = $1 }
		END {
			if (NR == 0) exit 1
			middle = (NR + 1) / 2
			print NR, at(middle), at(middle - (NR - 1) / 4), at(middle + (NR - 1) / 4),
				at(middle - 0.98 * sqrt(NR)), at(middle + 0.98 * sqrt(NR))
		}'
}

# summary_of SERIES
summary_of() {
	awk -F, -v series="$1" '$1 == series { print $3 }' "$samples" | summarize ||
		die "there are no samples of \"$1\""
}

# median_of SERIES
median_of() {
	summary_of "$1" | cut -d ' ' -f 2
}

# summary_of_ratios OURS BASELINE: of the baseline's sample over ours, round by round.
summary_of_ratios() {
	awk -F, -v ours="$1" -v baseline="$2" '
		$1 == ours { our[$2] = $3 }
		$1 == baseline { their[$2] = $3 }
		END { for (round in our) if (round in their) print their[round] / our[round] }' \
		"$samples" | summarize || die "\"$1\" and \"$2\" have no round in common"
}

# median_ratio OURS BASELINE
median_ratio() {
	summary_of_ratios "$1" "$2" | cut -d ' ' -f 2
}

# calculate FORMAT EXPRESSION
calculate() {
	awk "BEGIN { printf \"$1\", ($2) }"
}

# holds CONDITION
holds() {
	awk "BEGIN { exit !($1) }"
}

# readable VALUE [UNIT]: seconds get a unit that suits them.
readable() {
	awk -v value="$1" -v unit="${2:-s}" 'BEGIN {
		split("ms µs ns", smaller)
		if (unit == "s")
			for (i = 1; i <= 3 && value < 1; i++) { value *= 1000; unit = smaller[i] }
		printf "%." (value >= 100 ? 0 : value >= 10 ? 1 : 2) "f %s", value, unit
	}'
}

readable_ratio() {
	awk -v ratio="$1" 'BEGIN {
		printf "%." (ratio >= 100 ? 0 : ratio >= 10 ? 1 : ratio >= 1.2 ? 2 : 3) "f", ratio
	}'
}

# compare WORK OURS BASELINE [TARGET [UNIT]]: reports two series, and the median of their ratios.
compare() {
	local work=$1 target=${4:-} unit=${5:-s} verdict='' ours baseline summary
	local rounds ratio lower upper least most

	ours=$(median_of "$2")
	baseline=$(median_of "$3")
	summary=$(summary_of_ratios "$2" "$3")
	read -r rounds ratio lower upper least most <<<"$summary"
	if [[ -n $target ]]; then
		if holds "$ratio >= $target"; then verdict=met; else verdict=MISSED; fi
		if holds "$least < $target && $target < $most"; then verdict+=' (within noise)'; fi
	fi

	echo "\"$work\",$unit,$ours,$baseline,$ratio,$lower,$upper,$rounds,$target,$verdict" >>"$table.csv"
	add_row "$work" "$(readable "$ours" "$unit")" "$(readable "$baseline" "$unit")" \
		"$(readable_ratio "$ratio")" "$(readable_ratio "$lower")–$(readable_ratio "$upper")" \
		"$rounds" "${target:+≥ $target}" "$verdict"
}

# report WORK VALUE UNIT [TARGET]: a figure with no baseline.  TARGET is "<= N" or ">= N".
report() {
	local target=${4:-} verdict='' shown

	if [[ -n $target ]]; then
		if holds "$2 $target"; then verdict=met; else verdict=MISSED; fi
	fi
	echo "\"$1\",$3,$2,,,,,,$target,$verdict" >>"$table.csv"
	shown=${target/<=/≤}
	add_row "$1" "$(readable "$2" "$3")" '' '' '' '' "${shown/>=/≥}" "$verdict"
}

# report_skipped WORK REASON
report_skipped() {
	echo "\"$1\",,,,,,,,,\"skipped: $2\"" >>"$table.csv"
	add_row "$1" '' '' '' '' '' '' "skipped: $2"
}

# report_failed WORK REASON: bench/run fails in the end.
report_failed() {
	echo "\"$1\",,,,,,,,,\"FAILED: $2\"" >>"$table.csv"
	add_row "$1" '' '' '' '' '' '' "FAILED: $2"
}

add_row() {
	printf '| %s | %s | %s | %s | %s | %s | %s | %s |\n' "$@" | tee --append "$table.md" >&2
}

# add_point PLOT CURVE X SERIES: the series' median and quartiles, for draw_plot.
add_point() {
	local summary

	summary=$(summary_of "$4")
	echo "$2,$3,$(cut -d ' ' -f 2-4 --output-delimiter=, <<<"$summary")" >>"$scratch/$1.points"
}

# draw_plot PLOT TITLE X_LABEL Y_LABEL Y: writes PLOT-plot.csv and PLOT.svg.  Y is a gnuplot
# expression in the seconds t.
draw_plot() {
	local points=$scratch/$1.points

	echo 'curve,x,median,lower_quartile,upper_quartile' | cat - "$points" >"$results/$1-plot.csv"
	gnuplot -e "data = '$points'" -e "title = '$2'; x_label = '$3'; y_label = '$4'; y(t) = $5" \
		-e "curves = '$(awk -F, '!seen[$1]++ { printf "\"%s\" ", $1 }' "$points")'" \
		"$checkout/bench/lib/plot.gp" >"$results/$1.svg"
}
