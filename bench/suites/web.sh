# shellcheck shell=bash disable=SC2154
# The requests of a forum, as an ORM sends them.

work='Web application, per request, fsync off'
wanted "$work" || return 0

install_bench_build
use_data web "${web_settings[@]}"
open_data
for request in "${web_requests[@]%@*}"; do
	check_script "Request: $request" "$workloads/web/$request.sql"
	((served > 0)) || report_failed "Request: $request" 'not served'
done

warm_up_seconds=2 switch_web web "$(run_length 6)"
compare_sides "$work" web 1.6
for number in "${!web_requests[@]}"; do
	detail=true compare_sides "Request: ${web_requests[number]/@/, }% of them" "web $number"
done
