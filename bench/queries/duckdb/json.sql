SELECT time_bucket(INTERVAL 10 SECOND, ts) AS window_start, geo.region AS region, count(*) AS failures,
       avg(ms) AS mean
FROM requests WHERE status >= 400 GROUP BY ALL
