# shellcheck shell=bash disable=SC2154
# Sequential scans, with the planner's default parallelism.

# measure_filter WORK CONDITION FLOOR
measure_filter() {
	plan='Seq Scan' measure_query "$1" "SELECT count(*), sum(amount) FROM records WHERE $2" 5 "$3"
}

# measure_scans STATE
measure_scans() {
	measure_filter "An integer that keeps 0.1%, $1" 'account = 7' 2.5
	detail=true measure_filter "The same after four variable-width columns, $1" 'region = 7' 2
	detail=true measure_filter "Text equality, $1" "city = 'City 7'" 2
	detail=true measure_filter "A list of four integers, $1" 'account IN (7, 77, 500, 901)' 2
	detail=true measure_filter "A filter that keeps half, $1" 'account < 500' 1.5
	measure_filter "No filter, $1" true 1.6
	may_be_unserved=true measure_script "A table of 10 rows, $1" "$workloads/records/ten.sql" 1 0.98
	may_be_unserved=true measure_script "LIMIT 1, $1" "$workloads/records/limit_one.sql" 1 0.98
}

install_bench_build
use_data records
detail=true measure_scans 'not vacuumed'
change_data VACUUM
measure_scans vacuumed

use_data records "shared_buffers=$(sized 128MB 12MB)"
detail=true measure_filter 'Twice shared_buffers, no filter, not vacuumed' true 0.98
change_data VACUUM
detail=true measure_filter 'Twice shared_buffers, no filter, vacuumed' true 0.98
measure_filter 'Twice shared_buffers, an integer that keeps 0.1%, vacuumed' 'account = 7' 0.98
