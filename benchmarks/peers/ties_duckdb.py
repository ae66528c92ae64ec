"""The tie table in tuned DuckDB SQL: `ties_duckdb.py 'EVENTS/*.parquet' OUT.parquet`.

It takes generated events, UTC and default settings, and needs an event in every window. It is
spared learning the weekly groups, `memory`, the two corrected features and the signatures.
"""

import sys

import duckdb

DAY = 86_400
WIDTH, STEP, BURST_GAP = 28 * DAY, 7 * DAY, 26 * 3600


def each(template: str, count: int, joiner: str = ", ") -> str:
    """Repeat a SQL fragment, with `#` standing for 0 to count - 1."""
    return joiner.join(template.replace("#", str(k)) for k in range(count))


def main(events: str, out: str) -> None:
    db = duckdb.connect(config={"temp_directory": f"{out}.spill"})
    db.execute("set enable_progress_bar = false; set preserve_insertion_order = false")
    db.read_parquet(events).filter("caller <> callee").create_view("raw")
    start, end = db.sql("select min(timestamp), max(timestamp) from raw").fetchall()[0]
    windows = (end - start - WIDTH) // STEP + 1
    if not 1 <= windows <= 50:
        sys.exit("this baseline takes between 4 and 53 weeks of events")
    span = WIDTH // STEP
    db.execute(f"""
        create table tie as
        with event as (
            select least(caller, callee) a, greatest(caller, callee) b, timestamp t, duration,
                   (caller < callee)::int forward
            from raw),
        lagged as (
            select *, lag(t) over w p, first(t) over w - {start} c0,
                   {end} - last(t) over (w rows between current row and unbounded following) c1
            from event window w as (partition by a, b order by t)),
        flagged as (
            select * exclude (c0, c1), (t - p)::double gap,
                   (p is null or t - p > {BURST_GAP}) opens,
                   (gap > least(c0, c1))::utinyint + (gap > greatest(c0, c1))::utinyint past,
                   (t - {start}) / {end - start} x,
                   ((t // 3600 + 72) % 168 * 15 // 168)::utinyint block
            from lagged),
        numbered as (
            select *,
                   max(case when opens then t end) over (w rows unbounded preceding) opened
            from flagged window w as (partition by a, b order by t, opens desc)),
        burst as (
            select a, b, count(*) n, min(t) t0, max(t) t1, min(x) x, sum(duration)::double l,
                   sum(forward)::int f, sum(gap) g1, sum(gap * gap) g2,
                   sum((past > 0)::int)::int k1, sum(gap * (past > 0)::int) s1,
                   sum(past // 2)::int k2, sum(gap * (past // 2)) s2,
                   count(*) filter (p is null or t // {DAY} <> p // {DAY}) n_days,
                   count(*) filter (p is null or t // 3600 <> p // 3600) n_hours,
                   bit_or(({2**span - 1}::long << ((t - {start}) // {STEP})) >> {span - 1}) mask,
                   {each("sum((block = #)::int)::int w#", 15)}
            from numbered group by a, b, opened)
        select a, b, sum(n)::long contacts, sum(l) total_duration, sum(l) / sum(n) mean_duration,
               abs(sum(f) / sum(n) - .5) reciprocity, sum(n_days)::long active_days,
               sum(n_hours)::long active_hours, sum(g1) / nullif(sum(n) - 1, 0) iet_mean,
               if(contacts < 3, null, sqrt(greatest(sum(g2) / (contacts - 1) - iet_mean ^ 2, 0)))
                   iet_std,
               (iet_std - iet_mean) / (iet_std + iet_mean) burstiness,
               sum(g2) / sum(g1) / 2 relay_time, min(t0) - {start} age,
               max(t1) - min(t0) stability, {end} - max(t1) freshness,
               coalesce(sum(s2) / nullif(sum(k2), 0), greatest(age, freshness)) heir,
               (2 * stability + heir + (2 * sum(s1) + heir) / (2 * sum(k1) + 1)) / (2 * contacts)
                   iet_mean_censored,
               freshness / iet_mean relative_freshness, count(*) bursts, avg(n) burst_size_mean,
               stddev_pop(n) burst_size_std, burst_size_std / burst_size_mean burst_size_cv,
               avg(x) burst_time_mean, stddev_pop(x) burst_time_std,
               ln(nullif(abs(burst_time_mean - .5), 0) * sqrt(bursts) / nullif(burst_time_std, 0))
                   burst_time_log_t,
               bit_or(mask) mask, {each("sum(w#) / sum(n) week_#", 15)}
        from burst group by a, b;

        create table node as
        with ends as (
            select a id, mask, contacts from tie union all select b, mask, contacts from tie),
        degree as (
            select id, count(*)::int degree, sum(contacts)::long events,
                   {each("sum(mask >> # & 1)::int d#", windows)}
            from ends group by id),
        rhythm as (
            select caller id, {each("avg((timestamp // 3600 % 24 = #)::int) h#", 24)}
            from raw group by id)
        select *, {each("coalesce(h# * ln(nullif(h#, 0)), 0)", 24, " + ")} negentropy
        from degree left join rhythm using (id);

        create table arc as
        select if((x.degree, a) < (y.degree, b), a, b) u, if(u = a, b, a) v, mask
        from tie join node x on x.id = a join node y on y.id = b;

        create table wedge as
        select x.u, x.v a, y.v b, x.mask ua, y.mask ub
        from arc x join arc y on x.u = y.u where x.v < y.v;

        create table shared as
        with triangle as materialized (
            select wedge.*, tie.mask ab from wedge join tie using (a, b)),
        side as (
            select a, b, ua & ub mask from triangle
            union all select least(u, a), greatest(u, a), ub & ab from triangle
            union all select least(u, b), greatest(u, b), ua & ab from triangle)
        select a, b, count(*)::int n, {each("sum(mask >> # & 1)::int n#", windows)}
        from side group by a, b;
    """)
    window_overlap = "coalesce(n# / nullif(x.d# + y.d# - 2 * (mask >> # & 1) - n#, 0), 0)"
    mixed = "coalesce((x.h# + y.h#) / 2 * ln(nullif((x.h# + y.h#) / 2, 0)), 0)"
    db.sql(f"""
        select a node_a, b node_b, tie.* exclude (a, b, mask, heir),
               if(x.h0 + y.h0 is null, null,
                  (x.negentropy + y.negentropy) / 2 - ({each(mixed, 24, " + ")})) daily_jsd,
               x.degree degree_a, y.degree degree_b, x.events events_a, y.events events_b,
               coalesce(n, 0) common_neighbours,
               coalesce(n / (x.degree + y.degree - 2 - n), 0) overlap,
               ({each(window_overlap, windows, " + ")}) / {windows} dynamic_overlap
        from tie join node x on x.id = a join node y on y.id = b left join shared using (a, b)
    """).write_parquet(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
