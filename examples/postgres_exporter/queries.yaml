# Queries for Prometheus's postgres_exporter: --extend.query-path=queries.yaml
#
# Its role needs pg_read_all_stats or pg_monitor, and its database the extension.

buffers:
  master: true
  query: |
    SELECT hits AS hits_total, refreshes AS refreshes_total, evictions AS evictions_total,
           lookups AS lookups_total, lock_waits AS lock_waits_total, writes AS writes_total,
           fast_drops AS fast_drops_total, full_scan_drops AS full_scan_drops_total
    FROM buffers.stats
  metrics:
    - hits_total: {usage: COUNTER, description: Uses of a page in the pool}
    - refreshes_total: {usage: COUNTER, description: Outdated copies that were replaced}
    - evictions_total: {usage: COUNTER, description: Pages that gave up their frame to another}
    - lookups_total: {usage: COUNTER, description: Index descents of served scans}
    - lock_waits_total: {usage: COUNTER, description: Sleeps on one of the pool's locks or on its I/O}
    - writes_total: {usage: COUNTER, description: Dirty pages written to their source}
    - fast_drops_total: {usage: COUNTER, description: Drops without a scan of shared_buffers}
    - full_scan_drops_total: {usage: COUNTER, description: Drops left to the server's scan}

buffers_misses:
  master: true
  query: SELECT cause, misses AS total FROM buffers.miss_causes
  metrics:
    - cause: {usage: LABEL, description: Why the page had no copy}
    - total: {usage: COUNTER, description: Visits to a page with no usable copy}

buffers_pool:
  master: true
  query: |
    SELECT frames, used AS used_frames, pinned AS pinned_frames, dirty AS dirty_frames
    FROM buffers.summary
  metrics:
    - frames: {usage: GAUGE, description: The pool's size in pages}
    - used_frames: {usage: GAUGE, description: Frames that hold a page}
    - pinned_frames: {usage: GAUGE, description: Frames with a pin}
    - dirty_frames: {usage: GAUGE, description: Frames that hold a dirty page}

# Four series for each index and outcome in the exporter's database, and for the overflow row.
buffers_index:
  query: |
    SELECT current_database() AS datname, coalesce(relation::text, '') AS index,
           coalesce(reason, 'served') AS outcome, scans AS scans_total,
           copy_hits AS copy_hits_total, located_hits AS located_hits_total,
           misses AS misses_total
    FROM buffers.index_stats
    WHERE relation IS NOT NULL OR database IS NULL
  metrics:
    - datname: {usage: LABEL, description: The database}
    - index: {usage: LABEL, description: The index}
    - outcome: {usage: LABEL, description: 'Either "served", or why not'}
    - scans_total: {usage: COUNTER, description: Scans of the index}
    - copy_hits_total: {usage: COUNTER, description: Pages read from a copy}
    - located_hits_total: {usage: COUNTER, description: Pages found where they were last seen}
    - misses_total: {usage: COUNTER, description: Pages asked of the server's buffer manager}
