# Queries for Prometheus's postgres_exporter: --extend.query-path=queries.yaml
#
# Its role needs pg_read_all_stats or pg_monitor, and its database the extension.

buffers:
  master: true
  query: |
    SELECT (SELECT amount / 1000.0 FROM buffers.status WHERE item = 'time saved') AS saved_seconds,
           lookups AS lookups_total, hits AS hits_total, fast_drops AS fast_drops_total
    FROM buffers.stats
  metrics:
    - saved_seconds: {usage: GAUGE, description: Estimate of the time that all statements have saved}
    - lookups_total: {usage: COUNTER, description: Served scans}
    - hits_total: {usage: COUNTER, description: Pages found without the server's buffer manager}
    - fast_drops_total: {usage: COUNTER, description: Relations dropped or shortened without a scan of shared_buffers}

buffers_part:
  master: true
  query: |
    SELECT item AS part, coalesce(detail, '') AS why_not, active::int AS active
    FROM buffers.status WHERE active IS NOT NULL
  metrics:
    - part: {usage: LABEL, description: The part of buffers}
    - why_not: {usage: LABEL, description: Why it is not active}
    - active: {usage: GAUGE, description: 1 while the part is active}

# Five series for each of the 50 measured statements that take the most time.
buffers_statement:
  master: true
  query: |
    SELECT datname, queryid::text, speedup, speedup_low, speedup_high, saved_ms / 1000 AS saved_seconds,
           slower::int AS runs_stock
    FROM buffers.gains JOIN pg_database ON oid = database
    WHERE speedup IS NOT NULL ORDER BY calls * served_ms DESC LIMIT 50
  metrics:
    - datname: {usage: LABEL, description: The database}
    - queryid: {usage: LABEL, description: The statement's ID in pg_stat_statements}
    - speedup: {usage: GAUGE, description: Its time on the stock code over its time when served}
    - speedup_low: {usage: GAUGE, description: The lower end of the speedup's 95% interval}
    - speedup_high: {usage: GAUGE, description: The upper end}
    - saved_seconds: {usage: GAUGE, description: Estimate of the time that it has saved}
    - runs_stock: {usage: GAUGE, description: 1 if it is left to the stock code because that is faster}

# One series for each table or index of the exporter's database, and each outcome.
buffers_relation:
  query: |
    SELECT current_database() AS datname, relation::text, coalesce(reason, 'served') AS outcome,
           scans AS scans_total
    FROM buffers.scans
  metrics:
    - datname: {usage: LABEL, description: The database}
    - relation: {usage: LABEL, description: The table or index}
    - outcome: {usage: LABEL, description: 'Either "served", or why not'}
    - scans_total: {usage: COUNTER, description: Scans}

# No series until the sample supports the figures.
buffers_sizing:
  master: true
  query: |
    SELECT factor::text, bytes, read_ratio FROM buffers.sizing WHERE read_ratio IS NOT NULL
  metrics:
    - factor: {usage: LABEL, description: A multiple of shared_buffers}
    - bytes: {usage: GAUGE, description: That size}
    - read_ratio: {usage: GAUGE, description: The pages that scans would read at that size over those that they read now}

buffers_stock:
  master: true
  query: |
    SELECT detail AS reason, amount AS drops_total
    FROM buffers.status WHERE item = 'drops left to the server'
  metrics:
    - reason: {usage: LABEL, description: Why the server did it}
    - drops_total: {usage: COUNTER, description: Relations dropped or shortened as on a stock server}

buffers_keep:
  master: true
  query: |
    SELECT sum(amount) FILTER (WHERE item = 'keep allowance') AS allowance_pages,
           sum(amount) FILTER (WHERE item = 'keep allowance used') AS used_pages,
           coalesce(sum(amount) FILTER (WHERE item = 'keep allowance exceeded'), 0) AS excess_pages
    FROM buffers.status
  metrics:
    - allowance_pages: {usage: GAUGE, description: The pages of shared_buffers that kept relations may fill}
    - used_pages: {usage: GAUGE, description: The pages that they do fill}
    - excess_pages: {usage: GAUGE, description: Pages of kept relations that do not fit}
