# shellcheck shell=bash disable=SC2154
# Plain and ordered scans of indexes whose own side is the server's, and the skip scan of 18.

# measure_index WORK SCRIPT
measure_index() {
	plan='^(Function Scan, )?Index Scan' measure_script "$1" "$workloads/$2.sql" 2
}

# has_pgvector: adds it to a server from conda-forge, if that has a build with HNSW for this major.
has_pgvector() {
	if [[ -d $server_root/conda ]]; then
		micromamba install --yes --freeze-installed --prefix "$server_root/conda" --override-channels \
			--channel conda-forge 'pgvector>=0.5' &>/dev/null
	fi
	[[ -e $(pg_config --sharedir)/extension/vector.control ]]
}

install_bench_build
use_data places
measure_index 'GiST, 20 points in a box' places/gist
detail=true measure_index 'GiST, the 100 nearest points' places/nearest
detail=true measure_index 'SP-GiST, 20 points in a box' places/spgist
measure_index 'Hash, 100 keys of two rows each' places/hash
if ((pg_major >= 18)); then detail=true measure_index 'Skip scan, 200 rows under four prefixes' places/skip; fi

work='HNSW of pgvector, the 40 nearest vectors'
wanted "$work" || return 0
if has_pgvector; then
	use_data vectors
	measure_index "$work" vectors/nearest
else
	report_skipped "$work" 'no pgvector'
fi
